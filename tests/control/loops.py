"""Plants of known RKHS norm, and a sampled loop that does not use the package's simulator."""

from typing import NamedTuple

import numpy as np

import gpverify as gv

KERNEL = gv.kernels.SquaredExponential(1, 1)
DESIGN = {
    "reference": "sin(t)",
    "order": 2,
    "gain": 5,
    "pole": 2,
    "dead_band": 0.1,
    "error": gv.bounds.NoiseFree(3),
    "domain": [(-3, 3)] * 2,
    "start": [0.5, 0],
    "period": 5e-3,
}


def of_norm(norm, states=2, seed=0, lengthscale=1.0):
    """A sum of sections of a squared exponential, for one state or for rows of them."""
    random = np.random.default_rng(seed)
    sites, weights = random.uniform(-1.5, 1.5, (12, states)), random.normal(size=12)

    def sections(points):
        gaps = (np.atleast_2d(points)[:, None] - sites) / lengthscale
        return np.exp(-(gaps**2).sum(2) / 2)

    weights *= norm / np.sqrt(weights @ sections(sites) @ weights)
    return lambda points: sections(points) @ weights


F = of_norm(2.999)


def tracked(model=KERNEL, **changes):
    return gv.control.track(model, **DESIGN | changes)


def proved(model=KERNEL, **changes):
    result = tracked(model, **changes)
    assert result.verdict == "proved", result.reason
    return result.certificate


def unproved(model=KERNEL, **changes):
    options = DESIGN | changes
    del options["start"]
    return gv.control.unproved_tracker(model, **options)


def sine(times, order=2):
    return np.sin(np.array(times)[:, None] + np.pi / 2 * np.arange(order))


def fixed_model(noise=0.0, side=6, f=F):
    axis = np.linspace(-1.5, 1.5, side)
    rows = np.stack(np.meshgrid(axis, axis), -1).reshape(-1, 2)
    targets = f(rows) + np.random.default_rng(0).uniform(-noise, noise, len(rows))
    return gv.GP(rows, targets, KERNEL, max(noise, 1e-3))


class Path(NamedTuple):
    times: np.ndarray
    states: np.ndarray
    inputs: np.ndarray
    events: np.ndarray


def drive(controller, f, start, duration, g=None, noise=lambda: 0, push=lambda time: 0):
    """One Runge-Kutta step for each period. `push` is the actuator's error."""
    period, joints = controller.law.period, controller.law.joints
    state, rows, events = np.array(start, float), [], []

    def rates(x, u):
        return np.r_[x[joints:], f(x) + (u if g is None else np.reshape(g(x), (joints, -1)) @ u)]

    for time in np.arange(round(duration / period) + 1) * period:
        reading = f(state) + noise()
        if controller.triggered(state, time, reading):
            controller.observe(state, reading)
            events.append(time)
        rows.append((time, state, held := controller(state, time) + push(time)))
        first = rates(state, held)
        second = rates(state + period / 2 * first, held)
        third = rates(state + period / 2 * second, held)
        fourth = rates(state + period * third, held)
        state = state + period / 6 * (first + 2 * second + 2 * third + fourth)
    return Path(*map(np.array, zip(*rows, strict=True)), np.array(events))


def assert_in_tube(certificate, times, errors):
    low, high = certificate.tube(times)
    assert (low <= errors).all()
    assert (errors <= high).all()


def assert_keeps_its_claim(certificate, f=F, duration=1.5, wanted=None, start=None, **options):
    controller, start = certificate.controller, start or certificate.claim.start
    controller.reset()
    path = drive(controller, f, start, duration, **options)
    references = wanted(path.times) if wanted else sine(path.times, len(start))
    assert_in_tube(certificate, path.times, path.states - references)
    assert (abs(path.inputs) <= certificate.largest_input).all()
    assert (np.diff(path.events) >= (certificate.min_inter_event_time or 0)).all()
    assert not controller.alarms
    return path
