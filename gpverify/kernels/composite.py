"""Sums and products. The RKHS embeds in the direct sum, or the tensor product, of the parts'."""

from __future__ import annotations

import operator
from functools import reduce
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from gpverify.arithmetic import Arithmetic, Ball, Boxes
from gpverify.arithmetic.monomials import product_table
from gpverify.arrays import Array, finite_number, finite_vector, one_each, whole_number
from gpverify.errors import InputError
from gpverify.kernels.bases import Sections, Series
from gpverify.kernels.kernel import Kernel, columns
from gpverify.kernels.linear import Constant, Linear
from gpverify.kernels.matern import Matern
from gpverify.kernels.periodic import PeriodicInput
from gpverify.kernels.rational_quadratic import RationalQuadratic
from gpverify.kernels.squared_exponential import SquaredExponential

MOST_PARTS = 64


class _Composite(Kernel, frozen=True):
    parts: tuple[AnyKernel, ...]

    def __post_init__(self) -> None:
        self._store("parts", tuple(self.parts))
        if not all(isinstance(part, Kernel) for part in self.parts):
            raise InputError("only kernels from gpverify.kernels can be combined")
        if not self.parts or self.size > MOST_PARTS:
            raise InputError(f"a combination must have from 1 to {MOST_PARTS} kernels")

    @classmethod
    def of(cls, *kernels: Any) -> Self:
        """Combine kernels, without nesting a combination in its own kind."""
        return cls(sum((each.parts if type(each) is cls else (each,) for each in kernels), ()))

    @property
    def size(self) -> int:
        return sum(1 + part.size if isinstance(part, _Composite) else 1 for part in self.parts)

    def roughness(self, count: int) -> Array:
        return np.asarray(np.max([part.roughness(count) for part in self.parts], 0))


class Sum(_Composite, frozen=True, tag="sum"):
    def __str__(self) -> str:
        return " + ".join(map(str, self.parts))

    def degree_in(self, column: int) -> float:
        return max(part.degree_in(column) for part in self.parts)

    def __call__(self, first: Array, second: Array) -> Array:
        return reduce(operator.iadd, [part(first, second) for part in self.parts])

    def diagonal(self, points: Array) -> Array:
        return np.asarray(np.sum([part.diagonal(points) for part in self.parts], 0))

    def scaled(self, factor: float) -> Self:
        return self.of(*(part.scaled(factor) for part in self.parts))

    def sections(self, sites: Array, arithmetic: Arithmetic) -> Sections:
        return _SummedSections([part.sections(sites, arithmetic) for part in self.parts])

    def jets(self, points: Array, sites: Array, order: int, arithmetic: Arithmetic) -> Ball:
        return _total([part.jets(points, sites, order, arithmetic) for part in self.parts])

    def jet_covariance(self, points: Array, order: int, arithmetic: Arithmetic) -> Ball:
        return _total([part.jet_covariance(points, order, arithmetic) for part in self.parts])

    def growth(self, boxes: Boxes, degree: int, arithmetic: Arithmetic) -> Ball:
        rows = arithmetic.stack([part.growth(boxes, degree, arithmetic) for part in self.parts])
        return rows.inner(rows).sqrt()

    def slope_growth(self, boxes: Boxes, degree: int, arithmetic: Arithmetic) -> Ball:
        rows = arithmetic.stack([p.slope_growth(boxes, degree, arithmetic) for p in self.parts])
        return rows.inner(rows).sqrt()


