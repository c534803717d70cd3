"""From demonstrations and a model to the law that makes it converge."""

import logging
import math
from typing import Literal

import numpy as np
from scipy.spatial.distance import cdist

from gpverify.arithmetic import Boxes
from gpverify.arrays import Array, Indices, whole_number
from gpverify.errors import InputError
from gpverify.lyapunov import SquareSum
from gpverify.lyapunov.square_sum import is_within_limits
from gpverify.motion.asymmetric import learned_ramps
from gpverify.motion.demonstrations import Demonstrations
from gpverify.motion.hollows import hollows_of, with_ways_out
from gpverify.motion.wells import Steps, learned_wells
from gpverify.systems import System

Candidate = Literal["sos", "quadratic", "wsaqf"]

_ON_PATHS, _ON_RUNS, _AROUND = 300, 200, 200
_AROUND_WEIGHT = 0.02
_REPAIRS = 4

_log = logging.getLogger("gpverify")


def half_degree(candidate: Candidate, degree: int | None, dimension: int) -> int:
    """Of the polynomials that V squares. By default the highest whose program stays small."""
    if candidate != "sos":
        if degree is not None:
            raise InputError('degree belongs to lyapunov="sos"')
        half = 2 if candidate == "wsaqf" else 1
    elif degree is None:
        half = max(each for each in range(1, 5) if math.comb(dimension + each, each) <= 28)
    elif whole_number(degree, "degree", 100) % 2:
        raise InputError(f"a sum of squares has an even degree, not {degree}")
    else:
        half = int(degree) // 2
    if not is_within_limits(dimension, half):
        raise InputError(
            f"for {dimension} states, such a V has too many terms; choose a lower degree"
        )
    return 1 if candidate == "wsaqf" else half


def wells_for(
    system: System,
    demonstrations: Demonstrations,
    goals: Array,
    regions: list[Boxes],
    decay: float,
    candidate: Candidate,
    half: int,
) -> list[SquareSum]:
    """V should fall along the mean: on the demonstrations, on its runs, and a little elsewhere.

    If V keeps a hollow, the degree is lowered. A quadratic has none.
    """
    random, count = np.random.default_rng(0), system.dimension
    path_goals = demonstrations.goal_numbers(goals)
    _require_inside(demonstrations, path_goals, regions)
    states, _, owners = demonstrations.rows(_ON_PATHS * min(len(goals), 3))
    runs, run_owners = _runs(system, demonstrations)
    chosen = random.permutation(len(runs))[:_ON_RUNS]
    near = np.vstack([states, runs[chosen]])
    labels = path_goals[np.r_[owners, run_owners[chosen]]]
    around = system.domain.centres + system.domain.radii * random.uniform(-1, 1, (_AROUND, count))
    points = np.vstack([near, around])
    labels = np.r_[labels, labels[cdist(around, near).argmin(1)]]
    weights = np.r_[np.ones(len(near)), np.full(len(around), _AROUND_WEIGHT)]
    ends = points + system.motion(points)
    all_steps = []
    for index, goal in enumerate(goals):
        reach = np.maximum(abs(states - goal).max(0), demonstrations.spans / 2)
        scales = 2 ** np.round(np.log2(reach))  # which keeps the guard's rationals short
        first, second = (points - goal) / scales, (ends - goal) / scales
        kept = (labels == index) & (abs(first).max(1) > 0.01) & (abs(second).max(1) < 100)
        if not (kept & (weights == 1)).any():
            raise InputError(f"no demonstration leads to the goal at {goal.tolist()}")
        all_steps.append(Steps(goal, scales, first[kept], second[kept], weights[kept], decay))
    none = np.zeros((0, math.comb(count + 2, 2) - 1))
    ramps = [learned_ramps(steps) if candidate == "wsaqf" else none for steps in all_steps]
    for lower in range(half, 1, -1):
        asked = all_steps
        for _ in range(_REPAIRS):
            wells = learned_wells(asked, lower, ramps, are_rivals=not regions)
            if not any(map(len, hollows := list(map(hollows_of, wells)))):
                return wells
            asked = list(map(with_ways_out, asked, hollows))
        _log.info(f"A V of degree {2 * lower} kept a hollow, which would make runs jump.")
    return learned_wells(all_steps, 1, ramps, are_rivals=not regions)


def _runs(system: System, demonstrations: Demonstrations) -> tuple[Array, Indices]:
    """The mean's own states from some of the starts, while it stays in the domain."""
    paths = demonstrations.paths
    tried = np.unique(np.linspace(0, len(paths) - 1, 16).round().astype(np.intp))
    stride = -(-demonstrations.length // 300)
    states = [np.array([paths[index][0] for index in tried])]
    for _ in range(demonstrations.length // stride):
        moved = states[-1] + stride * system.motion(states[-1])
        states.append(np.where(system.domain.contains(moved)[:, None], moved, states[-1]))
    return np.vstack(states), np.tile(tried, len(states))


def _require_inside(
    demonstrations: Demonstrations, path_goals: Indices, regions: list[Boxes]
) -> None:
    for index, (path, goal) in enumerate(zip(demonstrations.paths, path_goals, strict=True)):
        if regions and not regions[goal].contains(path[:1])[0]:
            raise InputError(f"demonstration {index} starts outside the region of its goal")
