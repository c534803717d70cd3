"""Summaries of the rows near a point. Knowing less of the data can only raise a variance."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache

import numpy as np
from scipy.linalg import qr, solve_triangular
from scipy.spatial import KDTree

from gpverify.arithmetic import Arithmetic, Ball
from gpverify.arrays import Array, Indices
from gpverify.gp.posterior import Posterior

NEARBY_ROWS = 800
_ROWS_IN_A_TILE = 256
_SUMS = 120
_TILES_HELD = 512


@dataclass(frozen=True)
class Summary:
    """Weighted sums of some rows' targets. They are nearly uncorrelated, with unit variance."""

    rows: Indices
    weights: Array  # (rows, sums)
    covariances: dict[Arithmetic, Ball] = field(default_factory=dict)  # once they are enclosed


class Neighbourhoods:
    """Each tile has the sums that tell most about it, of the rows nearest to its centre."""

    def __init__(self, whole: Posterior) -> None:
        self._whole = whole
        self._scaled = whole.inputs * whole.roughness
        self._rows = KDTree(self._scaled)
        self._tiles = [np.arange(len(self._scaled))]
        while len(self._tiles[0]) > _ROWS_IN_A_TILE:
            self._tiles = [half for rows in self._tiles for half in self._halves(rows)]
        self._centres = KDTree([self._scaled[rows].mean(0) for rows in self._tiles])
        self._summary = lru_cache(_TILES_HELD)(self._summarised)

    def chain(self) -> list[tuple[Indices, Indices]]:
        """A partition of the rows into tiles, each after some rows of the earlier tiles."""
        is_earlier, links = np.zeros(len(self._scaled), dtype=bool), []
        for tile, rows in enumerate(self._tiles):
            near = self._nearest(tile, 2 * NEARBY_ROWS)
            links.append((near[is_earlier[near]][: NEARBY_ROWS // 2], rows))
            is_earlier[rows] = True
        return links

    def on(self, rows: Indices) -> Posterior:
        """Only its variance means anything."""
        whole, zeros = self._whole, np.zeros(len(rows))
        return Posterior(whole.inputs[rows], zeros, whole.kernel, whole.noise_variances[rows])

    def groups(self, points: Array) -> Iterator[tuple[Indices, Summary]]:
        """The positions of the points, tile by tile, with that tile's summary."""
        scaled = np.nan_to_num(points * self._whole.roughness).clip(-1e150, 1e150)
        tiles = np.asarray(self._centres.query(scaled)[1])
        for tile in np.unique(tiles).tolist():
            yield np.flatnonzero(tiles == tile), self._summary(tile)

    def std(self, points: Array) -> Array:
        kernel, variances = self._whole.kernel, self._whole.kernel.diagonal(points)
        for positions, summary in self.groups(points):
            parts = kernel(points[positions], self._whole.inputs[summary.rows]) @ summary.weights
            variances[positions] -= (parts * parts).sum(1)
        return np.asarray(np.sqrt(np.maximum(variances, 0)))

    def _summarised(self, tile: int) -> Summary:
        """They span the best weights for some of the nearer rows, and for the precise ones."""
        nearby = self.on(rows := self._nearest(tile, NEARBY_ROWS))
        is_probe = nearby.noise_variances < np.median(nearby.noise_variances) / 100
        is_probe[np.linspace(0, min(len(rows), NEARBY_ROWS // 2) - 1, _SUMS).astype(int)] = True
        directions = qr(nearby.whitened(nearby.inputs[is_probe]), mode="economic")[0]
        weights = solve_triangular(
            nearby.cholesky, directions, lower=True, trans="T", check_finite=False
        )
        return Summary(rows, weights)

    def _nearest(self, tile: int, count: int) -> Indices:
        found = self._rows.query(self._centres.data[tile], min(count, len(self._scaled)))[1]
        return np.reshape(found, -1)

    def _halves(self, rows: Indices) -> list[Indices]:
        """Across the longest side."""
        points = self._scaled[rows]
        return np.array_split(rows[points[:, np.ptp(points, axis=0).argmax()].argsort()], 2)
