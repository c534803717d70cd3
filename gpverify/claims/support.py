"""The union of boxes within which a region is taken. A learned V has far-away components."""

import itertools
import math
from functools import cached_property

import numpy as np

from gpverify.arithmetic import Boxes
from gpverify.arithmetic.boxes import MOST_AXES
from gpverify.arrays import Array, Indices, Mask
from gpverify.errors import InputError
from gpverify.records import Record

MOST_CELLS = 4_000_000


class Cells(Record, frozen=True):
    """Some cells of an even grid over a box. In row-major order, `runs` are the lengths of the
    stretches that lie outside and inside in turn."""

    counts: tuple[int, ...]
    runs: tuple[int, ...]

    def __post_init__(self) -> None:
        if (
            min(self.counts, default=0) < 1
            or len(self.counts) > MOST_AXES
            or math.prod(count + 3 for count in self.counts) > MOST_CELLS
        ):
            raise InputError(f"a grid needs cells on each axis, and at most {MOST_CELLS} in all")
        if min(self.runs, default=-1) < 0 or sum(self.runs) != math.prod(self.counts):
            raise InputError("a grid's runs must add up to its number of cells")

    @classmethod
    def of(cls, inside: Mask) -> "Cells":
        turns = np.flatnonzero(np.diff(np.r_[False, inside.ravel()]))
        return cls(inside.shape, tuple(np.diff(np.r_[0, turns, inside.size]).tolist()))

    @property
    def inside(self) -> Mask:
        return np.repeat(np.arange(len(self.runs)) % 2 == 1, self.runs).reshape(self.counts)


class Support:
    """The closed cells, or the whole box if there are none."""

    def __init__(self, box: Boxes, cells: Cells | None) -> None:
        if cells is not None and len(cells.counts) != box.dimension:
            raise InputError("the grid and the region's box differ in dimension")
        self.box, self._cells = box, cells

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Support) and (self.box.intervals(), self._cells) == (
            other.box.intervals(),
            other._cells,
        )

    def misses(self, boxes: Boxes) -> Mask:
        """Whether each box has no point in common with the support."""
        if self._cells is None:
            return np.asarray(((boxes.high < self.box.low) | (boxes.low > self.box.high)).any(1))
        return np.asarray(self._touched(boxes)[0] == 0)

    def surrounds(self, boxes: Boxes) -> Mask:
        """Whether each box lies in the support's interior."""
        strictly = ((self.box.low < boxes.low) & (boxes.high < self.box.high)).all(1)
        if self._cells is None:
            return np.asarray(strictly)
        inside, touched = self._touched(boxes)
        return np.asarray(strictly & (inside == touched))

    def _touched(self, boxes: Boxes) -> tuple[Indices, Indices]:
        """For each box, how many inside cells it touches, and how many cells in all."""
        assert self._cells is not None
        ends = np.empty((2, boxes.dimension, len(boxes)), dtype=np.intp)
        for axis, edges in enumerate(self._edges):
            ends[0, axis] = np.searchsorted(edges, boxes.low[:, axis], "left")
            ends[1, axis] = np.searchsorted(edges, boxes.high[:, axis], "right") + 1
        axes = np.arange(boxes.dimension)
        inside = sum(
            (-1) ** (len(axes) - sum(corner)) * self._summed[tuple(ends[corner, axes])]
            for corner in itertools.product((0, 1), repeat=len(axes))
        )
        return np.asarray(inside), (ends[1] - ends[0]).prod(0)

    @cached_property
    def _edges(self) -> list[Array]:
        assert self._cells is not None
        sides = zip(self.box.intervals(), self._cells.counts, strict=True)
        return [np.maximum.accumulate(np.linspace(*ends, count + 1)) for ends, count in sides]

    @cached_property
    def _summed(self) -> Indices:
        """Running sums over the grid with a layer of outside cells around it, after a zero."""
        assert self._cells is not None
        sums = np.pad(self._cells.inside.astype(np.intp), (2, 1))
        for axis in range(sums.ndim):
            sums = sums.cumsum(axis)
        return sums
