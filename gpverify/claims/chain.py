"""The claim that one region leads into another, and so to that one's target."""

from gpverify.arithmetic import Arithmetic
from gpverify.bounds import Band
from gpverify.claims.case import BandClaim, Case
from gpverify.claims.cover import replayed
from gpverify.claims.outcome import Failure
from gpverify.claims.region import RegionClaim, RegionEvidence
from gpverify.claims.region_words import fate_of, name_of
from gpverify.claims.throughout import Throughout, within_region
from gpverify.claims.workers import Workers
from gpverify.records import Record


class ChainEvidence(Record, frozen=True, tag="chain", tag_field="kind"):
    first: RegionEvidence
    second: RegionEvidence
    link: str  # a tree of bisections of the first claim's box


class ChainClaim(BandClaim, frozen=True, tag="chain"):
    """Both claims hold for one subject, and the first one's target lies in the second's region."""

    first: RegionClaim
    second: RegionClaim

    evidence_kind = ChainEvidence
    plant_bounds = 2

    @property
    def band(self) -> Band | None:
        return self.first.band

    def link(self, arithmetic: Arithmetic) -> Throughout:
        test = within_region(self.second.lyapunov, self.second.outer, self.second.support)
        return Throughout(
            self.first.lyapunov, self.first.inner, self.first.support, test, arithmetic
        )

    def check(
        self, case: Case[ChainEvidence, None], arithmetic: Arithmetic, workers: Workers
    ) -> Failure | None:
        system, evidence, (early, late) = case.system, case.evidence, case.assumptions.in_turn()
        for claim, own in zip((self.first, self.second), _steps(case), strict=True):
            if failure := claim.failure(own, arithmetic, workers):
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

    def statement(self, case: Case[ChainEvidence, None]) -> list[str]:
        early, late = _steps(case)
        first, second = self.first.statement(early), self.second.statement(late)
        fate = fate_of(self.second).replace("the target V", "the second step's target V")
        return [
            f"{case.assumptions.about(case.system, self.band)}, every trajectory that starts in "
            f"{name_of(self.first)} stays in it and {fate}.",
            *(f"First step. {sentence}" for sentence in first),
            "The first step's target lies in the second step's region.",
            *(f"Second step, with its own V. {sentence}" for sentence in second),
        ]


def _steps(case: Case[ChainEvidence, None]) -> list[Case[RegionEvidence, None]]:
    pairs = zip(
        case.assumptions.in_turn(), (case.evidence.first, case.evidence.second), strict=True
    )
    return [Case(case.system, assumptions, evidence, None) for assumptions, evidence in pairs]
