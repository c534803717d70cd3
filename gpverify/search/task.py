"""What a search for a region is given, and what its proposals look like."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gpverify.arithmetic import Boxes
from gpverify.arrays import Array, Mask
from gpverify.bounds import Band
from gpverify.claims.assumptions import Assumptions
from gpverify.claims.support import Cells
from gpverify.expressions import Formula
from gpverify.expressions.algebras import values_at
from gpverify.lyapunov import AnyLyapunov
from gpverify.search.levels import Gap
from gpverify.systems import System


class Constraints(NamedTuple):
    safe: tuple[Formula, ...]  # each must be positive on the region
    must_contain: Array

    def allow(self, points: Array) -> Mask:
        return np.asarray((values_at(self.safe, points) > 0).all(1))


@dataclass(frozen=True)
class Task:
    system: System
    band: Band | None
    assumptions: Assumptions
    constraints: Constraints
    equilibrium: Boxes


@dataclass(frozen=True)
class Candidate:
    """A function, the support of its region, and the levels that samples suggest."""

    lyapunov: AnyLyapunov
    box: Boxes
    cells: Cells | None
    gap: Gap
    volume: float = 0.0  # sampled
