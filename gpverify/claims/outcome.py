"""What a check finds."""

from dataclasses import dataclass
from typing import Literal

from gpverify.arrays import Array

Verdict = Literal["proved", "refuted", "unknown"]


@dataclass(frozen=True)
class Failure:
    """A condition that is not proved. With a counterexample, it is proved to be false there."""

    condition: str
    reason: str
    counterexample: Array | None = None

    @property
    def verdict(self) -> Verdict:
        return "unknown" if self.counterexample is None else "refuted"
