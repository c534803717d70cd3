"""What a kernel supplies. Norms are those of its RKHS, and k_x is the function k(x, .)."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Protocol

from gpverify.arithmetic import Arithmetic, Ball, Boxes
from gpverify.arrays import Array

Series = Callable[[Array], Ball]
"""From points to a function's Taylor coefficients D^a f / a! there, as (monomials, points)."""


class Basis(ABC):
    """A finite list of functions b_i in the RKHS."""

    @abstractmethod
    def values(self, points: Array) -> Ball:
        """b_i(x), as (functions, points)."""

    @abstractmethod
    def series(self, weights: Ball, order: int) -> Series:
        """The Taylor series of sum_i weights_i b_i."""


class Sections(Basis):
    """The functions k_x for some points x."""

    @abstractmethod
    def jets(self, points: Array, order: int) -> Ball:
        """D^a b_i / a! at each point, as (points, monomials, functions)."""


class Features(Basis):
    """An orthonormal basis of a subspace that holds nearly all of k_x, for x in some box."""

    @abstractmethod
    def tail(self, boxes: Boxes) -> Array:
        """A bound, over each box, on the distance from k_x to the subspace."""

    @abstractmethod
    def tangent_form(self, matrix: Ball, boxes: Boxes) -> Ball:
        """T matrix T' for each box, where T's rows are b and radius_j db/dx_j at its centre."""

    @abstractmethod
    def tangent_error(self, sizes: Array) -> Callable[[Boxes], Array]:
        """A bound, over each box, on sum_i sizes_i |b_i(x) - its tangent plane at the centre|."""


class Kernel(Protocol):
    """A positive semidefinite covariance function."""

    def __call__(self, first: Array, second: Array) -> Array:
        """The covariance matrix in plain floats, for predictions and hints."""

    def diagonal(self, points: Array) -> Array:
        """k(x, x) in plain floats."""

    def require_inputs(self, count: int) -> None:
        """Raise `InputError` unless the kernel takes this many inputs."""

    def roughness(self, count: int) -> Array:
        """For each input, roughly 1 / the distance over which a function changes. A hint."""

    def sections(self, points: Array, arithmetic: Arithmetic) -> Sections:
        """The functions k_x for the given points."""

    def features(
        self, box: Boxes, tail: float, most: int, arithmetic: Arithmetic
    ) -> Features | None:
        """Features whose tail over the box is about `tail`, if at most `most` of them do."""

    def jet_covariance(self, points: Array, order: int, arithmetic: Arithmetic) -> Ball:
        """The prior covariance of the D^a f / a! at each point, one matrix for each."""

    def largest_std(self, arithmetic: Arithmetic) -> Array:
        """A bound on the norm of k_x."""

    def largest_slopes(self, count: int, arithmetic: Arithmetic) -> Array:
        """For each input, a bound on the norm of dk_x/dx_j."""

    def largest_shift(self, steps: Array, arithmetic: Arithmetic) -> Array:
        """A bound on the norm of k_x - k_x', wherever each |x_j - x'_j| <= steps_j."""

    def remainder(self, boxes: Boxes, order: int, arithmetic: Arithmetic) -> Array:
        """A bound, over each box, on the norm of k_x minus its Taylor polynomial in x."""

    def gradient_remainder(self, boxes: Boxes, order: int, arithmetic: Arithmetic) -> Array:
        """The same for each dk_x/dx_j, as (dimension, boxes)."""
