"""Plant claims whose band, or whose region, is just past what the assumptions give."""

import numpy as np

import gpverify as gv
from benchmarks import oracle
from benchmarks.falsehoods import Saved, Trial, crowded, past
from benchmarks.falsehoods.regions import Truth
from gpverify.testing.stable_systems import random_kernel


def trials(random, folder, remodelled=None):
    """Certify a plant of known norm, then take a little from the band or add to the region."""
    states, unit = int(random.choice([1, 2, 3], p=[0.5, 0.45, 0.05])), 10 ** random.uniform(-6, 6)
    kernel = random_kernel(random, (3 * unit) ** 2, np.full(states, 1.5 * unit), np.zeros(states))
    inputs = crowded(random, unit * random.uniform(-1.5, 1.5, (12 * states, states)), unit)
    # Each output is a sum of three sections, which pulls its own state towards zero.
    shifts, noise = unit * random.uniform(0.5, 1) * np.eye(states), 10 ** random.uniform(-5, -2.5)
    sites = {-1: 0.2 / unit, 1: -0.2 / unit, 1.8: random.uniform(0.02, 0.08) / unit}
    targets = sum(weight * kernel(inputs, at * shifts) for at, weight in sites.items())
    norm = 1.3 * sum(abs(w) * kernel.diagonal(at * shifts).max() ** 0.5 for at, w in sites.items())
    gp = gv.GP(
        inputs, targets + unit * random.uniform(-noise, noise, targets.shape), kernel, unit * noise
    )
    gp = remodelled(gp) if remodelled else gp
    system = gv.System(gp, targets="derivative", domain=[(-3 * unit, 3 * unit)] * states)
    allowance = unit * noise * random.choice([0, 0.1])
    kind = random.choice([gv.bounds.Mixture, gv.bounds.AbbasiYadkori, gv.bounds.NoiseEnergy, None])
    if kind is None:
        bound = gv.bounds.BoundedNoise(norm, unit * noise, allowance=allowance)
    else:
        bound = kind(norm, unit * noise, 10 ** random.uniform(-6, -1), allowance=allowance)
    certificate = gv.certify(
        system, lyapunov="linearisation", error=bound, timeout=2, progress=False
    ).certificate
    if certificate is None:
        return
    claim, saved = certificate.claim, Saved(certificate, folder)
    yield Trial("check of a fresh plant certificate", True, saved.verdict())

    exact = oracle.ExactSystem(system)
    betas = np.array([float(oracle.exact_beta(each, bound, states)) for each in exact.outputs])
    if remodelled:  # the band must also reach across the gap to the exact mean
        points = random.uniform(*np.transpose(claim.box), (12, states))
        betas += [
            float(max(abs(o.solved_mean(x) - o.mean(x)) / o.std(x) for x in points))
            for o in exact.outputs
        ]
        is_short = (np.array(claim.band.beta) < betas).any()
        yield Trial("own beta", False, "proved" if is_short else "unknown")
    yield Trial(
        "edited beta", False, saved.verdict("claim", "band", beta=(betas / past(random)).tolist())
    )
    offset = claim.band.disturbance[0]
    yield Trial(
        "edited allowance",
        False,
        saved.verdict("assumptions", "plant", allowance=[(offset or 1e-30 * unit) * past(random)]),
    )
    if remodelled:
        return
    truth = Truth(system, claim.lyapunov, betas, random, disturbance=allowance)
    options = {"error": bound, "timeout": 0.2, "progress": False}
    if limit := truth.violation_near(claim.outer, upward=True):
        result = gv.verify(
            system, claim.lyapunov, inner=claim.inner, outer=limit * past(random), **options
        )
        yield Trial("plant's outer level", False, result.verdict)
    if limit := truth.violation_near(claim.inner, upward=False):
        result = gv.verify(
            system, claim.lyapunov, inner=limit / past(random), outer=claim.outer, **options
        )
        yield Trial("plant's inner level", False, result.verdict)
