"""Formulas as small trees, which a file can hold without holding code."""

from gpverify.expressions.formula import Formula

__all__ = ["Formula"]
