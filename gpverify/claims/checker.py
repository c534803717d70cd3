"""The one place where a claim becomes proved, and the file that carries it."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from gpverify import files
from gpverify.arithmetic import ArbBall, Arithmetic, FloatBall
from gpverify.claims.assumptions import Assumptions, Subject
from gpverify.claims.chain import ChainClaim, ChainEvidence
from gpverify.claims.cover import Cover
from gpverify.claims.decrease import Decrease
from gpverify.claims.everywhere import GlobalClaim, GlobalEvidence
from gpverify.claims.outcome import Failure
from gpverify.claims.region import RegionClaim, RegionEvidence
from gpverify.claims.workers import Workers, started
from gpverify.records import Record
from gpverify.systems.system import StoredSystem, System

Claim = RegionClaim | ChainClaim | GlobalClaim
Evidence = RegionEvidence | ChainEvidence | GlobalEvidence


class CertificateFile(Record, frozen=True, tag="gpverify certificate", tag_field="format"):
    version: int
    claim: Claim
    assumptions: Assumptions
    model: StoredSystem
    evidence: Evidence


@dataclass(frozen=True)
class Proof:
    """A claim that has passed its check. Only this module makes one."""

    system: System
    assumptions: Assumptions
    claim: Claim
    evidence: Evidence
    arithmetic: Arithmetic

    @property
    def subject(self) -> Subject:
        return self.assumptions.subject(self.claim.band)

    @property
    def regions(self) -> list[RegionClaim]:
        """The claims that a trajectory passes through. A global claim has none."""
        if isinstance(self.claim, ChainClaim):
            return [self.claim.first, self.claim.second]
        return [self.claim] if isinstance(self.claim, RegionClaim) else []

    def statement(self) -> list[str]:
        return self.claim.statement(self.system, self.assumptions, self.evidence)

    def save(self, path: str | Path) -> None:
        model = self.system.stored()
        stored = CertificateFile(files.VERSION, self.claim, self.assumptions, model, self.evidence)
        files.write_record(path, stored)


def check_file(path: str | Path, exact: bool, workers: int | None) -> Proof | Failure:
    """Recompute a saved proof from its data, in float64 balls or in Arb."""
    stored = files.read_record(path, CertificateFile)
    system, arithmetic = stored.model.restored(), ArbBall if exact else FloatBall
    # Arb holds the interpreter lock, and its precision is global.
    with started(1 if exact else workers) as pool, arithmetic.active():
        return check(system, stored.assumptions, stored.claim, stored.evidence, arithmetic, pool)


def check(
    system: System,
    assumptions: Assumptions,
    claim: Claim,
    evidence: Evidence,
    arithmetic: Arithmetic,
    workers: Workers,
) -> Proof | Failure:
    failure = claim.check(system, assumptions, evidence, arithmetic, workers)
    return failure or Proof(system, assumptions, claim, evidence, arithmetic)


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
    return failure or Proof(dynamics.system, assumptions, claim, evidence, dynamics.arithmetic)
