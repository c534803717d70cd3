"""Numbers in sentences. A stored number prints in full, and a bound is rounded to its safe side."""

from collections.abc import Iterable, Sequence
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal
from typing import SupportsFloat

import numpy as np

from gpverify.arrays import Array


def full(value: SupportsFloat) -> str:
    """The shortest decimal that names the float."""
    return repr(float(value)).removesuffix(".0")


def listed(values: Iterable[SupportsFloat]) -> str:
    return ", ".join(map(full, values))


def each(values: Sequence[SupportsFloat]) -> str:
    """One number if all are the same, and otherwise all of them in brackets."""
    return full(values[0]) if len(set(values)) == 1 else f"({listed(values)})"


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count} {noun if count == 1 else plural or f'{noun}s'}"


def vector(values: Iterable[complex], digits: int = 6) -> str:
    """Rounded to nearest, for remarks that are no part of a claim."""
    return "(" + ", ".join(f"{value:.{digits}g}" for value in values) + ")"


def rounded_up(value: SupportsFloat, digits: int = 6) -> float:
    return float(Context(digits, ROUND_CEILING).plus(Decimal(full(value))))


def rounded_down(value: SupportsFloat, digits: int = 6) -> float:
    return float(Context(digits, ROUND_FLOOR).plus(Decimal(full(value))))


def to_resolution(values: Array, resolutions: Array) -> Array:
    """Each value, without the decimal places that are finer than its resolution."""
    places = np.floor(-np.log10(resolutions)).astype(int).tolist()
    return np.array(
        [round(v, count) + 0.0 for v, count in zip(values.tolist(), places, strict=True)]
    )
