"""The largest standard deviation over a box."""

import numpy as np

from gpverify.arithmetic import Boxes, FloatBall, TaylorModel
from gpverify.gp.enclosure import PosteriorEnclosure
from gpverify.gp.expansions import ORDER
from gpverify.gp.posterior import Posterior

_BATCH = 2048


def largest_std(posterior: Posterior, box: Boxes, tolerance: float, most_boxes: int) -> float:
    """An upper bound. It is within the share `tolerance` of the truth if the boxes suffice."""
    roughness = np.maximum(posterior.roughness, 1e-3 / box.radii[0])
    with FloatBall.active():
        enclosure = PosteriorEnclosure(posterior, FloatBall, box)
        boxes, bounds, attained, spent = box, np.array([np.inf]), 0.0, 0
        while spent < most_boxes and (is_loose := bounds > attained * (1 + tolerance)).any():
            order = np.argsort(-bounds)
            chosen, rest = np.split(order, [min(is_loose.sum(), _BATCH // 2)])
            halves = boxes[chosen].bisect((boxes[chosen].radii * roughness).argmax(1))
            above = enclosure.above_std(TaylorModel.coordinates(halves, FloatBall, ORDER))
            likely = halves[np.argsort(-above.constant.estimate())[:8]]
            samples = np.vstack([likely.centres, likely.low, likely.high])
            attained = max(attained, posterior.std(samples).max())
            boxes, spent = Boxes.join([boxes[rest], halves]), spent + len(halves)
            bounds = np.r_[bounds[rest], np.fmin(above.upper(), bounds[chosen].repeat(2))]
        return float(bounds.max())
