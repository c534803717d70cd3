"""The claim that a sampled, feedback-linearising controller follows its reference."""

from __future__ import annotations

import numpy as np

from gpverify.arithmetic import Arithmetic, Boxes
from gpverify.arithmetic.boxes import Intervals
from gpverify.arrays import Array, finite_number, finite_vector, whole_number
from gpverify.bounds import Band
from gpverify.bounds.readings import online_terms
from gpverify.claims.assumptions import Subject
from gpverify.claims.case import BaseClaim, Case
from gpverify.claims.cover import replayed
from gpverify.claims.outcome import Failure
from gpverify.claims.tracking_loop import Loop, Reach
from gpverify.claims.tracking_model import ModelWithin
from gpverify.claims.tracking_slack import Disturbances
from gpverify.claims.tracking_words import assumed_by, sentences_of
from gpverify.claims.workers import Workers
from gpverify.errors import InputError
from gpverify.expressions import Formula
from gpverify.records import Numbers, Record
from gpverify.runtime.tracker import Tube
from gpverify.runtime.tracking_law import EARLY, TrackingLaw
from gpverify.systems import System

MOST_STAGES, MOST_PIECES = 8, 2**18


class Stage(Record, frozen=True):
    """Bounds for each joint, as `Disturbances.slack` names them. A fixed model shows the last two
    by a tree over `box`. In a claim with an end, a later stage holds from the time `since`."""

    slack: Numbers
    error: Numbers
    size: Numbers
    box: Intervals | None = None
    splits: str = ""
    since: float = 0.0

    def __post_init__(self) -> None:
        self._store_sizes("slack", "error", "size")
        if finite_number(self.since, "since") < 0:
            raise InputError("a stage cannot begin before time 0")


class TrackingEvidence(Record, frozen=True, tag="tracking", tag_field="kind"):
    """The first stage holds at all times. Each later one holds where the last one leads."""

    stages: tuple[Stage, ...]
    end: float
    pieces: int

    def __post_init__(self) -> None:
        whole_number(len(self.stages), "the number of stages", MOST_STAGES)
        whole_number(self.pieces, "pieces", MOST_PIECES)
        if not 0 < finite_number(self.end, "end") < 1e300:
            raise InputError("the references' span must be positive")


TrackingCase = Case[TrackingEvidence, TrackingLaw]


