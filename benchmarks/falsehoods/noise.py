"""Bounds on a model's own noise, and plans for data, pushed just past what the oracle finds."""

from types import SimpleNamespace
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace
from scipy.optimize import minimize

import gpverify as gv
from benchmarks import oracle
from benchmarks.falsehoods import Saved, Trial, crowded, past
from benchmarks.falsehoods.evidence import tree, verdict
from benchmarks.falsehoods.regions import Truth
from gpverify.arithmetic import FloatBall
from gpverify.claims.covering import CoveringClaim, CoveringEvidence
from gpverify.claims.noise_bound import NoiseBound, NoiseEvidence
from gpverify.claims.planned import PlannedClaim
from gpverify.claims.region import RegionEvidence
from gpverify.claims.ultimate_bound import UltimateBoundClaim
from gpverify.claims.workers import started
from gpverify.gp import Origin, Posterior
from gpverify.kernels import Matern, RationalQuadratic, SquaredExponential
from gpverify.search.noise import evidence_for
from gpverify.systems import SystemEnclosure


class Offer(NamedTuple):
    claim: object
    bound: NoiseBound  # what its evidence has to show
    law: object = None


def trials(random, folder):
    yield from lambert_trials(random, folder)
    yield from covering_trials(random)
    yield from posterior_trials(random)
    yield from planned_trials(random)
    yield from planned_region_trials(random)


def lambert_trials(random, folder):
    """With one row and one lengthscale the closed form is tight, so any less is false."""
    states = int(random.integers(1, 4))
    system, centre, _ = bare_model(random, states, 1 + 10 ** random.uniform(-2, 2))
    certificate = gv.ultimate_bound(system, centre, method="lambert").certificate
    claim, saved = certificate.claim, Saved(certificate, folder)
    yield Trial("Lambert: radius", True, saved.verdict())
    point = centre + claim.radius * np.eye(states)[0]
    radius = least_radius(system.gp.outputs, centre, claim.share, point) / past(random)
    yield Trial("Lambert: radius", False, saved.verdict("claim", radius=radius))

    system, centre, unit = bare_model(random, states, random.uniform(0.1, 0.99))
    saved = Saved(gv.ultimate_bound(system, centre, method="lambert").certificate, folder)
    yield Trial("Lambert: rate", True, saved.verdict())
    point = oracle.precise(centre) + 1e-12 * unit
    share = float(total_variance(system.gp.outputs, point) / squared(point, centre))
    yield Trial("Lambert: rate", False, saved.verdict("claim", share=share / past(random)))
    beside = centre + unit * (past(random) - 1)
    if total_variance(system.gp.outputs, beside) > 1e-40 * unit**2:
        yield Trial("Lambert: centre", False, saved.verdict("claim", centre=beside.tolist()))


def covering_trials(random):
    """No points for a model that only just needs some, and the longest false start of a cover."""

    def covered(points, *evidence):
        claim = CoveringClaim(tuple(centre.tolist()), as_tuples(points))
        condition = claim.condition(system, FloatBall)
        splits = "." if condition is None else tree(condition, condition.root)
        return verdict(system, claim, *evidence, CoveringEvidence(splits))

    def fails_at(points, places):
        outputs = [exact_with_rows(each, points) for each in system.gp.outputs]
        return any(sum(o.std(at) ** 2 for o in outputs) > squared(at, centre) for at in places)

    states = int(random.integers(1, 4))
    system, centre, unit = bare_model(random, states, past(random))
    close = oracle.precise(centre) + 1e-12 * unit * np.eye(states)[-1:]
    # A row on one axis does nothing for the others.
    for points in np.zeros((0, states)), centre + 0.3 * unit * np.eye(states)[:-1]:
        if fails_at(points, close):
            yield Trial("covering: too few axes", False, covered(points))

    states = int(random.integers(1, 3))
    system, centre, unit = bare_model(random, states, random.uniform(4, 6))
    plan = gv.plan_measurements(system, near=centre, method="covering").certificate
    points = plan.points
    yield Trial("covering: too few points", True, covered(points, plan.proof.evidence))
    places = centre + unit * np.outer([1, 1.5, -1, -1.5, 1.9, -1.9], np.eye(states)[0])
    for count in range(states + 3, states - 1, -1):
        if fails_at(points[:count], places):
            yield Trial(
                "covering: too few points", False, covered(points[:count], plan.proof.evidence)
            )
            break


