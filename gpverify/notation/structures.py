"""From the arguments of `System` to its structure."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from gpverify.arithmetic import Boxes
from gpverify.errors import InputError
from gpverify.expressions import Formula
from gpverify.expressions.structure import Structure
from gpverify.notation.formulas import read_formula


def read_structure(
    outputs: int,
    domain: ArrayLike,
    states: Sequence[Any] | None,
    inputs: Sequence[Any],
    units: Mapping[Any, str] | Sequence[str],
    known: Any,
    features: Any,
    learned: Sequence[Any] | None,
) -> Structure:
    """For a model with this many outputs, which are none without a model."""
    if states is None:
        count = outputs if known is None else Boxes.from_intervals(domain, "the domain").dimension
        states = [f"x{axis + 1}" for axis in range(count)]
    state_names, input_names = _names(states, "states"), _names(inputs, "inputs")
    names = state_names + input_names
    if known is not None and learned is None and outputs not in (0, len(state_names)):
        raise InputError("say with learned= to which states the model's outputs add")
    if features is None:
        features = names if outputs else ()
    return Structure(
        state_names,
        input_names,
        _units(units, names),
        None if known is None else read_formulas(known, names),
        read_formulas(features, names),
        tuple(range(outputs)) if learned is None else _positions(learned, state_names),
        None,
    )


def read_formulas(sources: Any, names: Sequence[str]) -> tuple[Formula, ...]:
    """One formula, a list of them, or a SymPy column."""
    return tuple(read_formula(each, names) for each in (sources if is_many(sources) else [sources]))


def is_many(given: Any) -> bool:
    return isinstance(given, list | tuple | np.ndarray) or getattr(given, "is_Matrix", False)


def _names(given: Sequence[Any], what: str) -> tuple[str, ...]:
    if isinstance(given, str) or not isinstance(given, Iterable):
        raise InputError(f"{what} must be a list of names or of SymPy symbols, not {given!r}")
    return tuple(map(str, given))


def _positions(given: Sequence[Any], states: tuple[str, ...]) -> tuple[int, ...]:
    if unknown := set(names := _names(given, "learned")) - set(states):
        raise InputError(f"learned names {sorted(unknown)}, but the states are {list(states)}")
    return tuple(map(states.index, names))


def _units(given: Mapping[Any, str] | Sequence[str], names: tuple[str, ...]) -> tuple[str, ...]:
    if not isinstance(given, Mapping):
        listed = _names(given, "units")
        return listed + ("",) * (len(names) - len(listed))
    units = {str(name): str(unit) for name, unit in given.items()}
    if unknown := units.keys() - set(names):
        raise InputError(f"units names {sorted(unknown)}, but the only names are {list(names)}")
    return tuple(units.get(name, "") for name in names)
