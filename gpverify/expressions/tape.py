"""Formulas as a flat list of operations on plain floats, for control loops."""

import math
import operator
from collections.abc import Callable, Sequence
from fractions import Fraction

from gpverify.arithmetic import ArbBall
from gpverify.expressions.algebras import constant_ball

_FUNCTIONS: dict[str, Callable[[float], float]] = {
    "reciprocal": lambda value: 1 / value,
    "exp": lambda value: math.exp(value) if value < 709 else math.inf,
}


class Tape:
    """An algebra whose values are places in a memory. The first places hold the variables."""

    def __init__(self, variables: int) -> None:
        self.variables = list(range(variables))
        self._memory = [0.0] * variables
        self._places: dict[object, int] = {}
        self._steps: list[tuple[int, Callable[..., float], int, int | None]] = []

    def run(self, values: Sequence[float], wanted: Sequence[int]) -> list[float]:
        """NaN throughout, if a formula is undefined there."""
        memory = [*values, *self._memory[len(values) :]]
        try:
            for place, operation, first, second in self._steps:
                if second is None:
                    memory[place] = operation(memory[first])
                else:
                    memory[place] = operation(memory[first], memory[second])
        except (ArithmeticError, ValueError):
            return [math.nan] * len(wanted)
        return [memory[place] for place in wanted]

    def constant(self, value: Fraction | None) -> int:
        if value not in self._places:
            self._places[value] = len(self._memory)
            self._memory.append(constant_ball(value, ArbBall).estimate().item())
        return self._places[value]

    def add(self, first: int, second: int) -> int:
        return self._record(operator.add, first, second)

    def multiply(self, first: int, second: int) -> int:
        return self._record(operator.mul, first, second)

    def negate(self, value: int) -> int:
        return self._record(operator.neg, value, None)

    def function(self, name: str, value: int) -> int:
        return self._record(_FUNCTIONS.get(name) or getattr(math, name), value, None)

    def maximum(self, first: int, second: int) -> int:
        return self._record(max, first, second)

    def _record(self, operation: Callable[..., float], first: int, second: int | None) -> int:
        """What has been computed before is not computed again."""
        if (key := (operation, first, second)) not in self._places:
            self._places[key] = len(self._memory)
            self._steps.append((len(self._memory), *key))
            self._memory.append(0.0)
        return self._places[key]
