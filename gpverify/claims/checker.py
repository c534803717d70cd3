"""The one place where a claim becomes proved, and the file that carries it."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from gpverify import files
from gpverify.arithmetic import Arithmetic
from gpverify.claims.assumptions import Assumptions, Subject
from gpverify.claims.case import Case
from gpverify.claims.chain import ChainClaim, ChainEvidence
from gpverify.claims.cover import Cover
from gpverify.claims.covering import CoveringClaim, CoveringEvidence
from gpverify.claims.decrease import Decrease
from gpverify.claims.everywhere import GlobalClaim, GlobalEvidence
from gpverify.claims.held import HeldCase, HeldClaim, HeldEvidence
from gpverify.claims.held_conditions import FilterMargin, HeldDecrease
from gpverify.claims.motion import MotionClaim
from gpverify.claims.noise_bound import NoiseEvidence
from gpverify.claims.noisy_motion import NoisyMotionClaim
from gpverify.claims.outcome import Failure
from gpverify.claims.planned import PlannedClaim
from gpverify.claims.region import RegionClaim, RegionEvidence
from gpverify.claims.tracking import TrackingClaim, TrackingEvidence
from gpverify.claims.tube import TubeClaim, TubeEvidence
from gpverify.claims.ultimate_bound import UltimateBoundClaim
from gpverify.claims.workers import Workers
from gpverify.records import Record
from gpverify.runtime import FeedbackLaw, MotionLaw, TrackingLaw
from gpverify.systems.system import StoredSystem

Claim = (
    RegionClaim
    | ChainClaim
    | GlobalClaim
    | MotionClaim
    | NoisyMotionClaim
    | UltimateBoundClaim
    | CoveringClaim
    | PlannedClaim
    | TrackingClaim
    | HeldClaim
    | TubeClaim
)
Evidence = (
    RegionEvidence
    | ChainEvidence
    | GlobalEvidence
    | NoiseEvidence
    | CoveringEvidence
    | TrackingEvidence
    | HeldEvidence
    | TubeEvidence
    | None
)
Controller = MotionLaw | TrackingLaw | FeedbackLaw | None


class CertificateFile(
    Record, frozen=True, tag="gpverify certificate", tag_field="format", omit_defaults=True
):
    version: int
    claim: Claim
    assumptions: Assumptions
    model: StoredSystem
    evidence: Evidence
    controller: Controller = None


@dataclass(frozen=True)
class Proof(Case[Any, Any]):
    """A claim that has passed its check. Only this module makes one."""

    claim: Claim
    arithmetic: Arithmetic

    @property
    def subject(self) -> Subject:
        return self.claim.subject(self)

    @property
    def regions(self) -> list[RegionClaim]:
        """The regions that a trajectory passes through, if the claim is about any."""
        if isinstance(self.claim, ChainClaim):
            return [self.claim.first, self.claim.second]
        return [self.claim] if isinstance(self.claim, RegionClaim) else []

    def statement(self) -> list[str]:
        return self.claim.statement(self)

    def stored(self) -> CertificateFile:
        parts = self.claim, self.assumptions, self.system.stored(), self.evidence, self.controller
        return CertificateFile(files.VERSION, *parts)

    def save(self, path: str | Path) -> None:
        files.write_record(path, self.stored())


def check_file(path: str | Path, arithmetic: Arithmetic, workers: Workers) -> Proof | Failure:
    """Recompute a saved proof from its data."""
    with arithmetic.active():
        stored = files.read_record(path, CertificateFile)
        case = Case(stored.model.restored(), stored.assumptions, stored.evidence, stored.controller)
    return check(stored.claim, case, arithmetic, workers)


def check(
    claim: Claim, case: Case[Any, Any], arithmetic: Arithmetic, workers: Workers
) -> Proof | Failure:
    parts = case.system, case.assumptions, case.evidence, case.controller
    with arithmetic.active():
        return claim.failure(case, arithmetic, workers) or Proof(*parts, claim, arithmetic)


def conclude(
    claim: RegionClaim,
    assumptions: Assumptions,
    cover: Cover[Decrease],
    others: RegionEvidence,
    workers: Workers,
) -> Proof | Failure:
    """Accept a claim on the strength of a cover that a search has driven to its end.

    `others` is the rest of the evidence, which is checked as a file's is.
    """
    dynamics, evidence = cover.condition.dynamics, replace(others, splits=cover.tree.text())
    failure = claim.follows_from(cover, assumptions, evidence, workers)
    return failure or Proof(
        dynamics.system, assumptions, evidence, None, claim, dynamics.arithmetic
    )


def conclude_held(
    claim: HeldClaim,
    case: HeldCase,
    cover: Cover[HeldDecrease],
    margins: Cover[FilterMargin] | None,
    workers: Workers,
) -> Proof | Failure:
    """The same for a held loop, with the cover for its filter if it has one."""
    arithmetic = cover.condition.loop.arithmetic
    evidence = replace(
        case.evidence, splits=cover.tree.text(), filter=margins.tree.text() if margins else ""
    )
    failure = claim.follows_from(cover, margins, case, workers)
    return failure or Proof(
        case.system, case.assumptions, evidence, case.controller, claim, arithmetic
    )
