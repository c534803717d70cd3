"""The one place where a claim becomes proved, and the file that carries it."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from gpverify import files
from gpverify.arithmetic import ArbBall, Arithmetic, FloatBall
from gpverify.claims.assumptions import Assumptions, Subject
from gpverify.claims.cover import Cover
from gpverify.claims.decrease import Decrease
from gpverify.claims.outcome import Failure
from gpverify.claims.region import RegionClaim, RegionEvidence
from gpverify.claims.workers import started
from gpverify.records import Record
from gpverify.systems.system import StoredSystem, System


class CertificateFile(Record, frozen=True, tag="gpverify certificate", tag_field="format"):
    version: int
    claim: RegionClaim
    assumptions: Assumptions
    model: StoredSystem
    evidence: RegionEvidence


@dataclass(frozen=True)
class Proof:
    """A claim that has passed its check. Only this module makes one."""

    system: System
    assumptions: Assumptions
    claim: RegionClaim
    evidence: RegionEvidence
    arithmetic: Arithmetic

    @property
    def subject(self) -> Subject:
        return self.assumptions.subject(self.claim.band)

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
        failure = stored.claim.check(system, stored.assumptions, stored.evidence, arithmetic, pool)
    return failure or Proof(system, stored.assumptions, stored.claim, stored.evidence, arithmetic)


def conclude(
    claim: RegionClaim, assumptions: Assumptions, cover: Cover[Decrease]
) -> Proof | Failure:
    """Accept a claim on the strength of a cover that a search has driven to its end."""
    dynamics, evidence = cover.condition.dynamics, RegionEvidence(cover.tree.text())
    failure = claim.follows_from(cover, assumptions)
    return failure or Proof(dynamics.system, assumptions, claim, evidence, dynamics.arithmetic)