def posterior_trials(random):
    system, centre, unit = small_model(random, random.uniform(3, 8))
    share = random.uniform(0.05, 0.5)
    if radius := tightest_radius(random, system.gp, centre, unit, share):
        radii = 1.05 * radius, radius / past(random)
        claims = [UltimateBoundClaim(centre, each, share) for each in radii]
        yield from judged(
            "posterior: radius", system, *(Offer(c, c.condition(system, FloatBall)) for c in claims)
        )

    system, centre, unit = small_model(random, random.uniform(0.05, 0.2))
    point = steepest(random, system.gp, centre, unit, np.eye(len(centre)), np.ones(len(centre)))
    share = float(total_variance(system.gp.outputs, point) / squared(point, centre))
    claims = [UltimateBoundClaim(centre, 0.0, each) for each in (1.2 * share, share / past(random))]
    yield from judged(
        "posterior: rate", system, *(Offer(c, c.condition(system, FloatBall)) for c in claims)
    )


def planned_trials(random):
    system, centre, unit = small_model(random, random.uniform(4, 8))
    points = crowded(random, centre + unit * random.normal(size=(3, len(centre))), unit)
    noise, share = unit * 10 ** random.uniform(-4, -0.5), 0.1
    planned = with_rows(system, points, noise)
    if radius := tightest_radius(random, planned.gp, centre, unit, share):
        radii = 1.05 * radius, radius / past(random)
        bounds = [UltimateBoundClaim(centre, each, share) for each in radii]
        offers = [
            Offer(PlannedClaim(as_tuples(points), noise, then), then.condition(planned, FloatBall))
            for then in bounds
        ]
        yield from judged("planned: radius", system, *offers)


def planned_region_trials(random):
    """A band around a linear mean, whose target the planned rows make smaller."""
    states, unit = int(random.integers(1, 3)), 10 ** random.uniform(-6, 6)
    kernel = radial_kernel(random, (0.1 * unit) ** 2, np.full(states, 2 * unit))
    rows, slopes = unit * random.uniform(-1, 1, (3, states)), -0.5 * np.eye(states)
    gp = gv.GP(rows, rows @ slopes, kernel, 0.1 * unit, prior_slopes=slopes)
    targets = str(random.choice(["derivative", "delta"]))
    system = gv.System(gp, targets=targets, domain=[(-3 * unit, 3 * unit)] * states)
    points, noise = unit * random.uniform(-0.3, 0.3, (3, states)), 0.03 * unit
    planned, band = with_rows(system, points, noise), gv.bounds.Band(2)
    found = gv.certify(planned, lyapunov="linearisation", error=band, progress=False).certificate
    if found is None:
        return

    def entered(then):
        condition = then.condition(SystemEnclosure(planned, band, FloatBall, then.root()))
        fresh = RegionEvidence(tree(condition, then.root()))
        claim = PlannedClaim(as_tuples(points), noise, then)
        return verdict(system, claim, found.proof.evidence, fresh)

    yield Trial("planned: inner level", True, entered(found.claim))
    truth = Truth(planned, found.claim.lyapunov, 2.0, random)
    if limit := truth.violation_near(found.claim.inner, upward=False):
        false = replace(found.claim, inner=limit / past(random))
        yield Trial("planned: inner level", False, entered(false))


def radial_kernel(random, variance, lengthscales):
    kinds = [
        SquaredExponential(variance, lengthscales),
        Matern(variance, lengthscales, float(random.choice([1.5, 2.5]))),
        RationalQuadratic(variance, lengthscales, 10 ** random.uniform(-0.5, 1)),
    ]
    return kinds[random.integers(len(kinds))]


def bare_model(random, states, ratio):
    """One exact row, and variances that sum to `ratio` times the squared lengthscale."""
    unit = 10 ** random.uniform(-6, 6)
    centre, shares = unit * random.normal(size=states), random.dirichlet(np.full(states, 5))
    kernels = [SquaredExponential(ratio * share * unit**2, unit) for share in shares]
    return around(gv.GP([centre], [centre], kernels, 0), centre, unit), centre, unit


