"""Proposals for a step: the point nearest to the wanted one at which V is low enough."""

import math
from collections.abc import Iterator

import numpy as np
from flint import arb
from scipy.linalg.lapack import dposv

from gpverify.arithmetic import Monomials
from gpverify.arrays import Array
from gpverify.lyapunov import SquareSum

_ROUNDS = 12
_INSIDE = 1e-5  # the search aims this far below the level, so that rounding does not matter
_SETTLED = 1e-2  # it ends when a move is this share of the correction
_SHARES = 1 - np.r_[np.geomspace(1e-3, 0.5, 24), 1 - np.geomspace(0.4, 1e-3, 12)]


class Corrector:
    """V in plain floats, or its mean under noise, with its gradient and its Hessian."""

    def __init__(self, well: SquareSum, is_noisy: bool) -> None:
        count = self._count = well.dimension
        self._centre, self._rates = well.centre, 1 / np.array(well.scales)
        basis = Monomials.up_to(count, 2 * well.degree)
        self._exponents = basis.exponents.astype(float)
        parts = [well.expectation if is_noisy else well.polynomial, *well.ramp_polynomials]
        noises = sorted({powers[count:] for part in parts for powers in part.monoms()})
        coefficients = np.zeros((len(noises), len(parts), len(basis)))
        for index, part in enumerate(parts):
            for powers, value in part.terms():
                place = basis.position[tuple(map(int, powers[:count]))]
                coefficients[noises.index(powers[count:]), index, place] = float(arb(value))
        self._noise_powers = np.array(noises, dtype=float)
        slopes = [self._derivative(basis, coefficients, axis) for axis in range(count)]
        bends = [self._derivative(basis, each, axis) for each in slopes for axis in range(count)]
        self._tables = np.stack([coefficients, *slopes, *bends], 2)
        self._identity = np.eye(count)

    def proposals(self, wanted: Array, level: float, variances: Array | None) -> Iterator[Array]:
        """The wanted point, then the nearest that Newton's method finds, then ever safer ones."""
        table = self._tables[0]
        if variances is not None:
            table = np.tensordot((variances**self._noise_powers).prod(1), self._tables, 1)
        jet = self._jet(table, wanted)
        if not jet[0] > level * (1 + _INSIDE):
            yield wanted
        aim = level * (1 - _INSIDE)
        if (nearest := self._descend(table, wanted, wanted, jet, aim)) is not None:
            yield nearest
        ray = self._centre + _SHARES[:, None] * (wanted - self._centre)
        terms = self._monomials(ray[:, None]) @ table[:, 0].T
        for point in ray[terms[:, 0] + (np.maximum(terms[:, 1:], 0) ** 2).sum(1) <= aim]:
            better = self._descend(table, wanted, point, self._jet(table, point), aim)
            if better is not None and math.dist(better, wanted) < math.dist(point, wanted):
                yield better
            yield point

    def _descend(
        self, table: Array, wanted: Array, point: Array, jet: tuple[float, Array, Array], aim: float
    ) -> Array | None:
        """Newton's method on y - wanted + multiplier grad V(y) = 0 and V(y) = aim.

        The last rounds only restore V, so that an unsettled search still ends below the level.
        """
        multiplier, is_settled = 0.0, False
        for spent in range(_ROUNDS):
            value, slope, bend = jet
            if not value > 0:
                return None
            is_settled = is_settled or spent > _ROUNDS - 5
            if is_settled and abs(value - aim) <= _INSIDE * aim / 2:
                return point
            pull, push = 0 * slope if is_settled else wanted - point, slope
            if multiplier > 0 and not is_settled:
                matrix = self._identity + multiplier * bend
                _, solved, is_indefinite = dposv(matrix, np.array([pull, push]).T)
                pull, push = (pull, push) if is_indefinite else solved.T
            if not (steepness := float(slope @ push)) > 0:
                return None
            gap = 2 * (value - math.sqrt(value) * math.sqrt(aim))  # exact along a quadratic's ray
            multiplier = (gap + float(slope @ pull)) / steepness
            moved = point + pull - multiplier * push
            distance = math.dist(moved, point)
            is_settled |= distance < _SETTLED * math.dist(moved, wanted)
            point, jet = moved, self._jet(table, moved)
        return None

    def _jet(self, table: Array, point: Array) -> tuple[float, Array, Array]:
        rows, count = table @ self._monomials(point), self._count
        total = rows[0]
        for ramp in rows[1:]:
            if ramp[0] > 0:
                slope = ramp[1 : 1 + count]
                total += 2 * ramp[0] * ramp
                total[0] -= ramp[0] ** 2
                total[1 + count :] += 2 * (slope[:, None] * slope).ravel()
        return float(total[0]), total[1 : 1 + count], total[1 + count :].reshape(count, count)

    def _monomials(self, points: Array) -> Array:
        powers = ((points - self._centre) * self._rates) ** self._exponents
        return np.asarray(np.multiply.reduce(powers, -1))

    def _derivative(self, basis: Monomials, coefficients: Array, axis: int) -> Array:
        raised = basis.exponents + np.eye(self._count, dtype=np.intp)[axis]
        places = basis.find(raised)
        factors = (places >= 0) * raised[:, axis] * self._rates[axis]
        return np.asarray(coefficients[..., places] * factors)
