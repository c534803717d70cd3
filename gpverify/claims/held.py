"""The claim that a feedback law, sampled and held, has a region of attraction."""

from __future__ import annotations

import numpy as np
from msgspec.structs import replace

from gpverify.arithmetic import Arithmetic
from gpverify.arrays import finite_number, finite_vector
from gpverify.bounds import Band
from gpverify.claims.assumptions import logged_targets
from gpverify.claims.case import BandClaim, Case
from gpverify.claims.cover import Cover, replayed
from gpverify.claims.held_conditions import FilterMargin, HeldDecrease
from gpverify.claims.held_loop import HeldLoop
from gpverify.claims.outcome import Failure
from gpverify.claims.region import RegionClaim, RegionEvidence
from gpverify.claims.region_words import fate_of, name_of
from gpverify.claims.workers import Workers
from gpverify.digits import each, full, vector
from gpverify.errors import InputError
from gpverify.lyapunov import Quadratic
from gpverify.records import Numbers, Record
from gpverify.runtime.feedback_law import FILTER_ROOM, FeedbackLaw


class HeldEvidence(Record, frozen=True, tag="held", tag_field="kind"):
    """Trees over the boxes of `HeldLoop` for the level `reach`, and one over the region's box."""

    reach: float
    splits: str  # V decreases
    fence: str = ""
    filter: str = ""

    def __post_init__(self) -> None:
        if not 1e-200 < finite_number(self.reach, "reach") < 1e200:
            raise InputError("reach must be a positive level of V")


HeldCase = Case[HeldEvidence, FeedbackLaw]


def timing_of(case: HeldCase) -> str:
    """What follows "the controller" in a statement."""
    if period := case.controller.period:
        return f" with a period of at most {full(period)}"
    return "" if case.system.is_discrete else " as ideal continuous feedback"


