"""A controller's alarms, the simulator, and loops in python-control."""

import control
import numpy as np
import pytest
from scipy.linalg import expm

from gpverify import bounds
from gpverify.control import simulate
from gpverify.errors import AssumptionWarning, InputError
from tests.control.loops import F, assert_in_tube, drive, fixed_model, proved, sine, unproved

START = [0.5, 0]


def sample(controller, state, time):
    if controller.triggered(state, time, F(state)):
        controller.observe(state, F(state))
    return controller(state, time)


def late(controller):
    states = drive(controller, F, START, 0.01).states
    sample(controller, 2 * states[-1] - states[-2], 0.01501)


def many_readings(controller):
    for value in 0.01, 0.02, 0.03:
        controller.triggered(START, 0, [value])


ALARMS = [
    ("tube", {}, lambda controller: sample(controller, [0.6, 0], 0)),
    ("period", {}, late),
    ("horizon", {"horizon": 0.004}, lambda controller: drive(controller, F, START, 0.005)),
    ("horizon", {"period": None}, lambda controller: sample(controller, START, -1e-9)),
    ("measurement", {}, lambda controller: controller.observe(START, [3.01])),
    ("trigger", {}, lambda controller: controller(START, 0)),
    ("trigger", {"trigger": "measured"}, lambda controller: controller(START, 0)),
    ("trigger", {"interval": 0.1}, lambda controller: controller(START, 0)),
    (
        "readings",
        {"trigger": "measured", "error": bounds.RKHS(3, 0.01, 0.01), "most_readings": 2},
        many_readings,
    ),
]


@pytest.mark.parametrize(("kind", "options", "misuse"), ALARMS, ids=[each[0] for each in ALARMS])
def test_a_broken_assumption_raises_its_alarm_once(kind, options, misuse):
    controller = proved(**options).controller
    with pytest.warns(AssumptionWarning, match="no longer applies") as caught:
        misuse(controller)
    assert list(controller.alarms) == [kind]
    assert [controller.alarms[kind] in str(each.message) for each in caught] == [True]
    controller.reset()
    sample(controller, START, 0)
    assert not controller.alarms


def test_a_plant_beyond_the_norm_is_noticed():
    with pytest.warns(AssumptionWarning):
        run = simulate(proved().controller, lambda x: 20 * F(x), START, 0.5)
    assert "measurement" in run.alarms


def test_a_reset_repeats_the_run():
    controller = unproved(budget=2, forgetting="random", error=bounds.RKHS(3, 0.01, 0.01))

    def states(seed):
        controller.reset()
        return simulate(controller, F, START, 0.6, noise_std=0.01, seed=seed).states

    assert (states(1) == states(1)).all()
    assert (states(1) != states(2)).any()


@pytest.mark.parametrize("trigger", ["event", "measured"])
def test_the_sampled_simulator_agrees_with_an_independent_one(trigger):
    options = {"trigger": trigger, "g": "2 + sin(x1)"}
    run = simulate(unproved(**options), F, START, 1)
    path = drive(unproved(**options), F, START, 1, g=lambda x: 2 + np.sin(x[0]))
    for name in path._fields:
        assert getattr(run, name) == pytest.approx(getattr(path, name), abs=1e-7)
    assert run.errors == pytest.approx(path.states - sine(path.times), abs=1e-7)


def test_a_run_can_be_continued():
    whole, controller = simulate(unproved(), F, START, 0.8), unproved()
    first = simulate(controller, F, START, 0.4)
    second = simulate(controller, F, first.states[-1], 0.4, start_time=0.4)
    assert second.states[-1] == pytest.approx(whole.states[-1])
    assert second.events == pytest.approx(whole.events)


def test_ideal_feedback_follows_the_linear_error_dynamics():
    run = simulate(unproved(period=None), lambda _: 0, START, 1)
    exact = expm(run.times[:, None, None] * np.array([[0, 1], [-10, -7]])) @ [0.5, -1]
    assert run.errors == pytest.approx(exact, abs=1e-6)
    assert run.times[-1] == pytest.approx(1)


