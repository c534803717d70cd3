"""From a feedback law and its V to the largest region that is proved at its period."""

import bisect
import time
from dataclasses import dataclass, replace

import numpy as np
from msgspec import structs

from gpverify.arithmetic import Boxes, FloatBall, TaylorModel
from gpverify.arrays import Array, Indices
from gpverify.claims.case import Case
from gpverify.claims.checker import conclude_held
from gpverify.claims.cover import SHARE, Cover
from gpverify.claims.held import HeldClaim, HeldEvidence
from gpverify.claims.held_conditions import FilterMargin, HeldDecrease
from gpverify.claims.held_loop import HeldLoop
from gpverify.claims.outcome import Failure
from gpverify.claims.region import RegionClaim
from gpverify.digits import rounded_down, rounded_up
from gpverify.gp.expansions import ORDER
from gpverify.lyapunov import Quadratic
from gpverify.runtime.feedback_law import FeedbackLaw
from gpverify.runtime.regulator import Regulator
from gpverify.search.branching import TIME, Resources
from gpverify.search.estimates import shells
from gpverify.search.finding import Finding
from gpverify.search.held_samples import HeldSamples
from gpverify.search.levels import Gap, domain_level, gaps_between, widest
from gpverify.search.placement import ceiling, cells_around, tree_for
from gpverify.search.plants import Uncertainty
from gpverify.search.regions import samples_in, seems_to_hold
from gpverify.systems import System

_CLEAR = {1: 1.005, 2: 1.005, 3: 1.02}  # levels keep this factor from a violation; more above
_CLEAR_INSIDE = {1: 1.15, 2: 1.15, 3: 1.4}
_SUSPECTS = 32
NO_LEVEL = (
    "No level was found on which V decreases at this period, within the limits. "
    "Shorten the period, narrow the band, or add data."
)


@dataclass(frozen=True)
class Plant:
    """What a controller is for."""

    system: System
    uncertainty: Uncertainty
    input_error: Array


def sampled_region(plant: Plant, law: FeedbackLaw) -> RegionClaim | None:
    """The widest run of levels in the domain on which no sample is at fault."""
    system, lyapunov, band = plant.system, law.lyapunov, plant.uncertainty.band
    if isinstance(lyapunov, Quadratic):
        if (top := domain_level(system, lyapunov)) <= 0:
            return None
        whole = RegionClaim(band, lyapunov, 0.0, top, 0.0, system.domain.intervals())
        radii = np.r_[np.geomspace(1e-3, 0.2, 16, endpoint=False), np.linspace(0.2, 1, 32)]
        points = shells(lyapunov, top * radii**2, min(32 * 2**system.dimension, 512)).reshape(
            -1, system.dimension
        )
    else:
        if (found := _home_part(HeldSamples(system, band, law))) is None:
            return None
        whole, top = found, found.outer
        spread = np.random.default_rng(0).permutation(samples_in(whole, top)[0])[:12_000]
        points = np.vstack(
            [
                lyapunov.minimum + share * (spread[:: 1 if share == 1 else 8] - lyapunov.minimum)
                for share in (1, 0.2, 0.04)
            ]
        )
    values, faults = lyapunov(points), HeldSamples(plant.system, band, law).faults(points)
    levels, clear = values[~(faults < 0)], _CLEAR.get(system.dimension, 1.04)
    gap = widest(
        gaps_between(
            levels / clear,
            levels * _CLEAR_INSIDE.get(system.dimension, 1.8),
            Gap(max(values.min(), 1e-6 * top), top),
        )
    )
    if gap is None or not rounded_up(gap.inner, 3) < rounded_down(gap.outer, 4):
        return None
    region = structs.replace(
        whole, inner=rounded_up(gap.inner, 3), outer=rounded_down(gap.outer, 4)
    )
    if isinstance(lyapunov, Quadratic):
        return structs.replace(
            region, box=lyapunov.extent(region.outer).intersection(system.domain).intervals()
        )
    return region


def _home_part(loop: HeldSamples) -> RegionClaim | None:
    """The highest level whose part around the centre keeps off the domain's faces and off faults.

    Faults in the part at a quarter of that level are left to the target.
    """
    lyapunov, domain = loop.law.lyapunov, loop.system.domain
    points = np.random.default_rng(0).uniform(domain.low, domain.high, (20_000, domain.dimension))
    faults, levels = points[~(loop.faults(points) < 0)], np.sort(lyapunov(points))

    def part(level: float) -> RegionClaim:
        return RegionClaim(
            loop.band,
            lyapunov,
            0.0,
            level,
            0.0,
            domain.intervals(),
            cells_around(lyapunov, level, domain),
        )

    def is_too_high(level: float) -> bool:
        claim = part(level)
        is_walled = claim.cells is None or not any(
            claim.cells.inside.take([0, -1], axis).any() for axis in range(domain.dimension)
        )
        held = faults[seems_to_hold(claim, level, faults)]
        return not is_walled or (
            len(held) > 0 and not seems_to_hold(part(level / 4), level / 4, held).all()
        )

    levels = levels[levels > 0][::20].tolist()
    if not (count := bisect.bisect_left(levels, True, key=is_too_high)):
        return None
    claim = part(levels[count - 1])
    top = ceiling(claim.placements(FloatBall)["fence"])
    return structs.replace(claim, outer=top) if top > 0 else None


