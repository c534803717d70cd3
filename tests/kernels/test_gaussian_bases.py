"""The squared-exponential kernel's sections and features, against their formulas in 60 digits."""

import itertools

import numpy as np
import pytest

from benchmarks.oracle import covariance, mp, precise
from gpverify import kernels
from gpverify.arithmetic import ArbBall, Boxes, FloatBall, Monomials

KERNEL = kernels.SquaredExponential(2, [0.8, 1.7])
ORIGIN, POINT = np.array([0.5, -1.0]), np.array([[0.9, 0.2]])
SITES = np.array([[1.0, 0.25], [-0.5, 2.0], [0.0, 0.0]])
EXPONENTS = Monomials.up_to(2, 2)
RADII = np.array([0.05, 0.1])
BOX = Boxes(POINT - RADII, POINT + RADII)


@pytest.fixture(autouse=True)
def active():
    with ArbBall.active():
        yield


def feature(exponent):
    def value(*point):
        scaled = (precise(point) - ORIGIN) / KERNEL.lengthscales
        powers = (z**k / mp.sqrt(mp.factorial(k)) for z, k in zip(scaled, exponent, strict=True))
        return mp.sqrt(2) * mp.exp(-(scaled @ scaled) / 2) * mp.fprod(powers)

    return value


def section(site):
    return lambda *point: covariance(KERNEL, np.array(point), precise(site))


def taylor_terms(functions, order):
    """At the point, as (monomials, functions)."""
    orders = Monomials.up_to(2, order)
    found = [[mp.diff(f, tuple(POINT[0]), a) for f in functions] for a in orders.position]
    return np.array(found) / orders.factorials[:, None]


def features(exponents=EXPONENTS, arithmetic=FloatBall):
    return KERNEL.features_about(ORIGIN, exponents, arithmetic)


def assert_tight(ball, truth):
    assert np.all((ball.lower() <= truth) & (truth <= ball.upper()))
    assert np.all(ball.upper() - ball.lower() < 1e-11)


FEATURES = list(map(feature, EXPONENTS.position))


@pytest.mark.parametrize("kind", ["sections", "features"])
def test_values_jets_and_series_are_taylor_coefficients(kind):
    basis = features() if kind == "features" else KERNEL.sections(SITES, FloatBall)
    truth = taylor_terms(FEATURES if kind == "features" else list(map(section, SITES)), 3)
    weights = np.random.default_rng(0).normal(size=truth.shape[1])
    assert_tight(basis.values(POINT)[:, 0], truth[0])
    assert_tight(basis.jets(POINT, 3)[0], truth)
    assert_tight(basis.series(weights, 3)(POINT)[:, 0], truth @ weights)


def test_estimates_are_the_values():
    expected = [float(each(*POINT[0])) for each in FEATURES]
    assert features().estimates(POINT)[:, 0] == pytest.approx(expected)


def test_features_hold_where_a_factorial_is_no_float():
    values = features(Monomials((k, 0) for k in range(31)), ArbBall).values(POINT)
    for power, entry in enumerate(values.entries[:, 0]):
        assert entry.contains(type(entry)(str(feature((power, 0))(*POINT[0]))))


def test_exponents_with_a_gap_below_them_are_refused():
    with pytest.raises(ValueError, match="downward closed"):
        features(Monomials([(0, 0), (0, 1), (1, 1)]))


@pytest.mark.parametrize("side", [-1, 1])
def test_the_tail_is_what_the_features_leave_at_the_far_corner(side):
    corner = ORIGIN + side * np.array([0.08, 0.1])
    box = Boxes(np.minimum(ORIGIN, corner)[None], np.maximum(ORIGIN, corner)[None])
    left = mp.sqrt(2 - mp.fsum(each(*corner) ** 2 for each in FEATURES))
    assert left <= features().tail(box).item() <= 1.02 * left


def test_the_tangent_form_is_in_values_and_slopes_times_radii():
    rows = taylor_terms(FEATURES, 1) * np.r_[1, BOX.radii[0]][:, None]
    matrix = np.random.default_rng(0).normal(size=(len(FEATURES),) * 2)
    assert_tight(features().tangent_form(FloatBall.exact(matrix), BOX)[0], rows @ matrix @ rows.T)


def test_the_tangent_error_holds_for_each_feature():
    planes = taylor_terms(FEATURES, 1).T
    for each, plane, sizes in zip(FEATURES, planes, np.eye(len(FEATURES)), strict=True):
        steps = BOX.radii * list(itertools.product([-1, 1], repeat=2))
        worst = max(abs(each(*POINT[0] + step) - plane @ np.r_[1, step]) for step in steps)
        assert worst <= features().tangent_error(sizes)(BOX).item() <= 10 * worst
