"""Finding an equilibrium, a Lyapunov function and the largest region, in one search."""

import numpy as np

from gpverify.arithmetic import Boxes, FloatBall
from gpverify.arrays import Array
from gpverify.bounds import Band
from gpverify.claims.checker import conclude
from gpverify.claims.cover import Cover
from gpverify.claims.decrease import Decrease
from gpverify.claims.outcome import Failure
from gpverify.claims.region import RegionClaim
from gpverify.digits import rounded_up, vector
from gpverify.lyapunov import Quadratic
from gpverify.search.branching import Resources, drive, settle_for_less
from gpverify.search.equilibria import equilibria, linearisation
from gpverify.search.estimates import Estimator
from gpverify.search.finding import Finding
from gpverify.search.levels import Gap, sampled_gap
from gpverify.search.linear import contracting_core, is_stable, poles, quadratic_candidates
from gpverify.search.narrowing import Narrowing
from gpverify.systems import System, SystemEnclosure


def certify_region(
    system: System,
    near: Array | None,
    lyapunov: Quadratic | None,
    band: Band | None,
    resources: Resources,
) -> Finding:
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
    return _prove(*proposal, equilibrium, resources)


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
    width = vector(band.width(system.gp, centre)[0], 3)
    advice = "Narrow the band, or add data near the equilibrium."
    return Failure("decrease", f"{reason} The band's half-width there is {width}. {advice}")


def _prove(estimator: Estimator, gap: Gap, equilibrium: Boxes, resources: Resources) -> Finding:
    lyapunov, root = estimator.lyapunov, estimator.lyapunov.extent(gap.outer)
    dynamics = SystemEnclosure(estimator.system, estimator.band, FloatBall, root)
    cores = [
        rounded_up(level, 3) for level in np.geomspace(max(gap.outer / 4, gap.inner), gap.inner, 24)
    ]
    core = None if estimator.band else contracting_core(dynamics, lyapunov, equilibrium, cores)
    inner, convergence = core or (gap.inner, None)
    decay = convergence.rate / 2 if convergence else 0.0
    cover = Cover(Decrease(dynamics, lyapunov, inner, gap.outer, decay), root)
    narrowing = Narrowing(cover, estimator, prefers_lowest=core is not None)
    stop = drive(
        cover, resources, lambda at, _: narrowing.avoid_violations(at) and narrowing.avoid_blur(at)
    )

    notes = []
    if stop is not None:
        notes.append(f"The region may be larger: {stop.cause}. {stop.remedy}.")
    if narrowing.blurred_point is not None:
        notes.append(f"Rounding hides the sign of V's change at {vector(narrowing.blurred_point)}.")
    if not settle_for_less(cover, resources.workers):
        failure = _no_level(estimator.system, estimator.band, equilibrium.centres[0])
        if stop is not None:
            failure = Failure("decrease", f"Nothing was proved before {stop.cause}. {stop.remedy}.")
        return Finding(failure, boxes=cover.bounded)
    proved = cover.condition
    if estimator.band is None and proved.inner != inner:
        core = contracting_core(dynamics, lyapunov, equilibrium, [proved.inner])
        convergence = None if core is None else core[1]
    if convergence is None and estimator.band is None:
        notes.append("The mean is not shown to contract in the target, so the target is a set.")
    boxes = root.intervals(), equilibrium.intervals()
    claim = RegionClaim(lyapunov, proved.inner, proved.outer, proved.decay, *boxes, convergence)
    return Finding(conclude(claim, cover), " ".join(notes), boxes=cover.bounded)