class Product(_Composite, frozen=True, tag="product"):
    """Series multiply by Leibniz's rule, and so do their bounds."""

    def __str__(self) -> str:
        return " * ".join(
            f"({part})" if isinstance(part, Sum) else str(part) for part in self.parts
        )

    def degree_in(self, column: int) -> float:
        return sum(part.degree_in(column) for part in self.parts)

    def __call__(self, first: Array, second: Array) -> Array:
        return reduce(operator.imul, [part(first, second) for part in self.parts])

    def diagonal(self, points: Array) -> Array:
        return np.asarray(np.prod([part.diagonal(points) for part in self.parts], 0))

    def scaled(self, factor: float) -> Self:
        return self.of(self.parts[0].scaled(factor), *self.parts[1:])

    def jets(self, points: Array, sites: Array, order: int, arithmetic: Arithmetic) -> Ball:
        each = [part.jets(points, sites, order, arithmetic) for part in self.parts]
        return reduce(lambda a, b: _series_product(a, b, points.shape[1], order), each)

    def jet_covariance(self, points: Array, order: int, arithmetic: Arithmetic) -> Ball:
        left, right, collect, _ = product_table(points.shape[1], order, order, order)
        each = [part.jet_covariance(points, order, arithmetic) for part in self.parts]
        return reduce(
            lambda a, b: (
                collect @ (a[:, left[:, None], left] * b[:, right[:, None], right]) @ collect.T
            ),
            each,
        )

    def growth(self, boxes: Boxes, degree: int, arithmetic: Arithmetic) -> Ball:
        each = [part.growth(boxes, degree, arithmetic) for part in self.parts]
        return reduce(lambda a, b: _series_product(a, b, 1, degree), each)

    def slope_growth(self, boxes: Boxes, degree: int, arithmetic: Arithmetic) -> Ball:
        first, *others = self.parts
        slopes = first.slope_growth(boxes, degree, arithmetic)
        if not others:
            return slopes
        rest = Product(tuple(others))
        return _series_product(
            slopes, rest.growth(boxes, degree, arithmetic)[:, None], 1, degree
        ) + _series_product(
            first.growth(boxes, degree, arithmetic)[:, None],
            rest.slope_growth(boxes, degree, arithmetic),
            1,
            degree,
        )


AnyKernel = (
    SquaredExponential
    | Matern
    | RationalQuadratic
    | PeriodicInput
    | Linear
    | Constant
    | Sum
    | Product
)
"""The kernels that a file can hold."""


def Periodic(
    variance: float,
    lengthscales: ArrayLike,
    periods: ArrayLike,
    active_dims: ArrayLike | None = None,
) -> AnyKernel:
    """variance * exp(-2 sum_j sin^2(pi (x_j - x'_j) / periods_j) / lengthscales_j^2).

    The inputs are `active_dims`, or the first ones, as many as there are periods.
    """
    count = max(
        len(finite_vector(periods, "periods")), len(finite_vector(lengthscales, "lengthscales"))
    )
    active = columns(np.arange(count) if active_dims is None else active_dims)
    sizes = (
        one_each(v, name, len(active), "input")
        for v, name in [(lengthscales, "lengthscales"), (periods, "periods")]
    )
    parts = [PeriodicInput(1.0, *fields) for fields in zip(*sizes, active, strict=True)]
    return (Product.of(*parts) if len(parts) > 1 else parts[0]).scaled(
        finite_number(variance, "variance")
    )


def Polynomial(
    variance: float,
    degree: int,
    offset: float = 1.0,
    lengthscales: ArrayLike = 1.0,
    centre: ArrayLike = 0.0,
    active_dims: ArrayLike | None = None,
) -> AnyKernel:
    """variance * (offset + sum_j (x_j - centre_j) (x'_j - centre_j) / lengthscales_j^2)^degree."""
    linear = Linear(1.0, lengthscales, centre, active_dims)
    base = linear + Constant(offset) if finite_number(offset, "offset") else linear
    power = Product.of(*[base] * whole_number(degree, "degree", 16))
    return power.scaled(finite_number(variance, "variance"))


class _SummedSections(Sections):
    """Each part keeps its own fast way to sum over the data."""

    def __init__(self, parts: list[Sections]) -> None:
        self._parts = parts

    def values(self, points: Array) -> Ball:
        return _total([part.values(points) for part in self._parts])

    def jets(self, points: Array, order: int) -> Ball:
        return _total([part.jets(points, order) for part in self._parts])

    def series(self, weights: Array, order: int) -> Series:
        each = [part.series(weights, order) for part in self._parts]
        return lambda points: _total([series(points) for series in each])


def _total(parts: list[Ball]) -> Ball:
    return sum(parts[1:], parts[0])


def _series_product(first: Ball, second: Ball, variables: int, order: int) -> Ball:
    """The truncated product of power series whose coefficients lie along the first axis."""
    if not order:
        return first * second
    table = product_table(variables, order, order, order)
    pairs = first[table.left] * second[table.right]
    return (table.collect @ pairs.reshape(len(table.left), -1)).reshape(-1, *pairs.shape[1:])
