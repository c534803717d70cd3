"""Tubes that a run of the oracle leaves by a hair."""

import itertools

import numpy as np

import gpverify as gv
from benchmarks import oracle
from benchmarks.falsehoods import Saved, Trial
from gpverify.testing.stable_systems import random_system


def trials(random, folder):
    system = random_system(
        random, random.choice(["next", "delta"]), int(random.choice([1, 1, 2, 2, 3]))
    )
    beta, steps = float(random.choice([0, 0.5, 2])), int(random.integers(1, 4))
    centre = system.domain.centres[0] + system.domain.radii[0] * random.uniform(-0.2, 0.2)
    radii = system.domain.radii[0] * 10 ** random.uniform(-3, -1)
    start, band = np.c_[centre - radii, centre + radii], gv.bounds.Band(beta) if beta else None
    certificate = gv.reach(system, start, steps, error=band, timeout=2, progress=False).certificate
    if certificate is None:
        return
    saved, exact, last = (
        Saved(certificate, folder),
        oracle.ExactSystem(system),
        certificate.sets[-1],
    )
    yield Trial("check of a fresh tube", True, saved.verdict())

    def highest(box, beta):
        """The last set's quadratic, over runs from corners of the box along corners of the band."""
        signs = np.array(list(itertools.product([-1, 1], repeat=system.dimension)), dtype=object)
        states = [oracle.precise(corner) for corner in itertools.product(*box)]
        for _ in range(steps):
            states = [
                point + exact.motion(point) + push
                for point in sorted(states, key=lambda x: -oracle.value(last, x))[:4]
                for push in signs * beta * np.array([each.std(point) for each in exact.outputs])
            ]
        return float(max(oracle.value(last, point) for point in states))

    factor = (1 + 10 ** random.uniform(-9, -3)) / highest(start, beta)
    matrix = (last.P * factor).tolist()
    yield Trial("tube: last set", False, saved.verdict("claim", "sets", -1, matrix=matrix))
    wider = np.c_[centre - 1.2 * radii, centre + 1.2 * radii]
    if highest(wider, beta) > 1:
        yield Trial("tube: start", False, saved.verdict("claim", start=wider.tolist()))
    if highest(start, 1.2 * beta + 0.1) > 1:
        wider_band = {"kind": "band", "beta": [1.2 * beta + 0.1]}
        yield Trial("tube: band", False, saved.verdict("claim", band=wider_band))
    domain = np.array(system.domain.intervals())
    domain[0, 1] = np.nextafter(start[0, 1], -np.inf)
    yield Trial("tube: domain", False, saved.verdict("model", domain=domain.tolist()))
