"""Plans for more data, each with the proof that it would be enough."""

import time
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from gpverify.arithmetic import FloatBall
from gpverify.arrays import Array
from gpverify.bounds import AnyPlantBound, Band
from gpverify.bounds.lambert import Covering, Envelope
from gpverify.claims.assumptions import Assumptions
from gpverify.claims.case import Case
from gpverify.claims.checker import Proof, check
from gpverify.claims.covering import CoveringClaim, CoveringEvidence
from gpverify.claims.outcome import Failure
from gpverify.claims.planned import PlannedClaim
from gpverify.claims.region import RegionClaim
from gpverify.claims.ultimate_bound import UltimateBoundClaim
from gpverify.digits import counted, rounded_down, vector
from gpverify.gp import GP
from gpverify.gp.large import conditioned
from gpverify.gp.model import with_planned
from gpverify.search.branching import TIME, Resources
from gpverify.search.design import GreedyDesign, Shortfall
from gpverify.search.estimates import Estimator, directions
from gpverify.search.levels import Gap
from gpverify.search.noise import evidence_for, samples_for
from gpverify.search.placement import tree_for
from gpverify.search.plants import Uncertainty, band_of
from gpverify.search.regions import reach_of, samples_in
from gpverify.search.verification import verify_region
from gpverify.systems import System

_SHARE = 0.95  # the rate that a plan for a stochastic model is proved for
_CAUTION = (
    1.03,
    1.1,
    1.25,
    1.5,
    2.0,
)  # the samples' sigma is raised by each, until a proof is found
_CANDIDATES, _SAMPLES = 300, 1500
_LATE = Failure("data", f"No plan was found before {TIME.cause}. {TIME.remedy}.")


@dataclass(frozen=True)
class Budget:
    noise_std: Array
    most_points: int


def plan_covering(system: System, centre: Array, resources: Resources) -> Proof | Failure:
    workers = resources.workers
    points = centre + Covering(Envelope.of(system.gp)).points
    claim = CoveringClaim(tuple(centre.tolist()), tuple(map(tuple, points.tolist())))
    covered = claim.condition(system, FloatBall)
    splits = (
        "."
        if covered is None
        else tree_for(covered, covered.root, workers, 10**7, resources.deadline)
    )
    if splits is None:
        return Failure(
            "cover", "The cover was not proved within the time limit and the limit on boxes."
        )
    return check(
        claim, Case(system, Assumptions(), CoveringEvidence(splits), None), FloatBall, workers
    )


def plan_for_noise(
    system: System, centre: Array, radius: float, budget: Budget, resources: Resources
) -> Proof | Failure:
    """For an ultimate bound of that radius."""
    claim = UltimateBoundClaim(centre, radius, 0.5 if radius else _SHARE)
    bound = claim.condition(system, FloatBall)
    samples = centre[None] if bound.root is None else samples_for(bound, 24)
    allowed = claim.share * bound.quadratic(samples) + bound.offset
    # Two exact rows that nearly coincide would be a difference quotient that nobody can measure.
    roughness = np.max([output.roughness for output in system.gp.outputs], 0)
    distances = np.linalg.norm((samples - centre) * roughness, axis=1)
    is_apart = distances >= 0.2 * min(distances.max(), 1 / max(distances.max(), 1))
    candidates = np.vstack([centre, samples[system.domain.contains(samples) & is_apart]])

    def shortfall(caution: float, _: System) -> Shortfall:
        return lambda variances: np.maximum(caution * variances.sum(-1) / allowed - 1, 0)

    def proved(planned: System) -> tuple[UltimateBoundClaim, object] | None:
        evidence = evidence_for(
            claim.condition(planned, FloatBall), resources.workers, resources.deadline
        )
        return None if evidence is None else (claim, evidence)

    return _planned(system, samples, candidates, budget, shortfall, proved, resources)


