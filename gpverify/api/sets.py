"""The sets that a certificate speaks of. Membership is rigorous: undecided counts as outside."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from gpverify.arithmetic import Boxes, FloatBall, TaylorModel
from gpverify.arrays import Array, Mask, points_in
from gpverify.lyapunov import Quadratic

_CHUNK = 4096


@dataclass(frozen=True)
class SublevelSet:
    """The states with V(x) <= level."""

    lyapunov: Quadratic
    level: float

    def contains(self, points: ArrayLike) -> Mask:
        """One truth value for each point."""
        rows = points_in(points, self.lyapunov.dimension)
        inside = np.zeros(len(rows), dtype=bool)
        with FloatBall.active():
            for start in range(0, len(rows), _CHUNK):
                chunk = rows[start : start + _CHUNK]
                state = TaylorModel.coordinates(Boxes(chunk, chunk), FloatBall, order=2)
                inside[start : start + _CHUNK] = self.lyapunov.value(state).upper() <= self.level
        return inside

    @property
    def bounds(self) -> Array:
        """A (low, high) pair for each state."""
        return np.array(self.lyapunov.extent(self.level).intervals())

    @property
    def volume(self) -> float:
        half = self.lyapunov.dimension / 2
        scale = np.exp(-np.linalg.slogdet(self.lyapunov.P)[1] / 2)
        return float((math.pi * self.level) ** half / math.gamma(half + 1) * scale)


@dataclass(frozen=True)
class Point:
    """An equilibrium, as the tiny box that is proved to hold it in its interior."""

    box: Boxes
    volume: float = 0.0

    def contains(self, points: ArrayLike) -> Mask:
        """One truth value for each point."""
        return self.box.contains(points_in(points, self.box.dimension))

    @property
    def bounds(self) -> Array:
        """A (low, high) pair for each state."""
        return np.array(self.box.intervals())
