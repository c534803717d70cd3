"""The claim that a cover of exact measurements makes a model's own noise die out."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.spatial import KDTree

from gpverify.arithmetic import Arithmetic, Ball, Boxes
from gpverify.arrays import Array, finite_vector, points_in
from gpverify.bounds.lambert import Envelope, precisely
from gpverify.bounds.scalars import above, below
from gpverify.claims.assumptions import Subject
from gpverify.claims.case import BaseClaim, Case
from gpverify.claims.cover import Undecided, replayed
from gpverify.claims.drift import NOISE_ASSUMED
from gpverify.claims.noise_bound import is_exact_row, noisy_model
from gpverify.claims.outcome import Failure
from gpverify.claims.ultimate_bound import CANCELLED
from gpverify.claims.workers import Workers
from gpverify.digits import counted, listed
from gpverify.errors import InputError
from gpverify.lyapunov import Quadratic
from gpverify.records import Numbers, Record
from gpverify.systems import System


class CoveringEvidence(Record, frozen=True, tag="covering", tag_field="kind"):
    splits: str  # a tree of bisections of the box around Lambert's ball


@dataclass(frozen=True, eq=False)
class Covered:
    """Each state is in the core, outside the ball, or in a row's patch. Sizes are squared radii."""

    rows: Array  # the centre comes first
    core: float
    patch: float
    ball: float
    arithmetic: Arithmetic

    largest_batch = 2**14

    @cached_property
    def root(self) -> Boxes:
        return Quadratic(np.eye(self.rows.shape[1]), self.rows[0]).extent(self.ball)

    def has_axes(self) -> bool:
        """Whether the next rows each leave the centre along one axis, and by little enough."""
        count = self.rows.shape[1]
        axes = self.rows[1 : 1 + count]
        if len(axes) < count or ((axes != self.rows[0]) != np.eye(count, dtype=bool)).any():
            return False
        with self.arithmetic.active():
            steps = self.arithmetic.exact(np.diag(axes)) - self.rows[0]
            return bool(steps.inner(steps).upper() <= self.core)

    def undecided(self, boxes: Boxes) -> Undecided:
        exact, nearest = self.arithmetic.exact, self.rows[self._tree.query(boxes.centres)[1]]

        def squared(ends: Array, points: Array) -> Ball:
            gaps = (exact(ends) - points).transpose()
            return gaps * gaps

        def farthest(points: Array) -> Array:
            ends = [squared(each, points).upper() for each in (boxes.low, boxes.high)]
            return exact(np.maximum(*ends)).sum().upper()

        with self.arithmetic.active():
            closest = squared(np.clip(self.rows[0], boxes.low, boxes.high), self.rows[0]).sum()
            settled = closest.lower() > self.ball
            settled |= (farthest(self.rows[0]) < self.core) | (farthest(nearest) < self.patch)
        failed = np.flatnonzero(~settled)
        risks = ((boxes.centres - nearest)[failed] ** 2).sum(1) - self.patch
        return Undecided(failed, boxes.radii[failed].copy(), -risks, risks)

    @cached_property
    def _tree(self) -> Any:
        return KDTree(self.rows)


class CoveringClaim(BaseClaim, frozen=True, tag="covering"):
    """With exact rows at `points`, the variances sum to less than |x - centre|^2 but at the centre.

    `Envelope` has the three reasons: for the core, for the patches and for outside the ball.
    """

    centre: Numbers
    points: tuple[Numbers, ...]

    evidence_kind = CoveringEvidence

    def condition(self, system: System, arithmetic: Arithmetic) -> Covered | None:
        """None if the model needs no further rows."""
        centre = finite_vector(self.centre, "the centre", system.dimension)
        rows = points_in([centre, *self.points], system.dimension)
        if (envelope := Envelope.of(noisy_model(system))).is_contracting:
            return None
        with precisely():
            sizes = below(envelope.core()), below(envelope.patch()), above(envelope.fixed_point())
        if not (sizes[1] > 1e-300 and sizes[2] < 1e300):
            raise InputError("the cover's radii are beyond the range of floats")
        return Covered(rows, *sizes, arithmetic)

    def check(
        self, case: Case[CoveringEvidence, None], arithmetic: Arithmetic, workers: Workers
    ) -> Failure | None:
        covered = self.condition(case.system, arithmetic)
        if not is_exact_row(case.system.gp, np.array(self.centre)):
            return Failure("noise", "The closed form needs a row without noise at the centre.")
        if covered is None:
            return None
        if not covered.has_axes():
            return Failure("cover", "The first points must lie near the centre, one on each axis.")
        if replayed(covered, covered.root, case.evidence.splits, workers) is not None:
            return Failure("cover", "The points are not shown to cover Lambert's ball.")
        return None

    def subject(self, case: Case[CoveringEvidence, None]) -> Subject:
        return "planned model"

    def statement(self, case: Case[CoveringEvidence, None]) -> list[str]:
        return [
            f"After {counted(len(self.points), 'more measurement')} without noise at the stored "
            f"points, whatever they read: for {CANCELLED}, a trajectory from anywhere "
            f"converges to c = ({listed(self.centre)}) almost surely.",
            "The variances then sum to less than |x - c|^2 at every other state.",
        ]

    def assumed(self, case: Case[CoveringEvidence, None]) -> list[str]:
        return ["The measurements have not been made. The kernels stay as they are.", NOISE_ASSUMED]
