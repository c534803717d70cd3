"""The claim that a sublevel set of V is a region of attraction."""

from __future__ import annotations

from functools import cached_property

import numpy as np

from gpverify.arithmetic import Arithmetic, Boxes, TaylorModel
from gpverify.arithmetic.boxes import Intervals
from gpverify.arrays import finite_number
from gpverify.bounds import Band
from gpverify.claims.assumptions import Assumptions
from gpverify.claims.case import BandClaim, Case
from gpverify.claims.cover import Cover, replayed
from gpverify.claims.decrease import Decrease
from gpverify.claims.equilibrium import Convergence, equilibrium_failure
from gpverify.claims.outcome import Failure
from gpverify.claims.region_words import sentences_of
from gpverify.claims.support import Cells, Support
from gpverify.claims.surrogate import Squares
from gpverify.claims.throughout import Throughout, fenced, within_box
from gpverify.claims.workers import Workers
from gpverify.digits import vector
from gpverify.errors import InputError
from gpverify.expressions import Formula
from gpverify.expressions.formula import MOST_NODES
from gpverify.lyapunov import AnyLyapunov, LyapunovFunction, Polynomial, Quadratic
from gpverify.records import Record
from gpverify.systems import System, SystemEnclosure


class RegionEvidence(Record, frozen=True, tag="region", tag_field="kind"):
    """Trees of bisections of the claim's box. With `squares`, `splits` shows their remainder."""

    splits: str  # V decreases
    fence: str = ""  # the region keeps off the support's faces and the unsafe states
    core: str = ""  # the target lies in the box of `convergence`
    squares: Squares | None = None


