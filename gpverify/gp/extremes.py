"""The extremes of a posterior over a box."""

from collections.abc import Callable

import numpy as np

from gpverify.arithmetic import Boxes, FloatBall, TaylorModel
from gpverify.arrays import Array
from gpverify.gp.enclosure import PosteriorEnclosure
from gpverify.gp.expansions import ORDER
from gpverify.gp.posterior import Posterior

_BATCH = 2048


def largest_std(posterior: Posterior, box: Boxes, tolerance: float, most_boxes: int) -> float:
    """An upper bound. It is within the share `tolerance` of the truth if the boxes suffice."""
    enclosure = PosteriorEnclosure(posterior, FloatBall, box)

    def enclosed(boxes: Boxes) -> TaylorModel:
        return enclosure.above_std(TaylorModel.coordinates(boxes, FloatBall, ORDER))

    roughness = np.maximum(posterior.roughness, 1e-3 / box.radii[0])
    return _largest(enclosed, posterior.std, box, roughness, tolerance, most_boxes)


def least_slope(posterior: Posterior, box: Boxes, axis: int) -> float:
    """A lower bound on the mean's slope along one axis, within about 1%."""
    enclosure = PosteriorEnclosure(posterior, FloatBall, box)

    def enclosed(boxes: Boxes) -> TaylorModel:
        return -enclosure.gradient_model(boxes)[axis]

    def values(points: Array) -> Array:
        return enclosed(Boxes(points, points)).constant.estimate()

    return -_largest(enclosed, values, box, posterior.roughness + 1e-9, 0.01, 50_000)


def _largest(
    enclosed: Callable[[Boxes], TaylorModel],
    values: Callable[[Array], Array],
    box: Boxes,
    roughness: Array,
    tolerance: float,
    most_boxes: int,
) -> float:
    with FloatBall.active():
        boxes, bounds, attained, spent = box, np.array([np.inf]), -1e300, 0
        while (
            spent < most_boxes and (is_loose := bounds > attained + tolerance * abs(attained)).any()
        ):
            order = np.argsort(-bounds)
            chosen, rest = np.split(order, [min(is_loose.sum(), _BATCH // 2)])
            halves = boxes[chosen].bisect((boxes[chosen].radii * roughness).argmax(1))
            model = enclosed(halves)
            likely = halves[np.argsort(-model.constant.estimate())[:8]]
            attained = max(
                attained, values(np.vstack([likely.centres, likely.low, likely.high])).max()
            )
            boxes, spent = Boxes.join([boxes[rest], halves]), spent + len(halves)
            bounds = np.r_[bounds[rest], np.fmin(model.upper(), bounds[chosen].repeat(2))]
        return float(bounds.max())
