"""The ball-array interface that every enclosure is written against.

The contract: if each operand's true value lies in its ball, the true result lies in the result.
A plain float or array operand is an exact number. An entry about which nothing is known gives
NaN or an infinity from `upper` and `lower`, so callers test `upper() < 0`, never `not ... >= 0`.
"""

from __future__ import annotations

import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gpverify.arithmetic.monomials import Monomials
from gpverify.arrays import Array, Mask
from gpverify.errors import RoundingModeError

Increasing = Literal["log", "log1p", "arctan", "tanh"]
Rearrangement = Callable[[NDArray[Any]], NDArray[Any]]


class Ball(ABC):
    """An array of intervals, with NumPy's indexing and broadcasting."""

    __slots__ = ()
    __array_ufunc__ = None  # makes `array * ball` call `ball.__rmul__`

    @classmethod
    @abstractmethod
    def active(cls) -> AbstractContextManager[object]:
        """The context that a thread enters before it computes with this arithmetic."""

    @classmethod
    @abstractmethod
    def exact(cls, values: ArrayLike) -> Self:
        """Balls around float64 numbers."""

    @classmethod
    @abstractmethod
    def concatenate(cls, parts: Sequence[Ball], axis: int = 0) -> Self:
        """As `numpy.concatenate`."""

    @property
    @abstractmethod
    def shape(self) -> tuple[int, ...]: ...

    @abstractmethod
    def rearranged(self, rearrange: Rearrangement) -> Self:
        """Apply a function that only moves, drops or repeats entries."""

    @abstractmethod
    def estimate(self) -> Array:
        """Floats near the true values. They guide heuristics and prove nothing."""

    @abstractmethod
    def upper(self) -> Array:
        """Floats at or above every true value."""

    @abstractmethod
    def magnitude(self) -> Array:
        """Floats at or above every true absolute value."""

    @abstractmethod
    def widened(self, radius: Array) -> Self:
        """Enclose x + e for every |e| <= |radius|."""

    @abstractmethod
    def __neg__(self) -> Self: ...

    @abstractmethod
    def __add__(self, other: Operand) -> Self: ...

    @abstractmethod
    def __mul__(self, other: Operand) -> Self: ...

    @abstractmethod
    def __matmul__(self, other: Ball | Array) -> Self: ...

    @abstractmethod
    def __rmatmul__(self, other: Array) -> Self: ...

    @abstractmethod
    def reciprocal(self) -> Self:
        """1 / x. Nothing is known where the ball holds zero."""

    @abstractmethod
    def inner(self, other: Ball) -> Self:
        """The sum of products along the first axis, which has one length in both."""

    @abstractmethod
    def sum(self, axis: int = 0) -> Self: ...

    @abstractmethod
    def exp(self) -> Self: ...

    @abstractmethod
    def increasing(self, name: Increasing) -> Self:
        """An increasing function. Nothing is known where the ball leaves its domain."""

    @abstractmethod
    def sin(self) -> Self: ...

    @abstractmethod
    def cos(self) -> Self: ...

    @classmethod
    @abstractmethod
    def pi(cls) -> Self: ...

    @abstractmethod
    def sqrt(self) -> Self:
        """The root of max(x, 0), for quantities that are known not to be negative."""

    @abstractmethod
    def monomials(self, basis: Monomials) -> Self:
        """Each monomial of the variables along the first axis."""

    def majorant(self, basis: Monomials, sizes: Array) -> Array:
        """Floats at or above sum_a sizes_a |x^a|, for sizes that are not negative."""
        return (sizes[None] @ self.exact(self.magnitude()).monomials(basis))[0].upper()

    def lower(self) -> Array:
        """Floats at or below every true value."""
        return -(-self).upper()

    @classmethod
    def between(cls, low: Array | float, high: Array | float) -> Self:
        """Balls that hold both ends."""
        return (cls.exact(high) - low) * cls.exact(0.5).widened(np.array(0.5)) + low

    @classmethod
    def enclosing(cls, ball: Ball) -> Self:
        """The same balls in this arithmetic. Their own must be active."""
        if isinstance(ball, cls):
            return ball
        return cls.exact(ball.estimate()).widened((ball - ball.estimate()).magnitude())

    @classmethod
    def stack(cls, parts: Sequence[Ball]) -> Self:
        """Join equal shapes along a new first axis."""
        return cls.concatenate([part[None] for part in parts])

    def log(self) -> Self:
        return self.increasing("log")

    def log1p(self) -> Self:
        return self.increasing("log1p")

    def arctan(self) -> Self:
        return self.increasing("arctan")

    def tanh(self) -> Self:
        return self.increasing("tanh")

    def where(self, condition: Mask, otherwise: Ball) -> Self:
        """These balls where the condition holds, and elsewhere the others, of the same shape."""
        both = self.stack([self, otherwise])
        return both.rearranged(lambda entries: np.where(condition, entries[0], entries[1]))

    def reshape(self, *shape: int) -> Self:
        return self.rearranged(lambda entries: entries.reshape(shape))

    def transpose(self, *axes: int) -> Self:
        return self.rearranged(lambda entries: entries.transpose(*axes))

    def __getitem__(self, index: Any) -> Self:
        return self.rearranged(lambda entries: entries[index])

    def __radd__(self, other: Operand) -> Self:
        return self + other

    def __sub__(self, other: Operand) -> Self:
        return self + -other

    def __rsub__(self, other: Operand) -> Self:
        return -self + other

    def __rmul__(self, other: Operand) -> Self:
        return self * other

    def __truediv__(self, other: Operand) -> Self:
        return self * (other if isinstance(other, Ball) else self.exact(other)).reciprocal()

    def __bool__(self) -> bool:
        raise TypeError("a ball has no truth value; compare its upper() or lower()")


Operand = Ball | Array | float
Arithmetic = type[Ball]


def require_default_mode() -> None:
    """This thread must round to nearest and keep subnormal numbers.

    Arb needs that too, since boxes and stored numbers are floats.
    """
    one, small, least_normal = 1.0, 2.0**-55, sys.float_info.min
    if one + small != one or one - small != one or least_normal / 2 * 2 != least_normal:
        raise RoundingModeError(
            "a library in this process has changed the rounding mode or flushes subnormal "
            "numbers to zero; run gpverify in a process that does not load it"
        )


def apply(name: str, values: Any) -> Any:
    """A function by its NumPy name, of balls or plain floats, so that one formula serves both."""
    return getattr(values, name)() if isinstance(values, Ball) else getattr(np, name)(values)
