"""Single numbers in Arb, for the formulas of the bounds."""

import math

from flint import arb, ctx
from scipy.special import chdtri

from gpverify.arithmetic import ArbBall


def above(value: arb) -> float:
    """A float at or above the value. Zero stays zero."""
    bound: float = ArbBall(arb(value)).upper().item()
    return math.inf if math.isnan(bound) else bound


def below(value: arb) -> float:
    return -above(-value)


def root(value: arb) -> arb:
    """The root of a quantity that is known not to be negative."""
    return value.nonnegative_part().sqrt()


def subgaussian_energy(count: int, chance: arb) -> arb:
    """N + 2 sqrt(N L) + 2 L, with L = ln(1 / chance).

    The sum of the squares of N conditionally 1-sub-Gaussian numbers exceeds this with at most
    that chance (Laurent and Massart's bound, whose proof needs only their moment function).
    """
    surprise = -chance.log()
    return count + 2 * root(count * surprise) + 2 * surprise


def gaussian_energy(count: int, chance: arb) -> arb:
    """The same for independent standard normal numbers: a chi-squared quantile, confirmed."""
    if not count:
        return arb(0)
    quantile = float(chdtri(count, float(chance))) * (1 + 1e-9)
    with ctx.workprec(256 + math.isqrt(count)):
        if (arb(quantile) / 2).gamma_upper(arb(count) / 2, regularized=1) < chance:
            return arb(quantile)
    return subgaussian_energy(count, chance)
