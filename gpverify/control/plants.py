"""What the calls that make controllers ask about their plant."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from gpverify.arithmetic import Boxes
from gpverify.arrays import Array, finite_number, finite_vector, one_each
from gpverify.bounds import AnyPlantBound, Band
from gpverify.claims.assumptions import Assumptions, logged_targets
from gpverify.digits import rounded_up
from gpverify.errors import InputError
from gpverify.expressions import Formula
from gpverify.notation.structures import is_many, read_formulas
from gpverify.search.holding import Plant
from gpverify.search.plants import Uncertainty, band_over
from gpverify.systems import System


def plant_for(
    system: System, error: Band | AnyPlantBound | None, limits: Boxes, input_error: ArrayLike | None
) -> Plant:
    """By default the input's error is a millionth of its limit, which allows for rounding."""
    errors = [rounded_up(1e-6 * each, 1) for each in np.maximum(-limits.low, limits.high)[0]]
    sizes = one_each(
        errors if input_error is None else input_error, "input_error", limits.dimension, "input"
    )
    if not isinstance(error, AnyPlantBound):
        return Plant(system, Uncertainty.of(system, error), sizes)
    wider = 1.001 * sizes + 1e-12 * limits.radii
    box = Boxes(
        np.c_[system.domain.low, limits.low - wider], np.c_[system.domain.high, limits.high + wider]
    )
    inputs = system.with_inputs_as_states(box).model_inputs(box)
    band = band_over(system.gp, error, inputs, logged_targets(system, error))
    return Plant(system, Uncertainty(band, Assumptions(error)), sizes)


def goal_in(system: System, goal: ArrayLike | None) -> Array:
    point = (
        np.zeros(system.dimension)
        if goal is None
        else finite_vector(goal, "the goal", system.dimension)
    )
    if not ((system.domain.low < point) & (point < system.domain.high)).all():
        raise InputError(f"the goal {point.tolist()} must lie inside the domain")
    return point


def sample_period(system: System, period: float | None) -> float | None:
    if period is None:
        return None
    if system.is_discrete:
        raise InputError("a discrete-time model's step is its period, so leave period out")
    if not (seconds := finite_number(period, "period")) > 0:
        raise InputError("period must be positive")
    return seconds


def state_names(given: Sequence[Any] | None, count: int) -> list[str]:
    names = [f"x{axis + 1}" for axis in range(count)] if given is None else list(map(str, given))
    if len(names) != count:
        raise InputError(f"states must have {count} names, not {len(names)}")
    return names


def input_names(count: int) -> list[str]:
    return ["u"] if count == 1 else [f"u{index + 1}" for index in range(count)]


def input_matrix(g: Any, states: Sequence[str], count: int) -> tuple[tuple[Formula, ...], ...]:
    """From a formula, or a square matrix of them, or None for the identity."""
    rows = np.eye(count).tolist() if g is None else g.tolist() if hasattr(g, "tolist") else g
    matrix = tuple(read_formulas(row, states) for row in listed(rows))
    if {len(matrix), *map(len, matrix)} != {count}:
        raise InputError(f"the rows and columns of g must each number {count}")
    return matrix


def listed(given: Any) -> list[Any]:
    return list(given) if is_many(given) else [given]
