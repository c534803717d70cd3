"""Batches of closed axis-aligned boxes with float64 corners."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from gpverify.arrays import Array, Indices, Mask, finite_array
from gpverify.errors import InputError

Intervals = Sequence[tuple[float, float]]
MOST_AXES, MOST_CORNER_AXES = 16, 10


@dataclass(frozen=True, eq=False)
class Boxes:
    """Corners of shape (boxes, dimension). The corners define a box exactly."""

    low: Array
    high: Array

    @classmethod
    def from_intervals(cls, intervals: ArrayLike, name: str, dimension: int | None = None) -> Boxes:
        """One box with an interior, from a (low, high) pair for each axis."""
        ends = np.atleast_2d(finite_array(intervals, name))
        dimension = dimension or len(ends)
        if ends.shape != (dimension, 2):
            raise InputError(
                f"{name} must be {dimension} (low, high) pairs, but its shape is {ends.shape}"
            )
        for axis, (low, high) in enumerate(ends):
            if not low < high:
                raise InputError(f"{name} is empty: on axis {axis}, {low} is not below {high}")
        return cls(ends[None, :, 0], ends[None, :, 1])

    @classmethod
    def join(cls, parts: Sequence[Boxes]) -> Boxes:
        return cls(np.vstack([part.low for part in parts]), np.vstack([p.high for p in parts]))

    def intervals(self) -> Intervals:
        """The (low, high) pairs of a single box."""
        (low,), (high,) = self.low.tolist(), self.high.tolist()
        return tuple(zip(low, high, strict=True))

    def __len__(self) -> int:
        return len(self.low)

    def __getitem__(self, index: Any) -> Boxes:
        return Boxes(self.low[index], self.high[index])

    @property
    def dimension(self) -> int:
        return int(self.low.shape[1])

    @cached_property
    def centres(self) -> Array:
        """A float inside each box, near its middle."""
        return np.clip(self.low / 2 + self.high / 2, self.low, self.high)

    @cached_property
    def radii(self) -> Array:
        """Half-widths, rounded up so that centre ± radius covers the box."""
        return np.nextafter(np.maximum(self.high - self.centres, self.centres - self.low), np.inf)

    def hull(self) -> Boxes:
        """The smallest single box that holds all of these."""
        return Boxes(self.low.min(0)[None], self.high.max(0)[None])

    def scaled(self, factor: float) -> Boxes:
        """About their centres, in plain floats."""
        return Boxes(self.centres - factor * self.radii, self.centres + factor * self.radii)

    def intersection(self, other: Boxes) -> Boxes:
        return Boxes(np.maximum(self.low, other.low), np.minimum(self.high, other.high))

    def has_points(self) -> Mask:
        return np.asarray((self.low <= self.high).all(1))

    def encloses(self, other: Boxes) -> Mask:
        return np.asarray(((self.low <= other.low) & (other.high <= self.high)).all(1))

    def contains(self, points: Array) -> Mask:
        return self.encloses(Boxes(points, points))

    def bisect(self, axes: Indices) -> Boxes:
        """Cut box i across `axes[i]` into boxes 2i and 2i + 1, which share the cut's float."""
        rows = np.arange(len(self))
        low, high = np.repeat(self.low, 2, 0), np.repeat(self.high, 2, 0)
        high[2 * rows, axes] = low[2 * rows + 1, axes] = self.centres[rows, axes]
        return Boxes(low, high)


def corner_signs(dimension: int) -> Array:
    """The corners of [-1, 1]^dimension, one in each row."""
    if dimension > MOST_CORNER_AXES:
        raise InputError(f"a band in discrete time is limited to {MOST_CORNER_AXES} states")
    return np.array(list(itertools.product([-1.0, 1.0], repeat=dimension)))
