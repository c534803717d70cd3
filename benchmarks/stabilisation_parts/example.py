"""Example (4.21) of Umlauft's thesis: two unstable states, each with an input."""

import numpy as np
from scipy.integrate import solve_ivp

import gpverify as gv

DOMAIN, LIMIT = [(-5.5, 5.5)] * 2, 24
BAND = gv.bounds.Band(15 / np.sqrt(2))


def drift(states):
    first, second = np.transpose(states)
    return np.stack([first + (np.cos(first) - 1) * second, second - np.tanh(first) / 2], -1)


def model(kernels=None, seed=0):
    """From two free runs of 3 s, read every 0.3 s with a noise variance of 0.01, and f(0) = 0."""
    times = np.linspace(0, 3, 11)
    runs = [
        solve_ivp(lambda _, x: drift(x), (0, 3), start, t_eval=times, rtol=1e-9)
        for start in [(0.3, 0), (-0.3, 0.1)]
    ]
    states = np.hstack([run.y for run in runs]).T
    rates = drift(states) + np.random.default_rng(seed).normal(0, 0.1, states.shape)
    gp = (
        gv.GP(states, rates, kernels, 0.1)
        if kernels
        else gv.fit(states, rates, noise_std=0.1, prior_mean=0)
    )
    return gp.with_known([0, 0], [0, 0])


def runs(controller, starts, region):
    """The true system until it is in the target, or for 10 s, by the midpoint rule.

    Returns its states as (samples, runs, 2), the largest inputs, and which runs have arrived.
    """
    period, states, largest = controller.law.period, [starts], np.zeros(len(starts))
    for _ in range(round(10 / period)):
        if not (is_out := region.lyapunov(states[-1]) > region.inner).any():
            break
        inputs, now = (
            np.array([controller.input_for(each) for each in states[-1][is_out]]),
            states[-1].copy(),
        )
        largest[is_out] = np.maximum(largest[is_out], np.linalg.norm(inputs, axis=1))
        halfway = now[is_out] + period / 2 * (drift(now[is_out]) + inputs)
        now[is_out] += period * (drift(halfway) + inputs)
        states.append(now)
    return np.array(states), largest, ~is_out
