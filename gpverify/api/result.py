"""The answer to a question about a system."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NoReturn

from gpverify.api.certificate import Certificate
from gpverify.arrays import Array
from gpverify.claims.checker import Proof
from gpverify.claims.outcome import Verdict
from gpverify.search.finding import Finding


@dataclass(frozen=True, repr=False, eq=False)
class Result:
    """A verdict with its reason.

    - "proved": `certificate` holds the proof.
    - "refuted": `condition` fails, for this V, at `counterexample`. The system may still be stable.
    - "unknown": `reason` says what to change, and `partial` is the largest part that was proved.
    """

    verdict: Verdict
    reason: str
    certificate: Certificate | None = None
    condition: str | None = None
    counterexample: Array | None = None
    partial: Certificate | None = None
    boxes: int = 0

    @classmethod
    def of(cls, finding: Finding) -> Result:
        outcome = finding.outcome
        if isinstance(outcome, Proof):
            certificate = Certificate(outcome, finding.basin_volume)
            reason = f"{certificate.headline} {finding.note}".strip()
            return cls("proved", reason, certificate, boxes=finding.boxes)
        return cls(
            outcome.verdict,
            outcome.reason,
            condition=outcome.condition,
            counterexample=outcome.counterexample,
            partial=None if finding.partial is None else Certificate(finding.partial),
            boxes=finding.boxes,
        )

    def __bool__(self) -> NoReturn:
        raise TypeError('a result has three possible verdicts; test result.verdict == "proved"')

    def __repr__(self) -> str:
        return f"{self.verdict}: {self.reason}"
