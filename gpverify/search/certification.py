"""Finding an equilibrium, a Lyapunov function and the largest region, in one search."""

from collections.abc import Callable
from functools import partial

import numpy as np

from gpverify.arithmetic import Ball, Boxes, FloatBall
from gpverify.arrays import Array
from gpverify.bounds import Band
from gpverify.bounds.plant import Deviation
from gpverify.claims.assumptions import Assumptions
from gpverify.claims.checker import conclude
from gpverify.claims.cover import Cover
from gpverify.claims.decrease import Decrease
from gpverify.claims.equilibrium import plant_jacobian, resting_plant
from gpverify.claims.outcome import Failure
from gpverify.claims.region import Convergence, RegionClaim
from gpverify.digits import rounded_up, vector
from gpverify.lyapunov import Quadratic
from gpverify.search.branching import Resources, drive, settle_for_less
from gpverify.search.equilibria import equilibria, linearisation
from gpverify.search.estimates import Estimator
from gpverify.search.finding import Finding
from gpverify.search.levels import Gap, sampled_gap
from gpverify.search.linear import contracting_core, is_stable, poles, quadratic_candidates
from gpverify.search.narrowing import Narrowing
from gpverify.search.plants import Uncertainty
from gpverify.systems import System, SystemEnclosure


def certify_region(
    system: System,
    near: Array | None,
    lyapunov: Quadratic | None,
    uncertainty: Uncertainty,
    resources: Resources,
) -> Finding:
    band = uncertainty.band
    dynamics = SystemEnclosure(system, band, FloatBall, system.domain)
    if near is None and lyapunov is not None:
        near = lyapunov.minimum
    equilibrium = _stable_equilibrium(dynamics, near)
    if isinstance(equilibrium, Failure):
        return Finding(equilibrium)
    centre = equilibrium.centres
    candidates = [lyapunov] if lyapunov else []
    candidates = candidates or quadratic_candidates(
        system, linearisation(dynamics, centre)[0], centre[0]
    )
    proposal = _most_promising([Estimator(system, each, band) for each in candidates])
    if proposal is None:
        return Finding(_no_level(system, band, centre[0]))
    return _prove(*proposal, equilibrium, uncertainty.assumptions, resources)


def _stable_equilibrium(dynamics: SystemEnclosure, near: Array | None) -> Boxes | Failure:
    """The one nearest to `near`, or else the stable one nearest to the domain's centre."""
    system = dynamics.system
    unstable = ""
    for box in equilibria(dynamics, system.domain.centres[0] if near is None else near):
        jacobian = linearisation(dynamics, box.centres)[0]
        if not is_stable(system, jacobian):
            unstable = unstable or (
                f"The equilibrium at {vector(box.centres[0])} looks unstable: its linearisation "
                f"has the eigenvalues {vector(poles(system, jacobian), 4)}."
            )
        elif near is None or not unstable:
            return box
        else:
            hint = f" There is a stable one at {vector(box.centres[0])}; give that as `near`."
            return Failure("equilibrium", unstable + hint)
    found = f"{unstable} No stable one was" if unstable else "No isolated equilibrium was"
    advice = "Check `targets` and the domain, or say where to look with `near`."
    return Failure("equilibrium", f"{found} found in the domain. {advice}")


def _most_promising(estimators: list[Estimator]) -> tuple[Estimator, Gap] | None:
    """The candidate with the highest sampled level; all candidates have the same determinant."""
    for fineness in (1, 5):
        gaps = [(estimator, sampled_gap(estimator, fineness)) for estimator in estimators]
        if found := [(estimator, gap) for estimator, gap in gaps if gap is not None]:
            return max(found, key=lambda pair: pair[1].outer)
    return None


def _no_level(system: System, band: Band | None, centre: Array) -> Failure:
    reason = f"No level was found on which V decreases around the equilibrium at {vector(centre)}."
    if band is None:
        return Failure("decrease", f"{reason} Try another V, or a domain closer around it.")
    width = vector(system.width(band, system.std(centre))[0], 3)
    advice = "Narrow the band, or add data near the equilibrium."
    return Failure("decrease", f"{reason} The band's half-width there is {width}. {advice}")


def _prove(
    estimator: Estimator,
    gap: Gap,
    equilibrium: Boxes,
    assumptions: Assumptions,
    resources: Resources,
) -> Finding:
    system, lyapunov, band = estimator.system, estimator.lyapunov, estimator.band
    root = lyapunov.extent(gap.outer)
    dynamics = SystemEnclosure(system, band, FloatBall, root)
    attractor = _attractor(dynamics, assumptions, equilibrium, root)

    def core_among(levels: list[float]) -> tuple[float, Convergence] | None:
        return attractor and contracting_core(system, attractor[1], lyapunov, attractor[0], levels)

    candidates = np.geomspace(max(gap.outer / 4, gap.inner), gap.inner, 24)
    inner, convergence = core_among([rounded_up(each, 3) for each in candidates]) or (
        gap.inner,
        None,
    )
    decay = convergence.rate / 2 if convergence else 0.0
    cover = Cover(Decrease(dynamics, lyapunov, inner, gap.outer, decay), root)
    narrowing = Narrowing(cover, estimator, prefers_lowest=convergence is not None)
    stop = drive(
        cover, resources, lambda at, _: narrowing.avoid_violations(at) and narrowing.avoid_blur(at)
    )
    if not settle_for_less(cover, resources.workers):
        failure = _no_level(system, band, equilibrium.centres[0])
        if stop is not None:
            failure = Failure("decrease", f"Nothing was proved before {stop.cause}. {stop.remedy}.")
        return Finding(failure, boxes=cover.bounded)

    proved, notes = cover.condition, []
    if proved.inner != inner:
        _, convergence = core_among([proved.inner]) or (proved.inner, None)
    if stop is not None:
        notes.append(f"The region may be larger: {stop.cause}. {stop.remedy}.")
    if (blurred := narrowing.blurred_point) is not None and not (
        convergence and lyapunov(blurred) < proved.inner
    ):
        notes.append(f"Rounding hides the sign of V's change at {vector(blurred)}.")
    if attractor and not convergence:
        notes.append("No contraction is shown in the target, so the target is a set.")
    rest = attractor[0] if attractor and convergence else equilibrium
    levels = proved.inner, proved.outer, proved.decay
    claim = RegionClaim(band, lyapunov, *levels, root.intervals(), rest.intervals(), convergence)
    return Finding(conclude(claim, assumptions, cover), " ".join(notes), boxes=cover.bounded)


def _attractor(
    dynamics: SystemEnclosure, assumptions: Assumptions, equilibrium: Boxes, root: Boxes
) -> tuple[Boxes, Callable[[Boxes], Ball]] | None:
    """Where convergence can be claimed: the equilibrium's box, and the Jacobians around it."""
    system, plant = dynamics.system, assumptions.plant
    if dynamics.band is None:
        return equilibrium, dynamics.jacobian
    if plant is None:
        return None
    for known in resting_plant(system, plant):
        deviation = assumptions.deviation(system, dynamics.band, root, FloatBall)
        if (abs(known - equilibrium.centres) < 1e-3 * root.radii).all() and isinstance(
            deviation, Deviation
        ):
            radii = 1e-12 * root.radii + np.spacing(abs(known))
            return Boxes(known - radii, known + radii), partial(
                plant_jacobian, dynamics, plant, deviation
            )
    return None
