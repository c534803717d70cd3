"""How far the system that a claim is about may lie from the model's mean."""

from gpverify.bounds.band import Band

__all__ = ["Band"]
