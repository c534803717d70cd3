"""Tracking claims that are pushed just past a run which their assumptions admit.

Each loop is linear or settles at a known point, so the oracle is a matrix exponential or a formula.
"""

import copy
import json

import numpy as np
from scipy.linalg import expm
from scipy.optimize import brentq

import gpverify as gv
from benchmarks import oracle
from benchmarks.falsehoods import Saved, Trial, crowded, past
from benchmarks.falsehoods.noise import radial_kernel
from gpverify.bounds import Band, BoundedNoise, NoiseFree
from gpverify.kernels import SquaredExponential
from gpverify.testing.stable_systems import random_kernel

WIDE = 1e3


def trials(random, folder):
    yield from actuator_trials(random, folder)
    yield from dead_band_trials(random, folder)
    yield from noise_trials(random, folder)
    yield from dwell_trials(random, folder)
    yield from fixed_model_trials(random, folder)
    yield from timed_stage_trials(random, folder)


def actuator_trials(random, folder):
    """f is zero, and the actuator is off by as much as it may be."""
    order, (gain, pole) = int(random.integers(1, 4)), random.uniform(1, 4, 2)
    unit = 10 ** random.uniform(-6, 6)
    period, push = 10 ** random.uniform(-5, -3), unit * random.uniform(0.01, 0.1)
    start = np.r_[np.zeros(order - 1), unit * random.uniform(0.5, 1)]
    offer = Offer(
        folder,
        unit,
        radial_kernel(random, unit**2, unit),
        start,
        gain=gain,
        pole=pole,
        period=period,
        interval=1.0,
        input_error=push,
        error=NoiseFree(1e-9),
    )
    yield Trial("tracking: bound", True, offer.verdict())

    flow, held = sampled_loop(order, gain, pole, period)
    settled = np.linalg.solve(np.eye(order) - flow, held * push)
    yield Trial("tracking: bound", False, offer.bounded_by(settled[0] / past(random)))

    first = feedback(order, gain, pole) @ start + push
    edit = {"largest_input": [first / past(random)]}
    yield Trial("tracking: input", False, offer.verdict(claim=edit))

    samples = np.geomspace(1, 10 / period, 200).astype(int)
    peak = settled[0] + max(
        (np.linalg.matrix_power(flow, n) @ (start - settled))[0] for n in samples
    )
    for is_true, edge in [(True, 1.1 * peak + 0.1 * unit), (False, peak / past(random))]:
        domain = [[-WIDE * unit, edge]] + [[-WIDE * unit, WIDE * unit]] * (order - 1)
        yield Trial("tracking: domain", is_true, offer.verdict(model={"domain": domain}))

    def growth(gain, period):
        return abs(np.linalg.eigvals(sampled_loop(order, gain, pole, period)[0])).max() - 1

    beyond = past(random) + 1e-9
    longest = brentq(lambda each: growth(gain, each), period, 3 / gain)
    highest = brentq(lambda each: growth(each, period), gain, 3 / period)
    for kind, unstable in [
        ("period", (gain, longest * beyond)),
        ("gain", (highest * beyond, period)),
    ]:
        if growth(*unstable) > 0:
            yield Trial(f"tracking: unstable {kind}", False, offer.with_any_tube(*unstable))


def dead_band_trials(random, folder):
    """The prior bound is just too small to fire the trigger, so nothing is ever learned.

    The section of the kernel at x = height / gain has the norm height / std, and holds x there.
    """
    unit = 10 ** random.uniform(-6, 6)
    gain, band, std = random.uniform(0.5, 4, 3) * [1, unit, unit]
    height = gain * band / (1 + 1e-6)
    offer = Offer(
        folder,
        unit,
        radial_kernel(random, std**2, WIDE * unit),
        [0.0],
        gain=gain,
        dead_band=band,
        period=1e-5,
        error=NoiseFree(height / std),
    )
    yield Trial("tracking: dead band", True, offer.verdict())
    yield Trial("tracking: dead band", False, offer.bounded_by(height / gain / past(random)))
    norm = offer.bound * gain / std * past(random)
    yield Trial("tracking: norm", False, offer.assuming(norm=[norm]))


def noise_trials(random, folder):
    """f is zero and each reading is off by `noise`, so x settles at noise / gain.

    The model's one row has a weight within 1e-6 of 1, as its prior is far wider than the noise.
    """
    unit = 10 ** random.uniform(-6, 6)
    gain, noise = random.uniform(0.5, 4, 2) * [1, unit]
    offer = Offer(
        folder,
        unit,
        SquaredExponential(unit**2, WIDE * unit),
        [0.0],
        gain=gain,
        dead_band=1.02 * noise / gain,
        budget=1,
        error=BoundedNoise(1e4 * noise / unit, noise),
    )
    yield Trial("tracking: noise", True, offer.verdict())
    louder = offer.bound * gain * (past(random) + 1e-6)
    yield Trial("tracking: noise", False, offer.assuming(noise_bound=[louder]))


