"""The tracking law, its trigger and its alarms, on loops that can be worked by hand."""

import numpy as np
import pytest

import gpverify as gv
from gpverify.errors import InputError
from gpverify.notation.formulas import read_formula
from gpverify.runtime.tracker import Tracker, Tube
from gpverify.runtime.tracking_law import Learning, TrackingLaw

pytestmark = pytest.mark.filterwarnings("ignore::gpverify.errors.AssumptionWarning")

KERNEL = gv.kernels.SquaredExponential(1, 1)
ONE, TWO = (read_formula(each, []) for each in (1, 2))
FLAT = gv.GP([[0, 0]], [3], KERNEL, 1, prior_mean=3)
WIDE = Tube(np.zeros(1), np.full((1, 2), -9), np.full((1, 2), 9))


def law_for(reference="1", period=None, matrix=((TWO,),), **fields):
    """r = 3 e + e', and the feedback is 15 e + 8 e'."""
    return TrackingLaw((read_formula(reference, ["t"]),), 2, 5, 3, period, matrix, **fields)


def learner(trigger="event", **fields):
    """Without rows, f is within 4 of zero. A reading is within 0.5 of it."""
    sizes = {"norm": 4, "reading_error": 0.5, "dead_band": 0.2} | fields
    return Tracker(law_for(learning=Learning((KERNEL,), trigger=trigger, **sizes)), None)


def alarms_after(times, period=0.1, horizon=None):
    tracker = Tracker(law_for(period=period), FLAT, WIDE, horizon)
    for time in times:
        tracker([1, 0], time)
    return list(tracker.alarms)


def test_the_input_cancels_the_mean_and_feeds_the_errors_back():
    """At time 1 the reference is (1, 2, 2)."""
    assert Tracker(law_for("t**2"), FLAT)([2, 4], 1) == (2 - 15 * 1 - 8 * 2 - 3) / 2
    assert learner().input_for(np.array([2.0, 0]), 0, np.ones(1), np.full(1, 9)) == (-15 - 1) / 2


@pytest.mark.parametrize(("slope", "used"), [(4, 4), (0.1, 0.5)])
def test_a_learned_g_is_the_models_slope_but_not_below_the_least(slope, used):
    gp = gv.GP([[0, 0, 0]], [3], KERNEL, 1, prior_mean=3, prior_slopes=[[0, 0, slope]])
    assert Tracker(law_for(matrix=None, least_slope=0.5), gp)([1, 0], 0) == pytest.approx(-3 / used)


@pytest.mark.parametrize(("width", "error", "added"), [(0.5, 0.1, 0), (3, 0.1, 1), (3, 1, 3)])
def test_the_gain_rises_to_the_width_over_the_dead_band_but_adds_no_more(width, error, added):
    tracker, point = learner("time", interval=1.0), np.array([1, error])
    push = tracker.input_for(point, 0, np.zeros(1), np.full(1, width))
    assert push == pytest.approx((-8 * error - added) / 2)


@pytest.mark.parametrize(("state", "allowed"), [([1, 0], 5 * 0.2), ([2, 1], 5 * 0.5 * 4)])
def test_the_trigger_compares_the_error_bound_with_the_feedback(state, allowed):
    assert learner(margin=0.5).urgency(state, 0) == pytest.approx(4 / allowed - 1)


def test_a_measured_error_counts_the_readings_own():
    tracker = learner("measured")
    tracker.observe([1, 0], 2)
    mean = tracker.estimate(np.array([1.0, 0]))[0].item()
    assert mean > 1
    assert tracker.urgency([1, 0], 0, mean - 0.25) == pytest.approx(0.75 - 1)
    with pytest.raises(InputError, match="needs a reading"):
        tracker.urgency([1, 0], 0)


def test_a_measurement_is_due_after_each_interval_despite_the_clocks_rounding():
    tracker, due = learner("time", interval=0.1), []
    for time in 0, 0, 0.05, 0.2, 0.29, 0.3, 0:
        due.append(tracker.triggered([1, 0], time))
        if due[-1]:
            tracker.observe([1, 0], 0)
        tracker([1, 0], time)
    assert due == [True, False, False, True, False, True, True]
    assert (tracker.events, tracker.alarms) == ([0], {})


@pytest.mark.parametrize(
    "options", [{}, {"trigger": "measured"}, {"trigger": "time", "interval": 1}]
)
def test_an_input_without_the_measurement_that_was_due_raises_an_alarm(options):
    tracker = learner(**options)
    tracker([1, 0], 0)
    assert list(tracker.alarms) == ["trigger"]


