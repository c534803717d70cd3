"""The claim that an equilibrium of polynomial dynamics attracts every state."""

from typing import ClassVar

from gpverify.arithmetic import Arithmetic
from gpverify.claims.case import BandClaim, Case
from gpverify.claims.outcome import Failure
from gpverify.claims.squares import Gram, change_along, exactly, is_nonnegative, known_motion
from gpverify.claims.workers import Workers
from gpverify.digits import listed
from gpverify.errors import InputError
from gpverify.lyapunov import Polynomial
from gpverify.records import Record


class GlobalEvidence(Record, frozen=True, tag="global", tag_field="kind"):
    value: Gram  # of V
    fall: Gram  # of minus its change


class GlobalClaim(BandClaim, frozen=True, tag="global"):
    """V grows without bound, and both V and minus its change vanish only at V's centre.

    So every trajectory stays in a compact set and converges to the centre. That is an equilibrium,
    since V never rises and is zero only there.
    """

    lyapunov: Polynomial

    band: ClassVar[None] = None
    evidence_kind = GlobalEvidence

    def check(
        self, case: Case[GlobalEvidence, None], arithmetic: Arithmetic, workers: Workers
    ) -> Failure | None:
        """Exact in either arithmetic."""
        system, evidence = case.system, case.evidence
        if self.lyapunov.dimension != system.dimension:
            return Failure("evidence", "V is not a function of this system's states.")
        try:
            motion = known_motion(system, self.lyapunov)
            change = change_along(self.lyapunov, motion, system.is_discrete)
            holds = all(
                is_nonnegative(polynomial, [], [gram]) and gram.vanishes_only_at_zero()
                for polynomial, gram in [
                    (exactly(self.lyapunov), evidence.value),
                    (-change, evidence.fall),
                ]
            )
        except InputError as error:
            return Failure("evidence", f"Sums of squares cannot show this claim: {error}.")
        return None if holds else Failure("decrease", "The sums of squares do not show the claim.")

    def statement(self, case: Case[GlobalEvidence, None]) -> list[str]:
        system, assumptions = case.system, case.assumptions
        return [
            f"{assumptions.about(system, None)}, every trajectory, from anywhere, converges to the "
            f"equilibrium at ({listed(self.lyapunov.minimum)}).",
            f"V(x) is {self.lyapunov.formula(system.states)}. It and minus its change are sums of "
            "squares that vanish only there, checked in exact rationals.",
            f"The dynamics are: {'; '.join(system.structure.equations())}.",
        ]
