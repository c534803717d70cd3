"""A tracking controller in a loop with a plant, sampled or with its events located."""

import itertools
import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.integrate import solve_ivp

from gpverify.arrays import Array, finite_number, finite_vector
from gpverify.errors import InputError
from gpverify.runtime.tracker import Tracker

MOST_SAMPLES, MOST_EVENTS = 10**7, 20_000
Field = Callable[[Array], ArrayLike]


class Run(NamedTuple):
    """A row for each time. `errors` are the states minus the reference."""

    times: Array
    states: Array
    inputs: Array
    errors: Array
    events: Array  # the times of the measurements
    alarms: dict[str, str]


def simulate(
    controller: Tracker,
    f: Field,
    start: ArrayLike,
    duration: float,
    *,
    g: Field | None = None,
    noise_std: float = 0.0,
    seed: int = 0,
    step: float = 0.01,
    start_time: float = 0.0,
) -> Run:
    """Run q^(order) = f(x) + g(x) u from `start_time`, with the rows that the controller has.

    `g` is the controller's own unless it is given. Readings of f get normal noise. With a period,
    the input is held, and Runge-Kutta steps are at most `step` long. Without one, an adaptive
    solver takes such steps and locates each event.
    """
    if not (isinstance(controller, Tracker) and callable(f) and (g is None or callable(g))):
        raise InputError(
            "simulate takes a tracking controller, and f and g as functions of the state"
        )
    if (
        min(finite_number(step, "step"), finite_number(duration, "duration")) <= 0
        or finite_number(noise_std, "noise_std") < 0
    ):
        raise InputError("duration and step must be positive, and noise_std must not be negative")
    law = controller.law
    state, end = (
        finite_vector(start, "start", law.order * law.joints),
        finite_number(duration, "duration"),
    )
    if g is None and law.input_matrix is None:
        raise InputError("the controller has only an estimate of g, so give the plant's own")
    if end / min(step, law.period or step) > MOST_SAMPLES:
        raise InputError(f"a run may have at most {MOST_SAMPLES} samples")
    if not start_time:
        controller.restart()
    plant = _Plant(law.joints, f, g or controller.input_matrix, noise_std, seed)
    rows = (_sampled if law.period else _continuous)(
        controller, plant, state, finite_number(start_time, "start_time"), end, step
    )
    times, states, inputs = map(np.array, zip(*rows, strict=True))
    errors = states - np.array(list(map(controller.reference, times)))
    return Run(times, states, inputs, errors, np.array(controller.events), dict(controller.alarms))


Rows = list[tuple[float, Array, Array]]


class _Plant:
    def __init__(self, joints: int, f: Field, g: Field, noise_std: float, seed: int) -> None:
        self._joints, self._f, self._g = joints, f, g
        self._noise, self._random = (
            finite_number(noise_std, "noise_std"),
            np.random.default_rng(seed),
        )

    def rates(self, state: Array, push: Array) -> Array:
        matrix = np.reshape(self._g(state), (self._joints, -1))
        return np.concatenate([state[self._joints :], self.exact(state) + matrix @ push])

    def exact(self, state: Array) -> Array:
        return np.ravel(self._f(state))

    def reading(self, state: Array) -> Array:
        return np.asarray(self.exact(state) + self._random.normal(0, self._noise, self._joints))

    def held(self, state: Array, push: Array, time: float) -> Array:
        first = self.rates(state, push)
        second = self.rates(state + time / 2 * first, push)
        third = self.rates(state + time / 2 * second, push)
        return state + time / 6 * (
            first + 2 * (second + third) + self.rates(state + time * third, push)
        )


def _sampled(
    controller: Tracker, plant: _Plant, state: Array, first: float, span: float, step: float
) -> Rows:
    period, learning, rows = controller.law.period or step, controller.law.learning, []
    parts = math.ceil(period / step - 1e-9)
    for time in (first + np.arange(int(span / period + 1e-9) + 1) * period).tolist():
        reading = plant.reading(state) if learning and learning.trigger == "measured" else None
        if controller.triggered(state, time, reading):
            controller.observe(state, plant.reading(state) if reading is None else reading)
        rows.append((time, state, push := controller(state, time)))
        for _ in range(parts):
            state = plant.held(state, push, period / parts)
        if not np.isfinite(state).all():
            raise InputError(f"the run has diverged by time {time:g}")
    return rows


def _continuous(
    controller: Tracker, plant: _Plant, state: Array, first: float, span: float, step: float
) -> Rows:
    learning, time, end = controller.law.learning, first, first + span
    rows: Rows = []

    def push(now: float, point: Array) -> Array:
        return controller.input_for(point, now, *controller.estimate(point))

    calls = itertools.count()

    def rates(now: float, point: Array) -> Array:
        if next(calls) > 50_000 + 100 * span / step:
            raise InputError(
                f"the loop is too stiff or too rough at time {now:g}; give it a period"
            )
        return plant.rates(point, push(now, point))

    def urgency(now: float, point: Array) -> float:
        is_measured = learning is not None and learning.trigger == "measured"
        return controller.urgency(point, now, plant.exact(point) if is_measured else None)

    urgency.terminal, urgency.direction = True, 1  # type: ignore[attr-defined]
    is_due = urgency(time, state) >= 0
    while time < end - 1e-6 * span:
        if is_due:
            urgency(time, state)
            controller.observe(state, plant.reading(state))
            if len(controller.events) > MOST_EVENTS or urgency(time, state) >= 0:
                raise InputError(
                    f"at time {time:g} the trigger does not come to rest; widen the dead band"
                )
        flow = solve_ivp(
            rates,
            (time, end),
            state,
            events=urgency,
            max_step=step,
            rtol=1e-7,
            atol=1e-9,
        )
        if not flow.success:
            raise InputError(f"the run cannot go on at time {flow.t[-1]:g}: {flow.message}")
        is_due, passed = flow.status == 1, list(zip(flow.t.tolist(), flow.y.T, strict=True))
        rows += [(now, point, push(now, point)) for now, point in passed[: -1 if is_due else None]]
        time, state = passed[-1]
    return rows