@pytest.mark.parametrize(("reading", "alarms"), [(4.5 * (1 + 1e-10), []), (4.51, ["measurement"])])
def test_one_joints_reading_beyond_the_norm_and_the_noise_raises_an_alarm(reading, alarms):
    learning = Learning((KERNEL,) * 2, [4, 4], [0.5, 0.5], "event", [1, 1])
    law = TrackingLaw((ONE,) * 2, 1, [1, 1], [1, 1], None, ((ONE, TWO), (TWO, ONE)), None, learning)
    tracker = Tracker(law, None)
    tracker.observe([0, 0], [0, reading])
    assert list(tracker.alarms) == alarms


def test_a_reading_must_agree_with_the_earlier_ones():
    tracker = learner()
    for reading, alarms in (3, []), (3.1, []), (0, ["measurement"]):
        tracker.observe([1, 0], reading)
        assert list(tracker.alarms) == alarms


@pytest.mark.parametrize("samples", [[], [0], [0, 0.1]])
def test_a_reading_of_another_state_does_not_postpone_a_timed_measurement(samples):
    tracker = learner("time", interval=1.0)
    for time in samples:
        tracker.observe([1, time], 0)
        tracker([1, time], time)
        assert not tracker.alarms
    tracker.observe([9, 9], 0)
    assert tracker.triggered([1, 0.2], 0.1 * len(samples))


def test_a_timed_measurement_at_one_start_does_not_serve_another():
    tracker = learner("time", interval=1.0)
    assert tracker.triggered([1, 0], 0)
    tracker.observe([1, 0], 0)
    assert not tracker.triggered([1, 0.1], 0.1)
    assert tracker.triggered([2, 0], 0)


def test_the_sign_of_a_zero_makes_no_other_state():
    tracker = learner("time", interval=1.0)
    tracker.observe([1, -0.0], 0)
    assert not tracker.triggered([1, 0.0], 0)


def test_a_fixed_model_takes_no_readings():
    with pytest.raises(InputError, match="is fixed"):
        Tracker(law_for(), FLAT).observe([1, 0], 0)


def test_distinct_readings_are_counted_against_their_limit():
    tracker = learner(most_readings=2)
    for state, alarms in (0, []), (0, []), (1, []), (2, ["readings"]):
        tracker.observe([state, 0], 0)
        assert list(tracker.alarms) == alarms


@pytest.mark.parametrize(("error", "expected"), [(0.5, [2, 0.5]), (9, [0, 4])])
def test_a_fresh_reading_serves_only_if_it_beats_the_prior(error, expected):
    assert np.ravel(learner(reading_error=error).estimate_from(np.full(1, 2))).tolist() == expected


@pytest.mark.parametrize(
    ("state", "time", "alarms"),
    [([5.9, 0], 0.5, []), ([5.9, 0], 1, ["tube"]), ([4.1, 0], 1, ["tube"]), ([5.4, 0], 7, [])],
)
def test_each_error_must_keep_to_the_tubes_current_piece(state, time, alarms):
    widths = np.array([[1, 1], [0.5, 0.5]])
    tracker = Tracker(law_for("5"), FLAT, Tube(np.array([0, 1]), -widths, widths))
    tracker(state, time)
    assert list(tracker.alarms) == alarms


@pytest.mark.parametrize("times", [[0, 0.1, 0.2, 0.2, 0, 0.1], [0, 0.1 * (1 + 1e-10)]])
def test_samples_from_time_zero_and_within_the_period_raise_no_alarm(times):
    assert alarms_after(times) == []


@pytest.mark.parametrize("times", [[0.05], [0, 0.1001], [0, 0.1, 0.05]])
def test_a_late_start_a_late_sample_and_a_step_back_raise_an_alarm(times):
    assert alarms_after(times) == ["period"]


def test_a_large_clock_may_round_by_more_than_the_periods_share():
    tracker = Tracker(law_for(period=0.1), FLAT, WIDE)
    tracker._last_input = 1e9
    tracker([1, 0], 1e9 + 0.1)
    assert not tracker.alarms


@pytest.mark.parametrize(("time", "alarms"), [(-1e-9, 1), (0.1 + 0.2, 0), (0.3001, 1)])
def test_the_time_must_lie_between_zero_and_the_horizon(time, alarms):
    assert alarms_after([time], None, 0.3) == ["horizon"] * alarms
