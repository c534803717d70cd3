"""The answer to a question about a system."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Generic, NoReturn, TypeVar

from gpverify.api.certificate import Certificate
from gpverify.api.feedback_certificate import FeedbackCertificate
from gpverify.api.motion_certificate import MotionCertificate, NoisyMotionCertificate
from gpverify.api.noise_certificate import NoiseCertificate
from gpverify.api.plan_certificate import PlanCertificate
from gpverify.api.region_certificate import RegionCertificate
from gpverify.api.tracking_certificate import TrackingCertificate
from gpverify.arrays import Array
from gpverify.claims.checker import Proof
from gpverify.claims.covering import CoveringClaim
from gpverify.claims.held import HeldClaim
from gpverify.claims.motion import MotionClaim
from gpverify.claims.noisy_motion import NoisyMotionClaim
from gpverify.claims.outcome import Verdict
from gpverify.claims.planned import PlannedClaim
from gpverify.claims.tracking import TrackingClaim
from gpverify.claims.ultimate_bound import UltimateBoundClaim
from gpverify.search.finding import Finding

Kind = TypeVar("Kind", bound=Certificate)

_CERTIFICATES: dict[type, type[Certificate]] = {
    MotionClaim: MotionCertificate,
    NoisyMotionClaim: NoisyMotionCertificate,
    UltimateBoundClaim: NoiseCertificate,
    CoveringClaim: PlanCertificate,
    PlannedClaim: PlanCertificate,
    HeldClaim: FeedbackCertificate,
    TrackingClaim: TrackingCertificate,
}


@dataclass(frozen=True, repr=False, eq=False)
class Result(Generic[Kind]):
    """A verdict with its reason.

    - "proved": `certificate` holds the proof.
    - "refuted": `condition` fails, for this V, at `counterexample`. The system may still be stable.
    - "unknown": `reason` says what to change, and `partial` is the largest part that was proved.
    """

    verdict: Verdict
    reason: str
    certificate: Kind | None = None
    condition: str | None = None
    counterexample: Array | None = None
    partial: RegionCertificate | None = None
    boxes: int = 0

    @staticmethod
    def of(finding: Finding) -> Result[Any]:
        outcome = finding.outcome
        if isinstance(outcome, Proof):
            kind = _CERTIFICATES.get(type(outcome.claim))
            certificate = (
                kind(outcome) if kind else RegionCertificate(outcome, finding.basin_volume)
            )
            reason = f"{certificate.headline} {finding.note}".strip()
            return Result("proved", reason, certificate, boxes=finding.boxes)
        return Result(
            outcome.verdict,
            outcome.reason,
            condition=outcome.condition,
            counterexample=outcome.counterexample,
            partial=None if finding.partial is None else RegionCertificate(finding.partial),
            boxes=finding.boxes,
        )

    def __bool__(self) -> NoReturn:
        raise TypeError('a result has three possible verdicts; test result.verdict == "proved"')

    def __repr__(self) -> str:
        return f"{self.verdict}: {self.reason}"
