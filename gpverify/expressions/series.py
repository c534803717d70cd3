"""Derivatives of any order in one variable, as truncated power series over another algebra."""

import math
from dataclasses import dataclass
from fractions import Fraction
from functools import reduce
from typing import Generic

from gpverify.errors import InputError
from gpverify.expressions.calculus import outer_derivative
from gpverify.expressions.formula import Algebra, Formula, Value


def derivatives_of(formula: Formula, at: Value, order: int, algebra: Algebra[Value]) -> list[Value]:
    """The formula of one variable, and its derivatives up to that order."""
    terms = formula.evaluate([[at, algebra.constant(Fraction(1))]], _Series(algebra, order + 1))
    terms = terms + [algebra.constant(Fraction(0))] * order
    return [
        algebra.multiply(term, algebra.constant(Fraction(math.factorial(power))))
        for power, term in enumerate(terms[: order + 1])
    ]


@dataclass(frozen=True)
class _Series(Generic[Value]):
    """Lists of Taylor coefficients, right up to `length`. Those that a list lacks are zero."""

    base: Algebra[Value]
    length: int

    def constant(self, value: Fraction | None) -> list[Value]:
        return [self.base.constant(value)]

    def add(self, first: list[Value], second: list[Value]) -> list[Value]:
        shared = list(map(self.base.add, first, second))
        return shared + first[len(shared) :] + second[len(shared) :]

    def multiply(self, first: list[Value], second: list[Value]) -> list[Value]:
        return [
            reduce(
                self.base.add,
                (
                    self.base.multiply(term, second[power - index])
                    for index, term in enumerate(first)
                    if 0 <= power - index < len(second)
                ),
            )
            for power in range(min(len(first) + len(second) - 1, self.length))
        ]

    def negate(self, value: list[Value]) -> list[Value]:
        return list(map(self.base.negate, value))

    def function(self, name: str, value: list[Value]) -> list[Value]:
        """f(x) is f(x_0) plus the integral of f'(x) x', which needs one term less."""
        head = self.base.function(name, value[0])
        if len(value) == 1 or self.length == 1:
            return [head]
        shorter = _Series(self.base, self.length - 1)
        outer = outer_derivative(Formula(name, (Formula.variable(0),))).evaluate([value], shorter)
        inner = [self._times(term, Fraction(power)) for power, term in enumerate(value)][1:]
        rates = shorter.multiply(outer, inner)
        return [
            head,
            *(self._times(rate, Fraction(1, 1 + power)) for power, rate in enumerate(rates)),
        ]

    def maximum(self, first: list[Value], second: list[Value]) -> list[Value]:
        raise InputError("a reference must be smooth, so it cannot use abs, max, min or clip")

    def _times(self, value: Value, factor: Fraction) -> Value:
        return value if factor == 1 else self.base.multiply(value, self.base.constant(factor))
