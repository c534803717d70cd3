"""Controllers that cancel a model's mean, for plants whose inputs act through known formulas."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from msgspec import structs
from numpy.typing import ArrayLike
from scipy.linalg import solve_continuous_lyapunov

from gpverify.api.calls import searched
from gpverify.api.feedback_certificate import FeedbackCertificate
from gpverify.api.result import Result
from gpverify.arithmetic import Boxes
from gpverify.arrays import Array, finite_number, one_each
from gpverify.bounds import AnyPlantBound, Band
from gpverify.claims.outcome import Failure
from gpverify.control.plants import (
    goal_in,
    input_matrix,
    input_names,
    plant_for,
    sample_period,
    state_names,
)
from gpverify.digits import rounded_up
from gpverify.errors import InputError
from gpverify.expressions import Formula
from gpverify.expressions.algebras import values_at
from gpverify.expressions.matrices import solution, times
from gpverify.gp import GP
from gpverify.lyapunov import AnyLyapunov, Quadratic
from gpverify.runtime.feedback_law import FeedbackLaw
from gpverify.search.branching import Resources
from gpverify.search.cheapest_paths import CheapestPaths
from gpverify.search.finding import Finding
from gpverify.search.guided_function import guided_function
from gpverify.search.holding import prove_held, sampled_region
from gpverify.search.linear import shortened
from gpverify.systems import System


def follow_data(
    gp: GP,
    *,
    domain: ArrayLike,
    error: Band | AnyPlantBound,
    input_limit: float,
    g: Any = None,
    goal: ArrayLike | None = None,
    period: float | None = None,
    input_error: ArrayLike | None = None,
    lyapunov: AnyLyapunov | None = None,
    gain: float | None = None,
    states: Sequence[Any] | None = None,
    timeout: float | None = 60.0,
) -> Result[FeedbackCertificate]:
    """Stabilise dx/dt = f(x) + g(x) u along the paths that gather the least uncertainty.

    `gp` is of f, in one to four states, and `g` is a square matrix of formulas, by default the
    identity. The law is g u = -mean - gain grad V, and |u| is proved to stay below `input_limit`.
    V is a polynomial that follows the cheapest paths, with slopes of about sigma, unless you give
    your own. By default `gain` is 1.15 times the band's root-mean-square beta.
    """
    count = _states_of(gp, domain)
    if len(gp.outputs) != count or count > 4:
        raise InputError("follow_data needs a GP with an output for each of at most four states")
    names = state_names(states, count)
    matrix, limit = input_matrix(g, names, count), _positive(input_limit, "input_limit")
    pushes = times(matrix, [Formula.variable(count + index) for index in range(count)])
    system = System(
        gp,
        targets="derivative",
        domain=domain,
        states=names,
        inputs=input_names(count),
        known=pushes,
        features=names,
    )
    limits = Boxes.from_intervals([(-limit, limit)] * count, "input_limit")
    plant, point, held = (
        plant_for(system, error, limits, input_error),
        goal_in(system, goal),
        sample_period(system, period),
    )
    if (band := plant.uncertainty.band) is None or not any(band.beta):
        raise InputError("follow_data needs an error with a positive beta")
    if not (
        lyapunov is None or (isinstance(lyapunov, AnyLyapunov) and lyapunov.dimension == count)
    ):
        raise InputError(f"lyapunov must come from gpverify.lyapunov, and be of {count} states")
    if lyapunov is not None and goal is not None and (lyapunov.minimum != point).any():
        raise InputError("the goal is the minimum of your V; centre V there, or leave goal out")
    usual = rounded_up(1.15 * np.linalg.norm(system.band_sizes(band)[0]) / count**0.5, 3)
    factor = usual if gain is None else _positive(gain, "gain")
    variables = list(map(Formula.variable, range(3 * count)))
    formulas = solution(
        matrix, [-(variables[2 * count + j] + variables[count + j]) for j in range(count)]
    )

    def inverses(points: Array) -> Array:
        entries = values_at([entry for row in matrix for entry in row], points)
        return np.linalg.pinv(np.nan_to_num(entries, posinf=0, neginf=0).reshape(-1, count, count))

    def search(resources: Resources) -> Finding:
        function = lyapunov
        if function is None:
            fitted = guided_function(
                system, band, point, limit, inverses, CheapestPaths(gp, system.domain, point)
            )
            if fitted is None:
                return Finding(
                    Failure(
                        "input",
                        "Even next to the goal, the band needs a larger input than the limit.",
                    )
                )
            function = structs.replace(fitted, coefficients=np.array(fitted.coefficients) / usual)
        law = FeedbackLaw(formulas, function, 1.0, limits.intervals(), held, limit, gain=factor)
        return prove_held(plant, law, sampled_region(plant, law), resources)

    return searched(system, search, timeout, progress=False)


def stabilize_chain(
    gp: GP,
    *,
    domain: ArrayLike,
    error: Band | AnyPlantBound | None,
    input_limit: float,
    poles: ArrayLike = 1.0,
    g: Any = None,
    period: float | None = None,
    input_error: ArrayLike | None = None,
    states: Sequence[Any] | None = None,
    timeout: float | None = 60.0,
) -> Result[FeedbackCertificate]:
    """Stabilise the chain of integrators q^(n) = f(x) + g(x) u at the origin.

    The law is g u = -mean - c' x, clipped to the limit, where c gives the loop the real poles
    -`poles`. V is the quadratic of that linear loop.
    """
    count = _states_of(gp, domain)
    if len(gp.outputs) != 1:
        raise InputError("stabilize_chain needs a GP with one output, for the last state")
    if not ((rates := one_each(poles, "poles", count, "state")) > 0).all():
        raise InputError("poles are the rates of decay, so they must be positive")
    names, variables = state_names(states, count), list(map(Formula.variable, range(2 * count + 1)))
    matrix, limit = input_matrix(g, names, 1), _positive(input_limit, "input_limit")
    known = [*variables[1:count], *times(matrix, [variables[count]])]
    system = System(
        gp,
        targets="derivative",
        domain=domain,
        states=names,
        inputs=["u"],
        known=known,
        features=names,
        learned=names[-1:],
    )
    limits = Boxes.from_intervals([(-limit, limit)], "input_limit")
    plant, point, held = (
        plant_for(system, error, limits, input_error),
        goal_in(system, None),
        sample_period(system, period),
    )
    feedback = np.poly(-rates)[:0:-1]
    (linear,) = times([list(map(Formula.number, feedback.tolist()))], variables[:count])
    closed = np.vstack([np.eye(count, k=1)[:-1], -feedback])
    weights = np.diag(rates.mean() ** (-2.0 * np.arange(count)))
    function = Quadratic(shortened(solve_continuous_lyapunov(closed.T, -weights)), point)
    law = FeedbackLaw(
        solution(matrix, [-(variables[-1] + linear)]), function, 1.0, limits.intervals(), held
    )
    return searched(
        system,
        lambda resources: prove_held(plant, law, sampled_region(plant, law), resources),
        timeout,
        progress=False,
    )


def _states_of(gp: GP, domain: ArrayLike) -> int:
    if not isinstance(gp, GP):
        raise InputError(f"expected a gpverify.GP of f, not a {type(gp).__name__}")
    return Boxes.from_intervals(domain, "the domain", gp.input_count).dimension


def _positive(value: float, name: str) -> float:
    if not (number := finite_number(value, name)) > 0:
        raise InputError(f"{name} must be positive")
    return number
