"""Held loops whose solutions are known. By default dx/dt = u, u = -x and V = x^2."""

from msgspec.structs import replace

import gpverify as gv
from gpverify.claims.assumptions import Assumptions
from gpverify.claims.case import Case
from gpverify.claims.held import HeldClaim, HeldEvidence
from gpverify.claims.region import RegionClaim
from gpverify.lyapunov import Quadratic
from gpverify.notation.formulas import read_formula
from gpverify.runtime import FeedbackLaw
from tests.claims.small_loops import even_tree, formulas

SQUARE = Quadratic([[1.0]])


def held(system=None, law="-x", lyapunov=SQUARE, band=None, error=0.0, plant=None, **fields):
    """The claim that V falls from 1 to 1/4, and its case. `fields` are the law's."""
    system = system or formulas("u")
    region = RegionClaim(band, lyapunov, 0.25, 1.0, 0.0, system.domain.intervals())
    names = [*system.states, *(f"slope_{each}" for each in system.states), "mean"]
    controller = FeedbackLaw((read_formula(law, names),), lyapunov, 1.0, None, None)
    evidence = HeldEvidence(1.0, even_tree("0000"), even_tree("0000"), even_tree("0011"))
    case = Case(system, Assumptions(plant), evidence, replace(controller, **fields))
    return HeldClaim(region, [error]), case


def with_model():
    """dx/dt = u + f(x). The mean of f is x / 4, and sigma^2 = (1 - exp(-x^2)) / 100."""
    gp = gv.GP([[0.0]], [[0.0]], gv.kernels.SquaredExponential(0.01, 1), 0, prior_slopes=[[0.25]])
    parts = {"states": ["x"], "inputs": ["u"], "known": ["u"], "features": ["x"]}
    return gv.System(gp, targets="derivative", domain=[(-2, 2)], **parts)
