"""What a search hands back."""

from dataclasses import dataclass

from gpverify.claims.checker import Proof
from gpverify.claims.outcome import Failure


@dataclass(frozen=True)
class Finding:
    outcome: Proof | Failure
    note: str = ""  # for a proof, what kept it from being better
    partial: Proof | None = None  # for a failure, the largest part that was proved
    boxes: int = 0
