"""Differential dynamic programming for sums of squares, in its Gauss-Newton form."""

from collections.abc import Callable

import numpy as np

from gpverify.arrays import Array
from gpverify.threads import one_blas_thread

Step = Callable[[int, Array, Array], tuple[Array, Array]]
"""From the step, the states (..., scenarios, states) and the shared inputs (..., 1, inputs), to the
next states and the residuals whose squares are that step's cost. Scenarios do not interact."""

_PROBE, _MOST_ROUNDS, _ENOUGH = 1e-5, 60, 1e-4
_STRIDES = 0.5 ** np.arange(8)


def optimised(step: Step, starts: Array, inputs: Array) -> tuple[Array, Array, Array, float]:
    """A local minimum of the cost, summed over scenarios. States and inputs should be near size 1.

    Returns the inputs, the states before each step, the gains on their changes, and the cost.
    """
    (steps, count), damping = inputs.shape, 0.1
    states: Array = np.zeros((steps, *starts.shape))
    gains: Array = np.zeros((steps, count, starts.size))
    with one_blas_thread():
        inputs, states, cost = _forward(step, starts, inputs, states, 0 * inputs, gains)
        for _ in range(_MOST_ROUNDS):
            shifts, gains = _backward(step, inputs, states, damping * cost)
            *better, lower = _forward(step, starts, inputs, states, shifts, gains)
            if lower < cost:
                is_done = lower > (1 - _ENOUGH) * cost and damping < 1e-3
                (inputs, states), cost = better, lower
                damping /= 4
                if is_done:
                    break
            elif (damping := 30 * damping) > 1e3:
                break
        return inputs, states, _backward(step, inputs, states, 1e-6 * cost)[1], cost


def _forward(
    step: Step, starts: Array, inputs: Array, states: Array, shifts: Array, gains: Array
) -> tuple[Array, Array, float]:
    """The best of several strides along the shifts, all tried at once."""
    now, costs, path, pushes = np.array([starts] * len(_STRIDES)), np.zeros(len(_STRIDES)), [], []
    for index, planned in enumerate(inputs):
        changes = (now - states[index]).reshape(len(_STRIDES), -1)
        pushes.append(planned + _STRIDES[:, None] * shifts[index] + changes @ gains[index].T)
        path.append(now)
        now, residuals = step(index, now, pushes[-1][:, None])
        costs += (residuals**2).sum((1, 2))
    best = int(np.nan_to_num(costs, nan=np.inf).argmin())
    return np.array(pushes)[:, best], np.array(path)[:, best], float(costs[best])


def _backward(step: Step, inputs: Array, states: Array, damping: float) -> tuple[Array, Array]:
    (steps, scenarios, size), count = states.shape, inputs.shape[1]
    total, probes = scenarios * size, _PROBE * np.eye(size + count + 1, size + count, -1)[:, None]
    slope, curvature = np.zeros(total), np.zeros((total, total))
    shifts, gains = np.zeros_like(inputs), np.zeros((steps, count, total))
    for index in reversed(range(steps)):
        moved, residuals = step(
            index, states[index] + probes[..., :size], inputs[index] + probes[..., size:]
        )
        motion, errors = (_jacobian(each, size) for each in (moved, residuals))
        first = errors.T @ residuals[0].ravel() + motion.T @ slope
        second = errors.T @ errors + motion.T @ curvature @ motion
        own = second[total:, total:] + (damping + 1e-12) * np.eye(count)
        shifts[index] = -np.linalg.solve(own, first[total:])
        gains[index] = -np.linalg.solve(own, second[total:, :total])
        closed = np.vstack([np.eye(total), gains[index]])
        slope = closed.T @ (first + second[:, total:] @ shifts[index])
        curvature = closed.T @ second @ closed
    return shifts, gains


def _jacobian(probed: Array, size: int) -> Array:
    """In all scenarios' states, and then the inputs."""
    slopes = ((probed[1:] - probed[0]) / _PROBE).transpose(1, 2, 0)
    of_states = np.einsum("sij,st->sitj", slopes[..., :size], np.eye(len(slopes)))
    return np.hstack([each.reshape(probed[0].size, -1) for each in (of_states, slopes[..., size:])])
