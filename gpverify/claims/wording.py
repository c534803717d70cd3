"""Numbers in statements. A bound is rounded in the direction that keeps the sentence true."""

from collections.abc import Iterable
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal
from typing import SupportsFloat


def rounded_up(value: SupportsFloat, digits: int = 6) -> str:
    return _rounded(value, digits, ROUND_CEILING)


def rounded_down(value: SupportsFloat, digits: int = 6) -> str:
    return _rounded(value, digits, ROUND_FLOOR)


def vector(values: Iterable[float], digits: int = 6) -> str:
    return "(" + ", ".join(f"{value:.{digits}g}" for value in values) + ")"


def _rounded(value: SupportsFloat, digits: int, direction: str) -> str:
    """Starts from the shortest decimal that names the float, so that 0.01 prints as 0.01."""
    shortened = Context(prec=digits, rounding=direction).plus(Decimal(repr(float(value))))
    return f"{float(shortened):.{digits}g}"
