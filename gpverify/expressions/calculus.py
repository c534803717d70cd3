"""Derivatives of smooth formulas, and polynomial formulas in exact rationals."""

from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from flint import fmpq

from gpverify.errors import InputError
from gpverify.expressions.formula import FUNCTIONS, Formula

_ZERO, _ONE = Formula.number(0.0), Formula.number(1.0)
_HIGHEST_DEGREE = 24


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


@dataclass(frozen=True)
class Polynomials:
    """An algebra of FLINT's rational polynomials. It raises `InputError` for anything else."""

    context: Any

    def constant(self, value: Fraction | None) -> Any:
        if value is None:
            raise InputError("pi is not rational")
        return self.context.constant(fmpq(value.numerator, value.denominator))

    def add(self, first: Any, second: Any) -> Any:
        return first + second

    def multiply(self, first: Any, second: Any) -> Any:
        if first.total_degree() + second.total_degree() > _HIGHEST_DEGREE:
            raise InputError(f"a polynomial's degree is limited to {_HIGHEST_DEGREE}")
        return first * second

    def negate(self, value: Any) -> Any:
        return -value

    def function(self, name: str, value: Any) -> Any:
        raise InputError(f"{name} is no polynomial")

    def maximum(self, first: Any, second: Any) -> Any:
        raise InputError("a maximum is no polynomial")
