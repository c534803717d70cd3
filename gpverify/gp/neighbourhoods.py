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
_ROWS_FOR_EACH_SUM = 10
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
        self._centres = KDTree([self._scaled[rows].mean(0) for rows in self.tiles(_ROWS_IN_A_TILE)])
        self._summary = lru_cache(_TILES_HELD)(self._summarised)

    def tiles(self, most_rows: int) -> list[Indices]:
        """A partition of the rows, by halving across the longest side."""
        parts = [np.arange(len(self._scaled))]
        while len(parts[0]) > most_rows:
            parts = [half for rows in parts for half in self._halves(rows)]
        return parts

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
        count = min(NEARBY_ROWS, len(self._scaled))
        rows = np.reshape(self._rows.query(self._centres.data[tile], count)[1], -1)
        nearby = self.on(rows)
        is_probe = nearby.noise_variances < np.median(nearby.noise_variances) / 100
        is_probe[: count // 2 + 1 : _ROWS_FOR_EACH_SUM // 2] = True
        directions = qr(nearby.whitened(nearby.inputs[is_probe]), mode="economic")[0]
        weights = solve_triangular(
            nearby.cholesky, directions, lower=True, trans="T", check_finite=False
        )
        return Summary(rows, weights)

    def _halves(self, rows: Indices) -> list[Indices]:
        points = self._scaled[rows]
        return np.array_split(rows[points[:, np.ptp(points, axis=0).argmax()].argsort()], 2)
