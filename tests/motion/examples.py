"""Synthetic demonstrations, small models made by hand, and motions that are learned only once."""

from functools import cache

import numpy as np

import gpverify as gv
from benchmarks.falsehoods.motions import value
from gpverify.kernels import SquaredExponential

GOAL = np.array([1.0, -2.0])
TWO_GOALS = np.array([[-1.0, 0.0], [1.0, 0.0]])
HALF_PLANES = [[(-np.inf, 0), (-np.inf, np.inf)], [(0, np.inf), (-np.inf, np.inf)]]


def curves(states=2, count=3, samples=30):
    """Bent paths that slow down and end at the origin."""
    left = (1 + np.cos(np.linspace(0, np.pi, samples)))[:, None] / 2
    start, bend = np.cos(np.arange(states)) + 1, np.sin(2 * np.arange(states))
    shifts = np.random.default_rng(0).normal(0, 0.1, (count, states))
    return [left * (start + shift) + 0.5 * np.sin(np.pi * left) * bend for shift in shifts]


def hooks():
    """Paths that first move away from `GOAL`, so that no quadratic falls along them."""
    time = np.linspace(0, 1, 40)
    radius, angle = (1 - time) * (1 + 3 * time), 4 * time
    shape = radius[:, None] * np.c_[np.cos(angle), np.sin(angle)]
    return [GOAL + size * shape for size in (0.9, 1.0, 1.1)]


def forks():
    """Two paths to each of `TWO_GOALS`, each on its goal's side."""
    return [goal + path * [goal[0], 1] / 2 for goal in TWO_GOALS for path in curves(count=2)]


@cache
def hooked(lyapunov):
    degree = 4 if lyapunov == "sos" else None
    model = None if lyapunov == "sos" else hooked("sos").system
    return gv.stabilize(hooks(), lyapunov, goal=GOAL, degree=degree, model=model)


@cache
def forked(has_regions):
    if has_regions:
        model = forked(False).system
        return gv.stabilize(forks(), "quadratic", goal=TWO_GOALS, regions=HALF_PLANES, model=model)
    return gv.stabilize(forks(), "quadratic")


def bare(states=2, variance=1.0, lengthscale=1.0, slope=0.0):
    """x+ = slope x, known from one exact row at the origin."""
    origin, kernel = np.zeros((1, states)), SquaredExponential(variance, lengthscale)
    gp = gv.GP(origin, origin, kernel, 0, prior_slopes=slope * np.eye(states))
    return gv.System(gp, targets="next", domain=[(-5, 5)] * states)


@cache
def noisy(form, variance, states):
    """Its mean doubles the state. The noise dies out if states * variance is well below 1."""
    model, goal = bare(states, variance, slope=2), np.zeros(states)
    return gv.stabilize(curves(states), "quadratic", goal=goal, model=model, form=form, decay=0.1)


def assert_converges(motion, start):
    """V falls at each step by the oracle's numbers, and the run ends at its goal."""
    run, goal = motion.simulate(start), motion.goal_of(start)
    well = motion.law.wells[motion.goals.tolist().index(goal.tolist())]
    values = np.array([value(well, state) for state in run])
    assert (values[1:] <= values[:-1] - values[:-1] * motion.law.decay).all()
    assert np.linalg.norm(run[-1] - goal) <= 2e-4 * motion.system.domain.radii.max()
    return run


def departure(run, path):
    """The farthest that a path lies from a run's polyline, as a share of the path's extent."""
    dense = np.linspace(run[:-1], run[1:], 10).reshape(-1, run.shape[1])
    return np.linalg.norm(path[:, None] - dense, axis=2).min(1).max() / np.ptp(path, axis=0).max()