def small_model(random, ratio):
    """The same with any radial kernels, unequal lengthscales and a few crowded, noisy rows."""
    states, unit = int(random.choice([1, 2, 3], p=[0.5, 0.4, 0.1])), 10 ** random.uniform(-6, 6)
    centre = unit * random.normal(size=states)
    kernels = [
        radial_kernel(random, ratio * share * unit**2, unit * random.uniform(1, 1.5, states))
        for share in random.dirichlet(np.full(states, 5))
    ]
    rows = crowded(random, centre + unit * random.normal(size=(3, states)), unit)
    gp = gv.GP(rows, rows, kernels, unit * 10 ** random.uniform(-4, -0.3), prior_mean=centre)
    return around(gp.with_known(centre, centre), centre, unit), centre, unit


def around(gp, centre, unit):
    return gv.System(gp, targets="next", domain=centre[:, None] + [-4 * unit, 4 * unit])


def with_rows(system, points, noise_std):
    """What a plan speaks of, built without the code that plans use."""
    outputs = [
        Posterior(
            np.vstack([each.inputs, points]),
            np.r_[each.targets, each.mean(points)],
            each.kernel,
            np.r_[each.noise_variances, np.full(len(points), noise_std**2)],
            each.prior_mean,
            each.prior_slopes,
            weights=np.r_[each.weights, np.zeros(len(points))],
        )
        for each in system.gp.outputs
    ]
    gp = gv.GP.from_outputs(outputs, Origin())
    return gv.System(gp, targets=system.targets, domain=system.domain.intervals())


def exact_with_rows(output, points):
    """For the variance alone. Exact rows may lie too close together for floats."""
    inputs = np.vstack([output.inputs, points])
    noises = np.r_[output.noise_variances, np.zeros(len(points))]
    parts = {"kernel": output.kernel, "weights": 0 * noises, "approximation": None}
    return oracle.ExactOutput(SimpleNamespace(inputs=inputs, noise_variances=noises, **parts))


def as_tuples(points):
    return tuple(map(tuple, points.tolist()))


def squared(point, centre):
    return sum((oracle.precise(point) - oracle.precise(centre)) ** 2)


def total_variance(outputs, point):
    return sum(oracle.ExactOutput(each).std(point) ** 2 for each in outputs)


def peak(random, function, centre, unit):
    """About where a function of many points is highest."""
    offsets = random.normal(size=(600, len(centre))) * 10 ** random.uniform(-2, 0.5, (600, 1))
    values = function(centre + unit * offsets)
    found = minimize(
        lambda offset: -function((centre + unit * offset)[None])[0] / np.ptp(values),
        offsets[values.argmax()],
        method="Nelder-Mead",
        options={"maxfev": 100, "xatol": 1e-6, "fatol": 1e-12},
    )
    return centre + unit * found.x


def steepest(random, gp, centre, unit, matrix, weights):
    """About where the weighted variances are the largest share of a quadratic."""

    def share(points):
        values = ((points - centre) @ matrix * (points - centre)).sum(1)
        floor = 1e-9 * unit**2 * matrix.max()  # any nearer, floats lose the variance
        return gp.std(points) ** 2 @ weights / (values + floor)

    return peak(random, share, centre, unit)


def least_radius(outputs, centre, share, point):
    """Below this, the claim with that share fails at the point."""
    excess = total_variance(outputs, point) - share * squared(point, centre)
    return float(oracle.mp.sqrt(max(excess, 0) / (1 - oracle.mp.mpf(share))))


def tightest_radius(random, gp, centre, unit, share):
    def excess(points):
        return (gp.std(points) ** 2 - share * (points - centre) ** 2).sum(1)

    return least_radius(gp.outputs, centre, share, peak(random, excess, centre, unit))


def judged(kind, system, true, false):
    """The search's evidence for the true claim also goes to the false one, beside its own."""
    with FloatBall.active(), started(1) as workers:
        found = evidence_for(true.bound, workers) or fresh_evidence(true.bound)
    yield Trial(kind, True, verdict(system, true.claim, found, law=true.law))
    fresh = fresh_evidence(false.bound)
    yield Trial(kind, False, verdict(system, false.claim, found, fresh, law=false.law))


def fresh_evidence(bound):
    """The largest hole that is accepted, or else a tiny one for the checker to judge."""
    if bound.root is None:
        return NoiseEvidence(".")
    for power in range(2, 24, 2):
        hole = bound.root.scaled(2.0**-power).intervals()
        if bound.with_hole(hole).holds_in_hole():
            break
    else:
        hole = None if bound.offset else hole
    return NoiseEvidence(tree(bound.with_hole(hole), bound.root), hole)
