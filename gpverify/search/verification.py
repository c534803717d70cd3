"""Deciding a region claim whose V and levels are given."""

from dataclasses import replace

import numpy as np
from msgspec import structs

from gpverify.arithmetic import Boxes, FloatBall
from gpverify.arrays import Array
from gpverify.claims.checker import Proof
from gpverify.claims.cover import Cover
from gpverify.claims.decrease import Decrease
from gpverify.claims.outcome import Failure
from gpverify.claims.region import RegionClaim, domain_failure
from gpverify.digits import vector
from gpverify.expressions import Formula
from gpverify.lyapunov import AnyLyapunov, Quadratic
from gpverify.search.branching import Resources, Stop, drive, settle_for_less
from gpverify.search.equilibria import enclosed_from_each
from gpverify.search.estimates import Estimator
from gpverify.search.finding import Finding
from gpverify.search.levels import Gap
from gpverify.search.narrowing import Narrowing
from gpverify.search.placement import boxes_around, ceiling, cells_around, tree_for
from gpverify.search.plants import Uncertainty
from gpverify.search.proving import concluded
from gpverify.systems import System, SystemEnclosure

_INSIDE = 1e-9  # how far within the levels a counterexample is placed, relatively
_AT_ZERO = Stop(
    "V cannot strictly decrease at its own minimum",
    "Give a positive inner level, or call certify, which proves convergence to the equilibrium",
)


def verify_region(
    system: System,
    lyapunov: AnyLyapunov,
    levels: Gap,
    uncertainty: Uncertainty,
    safe: tuple[Formula, ...],
    resources: Resources,
) -> Finding:
    root, cells = system.domain, None
    if isinstance(lyapunov, Quadratic):
        root = lyapunov.extent(levels.outer).intersection(system.domain)
    dynamics = SystemEnclosure(system, uncertainty.band, FloatBall, root)
    if not isinstance(lyapunov, Quadratic):
        cells = cells_around(lyapunov, levels.outer, root)
    elif failure := domain_failure(dynamics, lyapunov, levels.outer):
        return Finding(failure)
    claim = RegionClaim(uncertainty.band, lyapunov, *levels, 0.0, root.intervals(), cells, safe)
    attempt = claim
    fence = claim.placements(FloatBall).get("fence")
    if fence is not None and tree_for(fence, root, resources.workers) is None:
        reason = (
            "The region is not shown to keep clear of the unsafe states and the domain's edge. "
            f"Lower the outer level, to about {max(ceiling(fence), 0):.4g}."
        )
        return Finding(Failure("fence", reason), attempt=attempt)
    claimed = claim.condition(dynamics)
    cover = Cover(replace(claimed, inner=levels.inner or levels.outer * 1e-12), root)
    hunt = _CounterexampleHunt(cover, claimed, Estimator(system, lyapunov, uncertainty.band))
    stop = drive(cover, resources, hunt.review)
    if hunt.refutation is not None:
        return Finding(hunt.refutation, boxes=cover.bounded, attempt=attempt)

    outcome, undecided = None, Boxes.join(cover.pending) if cover.pending else None
    is_whole = cover.is_complete and cover.condition == claimed
    if is_whole or settle_for_less(cover, resources.workers):
        proved = cover.condition
        target = boxes_around(lyapunov, [proved.inner], root)
        rest = next(enclosed_from_each(dynamics, lyapunov.minimum[None], target), None)
        claim = structs.replace(
            claim,
            inner=proved.inner,
            outer=proved.outer,
            equilibrium=None if rest is None else rest.intervals(),
        )
        outcome = concluded(claim, uncertainty.assumptions, cover, resources.workers)
        if is_whole:
            return Finding(outcome, boxes=cover.bounded)
    partial = outcome if isinstance(outcome, Proof) else None
    stop = _AT_ZERO if levels.inner == 0 else stop or hunt.blur()
    failure = Failure("decrease", _reason(stop, partial))
    return Finding(failure, "", partial, cover.bounded, attempt=attempt, undecided=undecided)


class _CounterexampleHunt:
    """Tries suspicious points as counterexamples, and steps around those that cannot be decided."""

    def __init__(self, cover: Cover[Decrease], claimed: Decrease, estimator: Estimator) -> None:
        self._cover, self._estimator = cover, estimator
        self._narrowing = Narrowing(cover, estimator, prefers_lowest=False)
        self._claimed = claimed
        self.refutation: Failure | None = None

    def review(self, centres: Array, risks: Array) -> bool:
        condition, estimator = self._cover.condition, self._estimator
        lowest = 0 if estimator.system.is_discrete else condition.inner * (1 + _INSIDE)
        levels = np.clip(estimator.lyapunov(centres), lowest, condition.outer * (1 - _INSIDE))
        points = estimator.moved_to(centres, levels)
        if (likely := risks >= 0).any():
            allowed = np.maximum(self._claimed.inner - levels[likely], 0)
            excess = estimator.change(points[likely]) - allowed
            if excess.max() > 0:
                self.refutation = self._claimed.violation(points[likely][excess.argmax()])
        return self.refutation is None and self._narrowing.avoid_blur(centres)

    def blur(self) -> Stop:
        point = self._narrowing.blurred_point
        where = "" if point is None else f" at {vector(point)}"
        return Stop(
            f"V's change{where} is too close to zero to be told from rounding",
            "Move the levels away from that point, or train with a larger noise level",
        )


def _reason(stop: Stop, partial: Proof | None) -> str:
    part = "No part of the claim was proved"
    if partial is not None:
        inner, outer = partial.regions[0].inner, partial.regions[0].outer
        part = f"The claim is proved for inner = {inner} and outer = {outer}"
    return f"Undecided, because {stop.cause}. {part}. {stop.remedy}."
