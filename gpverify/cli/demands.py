"""Whether a certificate gives what a problem file's task demands.

An argument that only steers the search or the design, such as a timeout or a gain, demands nothing.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from gpverify.api.calls import given_function
from gpverify.arithmetic import Boxes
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
    options = {"g": None, "goal": getattr(options.get("lyapunov"), "minimum", 0)} | options
    domain = certificate.system.domain
    demands = {"domain": lambda box: Boxes.from_intervals(box, "the domain").encloses(domain)}
    for name, is_met in (demands | demands_of(certificate)).items():
        if name in options and not np.all(is_met(options[name])):
            return f"the {name} of [{task}]"
    return None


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
        "inner": lambda level: claim.inner <= level,
        "outer": lambda level: claim.outer >= level,
    }


def _of_a_tube(certificate: Any) -> Demands:
    return {
        "start": lambda start: certificate.contains(0, np.transpose(start)),
        "steps": lambda steps: len(certificate.sets) >= steps,
    }


def _of_a_bound(certificate: Any) -> Demands:
    return {"centre": lambda point: certificate.equilibrium == point}


def _of_a_plan(certificate: Any) -> Demands:
    def is_within(reach: Any) -> Any:
        then = certificate.claim.then
        if not isinstance(then, RegionClaim):
            return then.radius <= reach
        return reach_of(then, then.inner) <= reach

    demands: Demands = {"most_points": lambda most: certificate.count <= most}
    if isinstance(certificate.claim, CoveringClaim):
        return demands
    return demands | {
        "within": is_within,
        "noise_std": lambda noise: np.greater_equal(certificate.claim.noise_std, noise),
    }


def _of_a_controller(certificate: Any) -> Demands:
    law, claim = certificate.proof.controller, certificate.claim
    return {
        "period": lambda period: law.period is not None and law.period >= period,
        "input_error": lambda error: np.greater_equal(claim.input_error, error),
    }


def _of_a_synthesis(certificate: Any) -> Demands:
    law = certificate.proof.controller

    def keeps_within(limits: Any) -> Any:
        wanted = Boxes.from_intervals(limit_pairs(limits, len(law.formulas)), "the limits")
        return law.limits and wanted.encloses(Boxes.from_intervals(law.limits, "the limits"))

    return _of_a_controller(certificate) | {
        "input_limits": keeps_within,
        "input_limit": lambda limit: keeps_within(limit) and (law.largest_norm or 0) <= limit,
        "goal": lambda point: law.lyapunov.minimum == point,
    }


def _of_a_cancelling_law(certificate: Any) -> Demands:
    structure = certificate.system.structure
    size, count = len(structure.states), len(structure.inputs)
    inputs = [Formula.variable(size + index) for index in range(count)]

    def acts_through(g: Any) -> bool:
        pushes = times(input_matrix(g, structure.states, count), inputs)
        return bool(structure.known and structure.known[-count:] == tuple(pushes))

    return _of_a_synthesis(certificate) | {"g": acts_through}


def _of_tracking(certificate: Any) -> Demands:
    law, claim, system = certificate.proof.controller, certificate.claim, certificate.system
    return _of_a_controller(certificate) | {
        "reference": lambda given: law.references == tuple(map(reference_formula, listed(given))),
        "order": lambda order: law.order == order,
        "g": lambda g: law.input_matrix == input_matrix(g, system.states, law.joints),
        "start": lambda start: np.equal(claim.start, start),
        "start_error": lambda error: np.greater_equal(claim.start_error, error),
        "horizon": lambda seconds: claim.horizon is None or claim.horizon >= seconds,
        "accuracy": lambda wanted: np.less_equal(claim.bound[: law.joints], wanted),
    }


_TASKS: dict[str, tuple[Any, Callable[[Any], Demands]]] = {
    "certify": (RegionClaim | ChainClaim | GlobalClaim, _of_a_region),
    "verify": (RegionClaim, _of_given_levels),
    "reach": (TubeClaim, _of_a_tube),
    "bound": (UltimateBoundClaim, _of_a_bound),
    "plan": (PlannedClaim | CoveringClaim, _of_a_plan),
    "synthesize": (HeldClaim, _of_a_synthesis),
    "follow_data": (HeldClaim, _of_a_cancelling_law),
    "stabilize_chain": (HeldClaim, _of_a_cancelling_law),
    "track": (TrackingClaim, _of_tracking),
}
