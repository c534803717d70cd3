"""Plants with inputs, and GPs of all their derivatives from noisy samples."""

import numpy as np

import gpverify as gv


def pendulum(states, inputs):
    """Upright at an angle of zero."""
    angle, rate = states.T
    return np.c_[rate, 19.62 * np.sin(angle) - 2.667 * rate + 26.67 * inputs[:, 0]]


def cart_pole(states, inputs):
    """A cart of 1 kg with 0.1 kg at the end of a massless pole of 1 m, upright at zero."""
    _, angle, speed, rate = states.T
    sine, cosine = np.sin(angle), np.cos(angle)
    push = (inputs[:, 0] + 0.1 * sine * (rate**2 - 9.81 * cosine)) / (1 + 0.1 * sine**2)
    return np.c_[speed, rate, push, 9.81 * sine - push * cosine]


def learned(field, reach, limit, count, seed=0):
    """From samples that fill the domain and the input's range, with noise of 0.05."""
    random, sizes = np.random.default_rng(seed), np.r_[reach, limit]
    rows = random.uniform(-sizes, sizes, (count, len(sizes)))
    rates = field(rows[:, :-1], rows[:, -1:]) + random.normal(0, 0.05, (count, len(reach)))
    domain = [(-each, each) for each in reach]
    return gv.System(gv.fit(rows, rates), targets="derivative", domain=domain, inputs=["u"])


def with_known_kinematics(field, reach, limit, count):
    """The positions' derivatives are the rates, and only the accelerations are learned."""
    whole, half = learned(field, reach, limit, count), len(reach) // 2
    gp = gv.GP.from_outputs(whole.gp.outputs[half:], whole.gp.origin)
    rates = list(whole.states[half:])
    return gv.System(
        gp,
        targets="derivative",
        domain=whole.domain.intervals(),
        inputs=["u"],
        known=rates + ["0"] * half,
        learned=rates,
    )


def held(field, state, push, period):
    """One period, by two steps of the midpoint rule."""
    for _ in range(2):
        halfway = state + period / 4 * field(state[None], push[None])[0]
        state = state + period / 2 * field(halfway[None], push[None])[0]
    return state
