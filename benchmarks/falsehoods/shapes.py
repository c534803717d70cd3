"""Regions of a V that is not quadratic, and chains, each just past a point found by the oracle."""

import numpy as np
from msgspec.structs import replace

import gpverify as gv
from benchmarks import oracle
from benchmarks.falsehoods import Trial, spirals
from benchmarks.falsehoods.spirals import DOMAIN, lowest_level, past, tree, verdict
from gpverify.arithmetic import FloatBall
from gpverify.claims.chain import ChainClaim, ChainEvidence
from gpverify.claims.region import RegionClaim, RegionEvidence
from gpverify.claims.support import Cells
from gpverify.notation.constraints import safe_formulas
from gpverify.systems import SystemEnclosure

_SHORT = 0.99  # a true claim's share of the limit


def trials(random, folder):
    """A polynomial and another kind of V for one spiral, and then a chain of the two."""
    targets = str(random.choice(["derivative", "delta"]))
    known = list(map(spirals.formula, spirals.spiral(random, targets)))
    system = gv.System(known=known, targets=targets, domain=DOMAIN)
    disturbance = float(random.choice([0, 0.002]))
    band = gv.bounds.Band(0, disturbance) if disturbance else None
    name, other = [("kernel sum", kernel_sum), ("formula", logarithm)][random.integers(2)]
    proved = []
    for kind, lyapunov in [("polynomial", spirals.bowl(random)), (name, other(random))]:
        if (limit := spirals.first_violation(system, lyapunov, disturbance)) is None:
            return
        claim = RegionClaim(band, lyapunov, limit / 10, _SHORT * limit, 0.0, DOMAIN)
        evidence = fresh(system, claim)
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


def kernel_sum(random):
    """Sites within a lengthscale of the origin make the sum log-concave, so V has one dip."""
    kernel, sites = gv.kernels.SquaredExponential(1, 1.2), random.uniform(-0.4, 0.4, (2, 2))
    sites = np.vstack([sites, -sites])
    depth = float(kernel(np.zeros((1, 2)), sites).sum())
    return gv.lyapunov.KernelSum(kernel, sites, -np.ones(4), depth, (0, 0))


def logarithm(random):
    text = f"log(1 + x1^2 + {random.uniform(0.8, 1.3)} * x2^2) + {random.uniform(0.1, 0.4)} * x1^4"
    return gv.lyapunov.Expression.of(text, ["x1", "x2"])


def confirms(system, claim, outer, result):
    """Whether V really fails to fall at the counterexample."""
    point, disturbance = result.counterexample, claim.band.disturbance if claim.band else 0.0
    change = oracle.ExactSystem(system).change(claim.lyapunov, point, 0, disturbance)
    return claim.inner <= oracle.value(claim.lyapunov, point) <= outer and change >= 0


def fresh(system, claim, squares=None):
    root = claim.root()
    with FloatBall.active():
        decrease = claim.condition(SystemEnclosure(system, claim.band, FloatBall, root), squares)
        trees = {name: tree(each, root) for name, each in claim.placements(FloatBall).items()}
    return RegionEvidence(tree(decrease, root), squares=squares, **trees)


def fences(random, system, claim):
    """The region just reaches a face of its box or of its cells, or an unsafe disc."""
    face, cells = random.uniform(0.45, 0.6), np.ones((8, 8), dtype=bool)
    cells[:, :3] = False  # those below x2 = -0.5
    a, b = random.choice([-1, 1], 2) * random.integers(36, 45, 2) / 64  # exact in decimals
    disc = safe_formulas(system.structure, f"(x1 - ({a}))^2 + (x2 - ({b}))^2 <= 0.125", None)
    for kind, fields, excess in [
        ("box's face", {"box": ((-2.0, face), DOMAIN[1])}, lambda x1, x2: x1 - face),
        ("cells' face", {"cells": Cells.of(cells)}, lambda x1, x2: -0.5 - x2),
        ("unsafe set", {"safe": disc}, lambda x1, x2: 0.125 - (x1 - a) ** 2 - (x2 - b) ** 2),
    ]:
        limit = lowest_level(
            claim.lyapunov,
            lambda points, excess=excess: excess(*points.T),
            lambda point, excess=excess: excess(*oracle.precise(point)),
        )
        if limit is None or not claim.inner < _SHORT * limit < _SHORT * claim.outer:
            continue
        true = replace(claim, outer=_SHORT * limit, **fields)
        own, false = fresh(system, true), replace(true, outer=limit * past(random))
        yield Trial(kind, True, verdict(system, true, own))
        fence = tree(false.placements(FloatBall)["fence"], false.root())
        yield Trial(kind, False, verdict(system, false, replace(own, fence=fence)))


def chains(random, system, first, second):
    """Both steps hold, but the first target just sticks out of the second region."""
    (early, early_evidence), (late, late_evidence) = first, second
    late = replace(late, outer=late.outer * random.uniform(0.4, 0.6))
    limit = lowest_level(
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
