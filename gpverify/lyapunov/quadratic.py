"""Quadratic Lyapunov functions."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from flint import arb, fmpq_mat
from numpy.typing import ArrayLike

from gpverify.arithmetic import ArbBall, Boxes, TaylorModel
from gpverify.arithmetic.boxes import MOST_AXES, corner_signs
from gpverify.arithmetic.matrices import is_positive_definite, rational, rational_matrix
from gpverify.arrays import Array, finite_array, finite_vector, points_in
from gpverify.digits import listed, rounded_down
from gpverify.errors import InputError
from gpverify.lyapunov.function import LyapunovFunction
from gpverify.records import Numbers

_ASYMMETRY = 1e-9  # what a solver's rounding may leave, relative to the diagonal


class Quadratic(LyapunovFunction, frozen=True, tag="quadratic"):
    """V(x) = (x - centre)' matrix (x - centre), about the origin unless a centre is given.

    The matrix must be symmetric, up to rounding that is averaged out, and positive definite.
    """

    matrix: tuple[tuple[float, ...], ...]
    centre: Numbers | None = None

    if TYPE_CHECKING:

        def __init__(self, matrix: ArrayLike, centre: ArrayLike | None = None) -> None: ...

    def __post_init__(self) -> None:
        matrix = np.atleast_2d(finite_array(self.matrix, "P"))
        size = len(matrix)
        if matrix.shape != (size, size) or size > MOST_AXES:
            raise InputError(
                f"P must be square with at most {MOST_AXES} rows, but its shape is {matrix.shape}"
            )
        scales = np.sqrt(abs(np.diag(matrix)))
        if (abs(matrix - matrix.T) > _ASYMMETRY * np.outer(scales, scales)).any():
            raise InputError("P must be symmetric")
        matrix = np.where(matrix == matrix.T, matrix, matrix / 2 + matrix.T / 2)
        if not is_positive_definite(matrix):
            least = np.linalg.eigvalsh(matrix)[0]
            raise InputError(f"P must be positive definite; its least eigenvalue is {least:.3g}")
        centre = (
            np.zeros(size) if self.centre is None else finite_vector(self.centre, "centre", size)
        )
        self._store("matrix", tuple(map(tuple, matrix.tolist())))
        self._store("centre", tuple(centre.tolist()))

    @cached_property
    def P(self) -> Array:
        """The matrix as an array."""
        return finite_array(self.matrix, "P")

    def __call__(self, points: ArrayLike) -> Array:
        """V in plain floats."""
        offsets = points_in(points, self.dimension) - self.minimum
        return np.asarray((offsets @ self.P * offsets).sum(1))

    def slopes(self, points: Array) -> Array:
        return np.asarray(2 * (points - self.minimum) @ self.P)

    def formula(self, states: Sequence[str]) -> str:
        """V in words, with every digit."""
        return (
            f"(x - c)' P (x - c), with x = ({', '.join(states)}), P = {self.rows()} "
            f"and c = ({listed(self.minimum)})"
        )

    def rows(self) -> str:
        return "[[" + "], [".join(map(listed, self.matrix)) + "]]"

    def value(self, state: TaylorModel) -> TaylorModel:
        offset = state - self.minimum[:, None]
        return offset.dot(self.P @ offset)

    def gradient(self, state: TaylorModel) -> TaylorModel:
        return (2 * self.P) @ (state - self.minimum[:, None])

    def changes(
        self, state: TaylorModel, step: TaylorModel, width: TaylorModel | None
    ) -> TaylorModel:
        """V(x + s + d) - V(x) = s' (g + P s) + d' (g + 2 P s) + d' P d, with g = grad V(x).

        That is convex in d, so the worst d is a corner: the cases are its sign patterns.
        """
        push = self.P @ step
        halfway = self.gradient(state) + push
        nominal = step.dot(halfway)[None]
        if width is None:
            return nominal
        signs = corner_signs(self.dimension)
        rows, columns = np.triu_indices(self.dimension)
        pairs = signs[:, rows] * signs[:, columns] * (self.P + np.triu(self.P, 1))[rows, columns]
        return nominal + signs @ (width * (halfway + push)) + pairs @ (width[rows] * width[columns])

    def lies_within(self, level: float, box: Boxes) -> bool:
        """|x_j - centre_j| reaches sqrt(level * (P^-1)_jj). Decided in exact rationals."""
        for axis, (low, high) in enumerate(box.intervals()):
            centre = rational(self.minimum[axis])
            room = min(centre - rational(low), rational(high) - centre)
            if room < 0 or room**2 < self._inverse[axis, axis] * rational(level):
                return False
        return True

    def extent(self, level: float) -> Boxes:
        """A box that holds every x with V(x) <= level."""
        with ArbBall.active():
            diagonal = ArbBall([[arb(self._inverse[j, j]) for j in range(self.dimension)]])
            reach = (diagonal * level).sqrt()
            return Boxes((self.minimum - reach).lower(), (self.minimum + reach).upper())

    @cached_property
    def least_eigenvalue(self) -> float:
        """A lower bound, of three digits. The inverse's trace gives one that always holds."""
        likely = rounded_down(0.9999 * np.linalg.eigvalsh(self.P)[0], 3)
        shift = rational_matrix(likely * np.eye(self.dimension))
        if likely > 0 and is_positive_definite(rational_matrix(self.P) - shift):
            return likely
        trace = sum(self._inverse[axis, axis] for axis in range(self.dimension))
        return rounded_down(ArbBall(1 / arb(trace)).lower().item(), 3)

    @cached_property
    def _inverse(self) -> fmpq_mat:
        return rational_matrix(self.P).inv()

    def volume(self, level: float) -> float:
        """Of {V <= level}, in plain floats."""
        half, scale = self.dimension / 2, np.exp(-np.linalg.slogdet(self.P)[1] / 2)
        return float((math.pi * level) ** half / math.gamma(half + 1) * scale)

    def outermost(self, level: float) -> Array:
        """Points with V just below the level that lie near each face of the extent. A hint."""
        inverse = np.linalg.inv(self.P)
        offsets = inverse * np.sqrt(level * (1 - 1e-9) / np.diag(inverse))[:, None]
        return np.asarray(self.minimum + np.vstack([offsets, -offsets]))
