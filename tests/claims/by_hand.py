"""Small systems, functions and evidence, for claims that are worked by hand."""

import numpy as np

import gpverify as gv
from gpverify.arithmetic import Boxes, FloatBall, Monomials
from gpverify.claims.assumptions import Assumptions
from gpverify.claims.case import Case
from gpverify.claims.checker import Proof, check
from gpverify.claims.squares import Gram
from gpverify.claims.workers import Workers
from gpverify.lyapunov import Polynomial

ALONE = Workers(1, None)


def box(*intervals):
    low, high = np.array(intervals, float).T
    return Boxes(low[None], high[None])


def even_tree(depth, axes=1):
    """The levels are cut across each axis in turn."""
    return "".join(f"{level % axes:x}" * 2**level for level in range(depth)) + "." * 2**depth


def known(*formulas, targets="derivative"):
    return gv.System(targets=targets, domain=[(-2, 2)] * len(formulas), known=formulas)


def polynomial(terms, centre=0, scales=1):
    """From the coefficient of each tuple of exponents."""
    count, degree = len(next(iter(terms))), max(map(sum, terms))
    basis = Monomials.up_to(count, max(degree, 1))
    coefficients = [terms.get(tuple(each), 0) for each in basis.exponents.tolist()]
    frame = (np.broadcast_to(each, count) for each in (centre, scales))
    return Polynomial(max(degree, 1), coefficients, *frame)


def squares_of(weights):
    """A weighted sum of the squares of monomials."""
    rows = [("0",) * index + (str(weight),) for index, weight in enumerate(weights.values())]
    return Gram(tuple(weights), tuple(rows))


def outcome(claim, system, evidence, *plants, controller=None):
    """The name of the condition that fails, or "proved"."""
    found = check(claim, Case(system, Assumptions(*plants), evidence, controller), FloatBall, ALONE)
    return "proved" if isinstance(found, Proof) else found.condition
