"""The claim that each step of a discrete-time system keeps within its own ellipsoid."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Annotated

import numpy as np
from msgspec import Meta
from numpy.typing import ArrayLike

from gpverify.arithmetic import Arithmetic, Boxes
from gpverify.arithmetic.boxes import Intervals
from gpverify.arrays import finite_array
from gpverify.bounds import Band
from gpverify.claims.case import BandClaim, Case
from gpverify.claims.cover import Undecided, replayed
from gpverify.claims.level_bound import between_levels
from gpverify.claims.outcome import Failure
from gpverify.claims.region import require_dimension
from gpverify.claims.workers import Workers
from gpverify.digits import counted, full, listed, rounded_down, rounded_up
from gpverify.errors import InputError
from gpverify.lyapunov import Quadratic
from gpverify.records import Record
from gpverify.systems import SystemEnclosure

MOST_STEPS = 1000


class TubeEvidence(Record, frozen=True, tag="tube", tag_field="kind"):
    splits: tuple[str, ...]  # for each step, a tree of bisections of the box that it starts from


@dataclass(frozen=True)
class Lands:
    """after(x+) < 1 for the worst system in the band, wherever before(x) <= 1, or everywhere."""

    dynamics: SystemEnclosure
    before: Quadratic | None
    after: Quadratic

    @property
    def largest_batch(self) -> int:
        return max(2**15 >> self.after.dimension, 1)

    def undecided(self, boxes: Boxes) -> Undecided:
        with self.dynamics.arithmetic.active():
            state = self.dynamics.states(boxes)
            motion, width = self.dynamics.motion(state)
            image = state + motion
            cases = self.after.changes(image, image.zero(), width) + self.after.value(image) - 1.0
            is_outside = np.zeros(len(boxes), dtype=bool)
            if self.before is not None:
                value = self.before.value(state)
                cases, is_outside = between_levels(cases, value, 0.0, 1.0), value.lower() > 1
            failed = np.flatnonzero(~(is_outside | (cases.upper().max(0) < 0)))
            risks = cases.constant.estimate().max(0)[failed]
        sizes = (
            1 / self.dynamics.system.domain.radii
            if self.before is None
            else np.diag(self.before.P) ** 0.5
        )
        return Undecided(failed, boxes.radii[failed] * sizes, -risks, risks)


class TubeClaim(BandClaim, frozen=True, tag="tube"):
    """From the box `start`, the state after k steps is in {sets[k - 1](x) <= 1}, in the domain."""

    band: Band | None
    start: Intervals
    sets: Annotated[tuple[Quadratic, ...], Meta(max_length=MOST_STEPS)]  # before any is read

    evidence_kind = TubeEvidence
    plant_bounds = 1

    def __post_init__(self) -> None:
        if not 1 <= len(self.sets) <= MOST_STEPS:
            raise InputError(f"a tube has from 1 to {MOST_STEPS} steps")
        start_box(self.start, self.sets[0].dimension)

    def roots(self) -> list[Boxes]:
        """A box around the start, and one around each set."""
        first = start_box(self.start, self.sets[0].dimension)
        return [first, *(each.extent(1.0) for each in self.sets)]

    def check(
        self, case: Case[TubeEvidence, None], arithmetic: Arithmetic, workers: Workers
    ) -> Failure | None:
        system, trees = case.system, case.evidence.splits
        for each in self.sets:
            require_dimension(system, each)
        if not system.is_discrete or len(trees) != len(self.sets):
            return Failure("evidence", "A tube needs discrete time, and a tree for each step.")
        hull = Boxes.join(roots := self.roots()).hull()
        if not system.domain.encloses(hull)[0]:
            return Failure("domain", "The tube is not shown to lie in the domain.")
        if isinstance(
            fault := case.assumptions.deviation(system, self.band, hull, arithmetic), Failure
        ):
            return fault
        dynamics = SystemEnclosure(system, self.band, arithmetic, system.domain)
        for step, after in enumerate(self.sets):
            condition = Lands(dynamics, self.sets[step - 1] if step else None, after)
            if isinstance(suspect := replayed(condition, roots[step], trees[step], workers), str):
                return Failure("evidence", f"The evidence is incomplete: {suspect}.")
            if suspect is not None:
                return Failure("tube", f"Step {step + 1} is not shown to land in its set.")
        return None

    def statement(self, case: Case[TubeEvidence, None]) -> list[str]:
        lows, highs = zip(*self.start, strict=True)
        start = f"the box from ({listed(lows)}) to ({listed(highs)})"
        last = ", ".join(
            _between(low, name, high)
            for name, (low, high) in zip(
                case.system.states, self.roots()[-1].intervals(), strict=True
            )
        )
        return [
            f"{case.assumptions.about(case.system, self.band)}, every trajectory from "
            f"{f'({listed(lows)})' if lows == highs else start} lies in the stored tube for "
            f"{counted(len(self.sets), 'step')}.",
            "The tube has an ellipsoid for each step, and lies in the domain. Later steps may "
            "leave both.",
            f"After the last step, {last}.",
        ]


def _between(low: float, name: str, high: float) -> str:
    """With the digits that the width needs."""
    digits = 4 + int(np.log10(max(abs(low), abs(high)) / (high - low)))
    return f"{full(rounded_down(low, digits))} <= {name} <= {full(rounded_up(high, digits))}"


def start_box(intervals: ArrayLike, dimension: int) -> Boxes:
    """Unlike a domain, it may be flat or a single point."""
    ends = finite_array(intervals, "the start")
    if ends.shape != (dimension, 2) or (ends[:, 0] > ends[:, 1]).any():
        raise InputError(f"the start must be a state, or {dimension} (low, high) pairs")
    return Boxes(ends[None, :, 0], ends[None, :, 1])
