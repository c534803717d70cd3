"""A stabilising feedback law with its safety filter, as a certificate stores it."""

from collections.abc import Sequence
from fractions import Fraction
from functools import cached_property

from gpverify.arithmetic import Boxes
from gpverify.arithmetic.boxes import Intervals
from gpverify.arrays import finite_number
from gpverify.errors import InputError
from gpverify.expressions import Formula
from gpverify.expressions.formula import Algebra, Value
from gpverify.lyapunov import AnyLyapunov
from gpverify.records import Record
from gpverify.systems import System

FILTER_ROOM = 1e-5  # the share of the region's level that the filter keeps clear, for rounding


class FeedbackLaw(Record, frozen=True, tag="feedback", tag_field="kind"):
    """u = clip(formulas, limits), held for at most `period` in continuous time.

    The formulas' variables are the states, then `gain` times the slopes of V, and then the
    model's means.
    With a `filter_margin`, another input u may pass where, for the mean's motion F(x, u),

    - V + period * max(grad V . F + filter_margin, 0) < level, in continuous time;
    - V(x + F) + filter_margin < level, in discrete time.
    """

    formulas: tuple[Formula, ...]
    lyapunov: AnyLyapunov
    level: float
    limits: Intervals | None
    period: float | None
    largest_norm: float | None = None  # of the vector of inputs
    filter_margin: float | None = None
    gain: float = 1.0

    def __post_init__(self) -> None:
        for name in ("level", "period", "largest_norm", "filter_margin", "gain"):
            if (value := getattr(self, name)) is not None and not finite_number(value, name) > 0:
                raise InputError(f"{name} must be positive, not {value}")
        if self.input_box is None and self.filter_margin is not None:
            raise InputError("a safety filter needs limits on the inputs")
        if self.largest_norm and any(not low <= 0 <= high for low, high in self.limits or ()):
            raise InputError("with a largest norm, the limits of each input must hold zero")

    @cached_property
    def input_box(self) -> Boxes | None:
        count = len(self.formulas)
        return (
            None
            if self.limits is None
            else Boxes.from_intervals(self.limits, "the inputs' limits", count)
        )

    @cached_property
    def uses(self) -> tuple[bool, bool]:
        """Whether the formulas name V's slopes, and the model's means."""
        named, count = (
            frozenset().union(*(each.variables for each in self.formulas)),
            self.lyapunov.dimension,
        )
        return any(count <= each < 2 * count for each in named), max(named, default=0) >= 2 * count

    def fits(self, system: System) -> bool:
        """The means may be named only if the model is of the states alone."""
        structure, count = system.structure, system.dimension
        is_of_states = structure.features == tuple(map(Formula.variable, range(count)))
        variables = 2 * count + len(structure.learned) * is_of_states
        return (
            (self.lyapunov.dimension, len(self.formulas)) == (count, len(structure.inputs))
            and all(max(each.variables, default=0) < variables for each in self.formulas)
            and structure.controller is None
            and not (system.is_discrete and self.period)
        )

    def inputs(self, variables: Sequence[Value], algebra: Algebra[Value]) -> list[Value]:
        return [each.evaluate(variables, algebra) for each in self._clipped]

    @cached_property
    def _clipped(self) -> list[Formula]:
        if self.limits is None:
            return list(self.formulas)
        ends = [[Formula.number(Fraction(end)) for end in pair] for pair in self.limits]
        return [
            Formula("clip", (each, *pair)) for each, pair in zip(self.formulas, ends, strict=True)
        ]