def _rounding(loop: HeldLoop) -> list[float]:
    """Ten times the most that the law in floats can be off, at some states of the region."""
    points = samples_in(loop.region, loop.region.outer)[0]
    points = points[:: len(points) // 64 + 1]
    law = Regulator(loop.law, loop.system, None)
    with FloatBall.active():
        exact = loop.inputs(TaylorModel.coordinates(Boxes(points, points), FloatBall, ORDER))
        errors = (exact.range() - np.transpose([*map(law.input_for, points)])).magnitude()
    return [rounded_up(10 * each[np.isfinite(each)].max(initial=1e-300), 1) for each in errors]


def prove_held(
    plant: Plant,
    law: FeedbackLaw,
    region: RegionClaim | None,
    resources: Resources,
    with_filter: bool = True,
) -> Finding:
    """The levels narrow wherever a single state cannot be proved."""
    if region is None:
        return Finding(Failure("decrease", NO_LEVEL))
    reach = region.outer
    case = Case(plant.system, plant.uncertainty.assumptions, HeldEvidence(reach, ""), law)
    rounding = _rounding(HeldClaim(region, plant.input_error).loop(case, FloatBall))
    claim = HeldClaim(region, np.maximum(plant.input_error, rounding))
    loop = claim.loop(case, FloatBall)
    cover, note = Cover(HeldDecrease(loop, region.outer, region.inner), loop.root), ""
    enough = time.monotonic() + 0.8 * (resources.deadline - time.monotonic())
    while not cover.is_complete:
        condition = cover.condition
        if time.monotonic() > enough and not note:
            note, blocked = (
                f"The region may be larger: {TIME.cause}. {TIME.remedy}.",
                np.array([[cover.lowest_rank], [np.inf]]),
            )
        else:
            failed, risks = cover.refine(resources.workers, SHARE, 48)
            blocked = _blocked(condition, failed[_suspects(risks)])
        gap = widest(gaps_between(blocked[0], blocked[1], Gap(condition.inner, condition.outer)))
        if gap is None or not rounded_up(gap.inner, 3) < rounded_down(gap.outer, 4):
            return Finding(
                Failure(
                    "decrease",
                    f"Nothing was proved before {TIME.cause}. {TIME.remedy}." if note else NO_LEVEL,
                ),
                boxes=cover.bounded,
            )
        cover.weaken(
            replace(condition, inner=rounded_up(gap.inner, 3), outer=rounded_down(gap.outer, 4))
        )
    region = structs.replace(region, inner=cover.condition.inner, outer=cover.condition.outer)
    fence = region.placements(FloatBall).get("fence")
    trees = {"fence": tree_for(fence, region.root(), resources.workers) or ""} if fence else {}
    law, margins = structs.replace(law, level=region.outer), None
    if with_filter and law.limits is not None and (law.period or plant.system.is_discrete):
        margins = _filter_cover(plant, law, region, loop, resources)
        note = note or ("" if margins else "No margin for a safety filter was proved.")
    law = structs.replace(law, filter_margin=margins.condition.margin if margins else None)
    case = Case(plant.system, case.assumptions, HeldEvidence(reach, "", **trees), law)
    return Finding(
        conclude_held(
            HeldClaim(region, claim.input_error), case, cover, margins, resources.workers
        ),
        note,
        boxes=cover.bounded,
    )


def _suspects(risks: Array) -> Indices:
    """The likeliest, and some of the others, since it may be the enclosure that fails."""
    order = np.argsort(-risks)
    return np.append(order[:_SUSPECTS], order[_SUSPECTS :: 1 + len(order) // _SUSPECTS])


def _blocked(condition: HeldDecrease, boxes: Boxes) -> Array:
    """The ranges of levels around those boxes of which not even a speck can be proved."""
    loop = condition.loop
    stuck = boxes.centres[condition.undecided(boxes.scaled(1e-4)).positions if len(boxes) else []]
    levels = loop.law.lyapunov(loop.states(stuck))
    return np.array(
        [
            levels / _CLEAR.get(loop.system.dimension, 1.04),
            np.maximum(levels, condition.inner) * 1.15,
        ]
    )


def _filter_cover(
    plant: Plant, law: FeedbackLaw, region: RegionClaim, loop: HeldLoop, resources: Resources
) -> Cover[FilterMargin] | None:
    random, box = np.random.default_rng(0), law.input_box
    assert box is not None
    if isinstance(law.lyapunov, Quadratic):
        states = shells(law.lyapunov, region.outer * np.array([1, 0.7, 0.3]), 1000).reshape(
            -1, plant.system.dimension
        )
    else:
        states = random.permutation(samples_in(region, region.outer)[0])[:3000]
    inputs = box.centres + box.radii * random.uniform(-2, 2, (len(states), box.dimension)).clip(
        -1, 1
    )
    likely = max(
        HeldSamples(plant.system, region.band, law).surprises(states, inputs).max(),
        1e-6 * region.outer,
    )
    for factor in (1.5, 3, 8):
        condition = FilterMargin(loop, region.outer, rounded_up(factor * likely, 2))
        cover = Cover(condition, condition.root)
        while (
            not cover.is_complete
            and cover.bounded < 8000 * factor
            and time.monotonic() < resources.deadline
        ):
            cover.refine(resources.workers, SHARE, 48)
        if cover.is_complete:
            return cover
    return None
