"""Whether a certificate gives what a problem file's task demands.

An argument that only steers the search or the design, such as a timeout or a gain, demands nothing.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from gpverify.api.calls import given_function, given_start
from gpverify.api.plans import centre_for, noise_for
from gpverify.arithmetic import Boxes
from gpverify.arrays import finite_number, finite_vector, one_each
from gpverify.claims.chain import ChainClaim
from gpverify.claims.covering import CoveringClaim
from gpverify.claims.everywhere import GlobalClaim
from gpverify.claims.held import HeldClaim
from gpverify.claims.planned import PlannedClaim
from gpverify.claims.region import RegionClaim
from gpverify.claims.tracking import TrackingClaim
from gpverify.claims.tube import TubeClaim
from gpverify.claims.ultimate_bound import UltimateBoundClaim
from gpverify.control.plants import input_matrix, listed
from gpverify.control.tracking import reference_formula
from gpverify.expressions import Formula
from gpverify.expressions.matrices import times
from gpverify.notation.constraints import safe_formulas
from gpverify.notation.feedback import limit_pairs
from gpverify.search.regions import reach_of

Demands = dict[str, Callable[[Any], Any]]  # for each argument, whether a value of it is met


def unmet(certificate: Any, task: str, options: dict[str, Any]) -> str | None:
    """The first demand that is not met, in words."""
    kinds, demands_of = _TASKS[task]
    if not isinstance(certificate.claim, kinds):
        return f"the kind of claim of [{task}]"
    options = _defaults(options, certificate.system.dimension) | options
    if "accuracy" in options:
        options["accuracy"] = options["accuracy"], options["horizon"]
    domain = certificate.system.domain
    demands = {
        "domain": lambda box: Boxes.from_intervals(box, "the domain", domain.dimension).encloses(
            domain
        )
    }
    for name, is_met in (demands | demands_of(certificate)).items():
        if name in options and not np.all(is_met(options[name])):
            return f"the {name} of [{task}]"
    return None


def _defaults(options: dict[str, Any], size: int) -> dict[str, Any]:
    """What an argument demands by being left out."""
    return dict.fromkeys(("g", "centre", "near", "horizon")) | {
        "goal": getattr(options.get("lyapunov"), "minimum", np.zeros(size)),
        "within": 0,
        "noise_std": 0 if options.get("method") == "covering" else None,
    }


def _is_at(point: Any, wanted: Any, name: str) -> Any:
    return np.equal(point, finite_vector(wanted, name, len(point)))


def _covers(sizes: Any, wanted: Any, name: str, owner: str) -> Any:
    return np.greater_equal(sizes, one_each(wanted, name, len(sizes), owner))


def _of_a_region(certificate: Any) -> Demands:
    regions, structure = certificate.proof.regions, certificate.system.structure
    kept = {formula for region in regions[:1] for formula in region.safe}
    return {
        "avoid": lambda sets: kept >= {*safe_formulas(structure, sets, None)},
        "input_limits": lambda limits: kept >= {*safe_formulas(structure, (), limits)},
        "must_contain": certificate.region.contains,
    }


def _of_given_levels(certificate: Any) -> Demands:
    claim = certificate.claim
    return _of_a_region(certificate) | {
        "lyapunov": lambda given: claim.lyapunov == given_function(certificate.system, given),
        "inner": lambda level: claim.inner <= finite_number(level, "inner"),
        "outer": lambda level: claim.outer >= finite_number(level, "outer"),
    }


def _of_a_tube(certificate: Any) -> Demands:
    def starts_in(start: Any) -> Any:
        box = given_start(certificate.system, start)
        return certificate.contains(0, np.vstack([box.low, box.high]))

    return {
        "start": starts_in,
        "steps": lambda steps: len(certificate.sets) >= finite_number(steps, "steps"),
    }


def _of_a_bound(certificate: Any) -> Demands:
    system = certificate.system
    return {"centre": lambda point: certificate.equilibrium == centre_for(system, point)}


def _of_a_plan(certificate: Any) -> Demands:
    """With an error bound it is for a region, and without one for an ultimate bound."""
    claim, system = certificate.claim, certificate.system
    then = getattr(claim, "then", claim)
    demands: Demands = {
        "error": lambda error: (error is not None) == isinstance(then, RegionClaim),
        "most_points": lambda most: certificate.count <= finite_number(most, "most_points"),
        "noise_std": lambda noise: getattr(claim, "noise_std", 0) >= noise_for(system, noise),
    }
    if isinstance(then, RegionClaim):
        return demands | {
            "within": lambda reach: (
                reach_of(then, then.inner) <= one_each(reach, "within", system.dimension, "state")
            )
        }
    return demands | {
        "near": lambda point: then.centre == centre_for(system, point),
        "within": lambda reach: getattr(then, "radius", 0) <= finite_number(reach, "within"),
    }


def _of_a_controller(certificate: Any) -> Demands:
    law, claim = certificate.proof.controller, certificate.claim
    return {
        "period": lambda period: finite_number(period, "period") <= (law.period or -np.inf),
        "input_error": lambda error: _covers(claim.input_error, error, "input_error", "input"),
    }


def _of_a_synthesis(certificate: Any) -> Demands:
    law = certificate.proof.controller

    def keeps_within(limits: Any) -> Any:
        wanted = Boxes.from_intervals(limit_pairs(limits, len(law.formulas)), "the limits")
        return law.limits and wanted.encloses(Boxes.from_intervals(law.limits, "the limits"))

    def keeps_norm_within(given: Any) -> Any:
        limit = finite_number(given, "input_limit")
        is_single = len(law.formulas) == 1
        return (law.largest_norm or np.inf) <= limit or (is_single and keeps_within(limit))

    return _of_a_controller(certificate) | {
        "input_limits": keeps_within,
        "input_limit": keeps_norm_within,
        "goal": lambda point: _is_at(law.lyapunov.minimum, point, "the goal"),
    }


def _of_a_cancelling_law(certificate: Any, is_chain: bool = False) -> Demands:
    structure = certificate.system.structure
    size = len(structure.states)
    count = 1 if is_chain else size
    inputs = [Formula.variable(size + index) for index in range(count)]

    def acts_through(g: Any) -> bool:
        pushes = times(input_matrix(g, structure.states, count), inputs)
        return bool(structure.known and structure.known[-count:] == tuple(pushes))

    return _of_a_synthesis(certificate) | {"g": acts_through}


def _of_tracking(certificate: Any) -> Demands:
    law, claim, system = certificate.proof.controller, certificate.claim, certificate.system

    def lasts(seconds: Any) -> bool:
        wanted = np.inf if seconds is None else finite_number(seconds, "horizon")
        return bool(wanted <= (claim.horizon or np.inf))

    def is_accurate(demand: tuple[Any, Any]) -> Any:
        """The claim's own bound holds only at its own end, so the tube serves an earlier one."""
        wanted, seconds = demand
        errors = claim.bound
        if seconds is not None and finite_number(seconds, "horizon") != claim.horizon:
            errors = np.abs(certificate.tube(seconds)).max((0, 1))
        return errors[: law.joints] <= one_each(wanted, "accuracy", law.joints, "joint")

    return _of_a_controller(certificate) | {
        "reference": lambda given: law.references == tuple(map(reference_formula, listed(given))),
        "order": lambda order: law.order == finite_number(order, "order"),
        "g": lambda g: law.input_matrix == input_matrix(g, system.states, law.joints),
        "start": lambda start: _is_at(claim.start, start, "start"),
        "start_error": lambda error: _covers(claim.start_error, error, "start_error", "state"),
        "horizon": lasts,
        "accuracy": is_accurate,
    }


_TASKS: dict[str, tuple[Any, Callable[[Any], Demands]]] = {
    "certify": (RegionClaim | ChainClaim | GlobalClaim, _of_a_region),
    "verify": (RegionClaim, _of_given_levels),
    "reach": (TubeClaim, _of_a_tube),
    "bound": (UltimateBoundClaim, _of_a_bound),
    "plan": (PlannedClaim | CoveringClaim, _of_a_plan),
    "synthesize": (HeldClaim, _of_a_synthesis),
    "follow_data": (HeldClaim, _of_a_cancelling_law),
    "stabilize_chain": (HeldClaim, partial(_of_a_cancelling_law, is_chain=True)),
    "track": (TrackingClaim, _of_tracking),
}
