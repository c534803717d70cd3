"""From the ways in which users give a controller to formulas."""

from typing import Any, NamedTuple

import numpy as np
from msgspec.structs import replace
from numpy.typing import ArrayLike

from gpverify.arithmetic import Boxes
from gpverify.arithmetic.boxes import Intervals
from gpverify.arrays import Array, finite_array, finite_vector, one_each
from gpverify.errors import InputError
from gpverify.expressions import Formula
from gpverify.expressions.structure import Structure
from gpverify.notation.structures import read_formulas


class Timing(NamedTuple):
    targets: str
    time_step: float | None


class LinearOptions(NamedTuple):
    setpoint: ArrayLike | None
    feedforward: ArrayLike | None
    controller_domain: ArrayLike | None


def close_loop(
    structure: Structure,
    timing: Timing,
    controller: Any,
    options: LinearOptions,
    limits: ArrayLike | None,
) -> tuple[Structure, Intervals]:
    """The structure with its controller, and the domain of any states that the controller adds."""
    if not structure.inputs:
        raise InputError("the system has no inputs to control; name them with inputs=")
    entries = controller if isinstance(controller, list | tuple) else [controller]
    domain: Intervals = ()
    if any(isinstance(e, str | Formula) or type(e).__module__.startswith("sympy") for e in entries):
        if any(option is not None for option in options):
            raise InputError("write the setpoint and the feedforward into the controller's law")
        laws = read_formulas(controller, structure.states)
    else:
        states, inputs = len(structure.states), len(structure.inputs)
        setpoint, feedforward, own_domain = (0 if each is None else each for each in options)
        goal = one_each(setpoint, "setpoint", states, "state")
        dynamics, gain = _matrices(controller, states, inputs, timing)
        laws = _affine(-gain, goal, one_each(feedforward, "feedforward", inputs, "input"))
        if added := len(dynamics):
            domain = Boxes.from_intervals(own_domain, "controller_domain", added).intervals()
            own = _affine(dynamics, goal, 0)
            if timing.targets == "delta":
                own = tuple(law + -Formula.variable(states + i) for i, law in enumerate(own))
            structure = structure.with_states(own)
    return replace(
        structure, controller=laws if limits is None else _saturated(laws, limits)
    ), domain


def _matrices(controller: Any, states: int, inputs: int, timing: Timing) -> tuple[Array, Array]:
    """[B A] and [D C], for dz/dt or z+ = A z + B e and the output C z + D e."""
    is_discrete, time_step = timing.targets != "derivative", timing.time_step
    dynamics: Array
    if type(controller).__module__.partition(".")[0] != "control":
        gain, dynamics = np.atleast_2d(finite_array(controller, "the gain")), np.zeros((0, states))
    elif type(controller).__name__ not in ("StateSpace", "TransferFunction", "LinearICSystem"):
        raise InputError(
            f"a {type(controller).__name__} can run any code, so it cannot be certified; give a "
            "StateSpace, a gain matrix or a SymPy law"
        )
    else:
        linear = (
            controller.to_ss() if type(controller).__name__ == "TransferFunction" else controller
        )
        gain = finite_array(np.hstack([linear.D, linear.C]), "the controller")
        dynamics = finite_array(np.hstack([linear.B, linear.A]), "the controller")
        step = linear.dt
        is_other_step = (
            not isinstance(step, bool) and time_step and not np.isclose(step or 0, time_step)
        )
        if (
            len(dynamics)
            and step is not None
            and (bool(step) != is_discrete or (step and is_other_step))
        ):
            raise InputError(f"the controller's time step is {step}, which is not the system's")
    if gain.shape != (inputs, states + len(dynamics)):
        raise InputError(
            f"the controller must map {states} states to {inputs} inputs, but maps "
            f"{gain.shape[-1] - len(dynamics)} to {len(gain)}"
        )
    return dynamics, gain


def _affine(matrix: Array, setpoint: Array, offsets: ArrayLike) -> tuple[Formula, ...]:
    """offsets + matrix (x - setpoint). The variables beyond the setpoint have none."""
    errors = [Formula.variable(index) for index in range(matrix.shape[1])]
    for index in np.flatnonzero(setpoint):
        errors[index] += Formula.number(-float(setpoint[index]))
    rows = []
    for row, offset in zip(
        matrix.tolist(), np.broadcast_to(offsets, len(matrix)).tolist(), strict=True
    ):
        terms = [
            Formula.number(gain) * error for gain, error in zip(row, errors, strict=True) if gain
        ]
        rows.append(
            Formula("sum", (*terms, *[Formula.number(float(offset))] * bool(offset or not terms)))
        )
    return tuple(rows)


def limit_pairs(limits: ArrayLike, count: int) -> Intervals:
    """`limits` is one number, for +/- that much, or a (low, high) pair for each input."""
    if finite_array(limits, "input_limits").ndim == 0:
        limits = finite_vector(limits, "input_limits") * np.tile([-1, 1], (count, 1))
    return Boxes.from_intervals(limits, "input_limits", count).intervals()


def _saturated(laws: tuple[Formula, ...], limits: ArrayLike) -> tuple[Formula, ...]:
    pairs = zip(laws, limit_pairs(limits, len(laws)), strict=True)
    return tuple(Formula("clip", (law, *map(Formula.number, pair))) for law, pair in pairs)
