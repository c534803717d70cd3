"""The tree, and its evaluation in any algebra."""

from __future__ import annotations

import re
from collections.abc import Sequence
from decimal import Decimal
from fractions import Fraction
from functools import cached_property, reduce
from typing import Protocol, TypeVar

from gpverify.digits import full
from gpverify.errors import InputError
from gpverify.records import Record

FUNCTIONS = ("exp", "log", "sqrt", "sin", "cos", "tan", "tanh", "atan", "reciprocal")
MOST_NODES, DEEPEST, HIGHEST_POWER = 10_000, 64, 64
_ARITIES = {
    "number": 0,
    "pi": 0,
    "variable": 0,
    "power": 1,
    "abs": 1,
    "max": 2,
    "min": 2,
    "clip": 3,
}
_RATIONAL = re.compile(r"-?[0-9]{1,400}(/[1-9][0-9]{0,399})?")

Value = TypeVar("Value")


class Algebra(Protocol[Value]):
    """What evaluation needs. Where a formula is undefined, nothing may be known of its value."""

    def constant(self, value: Fraction | None) -> Value:
        """A rational number, or pi for None."""

    def add(self, first: Value, second: Value) -> Value: ...

    def multiply(self, first: Value, second: Value) -> Value: ...

    def negate(self, value: Value) -> Value: ...

    def function(self, name: str, value: Value) -> Value:
        """One of `FUNCTIONS`."""

    def maximum(self, first: Value, second: Value) -> Value: ...


class Formula(Record, frozen=True, omit_defaults=True):
    """`op` of `args`. A number has its rational as `value`. A variable has its position as
    `index`, and a power its exponent."""

    op: str
    args: tuple[Formula, ...] = ()
    value: str = ""
    index: int = 0

    def __post_init__(self) -> None:
        arity = 1 if self.op in FUNCTIONS else _ARITIES.get(self.op)
        if len(self.args) != arity and not (self.op in ("sum", "product") and self.args):
            raise InputError(f"a formula cannot hold {self.op!r} with {len(self.args)} arguments")
        if not (_RATIONAL.fullmatch(self.value) if self.op == "number" else not self.value):
            raise InputError(f"{self.value[:40]!r} is not a formula's rational number")
        least, most = {"power": (1, HIGHEST_POWER), "variable": (0, MOST_NODES)}.get(
            self.op, (0, 0)
        )
        if not least <= self.index <= most:
            raise InputError(f"a formula's {self.op} cannot have the index {self.index}")
        if self.size > MOST_NODES or self.depth > DEEPEST:
            raise InputError(f"a formula is limited to {MOST_NODES} nodes and {DEEPEST} levels")

    @classmethod
    def number(cls, value: float | Fraction) -> Formula:
        """A float stands for the shortest decimal that names it, as the user typed it."""
        return cls(
            "number", value=str(Fraction(full(value)) if isinstance(value, float) else value)
        )

    @classmethod
    def variable(cls, index: int) -> Formula:
        return cls("variable", index=index)

    @cached_property
    def size(self) -> int:
        """Its nodes, where a power counts as the products that it stands for."""
        own = max(self.index - 1, 1) if self.op == "power" else 1
        return own + sum(each.size for each in self.args)

    @cached_property
    def depth(self) -> int:
        return 1 + max((each.depth for each in self.args), default=0)

    @cached_property
    def variables(self) -> frozenset[int]:
        own = [self.index] if self.op == "variable" else []
        return frozenset(own).union(*(each.variables for each in self.args))

    def __add__(self, other: Formula) -> Formula:
        return Formula("sum", (*(self.args if self.op == "sum" else (self,)), other))

    def __mul__(self, other: Formula) -> Formula:
        return Formula("product", (*(self.args if self.op == "product" else (self,)), other))

    def __neg__(self) -> Formula:
        if self.op == "number":
            return Formula.number(-Fraction(self.value))
        return Formula.number(Fraction(-1)) * self

    def substituted(self, variables: Sequence[Formula]) -> Formula:
        if self.op == "variable":
            return variables[self.index]
        return Formula(
            self.op, tuple(a.substituted(variables) for a in self.args), self.value, self.index
        )

    def evaluate(self, variables: Sequence[Value], algebra: Algebra[Value]) -> Value:
        values = (each.evaluate(variables, algebra) for each in self.args)
        if self.op in ("sum", "product"):  # one term at a time, since each can be a large array
            return reduce(algebra.add if self.op == "sum" else algebra.multiply, values)
        args = list(values)

        def minimum(first: Value, second: Value) -> Value:
            return algebra.negate(algebra.maximum(algebra.negate(first), algebra.negate(second)))

        match self.op:
            case "number" | "pi":
                return algebra.constant(Fraction(self.value) if self.value else None)
            case "variable":
                return variables[self.index]
            case "power":
                return reduce(algebra.multiply, args * self.index)
            case "abs":
                return algebra.maximum(args[0], algebra.negate(args[0]))
            case "max":
                return algebra.maximum(*args)
            case "min":
                return minimum(*args)
            case "clip":
                return minimum(algebra.maximum(args[0], args[1]), args[2])
        return algebra.function(self.op, args[0])

    def text(self, names: Sequence[str]) -> str:
        """As one would type it."""
        args = [each.text(names) for each in self.args]
        tight = [
            f"({text})"
            if each.op == "sum" or "/" in text or (self.op == "power" and each.args)
            else text
            for each, text in zip(self.args, args, strict=True)
        ]
        match self.op:
            case "number":
                decimal = full(
                    Decimal(self.value.partition("/")[0])
                    / Decimal(self.value.partition("/")[2] or 1)
                )
                return (
                    decimal
                    if "inf" not in decimal and Fraction(decimal) == Fraction(self.value)
                    else self.value
                )
            case "pi":
                return "pi"
            case "variable":
                return names[self.index]
            case "sum":
                return args[0] + "".join(
                    f" - {a[1:]}" if a[0] == "-" else f" + {a}" for a in args[1:]
                )
            case "product":
                return (
                    "-" + "*".join(tight[1:]) if args[0] == "-1" and args[1:] else "*".join(tight)
                )
            case "power":
                return (
                    f"({args[0]})**{self.index}"
                    if args[0][0] == "-"
                    else f"{tight[0]}**{self.index}"
                )
            case "reciprocal":
                return f"1/({args[0]})"
        return f"{self.op}({', '.join(args)})"
