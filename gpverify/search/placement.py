"""Searches about where a sublevel set lies."""

import math
import time

import numpy as np

from gpverify.arithmetic import Boxes
from gpverify.claims.cover import SHARE, Condition, Cover
from gpverify.claims.support import Cells
from gpverify.claims.throughout import Throughout
from gpverify.claims.workers import Workers
from gpverify.lyapunov import LyapunovFunction, Quadratic
from gpverify.search.estimates import directions
from gpverify.search.grids import cell_centres, cell_of, component, grown

_MOST_BOXES = 400_000
_TIGHT = 1e-3


def ceiling(condition: Throughout) -> float:
    """About the highest level, up to the condition's own, at which it can be proved."""
    root = condition.support.box
    waiting, floors, tops, fresh, spent = root[:0], np.zeros(0), np.zeros(0), root, 0
    while True:
        passes, low, high = condition.survey(fresh)
        kept = ~(passes | (low > condition.level))
        waiting = Boxes.join([waiting, fresh[kept]])
        floors, tops = np.r_[floors, np.nan_to_num(low[kept], nan=-np.inf)], np.r_[tops, high[kept]]
        if not len(waiting):
            return condition.level
        order, spent = np.argsort(floors), spent + len(fresh)
        lowest = float(floors[order[0]])
        if tops[order[0]] - lowest < _TIGHT * abs(lowest) or spent > _MOST_BOXES / 4:
            return lowest * (1 - _TIGHT)
        chosen, rest = np.split(order, [SHARE // 4])
        fresh = waiting[chosen].bisect((waiting[chosen].radii / root.radii).argmax(1))
        waiting, floors, tops = waiting[rest], floors[rest], tops[rest]


def tree_for(
    condition: Condition,
    root: Boxes,
    workers: Workers,
    most_boxes: int = _MOST_BOXES,
    deadline: float = math.inf,
) -> str | None:
    """Evidence for the condition, if a moderate number of boxes give it."""
    cover = Cover(condition, root)
    while not cover.is_complete:
        if cover.bounded > most_boxes or len(cover.tree.cuts) > 2000 or time.monotonic() > deadline:
            return None
        failed, _ = cover.refine(workers, SHARE, 32)
        if len(failed) and (failed.radii < 1e-12 * root.radii).all(1).any():
            return None
    return cover.tree.text()


def boxes_around(lyapunov: LyapunovFunction, levels: list[float], within: Boxes) -> Boxes:
    """For each level, a box that should hold the sublevel set's part around the centre."""
    if isinstance(lyapunov, Quadratic):
        return Boxes.join([lyapunov.extent(level) for level in levels])
    rays = directions(lyapunov.dimension, 64 * lyapunov.dimension) * within.radii
    offsets = np.geomspace(1e-7, 2, 200)[:, None, None] * rays
    values = lyapunov((lyapunov.minimum + offsets).reshape(-1, lyapunov.dimension)).reshape(
        offsets.shape[:2]
    )
    crossed = np.maximum.accumulate(np.nan_to_num(values, nan=np.inf))
    firsts = [np.minimum((crossed <= level).sum(0), len(offsets) - 1) for level in levels]
    reach = np.array([abs(offsets[first, np.arange(len(rays))]).max(0) for first in firsts])
    return Boxes(lyapunov.minimum - 1.25 * reach, lyapunov.minimum + 1.25 * reach)


def cells_around(lyapunov: LyapunovFunction, level: float, box: Boxes) -> Cells | None:
    """The cells of a grid that should hold the sublevel set's part around the centre."""
    count = {1: 4096, 2: 400, 3: 64, 4: 20}.get(box.dimension)
    if count is None or not box.contains(lyapunov.minimum[None])[0]:
        return None
    below = (lyapunov(cell_centres(box, count)) <= level).reshape((count,) * box.dimension)
    return Cells.of(grown(component(below, cell_of(box, count, lyapunov.minimum[None])), 1))
