"""What disturbs a tracking loop, for linear formulas and models whose worst case is a corner."""

import numpy as np
import pytest

import gpverify as gv
from gpverify.arithmetic import Boxes, FloatBall
from gpverify.bounds import Band
from gpverify.claims.cover import replayed
from gpverify.claims.tracking_loop import Reach
from gpverify.claims.tracking_model import ModelWithin
from gpverify.claims.tracking_slack import Disturbances
from gpverify.expressions.ranges import Range
from gpverify.kernels import Linear
from gpverify.runtime.online_gp import OnlineGP
from gpverify.runtime.tracking_law import EARLY
from tests.claims.small_loops import ALONE, even_tree
from tests.claims.tracking_laws import GAIN, KERNEL, law_of, learning, loop_of

PERIOD, SPEED, LASTING, INPUT_ERROR, ERROR, SIZE = 0.01, 3.0, 0.013, 0.007, 0.17, 1.5
STATES = Range(np.array([[-0.5], [-SPEED]]), np.array([[0.6], [1.0]]))
REACH = Reach(STATES, np.array([[0.4], [2.0]]), np.array([5.0]))
HOLDING = PERIOD * (GAIN * 2 + 5)


@pytest.fixture(autouse=True)
def active():
    with FloatBall.active():
        yield


def given(learns=None, gp=None, matrix=(("2 + x",),)):
    loop = loop_of(law_of(learns, period=PERIOD, matrix=matrix))
    return Disturbances(loop, gp, np.array([LASTING]), np.array([INPUT_ERROR]))


def slack_of(disturbances):
    return disturbances.slack(REACH, np.array([ERROR]), np.array([SIZE])).item()


def assert_just_above(found, truth):
    assert truth <= found < truth * (1 + 1e-4)


def through_g():
    """G = 2 + x changes under the largest input, and multiplies the input's error."""
    return PERIOD * SPEED * (SIZE + SPEED) / 1.5 + 2.6 * INPUT_ERROR


def test_the_input_is_largest_where_g_is_least():
    largest = given().largest_input(REACH, np.array([SIZE])).item()
    assert_just_above(largest, (SIZE + SPEED) / 1.5 + INPUT_ERROR)


def test_no_input_is_enough_where_g_vanishes():
    assert not given(matrix=(("x",),)).largest_input(REACH, np.array([SIZE])) < np.inf


def test_a_fixed_model_adds_its_error_and_the_change_of_its_mean():
    """The mean is -4 x, of which the prior has a quarter."""
    gp = gv.GP([[1.0]], [[-7.0]], Linear(1), 1, prior_slopes=[[-1.0]])
    assert gp.mean([[1.0]]) == pytest.approx(-4)
    assert_just_above(slack_of(given(gp=gp)), HOLDING + through_g() + ERROR + 4 * PERIOD * SPEED)


def test_a_learned_g_multiplies_the_inputs_error():
    gp = gv.GP([[0.0, 0.0]], [[0.0]], Linear(1), 1, prior_slopes=[[-4.0, 2.0]])
    change = 4 * PERIOD * SPEED + 2 * INPUT_ERROR
    assert_just_above(slack_of(given(gp=gp, matrix=None)), HOLDING + ERROR + change)


@pytest.mark.parametrize(
    ("parts", "left"),
    [
        ({}, 0),
        ({"trigger": "time", "interval": 1.0}, 0),
        ({"trigger": "time", "interval": 1.0, "band": 0}, ERROR),
    ],
)
def test_an_online_models_error_is_in_the_slack_unless_a_dead_band_takes_it(parts, left):
    """A function of norm 2 has slopes of up to 2."""
    truth = HOLDING + through_g() + 2 * PERIOD * SPEED + LASTING + left
    assert_just_above(slack_of(given(learning(norm=2, **parts))), truth)


@pytest.mark.parametrize(("band", "threshold"), [(0.1, 0.5 * 0.4), (0.3, 0.3)])
def test_a_trigger_keeps_the_error_to_its_threshold(band, threshold):
    error, size = given(learning(band=band, norm=2, margin=0.5)).online_model(REACH)
    assert_just_above(error.item(), GAIN * threshold * (1 + EARLY))
    assert_just_above(size.item(), GAIN * threshold + 2)


