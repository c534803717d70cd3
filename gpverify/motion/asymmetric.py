"""The shapes of a weighted sum of asymmetric quadratic functions. Finding them is not convex."""

import numpy as np
from scipy.optimize import minimize

from gpverify.arithmetic import Monomials
from gpverify.arrays import Array
from gpverify.motion.wells import Steps

RAMPS = 3
_STARTS, _ITERATIONS = 4, 60
_SOFT = 0.05  # the kink of the correction is rounded over this share of a step


def learned_ramps(steps: Steps) -> Array:
    """The coefficients of z' P_l (z - shift_l), for V = z' P_0 z + sum_l max(0, that)^2.

    Each P is positive semidefinite, so V is convex.
    """
    count, random = len(steps.goal), np.random.default_rng(0)
    lower, usual = np.tril_indices(count), steps.lengths.mean()
    points = np.stack([steps.starts, steps.ends])

    def unpacked(flat: Array) -> tuple[Array, Array]:
        rows, factors = flat.reshape(1 + RAMPS, -1), np.zeros((1 + RAMPS, count, count))
        factors[:, *lower] = rows[:, count:]
        return factors @ factors.transpose(0, 2, 1), rows[1:, :count]

    def effort(flat: Array) -> float:
        matrices, tilts = unpacked(flat)
        matrices[0] += 1e-3 * np.eye(count)
        pushed = points[:, None] @ matrices
        terms = np.einsum("elpi,epi->elp", pushed, points)
        ramps = np.maximum(terms[:, 1:] - tilts @ points.transpose(0, 2, 1), 0)
        before, after = terms[:, 0] + (ramps**2).sum(1)
        slopes = pushed[1, 0] + np.einsum(
            "lp,lpi->pi", ramps[1], 2 * pushed[1, 1:] - tilts[:, None]
        )
        steepness = 2 * np.linalg.norm(slopes / steps.scales, axis=1) + 1e-300
        lack = (after - (1 - steps.decay) * before) / (steepness * usual)
        return float(steps.weights @ (lack + np.hypot(lack, _SOFT)) / steps.weights.sum())

    start = np.tile(np.r_[np.zeros(count), np.eye(count)[lower]], 1 + RAMPS)
    ends = [
        minimize(
            effort,
            start + random.normal(size=len(start)),
            method="L-BFGS-B",
            options={"maxiter": _ITERATIONS},
        )
        for _ in range(_STARTS)
    ]
    matrices, tilts = unpacked(min(ends, key=lambda end: end.fun).x)
    exponents = Monomials.up_to(count, 2).exponents[1 + count :]
    first, second = np.array([np.repeat(np.arange(count), each) for each in exponents]).T
    rows = np.column_stack([-tilts, matrices[1:, first, second] * np.where(first == second, 1, 2)])
    return np.asarray(rows / (abs(rows).max(1, keepdims=True) + 1e-300))
