"""Motions that return to the demonstrations first, and follow them from there."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra
from scipy.spatial import KDTree

from gpverify.api.motion_certificate import Motion
from gpverify.api.motions import goals_of, stabilize
from gpverify.arrays import Array
from gpverify.gp import GP, Origin, Posterior
from gpverify.kernels import Matern
from gpverify.motion.demonstrations import Demonstrations
from gpverify.systems import System

_ON_PATHS, _AROUND, _NEIGHBOURS = 300, 700, 24
_CERTAIN_WITHIN = 0.15  # the lengthscale of the uncertainty, as a share of the extent
_LEAST_COST = 0.02  # of a way along the data, where one far from them costs 1


def track_paths(
    demonstrations: Any,
    *,
    goal: ArrayLike | None = None,
    states: Sequence[str] | None = None,
    units: Any = (),
    time_step: float | None = None,
) -> Motion:
    """Like `stabilize`, but away from the data the motion heads for where the model is certain.

    It descends a nonparametric Lyapunov function: a GP of the least uncertainty that a way to the
    goal must pass through. That function only steers. The motion's certificate is `stabilize`'s,
    and proves convergence from anywhere by a guard with its own V.
    """
    shown = Demonstrations.read(demonstrations)
    goals = goals_of(shown, goal, None)
    rows, steps, _ = shown.rows(_ON_PATHS)
    around = _around(shown, goals, rows)
    nodes = np.vstack([goals, rows, around])
    reach = _CERTAIN_WITHIN * shown.extent
    seen = GP(rows, steps / abs(steps).max(), Matern(1, reach, 1.5), 0.1)
    doubts = seen.std(nodes)[:, 0]
    doubts = ((doubts - np.median(doubts[: -len(around)])) / (1 - doubts.min())).clip(0)

    costs = _costs_to_go(nodes, doubts + _LEAST_COST, len(goals))
    lyapunov = GP(nodes, costs / costs.max(), Matern(1, 3 * reach), 0.01, prior_mean=1)
    probes = 1e-3 * reach * np.eye(nodes.shape[1])
    descent = np.hstack([lyapunov.mean(around - p) - lyapunov.mean(around + p) for p in probes])
    descent /= np.linalg.norm(descent, axis=1, keepdims=True) + 1e-300
    distances, nearest = KDTree(rows).query(around)
    speed = np.minimum(np.linalg.norm(steps, axis=1).mean(), distances / 2)[:, None]
    share = np.minimum(2 * doubts[-len(around) :, None], 1)
    wanted = np.vstack([0 * goals, steps, (1 - share) * steps[nearest] + share * speed * descent])

    signal = float((wanted**2).mean())
    noises = signal * np.repeat([0, 0.1**2, 0.3**2], [len(goals), len(rows), len(around)])
    outputs = [
        Posterior(nodes, column, Matern(signal, reach, 1.5), noises, known_rows=len(goals))
        for column in wanted.T
    ]
    system = System(
        GP.from_outputs(outputs, Origin("gpverify.extensions.track_paths", True, log="resampled")),
        targets="delta",
        domain=shown.domain(goals).intervals(),
        states=states,
        units=units,
        time_step=time_step,
    )
    return stabilize(shown.paths, goal=goals, model=system)


def _around(shown: Demonstrations, goals: Array, rows: Array) -> Array:
    """Half of them fill the domain, and half lie near the data."""
    random, domain, shape = (
        np.random.default_rng(0),
        shown.domain(goals),
        (_AROUND // 2, rows.shape[1]),
    )
    near = random.choice(rows, shape[0]) + random.normal(
        0, _CERTAIN_WITHIN * shown.extent / 2, shape
    )
    return np.vstack([near, random.uniform(domain.low, domain.high, shape)])


def _costs_to_go(nodes: Array, densities: Array, goal_count: int) -> Array:
    """The cheapest ways to the first nodes, over edges that cost length times density."""
    found = KDTree(nodes).query(nodes, _NEIGHBOURS)
    distances, ends = np.ravel(found[0]), np.ravel(found[1])
    starts = np.arange(len(nodes)).repeat(_NEIGHBOURS)
    prices = distances * (densities[starts] + densities[ends]) / 2
    graph = csr_array((prices, (starts, ends)), shape=(len(nodes),) * 2)
    costs = dijkstra(graph, directed=False, indices=np.arange(goal_count), min_only=True)
    return np.asarray(np.minimum(costs, costs[np.isfinite(costs)].max()))