def test_the_error_is_at_most_that_of_a_model_without_rows():
    error, _ = given(learning(band=9, norm=2)).online_model(REACH)
    assert_just_above(error.item(), OnlineGP(KERNEL, 1, 1e-3).estimate(np.zeros(1), 2, 0).width)


def running_width(distance, noise):
    model = OnlineGP(KERNEL, 1, 1e-3)
    model.add([0.0], 0.0)
    return model.estimate(np.array([distance]), 2, noise).width


@pytest.mark.parametrize("noise", [0, 0.05])
@pytest.mark.parametrize("time", [0, 1e-3])
def test_the_width_after_a_measurement_bounds_the_running_models(time, noise):
    found = given(learning(norm=2, noise=noise)).width_after(REACH, FloatBall.exact(time))
    assert 0 <= found.upper().item() - running_width(SPEED * time, noise) < 1e-5


def test_a_trigger_on_the_time_keeps_the_error_to_what_an_interval_leaves():
    error, _ = given(learning("time", norm=2, interval=0.05)).online_model(REACH)
    assert running_width(SPEED * 0.05, 0) <= error < 2.001 * SPEED * (0.05 + PERIOD)


@pytest.mark.parametrize(("trigger", "noises"), [("event", 1), ("measured", 3)])
def test_no_event_comes_before_the_bound_can_reach_the_dead_band(trigger, noises):
    """A fresh reading may be off too, and the test on it adds the noise once more."""
    time = (GAIN * 0.1 - noises * 0.02) / (2 * SPEED)
    disturbances = given(learning(trigger, norm=2, noise=0.02))
    early, late = (disturbances.trigger_room(REACH, share * time) for share in (0.999, 1.001))
    assert late < 0 < early


def within(gp, box, error, size, slope=None):
    sizes = np.array([error]), np.array([size])
    root, band = Boxes.from_intervals(box, "the box"), Band(2, 0.1)
    return ModelWithin(gp, band, root, *sizes, slope, np.array([0.25]), FloatBall)


def is_shown(condition):
    return replayed(condition, condition.root, even_tree("0000"), ALONE) is None


@pytest.mark.parametrize("sign", [-1, 1])
def test_a_fixed_model_must_be_within_both_bounds_throughout(sign):
    """The mean's size and sigma = sqrt(1 - exp(-x^2)) are both largest at x = 1."""
    gp = gv.GP([[0.0]], [[sign]], KERNEL, 0, prior_mean=sign, prior_slopes=[[sign / 2]])
    limits = np.array([2 * np.sqrt(1 - np.exp(-1)) + 0.1, 1.5])
    for shares in [(1.02, 1.02), (0.999, 1.02), (1.02, 0.999)]:
        assert is_shown(within(gp, [(0, 1)], *limits * shares)) == (min(shares) > 1)


@pytest.mark.parametrize(("wanted", "largest"), [((-3, 1), 2.25), ((0, 4), 1.75)])
def test_a_learned_g_is_bounded_at_the_inputs_that_the_law_gives(wanted, largest):
    """The mean is 1/2 + x + 2 u, and sigma = |u| / sqrt(2)."""
    kernel = Linear(1, active_dims=[1])
    gp = gv.GP([[0.0, 1.0]], [[2.5]], kernel, 1, prior_mean=0.5, prior_slopes=[[1.0, 2.0]])
    error, box = np.sqrt(2) * (largest + 0.25) + 0.1, [(0, 1), wanted]
    shown = within(gp, box, 1.02 * error, 1.02 * largest, 1.99)
    assert is_shown(shown)
    assert shown.inputs.intervals()[1] == pytest.approx((1.02 * largest + 0.25) * np.array([-1, 1]))
    assert not is_shown(within(gp, box, 0.999 * error, 1.02 * largest, 1.99))
    assert not is_shown(within(gp, box, 1.02 * error, 0.999 * largest, 1.99))
    assert not is_shown(within(gp, box, 1.02 * error, 1.02 * largest, 2.001))
