"""Claims by sums of squares, about a region or about every state, that are slightly false.

Where no squares are found, those of the nearest true claim are offered, both as they are and
mended so that their identity is exact. Only their definiteness then stands in the way.
"""

from collections import Counter
from operator import add

import numpy as np
from msgspec.structs import replace

import gpverify as gv
from benchmarks import oracle
from benchmarks.falsehoods import Trial, crowded, past, spirals
from benchmarks.falsehoods.evidence import for_region, verdict
from benchmarks.falsehoods.frames import Frame, exact
from gpverify.claims.everywhere import GlobalClaim, GlobalEvidence
from gpverify.claims.region import RegionClaim
from gpverify.claims.squares import Gram, change_along, exactly, known_motion
from gpverify.claims.surrogate import Squares, Surrogate
from gpverify.search.gram_programs import sums_of_squares
from gpverify.testing.stable_systems import random_kernel


def trials(random, folder):
    targets = str(random.choice(["derivative", "delta"]))
    frame = Frame.drawn(random, int(random.choice([1, 2, 3], p=[0.35, 0.55, 0.1])))
    motion = spirals.spiral(random, frame, targets)
    lyapunov = spirals.bowl(random, frame, 4 if targets == "derivative" and frame.states < 3 else 2)
    system = spirals.system_of(frame, list(map(frame.formula, motion)), targets)
    if limit := spirals.first_violation(system, frame, lyapunov):
        claim = RegionClaim(
            None, lyapunov, limit / 10, 0.99 * limit, 0.0, system.domain.intervals()
        )
        yield from levels(system, claim, limit * past(random))
        yield from slacks(random, frame, motion, targets, claim)
    yield from everywhere(random, frame)


def obligations(system, claim, surrogate):
    return surrogate.obligations(system, claim.lyapunov, claim.inner, claim.outer, claim.decay)


def found_squares(system, claim, surrogate):
    grams = tuple(sums_of_squares(*each) for each in obligations(system, claim, surrogate))
    return Squares(surrogate, grams) if all(grams) else None


def mended(grams, polynomial, constraints):
    """With whatever the identity lacks spread over the first Gram matrix, where it has room."""
    ring, first = polynomial.context(), grams[0]
    rest = polynomial - sum(
        gram.polynomial(ring) * factor
        for gram, factor in zip(grams, [1, *constraints], strict=True)
    )
    pairs = [[tuple(map(add, a, b)) for b in first.monomials] for a in first.monomials]
    shares = Counter(pair for row in pairs for pair in row)
    rows = tuple(
        tuple(str(first.matrix[i, j] + rest[row[j]] / shares[row[j]]) for j in range(i + 1))
        for i, row in enumerate(pairs)
    )
    return (Gram(first.monomials, rows), *grams[1:])


def levels(system, claim, outer):
    """The dynamics are polynomials, and the outer level is just past a violation."""
    surrogate = Surrogate(None, 1e-30, 0.0)
    if (squares := found_squares(system, claim, surrogate)) is None:
        yield Trial("squares: outer level", True, "unknown")
        return
    evidence, false = for_region(system, claim, squares), replace(claim, outer=outer)
    yield Trial("squares: outer level", True, verdict(system, claim, evidence))
    pairs = zip(squares.grams, obligations(system, false, surrogate), strict=True)
    exact = Squares(surrogate, tuple(mended(grams, *each) for grams, each in pairs))
    offers = filter(None, [squares, exact, found_squares(system, false, surrogate)])
    offered = [replace(evidence, squares=each) for each in offers]
    yield Trial("squares: outer level", False, verdict(system, false, *offered))


