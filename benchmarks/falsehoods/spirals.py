"""Random spirals with a bounded basin, and the level at which a V stops falling."""

import itertools

import numpy as np

import gpverify as gv
from benchmarks import oracle


def spiral(random, frame, targets):
    """The terms of each state's motion, by exponent of z. It turns outward near the unit sphere."""
    count, pace = frame.states, 1.0 if targets == "derivative" else 0.125
    turns, widths = (
        np.triu(random.uniform(-0.5, 0.5, (count, count)), 1),
        random.uniform(0.7, 1.3, count),
    )
    linear = turns - turns.T - np.eye(count)
    return [
        {frame.power(j, 1): pace * scale * linear[i, j] for j in range(count)}
        | {
            tuple(np.add(frame.power(i, 1), frame.power(j, 2)).tolist()): pace * scale * widths[j]
            for j in range(count)
        }
        for i, scale in enumerate(frame.scales)
    ]


def system_of(frame, known, targets):
    return gv.System(known=known, targets=targets, domain=frame.domain)


def bowl(random, frame, degree=4):
    """A convex polynomial, so that each of its sublevel sets has one part."""
    axes = range(frame.states)
    terms = {frame.power(axis, 2): random.uniform(0.8, 1.3) for axis in axes}
    if frame.states > 1:
        terms[(1, 1) + (0,) * (frame.states - 2)] = random.uniform(-0.3, 0.3)
    if degree == 4:
        terms |= {frame.power(axis, 4): random.uniform(0.1, 0.5) for axis in axes}
    return frame.polynomial(terms)


def change(lyapunov, points, motions, is_discrete):
    if is_discrete:
        return lyapunov(points + motions) - lyapunov(points)
    return (lyapunov.slopes(points) * motions).sum(1)


def first_violation(system, frame, lyapunov, band=None):
    """The level at which V stops falling, if that set keeps well inside the domain."""
    signs = np.array(list(itertools.product([-1, 1], repeat=frame.states)) if band else [[0]])
    exact, sizes = oracle.ExactSystem(system), system.band_sizes(band) if band else ()

    def worst(points):
        widths = system.width(band, system.std(points)) if band else 0
        motions = (system.motion(points) + signs[:, None] * widths).reshape(-1, frame.states)
        changes = change(lyapunov, np.tile(points, (len(signs), 1)), motions, system.is_discrete)
        return changes.reshape(len(signs), -1).max(0)

    limit = frame.lowest_level(lyapunov, worst, lambda at: exact.change(lyapunov, at, *sizes))
    faces = frame.at(1.75 * np.vstack([np.eye(frame.states), -np.eye(frame.states)]))
    return limit if limit and limit < lyapunov(faces).min() else None
