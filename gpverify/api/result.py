"""The answer to a question about a system."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, NoReturn, TypeVar

import numpy as np

from gpverify.api.certificate import Certificate
from gpverify.api.feedback_certificate import FeedbackCertificate
from gpverify.api.motion_certificate import MotionCertificate, NoisyMotionCertificate
from gpverify.api.noise_certificate import NoiseCertificate
from gpverify.api.plan_certificate import PlanCertificate
from gpverify.api.region_certificate import RegionCertificate
from gpverify.api.tracking_certificate import TrackingCertificate
from gpverify.api.tube_certificate import TubeCertificate
from gpverify.arrays import Array
from gpverify.claims.checker import Proof
from gpverify.claims.covering import CoveringClaim
from gpverify.claims.held import HeldClaim
from gpverify.claims.motion import MotionClaim
from gpverify.claims.noisy_motion import NoisyMotionClaim
from gpverify.claims.outcome import Failure, Verdict
from gpverify.claims.planned import PlannedClaim
from gpverify.claims.tracking import TrackingClaim
from gpverify.claims.tube import TubeClaim
from gpverify.claims.ultimate_bound import UltimateBoundClaim
from gpverify.errors import InputError
from gpverify.search.finding import Finding
from gpverify.systems import System

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from gpverify.report.document import Document

Kind = TypeVar("Kind", bound=Certificate)

_CERTIFICATES: dict[type, type[Certificate]] = {
    MotionClaim: MotionCertificate,
    NoisyMotionClaim: NoisyMotionCertificate,
    UltimateBoundClaim: NoiseCertificate,
    CoveringClaim: PlanCertificate,
    PlannedClaim: PlanCertificate,
    HeldClaim: FeedbackCertificate,
    TrackingClaim: TrackingCertificate,
    TubeClaim: TubeCertificate,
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
    system: System | None = None
    _finding: Finding | None = None

    @staticmethod
    def of(finding: Finding, system: System | None = None) -> Result[Any]:
        outcome = finding.outcome
        if isinstance(outcome, Proof):
            kind = _CERTIFICATES.get(type(outcome.claim))
            certificate = (
                kind(outcome) if kind else RegionCertificate(outcome, finding.basin_volume)
            )
            reason = f"{certificate.headline} {finding.note}".strip()
            return Result("proved", reason, certificate, boxes=finding.boxes, system=outcome.system)
        return Result(
            outcome.verdict,
            outcome.reason,
            condition=outcome.condition,
            counterexample=outcome.counterexample,
            partial=None if finding.partial is None else RegionCertificate(finding.partial),
            boxes=finding.boxes,
            system=system,
            _finding=finding,
        )

    @property
    def undecided(self) -> Array | None:
        """The boxes that `verify` left open, as (boxes, states, low and high)."""
        boxes = self._finding.undecided if self._finding else None
        return None if boxes is None else np.stack([boxes.low, boxes.high], -1)

    def plot(self) -> Figure:
        """The certificate's picture, or else the mean with whatever was refuted or left open."""
        from gpverify.report.failure import failure_figure  # Matplotlib is slow to import

        if self.certificate is not None:
            return self.certificate.plot()
        if self.system is None or self._finding is None:
            raise InputError(f"there is nothing to draw. {self.reason}")
        return failure_figure(self.system, self._finding)

    def report(self, path: str | Path) -> None:
        """Write the result up as .html, .md, .tex or .json, whatever its verdict."""
        from gpverify.report.formats import write_report

        if self.certificate is None:
            write_report(path, self._document())
        else:
            self.certificate.report(path)

    def _repr_html_(self) -> str:
        from gpverify.report.formats import notebook_html

        if self.certificate is None:
            return notebook_html(self._document())
        return self.certificate._repr_html_()

    def _document(self) -> Document:
        from gpverify.report.failure import failure_document

        told = Failure(self.condition or "", self.reason, self.counterexample)
        return failure_document(self.system, self._finding or Finding(told))

    def __bool__(self) -> NoReturn:
        raise TypeError('a result has three possible verdicts; test result.verdict == "proved"')

    def __repr__(self) -> str:
        return f"{self.verdict}: {self.reason}"
