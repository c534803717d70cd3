"""The GP of a motion: its steps, at rest at the goals, with a pull towards them as prior mean.

Samples of one path are far from independent, so the marginal likelihood would choose a model that
memorises them. The hyperparameters are instead those whose runs best retrace the demonstrations,
both with and without their own rows.
"""

import itertools
from collections.abc import Callable

import numpy as np
from scipy.linalg.lapack import dpotri
from scipy.spatial.distance import cdist

from gpverify.arrays import Array
from gpverify.errors import InputError
from gpverify.gp import GP, Origin, Posterior
from gpverify.kernels import AnyKernel
from gpverify.motion.demonstrations import Demonstrations
from gpverify.training.fitting import kernel_named

_ROWS, _RUNS, _STEPS = 480, 8, 200
_LEFT_OUT = 0.25  # the weight of the runs that do not know their own demonstration
_PULL = 0.5  # the prior's speed, as a share of the demonstrations' at the same distance
_LENGTHS, _NOISES = (0.07, 0.15, 0.3, 0.6), (0.04, 0.15)


def learned_flow(demonstrations: Demonstrations, goals: Array, kernel: str) -> GP:
    """Of x+ - x."""
    trials = _Trials(demonstrations, goals, kernel)
    grid = [
        np.log([noise, *[length] * goals.shape[1]])
        for length, noise in itertools.product(_LENGTHS, _NOISES)
    ]
    return trials.model(_pattern_search(trials.error, grid, 22))


class _Trials:
    """A setting is the logarithms of the noise over the signal, and of relative lengthscales."""

    def __init__(self, demonstrations: Demonstrations, goals: Array, kernel: str) -> None:
        states, steps, owners = demonstrations.rows(_ROWS)
        self._goals, self._kernel, self._extent = goals, kernel, demonstrations.extent
        self._lengths = np.sqrt(demonstrations.spans * demonstrations.extent)
        self._centre = goals.mean(0)
        self._pull = min(_PULL * np.linalg.norm(steps) / np.linalg.norm(states - self._centre), 0.5)
        self._inputs, self._steps = np.vstack([goals, states]), np.vstack([0 * goals, steps])
        self._residuals = self._steps + self._pull * (self._inputs - self._centre)
        present = np.unique(owners)
        tried = present[np.unique(np.linspace(0, len(present) - 1, _RUNS).round().astype(int))]
        self._paths = [demonstrations.paths[index] for index in tried]
        self._own_rows = [len(goals) + np.flatnonzero(owners == index) for index in tried]
        self._own_rows *= len(present) > 1
        self._stride = -(-demonstrations.length // _STEPS)
        self._count = int(1.5 * demonstrations.length / self._stride) + 2

    def model(self, setting: Array) -> GP:
        signals = (self._residuals**2).mean(0) + 1e-12 * (self._residuals**2).mean()
        outputs = [
            Posterior(
                self._inputs,
                self._steps[:, axis],
                self._shape(setting, signal),
                signal * self._noises(setting),
                self._pull * self._centre[axis],
                -self._pull * np.eye(len(signals))[axis],
                known_rows=len(self._goals),
            )
            for axis, signal in enumerate(signals)
        ]
        return GP.from_outputs(outputs, Origin("gpverify.stabilize", True, log="resampled"))

    def error(self, setting: Array) -> float:
        if setting[0] < np.log(0.01) or not (abs(setting[1:] - np.log(0.2)) < 2).all():
            return np.inf
        kernel, rows = self._shape(setting, 1.0), len(self._inputs)
        try:
            unit = Posterior(self._inputs, np.zeros(rows), kernel, self._noises(setting))
        except InputError:  # two goals are too close for these lengthscales
            return np.inf
        inverse = np.tril(dpotri(unit.cholesky, lower=True)[0])
        inverse += np.tril(inverse, -1).T
        full = inverse @ self._residuals
        without = [
            full - inverse[:, own] @ np.linalg.solve(inverse[np.ix_(own, own)], full[own])
            for own in self._own_rows
        ]
        paths = self._paths + self._paths[: len(without)]
        runs = self._runs(kernel, np.array([full] * len(self._paths) + without), paths)
        errors = [self._distance(run, path) for run, path in zip(runs, paths, strict=True)]
        return float(sum(errors[: len(self._paths)]) + _LEFT_OUT * sum(errors[len(self._paths) :]))

    def _runs(self, kernel: AnyKernel, weights: Array, paths: list[Array]) -> Array:
        """Each with weights of its own. A stride of steps is extrapolated from the last two."""
        states, earlier = [np.array([path[0] for path in paths])], None
        for _ in range(self._count):
            learned = (kernel(states[-1], self._inputs)[:, None] @ weights)[:, 0]
            step = learned - self._pull * (states[-1] - self._centre)
            bend = 0 if earlier is None else (self._stride - 1) / 2 * (step - earlier)
            states.append(states[-1] + self._stride * step + bend)
            earlier = step
        return np.swapaxes(states, 0, 1)

    def _distance(self, run: Array, path: Array) -> float:
        """About the area between them, up to where the run arrives."""
        arrived = np.flatnonzero(cdist(run, self._goals).min(1) < 0.015 * self._extent)
        run = run[: min(arrived[arrived > len(run) // 4], default=len(run)) + 1]
        path = path[:: -(-len(path) // (2 * _STEPS))]
        gaps = cdist(run, path)
        return float(
            sum(
                nearest[1:] @ np.linalg.norm(np.diff(curve, axis=0), axis=1)
                for nearest, curve in [(gaps.min(1), run), (gaps.min(0), path)]
            )
        )

    def _shape(self, setting: Array, variance: float) -> AnyKernel:
        return kernel_named(self._kernel, variance, np.exp(setting[1:]) * self._lengths)

    def _noises(self, setting: Array) -> Array:
        return np.where(np.arange(len(self._inputs)) < len(self._goals), 0, np.exp(2 * setting[0]))


def _pattern_search(error: Callable[[Array], float], starts: list[Array], budget: int) -> Array:
    """From the best start, along one axis at a time. The error jumps, so slopes would mislead."""
    errors = {tuple(start.round(9)): error(start) for start in starts}
    moves = np.eye(len(starts[0]))
    for size in (0.7, 0.7, 0.35, 0.35):
        for move in itertools.chain.from_iterable(zip(moves, -moves, strict=True)):
            trial = np.array(min(errors, key=errors.__getitem__)) + size * move
            if tuple(trial.round(9)) not in errors and len(errors) < len(starts) + budget:
                errors[tuple(trial.round(9))] = error(trial)
    return np.array(min(errors, key=errors.__getitem__))
