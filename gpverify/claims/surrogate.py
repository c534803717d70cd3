"""Decrease by sums of squares, for a polynomial that stands in for the dynamics."""

import math
from typing import Any

from gpverify.arithmetic.matrices import rational
from gpverify.claims.squares import Gram, change_along, exactly, is_nonnegative, known_motion
from gpverify.errors import InputError
from gpverify.lyapunov import Polynomial
from gpverify.records import Record
from gpverify.systems import System


class Surrogate(Record, frozen=True):
    """In the region, the worst change of V is below that along `motion`, plus slack + share * V.

    That is the remainder, with the band in it. Without `motion`, the system's own formulas are
    polynomials and stand for themselves.
    """

    motion: tuple[Polynomial, ...] | None
    slack: float
    share: float

    def __post_init__(self) -> None:
        if not (0 < self.slack < math.inf and 0 <= self.share < math.inf):
            raise InputError("a surrogate needs a positive slack, and a share that is not negative")
        if self.motion is None and self.share:  # no box would show that slack + share * V > 0
            raise InputError("formulas that stand for themselves have no share of a remainder")

    def obligations(
        self, system: System, lyapunov: Polynomial, inner: float, outer: float, decay: float
    ) -> list[tuple[Any, list[Any]]]:
        """Polynomials, each with the constraints under which it must not be negative.

        The first gives the decrease. In discrete time, the second keeps the target.
        """
        if self.motion is None:
            motion = known_motion(system, lyapunov)
        elif [(each.centre, each.scales) for each in self.motion] != [
            (lyapunov.centre, lyapunov.scales)
        ] * lyapunov.dimension:
            raise InputError("a surrogate needs a polynomial for each state, in V's coordinates")
        else:
            motion = list(map(exactly, self.motion))
        value, low, high = exactly(lyapunov), rational(inner), rational(outer)
        worst = change_along(lyapunov, motion, system.is_discrete)
        worst += rational(self.slack) + rational(self.share) * value
        falling = -worst - rational(decay) * value, [high - value, value - low]
        return [falling, (low - value - worst, [low - value])] if system.is_discrete else [falling]


class Squares(Record, frozen=True):
    """For each of the surrogate's obligations, a sum of squares and then its multipliers."""

    surrogate: Surrogate
    grams: tuple[tuple[Gram, ...], ...]

    def proves(
        self, system: System, lyapunov: Polynomial, inner: float, outer: float, decay: float
    ) -> bool:
        obligations = self.surrogate.obligations(system, lyapunov, inner, outer, decay)
        return len(obligations) == len(self.grams) and all(
            is_nonnegative(*obligation, grams)
            for obligation, grams in zip(obligations, self.grams, strict=True)
        )
