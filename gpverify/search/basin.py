"""Which states converge without leaving the domain, by simulating an interpolant of the mean."""

from typing import Literal

import numpy as np
from scipy import ndimage

from gpverify.arithmetic import Boxes
from gpverify.arrays import Array, Mask
from gpverify.lyapunov import LyapunovFunction
from gpverify.search.task import Task

_NODES = {1: 2048, 2: 96, 3: 36}  # on each axis; above three states, about 60,000 in all
_MOST_STEPS, _PATIENCE = 4000, 150


class Flow:
    """The mean's motion, from a table over a box. Far cheaper than the model, and as rough."""

    def __init__(self, task: Task, box: Boxes) -> None:
        self._task, self._box, count = task, box, box.dimension
        self._nodes = _NODES.get(count, max(int(60_000 ** (1 / count)), 3))
        self._order: Literal[1, 3] = 3 if count < 3 else 1
        # The table reaches past the box, so that its edge's artefacts stay outside.
        self._table_box = box.scaled(1.1) if count < 3 else box
        axes = [np.linspace(*ends, self._nodes) for ends in self._table_box.intervals()]
        nodes = np.stack(np.meshgrid(*axes, indexing="ij"), -1)
        table = np.nan_to_num(
            task.system.motion(nodes.reshape(-1, count)), posinf=0, neginf=0
        ).T.reshape(count, *nodes.shape[:-1])
        self._tables = [
            ndimage.spline_filter(each, mode="mirror") if count < 3 else each for each in table
        ]

    def __call__(self, points: Array) -> Array:
        places = ((points - self._table_box.low) / (2 * self._table_box.radii)).T * (
            self._nodes - 1
        )
        parts = [
            ndimage.map_coordinates(t, places, order=self._order, mode="mirror", prefilter=False)
            for t in self._tables
        ]
        return np.column_stack(parts)

    def step(self, points: Array, pace: float) -> Array:
        """A map's step, or a midpoint step of at most 0.15 / pace and a small part of the box."""
        motion = self(points)
        if self._task.system.is_discrete:
            return points + motion
        duration = 1 / np.maximum(
            abs(motion / self._box.radii).max(1, keepdims=True) / 0.06, pace / 0.15
        )
        return np.asarray(points + duration * self(points + duration / 2 * motion))

    def converging(self, starts: Array, goal: LyapunovFunction, level: float, pace: float) -> Mask:
        """Whether each start reaches {goal <= level}, through safe states of the box."""
        arrived, active, points = np.zeros(len(starts), dtype=bool), np.arange(len(starts)), starts
        last_arrival = 0
        for count in range(_MOST_STEPS):
            if not len(active):
                break
            is_safe = self._box.contains(points) & self._task.constraints.allow(points)
            is_home = is_safe & (goal(points) <= level)
            arrived[active[is_home]] = True
            active, points = active[is_safe & ~is_home], points[is_safe & ~is_home]
            moved = self.step(points, pace) if len(points) else points
            # What rests elsewhere has met another equilibrium.
            is_moving = (abs(moved - points) > 1e-5 * self._box.radii).any(1) | (count < 50)
            active, points = active[is_moving], moved[is_moving]
            last_arrival = count if is_home.any() else last_arrival
            if count - last_arrival > _PATIENCE:  # the rest circle for ever, or nearly
                break
        return arrived
