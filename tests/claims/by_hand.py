"""Small systems, functions and evidence, for claims that are worked by hand."""

import numpy as np

import gpverify as gv
from gpverify.arithmetic import Boxes, Monomials
from gpverify.claims.assumptions import Assumptions
from gpverify.claims.case import Case
from gpverify.claims.squares import Gram
from gpverify.lyapunov import Polynomial
from tests.claims import small_loops


def box(*intervals):
    low, high = np.array(intervals, float).T
    return Boxes(low[None], high[None])


def even_tree(depth, axes=1):
    """The levels are cut across each axis in turn."""
    return small_loops.even_tree("".join(f"{level % axes:x}" for level in range(depth)))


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
    return small_loops.outcome(claim, Case(system, Assumptions(*plants), evidence, controller))
