"""Local minima of V beside its goal. A run that enters one can only leave it by a jump."""

from dataclasses import replace

import numpy as np
from scipy.optimize import minimize
from scipy.spatial import KDTree

from gpverify.arrays import Array
from gpverify.lyapunov import SquareSum
from gpverify.motion.wells import Steps

_SAMPLES, _TRIED = 4000, 12
_REACH = 2.5  # in V's scales, which are about the demonstrations' reach
_WEIGHT = 0.1


def hollows_of(well: SquareSum) -> Array:
    """Those that a descent finds from the samples that are below their neighbours, in z."""
    count, scales = well.dimension, np.array(well.scales)
    if not well.squares:
        return np.zeros((0, count))
    random = np.random.default_rng(0)
    points = random.uniform(-_REACH, _REACH, (_SAMPLES, count)) * random.uniform(
        0.3, 1, (_SAMPLES, 1)
    )
    values = well(well.centre + points * scales)
    neighbours = KDTree(points).query(points, 6 * count)[1]
    lowest = np.flatnonzero(values <= values[neighbours].min(1))

    def height(point: Array) -> float:
        return float(np.log(well(well.centre + point[None] * scales)[0] + 1e-3))

    starts = points[lowest[np.argsort(values[lowest])][: _TRIED * count]]
    ends = np.array([minimize(height, start, method="BFGS").x for start in starts]).round(2)
    return np.unique(ends[abs(ends).max(1) > 0.02], axis=0)


def with_ways_out(steps: Steps, hollows: Array) -> Steps:
    """With steps from around each hollow straight towards the goal."""
    random = np.random.default_rng(len(steps.starts))
    starts = (np.linspace(0.6, 1.3, 30)[:, None, None] * hollows).reshape(-1, hollows.shape[1])
    starts = starts + 0.08 * random.normal(size=starts.shape)
    usual = np.linalg.norm(steps.ends - steps.starts, axis=1).mean()
    shares = np.minimum(usual / np.linalg.norm(starts, axis=1, keepdims=True), 0.5)
    return replace(
        steps,
        starts=np.vstack([steps.starts, starts]),
        ends=np.vstack([steps.ends, starts * (1 - shares)]),
        weights=np.r_[steps.weights, np.full(len(starts), _WEIGHT)],
    )
