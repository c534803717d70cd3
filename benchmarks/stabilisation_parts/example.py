"""Example (4.21) of Umlauft's thesis: two unstable states, each with an input."""

import numpy as np
from scipy.integrate import solve_ivp

import gpverify as gv

DOMAIN, LIMIT = [(-5.5, 5.5)] * 2, 24
BAND = gv.bounds.Band(15 / np.sqrt(2))


def drift(states):
    first, second = np.transpose(states)
    return np.stack([first + (np.cos(first) - 1) * second, second - np.tanh(first) / 2], -1)


def model(seed=0):
    """From two free runs of 3 s, read every 0.3 s with a noise variance of 0.01, and f(0) = 0."""
    times = np.linspace(0, 3, 11)
    runs = [solve_ivp(lambda _, x: drift(x), (0, 3), start, t_eval=times, rtol=1e-9) for start in [(0.3, 0), (-0.3, 0.1)]]
    states = np.hstack([run.y for run in runs]).T
    rates = drift(states) + np.random.default_rng(seed).normal(0, 0.1, states.shape)
    return gv.fit(states, rates, noise_std=0.1, prior_mean=0).with_known([0, 0], [0, 0])
