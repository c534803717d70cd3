"""The claim that a guarded motion converges from everywhere."""

import sys

from gpverify.arithmetic import Arithmetic
from gpverify.claims.assumptions import Subject
from gpverify.claims.case import BaseClaim, Case
from gpverify.claims.outcome import Failure
from gpverify.claims.workers import Workers
from gpverify.digits import full, listed
from gpverify.records import Numbers
from gpverify.runtime import MotionLaw
from gpverify.systems import System


class MotionClaim(BaseClaim, frozen=True, tag="motion"):
    """From every state, the controller's steps converge to that state's goal, with V falling.

    Each V is at least a positive definite quadratic about its goal, as `SquareSum` ensures in
    exact rationals. The guard's last resort is the goal, so each goal must belong to itself.
    """

    goals: tuple[Numbers, ...]
    decay: float

    controller_kind = MotionLaw

    def check(
        self, case: Case[None, MotionLaw], arithmetic: Arithmetic, workers: Workers
    ) -> Failure | None:
        """Exact in either arithmetic."""
        law = case.controller
        if law.form != "deterministic":
            return Failure("controller", "This claim is about a motion without noise.")
        return law_failure(case.system, law, self.goals, self.decay)

    def subject(self, case: Case[None, MotionLaw]) -> Subject:
        return "motion"

    def statement(self, case: Case[None, MotionLaw]) -> list[str]:
        law, places = case.controller, [f"({listed(goal)})" for goal in self.goals]
        where = f"the goal at {places[0]}"
        if len(places) > 1:
            where = f"the goal that its start belongs to, one of {', '.join(places)}"
        sentences = [
            f"For the stabilised motion, every trajectory, from anywhere, converges to {where}.",
            f"At each step, V falls by at least the share {full(self.decay)} of itself. The motion "
            "follows the model's mean where a guard confirms that in exact rationals, and is "
            "corrected elsewhere.",
        ]
        if len(places) > 1:
            boxes = "; ".join(str([list(ends) for ends in box]) for box in law.regions)
            boxes = boxes.replace(repr(sys.float_info.max), "inf")
            first = f"the first goal whose box holds it ({boxes}), or else to " * bool(boxes)
            sentences.append(
                f"A state belongs to {first}the first goal whose V is least there. No step changes "
                "the goal."
            )
        return sentences + [
            f"V(x) is {well.formula(case.system.states)}. It is positive definite and radially "
            f"unbounded, and at least {full(well.base.least_eigenvalue)} |x - c|^2."
            for well in law.wells
        ]

    def assumed(self, case: Case[None, MotionLaw]) -> list[str]:
        return [
            "Nothing about a plant. The claim is about the steps that the stored motion takes, "
            "not about a robot that tracks them, nor about how well they copy the demonstrations."
        ]


def law_failure(
    system: System, law: MotionLaw, goals: tuple[Numbers, ...], decay: float
) -> Failure | None:
    """None if the law drives this system's states to these goals, at least this fast."""
    is_closed = system.structure.controller is not None or not system.structure.inputs
    if not (system.is_discrete and is_closed and law.goals.shape[1] == system.dimension):
        return Failure("controller", "The motion needs a discrete-time model of its own states.")
    if [list(goal) for goal in goals] != law.goals.tolist():
        return Failure("goal", "The controller's goals are not the claimed ones.")
    if not 0 < decay <= law.decay:
        return Failure("decay", "The controller does not enforce the claimed decay.")
    if not all(well.base.least_eigenvalue > 1e-300 for well in law.wells):
        return Failure("controller", "V is too flat for its lower bound to be a number.")
    for index, goal in enumerate(law.goals):
        if law.owner(goal)[0] != index:
            return Failure("goal", f"The goal at ({listed(goal)}) lies in another goal's region.")
    return None
