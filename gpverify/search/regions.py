"""A claim's sublevel sets: rigorous membership and bounds, and sampled hulls and volumes."""

import numpy as np

from gpverify.arithmetic import Boxes, FloatBall, TaylorModel
from gpverify.arrays import Array, Mask
from gpverify.claims.region import RegionClaim
from gpverify.lyapunov import Quadratic
from gpverify.search.placement import boxes_around

_CHUNK, _SAMPLES = 4096, 2**16
_ROUND, _MOST_ROUNDS, _TIGHT = 512, 200, 2e-3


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


def hull_of(claim: RegionClaim, level: float) -> Boxes:
    """About the least box around the set. Sampled, unless V is quadratic."""
    if isinstance(claim.lyapunov, Quadratic):
        return claim.lyapunov.extent(level)
    points = np.vstack([samples_in(claim, level)[0], claim.lyapunov.minimum])
    return Boxes(points, points).hull()


def bounding_box(claim: RegionClaim, level: float) -> Boxes:
    """A box that is proved to hold the set. What sticks out of its samples' hull is cut up.

    The cells are boxes of y, for x = centre + frame y, since a slanted set needs far more of x.
    """
    if isinstance(claim.lyapunov, Quadratic):
        return claim.lyapunov.extent(level)
    root, seen, centre = claim.root(), hull_of(claim, level), claim.lyapunov.minimum
    radii = seen.radii[0] + 1e-9 * root.radii[0]
    axes = _round_axes(claim, radii)
    frame = radii[:, None] * axes
    far = (np.maximum(root.high - centre, centre - root.low) / radii) @ abs(np.linalg.inv(axes)).T
    fresh = Boxes(-2 * far, 2 * far)  # twice what covers the root, for the inverse's rounding
    cells = images = root[:0]
    for rounds_left in reversed(range(_MOST_ROUNDS)):
        with FloatBall.active():
            states = frame @ TaylorModel.coordinates(fresh, FloatBall, 2) + centre[:, None]
            image = Boxes(states.lower().T, states.upper().T)
            kept = ~((claim.lyapunov.value(states).lower() > level) | claim.support.misses(image))
        found = image.centres[kept][seems_to_hold(claim, level, image.centres[kept])]
        seen = Boxes.join([seen, Boxes(found, found)]).hull()
        cells = Boxes.join([cells, fresh[kept]])
        images = Boxes.join([images, image[kept].intersection(root)])
        scales = seen.radii + 1e-12 * root.radii
        excess = (np.maximum(images.high - seen.high, seen.low - images.low) / scales).max(1)
        chosen = np.argsort(-excess)[: min(_ROUND, int((excess > _TIGHT).sum()))]
        if not (len(chosen) and rounds_left):
            break
        fresh = cells[chosen].bisect(cells[chosen].radii.argmax(1))
        rest = np.delete(np.arange(len(cells)), chosen)
        cells, images = cells[rest], images[rest]
    return Boxes.join([seen, images]).hull()


def _round_axes(claim: RegionClaim, radii: Array) -> Array:
    """In these, V is about round near its centre. Their condition number is below 1e4."""
    lyapunov, steps = claim.lyapunov, np.diag(radii / 8)
    with np.errstate(all="ignore"):
        ahead, behind = (lyapunov.slopes(lyapunov.minimum + each) for each in (steps, -steps))
        bends = (ahead - behind) * radii
    sizes, axes = np.linalg.eigh(np.nan_to_num(bends + bends.T, posinf=0, neginf=0))
    if not sizes[0] > 1e-8 * sizes[-1] > 0:
        return np.eye(len(radii))
    return np.asarray(axes * np.sqrt(sizes[0] / sizes))


def reach_of(claim: RegionClaim, level: float) -> Array:
    """On each axis, no state of the set is further than this from V's centre."""
    box, centre = bounding_box(claim, level), claim.lyapunov.minimum
    return np.asarray(np.maximum(box.high - centre, centre - box.low)[0])


def volume_of(claim: RegionClaim, level: float) -> float:
    if isinstance(claim.lyapunov, Quadratic):
        return claim.lyapunov.volume(level)
    points, each = samples_in(claim, level)
    return len(points) * each
