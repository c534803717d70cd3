"""The least slack that a tracking loop allows, with its evidence."""

from dataclasses import replace

import numpy as np
from msgspec import structs

from gpverify.arithmetic import Boxes, FloatBall
from gpverify.arrays import Array
from gpverify.claims.case import Case
from gpverify.claims.checker import Proof, check
from gpverify.claims.outcome import Failure
from gpverify.claims.tracking import (
    Stage,
    TrackingCase,
    TrackingClaim,
    TrackingEvidence,
    model_box,
    most_pieces,
)
from gpverify.claims.tracking_loop import Reach
from gpverify.claims.tracking_slack import Disturbances
from gpverify.digits import each, rounded_down, rounded_up, vector
from gpverify.errors import InputError
from gpverify.runtime import TrackingLaw
from gpverify.search.branching import Resources
from gpverify.search.placement import tree_for

_ROOM = 1.001  # for another machine's rounding
_MODEL_ROOM = (1.03, 1.15, 1.5)  # how far above its samples a fixed model's bounds are tried
_ROUNDS, _SAMPLES, _LATER_STAGES = 200, 1500, 6
_SETTLED = 1.3  # a later stage begins once the tube is within this factor of its end
_FAR = 100.0  # a reference is bounded piece by piece until then, and at once from there on


