"""The remainders of the squared-exponential kernel, and its features.

By Bochner's theorem, k(x, x') = s E exp(i w.(z - z')) for a standard normal w and scaled z. So a
linear functional of k_x has the squared RKHS norm s E |that functional of exp(i w.z)|^2.
Lagrange's remainder of exp(i u) after order p is at most |u|^(p+1) / (p+1)!, and w.h is normal
with standard deviation r = |h|. The moments below then give both remainders.
"""

import itertools
import math

import pytest
import sympy as sp

from gpverify.arithmetic import Monomials

z, y, w, v, angle = sp.symbols("z y w v angle", real=True)


def expectation(polynomial):
    """Over independent standard normal w and v."""

    def moment(power):
        return sp.integrate(w**power * sp.exp(-(w**2) / 2), (w, -sp.oo, sp.oo)) / sp.sqrt(2 * sp.pi)

    terms = sp.Poly(polynomial, w, v).terms()
    return sp.simplify(sum(factor * moment(a) * moment(b) for (a, b), factor in terms))


@pytest.mark.parametrize("power", [2, 3])
def test_the_value_remainder_has_the_double_factorial(power):
    along = w * sp.cos(angle) + v * sp.sin(angle)
    assert expectation(along ** (2 * power)) == sp.factorial2(2 * power - 1)


def test_the_gradient_remainder_is_largest_along_its_own_axis():
    along = w * sp.cos(angle) + v * sp.sin(angle)
    shortfall = sp.factorial2(7) - expectation(w**2 * along**6)
    assert sp.simplify(shortfall - 90 * sp.sin(angle) ** 2) == 0


def feature(power, at):
    return sp.exp(-(at**2) / 2) * at**power / sp.sqrt(sp.factorial(power))


def test_the_features_sum_to_the_kernel():
    power = sp.Symbol("a", integer=True, nonnegative=True)
    total = sp.exp(-(z**2 + y**2) / 2) * sp.summation(
        (z * y) ** power / sp.factorial(power), (power, 0, sp.oo)
    )
    assert sp.simplify(total - sp.exp(-((z - y) ** 2) / 2)) == 0


@pytest.mark.parametrize("power", [1, 2, 5])
def test_a_features_slope_stays_in_a_downward_closed_set(power):
    lowered = sp.sqrt(power) * feature(power - 1, z) - z * feature(power, z)
    assert sp.simplify(feature(power, z).diff(z) - lowered) == 0


def test_the_omitted_children_partition_the_omitted_exponents():
    """A child b whose first non-zero entry is k stands for b + N^(k+1) x {0}.

    For independent Poisson(m_j) counts, that set has the chance
    P(count_k >= b_k) prod_(j > k) P(count_j = b_j) <= m^b / b!.
    """
    kept = Monomials(
        a for a in itertools.product(range(5), repeat=3) if a[0] + 2 * a[1] + a[2] <= 4
    )
    children = set(kept.with_children().position) - set(kept.position)

    def descends(exponent, child):
        first = next(axis for axis, power in enumerate(child) if power)
        return exponent[first] >= child[first] and exponent[first + 1 :] == child[first + 1 :]

    for exponent in itertools.product(range(7), repeat=3):
        assert sum(descends(exponent, child) for child in children) == (
            exponent not in kept.position
        )


@pytest.mark.parametrize("count", [1, 2, 5])
def test_a_poisson_tail_is_at_most_its_first_term_without_the_exponential(count):
    """The difference is zero at m = 0, and its slope is not negative."""
    m = sp.Symbol("m", positive=True)
    tail = 1 - sp.exp(-m) * sum(m**a / math.factorial(a) for a in range(count))
    slope = (m**count / math.factorial(count) - tail).diff(m)
    assert tail.subs(m, 0) == 0
    assert sp.simplify(slope - m ** (count - 1) * (1 - sp.exp(-m)) / math.factorial(count - 1)) == 0
