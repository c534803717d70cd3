"""What a search hands back."""

from dataclasses import dataclass, field

import numpy as np

from gpverify.arithmetic import Boxes
from gpverify.arrays import Array
from gpverify.claims.checker import Proof
from gpverify.claims.outcome import Failure
from gpverify.claims.region import RegionClaim
from gpverify.search.branching import INTERRUPT


@dataclass(frozen=True)
class Finding:
    outcome: Proof | Failure
    note: str = ""  # for a proof, what kept it from being better
    partial: Proof | None = None  # for a failure, the largest part that was proved
    boxes: int = 0
    violations: Array = field(default_factory=lambda: np.zeros((0, 1)))  # where V failed
    basin_volume: float | None = None  # of the states that converge in simulation
    attempt: RegionClaim | None = None  # for a failure, the claim that was given
    undecided: Boxes | None = None  # and the boxes that were still open

    @property
    def is_interrupted(self) -> bool:
        said = self.outcome.reason if isinstance(self.outcome, Failure) else self.note
        return INTERRUPT.cause in said
