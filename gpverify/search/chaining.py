"""Joining two proofs about regions."""

from gpverify.arithmetic import FloatBall
from gpverify.claims.assumptions import Assumptions
from gpverify.claims.case import Case
from gpverify.claims.chain import ChainClaim, ChainEvidence
from gpverify.claims.checker import Proof, check
from gpverify.claims.outcome import Failure
from gpverify.claims.region import RegionEvidence
from gpverify.claims.workers import Workers
from gpverify.search.placement import tree_for


def chained(first: Proof, second: Proof, workers: Workers) -> Proof | Failure:
    assert isinstance(first.evidence, RegionEvidence)
    assert isinstance(second.evidence, RegionEvidence)
    claim = ChainClaim(first.regions[0], second.regions[0])
    evidence = ChainEvidence(
        first.evidence,
        second.evidence,
        tree_for(claim.link(FloatBall), claim.first.root(), workers) or "",
    )
    early, late = first.assumptions.plant, second.assumptions.plant
    assumptions = Assumptions(early, None if late == early else late)
    return check(claim, Case(first.system, assumptions, evidence, None), FloatBall, workers)
