"""Evidence that is made for a claim whether or not it holds, and the checker's answer to it."""

from gpverify.arithmetic import FloatBall
from gpverify.claims.assumptions import Assumptions
from gpverify.claims.case import Case
from gpverify.claims.checker import Proof, check
from gpverify.claims.cover import SHARE, Cover
from gpverify.claims.region import RegionEvidence
from gpverify.claims.workers import started
from gpverify.systems import SystemEnclosure

_MOST_BOXES = 4000


def refined(condition, root, rounds=14):
    """A search would discard a cover that is unfinished; here the checker judges."""
    cover = Cover(condition, root)
    with FloatBall.active(), started(1) as workers:
        for _ in range(rounds):
            if not cover.is_complete and cover.bounded < _MOST_BOXES:
                cover.refine(workers, SHARE, 64)
    return cover


def tree(condition, root):
    return refined(condition, root).tree.text()


def for_region(system, claim, squares=None):
    root = claim.root()
    with FloatBall.active():
        decrease = claim.condition(SystemEnclosure(system, claim.band, FloatBall, root), squares)
        trees = {name: tree(each, root) for name, each in claim.placements(FloatBall).items()}
    return RegionEvidence(tree(decrease, root), squares=squares, **trees)


def verdict(system, claim, *evidence, law=None):
    """Proved, if the checker accepts any of the evidence."""
    cases = [Case(system, Assumptions(), each, law) for each in evidence or [None]]
    with started(1) as workers:
        outcomes = [check(claim, case, FloatBall, workers) for case in cases]
    if any(isinstance(each, Proof) for each in outcomes):
        return "proved"
    return "refuted" if any(each.verdict == "refuted" for each in outcomes) else "unknown"
