"""From unsafe sets and input limits to formulas that must be positive."""

from fractions import Fraction
from typing import Any

from numpy.typing import ArrayLike

from gpverify.errors import InputError
from gpverify.expressions import Formula
from gpverify.expressions.structure import Structure
from gpverify.notation.feedback import limit_pairs
from gpverify.notation.formulas import read_exclusion


def safe_formulas(
    structure: Structure, avoid: Any, input_limits: ArrayLike | None
) -> tuple[Formula, ...]:
    """`avoid` is an inequality in the states, or a list. A law that clips needs no limit."""
    sets = avoid if isinstance(avoid, list | tuple) else [avoid]
    safe = [read_exclusion(each, structure.states) for each in sets]
    if input_limits is not None:
        if not (laws := structure.controller):
            raise InputError("input_limits needs a system with a controller")
        for law, pair in zip(laws, limit_pairs(input_limits, len(laws)), strict=True):
            low, high = map(Formula.number, pair)
            ends = [Fraction(end.value) for end in law.args[1:] if law.op == "clip" and end.value]
            if not (
                len(ends) == 2
                and Fraction(low.value) <= min(ends) <= max(ends) <= Fraction(high.value)
            ):
                safe += [law + -low, high + -law]
    return tuple(safe)