class TrackingClaim(BaseClaim, frozen=True, tag="tracking"):
    """From near `start`, the state keeps to a tube in the domain, which narrows to `bound`.

    That is until `horizon`, with inputs of at most `largest_input`, and with no two measurements
    closer than `dwell`. `band` is a fixed model's, or else stands in for a bound on the plant.
    """

    band: Band | None
    start: Numbers
    start_error: Numbers
    input_error: Numbers
    horizon: float | None
    bound: Numbers
    largest_input: Numbers
    dwell: float | None

    evidence_kind = TrackingEvidence
    controller_kind = TrackingLaw
    plant_bounds = 1

    def __post_init__(self) -> None:
        self._store("start", tuple(finite_vector(self.start, "start").tolist()))
        self._store_sizes("start_error", "input_error", "bound", "largest_input")
        if not all(
            each is None or finite_number(each, "a time") > 0 for each in (self.horizon, self.dwell)
        ):
            raise InputError("the horizon and the time between events must be positive")

    def has_end(self, law: TrackingLaw) -> bool:
        """If so, nothing can be said of the limit, and the tube itself must narrow to the bound."""
        return bool(self.horizon or (law.learning and law.learning.most_readings))

    def allows_stages(self, law: TrackingLaw) -> bool:
        return not (self.has_end(law) and law.learning and law.learning.adapts_gain)

    def disturbances(self, case: TrackingCase, arithmetic: Arithmetic) -> Disturbances:
        law, evidence, size = case.controller, case.evidence, case.system.dimension
        start = arithmetic.exact(finite_vector(self.start, "start", size))
        start = start.widened(finite_vector(self.start_error, "start_error", size))
        end = self.horizon or evidence.end
        if evidence.pieces > most_pieces(law):
            raise InputError("the references are too long to be bounded on so many pieces")
        loop = Loop(
            law,
            start.reshape(law.order, -1),
            end,
            evidence.pieces,
            self.horizon is None,
            arithmetic,
        )
        lasting: Array = np.zeros(law.joints)
        if learning := law.learning:
            lasting = online_terms(
                case.assumptions.plant or self.band, law.joints, learning.most_readings
            ).lasting
        input_error = finite_vector(self.input_error, "input_error", law.joints)
        return Disturbances(loop, case.system.model, lasting, input_error)

    def check(self, case: TrackingCase, arithmetic: Arithmetic, workers: Workers) -> Failure | None:
        law, stages = case.controller, case.evidence.stages
        if failure := self._setting_failure(case):
            return failure
        given = self.disturbances(case, arithmetic)
        bounds = [
            [finite_vector(each, "a stage", law.joints) for each in (s.slack, s.error, s.size)]
            for s in stages
        ]
        errors = given.loop.errors(*bounds[0][:2])
        whole = reach = given.loop.after(errors, 0.0)
        domain = case.system.domain
        if not ((domain.low < whole.box.low) & (whole.box.high < domain.high)).all():
            return Failure("domain", "The tube is not shown to lie inside the domain.")
        for index, (stage, (slack, error, size)) in enumerate(zip(stages, bounds, strict=True)):
            if index and self.has_end(law):
                reach = given.loop.after(errors, stage.since)
                errors = given.loop.narrowed(errors, bounds[0][0], slack, stage.since)
            if failure := self._model_failure(case, given, reach, stage, workers):
                return failure
            if not (given.slack(reach, error, size) < slack).all():
                return Failure(
                    "slack", "One period can disturb the loop by more than is allowed for."
                )
            reach = given.loop.ultimate(slack, error)
        lasting = errors.size()[-1] if self.has_end(law) else reach.errors
        if not (lasting[:-1].ravel() <= finite_vector(self.bound, "bound", len(self.start))).all():
            return Failure("bound", "The tracking error is not shown to be that small.")
        largest = finite_vector(self.largest_input, "largest_input", law.joints)
        if not (given.largest_input(whole, bounds[0][2]) <= largest).all():
            return Failure("input", "The input is not shown to be that small.")
        if not self._dwells(law, given, whole):
            return Failure("dwell", "Measurements are not shown to be that far apart.")
        return None

    def model_condition(
        self, case: TrackingCase, stage: Stage, arithmetic: Arithmetic
    ) -> ModelWithin:
        law, gp = case.controller, case.system.gp
        root = Boxes.from_intervals(stage.box or (), "a stage's box", gp.input_count)
        sizes = np.array(stage.error), np.array(stage.size)
        slope = law.least_slope if law.input_matrix is None else None
        return ModelWithin(
            gp, self.band, root, *sizes, slope, np.array(self.input_error), arithmetic
        )

    def tube(self, case: TrackingCase, arithmetic: Arithmetic) -> Tube:
        loop, (first, *later) = self.disturbances(case, arithmetic).loop, case.evidence.stages
        errors = loop.errors(slack := np.array(first.slack), np.array(first.error))
        for stage in later if self.has_end(case.controller) else ():
            errors = loop.narrowed(errors, slack, np.array(stage.slack), stage.since)
        return loop.tube(errors)

    def subject(self, case: TrackingCase) -> Subject:
        return "plant" if case.assumptions.plant else "band" if self.band else "mean"

    def statement(self, case: TrackingCase) -> list[str]:
        return sentences_of(self, case)

    def assumed(self, case: TrackingCase) -> list[str]:
        return assumed_by(self, case)

    def _setting_failure(self, case: TrackingCase) -> Failure | None:
        """The system must be the law's plant, and the law must know all that is assumed of it."""
        law, system, learning = case.controller, case.system, case.controller.learning
        if not is_plant_of(law, system) or (
            len(case.evidence.stages) > 1 and not self.allows_stages(law)
        ):
            return Failure(
                "controller", "The system or the evidence is not that of this controller."
            )
        if max(stage.since for stage in case.evidence.stages) >= (self.horizon or np.inf):
            return Failure("controller", "A stage begins only after the horizon.")
        if learning is None:
            is_affine = (
                law.input_matrix or system.gp.outputs[0].kernel.degree_in(system.dimension) <= 1
            )
            return (
                None
                if is_affine
                else Failure("controller", "The model is not affine in the input.")
            )
        if (case.assumptions.plant is None) == (self.band is None) or learning.margin >= 1:
            return Failure("controller", "Learning needs one bound on f, and a margin below 1.")
        terms = online_terms(
            case.assumptions.plant or self.band, law.joints, learning.most_readings
        )
        if (terms.norm > learning.norm).any() or not (
            terms.reading_error <= learning.reading_error
        ).all():
            return Failure(
                "controller", "The controller allows for less than is assumed of f and the noise."
            )
        return None

    def _model_failure(
        self, case: TrackingCase, given: Disturbances, reach: Reach, stage: Stage, workers: Workers
    ) -> Failure | None:
        law, arithmetic = case.controller, given.loop.arithmetic
        if law.learning:
            error, size = given.online_model(reach)
            holds = (error <= stage.error).all() and (size <= stage.size).all()
            return (
                None
                if holds
                else Failure("model", "The online model is not shown to be that good.")
            )
        condition = self.model_condition(case, stage, arithmetic)
        if (
            not condition.box.encloses(model_box(law, reach))[0]
            or replayed(condition, condition.root, stage.splits, workers) is not None
        ):
            return Failure("model", "The model is not shown to be that good along the tube.")
        found = case.assumptions.deviation_over(
            case.system.gp, "derivative", self.band, condition.inputs, arithmetic
        )
        return found if isinstance(found, Failure) else None

    def _dwells(self, law: TrackingLaw, given: Disturbances, whole: Reach) -> bool:
        if law.learning is None or self.dwell is None:
            return law.learning is None and self.dwell is None
        if law.learning.interval is not None:
            return self.dwell <= law.learning.interval * (1 - 2 * EARLY)
        return bool((given.trigger_room(whole, self.dwell) > 0).all())


def most_pieces(law: TrackingLaw) -> int:
    return min(max(2**22 // sum(each.size for each in law.references), 512), MOST_PIECES)


def model_box(law: TrackingLaw, reach: Reach) -> Boxes:
    """The states, and for a learned g the wanted derivative too.

    That one's range includes the slack, so a held input is the law's for some value in it.
    """
    return reach.box if law.input_matrix else Boxes(reach.states.low.T, reach.states.high.T)


def is_plant_of(law: TrackingLaw, system: System) -> bool:
    size, structure = law.order * law.joints, system.structure
    seen = 0 if law.learning else size + (law.input_matrix is None)
    return (
        system.targets == "derivative"
        and (system.dimension, len(structure.inputs)) == (size, law.joints)
        and structure.known == law.known_dynamics()
        and structure.features == tuple(map(Formula.variable, range(seen)))
        and structure.learned == (() if law.learning else tuple(range(size - law.joints, size)))
        and structure.controller is None
    )
