"""Ranges reach exactly as far as they must, even at the ends of the floats."""

from fractions import Fraction

import numpy as np
import pytest

from gpverify.arithmetic import ArbBall, FloatBall
from gpverify.expressions.ranges import Range, Ranges

INF = np.inf


@pytest.fixture(params=[FloatBall, ArbBall])
def algebra(request):
    with request.param.active():
        yield Ranges(request.param)


def span(low, high):
    return Range(np.array(float(low)), np.array(float(high)))


def test_the_size_is_that_of_the_farther_end():
    assert span(-3, 2).size() == span(-2, 3).size() == 3


def test_a_constant_beyond_all_floats_is_not_bounded(algebra):
    assert not np.isfinite(algebra.constant(Fraction(10**350)).high)


@pytest.mark.parametrize(
    ("name", "given", "expected"),
    [
        ("sin", (0, INF), (-1, 1)),
        ("cos", (0, 50), (-1, 1)),
        ("tanh", (-INF, INF), (-1, 1)),
        ("tanh", (-1.79e308, -1e305), (-1, -1)),
        ("atan", (-1.79e308, -1e305), (-np.pi / 2, -np.pi / 2)),
        ("exp", (-INF, 0), (0, 1)),
        ("exp", (-INF, -1.79e308), (0, 0)),
        ("reciprocal", (2, INF), (0, 0.5)),
        ("reciprocal", (-INF, -2), (-0.5, 0)),
    ],
)
def test_a_functions_range_reaches_its_limits(algebra, name, given, expected):
    assert algebra.function(name, span(*given)) == pytest.approx(expected, rel=1e-9, abs=1e-100)


@pytest.mark.parametrize("name", ["sin", "cos", "tanh", "atan", "exp"])
def test_a_function_of_no_number_has_neither_end(algebra, name):
    assert np.isnan(algebra.function(name, span(np.nan, np.nan))).all()


def test_a_maximum_takes_the_larger_of_each_end(algebra):
    assert algebra.maximum(span(0, 3), span(1, 2)) == (1, 3)
    assert algebra.maximum(span(1, 2), span(0, 3)) == (1, 3)


def test_an_exponential_that_overflows_is_still_known_to_be_large(algebra):
    low, high = algebra.function("exp", span(720, 800))
    assert 1e300 < low < high == INF


def test_zero_times_any_number_is_zero_but_times_no_number_is_none(algebra):
    zero, every, none = span(0, 0), span(-INF, INF), span(np.nan, np.nan)
    assert algebra.multiply(zero, every) == algebra.multiply(every, zero) == (0, 0)
    assert np.isnan([algebra.multiply(zero, none), algebra.multiply(none, zero)]).all()


def test_products_round_outward_and_keep_their_sign_through_underflow(algebra):
    for one, other in (0.1, 0.1), (0.1, 0.7), (1e-200, 1e-200), (1e-200, -1e-200):
        low, high = map(float, algebra.multiply(span(one, one), span(other, other)))
        assert low < Fraction(one) * Fraction(other) < high
        assert (low >= 0) == (other > 0)
