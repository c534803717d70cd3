"""A tracking loop's tube, against the run under the worst disturbance."""

from fractions import Fraction

import numpy as np
import pytest
from scipy.integrate import solve_ivp

from gpverify.arithmetic import FloatBall
from gpverify.claims.tracking_loop import Reach
from gpverify.runtime.tracking_law import EARLY
from tests.claims.tracking_laws import GAIN, POLE, law_of, learning, loop_of

NONE = np.zeros(1)


@pytest.fixture(autouse=True)
def active():
    with FloatBall.active():
        yield


def largest_push(filtered, margin, band, slack):
    return GAIN * np.maximum(margin * abs(filtered), band) + slack


def worst_run(start, margin, band, slack, times):
    """r' = -k r + D from time 0, with D as large as it may be."""

    def rate(_, filtered):
        return largest_push(filtered, margin, band, slack) - GAIN * filtered

    return solve_ivp(rate, (0, times[-1]), [start], t_eval=times, rtol=1e-9, atol=1e-12).y[0]


@pytest.mark.parametrize(("band", "slack"), [(0.3, 0.1), (0.01, 0.4)])
def test_the_level_is_where_the_feedback_just_outweighs_the_disturbance(band, slack):
    """Even if rounding makes the trigger a little late."""
    loop = loop_of(law_of(learning(band=band, margin=0.5)))
    level, late = loop.levels(np.array([slack])).lower().item(), band * (1 + EARLY / 2)

    def surplus(height):
        return Fraction(GAIN) * (height - max(height / 2, Fraction(late))) - Fraction(slack)

    assert surplus(Fraction(level * (1 - 1e-8))) < 0 <= surplus(Fraction(level))


@pytest.mark.parametrize("sign", [-1, 1])
@pytest.mark.parametrize(
    ("start", "margin", "band"), [(2, 0.5, 0.01), (0, 0.5, 0.5), (2, 0, 0.5), (2, 0, 0)]
)
def test_the_worst_run_of_a_first_order_loop_follows_the_tubes_edge(start, margin, band, sign):
    """Its slope is steepest if the disturbance suddenly turns round."""
    learns = learning(band=band, margin=margin) if band else None
    loop = loop_of(law_of(learns, reference="5"), 5 + sign * start)
    ends = np.sort(sign * np.array(loop.errors(np.array([0.4]), NONE))[..., 0], 0)
    run = worst_run(start, margin, band, 0.4, loop.times)
    steepest = -GAIN * run - largest_push(run, margin, band, 0.4)
    assert np.all((run <= ends[1, :, 0] + 1e-8) & (ends[1, :, 0] < run + 0.05))
    assert np.all(ends[0, :, 1] <= steepest + 1e-8)
    assert ends[0, -1] == pytest.approx([-run[-1], steepest[-1]], rel=0.01)


def test_a_second_order_loop_without_a_disturbance_keeps_close_to_its_free_response():
    loop = loop_of(law_of(order=2), 1, 0)
    low, high = (end[..., 0] for end in loop.errors(NONE, NONE))
    slow, fast = (
        np.exp(-rate * loop.times)[:, None] * (-rate) ** np.arange(3) for rate in (GAIN, POLE)
    )
    run = (POLE * slow - GAIN * fast) / (POLE - GAIN)
    assert np.all((low <= run) & (run <= high) & (high - low < 0.3))


def test_an_adapted_gain_tells_only_the_size_of_the_filtered_error():
    """The model's error and the extra feedback can each add 0.7 to the slope."""
    adapting, slack, level = learning("time", band=0.1, interval=1.0), np.array([0.4]), 0.3
    loop = loop_of(law_of(adapting), 2)
    low, high = (end[..., 0] for end in loop.errors(slack, np.array([0.7])))
    curve = level + (2 - level) * np.exp(-GAIN * loop.times)
    truth = np.c_[curve, GAIN * curve + 2 * 0.7 + slack]
    assert np.all((truth <= high) & (high < 1.01 * truth))
    assert low == pytest.approx(-high)
    low, high = loop_of(law_of(adapting, order=2), 0, 2).errors(slack, NONE)
    assert low == pytest.approx(-high)


@pytest.mark.parametrize("sign", [-1, 1])
def test_a_slack_that_drops_narrows_the_tube_no_faster_than_the_worst_run(sign):
    loop = loop_of(law_of(learning(band=1e-3, margin=0.5)), sign)
    first, later, since = np.array([1.0]), np.array([0.05]), 12.0  # r = 1 is at rest for the first
    narrow = loop.narrowed(loop.errors(first, NONE), first, later, since)
    edge = (sign * np.array(narrow)[:, :, 0, 0]).max(0)
    run = 0.05 + 0.95 * np.exp(-GAIN / 2 * np.maximum(loop.times - since, 0))
    assert np.all((run <= edge) & (edge < run + 0.03))


def test_a_larger_slack_narrows_nothing():
    loop, first = loop_of(law_of(learning(band=1.0, margin=0.5))), np.array([0.1])
    errors = loop.errors(first, NONE)
    assert np.array(loop.narrowed(errors, first, 2 * first, 5.0)) == pytest.approx(np.array(errors))


@pytest.mark.parametrize(("period", "interval"), [(None, None), (0.5, None), (0.01, 0.5)])
def test_a_later_reach_goes_back_to_the_last_sample_and_the_last_measurement(period, interval):
    learns = interval and learning("time", band=0, interval=interval)
    loop, memory = loop_of(law_of(learns, period=period), 1), (period or 0) + (interval or 0)
    error = loop.after(loop.errors(NONE, NONE), 3.0).errors[0].item()
    assert np.exp(-GAIN * (3 - memory)) <= error < np.exp(-GAIN * (2.9 - 2 * memory))


def test_the_reach_holds_the_reference_and_its_derivatives_until_the_horizon():
    reach = loop_of(law_of(reference="t**3"), horizon=2.0).whole(NONE, NONE)
    assert np.array(reach.box.intervals()) == pytest.approx(np.array([(0, 8)]), abs=1e-9)
    assert (reach.speeds.item(), reach.jerks.item()) == pytest.approx((12, 12))


def test_holding_covers_the_change_of_the_demand_and_of_the_triggers_threshold():
    """The demand is ref'' - 6 e - 5 e', and the threshold k margin |3 e + e'|."""
    loop = loop_of(law_of(learning(margin=0.25), order=2, period=0.1))
    reach = Reach(None, np.array([[1000.0], [7.0], [11.0]]), np.array([13.0]))
    rate = 13 + (6 * 7 + 5 * 11) + GAIN * 0.25 * (3 * 7 + 11)
    assert loop.holding(reach).upper().item() == pytest.approx(0.1 * rate)


def test_the_period_allows_for_the_clock_that_the_tracker_accepts():
    assert 0.1 * (1 + EARLY) < loop_of(law_of(period=0.1)).period.lower() < 0.10001
