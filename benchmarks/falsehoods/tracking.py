"""Tracking claims that are pushed just past a run which their assumptions admit.

Each loop is linear or settles at a known point, so the oracle is a matrix exponential or a formula.
"""

import copy
import json

import numpy as np
from scipy.linalg import expm
from scipy.optimize import brentq

import gpverify as gv
from benchmarks.falsehoods import Saved, Trial
from benchmarks.falsehoods.spirals import past
from gpverify.bounds import Band, BoundedNoise, NoiseFree
from gpverify.kernels import SquaredExponential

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
    period, push = 10 ** random.uniform(-5, -3), random.uniform(0.01, 0.1)
    start = np.r_[np.zeros(order - 1), random.uniform(0.5, 1)]
    offer = Offer(
        folder,
        SquaredExponential(1, 1),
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
    for is_true, edge in [(True, 1.1 * peak + 0.1), (False, peak / past(random))]:
        domain = [[-WIDE, edge]] + [[-WIDE, WIDE]] * (order - 1)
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
    gain, band, std = random.uniform(0.5, 4, 3)
    height = gain * band / (1 + 1e-6)
    offer = Offer(
        folder,
        SquaredExponential(std**2, WIDE),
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
    gain, noise = random.uniform(0.5, 4, 2)
    offer = Offer(
        folder,
        SquaredExponential(1, WIDE),
        [0.0],
        gain=gain,
        dead_band=1.02 * noise / gain,
        budget=1,
        error=BoundedNoise(1e4 * noise, noise),
    )
    yield Trial("tracking: noise", True, offer.verdict())
    louder = offer.bound * gain * (past(random) + 1e-6)
    yield Trial("tracking: noise", False, offer.assuming(noise_bound=[louder]))


def dwell_trials(random, folder):
    """f is zero, so x follows a ramp. No valid bound is below the posterior's std."""
    gain, lengthscale = random.uniform(0.5, 2, 2)
    speed, share = round(random.uniform(20, 90)), random.uniform(0.01, 0.05)
    offer = Offer(
        folder,
        SquaredExponential(1, lengthscale),
        [0.0],
        reference=f"{speed} * t",
        horizon=2.0,
        gain=gain,
        dead_band=share / gain,
        error=NoiseFree(1),
    )
    yield Trial("tracking: time between events", True, offer.verdict())
    second = lengthscale * np.sqrt(-np.log1p(-(share**2))) / speed
    edit = {"dwell": second * past(random)}
    yield Trial("tracking: time between events", False, offer.verdict(claim=edit))


def fixed_model_trials(random, folder):
    """Far from the model's row, a system in the band is off by beta times the prior's std."""
    gain, beta, std = random.uniform(0.5, 2, 3)
    gp = gv.GP([[WIDE / 2]], [0.0], SquaredExponential(std**2, 20), 0.1)
    offer = Offer(folder, gp, [0.0], gain=gain, period=1e-4, error=Band(beta))
    yield Trial("tracking: fixed model", True, offer.verdict())
    yield Trial("tracking: fixed model", False, offer.bounded_by(beta * std / gain / past(random)))


def timed_stage_trials(random, folder):
    """A far start needs more slack at first. The actuator's error then holds x at push / gain."""
    gain, push = random.uniform(1, 4), random.uniform(0.01, 0.1)
    offer = Offer(
        folder,
        SquaredExponential(1, 1),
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

    def __init__(self, folder, model, start, reference="0", **options):
        order = len(start)
        certificate = gv.control.track(
            model,
            reference=reference,
            order=order,
            start=start,
            domain=[(-WIDE, WIDE)] * order,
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
                evidence={"stages": [stage | {"slack": [slack], "error": [1], "size": [2]}]},
            )
            for slack in (10, 1e12)
        )


def _best(verdicts):
    return "proved" if "proved" in verdicts else "unknown"
