"""Covariance functions, each with what a rigorous enclosure needs from it."""

from gpverify.kernels.bases import Features
from gpverify.kernels.composite import AnyKernel, Periodic, Polynomial, Product, Sum
from gpverify.kernels.linear import Constant, Linear
from gpverify.kernels.matern import Matern
from gpverify.kernels.rational_quadratic import RationalQuadratic
from gpverify.kernels.squared_exponential import SquaredExponential

__all__ = [
    "AnyKernel",
    "Constant",
    "Features",
    "Linear",
    "Matern",
    "Periodic",
    "Polynomial",
    "Product",
    "RationalQuadratic",
    "SquaredExponential",
    "Sum",
]
