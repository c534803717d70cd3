"""The claim that one region leads into another, and so to that one's target."""

from gpverify.arithmetic import Arithmetic
from gpverify.bounds import Band
from gpverify.claims.assumptions import Assumptions
from gpverify.claims.cover import replayed
from gpverify.claims.outcome import Failure
from gpverify.claims.region import RegionClaim, RegionEvidence
from gpverify.claims.region_words import fate_of, name_of
from gpverify.claims.throughout import Throughout, within_region
from gpverify.claims.workers import Workers
from gpverify.records import Record
from gpverify.systems import System


class ChainEvidence(Record, frozen=True, tag="chain", tag_field="kind"):
    first: RegionEvidence
    second: RegionEvidence
    link: str  # a tree of bisections of the first claim's box


class ChainClaim(Record, frozen=True, tag="chain", tag_field="kind"):
    """Both claims hold for one subject, and the first one's target lies in the second's region."""

    first: RegionClaim
    second: RegionClaim

    @property
    def band(self) -> Band | None:
        return self.first.band

    def link(self, arithmetic: Arithmetic) -> Throughout:
        test = within_region(self.second.lyapunov, self.second.outer, self.second.support)
        return Throughout(
            self.first.lyapunov, self.first.inner, self.first.support, test, arithmetic
        )

    def check(
        self,
        system: System,
        assumptions: Assumptions,
        evidence: object,
        arithmetic: Arithmetic,
        workers: Workers,
    ) -> Failure | None:
        if not isinstance(evidence, ChainEvidence):
            return Failure("evidence", "The evidence is not that of a chain.")
        early, late = assumptions.in_turn()
        for claim, assumed, own in [
            (self.first, early, evidence.first),
            (self.second, late, evidence.second),
        ]:
            if failure := claim.check(system, assumed, own, arithmetic, workers):
                return failure
        one, other = self.first.band, self.second.band
        is_covered = (
            early.plant or not (one and other) or other.holds(one, len(system.uncertain_axes))
        )
        if early.subject(one) != late.subject(other) or not is_covered:
            return Failure("subject", "The second claim does not cover the first one's subject.")
        if replayed(self.link(arithmetic), self.first.root(), evidence.link, workers) is not None:
            return Failure("link", "The first target is not shown to lie in the second region.")
        return None

    def statement(self, system: System, assumptions: Assumptions, evidence: object) -> list[str]:
        assert isinstance(evidence, ChainEvidence)
        early, late = assumptions.in_turn()
        first = self.first.statement(system, early, evidence.first)
        second = self.second.statement(system, late, evidence.second)
        fate = fate_of(self.second).replace("the target V", "the second step's target V")
        return [
            f"{assumptions.about(system, self.band)}, every trajectory that starts in "
            f"{name_of(self.first)} stays in it and {fate}.",
            *(f"First step. {sentence}" for sentence in first),
            "The first step's target lies in the second step's region.",
            *(f"Second step, with its own V. {sentence}" for sentence in second),
        ]
