"""The sets that a certificate speaks of. Membership is rigorous: undecided counts as outside."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from gpverify.arithmetic import Boxes
from gpverify.arrays import Array, Mask, points_in
from gpverify.claims.region import RegionClaim
from gpverify.search.regions import bounding_box, holds, volume_of


@dataclass(frozen=True)
class SublevelSet:
    """The states of a claim's support with V(x) <= level."""

    claim: RegionClaim
    level: float

    def contains(self, points: ArrayLike) -> Mask:
        """One truth value for each point."""
        return holds(self.claim, self.level, points_in(points, self.claim.lyapunov.dimension))

    @cached_property
    def bounds(self) -> Array:
        """A (low, high) pair for each state, which is proved to hold the set."""
        return np.array(bounding_box(self.claim, self.level).intervals())

    @cached_property
    def volume(self) -> float:
        """Sampled, unless V is quadratic."""
        return volume_of(self.claim, self.level)


@dataclass(frozen=True)
class Box:
    """All of space, or an equilibrium as the tiny box that is proved to hold it in its interior."""

    box: Boxes

    @classmethod
    def everything(cls, dimension: int) -> "Box":
        return cls(Boxes(np.full((1, dimension), -math.inf), np.full((1, dimension), math.inf)))

    def contains(self, points: ArrayLike) -> Mask:
        """One truth value for each point."""
        return self.box.contains(points_in(points, self.box.dimension))

    @property
    def bounds(self) -> Array:
        """A (low, high) pair for each state."""
        return np.array(self.box.intervals())

    @property
    def volume(self) -> float:
        return float(np.prod(self.box.high - self.box.low))
