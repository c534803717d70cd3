"""Membership in a claim's sublevel sets, which is rigorous, and their volumes, which are not."""

import numpy as np

from gpverify.arithmetic import Boxes, FloatBall, TaylorModel
from gpverify.arrays import Array, Mask
from gpverify.claims.region import RegionClaim
from gpverify.lyapunov import Quadratic
from gpverify.search.placement import boxes_around

_CHUNK, _SAMPLES = 4096, 2**16


def holds(claim: RegionClaim, level: float, points: Array) -> Mask:
    """Whether each point is proved to be in the support with V <= level."""
    inside = np.zeros(len(points), dtype=bool)
    with FloatBall.active():
        for start in range(0, len(points), _CHUNK):
            boxes = Boxes(*[points[start : start + _CHUNK]] * 2)
            values = claim.lyapunov.value(TaylorModel.coordinates(boxes, FloatBall, 2)).upper()
            inside[start : start + _CHUNK] = (values <= level) & ~claim.support.misses(boxes)
    return inside


def seems_to_hold(claim: RegionClaim, level: float, points: Array) -> Mask:
    return np.asarray(
        (claim.lyapunov(points) <= level) & ~claim.support.misses(Boxes(points, points))
    )


def samples_in(claim: RegionClaim, level: float) -> tuple[Array, float]:
    """Evenly spread points of the set, and the volume that each stands for."""
    box, count = claim.root(), claim.lyapunov.dimension
    if level < claim.outer or isinstance(claim.lyapunov, Quadratic):
        box = box.intersection(boxes_around(claim.lyapunov, [level], box))
    ratio = max(abs(np.roots([1, *[0] * (count - 1), -1, -1])))  # gives an even additive recurrence
    points = box.low + 2 * box.radii * (
        np.arange(_SAMPLES)[:, None] / ratio ** np.arange(1, count + 1) % 1
    )
    return points[seems_to_hold(claim, level, points)], float(np.prod(2 * box.radii)) / _SAMPLES


def sampled_hull(claim: RegionClaim, level: float) -> Boxes:
    points = np.vstack([samples_in(claim, level)[0], claim.lyapunov.minimum])
    return Boxes(points, points).hull()


def hull_of(claim: RegionClaim, level: float) -> Boxes:
    """The least box around the set. Sampled, unless V is quadratic."""
    if isinstance(claim.lyapunov, Quadratic):
        return claim.lyapunov.extent(level)
    return sampled_hull(claim, level)


def volume_of(claim: RegionClaim, level: float) -> float:
    if isinstance(claim.lyapunov, Quadratic):
        return claim.lyapunov.volume(level)
    points, each = samples_in(claim, level)
    return len(points) * each
