"""Rigorous arithmetic: balls, boxes and Taylor models. Every result encloses every true value."""

from gpverify.arithmetic.arb_ball import ArbBall
from gpverify.arithmetic.ball import Arithmetic, Ball
from gpverify.arithmetic.boxes import Boxes
from gpverify.arithmetic.float_ball import FloatBall
from gpverify.arithmetic.monomials import Monomials
from gpverify.arithmetic.taylor import TaylorModel

__all__ = ["ArbBall", "Arithmetic", "Ball", "Boxes", "FloatBall", "Monomials", "TaylorModel"]
