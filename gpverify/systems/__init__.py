"""Dynamical systems built on a model, each with its enclosure."""

from gpverify.systems.enclosure import SystemEnclosure
from gpverify.systems.system import System

__all__ = ["System", "SystemEnclosure"]