class RegionClaim(BandClaim, frozen=True, tag="region"):
    """Trajectories from {V <= outer} stay there, and enter {V <= inner} for good.

    That is for every system in `band`, or for the mean. Both sets are taken within the support:
    `box`, or its `cells`. Every formula in `safe` is positive on the region. With `convergence`,
    trajectories converge to an equilibrium in the box `equilibrium`: the mean's, or a known one of
    the plant. Otherwise that box, if given, holds one of the mean.
    """

    band: Band | None
    lyapunov: AnyLyapunov
    inner: float
    outer: float
    decay: float
    box: Intervals
    cells: Cells | None = None
    safe: tuple[Formula, ...] = ()
    equilibrium: Intervals | None = None
    convergence: Convergence | None = None

    evidence_kind = RegionEvidence
    plant_bounds = 1

    def __post_init__(self) -> None:
        require_levels(self.inner, self.outer)
        if not finite_number(self.decay, "the decay rate") >= 0:
            raise InputError("the decay rate must not be negative")
        dimension = self.support.box.dimension
        if sum(formula.size for formula in self.safe) > MOST_NODES:
            raise InputError(f"the constraints are limited to {MOST_NODES} nodes in all")
        if any(max(formula.variables, default=0) >= dimension for formula in self.safe):
            raise InputError("a constraint names a variable that is no state")
        if self.equilibrium is not None or self.convergence is not None:
            self.equilibrium_box()
        if self.convergence is not None and self.convergence.metric.dimension != dimension:
            raise InputError("V and the metric of convergence differ in dimension")

    def root(self) -> Boxes:
        return Boxes.from_intervals(self.box, "the region's box", self.lyapunov.dimension)

    @cached_property
    def support(self) -> Support:
        return Support(self.root(), self.cells)

    @cached_property
    def is_confined(self) -> bool:
        """Whether the support cuts nothing off the sublevel set, by V's own formula."""
        return self.cells is None and self.lyapunov.lies_within(self.outer, self.root())

    def equilibrium_box(self) -> Boxes:
        dimension = self.lyapunov.dimension
        return Boxes.from_intervals(self.equilibrium or (), "the equilibrium's box", dimension)

    def condition(self, dynamics: SystemEnclosure, squares: Squares | None = None) -> Decrease:
        support = None if self.is_confined else self.support
        surrogate = None if squares is None else squares.surrogate
        return Decrease(
            dynamics, self.lyapunov, self.inner, self.outer, self.decay, support, surrogate
        )

    def placements(self, arithmetic: Arithmetic) -> dict[str, Throughout]:
        """What must be shown about where the sets lie, by the name of its evidence."""
        tests = {}
        if self.safe or not self.is_confined:
            tests["fence"] = (
                self.outer,
                fenced(None if self.is_confined else self.support, self.safe),
            )
        if self.convergence and not self.lyapunov.lies_within(self.inner, self.convergence.hole()):
            tests["core"] = self.inner, within_box(self.convergence.hole())
        return {
            name: Throughout(self.lyapunov, level, self.support, test, arithmetic)
            for name, (level, test) in tests.items()
        }

    def check(
        self, case: Case[RegionEvidence, None], arithmetic: Arithmetic, workers: Workers
    ) -> Failure | None:
        system, assumptions, evidence = case.system, case.assumptions, case.evidence
        require_dimension(system, self.lyapunov)
        dynamics = SystemEnclosure(system, self.band, arithmetic, self.root())
        if failure := self._side_failure(dynamics, assumptions, evidence, workers):
            return failure
        condition = self.condition(dynamics, evidence.squares)
        if (suspect := replayed(condition, self.root(), evidence.splits, workers)) is None:
            return None
        if isinstance(suspect, str):
            return Failure("evidence", f"The evidence is incomplete: {suspect}.")
        reason = f"The evidence does not show that V decreases near {vector(suspect)}."
        return condition.violation(suspect) or Failure("decrease", reason)

    def follows_from(
        self,
        cover: Cover[Decrease],
        assumptions: Assumptions,
        evidence: RegionEvidence,
        workers: Workers,
    ) -> Failure | None:
        """The check for a cover that a search has already driven, so no box is bounded twice."""
        dynamics = cover.condition.dynamics
        is_own = cover.root.intervals() == self.root().intervals() and dynamics.band == self.band
        wanted = self.condition(dynamics, evidence.squares)
        if not (is_own and cover.is_complete and cover.condition.implies(wanted)):
            return Failure("evidence", "The boxes that were bounded do not cover this claim.")
        return self._side_failure(dynamics, assumptions, evidence, workers)

    def _side_failure(
        self,
        dynamics: SystemEnclosure,
        assumptions: Assumptions,
        evidence: RegionEvidence,
        workers: Workers,
    ) -> Failure | None:
        """Everything but the bounds on V's change over boxes."""
        system, root = dynamics.system, self.root()
        if isinstance(self.lyapunov, Quadratic) and (
            failure := domain_failure(dynamics, self.lyapunov, self.outer)
        ):
            return failure
        if failure := self.placement_failure(system, evidence, dynamics.arithmetic, workers):
            return failure
        if evidence.squares is not None and not self._squares_hold(system, evidence.squares):
            return Failure("decrease", "The sums of squares do not show that V decreases.")
        deviation = assumptions.deviation(system, self.band, root, dynamics.arithmetic)
        if isinstance(deviation, Failure):
            return deviation
        if self.equilibrium is None:
            return None
        plant = (assumptions.plant, deviation) if assumptions.plant and deviation else None
        return equilibrium_failure(dynamics, self.equilibrium_box(), self.convergence, plant)

    def placement_failure(
        self, system: System, evidence: RegionEvidence, arithmetic: Arithmetic, workers: Workers
    ) -> Failure | None:
        """All that is asked of where the sets lie."""
        root = self.root()
        if not system.domain.encloses(root)[0]:
            return Failure("domain", "The region's box does not lie in the domain.")
        with arithmetic.active():
            centre = Boxes(self.lyapunov.minimum[None], self.lyapunov.minimum[None])
            is_low = (
                self.lyapunov.value(TaylorModel.coordinates(centre, arithmetic, 2)).upper()
                <= self.outer
            )
        if not (is_low & self.support.surrounds(centre))[0]:
            return Failure("centre", "The region is not shown to hold the centre of V.")
        for name, condition in self.placements(arithmetic).items():
            if replayed(condition, root, getattr(evidence, name), workers) is not None:
                return Failure(name, _MISPLACED[name])
        return None

    def _squares_hold(self, system: System, squares: Squares) -> bool:
        if not isinstance(self.lyapunov, Polynomial) or (
            squares.surrogate.motion is None and self.band
        ):
            return False
        try:
            return squares.proves(system, self.lyapunov, self.inner, self.outer, self.decay)
        except InputError:
            return False

    def statement(self, case: Case[RegionEvidence, None]) -> list[str]:
        return sentences_of(self, case.system, case.assumptions, case.evidence.squares)


_MISPLACED = {
    "fence": "The region is not shown to keep off its boxes' faces and the unsafe states.",
    "core": "The target is not shown to lie in the box of convergence.",
}


def require_levels(inner: float, outer: float) -> None:
    if not 0 <= finite_number(inner, "inner") < finite_number(outer, "outer"):
        raise InputError(f"the levels must satisfy 0 <= inner < outer, but are {inner} and {outer}")


def require_dimension(system: System, lyapunov: LyapunovFunction) -> None:
    if lyapunov.dimension != system.dimension:
        raise InputError(
            f"V is a function of {lyapunov.dimension} states, but the system has {system.dimension}"
        )


def domain_failure(dynamics: SystemEnclosure, lyapunov: Quadratic, outer: float) -> Failure | None:
    """None if {V <= outer} is proved to lie in the domain."""
    domain = dynamics.system.domain
    if lyapunov.lies_within(outer, domain):
        return None
    with dynamics.arithmetic.active():
        points = lyapunov.outermost(outer)
        in_region = lyapunov.value(dynamics.states(Boxes(points, points))).upper() <= outer
    for point in points[in_region & np.isfinite(points).all(1) & ~domain.contains(points)]:
        return Failure("domain", f"The region leaves the domain at {vector(point)}.", point)
    return Failure("domain", "The region touches the edge of the domain; lower the outer level.")
