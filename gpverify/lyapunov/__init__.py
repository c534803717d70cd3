"""Candidate Lyapunov functions, each with its enclosure."""

from gpverify.lyapunov.expression import Expression
from gpverify.lyapunov.function import LyapunovFunction
from gpverify.lyapunov.kernel_sum import KernelSum
from gpverify.lyapunov.polynomial import Polynomial
from gpverify.lyapunov.quadratic import Quadratic
from gpverify.lyapunov.square_sum import SquareSum

AnyLyapunov = Quadratic | Polynomial | KernelSum | Expression
"""The functions that the claim of a region can hold."""

__all__ = [
    "AnyLyapunov",
    "Expression",
    "KernelSum",
    "LyapunovFunction",
    "Polynomial",
    "Quadratic",
    "SquareSum",
]
