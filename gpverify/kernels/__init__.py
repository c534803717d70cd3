"""Covariance functions, each with what a rigorous enclosure needs from it."""

from gpverify.kernels.kernel import Features, Kernel, Sections
from gpverify.kernels.squared_exponential import SquaredExponential

AnyKernel = SquaredExponential
"""The kernels that a file can hold."""

__all__ = ["AnyKernel", "Features", "Kernel", "Sections", "SquaredExponential"]
