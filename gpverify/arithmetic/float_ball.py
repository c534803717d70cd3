"""Midpoint-radius arithmetic in float64, with a-priori bounds on rounding.

Assumptions: +, -, *, / and sqrt follow IEEE 754; BLAS forms classical products, in any order and
with or without fused operations; NumPy's exp, log, log1p, sin, cos, arctan and tanh are within
`LIBRARY_ULPS` units in the last place.

Each radius is a formula in non-negative numbers, itself evaluated in floats. `_padded` repays
that evaluation's rounding with `_SLACK`, and all underflow with `_FLOOR`. Since no radius is
below `_FLOOR`, a term that underflows beside a radius is lost within the slack.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from typing import Any, Self, cast

import numpy as np
from numpy.typing import ArrayLike

from gpverify.arithmetic.ball import Ball, Increasing, Operand, Rearrangement, require_default_mode
from gpverify.arithmetic.monomials import Monomials
from gpverify.arrays import Array
from gpverify.errors import InputError

LIBRARY_ULPS = 4
_ULP = 2.0**-52  # bounds one operation's relative error, in any rounding direction
_FLOOR = 2.0**-400  # far above underflow, so that products of radii are not subnormal and slow
_SLACK = 1 + 2.0**-24
_LONGEST_SUM = 2**26  # what `_SLACK` covers
_BLOCK = 64  # long sums go block by block, which makes the error bound 64 + n/64 in place of n

Product = Callable[[Array, Array], Array]


class FloatBall(Ball):
    """Balls as two float64 arrays of one shape."""

    __slots__ = ("middle", "radius")

    def __init__(self, middle: Array, radius: Array) -> None:
        self.middle, self.radius = middle, radius

    @classmethod
    def active(cls) -> AbstractContextManager[object]:
        require_default_mode()
        return np.errstate(all="ignore")

    @classmethod
    def exact(cls, values: ArrayLike) -> Self:
        middle = np.asarray(values, dtype=np.float64)
        return cls(middle, np.full(middle.shape, _FLOOR))

    @classmethod
    def concatenate(cls, parts: Sequence[Ball], axis: int = 0) -> Self:
        balls = cast(Sequence[FloatBall], parts)
        return cls(
            np.concatenate([ball.middle for ball in balls], axis),
            np.concatenate([ball.radius for ball in balls], axis),
        )

    @property
    def shape(self) -> tuple[int, ...]:
        return self.middle.shape

    def rearranged(self, rearrange: Rearrangement) -> Self:
        return type(self)(rearrange(self.middle), rearrange(self.radius))

    def estimate(self) -> Array:
        return self.middle

    def upper(self) -> Array:
        # An overflowed middle of -inf gives NaN here, as it must.
        return self.middle + (self.radius * _SLACK + abs(self.middle) * (2 * _ULP))

    def magnitude(self) -> Array:
        return (abs(self.middle) + self.radius) * (1 + 4 * _ULP)

    def widened(self, radius: Array) -> Self:
        total = self.radius + abs(radius)
        return self._padded(np.broadcast_to(self.middle, total.shape), total)

    def __neg__(self) -> Self:
        return type(self)(-self.middle, self.radius)

    def __add__(self, other: Operand) -> Self:
        addend, addend_radius = _parts(other)
        middle = self.middle + addend
        radius = abs(middle)
        radius *= _ULP
        radius += self.radius
        if addend_radius is not None:
            radius += addend_radius
        return self._padded(middle, radius)

    def __mul__(self, other: Operand) -> Self:
        return self._bilinear(np.multiply, other, 1)

    def __matmul__(self, other: Ball | Array) -> Self:
        terms = self.shape[-1]
        if len(other.shape) == 1:  # the weights cancel heavily, so these sums get the most care
            return self._bilinear(_pairwise_dot, other, 1 + _depth(terms).bit_length(), np.matmul)
        return self._bilinear(_blocked_matmul, other, _blocked_depth(terms), np.matmul)

    def __rmatmul__(self, other: Array) -> Self:
        depth = _blocked_depth(other.shape[-1])
        return self._bilinear(lambda a, b: _blocked_matmul(b, a), other, depth, lambda a, b: b @ a)

    def inner(self, other: Ball) -> Self:
        return self._bilinear(_inner, other, _depth(self.shape[0]))

    def sum(self, axis: int = 0) -> Self:
        errors = abs(self.middle) * (_depth(self.shape[axis]) * _ULP) + self.radius
        return self._padded(self.middle.sum(axis), errors.sum(axis))

    def reciprocal(self) -> Self:
        low, high = self.lower(), self.upper()
        unknown = np.where((low > 0) | (high < 0), 0.0, np.nan)
        return self._between(1 / high + unknown, 1 / low, 1)

    def sqrt(self) -> Self:
        # In a narrow ball, 1 - sqrt(1 - e) exceeds e / 2 by less than the slack.
        if (self.radius < self.middle * 2.0**-26).all():
            middle = np.sqrt(self.middle)
            return self._padded(middle, self.radius / middle / 2 + middle * _ULP)
        low, high = np.maximum(self.lower(), 0), np.maximum(self.upper(), 0)
        return self._between(np.sqrt(low), np.sqrt(high), 1)

    def exp(self) -> Self:
        if not (self.radius.max(initial=0) < 2.0**-26 and self.middle.min(initial=0) > -np.inf):
            return self._between(np.exp(self.lower()), np.exp(self.upper()), LIBRARY_ULPS)
        middle = np.exp(self.middle)
        radius = self.radius + LIBRARY_ULPS * _ULP  # e^r - 1 exceeds r by less than the slack
        radius *= middle
        return self._padded(middle, radius)

    def increasing(self, name: Increasing) -> Self:
        function = getattr(np, name)
        return self._between(function(self.lower()), function(self.upper()), LIBRARY_ULPS)

    def sin(self) -> Self:
        return self._wave(np.sin(self.middle))

    def cos(self) -> Self:
        return self._wave(np.cos(self.middle))

    @classmethod
    def pi(cls) -> Self:
        return cls.exact(np.pi).widened(np.array(2 * _ULP))

    def _wave(self, middle: Array) -> Self:
        """Neither has a slope or a value above 1. What is unknown stays unknown."""
        is_wide = (self.radius > 2) & np.isfinite(self.radius + middle)
        radius = np.where(is_wide, 1.0, self.radius) + LIBRARY_ULPS * _ULP
        return self._padded(np.where(is_wide, 0.0, middle), radius)

    def monomials(self, basis: Monomials) -> Self:
        """|(m + e)^a - m^a| <= (|m| + r)^a - |m|^a, and each side takes `degree` roundings."""
        reach = self.magnitude()
        middle, radius = basis.evaluate(self.middle), basis.evaluate(reach)
        radius *= 1 + 4 * (basis.degree + 1) * _ULP
        radius -= abs(middle)
        # A product that underflowed may since have been multiplied by large factors.
        radius += 2.0**-1000 * np.maximum(reach.max(0), 1) ** basis.degree
        return self._padded(middle, radius)

    def majorant(self, basis: Monomials, sizes: Array) -> Array:
        """Nothing cancels, so the slack repays every rounding but underflow."""
        reach = self.magnitude()
        underflow = 2.0**-1000 * np.maximum(reach.max(0), 1) ** basis.degree
        total = sizes @ basis.evaluate(reach) + sizes.sum() * underflow
        return np.asarray(total * _SLACK + _FLOOR)

    def _bilinear(
        self, product: Product, other: Operand, depth: int, rough_product: Product | None = None
    ) -> Self:
        """For sums of products in which each term is rounded at most `depth` times.

        The error is at most (depth * ulp * |a| + r_a) |b| + (|a| + r_a) r_b.
        """
        factor, factor_radius = _parts(other)
        rough_product = rough_product or product
        size = abs(self.middle)
        error = size * (depth * _ULP)
        error += self.radius
        radius = rough_product(error, abs(factor))
        if factor_radius is not None:
            size += self.radius
            radius += rough_product(size, factor_radius)
        return self._padded(product(self.middle, factor), radius)

    @classmethod
    def _between(cls, low: Array, high: Array, ulps: int) -> Self:
        """Enclose [low, high], where each end is itself off by at most `ulps`."""
        rounding = (abs(low) + abs(high)) * ((ulps + 1) * _ULP)
        return cls._padded(low / 2 + high / 2, abs(high - low) / 2 + rounding)

    @classmethod
    def _padded(cls, middle: Array, fresh_radius: Array) -> Self:
        fresh_radius *= _SLACK
        fresh_radius += _FLOOR
        return cls(middle, fresh_radius)


def _parts(operand: Any) -> tuple[Array, Array | None]:
    if isinstance(operand, FloatBall):
        return operand.middle, operand.radius
    return np.asarray(operand, dtype=np.float64), None


def _depth(terms: int) -> int:
    if terms > _LONGEST_SUM:
        raise InputError(f"a sum of {terms} terms is past the limit of {_LONGEST_SUM}")
    return terms


def _blocked_depth(terms: int) -> int:
    return terms if _depth(terms) <= 4 * _BLOCK else _BLOCK + math.ceil(terms / _BLOCK)


def _blocked_matmul(left: Array, right: Array) -> Array:
    terms = left.shape[-1]
    if right.ndim == 1:
        return _blocked_matmul(left, right[:, None])[..., 0]
    if _blocked_depth(terms) == terms:
        return left @ right
    total = left[..., :_BLOCK] @ right[..., :_BLOCK, :]
    for start in range(_BLOCK, terms, _BLOCK):
        block = slice(start, start + _BLOCK)
        total += left[..., block] @ right[..., block, :]
    return total


def _pairwise_dot(left: Array, vector: Array) -> Array:
    """Sums by folding in half, so that no term is added more than ceil(log2(terms)) times."""
    terms = np.moveaxis(left * vector, -1, 0)
    while (count := len(terms)) > 1:
        kept = (count + 1) // 2
        terms[: count - kept] += terms[kept:]
        terms = terms[:kept]
    return np.array(terms[0])


def _inner(left: Array, right: Array) -> Array:
    return cast(Array, np.einsum("i...,i...->...", left, right))
