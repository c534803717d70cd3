"""Evaluating a formula in plain floats, in balls, with slopes, and in Taylor models."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import NamedTuple

import numpy as np
from flint import arb, fmpq

from gpverify.arithmetic import ArbBall, Arithmetic, Ball, Boxes, TaylorModel
from gpverify.arrays import Array, Mask
from gpverify.expressions.formula import Formula
from gpverify.expressions.functions import derivatives


def constant_ball(value: Fraction | None, arithmetic: Arithmetic) -> Ball:
    if value is None:
        return arithmetic.pi()
    with ArbBall.active():
        return arithmetic.enclosing(ArbBall(arb(fmpq(value.numerator, value.denominator))))


@dataclass(frozen=True)
class Floats:
    """Arrays of one shape. For simulation and hints."""

    shape: tuple[int, ...]

    def constant(self, value: Fraction | None) -> Array:
        return np.full(
            self.shape, np.pi if value is None else constant_ball(value, ArbBall).estimate()
        )

    def add(self, first: Array, second: Array) -> Array:
        return first + second

    def multiply(self, first: Array, second: Array) -> Array:
        return first * second

    def negate(self, value: Array) -> Array:
        return -value

    def function(self, name: str, value: Array) -> Array:
        with np.errstate(all="ignore"):
            return np.asarray(next(derivatives(name, value)))

    def maximum(self, first: Array, second: Array) -> Array:
        return np.asarray(np.maximum(first, second))


def values_at(formulas: Sequence[Formula], points: Array) -> Array:
    """In plain floats, as (points, formulas)."""
    values = [each.evaluate(list(points.T), Floats((len(points),))) for each in formulas]
    return np.reshape(values, (len(formulas), len(points))).T


class Sloped(NamedTuple):
    """Over each box: a function's values, and vectors s with f(x) - f(x') = s' (x - x')."""

    value: Ball  # (boxes,)
    slopes: Ball  # (variables, boxes)

    @staticmethod
    def stack(parts: "list[Sloped]") -> "Sloped":
        """A vector of functions, along a new first axis."""
        join = parts[0].value.stack
        return Sloped(join([part.value for part in parts]), join([part.slopes for part in parts]))

    def boxes(self) -> Boxes:
        """Boxes that hold a vector's values."""
        return Boxes(self.value.lower().T, self.value.upper().T)


@dataclass(frozen=True)
class Slopes:
    """Interval arithmetic with the chain rule. `zero` gives the shapes."""

    zero: Sloped

    def constant(self, value: Fraction | None) -> Sloped:
        return Sloped(
            self.zero.value + constant_ball(value, type(self.zero.value)), self.zero.slopes
        )

    def add(self, first: Sloped, second: Sloped) -> Sloped:
        return Sloped(first.value + second.value, first.slopes + second.slopes)

    def multiply(self, first: Sloped, second: Sloped) -> Sloped:
        slopes = first.slopes * second.value + second.slopes * first.value
        return Sloped(first.value * second.value, slopes)

    def negate(self, value: Sloped) -> Sloped:
        return Sloped(-value.value, -value.slopes)

    def function(self, name: str, value: Sloped) -> Sloped:
        result, slope = itertools.islice(derivatives(name, value.value), 2)
        return Sloped(result, value.slopes * slope + result * 0.0)  # no slope where no value

    def maximum(self, first: Sloped, second: Sloped) -> Sloped:
        """Where neither is the larger throughout, the result lies between the two."""
        gap = first.value - second.value
        is_first, is_second = gap.lower() >= 0, gap.upper() <= 0
        low, high = (
            np.maximum(*ends)
            for ends in [
                (first.value.lower(), second.value.lower()),
                (first.value.upper(), second.value.upper()),
            ]
        )
        value, share = gap.between(low, high), gap.between(0.0, 1.0)
        slopes = (first.slopes - second.slopes) * share + second.slopes
        return Sloped(
            first.value.where(is_first, second.value.where(is_second, value)),
            first.slopes.where(is_first, second.slopes.where(is_second, slopes)),
        )


def sloped_states(boxes: Boxes, arithmetic: Arithmetic) -> tuple[list[Sloped], Slopes]:
    """The coordinates over boxes, and their algebra."""
    exact, count = arithmetic.exact, boxes.dimension
    values = exact(boxes.centres.T).widened(np.where(boxes.low == boxes.high, 0, boxes.radii).T)
    identity = np.eye(count)[..., None].repeat(len(boxes), 2)
    algebra = Slopes(Sloped(exact(np.zeros(len(boxes))), exact(0 * identity[0])))
    return [Sloped(values[axis], exact(identity[axis])) for axis in range(count)], algebra


@dataclass(frozen=True)
class Models:
    """Scalar Taylor models of order 2. `zero` gives the shapes."""

    zero: TaylorModel

    def constant(self, value: Fraction | None) -> TaylorModel:
        return self.zero + constant_ball(value, type(self.zero.coefficients))

    def add(self, first: TaylorModel, second: TaylorModel) -> TaylorModel:
        return first + second

    def multiply(self, first: TaylorModel, second: TaylorModel) -> TaylorModel:
        return first * second

    def negate(self, value: TaylorModel) -> TaylorModel:
        return -value

    def function(self, name: str, value: TaylorModel) -> TaylorModel:
        """Taylor's formula with Lagrange's remainder, or the plain range where that is tighter."""
        centre = value.constant.estimate()
        offset = value - centre
        reach = offset.range().magnitude()
        at_centre = derivatives(name, value.constant.exact(centre))
        zeroth, first, second = itertools.islice(at_centre, 3)
        around = value.constant.exact(centre).widened(reach)
        whole, _, _, third = itertools.islice(derivatives(name, around), 4)
        remainder = (third * reach * reach * reach / 6.0).magnitude()
        expanded = ((offset * (second * 0.5) + first) * offset + zeroth).widened(remainder)
        flat = self.zero + whole
        is_tight = remainder < whole.upper() - whole.estimate()
        return _where(is_tight, expanded, flat)

    def maximum(self, first: TaylorModel, second: TaylorModel) -> TaylorModel:
        """second + max(gap, 0). That is at least s * gap for any s in [0, 1], and exceeds it by at
        most max((1 - s) high, -s low)."""
        gap = first - second
        low, high = gap.lower(), gap.upper()
        share = np.clip(high / (abs(high) + abs(low)), 0, 1)
        exact = gap.coefficients.exact
        excess = np.maximum(((1.0 - exact(share)) * high).upper(), (exact(share) * -low).upper())
        between = second + gap * share + gap.coefficients.between(0.0, excess)
        return _where(low >= 0, first, _where(high <= 0, second, between))


def _where(condition: Mask, chosen: TaylorModel, otherwise: TaylorModel) -> TaylorModel:
    both = TaylorModel.stack([chosen, otherwise])
    return replace(both, coefficients=both.coefficients[0].where(condition, both.coefficients[1]))
