"""Gaussian-process models, and enclosures of their means and standard deviations."""

from gpverify.gp.enclosure import PosteriorEnclosure
from gpverify.gp.model import GP, Origin
from gpverify.gp.posterior import Posterior

__all__ = ["GP", "Origin", "Posterior", "PosteriorEnclosure"]
