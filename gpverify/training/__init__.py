"""Choosing hyperparameters from data."""

from gpverify.training.fitting import fit

__all__ = ["fit"]