def dwell_trials(random, folder):
    """f is zero, so x follows a ramp. No valid bound is below the posterior's std."""
    unit = 10 ** random.uniform(-6, 6)
    gain, lengthscale, speed = random.uniform([0.5, 0.5, 20], [2, 2, 90]) * [1, unit, unit]
    kernel, share = radial_kernel(random, unit**2, lengthscale), random.uniform(0.01, 0.05)
    offer = Offer(
        folder,
        unit,
        kernel,
        [0.0],
        reference=f"{speed} * t",
        horizon=2.0,
        gain=gain,
        dead_band=share * unit / gain,
        error=NoiseFree(1),
    )
    yield Trial("tracking: time between events", True, offer.verdict())

    def variance_left(distance):
        covariance = oracle.covariance(kernel, *oracle.precise([[0.0], [distance * unit]]))
        return float(1 - (covariance / kernel.variance) ** 2 - share**2)

    second = brentq(variance_left, 0, 1, xtol=1e-18) * unit / speed
    edit = {"dwell": second * past(random)}
    yield Trial("tracking: time between events", False, offer.verdict(claim=edit))


def fixed_model_trials(random, folder):
    """A system in the band pushes the first joint by beta sigma, against the feedback."""
    order, joints = [(1, 1), (1, 1), (2, 1), (1, 2)][random.integers(4)]
    unit, size, (gain, pole) = 10 ** random.uniform(-6, 6), order * joints, random.uniform(2, 4, 2)
    rows = crowded(random, unit * random.uniform(1, 3, (4, size)), unit)
    kernel = random_kernel(random, unit**2, np.full(size, 3 * unit), np.full(size, -3 * unit))
    targets, beta = 0.1 * np.sin(rows[:, :joints] / unit) * unit, random.uniform(0.02, 0.2)
    gp = gv.GP(rows, targets, kernel, unit * 10 ** random.uniform(-4, -1))
    options = {"gain": gain, "pole": pole, "period": 1e-6, "error": Band(beta), "order": order}
    offer = Offer(folder, unit, gp, np.zeros(size), ["0"] * joints, **options)
    yield Trial("tracking: fixed model", True, offer.verdict())
    output, stiffness = oracle.ExactOutput(gp.outputs[0]), gain * pole ** (order - 1)

    def held(distance):
        return (
            float(beta * output.std(-distance * unit * np.eye(size)[0]) / stiffness / unit)
            - distance
        )

    rest = brentq(held, 0, 5, xtol=1e-18) * unit
    yield Trial("tracking: fixed model", False, offer.bounded_by(rest / past(random)))


def timed_stage_trials(random, folder):
    """A far start needs more slack at first. The actuator's error then holds x at push / gain."""
    unit = 10 ** random.uniform(-6, 6)
    gain, push = random.uniform(1, 4), unit * random.uniform(0.01, 0.1)
    offer = Offer(
        folder,
        unit,
        radial_kernel(random, unit**2, unit),
        [2000 * push],
        horizon=100.0,
        gain=gain,
        period=1e-3,
        interval=1.0,
        input_error=push,
        error=NoiseFree(1e-9),
    )
    yield Trial("tracking: timed stages", True, offer.verdict())
    yield Trial("tracking: timed stages", False, offer.bounded_by(push / gain / past(random)))


def feedback(order, gain, pole):
    return np.poly([-pole] * (order - 1) + [-gain])[:0:-1]


def sampled_loop(order, gain, pole, period):
    """One period, as the next state from this one and from the actuator's error."""
    flow = expm(period * np.eye(order + 1, k=1))[:order]
    return flow[:, :-1] - np.outer(flow[:, -1], feedback(order, gain, pole)), flow[:, -1]


class Offer:
    """A true certificate, whose evidence is bent to suit each false claim."""

    def __init__(self, folder, unit, model, start, reference="0", order=None, **options):
        order, self._unit = order or len(start), unit
        certificate = gv.control.track(
            model,
            reference=reference,
            order=order,
            start=start,
            domain=[(-WIDE * unit, WIDE * unit)] * len(start),
            **options,
        ).certificate
        self.bound, self._saved = certificate.tracking_bound[0], Saved(certificate, folder)
        certificate.save(path := folder / "tracking.cert")
        self._document = json.loads(path.read_text())

    def verdict(self, **parts):
        """With these fields replaced in each named part of the file."""
        return self._saved.verdict(
            **{name: self._document[name] | fields for name, fields in parts.items()}
        )

    def assuming(self, **fields):
        return self.verdict(assumptions={"plant": self._document["assumptions"]["plant"] | fields})

    def bounded_by(self, bound):
        """With the evidence as it is, and with a last stage that is small enough for the bound."""
        claim = {"bound": [bound, *self._document["claim"]["bound"][1:]]}
        stages = copy.deepcopy(self._document["evidence"]["stages"])
        for name in "slack", "error":
            stages[-1][name][0] *= 0.999 * bound / self.bound
        return _best(self.verdict(claim=claim, evidence=each) for each in ({}, {"stages": stages}))

    def with_any_tube(self, gain, period):
        """The weakest claim about this law, with slacks of several sizes."""
        order, huge = len(self._document["claim"]["start"]), 1e100
        stage = self._document["evidence"]["stages"][0]
        return _best(
            self.verdict(
                controller={"gains": [gain], "period": period},
                model={"domain": [[-huge, huge]] * order},
                claim={"bound": [huge] * order, "largest_input": [huge]},
                evidence={
                    "stages": [
                        stage
                        | {
                            "slack": [slack * self._unit],
                            "error": [self._unit],
                            "size": [2 * self._unit],
                        }
                    ]
                },
            )
            for slack in (10, 1e12)
        )


def _best(verdicts):
    return "proved" if "proved" in verdicts else "unknown"
