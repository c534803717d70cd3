"""Each operation against exact rationals or mpmath, at the ends of its operands' balls."""

import operator
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.oracle import mp, precise
from gpverify.arithmetic import ArbBall, FloatBall, Monomials
from gpverify.arithmetic.float_ball import LIBRARY_ULPS
from gpverify.arithmetic.matrices import all_positive_definite, is_positive_definite

both = pytest.mark.parametrize("arithmetic", [FloatBall, ArbBall])
seeds = st.integers(0, 2**32)
rational = np.frompyfunc(Fraction, 1, 1)


def operand(random, arithmetic, shape, decades=8):
    """A ball, and a true value at one of its ends."""
    middle = random.normal(size=shape) * 10.0 ** random.uniform(-decades, decades, shape)
    radius = abs(middle) * random.choice([0, 1e-15, 1e-6, 0.5])
    truth = rational(middle) + rational(radius * random.choice([-1, 1], shape))
    return arithmetic.exact(middle).widened(radius), truth


def assert_encloses(ball, truth):
    assert np.all(rational(ball.lower()) <= truth)
    assert np.all(truth <= rational(ball.upper()))
    assert np.all(abs(truth) <= rational(ball.magnitude()))


@both
@pytest.mark.parametrize("operation", [operator.add, operator.sub, operator.mul, operator.truediv])
@given(seed=seeds)
def test_elementwise(arithmetic, operation, seed):
    random = np.random.default_rng(seed)
    with arithmetic.active():
        (a, true_a), (b, true_b) = (operand(random, arithmetic, 9, decades=50) for _ in range(2))
        plain = random.normal(size=9)
        assert_encloses(operation(a, b), operation(true_a, true_b))
        assert_encloses(operation(a, plain), operation(true_a, rational(plain)))


@both
@pytest.mark.parametrize("terms", [1, 7, 300])
def test_sums_of_products(arithmetic, terms):
    for seed in range(6):
        random = np.random.default_rng(seed)
        with arithmetic.active():
            a, true_a = operand(random, arithmetic, (3, terms), decades=1)
            b, true_b = operand(random, arithmetic, (terms, 3), decades=1)
            plain = random.normal(size=(terms, 2))
            assert_encloses(a @ b, true_a @ true_b)
            assert_encloses(a[None] @ b[None], (true_a @ true_b)[None])
            assert_encloses(a @ plain[:, 0], true_a @ rational(plain[:, 0]))
            assert_encloses(plain.T @ b, rational(plain.T) @ true_b)
            assert_encloses(plain.T @ b[:, 0], rational(plain.T) @ true_b[:, 0])
            assert_encloses(a.transpose().inner(b), (true_a.T * true_b).sum(0))
            assert_encloses(a.sum(1), true_a.sum(1))


@both
def test_a_sum_that_cancels_is_enclosed_tightly(arithmetic):
    half = np.random.default_rng(0).normal(size=1000) * 1e8
    terms = np.r_[half, 1e-3, -half[::-1]]
    with arithmetic.active():
        total = arithmetic.exact(terms[None]) @ np.ones(len(terms))
        assert total.lower() <= 1e-3 <= total.upper()
        assert total.upper() - total.lower() < 1e-14 * abs(terms).sum()


@both
@pytest.mark.parametrize("name", ["exp", "sqrt"])
@pytest.mark.parametrize("radius", [0, 1e-9, 0.3, 40])
def test_functions(arithmetic, name, radius):
    middle = np.r_[np.random.default_rng(0).uniform(0, 300, 50), 1e-300, 0.5]
    middle = middle + radius if name == "sqrt" else np.r_[middle, -middle, -800]
    with arithmetic.active():
        ball = getattr(arithmetic.exact(middle).widened(np.array(float(radius))), name)()
        for shift in (-radius, radius):
            truth = np.array([getattr(mp, name)(end) for end in precise(middle) + shift])
            assert np.all(precise(ball.lower()) <= truth)
            assert np.all(truth <= precise(ball.upper()))
        if radius == 0:
            assert np.all(ball.upper() - ball.lower() <= 1e-14 * ball.upper() + 1e-50)


