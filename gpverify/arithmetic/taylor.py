"""Taylor models: polynomials with ball coefficients that enclose functions over boxes."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np

from gpverify.arithmetic.ball import Arithmetic, Ball, Operand
from gpverify.arithmetic.boxes import Boxes
from gpverify.arithmetic.monomials import Monomials, ProductTable, product_table
from gpverify.arrays import Array

_TINY = 2.0**-300  # keeps hints that are used as divisors positive
_FEW_PAIRS = 8192  # below this, copying the factors costs less than further calls


@dataclass(frozen=True, eq=False)
class TaylorModel:
    """Functions of t in [-1, 1]^variables, which stands for the point centre + radius * t.

    At each t, the function's value lies in sum_a coefficients[..., a, box] t^a. The remainder
    is part of the constant's radius. Leading axes index a vector or matrix of functions.
    A ball, array or float operand has shape (..., boxes) and is constant on each box.
    """

    coefficients: Ball
    variables: int
    degree: int
    order: int  # products keep the terms up to this degree and bound the rest
    identity_of: Boxes | None = None  # set when these are the coordinates of those boxes

    __array_ufunc__ = None

    @classmethod
    def coordinates(cls, boxes: Boxes, arithmetic: Arithmetic, order: int) -> TaylorModel:
        """The vector x over each box."""
        slopes = np.eye(boxes.dimension)[:, :, None] * boxes.radii.T
        terms = np.concatenate([boxes.centres.T[:, None], slopes], 1)
        return cls(arithmetic.exact(terms), boxes.dimension, 1, order, boxes)

    @classmethod
    def from_series(cls, series: Ball, boxes: Boxes, order: int) -> TaylorModel:
        """The polynomial sum_a series[..., a, box] (x - centre)^a, of degree `order`."""
        scales = series.exact(boxes.radii.T).monomials(Monomials.up_to(boxes.dimension, order))
        return cls(series * scales, boxes.dimension, order, order)

    @classmethod
    def of_gradient(cls, series: Ball, boxes: Boxes, order: int) -> TaylorModel:
        """The gradient of such a polynomial, whose own degree is `order` + 1."""
        terms, wider = (Monomials.up_to(boxes.dimension, degree) for degree in (order, order + 1))
        raised = np.stack(
            [wider.find(terms.exponents + e) for e in np.eye(boxes.dimension, dtype=np.intp)]
        )
        return cls.from_series(series[raised] * (terms.exponents.T[..., None] + 1.0), boxes, order)

    @staticmethod
    def stack(parts: Sequence[TaylorModel]) -> TaylorModel:
        """A vector of models."""
        highest = max(parts, key=lambda part: part.degree)
        padded = [
            p if p.degree == highest.degree else highest.zero(highest.degree) + p for p in parts
        ]
        return highest._with(highest.coefficients.stack([part.coefficients for part in padded]))

    def zero(self, degree: int = 0) -> TaylorModel:
        """The function zero, in this model's shape."""
        *leading, _, boxes = self.coefficients.shape
        terms = len(Monomials.up_to(self.variables, degree))
        return self._with(self.coefficients.exact(np.zeros((*leading, terms, boxes))), degree)

    @property
    def basis(self) -> Monomials:
        return Monomials.up_to(self.variables, self.degree)

    @property
    def constant(self) -> Ball:
        """The values at the boxes' centres, with the remainder."""
        return self.coefficients[..., 0, :]

    def __getitem__(self, index: Any) -> TaylorModel:
        """Index the leading axes."""
        return self._with(self.coefficients[index])

    def on(self, chosen: Any) -> TaylorModel:
        """The same functions over the chosen boxes only."""
        boxes = None if self.identity_of is None else self.identity_of[chosen]
        terms = self.coefficients[..., chosen]
        return TaylorModel(terms, self.variables, self.degree, self.order, boxes)

    def __neg__(self) -> TaylorModel:
        return self._with(-self.coefficients)

    def __add__(self, other: TaylorModel | Operand) -> TaylorModel:
        if not isinstance(other, TaylorModel):
            return self._with_first((self.constant + other)[..., None, :])
        if self.degree == other.degree:
            return self._with(self.coefficients + other.coefficients)
        if self.degree < other.degree:
            return other + self
        return self._with_first(self.coefficients[..., : len(other.basis), :] + other.coefficients)

    def __sub__(self, other: TaylorModel | Operand) -> TaylorModel:
        return self + -other

    def __mul__(self, other: TaylorModel | Operand) -> TaylorModel:
        if isinstance(other, TaylorModel):
            if not self.degree or not other.degree:
                return self * other.constant if self.degree else other * self.constant
            return self[None].dot(other[None])
        factor = other if isinstance(other, Ball) else np.asarray(other)
        return self._with(self.coefficients * (factor[..., None, :] if factor.shape else factor))

    def __rmatmul__(self, matrix: Array) -> TaylorModel:
        """An exact matrix times a vector of models."""
        length, *rest = self.coefficients.shape
        return self._with((matrix @ self.coefficients.reshape(length, -1)).reshape(-1, *rest))

    def dot(self, other: TaylorModel) -> TaylorModel:
        """The sum of products along the first axis."""
        table = product_table(self.variables, self.degree, other.degree, self.order)
        products = paired(
            table, self.coefficients, other.coefficients, type(self.coefficients).inner
        )
        degree = self.degree + other.degree
        product = self._with(table.collect @ products, min(degree, self.order))
        if degree <= self.order:
            return product
        dropped = np.add.outer(range(self.degree + 1), range(other.degree + 1)) > self.order
        pairs = self._sizes().inner(dropped.astype(float) @ other._sizes())
        return product.widened(pairs.sum(-2).upper())

    def truncated(self, order: int) -> TaylorModel:
        """With exactly the terms up to this order, and the higher ones in the remainder."""
        kept = len(Monomials.up_to(self.variables, order))
        if self.degree <= order:
            return replace(self + self.zero(order), order=order)
        rest = self.coefficients.exact(self.coefficients[..., kept:, :].magnitude()).sum(-2)
        return TaylorModel(self.coefficients[..., :kept, :], self.variables, order, order).widened(
            rest.upper()
        )

    def widened(self, remainder: Array) -> TaylorModel:
        """Enclose every function that is within `remainder` of this one."""
        return self._with_first(self.constant.widened(remainder)[..., None, :])

    def parted(self) -> tuple[TaylorModel, Array]:
        """A model with an exact constant, and how far these functions are from one in it."""
        centres = self.constant.estimate()
        bare = self._with_first(self.coefficients.exact(centres)[..., None, :])
        return bare, (self.constant - centres).magnitude()

    def through(self, expand: Callable[[Boxes], TaylorModel]) -> TaylorModel:
        """g of this vector, where `expand(boxes)` is a model of g over given boxes."""
        if self.identity_of is not None:
            return expand(self.identity_of)
        ranges = Boxes(self.lower().T - _TINY, self.upper().T + _TINY)
        outer = expand(ranges)
        inner = (self - ranges.centres.T) * self.coefficients.exact(ranges.radii.T).reciprocal()
        # Horner's rule: each monomial is its parent times one variable, highest degrees first.
        terms = [
            inner[0].zero() + outer.coefficients[..., index, :] for index in range(len(outer.basis))
        ]
        for index in range(len(terms) - 1, 0, -1):
            parent, axis = outer.basis.parents[index - 1], outer.basis.axes[index]
            terms[parent] = terms[parent] + terms[index] * inner[axis]
        return terms[0]

    def upper(self) -> Array:
        """An upper bound over each box.

        Since |t^a| <= sum_i (a_i / |a|) t_i^2 for |a| >= 2, the polynomial is at most a sum of
        parabolas l t + q t^2, and each is at most max(q + d, 0) + l^2 / (4 d) for any d > 0.
        """
        exact, first = self.coefficients.exact, self.variables + 1
        slopes = self.coefficients[..., 1:first, :].magnitude()
        if self.degree < 2:
            return (self.constant + exact(slopes).sum(-2)).upper()
        squares, shares = _parabola_tables(self.variables, self.degree)
        higher = self.coefficients[..., first:, :]
        curvatures = (higher[..., squares, :] + shares @ exact(higher.magnitude())).upper()
        hints = np.maximum(np.maximum(slopes / 2, -curvatures), _TINY)
        ends = np.maximum((exact(curvatures) + hints).upper(), 0)
        return (
            self.constant + (exact(slopes) * slopes / (exact(hints) * 4.0) + ends).sum(-2)
        ).upper()

    def lower(self) -> Array:
        """A lower bound over each box."""
        return -(-self).upper()

    def range(self) -> Ball:
        """Balls that hold every value on each box."""
        return self.constant.widened(self._sizes()[..., 1:, :].sum(-2).upper())

    def above_absolute(self) -> TaylorModel:
        """A model of a function >= |f|: the chord of |.| over the range of f."""
        low, high = self.lower(), self.upper()
        slope = np.clip((high + low) / (abs(high) + abs(low)), -1, 1)
        one = self.coefficients.exact(1.0)
        offset = np.maximum(((one - slope) * high).upper(), ((one + slope) * -low).upper())
        return self * slope + offset

    def above_root(self) -> TaylorModel:
        """A model of a function >= sqrt(f), for f >= 0: a tangent, f / (2 s) + s / 2."""
        first = self.variables + 1
        sizes = self.coefficients.magnitude()
        touch: Array = np.sqrt(sizes[..., 0, :] + sizes[..., first:, :].sum(-2) / 4) + _TINY
        return self * self.coefficients.exact(2 * touch).reciprocal() + touch / 2

    def _sizes(self) -> Ball:
        """For each degree, a bound on the sum of the absolute values of its terms."""
        members: Array = np.eye(self.degree + 1)[:, self.basis.degrees]
        return members @ self.coefficients.exact(self.coefficients.magnitude())

    def _with(self, coefficients: Ball, degree: int | None = None) -> TaylorModel:
        degree = self.degree if degree is None else degree
        return TaylorModel(coefficients, self.variables, degree, self.order)

    def _with_first(self, first: Ball) -> TaylorModel:
        """Replace the first coefficients, broadcasting the others to their leading axes."""
        rest = self.coefficients[..., first.shape[-2] :, :]
        shape = first.shape[:-2] + rest.shape[-2:]
        if shape != rest.shape:
            rest = rest.rearranged(lambda entries: np.broadcast_to(entries, shape))
        return self._with(first.concatenate([first, rest], -2))


def paired(
    table: ProductTable, first: Ball, second: Ball, product: Callable[[Ball, Ball], Ball]
) -> Ball:
    """The products of the table's pairs of terms, for coefficients as (..., terms, boxes)."""
    if len(table.left) * first.shape[-1] < _FEW_PAIRS:
        return product(first[..., table.left, :], second[..., table.right, :])
    runs = [product(first[..., a, None, :], second[..., None, b, :]) for a, b in table.runs]
    return first.concatenate([r.reshape(*r.shape[:-3], -1, r.shape[-1]) for r in runs], -2)


@cache
def _parabola_tables(variables: int, degree: int) -> tuple[Any, Array]:
    """Among the terms above degree 1: where each t_i^2 is, and the others' shares, rounded up."""
    exponents = Monomials.up_to(variables, degree).exponents[variables + 1 :]
    degrees = exponents.sum(1)
    is_square = (degrees == 2) & (exponents.max(1) == 2)
    shares = np.nextafter(exponents.T / degrees, np.inf) * (exponents.T > 0) * ~is_square
    return np.flatnonzero(is_square), shares
