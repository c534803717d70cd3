"""From a candidate to the largest region that the checker accepts for it, in one search."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
from msgspec import structs

from gpverify.arithmetic import Ball, Boxes, FloatBall
from gpverify.bounds.plant import Deviation
from gpverify.claims.assumptions import Assumptions
from gpverify.claims.checker import Proof, conclude
from gpverify.claims.cover import Cover
from gpverify.claims.decrease import Decrease
from gpverify.claims.equilibrium import Convergence, plant_jacobian, resting_plant
from gpverify.claims.outcome import Failure
from gpverify.claims.region import RegionClaim, RegionEvidence
from gpverify.claims.surrogate import Squares
from gpverify.claims.workers import Workers
from gpverify.digits import rounded_down, rounded_up, vector
from gpverify.search.branching import Resources, drive, settle_for_less
from gpverify.search.estimates import Estimator
from gpverify.search.finding import Finding
from gpverify.search.levels import Gap
from gpverify.search.linear import contracting_core
from gpverify.search.narrowing import Narrowing
from gpverify.search.placement import boxes_around, ceiling, tree_for
from gpverify.search.task import Candidate, Task
from gpverify.systems import SystemEnclosure

NO_CONTRACTION = "No contraction is shown in the target, so the target is a set."

BySquares = Callable[[Gap], tuple[Gap, Squares] | None]
"""From wanted levels to those, within them, for which sums of squares were found."""


def prove(
    task: Task, candidate: Candidate, resources: Resources, by_squares: BySquares | None = None
) -> Finding:
    system, lyapunov, gap = task.system, candidate.lyapunov, candidate.gap
    claim = RegionClaim(
        task.band,
        lyapunov,
        *gap,
        0.0,
        candidate.box.intervals(),
        candidate.cells,
        task.constraints.safe,
    )
    if fence := claim.placements(FloatBall).get("fence"):
        gap = Gap(gap.inner, ceiling(fence))
        if not gap.inner < gap.outer:
            return Finding(
                Failure(
                    "fence",
                    "No level of V keeps off the unsafe states and inside the domain.",
                )
            )
    dynamics = SystemEnclosure(system, task.band, FloatBall, candidate.box)
    attractor = _attractor(dynamics, task, candidate.box)

    def core_among(levels: list[float]) -> tuple[float, Convergence] | None:
        holes = boxes_around(lyapunov, levels, candidate.box)
        return attractor and contracting_core(system, *attractor, lyapunov, levels, holes)

    levels = np.geomspace(max(gap.outer / 4, gap.inner), gap.inner, 24)
    core = core_among([rounded_up(level, 3) for level in levels])
    inner, convergence = core or (gap.inner, None)
    gap, squares = Gap(inner, gap.outer), None
    if by_squares is not None:
        if (found := by_squares(Gap(rounded_up(inner), rounded_down(gap.outer)))) is None:
            return Finding(Failure("decrease", "No sums of squares were found for this V."))
        gap, squares = found
    decay = convergence.rate / 2 if convergence and not squares else 0.0
    claim = structs.replace(
        claim,
        inner=gap.inner,
        outer=gap.outer if gap.inner < gap.outer else 2 * gap.inner,
        decay=decay,
    )
    cover = Cover(replace(claim.condition(dynamics, squares), outer=gap.outer), candidate.box)
    narrowing = Narrowing(cover, Estimator(system, lyapunov, task.band), convergence is not None)
    stop = drive(
        cover,
        resources,
        lambda at, _: (
            bool(squares) or (narrowing.avoid_violations(at) and narrowing.avoid_blur(at))
        ),
    )
    if not (cover.is_complete if squares else settle_for_less(cover, resources.workers)):
        failure = no_level(task)
        if stop is not None:
            failure = Failure("decrease", f"Nothing was proved before {stop.cause}. {stop.remedy}.")
        return Finding(failure, boxes=cover.bounded, violations=narrowing.violations)

    proved = cover.condition
    if proved.inner != inner:
        convergence = (core_among([proved.inner]) or (inner, None))[1]
    rest = attractor[0] if attractor and convergence else task.equilibrium
    claim = structs.replace(
        claim,
        inner=proved.inner,
        outer=proved.outer,
        decay=proved.decay,
        equilibrium=rest.intervals(),
        convergence=convergence,
    )
    outcome = concluded(claim, task.assumptions, cover, resources.workers, squares)
    if isinstance(outcome, Failure) and outcome.condition == "core":
        claim = structs.replace(claim, equilibrium=task.equilibrium.intervals(), convergence=None)
        outcome = concluded(claim, task.assumptions, cover, resources.workers, squares)
    notes = [] if stop is None else [f"The region may be larger: {stop.cause}. {stop.remedy}."]
    blurred = narrowing.blurred_point
    if blurred is not None and not (claim.convergence and lyapunov(blurred) < proved.inner):
        notes.append(
            f"Rounding hides the sign of V's change at {vector(blurred)}, so the proved levels "
            "keep clear of that point."
        )
    if attractor and not claim.convergence:
        notes.append(NO_CONTRACTION)
    return Finding(outcome, " ".join(notes), boxes=cover.bounded, violations=narrowing.violations)


def concluded(
    claim: RegionClaim,
    assumptions: Assumptions,
    cover: Cover[Decrease],
    workers: Workers,
    squares: Squares | None = None,
) -> Proof | Failure:
    """Find the evidence about where the sets lie, and hand everything to the checker."""
    trees = {
        name: tree_for(each, claim.root(), workers) or ""
        for name, each in claim.placements(FloatBall).items()
    }
    return conclude(
        claim, assumptions, cover, RegionEvidence("", squares=squares, **trees), workers
    )


def no_level(task: Task) -> Failure:
    system, centre = task.system, task.equilibrium.centres
    reason = (
        f"No level was found on which V decreases around the equilibrium at {vector(centre[0])}."
    )
    if task.band is None:
        return Failure("decrease", f"{reason} Try another V, or a domain closer around it.")
    width = vector(system.width(task.band, system.std(centre))[0], 3)
    advice = "Narrow the band, or add data: plan_measurements, or gpverify plan, says where."
    return Failure("decrease", f"{reason} The band's half-width there is {width}. {advice}")


def _attractor(
    dynamics: SystemEnclosure, task: Task, root: Boxes
) -> tuple[Boxes, Callable[[Boxes], Ball]] | None:
    """Where convergence can be claimed: the equilibrium's box, and the Jacobians around it."""
    system, plant = task.system, task.assumptions.plant
    if task.band is None:
        return task.equilibrium, dynamics.jacobian
    for known in resting_plant(system, plant) if plant else ():
        deviation = task.assumptions.deviation(system, task.band, root, FloatBall)
        is_near = (abs(known - task.equilibrium.centres) < 1e-3 * root.radii).all()
        if plant and is_near and isinstance(deviation, Deviation):
            radii = 1e-12 * root.radii + np.spacing(abs(known))
            return Boxes(known - radii, known + radii), partial(
                plant_jacobian, dynamics, plant, deviation
            )
    return None
