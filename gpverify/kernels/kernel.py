"""What a kernel supplies. Norms are those of its RKHS, and k_x is the function k(x, .).

Where k_x has no derivative of some degree in the RKHS, its Taylor terms of that degree count as
zero, in `jets`, `jet_covariance` and `growth` alike.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING, Self

import numpy as np
from flint import arb
from msgspec.structs import replace

from gpverify.arithmetic import Arithmetic, Ball, Boxes
from gpverify.arrays import Array, finite_number, finite_vector, one_each
from gpverify.errors import InputError
from gpverify.kernels.bases import Features, Sections, Series
from gpverify.records import Numbers, Record

if TYPE_CHECKING:
    from gpverify.kernels.composite import AnyKernel

_JET_ENTRIES = 2**15  # jets are formed in blocks that stay in the cache


class Kernel(Record, frozen=True, tag_field="kind"):
    """A positive semidefinite covariance function. `+` and `*` combine kernels."""

    def __call__(self, first: Array, second: Array) -> Array:
        """The covariance matrix in plain floats, for predictions and hints."""
        raise NotImplementedError

    def diagonal(self, points: Array) -> Array:
        """k(x, x) in plain floats."""
        raise NotImplementedError

    def scaled(self, factor: float) -> Self:
        """The kernel times a positive number."""
        raise NotImplementedError

    def roughness(self, count: int) -> Array:
        """For each input, roughly 1 / the distance over which a function changes. A hint.

        Raises `InputError` unless the kernel takes this many inputs.
        """
        raise NotImplementedError

    def degree_in(self, column: int) -> float:
        """That of its functions as polynomials in one input, or infinity."""
        return math.inf

    def jets(self, points: Array, sites: Array, order: int, arithmetic: Arithmetic) -> Ball:
        """D^a k(x, site) / a!, in x at each point, as (monomials, points, sites)."""
        raise NotImplementedError

    def jet_covariance(self, points: Array, order: int, arithmetic: Arithmetic) -> Ball:
        """The prior covariance of the D^a f / a! at each point, one matrix for each."""
        raise NotImplementedError

    def growth(self, boxes: Boxes, degree: int, arithmetic: Arithmetic) -> Ball:
        """Balls whose upper ends bound the Taylor series of k_x, as (1 + degree, boxes).

        Over the box, row j bounds both the terms of degree j and all that is left after degree
        j - 1. Row 0 bounds k_x itself.
        """
        raise NotImplementedError

    def slope_growth(self, boxes: Boxes, degree: int, arithmetic: Arithmetic) -> Ball:
        """The same for each dk_x/dx_i, as (1 + degree, inputs, boxes)."""
        raise NotImplementedError

    def sections(self, sites: Array, arithmetic: Arithmetic) -> Sections:
        """The functions k_x for the given points."""
        return JetSections(self, sites, arithmetic)

    def features(
        self, box: Boxes, tail: float, most: int, arithmetic: Arithmetic
    ) -> Features | None:
        """Features whose tail over the box is about `tail`, if at most `most` of them do."""
        return None

    def variance_beyond(self, box: Boxes, degree: int) -> arb | None:
        """The most prior variance in the box that features of this degree and above carry."""
        return None

    def falloff(self, offsets: Ball) -> Ball:
        """k(x, x + offset) for each row, if that is positive and falls with a distance."""
        raise InputError(f"this bound needs a kernel that falls with distance, not: {self}")

    def sample_slopes(self, box: Boxes) -> tuple[Ball, Ball]:
        """For a draw f and each i: a bound on the mean of sup |df/dx_i|, and the std of df/dx_i."""
        raise InputError(f"this bound needs a squared-exponential kernel, not: {self}")

    def remainder(self, boxes: Boxes, order: int, arithmetic: Arithmetic) -> Array:
        """A bound, over each box, on the norm of k_x minus its Taylor polynomial in x."""
        return self.growth(boxes, order + 1, arithmetic)[-1].upper()

    def gradient_remainder(self, boxes: Boxes, order: int, arithmetic: Arithmetic) -> Array:
        """The same for each dk_x/dx_i, as (inputs, boxes)."""
        return self.slope_growth(boxes, order + 1, arithmetic)[-1].upper()

    def largest_std(self, box: Boxes, arithmetic: Arithmetic) -> float:
        """A bound on the norm of k_x in one box."""
        return self.growth(box, 0, arithmetic).upper().item()

    def largest_shift(self, box: Boxes, steps: Array, arithmetic: Arithmetic) -> float:
        """A bound on the norm of k_x - k_x' in one box, wherever each |x_i - x'_i| <= steps_i."""
        return (self.slope_growth(box, 0, arithmetic)[0, :, 0] @ steps).upper().item()

    def __add__(self, other: AnyKernel) -> AnyKernel:
        from gpverify.kernels.composite import Sum  # that module needs this one

        return Sum.of(self, other)

    def __mul__(self, other: Kernel | float) -> AnyKernel | Self:
        from gpverify.kernels.composite import Product

        if isinstance(other, Kernel):
            return Product.of(self, other)
        return self.scaled(finite_number(other, "a kernel's factor"))

    __rmul__ = __mul__
    __array_ufunc__ = None


class SimpleKernel(Kernel, frozen=True):
    """A kernel that is no combination of others. Its `variance` is no standard deviation."""

    variance: float

    def __post_init__(self) -> None:
        self._store_positive("variance")

    def scaled(self, factor: float) -> Self:
        return replace(self, variance=self.variance * factor)

    def diagonal(self, points: Array) -> Array:
        return np.full(len(points), self.variance)

    def _store_positive(self, *names: str) -> None:
        for name in names:
            if not (value := finite_number(getattr(self, name), name)) > 0:
                raise InputError(f"{name} must be positive, not {value}")
            self._store(name, value)


class ScaledKernel(SimpleKernel, frozen=True):
    """A kernel of the inputs in `active_dims`, or of all, each divided by its lengthscale."""

    lengthscales: Numbers
    if TYPE_CHECKING:

        @property
        def active_dims(self) -> Numbers | None: ...  # each subclass has it as its last field

    def __post_init__(self) -> None:
        super().__post_init__()
        self._store_sizes("lengthscales")
        if 0 in self.lengthscales:
            raise InputError(f"lengthscales must be positive, not {list(self.lengthscales)}")
        if self.active_dims is not None:
            self._store("active_dims", columns(self.active_dims))

    def degree_in(self, column: int) -> float:
        return math.inf if self.active_dims is None or column in self.active_dims else 0

    def _active(self, count: int) -> list[int]:
        active = list(range(count) if self.active_dims is None else self.active_dims)
        if max(active) >= count:
            raise InputError(f"active_dims names input {max(active)}, but there are only {count}")
        return active

    def _lengths(self, count: int) -> tuple[Array, Array]:
        """For each input, 1 if it is active and otherwise 0, and its lengthscale."""
        active = self._active(count)
        is_active, lengths = np.zeros(count), np.ones(count)
        is_active[active] = 1
        lengths[active] = one_each(self.lengthscales, "lengthscales", len(active), "input")
        return is_active, lengths

    def _float_rates(self, count: int) -> Array:
        is_active, lengths = self._lengths(count)
        return is_active / lengths

    def _rates(self, count: int, arithmetic: Arithmetic) -> Ball:
        """1 / lengthscale for each input, or zero where it is not active, as a column."""
        is_active, lengths = self._lengths(count)
        return (arithmetic.exact(is_active) / lengths)[:, None]

    def _described(self, name: str) -> str:
        lengthscales = ", ".join(f"{each:.4g}" for each in self.lengthscales)
        where = "" if self.active_dims is None else f", on inputs {list(self.active_dims)}"
        return f"{name}(variance {self.variance:.4g}, lengthscales {lengthscales}{where})"


def columns(values: Numbers) -> tuple[int, ...]:
    """Distinct positions of inputs."""
    given = finite_vector(values, "active_dims").tolist()
    if not all(0 <= each == int(each) for each in given) or len(set(given)) < len(given):
        raise InputError(f"active_dims must be distinct positions from 0 up, not {given}")
    return tuple(map(int, given))


class JetSections(Sections):
    """From a kernel's own `jets`."""

    def __init__(self, kernel: Kernel, sites: Array, arithmetic: Arithmetic) -> None:
        self._kernel, self._sites, self._arithmetic = kernel, sites, arithmetic

    def values(self, points: Array) -> Ball:
        return self.jets(points, 0)[:, 0].transpose()

    def jets(self, points: Array, order: int) -> Ball:
        return self._arithmetic.concatenate(list(self._blocks(points, order)), 1).transpose(1, 0, 2)

    def series(self, weights: Array, order: int) -> Series:
        def at(points: Array) -> Ball:
            return self._arithmetic.concatenate(
                [jets @ weights for jets in self._blocks(points, order)], 1
            )

        return at

    def _blocks(self, points: Array, order: int) -> Iterator[Ball]:
        size = 1 + _JET_ENTRIES // len(self._sites)
        for start in range(0, len(points), size):
            yield self._kernel.jets(
                points[start : start + size], self._sites, order, self._arithmetic
            )
