"""The cheapest path to a goal when the cost of a way is the model's uncertainty along it."""

import itertools
import math

import numpy as np
from scipy import sparse
from scipy.interpolate import RegularGridInterpolator
from scipy.sparse.csgraph import dijkstra

from gpverify.arithmetic import Boxes
from gpverify.arrays import Array
from gpverify.gp import GP
from gpverify.search.grids import cell_centres

_CELLS = {1: 1001, 2: 121, 3: 31, 4: 15}


class CheapestPaths:
    """V(x) = the least integral of |sigma| over the arc length, by Dijkstra's algorithm on a grid.

    It has kinks and can have maxima, so it only guides the choice of a smooth V.
    """

    def __init__(self, gp: GP, domain: Boxes, goal: Array) -> None:
        count = domain.dimension
        shape = (_CELLS[count],) * count
        points, spacing = cell_centres(domain, shape[0]), 2 * domain.radii[0] / shape[0]
        costs = np.linalg.norm(gp.std(points), axis=1)
        costs += 1e-3 * costs.mean()
        numbers, reach = np.arange(len(points)).reshape(shape), 3 if count == 2 else 1
        first = np.flatnonzero((abs(points - goal) <= 2 * spacing).all(1))
        edges = [
            (
                np.full(len(first), len(points)),
                first,
                costs[first] * np.linalg.norm(points[first] - goal, axis=1) / 2 + 1e-300,
            )
        ]
        for step in itertools.product(range(-reach, reach + 1), repeat=count):
            if math.gcd(*step) == 1 and step > (0,) * count:
                starts, ends = (
                    numbers[
                        tuple(slice(max(-side * s, 0), shape[0] - max(side * s, 0)) for s in step)
                    ].ravel()
                    for side in (1, -1)
                )
                edges.append(
                    (
                        starts,
                        ends,
                        (costs[starts] + costs[ends]) / 2 * np.linalg.norm(step * spacing),
                    )
                )
        starts, ends, weights = map(np.concatenate, zip(*edges, strict=True))
        graph = sparse.csr_array((weights, (starts, ends)), shape=(len(points) + 1,) * 2)
        values = dijkstra(graph, directed=False, indices=[len(points)])[0, :-1].reshape(shape)
        slopes = np.reshape(np.gradient(values, *spacing), (count, *shape))
        self._table = RegularGridInterpolator(
            [np.unique(column) for column in points.T],
            np.moveaxis(np.stack([values, *slopes]), 0, -1),
            bounds_error=False,
            fill_value=None,
        )

    def __call__(self, points: Array) -> Array:
        return np.asarray(self._table(points)[:, 0])

    def directions(self, points: Array) -> Array:
        """Unit vectors against which the cheapest paths set out."""
        slopes = self._table(points)[:, 1:]
        return np.asarray(slopes / (np.linalg.norm(slopes, axis=1, keepdims=True) + 1e-300))
