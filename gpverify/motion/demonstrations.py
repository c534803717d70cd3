"""Demonstrations as users give them, and the rows that stand for them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.spatial.distance import cdist

from gpverify.arithmetic import Boxes
from gpverify.arithmetic.boxes import MOST_AXES
from gpverify.arrays import Array, Indices, table
from gpverify.errors import InputError

_LEAST_SAMPLES = 4


@dataclass(frozen=True)
class Demonstrations:
    """Each path is a table of consecutive states, one step apart."""

    paths: list[Array]

    @classmethod
    def read(cls, given: Any, may_jump: bool = False) -> "Demonstrations":
        if isinstance(given, np.ndarray) and given.dtype != object and given.ndim < 3:
            given = [given]
        if isinstance(given, str | dict) or not np.iterable(given):
            raise InputError("demonstrations must be a list of (samples, states) arrays")
        paths = [table(each, f"demonstration {index}") for index, each in enumerate(given)]
        if not paths:
            raise InputError("give at least one demonstration")
        for index, path in enumerate(paths):
            _require_usable(path, f"demonstration {index}", paths[0].shape[1])
            if not may_jump:
                _require_unbroken(path, f"demonstration {index}")
        return cls(paths)

    @cached_property
    def states(self) -> Array:
        return np.vstack(self.paths)

    @cached_property
    def extent(self) -> float:
        """The longest edge of the box around them."""
        return float(np.ptp(self.states, axis=0).max())

    @cached_property
    def spans(self) -> Array:
        """That box's edges. A state that hardly moves is given room."""
        spans = np.ptp(self.states, axis=0)
        return np.where(spans > 1e-9 * self.extent, spans, self.extent)

    @property
    def length(self) -> int:
        """The usual number of steps."""
        return int(np.median([len(path) - 1 for path in self.paths]))

    def goal_numbers(self, goals: Array) -> Indices:
        """For each path, the goal that is nearest to its end."""
        return np.asarray(cdist([path[-1] for path in self.paths], goals).argmin(1))

    def domain(self, goals: Array) -> Boxes:
        points = np.vstack([self.states, goals])
        return Boxes(points - self.spans / 4, points + self.spans / 4).hull()

    def rows(self, count: int) -> tuple[Array, Array, Indices]:
        """About that many states, their steps averaged to the next row, and their paths' numbers.

        They are spread evenly, half over the way and half over the time, so that neither a rest
        nor a fast stroke takes them all.
        """
        states, steps, owners = [], [], []
        each = max(count // len(self.paths), 2)
        for index in np.unique(np.linspace(0, len(self.paths) - 1, count // 2).round().astype(int)):
            path = self.paths[index]
            way = np.cumsum(np.linalg.norm(np.diff(path, axis=0), axis=1))
            progress = way / way[-1] + np.linspace(0, 1, len(way))
            at = np.unique(np.searchsorted(progress, np.linspace(0, 2, each)).clip(0, len(way) - 1))
            at = np.arange(len(way)) if len(way) <= each else at
            reach = len(way) // each // 2
            first, last = np.maximum(at - reach, 0), np.minimum(at + 1 + reach, len(way))
            states.append(path[at])
            steps.append((path[last] - path[first]) / (last - first)[:, None])
            owners.append(np.full(len(at), index))
        return np.vstack(states), np.vstack(steps), np.concatenate(owners)


def _require_usable(path: Array, name: str, dimension: int) -> None:
    if len(path) < _LEAST_SAMPLES or path.shape[1] > MOST_AXES:
        raise InputError(
            f"{name} has the shape {path.shape}. It needs a row for each of at least "
            f"{_LEAST_SAMPLES} samples, and a column for each of at most {MOST_AXES} states. "
            "A single demonstration goes in a list of its own"
        )
    if path.shape[1] != dimension:
        raise InputError(f"{name} has {path.shape[1]} states, but the first has {dimension}")


def _require_unbroken(path: Array, name: str) -> None:
    if not (steps := np.linalg.norm(np.diff(path, axis=0), axis=1)).any():
        raise InputError(f"{name} never moves")
    around = np.pad(steps, 1)
    is_jump = (steps > 10 * np.maximum(around[:-2], around[2:])) & (
        steps > np.ptp(path, axis=0).max() / 4
    )
    for row in np.flatnonzero(is_jump[1:]) + 2:
        raise InputError(
            f"{name} jumps at sample {row}. If another demonstration starts there, give each on "
            "its own, or name the column that tells them apart"
        )
