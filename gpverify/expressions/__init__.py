"""Formulas as small trees, which a file can hold without holding code."""

from gpverify.expressions.formula import Formula
from gpverify.expressions.reading import read_formula

__all__ = ["Formula", "read_formula"]
