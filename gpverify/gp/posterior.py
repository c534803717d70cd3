"""One output's posterior: the numbers that define it, and predictions in plain floats."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import cho_solve, solve_triangular
from scipy.linalg.lapack import dpotrf

from gpverify.arrays import Array, finite_number, finite_vector, one_each, table
from gpverify.errors import InputError
from gpverify.kernels import AnyKernel

MOST_POINTS = 10_000
MOST_INPUTS = 16
_CHUNK_ENTRIES = 2**21


class Posterior:
    """mean(x) = prior_mean + sum_i weights_i k(x, inputs_i), for exactly the stored floats.

    The variance is k(x, x) - k(x)' (K + diag(noise_variances))^-1 k(x), without noise at x.
    The weights are solved for unless they are given. The first `known_rows` rows are no
    measurements but values that are known exactly.
    """

    def __init__(
        self,
        inputs: ArrayLike,
        targets: ArrayLike,
        kernel: AnyKernel,
        noise_variances: ArrayLike,
        prior_mean: float = 0.0,
        weights: ArrayLike | None = None,
        known_rows: int = 0,
    ) -> None:
        self.inputs = table(inputs, "X")
        count, dimension = self.inputs.shape
        require_size(self.inputs)
        if not isinstance(kernel, AnyKernel):
            raise InputError(f"a kernel must come from gpverify.kernels, but got {kernel!r}")
        kernel.require_inputs(dimension)
        self.kernel = kernel
        self.targets = finite_vector(targets, "targets", count)
        self.prior_mean = finite_number(prior_mean, "prior_mean")
        self.noise_variances = one_each(noise_variances, "the noise variance", count, "row")
        if (self.noise_variances < 0).any():
            raise InputError("the noise variance must not be negative")
        if not 0 <= known_rows <= count or self.noise_variances[:known_rows].any():
            raise InputError("known rows must be rows of the data, and have no noise")
        self.known_rows = known_rows
        self.derived: dict[object, Any] = {}  # what has been computed from these numbers
        if weights is None:
            self.weights = finite_vector(self.solve(self.targets - self.prior_mean), "weights")
        else:
            self.weights = finite_vector(weights, "weights", count)
            self._require_fitting_weights()

    def solve(self, right_sides: Array) -> Array:
        """(K + diag(noise_variances))^-1 right_sides."""
        return np.asarray(cho_solve((self.cholesky, True), right_sides, check_finite=False))

    def mean(self, points: Array) -> Array:
        sums = [self.kernel(chunk, self.inputs) @ self.weights for chunk in self._chunks(points)]
        return self.prior_mean + np.concatenate(sums)

    def std(self, points: Array) -> Array:
        explained = []
        for chunk in self._chunks(points):
            sections = self.kernel(chunk, self.inputs).T
            whitened = solve_triangular(self.cholesky, sections, lower=True, check_finite=False)
            explained.append(np.einsum("ij,ij->j", whitened, whitened))
        variances = self.kernel.diagonal(points) - np.concatenate(explained)
        return np.asarray(np.sqrt(np.maximum(variances, 0)))

    @cached_property
    def cholesky(self) -> Array:
        """The factor of K + diag(noise_variances), in the lower triangle. No jitter is added."""
        self._refuse_repeated_exact_rows()
        matrix = self.kernel(self.inputs, self.inputs)
        matrix[np.diag_indices_from(matrix)] += self.noise_variances
        factor, failed_at = dpotrf(matrix.T, lower=True, overwrite_a=True, clean=False)
        if failed_at:
            raise InputError(
                f"the kernel matrix is singular in float64 at row {failed_at - 1}: the rows before "
                "it already determine it. Give a larger noise_std, or drop near-duplicate rows"
            )
        return np.asarray(factor)

    def _refuse_repeated_exact_rows(self) -> None:
        first_seen: dict[tuple[float, ...], int] = {}
        for row in np.flatnonzero(self.noise_variances == 0).tolist():
            if (earlier := first_seen.setdefault(tuple(self.inputs[row]), row)) != row:
                raise InputError(
                    f"rows {earlier} and {row} of X are the same point, and have no noise. "
                    "Give the noise level as noise_std, or drop one of them"
                )

    def _require_fitting_weights(self) -> None:
        """No proof rests on this. It keeps a file from showing data that are not its model's."""
        fitted = self.mean(self.inputs) + self.noise_variances * self.weights
        scale = self.kernel.diagonal(self.inputs).max() * abs(self.weights).sum()
        scale += abs(self.targets).max() + abs(self.prior_mean)
        if not abs(fitted - self.targets).max() <= 1e-12 * scale:
            raise InputError("the stored weights do not belong to the stored data and kernel")

    def _chunks(self, points: Array) -> list[Array]:
        return np.array_split(points, 1 + len(points) * len(self.inputs) // _CHUNK_ENTRIES)


def require_size(inputs: Array) -> None:
    count, dimension = inputs.shape
    if count > MOST_POINTS or dimension > MOST_INPUTS:
        raise InputError(
            f"X has {count} rows and {dimension} columns; "
            f"the limits are {MOST_POINTS} and {MOST_INPUTS}"
        )
