"""Estimating where demonstrations come to rest."""

import logging

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import cdist, pdist

from gpverify.arrays import Array
from gpverify.errors import InputError
from gpverify.motion.demonstrations import Demonstrations
from gpverify.runtime.motion_law import MOST_GOALS

_TOGETHER = 0.1  # of the extent: a demonstration that ends this near a goal has reached it
_TAIL = 0.1  # the share of a path's way that shows where it is heading

_log = logging.getLogger("gpverify")


def estimated_goals(demonstrations: Demonstrations, count: int | None) -> Array:
    """That many goals, or else the fewest that each demonstration reaches or is heading for."""
    paths, extent = demonstrations.paths, demonstrations.extent
    if (count or 1) > len(paths):
        raise InputError(f"{count} goals need at least that many demonstrations")
    ends = np.array([path[-1] for path in paths])
    tree = linkage(pdist(ends), "complete") if len(paths) > 1 else None
    for groups in [count] if count else range(1, min(len(paths), MOST_GOALS) + 1):
        labels: list[int] = [0] if tree is None else fcluster(tree, groups, "maxclust").tolist()
        members = [
            [paths[i] for i in np.flatnonzero(np.equal(labels, label))]
            for label in dict.fromkeys(labels)
        ]
        goals = [_goal(each, extent) for each in members]
        if count and len(goals) < count:
            raise InputError(f"the demonstrations end at fewer than {count} places")
        if count or all(is_shared for _, is_shared in goals):
            found = np.array([goal for goal, _ in goals])
            if cdist(ends, found).min(1).max() > 0.01 * extent:
                _log.warning("The demonstrations do not end at one point, so the goal is a guess.")
            return found
    raise InputError(f"the demonstrations end at more than {MOST_GOALS} places; give the goal")


def _goal(paths: list[Array], extent: float) -> tuple[Array, bool]:
    """Their common end, or the rest of a linear law that they follow, or where they are heading.

    Also whether all of them bear it out.
    """
    ends = np.array([path[-1] for path in paths])
    middle = np.median(ends, 0)
    if len(paths) > 1 and abs(ends - middle).max() <= 1e-3 * extent:
        return middle, True
    if (rest := _linear_rest(paths, middle, extent)) is not None:
        return rest, True
    has_arrived = (cdist(ends, ends) <= 1e-3 * extent).sum(1) > 1
    headings = np.array([_heading(path) for path in paths]) * ~has_arrived[:, None]
    across = np.eye(len(middle)) - headings[:, :, None] * headings[:, None]
    across += 1e-2 * np.eye(len(middle))  # parallel lines meet nowhere, so they settle for the ends
    goal = np.linalg.solve(across.sum(0), np.einsum("pij,pj->i", across, ends))
    distances = np.linalg.norm(goal - ends, axis=1)
    is_ahead = (headings * (goal - ends)).sum(1) > 0.9 * distances
    return goal, bool(
        ((distances <= _TOGETHER * extent) | (is_ahead & (distances < extent / 4))).all()
    )


def _linear_rest(paths: list[Array], middle: Array, extent: float) -> Array | None:
    """The fixed point of a stable affine law, if one explains the second halves' steps."""
    halves = [(path[len(path) // 2 - 1 :] - middle) / extent for path in paths]
    states = np.vstack([half[:-1] for half in halves])
    steps = np.vstack([np.diff(half, axis=0) for half in halves])
    design = np.column_stack([states, np.ones(len(states))])
    law, _, rank, _ = np.linalg.lstsq(design, steps, rcond=1e-9)
    if len(states) < 2 * len(law) or rank < len(law):
        return None
    is_stable = abs(np.linalg.eigvals(np.eye(len(middle)) + law[:-1])).max() < 1
    if not is_stable or np.linalg.norm(design @ law - steps) > 0.05 * np.linalg.norm(steps):
        return None
    shift = np.linalg.solve(law[:-1].T, -law[-1])
    return middle + extent * shift if np.linalg.norm(shift) < 0.5 else None


def _heading(path: Array) -> Array:
    """The unit vector of the last stretch, or zero if the path has come to rest."""
    steps = np.linalg.norm(np.diff(path, axis=0), axis=1)
    if steps[-1] < 0.1 * steps.mean():
        return np.zeros(path.shape[1])
    distances = np.linalg.norm(path - path[-1], axis=1)
    last = np.flatnonzero(distances >= min(_TAIL * distances.max(), 0.02 * steps.sum()))[-1]
    return np.asarray((path[-1] - path[last]) / distances[last])
