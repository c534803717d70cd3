"""The claim that a sublevel set of V is a region of attraction."""

from __future__ import annotations

import numpy as np

from gpverify.arithmetic import Arithmetic, Boxes, FloatBall
from gpverify.arithmetic.boxes import Intervals
from gpverify.arrays import finite_number
from gpverify.bounds import Band
from gpverify.claims.assumptions import Assumptions, exact_rows
from gpverify.claims.cover import Cover
from gpverify.claims.decrease import Decrease
from gpverify.claims.equilibrium import (
    contracts,
    holds_one_equilibrium,
    plant_jacobian,
    resting_plant,
)
from gpverify.claims.outcome import Failure
from gpverify.claims.workers import Workers
from gpverify.digits import full, listed, rounded_down, rounded_up, to_resolution, vector
from gpverify.errors import InputError
from gpverify.lyapunov import AnyLyapunov, Quadratic
from gpverify.records import Record
from gpverify.systems import System, SystemEnclosure

SHARE = 1024  # boxes that a worker bounds at once


class Convergence(Record, frozen=True):
    """In the target, `metric` taken about the exact equilibrium falls at least at this rate."""

    metric: Quadratic
    rate: float


class RegionEvidence(Record, frozen=True):
    splits: str  # a tree of bisections of the claim's box, on whose leaves V is bounded


