"""What follows from E V(x+) <= (1 - decay) V(x) + offset, with V >= floor |x - centre|^2."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal

from flint import arb, fmpq

from gpverify.arithmetic import ArbBall
from gpverify.arithmetic.matrices import rational
from gpverify.arrays import Array
from gpverify.bounds.scalars import above
from gpverify.digits import full, rounded_up

NOISE_ASSUMED = (
    "Nothing about a plant. The noise is exactly normal, with the posterior's own variance. A "
    "simulation only approximates that, in floats."
)


@dataclass(frozen=True)
class Drift:
    """A decay of zero needs an offset of zero, and E V(x+) < V(x) but at the centre."""

    centre: Array
    value: Callable[[Array], fmpq]
    decay: fmpq
    offset: fmpq
    floor: fmpq

    @property
    def radius(self) -> float:
        """The root of limsup E |x - centre|^2 is at most this."""
        with ArbBall.active():
            root = arb(square := self._level / self.floor).sqrt()
        nearest = float(root)
        is_above = math.isfinite(nearest) and rational(nearest) ** 2 >= square
        return nearest if is_above else above(root)

    def mean_square(self, start: Array, steps: int) -> float:
        """E V <= level + (1 - decay)^steps (V(start) - level), with level = offset / decay."""
        kept = (steps * arb(1 - self.decay).log()).exp()
        return above((self._level + kept * (self.value(start) - self._level)) / self.floor)

    def exit_chance(self, start: Array, steps: int, distance: fmpq) -> float:
        """By Ville's inequality, since V plus the offsets that remain is a supermartingale."""
        chance = (self.value(start) + self.offset * steps) / (self.floor * distance**2)
        return min(above(arb(chance)), 1.0)

    def fate(self, place: str) -> str:
        if not self.offset:
            return f"converges to {place} almost surely and in mean square"
        radius = full(rounded_up(self.radius))
        return f"has, in the long run, a root-mean-square distance of at most {radius} from {place}"

    def sentences(self) -> list[str]:
        decay, offset = _rounded(self.decay, ROUND_FLOOR), _rounded(self.offset, ROUND_CEILING)
        more = f" + {offset}" if self.offset else ""
        start = f"(V(x0) + {offset} T)" if self.offset else "V(x0)"
        fall = f"<= (1 - {decay}) V(x){more}" if self.decay else "< V(x) but at c"
        sentences = [
            f"Given any state, E V(x+) {fall}, and "
            f"V(x) >= {_rounded(self.floor, ROUND_FLOOR)} |x - c|^2.",
            f"The chance that V reaches a level L within T steps from x0 is at most {start} / L.",
        ]
        if self.offset:
            sentences.append(
                f"In the limit, the chance of being r or more from c at a given step is at most "
                f"({full(rounded_up(self.radius))} / r)^2. No ball is claimed to hold "
                "a trajectory for good."
            )
        return sentences

    @property
    def _level(self) -> fmpq:
        return self.offset / self.decay if self.offset else fmpq(0)


def _rounded(value: fmpq, rounding: str) -> str:
    digits = Context(6, rounding).divide(Decimal(int(value.p)), Decimal(int(value.q)))
    return full(digits) if 1e-300 < digits < 1e300 else str(digits)