class Draft:
    """A claim whose numbers rest on samples of a fixed model, if there is one."""

    def __init__(
        self, claim: TrackingClaim, case: Case[None, TrackingLaw], room: float = _MODEL_ROOM[0]
    ) -> None:
        self._claim, self._room = claim, room
        evidence = TrackingEvidence((Stage(0, 0, 0),), _FAR, 512)
        self.case: TrackingCase = Case(case.system, case.assumptions, evidence, case.controller)
        self.given = self._refined()
        self.outcome = self._drafted()

    def _refined(self) -> Disturbances:
        """With pieces of the references that are fine enough not to matter."""
        pieces, last = 512, None
        while True:
            self.case = replace(
                self.case, evidence=structs.replace(self.case.evidence, pieces=pieces)
            )
            given = self._claim.disturbances(self.case, FloatBall)
            try:
                size = given.loop.reference_sizes()
            except InputError:
                if pieces * 4 > min(2**15, most_pieces(self.case.controller)):
                    raise
                size = None
            if pieces * 4 > most_pieces(self.case.controller) or (
                size is not None and last is not None and (last <= 1.03 * size + 1e-12).all()
            ):
                return given
            pieces, last = 4 * pieces, size

    def _drafted(self) -> TrackingClaim | Failure:
        law, loop, domain = self.case.controller, self.given.loop, self.case.system.domain
        stage = Stage(*np.zeros((3, law.joints)))
        for _ in range(_ROUNDS):
            whole = loop.whole(np.array(stage.slack), np.array(stage.error))
            if not (
                abs(whole.box.centres - domain.centres) + whole.box.radii < 1e3 * domain.radii
            ).all():
                return self._unsettled()
            if isinstance(needed := self._stage(whole, 1.0), Failure):
                return needed
            if self._covers(stage, needed, whole):
                break
            stage = self._joined(stage, self._stage(whole, 1.004))
        else:
            return self._unsettled()
        if not ((domain.low < whole.box.low) & (whole.box.high < domain.high)).all():
            return Failure(
                "domain",
                f"The tube needs the domain {_text(whole.box)}. Widen it, or start nearer to the "
                "reference.",
            )
        stages, lasting = (self._in_time if self._claim.has_end(law) else self._in_the_limit)(stage)
        self.case = replace(
            self.case, evidence=structs.replace(self.case.evidence, stages=tuple(stages))
        )
        if isinstance(dwell := self._dwell(whole), Failure):
            return dwell
        largest = self.given.largest_input(whole, np.array(stage.size))
        return structs.replace(
            self._claim,
            bound=_up(lasting[:-1].ravel()),
            largest_input=_up(largest),
            dwell=dwell,
        )

    def _in_the_limit(self, first: Stage) -> tuple[list[Stage], Array]:
        """Stages on the sets that the loop tends to, and the errors that last."""
        loop, stages = self.given.loop, [first]
        reach = loop.ultimate(np.array(first.slack), np.array(first.error))
        while len(stages) <= _LATER_STAGES:
            if isinstance(later := self._stage(reach, _ROOM), Failure):
                break
            narrower = loop.ultimate(np.array(later.slack), np.array(later.error))
            if not (narrower.errors[:-1] < 0.98 * reach.errors[:-1]).any():
                break
            stages, reach = [*stages, later], narrower
        return stages, reach.errors

    def _in_time(self, first: Stage) -> tuple[list[Stage], Array]:
        """The same for a claim with an end. Each stage begins once the last one has settled."""
        loop, stages, slack = self.given.loop, [first], np.array(first.slack)
        errors = loop.errors(slack, np.array(first.error))
        while self._claim.allows_stages(loop.law) and len(stages) <= _LATER_STAGES:
            sizes = errors.size()
            is_moving = (sizes[:-1] > _SETTLED * sizes[-1]).any((1, 2))
            since = rounded_up(1.01 * loop.times[np.flatnonzero(is_moving).max(initial=0) + 1], 3)
            if since >= (self._claim.horizon or np.inf):
                break
            if isinstance(later := self._stage(loop.after(errors, since), _ROOM), Failure):
                break
            narrower = loop.narrowed(errors, slack, np.array(later.slack), since)
            if not (narrower.size()[-1, :-1] < 0.98 * sizes[-1, :-1]).any():
                break
            stages, errors = [*stages, structs.replace(later, since=since)], narrower
        return stages, errors.size()[-1]

    def _stage(self, reach: Reach, room: float) -> Stage | Failure:
        law, box = self.case.controller, None
        if law.learning:
            error, size = self.given.online_model(reach)
        else:
            box = model_box(law, reach)
            box = Boxes(
                box.low - (room - 1 + 1e-9) * box.radii, box.high + (room - 1 + 1e-9) * box.radii
            )
            if isinstance(sampled := self._sampled(box), Failure):
                return sampled
            error, size = (self._room * each + 1e-12 for each in sampled)
        error, size = room * error, room * size
        if not np.isfinite(slack := room * self.given.slack(reach, error, size) + 1e-100).all():
            return Failure(
                "input",
                f"g is not shown to be defined and invertible on {_text(reach.box)}.",
            )
        return Stage(slack, error, size, None if box is None else box.intervals())

    def _covers(self, stage: Stage, needed: Stage, reach: Reach) -> bool:
        """With room to spare, and for the stage's own error and size."""
        if (
            stage.box is not None
            and not Boxes.from_intervals(stage.box, "").encloses(
                Boxes.from_intervals(needed.box or (), "")
            )[0]
        ):
            return False
        error, size = np.array(stage.error), np.array(stage.size)
        wanted = np.r_[self.given.slack(reach, error, size), needed.error, needed.size]
        return bool((wanted * _ROOM <= np.r_[stage.slack, error, size]).all())

    def _joined(self, stage: Stage, other: Stage | Failure) -> Stage:
        if isinstance(other, Failure):
            return stage
        sizes = np.maximum(
            [stage.slack, stage.error, stage.size], [other.slack, other.error, other.size]
        )
        return Stage(sizes[0], sizes[1], sizes[2], other.box)

    def _sampled(self, box: Boxes) -> tuple[Array, Array] | Failure:
        gp, law = self.case.system.gp, self.case.controller
        shares = np.random.default_rng(0).uniform(-1.2, 1.2, (_SAMPLES, box.dimension)).clip(-1, 1)
        rows = box.centres + box.radii * shares
        sizes = gp.mean(rows)
        if law.input_matrix is None:
            free, pushed = (gp.mean(np.c_[rows[:, :-1], np.full(len(rows), u)]) for u in (0, 1))
            if (slopes := pushed - free).min() <= (law.least_slope or 0):
                where = vector(rows[slopes.argmin(), :-1], 3)
                return Failure(
                    "model",
                    f"The estimate of g falls to {slopes.min():.3g} at {where}. Add data there, "
                    "with other inputs.",
                )
            rows[:, -1:] = sizes = (rows[:, -1:] - free) / slopes
        if self._claim.band is None:
            return np.zeros(law.joints), abs(sizes).max(0)
        beta, offset = self._claim.band.per_output(law.joints)
        floor = 2e-6 * np.sqrt([output.kernel.diagonal(rows).max() for output in gp.outputs])
        return beta * (gp.std(rows).max(0) + floor) + offset, abs(sizes).max(0)

    def _dwell(self, whole: Reach) -> float | Failure | None:
        law = self.case.controller
        if (learning := law.learning) is None:
            return None
        if learning.interval is not None:
            return rounded_down(learning.interval * (1 - 1e-8), 7)
        now, later = (self.given.trigger_room(whole, time) for time in (0.0, 1.0))
        if not (now > 0).all():
            least = _up(1.5 * (learning.dead_band - now / np.array(law.gains)))
            return Failure(
                "dwell",
                "Right after a measurement, the noise alone can fire the trigger again. Raise "
                f"gain * dead_band, to a dead band of about {each(least)}, or lower the noise.",
            )
        return rounded_down(min((now / np.maximum(now - later, 1e-9 * now)).min() / _ROOM, 1e9), 3)

    def _unsettled(self) -> Failure:
        law = self.case.controller
        cause = "It outgrows the domain by far. Check the start and the errors, or raise the gain"
        if law.period:
            cause = "Within one period the loop can drift by more than it corrects"
        return Failure("period", f"No tube was found. {cause}.")


def prove_tracking(
    claim: TrackingClaim, case: Case[None, TrackingLaw], resources: Resources
) -> Proof | Failure:
    for room in _MODEL_ROOM:
        draft = Draft(claim, case, room)
        if isinstance(drafted := draft.outcome, Failure):
            return drafted
        stages = list(draft.case.evidence.stages)
        for index, stage in enumerate(stages if case.system.model else ()):
            condition = drafted.model_condition(draft.case, stage, FloatBall)
            splits = tree_for(
                condition, condition.root, resources.workers, 60_000, resources.deadline
            )
            if splits is None:
                break
            stages[index] = structs.replace(stage, splits=splits)
        else:
            evidence = structs.replace(draft.case.evidence, stages=tuple(stages))
            return check(
                drafted, replace(draft.case, evidence=evidence), FloatBall, resources.workers
            )
    return Failure(
        "model",
        "The model's bounds along the tube were not proved. Raise the timeout, or start nearer "
        "to the reference.",
    )


def _text(box: Boxes) -> str:
    return str([[rounded_down(low, 3), rounded_up(high, 3)] for low, high in box.intervals()])


def _up(values: Array) -> tuple[float, ...]:
    return tuple(rounded_up(value * (1 + 1e-6), 4) for value in values)
