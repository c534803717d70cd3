"""Functions that are positive definite and radially unbounded by their form."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from flint import fmpq, fmpq_mpoly_ctx
from numpy.typing import ArrayLike

from gpverify.arithmetic import Monomials
from gpverify.arithmetic.matrices import rational
from gpverify.arrays import Array, finite_vector, points_in
from gpverify.errors import InputError
from gpverify.lyapunov.quadratic import Quadratic
from gpverify.records import Numbers, Record

MOST_MONOMIALS, HIGHEST_DEGREE = 60, 8


class SquareSum(Record, frozen=True):
    """V(x) = base(x) + sum_i (squares_i . m)^2 + sum_i max(0, ramps_i . m)^2.

    m holds the monomials of degrees 1 to `degree` in z = (x - base.centre) / scales. So V is zero
    at the centre, and nowhere below the positive definite `base`. Every sum of squares above a
    quadratic has this form, and so has a weighted sum of asymmetric quadratic functions.
    """

    base: Quadratic
    scales: Numbers
    degree: int = 1
    squares: tuple[Numbers, ...] = ()
    ramps: tuple[Numbers, ...] = ()

    def __post_init__(self) -> None:
        self._store("scales", tuple(finite_vector(self.scales, "scales", self.dimension).tolist()))
        if min(self.scales) <= 0:
            raise InputError("the scales of V must be positive")
        rows = len(self.squares) + len(self.ramps)
        if not is_within_limits(self.dimension, self.degree) or rows > MOST_MONOMIALS:
            raise InputError(
                f"V may have {MOST_MONOMIALS} squares, of polynomials with degree 1 to "
                f"{HIGHEST_DEGREE} and {MOST_MONOMIALS} terms"
            )
        for name in ("squares", "ramps"):
            given = [finite_vector(row, name, len(self.basis) - 1) for row in getattr(self, name)]
            self._store(name, tuple(tuple(row.tolist()) for row in given))

    @property
    def centre(self) -> Array:
        return self.base.minimum

    @property
    def dimension(self) -> int:
        return self.base.dimension

    @property
    def basis(self) -> Monomials:
        """The constant, and then m."""
        return Monomials.up_to(self.dimension, self.degree)

    def __call__(self, points: ArrayLike) -> Array:
        """V in plain floats."""
        rows = points_in(points, self.dimension)
        terms = self._rows @ self.basis.evaluate(((rows - self.centre) / self.scales).T)[1:]
        terms[len(self.squares) :] = np.maximum(terms[len(self.squares) :], 0)
        return np.asarray(self.base(rows) + (terms**2).sum(0))

    def formula(self, states: Sequence[str]) -> str:
        more = [f"{len(self.squares)} stored squares"] * bool(self.squares)
        more += [f"{len(self.ramps)} stored one-sided squares"] * bool(self.ramps)
        added = f", plus {' and '.join(more)} of polynomials of degree {self.degree}" * bool(more)
        return self.base.formula(states) + added

    def exactly(self, point: Array) -> fmpq:
        """V at a point, as a rational."""
        scaled = self._scaled(point)
        value: fmpq = self.polynomial(*scaled)
        return value + sum(max(ramp(*scaled), 0) ** 2 for ramp in self.ramp_polynomials)

    def expected(self, point: Array, variances: Array) -> fmpq:
        """The mean of V at the point plus independent normal noise, as a rational."""
        if self.ramps:
            raise InputError("the mean of V under noise needs a polynomial V")
        value: fmpq = self.expectation(*self._scaled(point), *map(rational, variances))
        return value

    @cached_property
    def expectation(self) -> Any:
        """That mean, without the ramps, as a polynomial in z and then the variances v.

        Since E w^(2k) = (2k)! / (2^k k!), it is V under exp(v_j / 2 d^2/dx_j^2) for each axis j.
        """
        count = self.dimension
        ring = fmpq_mpoly_ctx.get(("z", 2 * count), "lex")
        total = self.polynomial.compose(*ring.gens()[:count], ctx=ring)
        for axis, scale in enumerate(self.scales):
            term, spread = total, ring.gens()[count + axis] / (2 * rational(scale) ** 2)
            for order in range(1, self.degree + 1):
                term = term.derivative(axis).derivative(axis) * spread / order
                total = total + term
        return total

    @cached_property
    def polynomial(self) -> Any:
        """V without the ramps, as an exact polynomial in z."""
        offsets = [z * rational(s) for z, s in zip(self._ring.gens(), self.scales, strict=True)]
        total = sum(
            rational(entry) * first * second
            for row, first in zip(self.base.matrix, offsets, strict=True)
            for entry, second in zip(row, offsets, strict=True)
        )
        return total + sum(self._exact(row) ** 2 for row in self.squares)

    @cached_property
    def ramp_polynomials(self) -> list[Any]:
        return list(map(self._exact, self.ramps))

    def _exact(self, row: Numbers) -> Any:
        terms = zip(list(self.basis.position)[1:], map(rational, row), strict=True)
        return self._ring.from_dict(dict(terms))

    @property
    def _ring(self) -> Any:
        return fmpq_mpoly_ctx.get(("z", self.dimension), "lex")

    @cached_property
    def _rows(self) -> Array:
        return np.reshape(self.squares + self.ramps, (-1, len(self.basis) - 1))

    @cached_property
    def _frame(self) -> list[tuple[fmpq, fmpq]]:
        return [(rational(c), rational(s)) for c, s in zip(self.centre, self.scales, strict=True)]

    def _scaled(self, point: Array) -> list[fmpq]:
        pairs = zip(point.tolist(), self._frame, strict=True)
        return [(rational(x) - centre) / scale for x, (centre, scale) in pairs]


def is_within_limits(dimension: int, degree: int) -> bool:
    return 1 <= degree <= HIGHEST_DEGREE and math.comb(dimension + degree, degree) <= MOST_MONOMIALS
