"""Intervals by their ends, which may be infinite, so that a formula can be bounded for all time."""

from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from gpverify.arithmetic import Arithmetic, Ball
from gpverify.arrays import Array
from gpverify.expressions.algebras import constant_ball

_LIMITS = {"exp": (0, np.inf), "log": (-np.inf, np.inf), "tanh": (-1, 1), "atan": (-1.5708, 1.5708)}


class Range(NamedTuple):
    """Real numbers between the ends. An end is NaN where there may be no number at all."""

    low: Array
    high: Array

    @staticmethod
    def of(ball: Ball) -> "Range":
        return Range(ball.lower(), ball.upper())

    def size(self) -> Array:
        return np.asarray(np.maximum(-self.low, self.high))


@dataclass(frozen=True)
class Ranges:
    """An algebra. It needs the arithmetic to be active."""

    arithmetic: Arithmetic

    def constant(self, value: Fraction | None) -> Range:
        if value is not None and abs(value) < 1e300 and Fraction(float(value)) == value:
            return Range(np.array(float(value)), np.array(float(value)))
        return Range.of(constant_ball(value, self.arithmetic))

    def add(self, first: Range, second: Range) -> Range:
        """A sum that rounds to zero is zero."""
        low, high = first.low + second.low, first.high + second.high
        return _outward(low, high, low == 0, high == 0)

    def multiply(self, first: Range, second: Range) -> Range:
        """An end of zero times an infinite one is zero, since the numbers themselves are finite."""
        lows, highs = [], []
        for one in first:
            for other in second:
                is_zero = ((one == 0) & ~np.isnan(other)) | ((other == 0) & ~np.isnan(one))
                product = np.where(is_zero, 0, one * other)
                is_floor = is_zero | ((product == 0) & ((one > 0) == (other > 0)))
                low, high = _outward(product, product, is_floor, is_zero)
                lows.append(low)
                highs.append(high)
        return Range(
            np.minimum.reduce(np.broadcast_arrays(*lows)),
            np.maximum.reduce(np.broadcast_arrays(*highs)),
        )

    def negate(self, value: Range) -> Range:
        return Range(-value.high, -value.low)

    def function(self, name: str, value: Range) -> Range:
        low, high = value
        unknown = np.where(low <= high, 0, np.nan)
        match name:
            case "reciprocal":
                unknown = np.where((low > 0) | (high < 0), 0, np.nan)
                return _outward(
                    1 / high + unknown, 1 / low + unknown, high == np.inf, low == -np.inf
                )
            case "sqrt":
                half = self.multiply(self.function("log", value), self.constant(Fraction(1, 2)))
                return self.function("exp", half)
            case "tan":
                secant = self.function("reciprocal", self.function("cos", value))
                return self.multiply(self.function("sin", value), secant)
            case "sin" | "cos":
                found = Range.of(getattr(self.arithmetic.between(low, high), name)())
                return Range(np.fmax(found.low, -1) + unknown, np.fmin(found.high, 1) + unknown)
            case "log":
                unknown = np.where(low > 0, unknown, np.nan)
        least, most = _LIMITS[name]
        # Each of these rises, so the lower end may be lowered to where nothing overflows.
        ends = np.minimum(low, 700 if name == "exp" else 1e300), high
        below, above = (
            getattr(self.arithmetic.exact(end), name.replace("atan", "arctan"))() for end in ends
        )
        return Range(
            np.fmax(below.lower(), least) + unknown, np.fmin(above.upper(), most) + unknown
        )

    def maximum(self, first: Range, second: Range) -> Range:
        return Range(np.maximum(first.low, second.low), np.maximum(first.high, second.high))


def _outward(low: Array, high: Array, is_low_exact: Array, is_high_exact: Array) -> Range:
    return Range(
        np.where(is_low_exact, low, np.nextafter(low, -np.inf)),
        np.where(is_high_exact, high, np.nextafter(high, np.inf)),
    )
