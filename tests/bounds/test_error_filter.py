"""The filter's bounds against SciPy's responses of (p + pole)^(order - 1) (p + gain)."""

import numpy as np
import pytest
from scipy.integrate import cumulative_trapezoid
from scipy.linalg import expm

from gpverify.arithmetic import ArbBall, FloatBall
from gpverify.bounds.error_filter import ErrorFilter, grid_for

RATES = {"plain": (5, 2), "gain equals pole": (1, 1), "stiff": (3000, 0.5), "slow gain": (0.2, 40)}
each_filter = pytest.mark.parametrize(
    ("order", "gain", "pole"),
    [
        pytest.param(order, *rates, id=f"{name}, order {order}")
        for order in (1, 2, 3, 4)
        for name, rates in RATES.items()
    ],
)


@pytest.fixture(autouse=True)
def active():
    with FloatBall.active():
        yield


def built(order, gain, pole, margin=0.0, arithmetic=FloatBall):
    rates = [gain, gain * (1 - margin)] + [pole] * (order > 1)
    times = grid_for(max(rates), min(rates), order)
    return times, ErrorFilter(order, gain, pole, margin, times, arithmetic)


def companion(order, gain, pole):
    matrix = np.eye(order, k=1)
    matrix[-1] = -np.poly([-pole] * (order - 1) + [-gain])[:0:-1]
    return matrix


def finer(times):
    """Each piece in thirds, and some of the last. Also the piece of each time."""
    edges = np.r_[times, 3 * times[-1]]
    fine = (edges[:-1, None] + np.diff(edges)[:, None] * np.arange(3) / 3).ravel()
    return fine, np.arange(len(fine)) // 3


def response(matrix, start, times):
    """e and its derivatives up to the order."""
    states = expm(times[:, None, None] * matrix) @ start
    return np.c_[states, states @ matrix[-1]]


@each_filter
def test_gains_are_the_integrals_of_the_impulse_responses(order, gain, pole):
    times, bounds = built(order, gain, pole)
    fine, piece = finer(times)
    # Over any steps, the variation of the step response is at most that integral.
    matrix, last = companion(order, gain, pole), np.eye(order)[-1]
    steps = response(matrix, np.linalg.solve(matrix, last), fine)
    reached = np.cumsum(abs(np.diff(steps, axis=0)), 0)
    assert (reached <= bounds.gains[piece[:-1]] * (1 + 1e-9)).all()
    assert bounds.gains[-1] == pytest.approx(reached[-1], rel=0.05 if pole <= gain else 0.2)


@each_filter
def test_free_responses_are_enclosed_tightly(order, gain, pole):
    times, bounds = built(order, gain, pole)
    fine, piece = finer(times)
    start = np.random.default_rng(order).normal(size=order)
    low, high = bounds.free(bounds.cascade(FloatBall.exact(start)))
    exact = response(companion(order, gain, pole), start, fine)
    size = abs(exact).max(0)
    assert (low[piece] - 1e-10 * size <= exact).all()
    assert (exact <= high[piece] + 1e-10 * size).all()
    assert np.maximum(-low, high).max(0) == pytest.approx(size, rel=0.02)
    assert (high[-1] - low[-1] < 1e-6 * size).all()


@pytest.mark.parametrize("order", [1, 2, 3])
def test_the_spread_holds_the_worst_disturbance_that_dies_away(order):
    gain, pole, margin = 5, 2, 0.5
    times, bounds = built(order, gain, pole, margin)
    fine = np.linspace(0, 4, 2001)
    impulse = abs(response(companion(order, gain, pole), np.eye(order)[-1], fine))
    for index in 20, 100, 300, 800, 2000:
        height = gain * margin * np.exp(-(1 - margin) * gain * fine[index::-1, None])
        worst = cumulative_trapezoid(impulse[: index + 1] * height, fine[: index + 1], axis=0)[-1]
        worst[-1] += height[0, 0]  # the last column holds the fading D itself
        spread = bounds.spread(order)[np.searchsorted(times, fine[index], "right") - 1]
        assert (worst <= spread * (1 + 1e-4)).all()
        assert spread[0] < 1.5 * worst[0]


def test_the_known_gains_of_a_double_pole():
    gains = built(2, 1, 1)[1].gains[-1, :2]
    assert (gains >= [1, 2 / np.e]).all()
    assert gains == pytest.approx([1, 2 / np.e], rel=0.005)


@pytest.mark.parametrize("order", [1, 2, 3, 4])
def test_the_ceilings_for_a_bounded_filtered_error(order):
    index = np.arange(order)
    ceilings = built(order, 5, 3)[1].ceilings[:order]
    assert ceilings == pytest.approx(2.0**index * 3.0 ** (index + 1 - order))


def test_exact_arithmetic_agrees():
    quick = built(3, 5, 2, 0.5)[1].gains
    with ArbBall.active():
        assert built(3, 5, 2, 0.5, ArbBall)[1].gains == pytest.approx(quick, rel=1e-9)
