"""Cholesky factors, which only ever propose weights and sites."""

import numpy as np
from scipy.linalg.blas import dtrsv
from scipy.linalg.lapack import dpstrf, dtpqrt

from gpverify.arrays import Array, Indices

BLOCK = 32  # storage grows by this many rows, and unused ones hold the identity


class Factor:
    """An upper triangular R with R'R = a matrix of `size` rows, which come and go in place."""

    def __init__(self) -> None:
        self.size, self._upper = 0, np.eye(BLOCK, order="F")

    @property
    def room(self) -> int:
        """The length of the vectors that it takes and gives. They are zero beyond `size`."""
        return len(self._upper)

    def whitened(self, column: Array) -> Array:
        return np.asarray(dtrsv(self._upper, column, trans=1))

    def solved(self, whitened: Array) -> Array:
        return np.asarray(dtrsv(self._upper, whitened))

    def append(self, whitened: Array, pivot: float) -> None:
        if (size := self.size) == self.room:
            held, self._upper = self._upper, np.eye(size + BLOCK, order="F")
            self._upper[:size, :size] = held
        self._upper[:size, size], self._upper[size, size] = whitened[:size], pivot
        self.size += 1

    def remove(self, index: int) -> None:
        """Close the gap, and fold the lost row into the later ones by Householder reflections."""
        upper, last = self._upper, self.size - 1
        lost = np.zeros((1, self.room))
        lost[0, index:last] = upper[index, index + 1 : last + 1]
        for start in range(index, last, 4 * BLOCK):  # in blocks that stay in the cache
            stop = min(start + 4 * BLOCK, last)
            upper[:index, start:stop] = upper[:index, start + 1 : stop + 1]
            upper[index:stop, start:stop] = upper[index + 1 : stop + 1, start + 1 : stop + 1]
        upper[:last, last], upper[last, last] = 0, 1
        self._upper, self.size = dtpqrt(0, 8, upper, lost, overwrite_a=True)[0], last


def pivots_of(covariance: Array, most: int, tolerance: float) -> tuple[Indices, Array]:
    """The rows that leave no variance above the tolerance, and their lower factor."""
    root, order, rank, _ = dpstrf(covariance, tol=tolerance, lower=True)
    count = min(rank, most)
    return order[:count] - 1, np.tril(root[:count, :count])