RAMP = {"reference": "t", "order": 1, "domain": [(-9, 9)], "period": None, "budget": 1}


def test_events_are_located_between_the_solvers_steps():
    """On the ramp, the bound is 3 sqrt(1 - exp(-t^2)) at the time t after a measurement."""
    run = simulate(unproved(**RAMP), lambda _: 0, [0], 1, step=0.1)
    assert run.events == pytest.approx(np.sqrt(-np.log(1 - (0.5 / 3) ** 2)) * np.arange(6))
    run = simulate(unproved(interval=0.23, **RAMP), lambda _: 0, [0], 1, step=0.1)
    assert run.events == pytest.approx(0.23 * np.arange(5))


def test_a_measured_event_is_located_where_the_error_reaches_the_threshold():
    """Until then e' = t + e - 5 e, so f = t + e = 5 t / 4 - (1 - exp(-4 t)) / 16."""
    time = simulate(unproved(trigger="measured", **RAMP), lambda x: x, [0], 0.6).events[0]
    assert 5 * time / 4 - (1 - np.exp(-4 * time)) / 16 == pytest.approx(0.5)


def test_a_trigger_that_never_rests_is_reported():
    controller = unproved(error=bounds.BoundedNoise(3, 1), **RAMP)
    with pytest.raises(InputError, match="widen the dead band"):
        simulate(controller, lambda _: 0, [0], 1)


@pytest.mark.parametrize("kind", ["event", "measured", "time", "fixed"])
def test_in_a_python_control_loop_the_state_keeps_to_the_tube(kind):
    certificate = {
        "time": lambda: proved(interval=0.1),
        "fixed": lambda: proved(fixed_model(), dead_band=None),
    }.get(kind, lambda: proved(trigger=kind))()
    period, outputs = 5e-3, ["x1", "x2", "f_x1"][: 2 if kind == "fixed" else 3]

    def step(time, state, push, _):
        middle = state + period / 2 * np.r_[state[1], F(state) + push]
        return state + period * np.r_[middle[1], F(middle) + push]

    plant = control.nlsys(
        step,
        lambda time, state, *_: np.r_[state, F(state)][: len(outputs)],
        inputs=["u"],
        outputs=outputs,
        states=2,
        dt=period,
    )
    loop = control.interconnect(
        [plant, certificate.controller.to_control()], inplist=[], outlist=["x1", "x2"]
    )
    times = period * np.arange(81)
    states, again = (
        control.input_output_response(loop, times, 0, START + [0] * (kind != "fixed")).outputs.T
        for _ in range(2)
    )
    assert_in_tube(certificate, times, states - sine(times))
    assert (states == again).all()
    assert not certificate.controller.alarms
    events = certificate.controller.events
    certificate.controller.reset()
    path = drive(certificate.controller, F, START, times[-1])
    assert events == pytest.approx(path.events)
    assert states == pytest.approx(path.states, abs=1e-3)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: unproved()([0, np.nan], 0), "the state"),
        (lambda: unproved()([0, 0, 0], 0), "the state"),
        (lambda: unproved()(START, np.inf), "the time"),
        (lambda: unproved().observe(START, [1, 2]), "the reading"),
        (lambda: unproved(trigger="measured").triggered(START, 0), "needs a reading"),
        (lambda: unproved(fixed_model(), dead_band=None).observe(START, [0]), "is fixed"),
        (lambda: unproved(period=None).to_control(), "needs a period"),
        (lambda: simulate(unproved(), F, [0], 1), "start"),
        (lambda: simulate(unproved(), F, START, 0), "duration and step must be positive"),
        (lambda: simulate(unproved(), F, START, 1e9), "at most"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(InputError, match=message):
        call()
