"""Derivatives of smooth formulas, and polynomial formulas in exact rationals."""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from flint import fmpq, fmpz

from gpverify.errors import InputError
from gpverify.expressions.formula import FUNCTIONS, MOST_NODES, Formula

_ZERO, _ONE = Formula.number(0.0), Formula.number(1.0)
_HIGHEST_DEGREE = 24
_MOST_TERMS, _MOST_BITS = 200_000, 65_536
_LARGEST_PRODUCT, _MOST_WORK = 40_000_000, 5_000_000_000


def derivative(formula: Formula, variable: int) -> Formula:
    if formula.op not in (*FUNCTIONS, "number", "pi", "variable", "sum", "product", "power"):
        raise InputError(f"a Lyapunov function must be smooth, so it cannot use {formula.op}")
    inner = [derivative(each, variable) for each in formula.args]
    if variable not in formula.variables:
        return _ZERO
    if formula.op == "variable":
        return _ONE
    if formula.op == "sum":
        return Formula("sum", tuple(each for each in inner if each != _ZERO))
    if formula.op == "product":
        factors = formula.args
        if len(factors) * sum(each != _ZERO for each in inner) > MOST_NODES:
            raise InputError(f"a formula's derivative is limited to {MOST_NODES} nodes")
        terms = [
            (*factors[:i], each, *factors[i + 1 :]) for i, each in enumerate(inner) if each != _ZERO
        ]
        return Formula("sum", tuple(Formula("product", term) for term in terms))
    return outer_derivative(formula) * inner[0]


def outer_derivative(formula: Formula) -> Formula:
    x = formula.args[0]
    match formula.op:
        case "power":
            lower = Formula("power", (x,), index=formula.index - 1) if formula.index > 1 else _ONE
            return Formula.number(float(formula.index)) * lower
        case "exp":
            return formula
        case "log":
            return Formula("reciprocal", (x,))
        case "sqrt":
            return Formula.number(0.5) * Formula("reciprocal", (formula,))
        case "sin":
            return Formula("cos", (x,))
        case "cos":
            return -Formula("sin", (x,))
        case "tan":
            return _ONE + formula * formula
        case "tanh":
            return _ONE + -(formula * formula)
        case "atan":
            return Formula("reciprocal", (_ONE + Formula("power", (x,), index=2),))
    return -(formula * formula)


def bits_of(numbers: Sequence[fmpq], most: int) -> int:
    """About the longest's length over their common denominator, or else a number above `most`."""
    common = fmpz(1)
    for denominator in {each.q for each in numbers}:
        if (common := common.lcm(denominator)).bit_length() > most:
            break
    return int(common.bit_length() + max((each.p.bit_length() for each in numbers), default=0))


@dataclass
class Polynomials:
    """An algebra of FLINT's rational polynomials. It raises `InputError` for anything else.

    A short formula can expand beyond any memory, so each instance has a budget of `work`.
    """

    context: Any
    highest_degree: int = _HIGHEST_DEGREE
    work: int = _MOST_WORK

    def constant(self, value: Fraction | None) -> Any:
        if value is None:
            raise InputError("pi is not rational")
        return self.context.constant(fmpq(value.numerator, value.denominator))

    def add(self, first: Any, second: Any) -> Any:
        self._spend(first, second, 0)
        return first + second

    def multiply(self, first: Any, second: Any) -> Any:
        if first.total_degree() + second.total_degree() > self.highest_degree:
            raise InputError(f"a polynomial's degree is limited to {self.highest_degree}")
        self._spend(first, second, len(first) * len(second))
        return first * second

    def negate(self, value: Any) -> Any:
        return -value

    def function(self, name: str, value: Any) -> Any:
        raise InputError(f"{name} is no polynomial")

    def maximum(self, first: Any, second: Any) -> Any:
        raise InputError("a maximum is no polynomial")

    def _spend(self, first: Any, second: Any, pairs: int) -> None:
        """In about nanoseconds: for reading the terms, and for multiplying `pairs` of them."""
        terms = len(first) + len(second)
        if terms <= _MOST_TERMS:
            words = sum(bits_of(each.coeffs(), _MOST_BITS) for each in (first, second)) // 64
            self.work -= (pairs + 20 * (terms + 10)) * (100 + words**2 // 4)
            if self.work > 0 and 64 * words < _MOST_BITS and pairs * (4 + words) < _LARGEST_PRODUCT:
                return
        raise InputError("the polynomials have too many terms or digits to be expanded exactly")
