"""The error filter on grids that are far too coarse or short, where its remainders do the work."""

import numpy as np
import pytest
from scipy.linalg import expm

from benchmarks.oracle import mp
from gpverify.arithmetic import FloatBall
from gpverify.bounds.error_filter import ErrorFilter


@pytest.fixture(autouse=True)
def active():
    with FloatBall.active():
        yield


def built(order, gain, pole, times, margin=0.0):
    return ErrorFilter(order, gain, pole, margin, np.array(times, dtype=float), FloatBall)


@pytest.mark.parametrize("step", [0.02, 0.3])
@pytest.mark.parametrize("start", [(0, 1), (0, -1), (1, -3)])
def test_a_free_response_is_enclosed_between_and_after_the_times(step, start):
    times, matrix = step * np.arange(7), np.array([[0, 1], [-4, -5]])
    bounds, fine = built(2, 4, 1, times), step * np.arange(0.05, 12, 0.1)
    low, high = bounds.free(bounds.cascade(FloatBall.exact(start)))
    states, piece = expm(fine[:, None, None] * matrix) @ start, np.minimum(np.arange(120) // 10, 6)
    exact = np.c_[states, states @ matrix[1]]
    assert ((low[piece] <= exact) & (exact <= high[piece])).all()


def test_the_gain_of_a_concave_response_is_above_its_trapezoid():
    """The impulse response of a double pole is t exp(-t), which is concave up to 2."""
    assert 1 - 1.5 * np.exp(-0.5) <= built(2, 1, 1, [0, 0.5]).gains[0, 0] < 0.1


def test_the_gain_of_a_falling_response_counts_the_start_of_each_piece():
    assert built(1, 1, 1, [0, 0.1]).gains[0, 0] == pytest.approx(1 - np.exp(-0.1), rel=0.01)


@pytest.mark.parametrize(("order", "gain", "pole"), [(1, 2, 1), (2, 50, 1), (3, 50, 1), (2, 1, 50)])
def test_the_gain_beyond_the_grid_reaches_the_steady_state(order, gain, pole):
    steady = 1 / (gain * pole ** (order - 1))
    found = built(order, gain, pole, np.linspace(0, 0.2, 21)).gains[-1, 0]
    assert steady <= found < 1.1 * max(order - 1, 1) * steady


def test_the_gains_allow_for_the_rounding_of_their_running_sum():
    """Each later piece adds 1.4 ulps to the sum, which rounding makes 1."""
    times = np.r_[0, 2.0**-70 * (1 + 2.0**-52 * np.arange(200))]
    assert built(1, 1.4, 1, times).gains[-2, 1] >= -mp.expm1(-mp.mpf(1.4) * times[-1])


def test_what_fades_from_a_unit_state_is_the_response_to_all_ones():
    """With v_1 = exp(-t) and r' = 2 (v_1 / 2 - r), r is exp(-t) too, and |r'| <= 2 r + v_1."""
    times = np.linspace(0, 1, 11)
    fading, exact = built(1, 2, 1, times, 0.5).fading, np.exp(-times)[:, None] * [1, 3]
    assert ((exact <= fading) & (fading <= 1.01 * exact)).all()