class HeldClaim(BandClaim, frozen=True, tag="held"):
    """`region` holds for the loop, however the samples fall and each input is off by `input_error`.

    Behind the law's filter, other inputs keep the state in the region too.
    """

    region: RegionClaim
    input_error: Numbers

    evidence_kind = HeldEvidence
    controller_kind = FeedbackLaw
    plant_bounds = 1

    def __post_init__(self) -> None:
        self._store_sizes("input_error")
        if self.region.decay or self.region.equilibrium or self.region.convergence:
            raise InputError("a held loop's region has no rate of decay, and no equilibrium")

    @property
    def band(self) -> Band | None:
        return self.region.band

    def loop(self, case: HeldCase, arithmetic: Arithmetic) -> HeldLoop:
        errors = finite_vector(self.input_error, "input_error", len(case.controller.formulas))
        return HeldLoop(
            case.system, case.controller, self.region, errors, case.evidence.reach, arithmetic
        )

    def check(self, case: HeldCase, arithmetic: Arithmetic, workers: Workers) -> Failure | None:
        if failure := self._side_failure(case, arithmetic, workers):
            return failure
        loop = self.loop(case, arithmetic)
        condition = HeldDecrease(loop, self.region.outer, self.region.inner)
        if (suspect := replayed(condition, loop.root, case.evidence.splits, workers)) is not None:
            where = (
                f": {suspect}"
                if isinstance(suspect, str)
                else f" near {vector(loop.states(suspect[None])[0])}"
            )
            return Failure(
                "decrease",
                f"The evidence does not show that V decreases within the input's limit{where}.",
            )
        if (margin := case.controller.filter_margin) is not None:
            margins = FilterMargin(loop, self.region.outer, margin)
            if replayed(margins, margins.root, case.evidence.filter, workers) is not None:
                return Failure("filter", "The safety filter's margin is not shown to be enough.")
        return None

    def follows_from(
        self,
        cover: Cover[HeldDecrease],
        margins: Cover[FilterMargin] | None,
        case: HeldCase,
        workers: Workers,
    ) -> Failure | None:
        """The check for covers that a search has already driven, so no box is bounded twice."""
        loop, region, margin = cover.condition.loop, self.region, case.controller.filter_margin
        wanted = self.loop(case, loop.arithmetic)
        is_own = (
            loop.system is wanted.system
            and replace(loop.law, level=region.outer, filter_margin=margin) == wanted.law
            and replace(loop.region, inner=region.inner, outer=region.outer) == region
            and (loop.reach, *loop.input_error) == (wanted.reach, *wanted.input_error)
            and case.assumptions.second_plant is None
        )
        covers = [each for each in (cover, margins) if each is not None]
        if not (
            is_own
            and all(
                c.is_complete and c.root.intervals() == c.condition.root.intervals() for c in covers
            )
            and cover.condition.implies(HeldDecrease(loop, region.outer, region.inner))
            and (margins.condition if margins else None)
            == (margin and FilterMargin(loop, region.outer, margin))
        ):
            return Failure("evidence", "The boxes that were bounded do not cover this claim.")
        return self._side_failure(case, loop.arithmetic, workers)

    def _side_failure(
        self, case: HeldCase, arithmetic: Arithmetic, workers: Workers
    ) -> Failure | None:
        """Everything but the bounds over boxes on V's change."""
        system, law, region = case.system, case.controller, self.region
        if not (
            law.fits(system)
            and (law.lyapunov, law.level) == (region.lyapunov, region.outer)
            and region.outer <= case.evidence.reach
        ):
            return Failure(
                "controller", "The controller is not one for this system and this region."
            )
        is_quadratic = isinstance(region.lyapunov, Quadratic)
        if (is_quadratic and not region.is_confined) or (system.is_discrete and not is_quadratic):
            return Failure(
                "fence", "An ellipsoid must lie in its box, and discrete time needs one."
            )
        if law.filter_margin is not None and not (law.period or system.is_discrete):
            return Failure("filter", "A safety filter needs a period.")
        trees = RegionEvidence("", case.evidence.fence)
        if failure := region.placement_failure(system, trees, arithmetic, workers):
            return failure
        if (plant := case.assumptions.plant) is None:
            return None
        if law.limits is None and not law.uses[1]:
            return Failure("bound", "A claim about the plant needs limits on the model's inputs.")
        with arithmetic.active():
            visited = self.loop(case, arithmetic).visited
        inputs = system.with_inputs_as_states(visited).model_inputs(visited)
        found = case.assumptions.deviation_over(
            system.gp, logged_targets(system, plant), self.band, inputs, arithmetic
        )
        return found if isinstance(found, Failure) else None

    def statement(self, case: HeldCase) -> list[str]:
        system, law, region = case.system, case.controller, self.region
        structure, within = system.structure, " within stored boxes" * (not region.is_confined)
        names = [*system.states, *(f"({full(law.gain)} dV/d{state})" for state in system.states)]
        names += [f"mean_{system.states[axis]}(x)" for axis in structure.learned]
        pairs = zip(structure.inputs, law.formulas, strict=True)
        laws = "; ".join(f"{name} = {formula.text(names)}" for name, formula in pairs)
        clipped = "" if law.limits is None else f", clipped to {np.array(law.limits).tolist()}"
        sentences = [
            f"{case.assumptions.about(system, self.band)}, under the stored controller"
            f"{timing_of(case)}, every "
            f"trajectory that starts in {name_of(region)} stays in it and {fate_of(region)}.",
            f"V(x) = {region.lyapunov.formula(system.states)}. "
            f"The region lies{within} in the domain.",
            f"The law is {laws}{clipped}.",
        ]
        if law.largest_norm:
            sentences.append(
                f"In the region, its inputs have a Euclidean norm below {full(law.largest_norm)}."
            )
        if region.safe:
            conditions = " and ".join(f"{each.text(system.states)} > 0" for each in region.safe)
            sentences.append(f"Throughout the region, {conditions}.")
        if law.filter_margin is not None:
            margin, test = full(law.filter_margin), "V(x + F) + {1}"
            if law.period:
                test = "V + {0} max(grad V . F + {1}, 0)"
            sentences.append(
                "Behind the safety filter, any other inputs keep the state in the region too. "
                "With F as the mean's motion, it passes an input within the limits if "
                f"{test.format(full(law.period or 0), margin)} is below the region's level."
            )
        if equations := structure.equations():
            sentences.append(f"The dynamics are: {'; '.join(equations)}.")
        return sentences

    def assumed(self, case: HeldCase) -> list[str]:
        law, timing = case.controller, "This is ideal continuous feedback, with no sampling."
        if law.period:
            timing = (
                f"The controller runs at least every {full(law.period)}, and its input is "
                "held in between."
            )
        elif case.system.is_discrete:
            timing = "The controller runs at every step."
        sentences = [
            *case.assumptions.of_system(case.system, self.band),
            f"{timing} It sees the exact state, and acts without delay.",
            "Rounding in the law and the actuator's error change an input by at most "
            f"{each(self.input_error)}.",
        ]
        rounding = f"Rounding moves the filter's test by less than {FILTER_ROOM:g} of the level."
        return sentences + [rounding] * (law.filter_margin is not None)
