"""The few functions whose weighted sum is the mean of a model with many rows."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from scipy.linalg.lapack import dpotrf

from gpverify.arithmetic import Arithmetic, FloatBall, Monomials
from gpverify.arrays import Array, finite_vector
from gpverify.errors import InputError, TooManyRowsError
from gpverify.hints.span_choice import MOST_FEATURES, MOST_ROWS_FOR_PAIRS, MOST_SITES, RESOLUTION
from gpverify.kernels import AnyKernel, SquaredExponential
from gpverify.kernels.bases import Sections
from gpverify.kernels.gaussian_bases import HIGHEST_DEGREE, GaussianFeatures
from gpverify.records import Numbers, Record

_MOST_WORK = 1e13


class FeatureSpan(Record, frozen=True, tag="features", tag_field="kind"):
    """The squared exponential's orthonormal features about `origin`, ordered as `Monomials`."""

    origin: Numbers
    exponents: tuple[tuple[int, ...], ...]

    def __len__(self) -> int:
        return len(self.exponents)

    def require_fit(self, kernel: AnyKernel, inputs: Array) -> None:
        count = len(finite_vector(self.origin, "the features' origin", inputs.shape[1]))
        if not isinstance(kernel, SquaredExponential) or not 0 < len(self) <= MOST_FEATURES:
            raise InputError(
                f"features need a squared exponential, and number 1 to {MOST_FEATURES}"
            )
        if len(inputs) * len(self) ** 2 > _MOST_WORK:
            raise InputError(f"rows times the square of the features is limited to {_MOST_WORK:g}")
        members = set(self.exponents)
        for powers in self.exponents:
            lower = {(*powers[:j], p - 1, *powers[j + 1 :]) for j, p in enumerate(powers) if p}
            if len(powers) != count or sum(powers) > HIGHEST_DEGREE or not lower <= members:
                raise InputError("the features' exponents must be small, and downward closed")
        if tuple(Monomials(members).position) != self.exponents:
            raise InputError("the features' exponents are repeated, or out of order")

    def basis(self, kernel: AnyKernel, inputs: Array, arithmetic: Arithmetic) -> GaussianFeatures:
        assert isinstance(kernel, SquaredExponential)
        return kernel.features_about(np.array(self.origin), Monomials(self.exponents), arithmetic)

    def in_floats(self, kernel: AnyKernel, inputs: Array) -> Callable[[Array], Array]:
        """From points to the functions' values, as (functions, points)."""
        with FloatBall.active():
            return self.basis(kernel, inputs, FloatBall).estimates

    def root(self, kernel: AnyKernel, inputs: Array) -> Array:
        """An upper triangular R, for which |R weights| is the RKHS norm of the weighted sum."""
        return np.eye(len(self))


class SiteSpan(Record, frozen=True, tag="sites", tag_field="kind"):
    """The functions k(., x_i), for some of the rows."""

    rows: tuple[int, ...]

    def __len__(self) -> int:
        return len(self.rows)

    def require_fit(self, kernel: AnyKernel, inputs: Array) -> None:
        if not (0 < len(self) <= MOST_SITES and all(0 <= row < len(inputs) for row in self.rows)):
            raise InputError(f"the sites must be from 1 to {MOST_SITES} of the model's rows")
        require_rows_for_sites(len(inputs), kernel)

    def sites(self, inputs: Array) -> Array:
        return inputs[list(self.rows)]

    def basis(self, kernel: AnyKernel, inputs: Array, arithmetic: Arithmetic) -> Sections:
        return kernel.sections(self.sites(inputs), arithmetic)

    def in_floats(self, kernel: AnyKernel, inputs: Array) -> Callable[[Array], Array]:
        sites = self.sites(inputs)
        return lambda points: kernel(points, sites).T

    def root(self, kernel: AnyKernel, inputs: Array) -> Array:
        """The diagonal is raised by more than its rounding, which also keeps the weights small."""
        matrix = kernel(*[self.sites(inputs)] * 2)
        matrix[np.diag_indices_from(matrix)] *= 1 + RESOLUTION
        factor, failed_at = dpotrf(matrix)
        if failed_at:
            raise InputError("the kernel matrix of the model's sites is singular in float64")
        return np.asarray(factor)


Span = FeatureSpan | SiteSpan


def require_rows_for_sites(count: int, kernel: object) -> None:
    if count > MOST_ROWS_FOR_PAIRS:
        raise TooManyRowsError(
            f"X has {count} rows. Above {MOST_ROWS_FOR_PAIRS}, the kernel must be a squared "
            f"exponential whose lengthscales are long beside the data's range, not {kernel}"
        )