class RegionClaim(Record, frozen=True, tag="region", tag_field="kind"):
    """Trajectories from {V <= outer} stay there, and enter {V <= inner} for good.

    That is for every system in `band`, or for the mean. `box` holds the region and lies in the
    domain. With `convergence`, they converge to an equilibrium in the box `equilibrium`: the
    mean's, or a known one of the plant. Otherwise that box, if given, holds one of the mean.
    """

    band: Band | None
    lyapunov: AnyLyapunov
    inner: float
    outer: float
    decay: float
    box: Intervals
    equilibrium: Intervals | None = None
    convergence: Convergence | None = None

    def __post_init__(self) -> None:
        require_levels(self.inner, self.outer)
        if not finite_number(self.decay, "the decay rate") >= 0:
            raise InputError("the decay rate must not be negative")
        self.root()
        if self.equilibrium is not None:
            self.equilibrium_box()
        if self.convergence is not None:
            if self.equilibrium is None or not self.convergence.rate > 0:
                raise InputError("convergence needs an equilibrium and a positive rate")
            if self.convergence.metric.dimension != self.lyapunov.dimension:
                raise InputError("V and the metric of convergence differ in dimension")

    def root(self) -> Boxes:
        return Boxes.from_intervals(self.box, "the region's box", self.lyapunov.dimension)

    def equilibrium_box(self) -> Boxes:
        dimension = self.lyapunov.dimension
        return Boxes.from_intervals(self.equilibrium or (), "the equilibrium's box", dimension)

    def check(
        self,
        system: System,
        assumptions: Assumptions,
        evidence: RegionEvidence,
        arithmetic: Arithmetic,
        workers: Workers,
    ) -> Failure | None:
        """Bound every leaf. Half as many boxes again may be spent on leaves that fail."""
        require_dimension(system, self.lyapunov)
        dynamics = SystemEnclosure(system, self.band, arithmetic, self.root())
        condition = self.condition(dynamics)
        try:
            cover = Cover(condition, self.root(), evidence.splits)
        except InputError as error:
            return Failure("evidence", f"The evidence is incomplete: {error}.")
        if failure := self._side_failure(dynamics, assumptions):
            return failure
        leaves = sum(map(len, cover.pending))
        while not cover.is_complete:
            failed, risks = cover.refine(workers, SHARE)
            if cover.bounded > leaves * 3 // 2 + 16 and len(failed):
                suspect = failed.centres[risks.argmax()]
                reason = f"The evidence does not show that V decreases near {vector(suspect)}."
                return condition.violation(suspect) or Failure("decrease", reason)
        return None

    def follows_from(self, cover: Cover[Decrease], assumptions: Assumptions) -> Failure | None:
        """The check for a cover that a search has already driven, so no box is bounded twice."""
        dynamics = cover.condition.dynamics
        is_own = cover.root.intervals() == self.root().intervals() and dynamics.band == self.band
        if not (is_own and cover.is_complete and cover.condition.implies(self.condition(dynamics))):
            return Failure("evidence", "The boxes that were bounded do not cover this claim.")
        return self._side_failure(dynamics, assumptions)

    def condition(self, dynamics: SystemEnclosure) -> Decrease:
        return Decrease(dynamics, self.lyapunov, self.inner, self.outer, self.decay)

    def _side_failure(self, dynamics: SystemEnclosure, assumptions: Assumptions) -> Failure | None:
        """Everything but the decrease."""
        system = dynamics.system
        if failure := domain_failure(dynamics, self.lyapunov, self.outer):
            return failure
        root = self.root()
        if not (system.domain.encloses(root)[0] and self.lyapunov.lies_within(self.outer, root)):
            return Failure("box", "The stored box does not lie between the region and the domain.")
        deviation = assumptions.deviation(system, self.band, root, dynamics.arithmetic)
        if isinstance(deviation, Failure):
            return deviation
        if self.equilibrium is None:
            return None
        rest = self.equilibrium_box()
        hole = Boxes.join([self.lyapunov.extent(self.inner), rest]).hull()
        with dynamics.arithmetic.active():
            if self.convergence is None or self.band is None:
                if not holds_one_equilibrium(dynamics, rest):
                    return Failure("equilibrium", "No equilibrium is shown in the stored box.")
                if self.convergence is None:
                    return None
                jacobian = dynamics.jacobian(hole)
            elif assumptions.plant is None or deviation is None:
                return Failure("convergence", "Convergence to a point is not shown for a band.")
            else:
                known = resting_plant(system, assumptions.plant)
                if not ((rest.low < known) & (known < rest.high)).all(1).any():
                    reason = (
                        "The plant is not known to rest in the stored box, free of disturbance."
                    )
                    return Failure("equilibrium", reason)
                jacobian = plant_jacobian(dynamics, assumptions.plant, deviation, hole)
            metric, rate = self.convergence.metric.P, self.convergence.rate
            if not contracts(jacobian[0], metric, rate, system.is_discrete):
                return Failure("convergence", "No contraction is shown in the target.")
        return None

    def statement(self, system: System, assumptions: Assumptions) -> list[str]:
        """What is proved, one sentence each. The first says it all in brief."""
        region, target = f"V <= {full(self.outer)}", f"V <= {full(self.inner)}"
        fate = f"enters the target {target} for good"
        if self.convergence is not None:
            fate = f"converges to the equilibrium {self._equilibrium_in_words()}"
        labels = [system.structure.label(axis) for axis in range(system.dimension)]
        sentences = [
            f"{assumptions.about(system, self.band)}, every trajectory that starts in the region "
            f"{region} stays in it and {fate}.",
            f"V(x) = {self.lyapunov.formula(labels)}, and the region lies in the domain.",
        ]
        if equations := system.structure.equations():
            sentences.append(f"The dynamics are: {'; '.join(equations)}.")
        if assumptions.plant is not None and self.band is not None:
            sentences.append(
                f"Under the same conditions, the plant is within {self.band.formula()} of the "
                f"model's mean{exact_rows(system)} in the region. Every system in that band enters "
                f"{target} from the region, with no assumption."
            )
        if self.decay:
            sentences.append(f"Until {target}, V {_falls(self.decay, system)}.")
        if self.convergence is not None:
            metric = self.convergence.metric
            form = "P" if metric.matrix == self.lyapunov.matrix else metric.rows()
            sentences.append(
                f"From {target} on, (x - x*)' {form} (x - x*) "
                f"{_falls(self.convergence.rate, system)}, where x* is the exact equilibrium."
            )
        elif self.equilibrium is not None:
            sentences.append(f"The mean has an equilibrium {self._equilibrium_in_words()}.")
        return sentences

    def _equilibrium_in_words(self) -> str:
        box = self.equilibrium_box()
        shown = to_resolution(box.centres[0], np.maximum(box.radii, 1e-7 * self.root().radii)[0])
        distance = (FloatBall.exact(box.centres) - shown).widened(box.radii).magnitude().max()
        return f"at ({listed(shown)}), to within {rounded_up(distance, 1):g}"


def require_levels(inner: float, outer: float) -> None:
    if not 0 <= finite_number(inner, "inner") < finite_number(outer, "outer"):
        raise InputError(f"the levels must satisfy 0 <= inner < outer, but are {inner} and {outer}")


def require_dimension(system: System, lyapunov: AnyLyapunov) -> None:
    if not isinstance(lyapunov, AnyLyapunov):
        raise InputError(f"V must come from gpverify.lyapunov, not be a {type(lyapunov).__name__}")
    if lyapunov.dimension != system.dimension:
        raise InputError(
            f"V is a function of {lyapunov.dimension} states, but the system has {system.dimension}"
        )


def domain_failure(
    dynamics: SystemEnclosure, lyapunov: AnyLyapunov, outer: float
) -> Failure | None:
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


def _falls(rate: float, system: System) -> str:
    if system.is_discrete:
        return f"loses at least the share {rounded_down(rate, 3)} of its value at each step"
    return f"falls at least as fast as exp(-{rounded_down(rate, 3)} t)"
