"""Proposals for the levels between which V decreases."""

from typing import NamedTuple

import numpy as np

from gpverify.arrays import Array
from gpverify.lyapunov import Quadratic
from gpverify.search.estimates import Estimator, shells
from gpverify.systems import System

MARGIN = 1.002  # levels keep this factor from a violation, and look this far for one


class Gap(NamedTuple):
    inner: float
    outer: float


def domain_level(system: System, lyapunov: Quadratic) -> float:
    """Just under the largest level whose sublevel set lies in the domain."""
    room = np.minimum(lyapunov.minimum - system.domain.low, system.domain.high - lyapunov.minimum)
    levels = np.maximum(room[0], 0) ** 2 / np.diag(np.linalg.inv(lyapunov.P))
    return float(levels.min() * (1 - 1e-6))


def ray_count(system: System) -> int:
    return int(min(16 * 2**system.dimension, 256))


def sampled_gap(estimator: Estimator, quadratic: Quadratic, fineness: int = 1) -> Gap | None:
    """The widest run of levels on which no sample violates the decrease."""
    system, top = estimator.system, domain_level(estimator.system, quadratic)
    if top <= 0:
        return None
    near = np.geomspace(1e-4, 0.2, 18 * fineness, endpoint=False)
    levels = top * np.r_[near, np.linspace(0.2, 1, 22 * fineness)] ** 2
    points, motions, changes = estimator.steepest(
        shells(quadratic, levels, ray_count(system)), kept=24
    )
    worst = changes.max(1)
    if estimator.band is not None and (holds := worst < 0).any():
        flat, flat_motions = (
            each[holds].reshape(-1, system.dimension) for each in (points, motions)
        )
        widths = system.width(estimator.band, system.std(flat))
        worst[holds] = (
            estimator.change_for(flat, flat_motions, widths).reshape(holds.sum(), -1).max(1)
        )
    lows, highs = blocked_levels(system, levels, worst)
    free = levels[~((lows <= levels[:, None]) & (levels[:, None] <= highs)).any(1)]
    gaps = [gap for gap in gaps_between(lows, highs, Gap(levels[0], top)) if _holds_any(gap, free)]
    return widest(gaps)


def blocked_levels(system: System, levels: Array, changes: Array) -> tuple[Array, Array]:
    """The ranges that a gap must avoid: each violation's level, up to where its step lands."""
    violated = ~(changes < 0)
    landings = levels + np.nan_to_num(changes) * system.is_discrete
    return levels[violated] / MARGIN, landings[violated] * MARGIN


def gaps_between(lows: Array, highs: Array, within: Gap) -> list[Gap]:
    """What is left of `within` without the given ranges, from the lowest up."""
    order = np.argsort(lows)
    starts = np.maximum.accumulate(np.r_[within.inner, highs[order]])
    ends = np.minimum(np.r_[lows[order], np.inf], within.outer)
    return [
        Gap(*pair) for pair in zip(starts.tolist(), ends.tolist(), strict=True) if pair[0] < pair[1]
    ]


def widest(gaps: list[Gap]) -> Gap | None:
    return max(gaps, key=lambda gap: gap.outer / gap.inner, default=None)


def _holds_any(gap: Gap, levels: Array) -> bool:
    return bool(((gap.inner <= levels) & (levels <= gap.outer)).any())
