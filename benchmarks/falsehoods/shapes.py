"""Regions of a V that is not quadratic, and chains, each just past a point found by the oracle."""

import numpy as np
from msgspec.structs import replace

import gpverify as gv
from benchmarks import oracle
from benchmarks.falsehoods import Trial, past, spirals
from benchmarks.falsehoods.evidence import for_region, tree, verdict
from benchmarks.falsehoods.frames import Frame
from gpverify.arithmetic import FloatBall
from gpverify.claims.chain import ChainClaim, ChainEvidence
from gpverify.claims.region import RegionClaim
from gpverify.claims.support import Cells
from gpverify.expressions.algebras import values_at
from gpverify.notation.constraints import safe_formulas
from gpverify.testing.stable_systems import random_system

_SHORT = 0.99  # a true claim's share of the limit


def trials(random, folder):
    """A polynomial and another kind of V for one system, and then a chain of the two."""
    system, band = learned(random) if random.random() < 0.6 else known(random)
    frame, proved = Frame.of(system), []
    name, other = [("kernel sum", kernel_sum), ("formula", logarithm)][random.integers(2)]
    for kind, lyapunov in [
        ("polynomial", spirals.bowl(random, frame)),
        (name, other(random, frame)),
    ]:
        if (limit := spirals.first_violation(system, frame, lyapunov, band)) is None:
            return
        claim = RegionClaim(
            band, lyapunov, limit / 4, _SHORT * limit, 0.0, system.domain.intervals()
        )
        evidence = for_region(system, claim)
        yield Trial(f"{kind}: outer level", True, verdict(system, claim, evidence))
        outer = limit * past(random)
        levels = {"inner": claim.inner, "outer": outer, "timeout": 0.2, "progress": False}
        result = gv.verify(system, lyapunov, error=band, **levels)
        is_wrong = result.verdict == "refuted" and not confirms(system, claim, outer, result)
        yield Trial(
            f"{kind}: outer level", False, "wrongly refuted" if is_wrong else result.verdict
        )
        false = replace(claim, outer=outer)
        yield Trial(f"{kind}: edited outer level", False, verdict(system, false, evidence))
        proved.append((claim, evidence))
    first, second = (proved[index] for index in random.permutation(2))
    yield from fences(random, system, first[0])
    yield from chains(random, system, first, second)


def learned(random):
    system = random_system(random, states=int(random.choice([1, 2, 3], p=[0.4, 0.55, 0.05])))
    return system, gv.bounds.Band(0.5) if random.random() < 0.3 else None


def known(random):
    targets = str(random.choice(["derivative", "delta"]))
    frame = Frame.drawn(random, int(random.choice([1, 2, 3], p=[0.3, 0.6, 0.1])))
    formulas = list(map(frame.formula, spirals.spiral(random, frame, targets)))
    band = gv.bounds.Band(0, 0.002 * frame.scales) if random.random() < 0.5 else None
    return spirals.system_of(frame, formulas, targets), band


def kernel_sum(random, frame):
    """Sites within a lengthscale of the centre make the sum log-concave, so V has one dip."""
    kernel = gv.kernels.SquaredExponential(1, 1.2 * frame.scales)
    offsets = random.uniform(-0.4, 0.4, (2, frame.states))
    sites = frame.at(np.vstack([offsets, -offsets]))
    depth = float(kernel(frame.centre[None], sites).sum())
    return gv.lyapunov.KernelSum(kernel, sites, -np.ones(4), depth, frame.centre)


def logarithm(random, frame):
    squares = " + ".join(f"{random.uniform(0.8, 1.3)} * {z}^2" for z in frame.names)
    text = f"log(1 + {squares}) + {random.uniform(0.1, 0.4)} * {frame.names[0]}^4"
    return gv.lyapunov.Expression.of(text, [f"x{n + 1}" for n in range(frame.states)], frame.centre)


def confirms(system, claim, outer, result):
    """Whether the named condition really fails at the counterexample."""
    point, sizes = result.counterexample, system.band_sizes(claim.band) if claim.band else ()
    change = oracle.ExactSystem(system).change(claim.lyapunov, point, *sizes)
    level = oracle.value(claim.lyapunov, point)
    if result.condition == "target":
        return level <= claim.inner < level + change
    return claim.inner <= level <= outer and change >= 0


def fences(random, system, claim):
    """The region just reaches a face of its box or of its cells, or an unsafe ball."""
    frame, (first, *others) = Frame.of(system), claim.box
    face, cells = frame.at(random.uniform(0.65, 0.85))[0], np.ones((16,) * frame.states, dtype=bool)
    cells[..., :5], edge = False, np.linspace(*claim.box[-1], 17)[5]
    place = random.choice([-1, 1], frame.states) * random.uniform(1, 1.2) / frame.states**0.5
    squares = (f"({z} - ({at}))^2" for z, at in zip(frame.names, place, strict=True))
    ball = safe_formulas(system.structure, f"{' + '.join(squares)} <= 0.125", None)
    for kind, fields, excess, exact in [
        ("box's face", {"box": ((first[0], face), *others)}, lambda x: x.T[0] - face, None),
        ("cells' face", {"cells": Cells.of(cells)}, lambda x: edge - x.T[-1], None),
        (
            "unsafe set",
            {"safe": ball},
            lambda x: -values_at(ball, x)[:, 0],
            lambda x: -oracle.evaluate(ball[0], oracle.precise(x)),
        ),
    ]:
        limit = frame.lowest_level(claim.lyapunov, excess, exact or excess)  # a sign is exact
        if limit is None or not claim.inner < _SHORT * limit < _SHORT * claim.outer:
            continue
        true = replace(claim, outer=_SHORT * limit, **fields)
        own, false = for_region(system, true), replace(true, outer=limit * past(random))
        yield Trial(kind, True, verdict(system, true, own))
        fence = tree(false.placements(FloatBall)["fence"], false.root())
        yield Trial(kind, False, verdict(system, false, replace(own, fence=fence)))


def chains(random, system, first, second):
    """Both steps hold, but the first target just sticks out of the second region."""
    (early, early_evidence), (late, late_evidence) = first, second
    late = replace(late, outer=late.outer * random.uniform(0.5, 0.7))
    limit = Frame.of(system).lowest_level(
        early.lyapunov,
        lambda points: late.lyapunov(points) - late.outer,
        lambda point: oracle.value(late.lyapunov, point) - late.outer,
    )
    if limit is None or not early.inner < _SHORT * limit < _SHORT**2 * early.outer:
        return
    for is_true, inner in [(True, _SHORT * limit), (False, limit * past(random))]:
        step = replace(early, inner=inner)
        claim = ChainClaim(step, late)
        link = tree(claim.link(FloatBall), step.root())
        evidence = ChainEvidence(early_evidence, late_evidence, link)
        yield Trial("chain", is_true, verdict(system, claim, evidence))
