"""A Lyapunov function that the user writes down."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from gpverify.arithmetic import TaylorModel
from gpverify.arithmetic.boxes import MOST_AXES
from gpverify.arrays import Array, finite_vector, points_in
from gpverify.errors import InputError
from gpverify.expressions import Formula
from gpverify.expressions.algebras import Models, values_at
from gpverify.expressions.calculus import derivative
from gpverify.lyapunov.function import LyapunovFunction
from gpverify.notation.formulas import read_formula
from gpverify.records import Numbers


class Expression(LyapunovFunction, frozen=True, tag="expression"):
    """A smooth formula of the states. A region is the part of a sublevel set around `centre`."""

    expression: Formula
    centre: Numbers

    def __post_init__(self) -> None:
        self._store("centre", tuple(finite_vector(self.centre, "centre").tolist()))
        if self.dimension > MOST_AXES:
            raise InputError(f"V is limited to {MOST_AXES} states")
        if any(
            max(each.variables, default=0) >= self.dimension
            for each in (self.expression, *self._gradient)
        ):
            raise InputError("V names a variable that is no state")

    @classmethod
    def of(
        cls, source: Any, states: Sequence[Any], centre: ArrayLike | None = None
    ) -> "Expression":
        """From a SymPy expression or a text, about the origin unless a centre is given."""
        names = list(map(str, states))
        point = (
            np.zeros(len(names)) if centre is None else finite_vector(centre, "centre", len(names))
        )
        return cls(read_formula(source, names), point)

    def __call__(self, points: ArrayLike) -> Array:
        return values_at([self.expression], points_in(points, self.dimension))[:, 0]

    def slopes(self, points: Array) -> Array:
        return values_at(self._gradient, points)

    def formula(self, states: Sequence[str]) -> str:
        return self.expression.text(states)

    def value(self, state: TaylorModel) -> TaylorModel:
        return self._model(self.expression, state)

    def gradient(self, state: TaylorModel) -> TaylorModel:
        return TaylorModel.stack([self._model(each, state) for each in self._gradient])

    @cached_property
    def _gradient(self) -> list[Formula]:
        return [derivative(self.expression, axis) for axis in range(self.dimension)]

    def _model(self, formula: Formula, state: TaylorModel) -> TaylorModel:
        zero = state[0].zero()
        return formula.evaluate(
            [state[axis] for axis in range(self.dimension)], Models(zero)
        ) + zero.zero(state.order)
