"""Ball arithmetic on Arb, which assumes nothing about BLAS or NumPy's elementary functions."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Self, cast

import numpy as np
from flint import arb, arb_mat, ctx
from numpy.typing import ArrayLike, NDArray

from gpverify.arithmetic.ball import Ball, Increasing, Operand, Rearrangement, require_default_mode
from gpverify.arithmetic.monomials import Monomials
from gpverify.arrays import Array

PRECISION_BITS = 96

Entries = NDArray[np.object_]


class ArbBall(Ball):
    """Balls as an object array of `flint.arb`."""

    __slots__ = ("entries",)

    def __init__(self, entries: Any) -> None:
        self.entries: Entries = np.asarray(entries, dtype=object)

    @classmethod
    @contextmanager
    def active(cls) -> Iterator[object]:
        require_default_mode()
        with ctx.workprec(PRECISION_BITS), np.errstate(all="ignore"):
            yield None

    @classmethod
    def exact(cls, values: ArrayLike) -> Self:
        floats = np.asarray(values, dtype=np.float64)
        # An infinity comes from an overflow. To Arb it would be exact, and 1 / inf would be 0.
        return cls(_each(arb, np.where(np.isfinite(floats), floats, np.nan)))

    @classmethod
    def concatenate(cls, parts: Sequence[Ball], axis: int = 0) -> Self:
        return cls(np.concatenate([_entries(part) for part in parts], axis))

    @property
    def shape(self) -> tuple[int, ...]:
        return self.entries.shape

    def rearranged(self, rearrange: Rearrangement) -> Self:
        return type(self)(rearrange(self.entries))

    def estimate(self) -> Array:
        return self.entries.astype(np.float64)

    def upper(self) -> Array:
        return _rounded_up(_each(arb.upper, self.entries))

    def magnitude(self) -> Array:
        return _rounded_up(_each(arb.abs_upper, self.entries))

    def widened(self, radius: Array) -> Self:
        return type(self)(self.entries + _entries(radius) * arb(0, 1))

    def __neg__(self) -> Self:
        return type(self)(-self.entries)

    def __add__(self, other: Operand) -> Self:
        return type(self)(self.entries + _entries(other))

    def __mul__(self, other: Operand) -> Self:
        return type(self)(self.entries * _entries(other))

    def __matmul__(self, other: Ball | Array) -> Self:
        return type(self)(_matmul(self.entries, _entries(other)))

    def __rmatmul__(self, other: Array) -> Self:
        return type(self)(_matmul(_entries(other), self.entries))

    def reciprocal(self) -> Self:
        return type(self)(1 / self.entries)

    def inner(self, other: Ball) -> Self:
        left, right = np.moveaxis(self.entries, 0, -1), np.moveaxis(_entries(other), 0, -1)
        return type(self)(left * right).sum(-1)

    def sum(self, axis: int = 0) -> Self:
        return type(self)(self.entries.sum(axis, initial=cast(Any, arb(0))))

    def exp(self) -> Self:
        return type(self)(_each(arb.exp, self.entries))

    def increasing(self, name: Increasing) -> Self:
        function = getattr(arb, name.replace("arc", "a"))

        def between_ends(entry: arb) -> arb:
            if not entry.is_finite():  # Arb would bound a bounded function even then
                return arb("nan")
            return cast(arb, function(entry.lower()).union(function(entry.upper())))

        return type(self)(_each(between_ends, self.entries))

    def sin(self) -> Self:
        return type(self)(_each(arb.sin, self.entries) + self.entries * 0)  # keeps what is unknown

    def cos(self) -> Self:
        return type(self)(_each(arb.cos, self.entries) + self.entries * 0)

    @classmethod
    def pi(cls) -> Self:
        return cls(arb.pi())

    def sqrt(self) -> Self:
        return type(self)(_each(lambda entry: entry.nonnegative_part().sqrt(), self.entries))

    def monomials(self, basis: Monomials) -> Self:
        return type(self)(basis.evaluate(self.entries, arb(1)))


def _each(function: Callable[[Any], Any], values: NDArray[Any]) -> Entries:
    return np.asarray(np.frompyfunc(function, 1, 1)(values), dtype=object)


def _entries(operand: Any) -> Entries:
    return (operand if isinstance(operand, ArbBall) else ArbBall.exact(operand)).entries


def _rounded_up(points: Entries) -> Array:
    nearby = points.astype(np.float64)
    above = np.where(_each(arb.is_zero, points).astype(bool), 0, np.nextafter(nearby, np.inf))
    return np.where(np.isfinite(nearby), above, np.nan)


def _matmul(left: Entries, right: Entries) -> Entries:
    """`numpy.matmul`, by Arb's fast matrix product where the right side is not a stack."""
    if right.ndim > 2:
        return cast(Entries, left @ right)
    terms = len(right)
    rows = arb_mat(left.size // terms, terms, left.ravel().tolist())
    product = rows * arb_mat(terms, right.size // terms, right.ravel().tolist())
    entries = np.fromiter(product.entries(), dtype=object)
    return entries.reshape(left.shape[:-1] + right.shape[1:])
