"""Polynomials in scaled coordinates."""

import math
from collections.abc import Sequence
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from gpverify.arithmetic import Arithmetic, Ball, Boxes, Monomials, TaylorModel
from gpverify.arrays import Array, finite_vector, points_in
from gpverify.digits import listed
from gpverify.errors import InputError
from gpverify.lyapunov.function import LyapunovFunction
from gpverify.records import Numbers

MOST_TERMS, HIGHEST_DEGREE = 1500, 24


class Polynomial(LyapunovFunction, frozen=True, tag="polynomial"):
    """sum_a coefficients_a z^a, with z = (x - centre) / scales.

    There is a coefficient for every monomial up to `degree`, in the order of `Monomials`.
    """

    degree: int
    coefficients: Numbers
    centre: Numbers
    scales: Numbers

    def __post_init__(self) -> None:
        count = len(finite_vector(self.centre, "centre"))
        terms = (
            math.comb(count + self.degree, count)
            if 1 <= self.degree <= HIGHEST_DEGREE
            else math.inf
        )
        if terms > MOST_TERMS:
            raise InputError(
                f"a polynomial has degree 1 to {HIGHEST_DEGREE} and at most {MOST_TERMS} terms"
            )
        for name, length in (("coefficients", int(terms)), ("centre", count), ("scales", count)):
            self._store(name, tuple(finite_vector(getattr(self, name), name, length).tolist()))
        if min(self.scales) <= 0:
            raise InputError("a polynomial's scales must be positive")

    @property
    def basis(self) -> Monomials:
        return Monomials.up_to(self.dimension, self.degree)

    def __call__(self, points: ArrayLike) -> Array:
        return self._combined(self._rows[0], points_in(points, self.dimension))

    def slopes(self, points: Array) -> Array:
        return np.asarray(self._combined(self._rows[1:], points).T / self.scales)

    def formula(self, states: Sequence[str]) -> str:
        return (
            f"the stored polynomial of degree {self.degree} in ({', '.join(states)}), "
            f"about ({listed(self.minimum)})"
        )

    def value(self, state: TaylorModel) -> TaylorModel:
        def over(boxes: Boxes) -> TaylorModel:
            series = self._series(boxes, type(state.coefficients))
            return TaylorModel.from_series(series, boxes, self.degree).truncated(state.order)

        return state.through(over)

    def gradient(self, state: TaylorModel) -> TaylorModel:
        def over(boxes: Boxes) -> TaylorModel:
            series = self._series(boxes, type(state.coefficients))
            return TaylorModel.of_gradient(series, boxes, self.degree - 1).truncated(state.order)

        return state.through(over)

    def _series(self, boxes: Boxes, arithmetic: Arithmetic) -> Ball:
        """Every Taylor coefficient at the centres, so that cancellation costs nothing."""
        coefficients, factors = self._shift
        rates = arithmetic.exact(np.array(self.scales)[:, None]).reciprocal()
        scaled = (arithmetic.exact(boxes.centres.T) - self.minimum[:, None]) * rates
        shift = arithmetic.exact(coefficients) * factors * rates.monomials(self.basis)
        return shift @ scaled.monomials(self.basis)

    @cached_property
    def _shift(self) -> tuple[Array, Array]:
        """D^b / b! has, for z^a, the coefficient of z^(a + b) times a product of binomials."""
        exponents = self.basis.exponents
        sums = exponents[:, None] + exponents
        inside = sums.sum(-1) <= self.degree
        coefficients, factors = np.zeros((2, *inside.shape))
        coefficients[inside] = np.array(self.coefficients)[self.basis.find(sums[inside])]
        pascal = np.array(
            [[math.comb(n, k) for k in range(self.degree + 1)] for n in range(self.degree + 1)],
            float,
        )
        factors[inside] = pascal[sums[inside], exponents[np.nonzero(inside)[0]]].prod(1)
        return coefficients, factors

    @cached_property
    def _rows(self) -> Array:
        """The coefficients of V, and of its slope along each scaled axis."""
        coefficients, factors = self._shift
        return np.asarray((coefficients * factors)[: self.dimension + 1])

    def _combined(self, rows: Array, points: Array) -> Array:
        """The rows times the monomials, for as many points at a time as the cache holds."""
        scaled = (points - self.minimum) / self.scales
        if len(points) == 1:  # a controller's call, where each further NumPy call counts
            return np.asarray(rows @ (scaled**self.basis.exponents).prod(1, keepdims=True))
        chunks = np.array_split(scaled.T.copy(), 1 + len(points) * len(self.basis) // 2**17, 1)
        return np.concatenate([rows @ self.basis.evaluate(chunk) for chunk in chunks], -1)
