"""Candidate Lyapunov functions, each with its enclosure."""

from gpverify.lyapunov.function import LyapunovFunction
from gpverify.lyapunov.quadratic import Quadratic

AnyLyapunov = Quadratic
"""The functions that a file can hold."""

__all__ = ["AnyLyapunov", "LyapunovFunction", "Quadratic"]