def plan_for_region(
    system: System,
    region: RegionClaim,
    within: Array,
    error: Band | AnyPlantBound,
    budget: Budget,
    resources: Resources,
) -> Proof | Failure:
    """For a region with this V and outer level, and a target within that distance of V's centre."""
    lyapunov, estimator = region.lyapunov, Estimator(system, region.lyapunov)
    rays = directions(system.dimension, 256 * system.dimension)
    faces = lyapunov.minimum + within * rays / abs(rays).max(1, keepdims=True)
    inner = min(0.98 * lyapunov(faces).min(), region.outer / 2)
    if not inner > 0:
        return Failure("target", "V is not positive all around its centre at that distance.")
    least = inner / 1000
    while (reach_of(region, inner) > within).any():  # the faces were only sampled
        if time.monotonic() > resources.deadline:
            return _LATE
        if (inner := inner / 1.2) < least:
            return Failure("target", "No sublevel set of V is shown to lie within that distance.")
    levels = Gap(rounded_down(inner, 4), region.outer)
    spread = np.random.default_rng(0).permutation(samples_in(region, region.outer)[0])[:_SAMPLES]
    heights = np.geomspace(levels.inner / (100 if system.is_discrete else 1), levels.outer, 14)
    heights = np.r_[heights, levels].repeat(len(spread) // 16 + 1)[: len(spread)]
    points = spread
    for _ in range(8):
        points = estimator.moved_to(points, heights)
    points = np.vstack([points, spread[: _SAMPLES // 3]])
    values, motions = lyapunov(points), system.motion(points)
    room = -estimator.change_for(points, motions, None) + np.maximum(levels.inner - values, 0)
    kept = (room > 0) & (system.is_discrete | (values >= 0.99 * levels.inner))
    points, room = points[kept], room[kept]
    slopes = abs(lyapunov.slopes(points + motions[kept] * system.is_discrete))
    slopes = slopes[:, system.uncertain_axes] / room[:, None]
    floor = system.band_sizes(Uncertainty.of(system, error).band or Band(0))[1]
    if (slopes @ floor >= 1).any():
        reason = f"The band's disturbance of {vector(floor, 3)} alone is too large for this target."
        return Failure("data", f"{reason} More data cannot help; ask for a larger target.")

    def shortfall(caution: float, planned: System) -> Shortfall:
        beta, disturbance = system.band_sizes(foreseen_band(system, planned, error))
        gains, fixed = caution * beta * slopes, slopes @ disturbance - 1
        return lambda variances: np.maximum((np.sqrt(variances) * gains).sum(-1) + fixed, 0)

    def proved(planned: System) -> tuple[RegionClaim, object] | None:
        band = Uncertainty(foreseen_band(system, planned, error), Assumptions())
        proof = verify_region(planned, lyapunov, levels, band, region.safe, resources).outcome
        if not isinstance(proof, Proof):
            return None
        then = proof.regions[0]  # it has a support of its own
        return (then, proof.evidence) if (reach_of(then, then.inner) <= within).all() else None

    rows = system.features(points)
    candidates = np.vstack([system.features(lyapunov.minimum[None]), rows])
    return _planned(system, rows, candidates, budget, shortfall, proved, resources)


def foreseen_band(system: System, planned: System, error: Band | AnyPlantBound) -> Band:
    """A bound on the plant depends on the readings, so the planned rows get typical noise."""
    if isinstance(error, Band):
        return error
    outputs, random = [], np.random.default_rng(0)
    for now, then in zip(system.gp.outputs, planned.gp.outputs, strict=True):
        noise = random.normal(0, np.sqrt(then.noise_variances))
        noise[: len(now.inputs)] = 0
        parts = then.kernel, then.noise_variances, then.prior_mean, then.prior_slopes
        outputs.append(
            conditioned(then.inputs, then.targets + noise, *parts, known_rows=then.known_rows)
        )
    return band_of(planned, error, GP.from_outputs(outputs, system.gp.origin))


def _planned(
    system: System,
    samples: Array,
    candidates: Array,
    budget: Budget,
    shortfall: Callable[[float, System], Shortfall],
    proved: Callable[[System], tuple[RegionClaim | UltimateBoundClaim, object] | None],
    resources: Resources,
) -> Proof | Failure:
    """Add points until the samples are content, and try the proof. If it fails, ask for more."""
    order = np.r_[0, 1 + np.random.default_rng(0).permutation(len(candidates) - 1)]
    design = GreedyDesign(system.gp, samples, candidates[order[:_CANDIDATES]], budget.noise_std)
    planned, tried = system, -1
    for caution in _CAUTION:
        count = -1
        while count < (count := len(design.points)):  # a bound on the plant widens with the data
            if not design.extend(
                shortfall(caution, planned), budget.most_points, resources.deadline
            ):
                if time.monotonic() > resources.deadline:
                    return _LATE
                reason = (
                    f"{counted(len(design.points), 'more measurement')} would not be enough. Ask "
                    "for a larger target, allow more points, or measure with less noise."
                )
                return Failure("data", reason)
            planned = system.with_model(with_planned(system.gp, design.points, budget.noise_std))
        if count > tried and (found := proved(planned)):
            points = tuple(map(tuple, design.points.tolist()))
            claim = PlannedClaim(points, budget.noise_std, found[0])
            return check(
                claim, Case(system, Assumptions(), found[1], None), FloatBall, resources.workers
            )
        tried = count
    return Failure("data", "The samples were content, but no proof was found. Raise the timeout.")
