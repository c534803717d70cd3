"""Sums of squares against the same formula in SymPy."""

from fractions import Fraction

import numpy as np
import pytest
import sympy as sp

from gpverify.errors import InputError
from gpverify.lyapunov import Quadratic, SquareSum

BASE, SCALES = Quadratic([[2, 0.5], [0.5, 1]], [1, -2]), [2, 4]
SQUARE, RAMP = (1, 0, 0, 3, -1), (0, 1, -2, 0, 0)
x, y = sp.symbols("x y")
u, v = (x - 1) / 2, (y + 2) / 4
SMOOTH = 2 * (x - 1) ** 2 + (x - 1) * (y + 2) + (y + 2) ** 2 + (u + 3 * u * v - v**2) ** 2


@pytest.mark.parametrize("point", [(2, 7), (4, -1)], ids=["on the ramp", "off it"])
def test_values(point):
    function = SquareSum(BASE, SCALES, 2, [SQUARE], [RAMP])
    truth = (SMOOTH + sp.Max(v - 2 * u**2, 0) ** 2).subs(zip((x, y), point, strict=True))
    assert Fraction(str(function.exactly(np.array(point, dtype=float)))) == truth
    assert function(point) == pytest.approx(float(truth))


def test_the_mean_under_noise_is_that_of_a_rule_exact_to_degree_five():
    """Gauss and Hermite's three nodes are 0 and the roots of three times the variance."""
    rule = {-1: sp.Rational(1, 6), 0: sp.Rational(2, 3), 1: sp.Rational(1, 6)}
    truth = sum(
        rule[i] * rule[j] * SMOOTH.subs({x: 2 + 3 * i, y: 7 + 6 * j}) for i in rule for j in rule
    )
    mean = SquareSum(BASE, SCALES, 2, [SQUARE]).expected(np.array([2.0, 7]), np.array([3.0, 12]))
    assert Fraction(str(mean)) == truth


@pytest.mark.parametrize(
    ("build", "cause"),
    [
        (lambda: SquareSum(BASE, [1, 0]), "must be positive"),
        (lambda: SquareSum(BASE, SCALES, 0), "degree 1 to"),
        (lambda: SquareSum(BASE, SCALES, 9), "degree 1 to"),
        (lambda: SquareSum(Quadratic(np.eye(3)), np.ones(3), 6), "60 terms"),
        (lambda: SquareSum(BASE, SCALES, 2, [SQUARE] * 31, [RAMP] * 30), "60 squares"),
        (lambda: SquareSum(BASE, SCALES, 2, [], [RAMP]).expected(*np.eye(2)), "polynomial V"),
    ],
)
def test_a_fault_is_named(build, cause):
    with pytest.raises(InputError, match=cause):
        build()