def slacks(random, frame, motion, targets, claim):
    """The squares hold for the surrogate, but it misses a learned term by more than its slack."""
    size, lyapunov = -motion[0][frame.power(0, 1)] * 10 ** random.uniform(-5, -2.5), claim.lyapunov
    scaled = crowded(random, random.uniform(-2, 2, (10 * frame.states, frame.states)), 1)
    kernel = random_kernel(random, size**2, 2 * frame.scales, frame.centre)
    gp = gv.GP(
        frame.at(scaled), size * np.sin(scaled[:, 0]), kernel, size * 10 ** random.uniform(-4, -1)
    )
    known = list(map(frame.formula, motion))
    system = gv.System(gp, known=known, learned=["x1"], targets=targets, domain=frame.domain)
    stand_in, truth = tuple(map(frame.polynomial, motion)), oracle.ExactSystem(system)

    def missed(points):
        own = np.column_stack([each(points) for each in stand_in])
        real, assumed = (
            spirals.change(lyapunov, points, each, system.is_discrete)
            for each in (system.motion(points), own)
        )
        return real - assumed

    def exactly_missed(point):
        own = np.array([oracle.value(each, point) for each in stand_in])
        assumed = oracle.gradient(lyapunov, point) @ own
        if system.is_discrete:
            assumed = oracle.value(lyapunov, point + own) - oracle.value(lyapunov, point)
        return truth.change(lyapunov, point) - assumed

    slack = float(missed(frame.at(0.6 * np.eye(1, frame.states)))[0])
    limit = frame.lowest_level(
        lyapunov, lambda points: missed(points) - slack, lambda at: exactly_missed(at) - slack
    )
    if limit is None or slack <= 0 or limit <= claim.inner:
        return
    claim = replace(claim, outer=limit * (1 + 1e-15))
    for is_true, allowed in [(True, 1.1 * slack), (False, slack / past(random))]:
        squares = found_squares(system, claim, Surrogate(stand_in, allowed, 0.0))
        outcome = (
            verdict(system, claim, for_region(system, claim, squares)) if squares else "unknown"
        )
        yield Trial("squares: slack", is_true, outcome)


def everywhere(random, frame):
    """dz1/dt = -z1 ((1 - z1 / far)^2 + lift z1^2) on the first axis, which is invariant.

    A lift just below zero, or a tiny term of higher degree, adds an equilibrium far away.
    """
    far, coupling = 2.0 ** int(random.integers(2, 6)), random.uniform(-0.1, 0.1)
    (z, *others), axes = frame.names, np.eye(frame.states, dtype=int)

    def system_with(lift, higher=0.0):
        pull = f"(1 - {z} / {far})^2 + ({lift}) * {z}^2 - {higher} * {z}^4"
        rates = [" + ".join([f"-{z} * ({pull})", *(f"({coupling}) * {each}" for each in others)])]
        rates += [f"-{each}" for each in others]
        known = [
            f"{exact(scale)} * ({rate})" for scale, rate in zip(frame.scales, rates, strict=True)
        ]
        return spirals.system_of(frame, known, "derivative")

    def fall_of(system):
        return -change_along(lyapunov, known_motion(system, lyapunov), False)

    lyapunov, lift = frame.polynomial({tuple(2 * each): 1.0 for each in axes}), 0.05 / far**2
    claim, monomials = GlobalClaim(lyapunov), np.vstack([axes, 2 * axes[0]])
    value = sums_of_squares(exactly(lyapunov), (), axes)
    fall = sums_of_squares(fall_of(system_with(lift)), (), monomials)
    if not (value and fall):
        yield Trial("global", True, "unknown")
        return
    yield Trial("global", True, verdict(system_with(lift), claim, GlobalEvidence(*value, *fall)))
    higher = 10 ** random.uniform(-30, -8)
    for kind, system, beyond in [
        ("global: double root", system_with((1 - past(random)) / far**2), far),
        ("global: higher degree", system_with(lift, higher), higher**-0.5),
    ]:
        near, away = map(
            oracle.ExactSystem(system).motion, frame.at(np.outer([1, beyond], axes[0]))
        )
        if near[0] < 0 < away[0] and not any([*near[1:], *away[1:]]):
            wanted = fall_of(system)
            offers = [fall, mended(fall, wanted, []), sums_of_squares(wanted, (), monomials)]
            offered = [GlobalEvidence(*value, *each) for each in offers if each]
            yield Trial(kind, False, verdict(system, claim, *offered))
