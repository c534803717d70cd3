"""Posteriors on the rows near a point. Leaving rows out can only raise a variance."""

from collections.abc import Iterator
from functools import lru_cache

import numpy as np
from scipy.spatial import KDTree

from gpverify.arrays import Array, Indices
from gpverify.gp.posterior import Posterior

NEARBY_ROWS = 800
_ROWS_IN_A_TILE = 256
_TILES_HELD = 96


class Neighbourhoods:
    """Each tile of rows has the posterior of the rows nearest to its centre."""

    def __init__(self, whole: Posterior) -> None:
        self._whole = whole
        self._scaled = whole.inputs * whole.roughness
        self._rows = KDTree(self._scaled)
        self._centres = KDTree([self._scaled[rows].mean(0) for rows in self.tiles(_ROWS_IN_A_TILE)])
        self._around = lru_cache(_TILES_HELD)(self._nearest)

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

    def groups(self, points: Array) -> Iterator[tuple[Indices, Posterior]]:
        """The positions of the points, tile by tile, with that tile's posterior."""
        scaled = np.nan_to_num(points * self._whole.roughness).clip(-1e150, 1e150)
        tiles = np.asarray(self._centres.query(scaled)[1])
        for tile in np.unique(tiles).tolist():
            yield np.flatnonzero(tiles == tile), self._around(tile)

    def _nearest(self, tile: int) -> Posterior:
        count = min(NEARBY_ROWS, len(self._scaled))
        return self.on(np.unique(self._rows.query(self._centres.data[tile], count)[1]))

    def _halves(self, rows: Indices) -> list[Indices]:
        points = self._scaled[rows]
        return np.array_split(rows[points[:, np.ptp(points, axis=0).argmax()].argsort()], 2)
