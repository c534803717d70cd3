"""The guard of a stabilised motion. It decides in exact rationals, and trusts no proposal."""

from collections.abc import Iterable
from functools import cached_property
from typing import Annotated, Literal

import numpy as np
from flint import fmpq
from msgspec import Meta

from gpverify.arithmetic import Boxes
from gpverify.arithmetic.boxes import Intervals
from gpverify.arithmetic.matrices import rational
from gpverify.arrays import Array, finite_number
from gpverify.errors import InputError
from gpverify.lyapunov import SquareSum
from gpverify.records import Record

Form = Literal["deterministic", "stochastic", "scenario"]
MOST_GOALS = 16


class MotionLaw(Record, frozen=True, tag="motion", tag_field="kind"):
    """Each goal is the centre of one of the `wells`, and may have a box in `regions`.

    A state belongs to the first goal whose box holds it, or else to the first whose V is least.
    A step keeps to its goal, and takes that goal's V to at most (1 - decay) V.
    """

    wells: Annotated[tuple[SquareSum, ...], Meta(max_length=MOST_GOALS)]  # before any is read
    decay: float
    regions: tuple[Intervals, ...] = ()
    form: Form = "deterministic"

    def __post_init__(self) -> None:
        require_decay(self.decay)
        if not 1 <= len(self.wells) <= MOST_GOALS or len({w.dimension for w in self.wells}) > 1:
            raise InputError(f"a motion has 1 to {MOST_GOALS} goals, of one dimension")
        if len(self.boxes) not in (0, len(self.wells)):
            raise InputError(f"give a region for each of the {len(self.wells)} goals, or none")

    @cached_property
    def goals(self) -> Array:
        return np.array([well.centre for well in self.wells])

    @cached_property
    def boxes(self) -> list[Boxes]:
        count = self.wells[0].dimension
        return [Boxes.from_intervals(each, "a region", count) for each in self.regions]

    def owner(self, state: Array) -> tuple[int, fmpq]:
        """The goal that a state belongs to, and that goal's V there."""
        for index, box in enumerate(self.boxes):
            if box.contains(state[None])[0]:
                return index, self.wells[index].exactly(state)
        values = [well.exactly(state) for well in self.wells]
        return values.index(least := min(values)), least

    def ceiling(self, state: Array) -> tuple[int, fmpq]:
        """The state's goal, and the most that its V may be after a step."""
        goal, value = self.owner(state)
        return goal, (1 - rational(self.decay)) * value

    def guarded(
        self, ceiling: tuple[int, fmpq], proposals: Iterable[Array], variances: Array | None = None
    ) -> Array:
        """The first proposal that keeps to the goal and the ceiling, or else the goal itself.

        With `variances`, it is the mean of V under that much noise that must keep to the ceiling.
        """
        goal, most = ceiling
        for proposal in proposals:
            point = np.array(proposal, dtype=np.float64)
            if point.shape == self.goals[goal].shape and np.isfinite(point).all():
                if variances is None:
                    owner, value = self.owner(point)
                else:
                    owner, value = goal, self.wells[goal].expected(point, variances)
                if owner == goal and value <= most:
                    return point
        return np.array(self.goals[goal])


def require_decay(decay: float) -> float:
    if not 0 < (share := finite_number(decay, "decay")) < 1:
        raise InputError(f"decay must lie between 0 and 1, but is {decay}")
    return share
