"""The claim that a guarded motion stays near its goal under the model's own noise."""

from flint import arb

from gpverify.arithmetic import Arithmetic
from gpverify.arithmetic.matrices import rational
from gpverify.arrays import finite_number
from gpverify.bounds.scalars import below
from gpverify.claims.assumptions import Subject
from gpverify.claims.case import BaseClaim, Case
from gpverify.claims.drift import NOISE_ASSUMED, Drift
from gpverify.claims.motion import law_failure
from gpverify.claims.noise_bound import Cost, NoiseBound, NoiseEvidence, noisy_model
from gpverify.claims.outcome import Failure
from gpverify.claims.workers import Workers
from gpverify.digits import listed
from gpverify.errors import InputError
from gpverify.records import Numbers
from gpverify.runtime import MotionLaw
from gpverify.systems import System

NoisyCase = Case[NoiseEvidence, MotionLaw]


class NoisyMotionClaim(BaseClaim, frozen=True, tag="noisy motion"):
    """E V(x+) <= (1 - decay) V(x) + offset, for x+ = the guarded point plus the model's noise.

    The guard ensures that without the offset, or else it gives the goal. There the mean of V
    depends on the variances alone, and the check bounds it. The bound also holds for smaller
    variances, which is all that conditioning on a scenario's earlier steps can lead to.
    """

    goal: Numbers
    decay: float
    offset: float

    evidence_kind = NoiseEvidence
    controller_kind = MotionLaw

    def __post_init__(self) -> None:
        if finite_number(self.offset, "the offset") < 0:
            raise InputError("the offset must not be negative")

    def condition(self, system: System, law: MotionLaw, arithmetic: Arithmetic) -> NoiseBound:
        well, share = law.wells[0], below(1 - arb(self.decay))
        cost = Cost.above(well.expectation)
        return NoiseBound(noisy_model(system), cost, well.base, share, self.offset, arithmetic)

    def check(self, case: NoisyCase, arithmetic: Arithmetic, workers: Workers) -> Failure | None:
        law = case.controller
        if law.form == "deterministic" or law.wells[0].ramps:
            return Failure("controller", "This claim is about a noisy motion with a polynomial V.")
        return law_failure(case.system, law, (self.goal,), self.decay) or self.condition(
            case.system, law, arithmetic
        ).failure(case.evidence, workers)

    def drift(self, case: NoisyCase) -> Drift:
        well = case.controller.wells[0]
        return Drift(
            well.centre,
            well.exactly,
            *map(rational, (self.decay, self.offset, well.base.least_eigenvalue)),
        )

    def subject(self, case: NoisyCase) -> Subject:
        return "stochastic model"

    def statement(self, case: NoisyCase) -> list[str]:
        drift, law = self.drift(case), case.controller
        noise = {
            "stochastic": "drawn anew at each step",
            "scenario": "given all that was drawn along the trajectory",
        }[law.form]
        return [
            "For the stabilised motion, driven by its model's own posterior noise, a trajectory "
            f"from anywhere {drift.fate(f'the goal at ({listed(self.goal)})')}.",
            f"The noise is {noise}. The mean is corrected before it is added.",
            *drift.sentences(),
            f"V(x) is {law.wells[0].formula(case.system.states)}.",
        ]

    def assumed(self, case: NoisyCase) -> list[str]:
        return [NOISE_ASSUMED]
