"""One output's posterior: the numbers that define it, and predictions in plain floats."""

from __future__ import annotations

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import cho_solve, eigh, solve_triangular
from scipy.linalg.lapack import dpotrf

from gpverify.arithmetic import Boxes
from gpverify.arithmetic.boxes import MOST_AXES
from gpverify.arrays import Array, finite_number, finite_vector, one_each, table
from gpverify.errors import InputError
from gpverify.kernels import AnyKernel
from gpverify.memory import reuse_freed_arrays

MOST_POINTS = 10_000
_CHUNK_ENTRIES = 2**21


class Approximation(NamedTuple):
    """What a sparse or a correlated model adds to the variance: |spread k(x)|^2 + variance."""

    spread: Array
    variance: float = 0.0


class Posterior:
    """mean(x) = prior_mean + prior_slopes' x + sum_i weights_i k(x, inputs_i), as stored.

    The variance is k(x, x) - k(x)' (K + diag(noise_variances))^-1 k(x), without noise at x.
    The weights are solved for unless they are given. The first `known_rows` rows are no
    measurements but values that are known exactly. With an `approximation`, the rows are no
    measurements at all: they only reproduce another kind of model's mean and variance.
    """

    def __init__(
        self,
        inputs: ArrayLike,
        targets: ArrayLike,
        kernel: AnyKernel,
        noise_variances: ArrayLike,
        prior_mean: float = 0.0,
        prior_slopes: ArrayLike = 0.0,
        *,
        weights: ArrayLike | None = None,
        known_rows: int = 0,
        approximation: Approximation | None = None,
    ) -> None:
        reuse_freed_arrays()
        self.inputs = table(inputs, "X")
        count, dimension = self.inputs.shape
        require_kernel(kernel, self.inputs)
        self.roughness = kernel.roughness(dimension)
        self.kernel = kernel
        self.targets = finite_vector(targets, "targets", count)
        self.prior_mean = finite_number(prior_mean, "prior_mean")
        self.prior_slopes = one_each(prior_slopes, "prior_slopes", dimension, "input")
        self.approximation = None if approximation is None else _checked(approximation, count)
        self.noise_variances = one_each(noise_variances, "the noise variance", count, "row")
        if (self.noise_variances < 0).any():
            raise InputError("the noise variance must not be negative")
        if not 0 <= known_rows <= count or self.noise_variances[:known_rows].any():
            raise InputError("known rows must be rows of the data, and have no noise")
        self.known_rows = known_rows
        self.derived: dict[object, Any] = {}  # what has been computed from these numbers
        self._settle(weights)

    def _settle(self, weights: ArrayLike | None) -> None:
        require_size(self.inputs)
        if weights is None:
            self.weights = finite_vector(self.solve(self.centred_targets), "weights")
        else:
            self.weights = finite_vector(weights, "weights", len(self.inputs))
            self._require_fitting_weights()

    @property
    def row_weights(self) -> Array:
        """About (K + diag(noise_variances))^-1 times the centred targets."""
        return self.weights

    @property
    def centred_targets(self) -> Array:
        return self.targets - self.prior(self.inputs)

    @property
    def data_box(self) -> Boxes:
        return Boxes(self.inputs, self.inputs).hull()

    @property
    def largest_term(self) -> float:
        """About the largest value, among the data, of a function that the weights multiply."""
        return float(self.kernel.diagonal(self.inputs).max())

    @property
    def extra_variance(self) -> float:
        return 0.0 if self.approximation is None else self.approximation.variance

    def __getstate__(self) -> dict[str, Any]:
        """A copy in another process takes its own sums."""
        cached = {name for name in vars(self) if hasattr(type(self), name)}
        return {name: v for name, v in vars(self).items() if name not in cached} | {"derived": {}}

    def with_rows(self, inputs: Array, *parts: Any, **options: Any) -> Posterior:
        """The posterior of these arguments, whose rows begin with ours, with this very mean."""
        weights = np.pad(self.weights, (0, len(inputs) - len(self.inputs)))
        return Posterior(inputs, *parts, weights=weights, **options)

    def prior(self, points: Array) -> Array:
        return self.prior_mean + points @ self.prior_slopes

    def solve(self, right_sides: Array) -> Array:
        """(K + diag(noise_variances))^-1 right_sides."""
        return np.asarray(cho_solve((self.cholesky, True), right_sides, check_finite=False))

    def mean(self, points: Array) -> Array:
        sums = [self.kernel(chunk, self.inputs) @ self.weights for chunk in self.chunks(points)]
        return np.asarray(self.prior(points) + np.concatenate(sums))

    def whitened(self, points: Array) -> Array:
        """A column for each point. Their products are the covariances that the data explain."""
        sections = self.kernel(points, self.inputs).T
        return np.asarray(solve_triangular(self.cholesky, sections, lower=True, check_finite=False))

    def std(self, points: Array) -> Array:
        explained = []
        for chunk in self.chunks(points):
            whitened = self.whitened(chunk)
            explained.append(np.einsum("ij,ij->j", whitened, whitened))
            if self.approximation is not None:
                sections = self.kernel(chunk, self.inputs).T
                explained[-1] -= ((self.approximation.spread @ sections) ** 2).sum(0)
        variances = self.kernel.diagonal(points) + self.extra_variance - np.concatenate(explained)
        return np.asarray(np.sqrt(np.maximum(variances, 0)))

    def fits(self) -> tuple[Array, Array]:
        """Some ridges t, and for each about y' (K + t I)^-1 y or less, for the centred targets."""
        values, vectors = eigh(self.kernel(self.inputs, self.inputs), driver="evd")
        blur = 64 * np.finfo(float).eps * values[-1]
        ridges = np.geomspace(blur, 1e8 * values[-1], 2000)
        raised = np.maximum(values, 0) + blur + ridges[:, None]
        return ridges, (1 / raised) @ (self.centred_targets @ vectors) ** 2

    @cached_property
    def cholesky(self) -> Array:
        """The factor of K + diag(noise_variances), in the lower triangle. No jitter is added."""
        require_size(self.inputs)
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
        scale = self.largest_term * abs(self.weights).sum() + (
            abs(self.targets).max()
            + abs(self.prior_mean)
            + (abs(self.inputs) @ abs(self.prior_slopes)).max()
        )
        if not abs(fitted - self.targets).max() <= 1e-12 * scale:
            raise InputError("the stored weights do not belong to the stored data and kernel")

    def chunks(self, points: Array) -> list[Array]:
        count = 1 + len(points) * len(self.inputs) // _CHUNK_ENTRIES
        return np.array_split(points, count) if count > 1 else [points]


def _checked(approximation: Approximation, rows: int) -> Approximation:
    spread = table(approximation.spread, "the spread")
    variance = finite_number(approximation.variance, "the extra variance")
    if spread.shape[1] != rows or variance < 0:
        raise InputError(
            "a spread needs a column for each row, and a variance that is not negative"
        )
    return Approximation(spread, variance)


def require_kernel(kernel: AnyKernel, inputs: Array) -> None:
    if inputs.shape[1] > MOST_AXES:
        raise InputError(f"X has {inputs.shape[1]} columns; the limit is {MOST_AXES}")
    if not isinstance(kernel, AnyKernel):
        raise InputError(f"a kernel must come from gpverify.kernels, but got {kernel!r}")


def require_size(inputs: Array) -> None:
    count, dimension = inputs.shape
    if count > MOST_POINTS or dimension > MOST_AXES:
        raise InputError(
            f"X has {count} rows and {dimension} columns; the limits are {MOST_POINTS} and "
            f"{MOST_AXES} here. More rows can go to gpverify.GP or gpverify.fit"
        )
