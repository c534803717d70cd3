"""ultimate_bound and plan_measurements: what a model's uncertainty allows, and what would help."""

from typing import Any, Literal

import numpy as np
from msgspec.structs import replace
from numpy.typing import ArrayLike

from gpverify.api.calls import certify, require_system, searched
from gpverify.api.noise_certificate import NoiseCertificate
from gpverify.api.plan_certificate import PlanCertificate
from gpverify.api.result import Result
from gpverify.arithmetic import FloatBall
from gpverify.arrays import Array, finite_number, finite_vector, one_each, whole_number
from gpverify.bounds import AnyPlantBound, Band
from gpverify.claims.assumptions import Assumptions
from gpverify.claims.case import Case
from gpverify.claims.checker import check
from gpverify.claims.noise_bound import is_exact_row, noisy_model
from gpverify.claims.outcome import Failure
from gpverify.claims.workers import started
from gpverify.errors import InputError
from gpverify.search.branching import Resources
from gpverify.search.finding import Finding
from gpverify.search.noise import lambert_claim, prove_posterior_bound
from gpverify.search.planning import Budget, plan_covering, plan_for_noise, plan_for_region
from gpverify.systems import System


def ultimate_bound(
    system: System,
    centre: ArrayLike | None = None,
    *,
    method: Literal["posterior", "lambert"] = "posterior",
) -> Result[NoiseCertificate]:
    """Bound the distance at which a model's own noise keeps it, if its mean is cancelled.

    The bound is on the root-mean-square distance from `centre` in the long run, and zero means
    almost sure convergence. `centre` is the model's one row without noise, unless it is given.
    "lambert" uses only that row and the hyperparameters. "posterior" uses all the data.
    """
    point = centre_for(system, centre)
    if method not in ("posterior", "lambert"):
        raise InputError(f'method must be "posterior" or "lambert", not {method!r}')
    with FloatBall.active(), started(None) as workers:
        if method == "posterior":
            return Result.of(Finding(prove_posterior_bound(system, point, workers)))
        case = Case(system, Assumptions(), None, None)
        return Result.of(Finding(check(lambert_claim(system, point), case, FloatBall, workers)))


def plan_measurements(
    system: System,
    *,
    within: ArrayLike = 0.0,
    error: Band | AnyPlantBound | None = None,
    near: ArrayLike | None = None,
    lyapunov: Any = "linearisation",
    noise_std: ArrayLike | None = None,
    method: Literal["greedy", "covering"] = "greedy",
    most_points: int = 2000,
    timeout: float | None = 60.0,
) -> Result[PlanCertificate]:
    """Find where to measure next, and prove that it would be enough if the mean stays as it is.

    With `error`, that is for a target that reaches no further than `within` from the equilibrium
    on each axis. `near` and `lyapunov` are `certify`'s. The region is the one that can be proved
    now, or else that at half the mean's level.

    Without `error`, it is for an `ultimate_bound` of `within` about the point `near`. For a bound
    of zero, "covering" is the closed-form design. `noise_std` is that of the model's rows unless
    it is given.
    """
    require_system(system)
    if method not in ("greedy", "covering"):
        raise InputError(f'method must be "greedy" or "covering", not {method!r}')
    budget = Budget(noise_for(system, noise_std), whole_number(most_points, "most_points", 5000))
    if method == "covering" and (error or np.any(within) or np.any(noise_std)):
        raise InputError("the covering design is for exact measurements, with no error or within")
    if error is None:
        centre, radius = centre_for(system, near), finite_number(within, "within")

        def search(resources: Resources) -> Finding:
            if method == "covering":
                return Finding(plan_covering(system, centre, resources))
            return Finding(plan_for_noise(system, centre, radius, budget, resources))

        return searched(system, search, timeout)
    if not ((reach := one_each(within, "within", system.dimension, "state")) > 0).all():
        raise InputError("a band's target is a set, so give its half-widths as a positive within")
    now = certify(system, near=near, lyapunov=lyapunov, error=error, timeout=timeout)
    share = 0.5 if now.certificate is None else 1.0
    if now.certificate is None:
        now = certify(system, near=near, lyapunov=lyapunov, timeout=timeout)
    if now.certificate is None or not (regions := now.certificate.proof.regions):
        reason = (
            f"Data that leave the mean as it is cannot help, since it has no region. {now.reason}"
        )
        return Result.of(Finding(Failure("decrease", reason)), system)
    region = replace(regions[0], inner=0.0, outer=share * regions[0].outer)
    return searched(
        system,
        lambda resources: Finding(plan_for_region(system, region, reach, error, budget, resources)),
        timeout,
    )


def centre_for(system: System, given: ArrayLike | None) -> Array:
    require_system(system)
    gp = noisy_model(system)
    if given is not None:
        return finite_vector(given, "the centre", system.dimension)
    first = gp.outputs[0]
    rows = (
        first.inputs[: first.known_rows]
        if first.known_rows
        else first.inputs[first.noise_variances == 0]
    )
    if len(rows) != 1 or not is_exact_row(gp, rows[0]):
        raise InputError("give the centre, or make it known with system.with_equilibrium(point)")
    return np.array(rows[0])


def noise_for(system: System, given: ArrayLike | None) -> Array:
    outputs = system.gp.outputs
    if given is None:
        measured = [each.noise_variances[each.known_rows :] for each in outputs]
        return np.array([np.median(each) ** 0.5 if len(each) else 0.0 for each in measured])
    if ((noises := one_each(given, "noise_std", len(outputs), "output")) < 0).any():
        raise InputError("noise_std must not be negative")
    return noises
