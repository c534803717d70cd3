"""Choosing measurements one at a time, each where it most lowers a shortfall."""

import time
from collections.abc import Callable

import numpy as np

from gpverify.arrays import Array
from gpverify.gp import GP

Shortfall = Callable[[Array], Array]
"""From variances as (..., samples, outputs) to how much each sample lacks, or zero."""

_RESOLVED = 1e-9  # an exact row with less of the prior variance than this would be singular


class GreedyDesign:
    """The variances at the samples, under rank-one updates for rows among the candidates."""

    def __init__(self, gp: GP, samples: Array, candidates: Array, noise_std: Array) -> None:
        points, self._candidates, self._noises = (
            np.vstack([candidates, samples]),
            candidates,
            noise_std**2,
        )
        self._priors = np.array([each.kernel.diagonal(candidates) for each in gp.outputs]).T
        whitened = [each.whitened(points) for each in gp.outputs]
        self._covariances = np.stack(
            [
                each.kernel(candidates, points) - part[:, : len(candidates)].T @ part
                for each, part in zip(gp.outputs, whitened, strict=True)
            ],
            -1,
        )
        self._variances = gp.std(points) ** 2
        self._chosen: list[int] = []

    @property
    def points(self) -> Array:
        return self._candidates[self._chosen]

    def extend(self, shortfall: Shortfall, most_points: int, deadline: float) -> bool:
        """Add points until no sample lacks anything. False if a limit comes first.

        Once there are many noisy points, each choice is measured several times.
        """
        count = len(self._candidates)
        while shortfall(self._variances[count:]).any():
            room = most_points - len(self._chosen)
            repeats = max(min(len(self._chosen) // 20, room), 1) if self._noises.all() else 1
            totals = self._variances[:count] + self._noises / repeats
            usable = np.flatnonzero(
                ((totals > _RESOLVED * self._priors) | (self._noises > 0)).all(1)
            )
            if room <= 0 or not len(usable) or time.monotonic() > deadline:
                return False
            gains = self._covariances[usable, count:] ** 2 / totals[usable, None]
            after = shortfall(np.maximum(self._variances[count:] - gains, 0))
            best = int(usable[np.log1p(after).sum(1).argmin()])
            self._chosen += [best] * repeats
            column = self._covariances[best] / np.sqrt(totals[best])
            self._covariances -= column[:count, None] * column
            self._variances = np.maximum(self._variances - column**2, 0)
        return True