@both
@pytest.mark.parametrize("name", ["log", "log1p", "arctan", "tanh", "sin", "cos"])
@pytest.mark.parametrize("share", [0, 1e-9, 0.9])
def test_further_functions(arithmetic, name, share):
    middle = 10 ** np.random.default_rng(0).uniform(-8, 8, 60)
    with arithmetic.active():
        ball = getattr(arithmetic.exact(middle).widened(share * middle), name)()
        for shift in (-1, 0.3, 1):
            points = precise(middle) + shift * precise(share * middle)
            truth = np.array([getattr(mp, name.replace("arc", "a"))(each) for each in points])
            assert np.all((precise(ball.lower()) <= truth) & (truth <= precise(ball.upper())))
        assert np.isnan(getattr(arithmetic.exact([np.nan]), name)().upper()).all()
        assert arithmetic.pi().lower() < mp.pi < arithmetic.pi().upper()


@pytest.mark.parametrize("name", ["exp", "log", "log1p", "arctan", "tanh", "sin", "cos"])
def test_numpy_is_as_accurate_as_assumed(name):
    random = np.random.default_rng(0)
    points = np.r_[random.uniform(-700, 700, 5000), random.normal(size=5000), 1e-17, -1e-9]
    points = abs(points) if "log" in name else points
    function = getattr(np, name)
    for computed in (function(points), function(points[::-1])[::-1]):
        with ArbBall.active():
            errors = (getattr(ArbBall.exact(points), name)() - computed).magnitude()
        assert (errors / np.spacing(abs(computed))).max() <= LIBRARY_ULPS / 2


@both
@given(seed=seeds)
def test_monomials(arithmetic, seed):
    basis = Monomials.up_to(3, 5)
    with arithmetic.active():
        ball, truth = operand(np.random.default_rng(seed), arithmetic, (3, 2), decades=30)
        powers = truth ** basis.exponents.astype(object)[..., None]
        assert_encloses(ball.monomials(basis), powers.prod(1))


@both
def test_underflow_is_not_lost(arithmetic):
    with arithmetic.active():
        tiny = arithmetic.exact([1e-200]) * 1e-200
        assert (tiny * 1e300 * 1e300).upper() >= 1e200


@both
def test_nothing_is_known_after_nan_or_division_by_zero(arithmetic):
    with arithmetic.active():
        around_zero = arithmetic.exact([0.5]).widened(np.ones(1))
        for ball in (arithmetic.exact([np.nan, np.inf, -np.inf]), around_zero.reciprocal()):
            for result in (ball, ball.reciprocal(), ball.exp(), ball.sqrt(), ball * 2.0 - 1e300):
                assert not (result.upper() < 1e300).any()


def test_nothing_is_known_after_an_overflow():
    with FloatBall.active():
        overflowed = FloatBall.exact([[-1e308, -1e308, 1e308, 1e308]]) @ np.ones((4, 1)) * 0.0
        product = FloatBall.exact([-1e200]) * 1e110
        for ball in (product, product.exp(), product.reciprocal()):
            assert not (ball.upper() < 1e300).any()
        assert not (overflowed.upper() < 0).any()


def test_a_ball_has_no_truth_value():
    with pytest.raises(TypeError):
        bool(FloatBall.exact(1.0))


def test_definiteness_is_decided_exactly():
    assert not is_positive_definite(np.array([[1.0, 3.0], [3.0, 9.0]]))
    assert is_positive_definite(np.array([[1.0, 3.0], [3.0, np.nextafter(9, 10)]]))


@both
@pytest.mark.parametrize(("radius", "expected"), [(0.49, True), (0.5, False)])
def test_every_matrix_in_a_ball_must_be_definite(arithmetic, radius, expected):
    with arithmetic.active():
        assert (
            all_positive_definite(arithmetic.exact(np.eye(2)).widened(np.array(radius))) is expected
        )


@both
@pytest.mark.parametrize("matrix", [[[1, 0], [0, -1]], [[1, 2.1], [0, 1]], [[1, 0], [2.1, 1]]])
def test_a_form_with_a_negative_direction_is_not_definite(arithmetic, matrix):
    with arithmetic.active():
        assert not all_positive_definite(arithmetic.exact(matrix))
        assert not all_positive_definite(arithmetic.exact(np.eye(2)).widened(np.diag([0, 1.0])))
        assert all_positive_definite(arithmetic.exact([[1, 1.9], [0, 1]]))
