"""Motions whose guard, decay, goals or noise are pushed just past what the oracle finds."""

import itertools

import numpy as np
from msgspec.structs import replace
from scipy.optimize import brentq

from benchmarks import oracle
from benchmarks.falsehoods import Trial, past
from benchmarks.falsehoods.evidence import verdict
from benchmarks.falsehoods.noise import (
    Offer,
    as_tuples,
    judged,
    peak,
    small_model,
    steepest,
)
from gpverify.arithmetic import FloatBall
from gpverify.claims.motion import MotionClaim
from gpverify.claims.noisy_motion import NoisyMotionClaim
from gpverify.lyapunov import Quadratic, SquareSum
from gpverify.runtime import MotionLaw


def trials(random, folder):
    yield from guard_trials(random)
    yield from offset_trials(random)
    yield from convergence_trials(random)


def guard_trials(random):
    """A step that the guard lets through counts as proved."""
    system, goal, unit = small_model(random, 1.0)
    well = random_well(random, goal, unit, *random.choice([(0, 0), (2, 0), (0, 2)]))
    law = MotionLaw((well,), 10 ** random.uniform(-2, -0.3))
    state, ray = goal + unit * random.normal(size=len(goal)), unit * random.normal(size=len(goal))
    level = (1 - oracle.mp.mpf(law.decay)) * value(well, state)
    variances = None if well.ramps else float(level) * random.uniform(0, 1e-3, len(goal))

    def straddling(exact):
        """Points on the ray, just within the level and just beyond it."""
        reach = brentq(lambda t: float(exact(goal + t * ray) / level - 1), 0, 1e3, xtol=1e-17)
        steps = np.geomspace(1e-16, 1e-9, 15)
        within = (goal + reach * (1 - step) * ray for step in steps)
        beyond = (goal + reach * (1 + step) * ray for step in steps)
        return next(p for p in within if exact(p) <= level), next(
            p for p in beyond if exact(p) > level
        )

    def passed(point, variances=None):
        taken = law.guarded(law.ceiling(state), [point], variances)
        return "proved" if (taken == point).all() else "unknown"

    within, beyond = straddling(lambda point: value(well, point))
    yield Trial("motion: step", True, passed(within))
    yield Trial("motion: step", False, passed(beyond))
    if variances is not None and expected(well, goal, np.sqrt(variances)) < level:
        stds = list(map(oracle.mp.sqrt, variances))
        points = straddling(lambda point: expected(well, point, stds))
        for is_true, point in zip([True, False], points, strict=True):
            yield Trial("noisy motion: step", is_true, passed(point, variances))

    claim = MotionClaim(as_tuples(goal[None]), law.decay)
    yield Trial("motion: decay", True, verdict(system, claim, law=law))
    decay = float(1 - value(well, within) / value(well, state)) * past(random)
    yield Trial("motion: decay", False, verdict(system, replace(claim, decay=decay), law=law))
    # V is zero at the goal alone, so the motion rests there and never reaches the next float.
    beside = replace(claim, goals=as_tuples(np.nextafter(goal, np.inf)[None]))
    yield Trial("motion: goal", False, verdict(system, beside, law=law))

    # If the first box reaches the second goal, the guard's last resort changes a state's goal.
    other = goal + unit
    wells = well, random_well(random, other, unit, 0, 0)
    both = MotionClaim(as_tuples(np.array([goal, other])), law.decay)
    for is_true, high in [(True, np.nextafter(other, -np.inf)), (False, other)]:
        boxes = np.c_[goal - unit, high], np.c_[other, other + unit]
        law = MotionLaw(wells, law.decay, tuple(map(as_tuples, boxes)))
        yield Trial("motion: regions", is_true, verdict(system, both, law=law))


def offset_trials(random):
    """Where the guard falls back on the goal, the noise alone gives the mean of V."""
    system, goal, unit = small_model(random, random.uniform(3, 8))
    well = random_well(random, goal, unit, random.choice([0, 1]), 0, size=0.03)
    law = MotionLaw((well,), random.uniform(0.3, 0.8), form=noisy_form(random))

    def excess(points):
        return system.std(points) ** 2 @ np.diag(well.base.P) - (1 - law.decay) * well(points)

    point = peak(random, excess, goal, unit)
    kept = (1 - oracle.mp.mpf(law.decay)) * value(well, point)
    if (offset := float(expected(well, goal, exact_stds(system, point)) - kept)) > 1e-3 * unit**2:
        offers = [offer(system, law, each) for each in (1.2 * offset, offset / past(random))]
        yield from judged("noisy motion: offset", system, *offers)


def convergence_trials(random):
    """An offset of zero, at a decay that leaves the noise too little room."""
    system, goal, unit = small_model(random, random.uniform(0.05, 0.15))
    well, form = random_well(random, goal, unit, 0, 0), noisy_form(random)
    point = steepest(random, system.gp, goal, unit, well.base.P, np.diag(well.base.P))
    share = float(expected(well, goal, exact_stds(system, point)) / value(well, point))
    decays = 1 - 1.2 * share, 1 - share / past(random) + 1e-15  # past the difference's rounding
    offers = [offer(system, MotionLaw((well,), decay, form=form), 0.0) for decay in decays]
    yield from judged("noisy motion: convergence", system, *offers)


def random_well(random, goal, unit, squares, ramps, size=1.0):
    count = len(goal)
    factor = np.eye(count) + random.uniform(-0.2, 0.2, (count, count))
    terms = len(oracle.exponents(count, 2)) - 1
    rows = [as_tuples(size * unit * random.normal(size=(n, terms))) for n in (squares, ramps)]
    scales = tuple((unit * random.uniform(0.5, 2, count)).tolist())
    return SquareSum(Quadratic(factor @ factor.T, goal), scales, 2, *rows)


def noisy_form(random):
    return str(random.choice(["stochastic", "scenario"]))


def value(well, point):
    """V from its stored numbers."""
    scaled = (oracle.precise(point) - oracle.precise(well.centre)) / oracle.precise(well.scales)
    powers = oracle.exponents(len(scaled), well.degree)[1:]
    terms = [oracle.mp.fprod(map(pow, scaled, each)) for each in powers]
    sums = [oracle.mp.fdot(row, terms) for row in well.squares]
    sums += [max(oracle.mp.fdot(row, terms), 0) for row in well.ramps]
    return oracle.value(well.base, point) + sum(each**2 for each in sums)


def expected(well, point, stds):
    """The three-point Gauss-Hermite rule, which is exact up to degree 5."""
    root, sixth = oracle.mp.sqrt(3), oracle.mp.mpf(1) / 6
    rule, total = [(-root, sixth), (0, 4 * sixth), (root, sixth)], 0
    for corner in itertools.product(rule, repeat=len(point)):
        nodes, weights = np.array(corner, dtype=object).T
        total += oracle.mp.fprod(weights) * value(well, oracle.precise(point) + nodes * stds)
    return total


def exact_stds(system, point):
    return [oracle.ExactOutput(each).std(point) for each in system.gp.outputs]


def offer(system, law, offset):
    claim = NoisyMotionClaim(tuple(law.goals[0].tolist()), law.decay, offset)
    return Offer(claim, claim.condition(system, law, FloatBall), law)
