"""The cost of a model's noise. One exact row at c leaves sigma^2 = 1 - exp(-(x - c)^2)."""

from fractions import Fraction

import numpy as np
import pytest

import gpverify as gv
from gpverify.arithmetic import FloatBall
from gpverify.claims.noise_bound import Cost, NoiseBound, NoiseEvidence, is_exact_row
from gpverify.errors import InputError
from gpverify.lyapunov import Quadratic, SquareSum
from tests.claims.small_loops import ALONE, even_tree

CENTRE, KERNEL = 3.0, gv.kernels.SquaredExponential(1, 1)
MODEL = gv.GP([[CENTRE]], [[0.0]], KERNEL, 0)


def bound(share, offset=0.0, bend=0.0, gp=MODEL):
    """v + bend v^2 <= share (x - c)^2 + offset, for the variance v."""
    cost = Cost(np.ones(1), np.array([[2]]), np.array([bend]))
    return NoiseBound(gp, cost, Quadratic([[1.0]], [CENTRE]), share, offset, FloatBall)


def holds(condition, hole=None):
    with FloatBall.active():
        return condition.failure(NoiseEvidence(even_tree("000000"), hole), ALONE) is None


def within(radius):
    return ((CENTRE - radius, CENTRE + radius / 2),)


@pytest.mark.parametrize("scale", [3, 5, 7, 11])
def test_the_cost_is_the_mean_of_v_without_its_negative_terms_rounded_up(scale):
    """For z = x / scale, V = x^2 + z^2 - 2 z^4 + z^6. Normal moments are v, 3 v^2 and 15 v^3."""
    cost = Cost.above(SquareSum(Quadratic([[1.0]]), [scale], 3, ((1, 0, -1),)).expectation)
    assert cost.exponents.tolist() == [[3]]
    truths = 1 + Fraction(1, scale**2), Fraction(15, scale**6)
    for found, truth in zip([*cost.linear, *cost.coefficients], truths, strict=True):
        assert 1 <= Fraction(found) / truth < 1 + 1e-14


def test_the_higher_terms_add_up():
    cost = Cost(np.ones(2), np.array([[2, 0], [1, 2]]), np.array([5.0, 7.0]))
    with FloatBall.active():
        assert cost.higher(FloatBall.exact([2.0, 3.0])).upper() == pytest.approx(20 + 126)


@pytest.mark.parametrize("offset", [0, 1, 3.5, 3.99])
def test_the_prior_variance_will_do_outside_the_root(offset):
    """It costs 1 + 3."""
    root = bound(0.3, offset, bend=3).root
    assert 1 <= 0.3 * root.radii.item() ** 2 / (4 - offset) < 2.001
    assert root.centres.item() == pytest.approx(CENTRE)


def test_an_offset_above_the_priors_cost_needs_no_boxes():
    assert bound(0.3, 4.01, bend=3).root is None


def test_a_root_beyond_the_floats_is_refused():
    with pytest.raises(InputError, match="too large"):
        holds(bound(1e-320))


@pytest.mark.parametrize("bend", [0, 3])
def test_the_offset_must_cover_the_largest_excess(bend):
    squares = np.linspace(0, 9, 10_000)
    variances = -np.expm1(-squares)
    least = (variances + bend * variances**2 - squares / 2).max()
    assert holds(bound(0.5, 1.05 * least, bend))
    assert not holds(bound(0.5, 0.999 * least, bend))


def test_a_hole_settles_only_what_is_true_in_it():
    assert holds(bound(2.0), ((CENTRE - 0.012, CENTRE + 0.012),))
    assert not holds(bound(0.99), within(20))


@pytest.mark.parametrize("radius", np.geomspace(1e-5, 1, 11))
@pytest.mark.parametrize("bend", [0, 1])
def test_a_hole_allows_for_the_slope_and_for_how_far_that_moves(radius, bend):
    """The derivatives of k_x have the norms 1 and sqrt(3), and x can move by twice the radius."""
    slope = (1 + 2 * np.sqrt(3) * radius) ** 2
    needed = slope + bend * slope**2

    def shown(share):
        return bound(share, bend=bend / radius**2).with_hole(within(radius)).holds_in_hole()

    assert not shown(0.9999 * needed)
    assert radius > 1e-3 or shown(1.02 * needed)


@pytest.mark.parametrize(("row", "noise"), [(CENTRE, 1e-3), (CENTRE + 1e-3, 0)])
def test_a_hole_needs_an_exact_row_at_its_centre(row, noise):
    gp = gv.GP([[row]], [[0.0]], KERNEL, noise)
    assert not bound(9.0, gp=gp).with_hole(within(1e-4)).holds_in_hole()


def test_a_row_is_at_a_point_only_if_each_coordinate_is():
    gp = gv.GP([[1.0, 2.0], [3.0, 4.0]], [[0.0], [0.0]], KERNEL, 0)
    assert [is_exact_row(gp, np.array(each)) for each in [(1, 2), (1, 4)]] == [True, False]
