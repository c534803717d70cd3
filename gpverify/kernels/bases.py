"""Finite lists of functions in a kernel's RKHS. k_x is the function k(x, .)."""

from abc import ABC, abstractmethod
from collections.abc import Callable

from gpverify.arithmetic import Ball, Boxes
from gpverify.arrays import Array

Series = Callable[[Array], Ball]
"""From points to a function's Taylor coefficients D^a f / a! there, as (monomials, points)."""


class Basis(ABC):
    """A finite list of functions b_i in the RKHS."""

    @abstractmethod
    def values(self, points: Array) -> Ball:
        """b_i(x), as (functions, points)."""

    @abstractmethod
    def series(self, weights: Array, order: int) -> Series:
        """The Taylor series of sum_i weights_i b_i."""


class Sections(Basis):
    """The functions k_x for some points x."""

    @abstractmethod
    def jets(self, points: Array, order: int) -> Ball:
        """D^a b_i / a! at each point, as (points, monomials, functions)."""


class Features(Basis):
    """An orthonormal basis of a subspace that holds nearly all of k_x, for x in some box."""

    @abstractmethod
    def series(self, weights: Ball | Array, order: int) -> Series:
        """The weights may be balls."""

    @abstractmethod
    def tail(self, boxes: Boxes) -> Array:
        """A bound, over each box, on the distance from k_x to the subspace."""

    @abstractmethod
    def tangent_form(self, matrix: Ball, boxes: Boxes) -> Ball:
        """T matrix T' for each box, where T's rows are b and radius_j db/dx_j at its centre."""

    @abstractmethod
    def tangent_error(self, sizes: Array) -> Callable[[Boxes], Array]:
        """A bound, over each box, on sum_i sizes_i |b_i(x) - its tangent plane at the centre|."""
