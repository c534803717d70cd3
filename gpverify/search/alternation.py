"""A polynomial V for polynomial dynamics, by alternating between V and its multiplier.

The condition is that -change - margin * V - L (1 - V) is a sum of squares, for a sum of squares L.
It is linear in L for a fixed V, and in V for a fixed L. The alternation stalls far from the
basin's edge if it starts small, so it also starts from a V that is fitted to samples of the basin.
"""

import time
from collections.abc import Iterable
from typing import Any

import numpy as np

from gpverify.arithmetic import Monomials
from gpverify.arrays import Array
from gpverify.claims.squares import change_along
from gpverify.lyapunov import Polynomial
from gpverify.search.gram_programs import Square, Terms, between, coefficients, terms_of, times
from gpverify.search.landscape import Landscape
from gpverify.search.solvers import solved

_MARGIN = 0.02  # of the linear rate
_MOST_ROUNDS, _FITTED_SAMPLES = 60, 800
_FIRST_LEVELS = (0.99, 0.96, 0.92, 0.85, *0.7 ** np.arange(1, 12))


def change_matrix(
    frame: Polynomial, motion: list[Any], is_discrete: bool
) -> tuple[Array, Monomials]:
    """From V's coefficients of degree 2 and more to those of its change, and the latter's space."""
    units = np.eye(len(frame.basis))[frame.dimension + 1 :]
    changes = [
        terms_of(change_along(with_coefficients(frame, unit), motion, is_discrete))
        for unit in units
    ]
    top = max(frame.degree + 4, *(sum(exponent) for each in changes for exponent in each))
    space = Monomials.up_to(frame.dimension, top + top % 2)
    return np.column_stack([coefficients(each, space) for each in changes]), space


def with_coefficients(frame: Polynomial, values: Array) -> Polynomial:
    """The last coefficients, after zeros."""
    padded = np.r_[np.zeros(len(frame.basis) - len(values)), values]
    return Polynomial(frame.degree, padded, frame.centre, frame.scales)


def alternated(
    landscape: Landscape, frame: Polynomial, motion: list[Any], deadline: float
) -> Polynomial | None:
    """`frame` gives the degree and the coordinates. `motion` must vanish at its centre."""
    steps = _Steps(landscape, frame, motion)
    starts = [each for each in (steps.fitted(), steps.quadratic()) if each is not None]
    best, best_share = None, 0.0
    for values in starts:
        shares: list[float] = []
        while len(shares) < _MOST_ROUNDS and time.monotonic() < deadline and best_share < 0.97:
            if (found := steps.multiplier(values, (1.0,) if shares else _FIRST_LEVELS)) is None:
                break
            values, multiplier = found
            shares.append(float(steps.share(values)))
            if shares[-1] > best_share:
                best, best_share = values, shares[-1]
            if len(shares) > 3 and shares[-1] < 1.002 * shares[-3]:
                break
            values = steps.larger(values, multiplier)
        if best_share > 0.8:
            break
    return None if best is None else with_coefficients(frame, best)


class _Steps:
    """Each takes or gives V's coefficients of degree 2 and more."""

    def __init__(self, landscape: Landscape, frame: Polynomial, motion: list[Any]) -> None:
        self._landscape, self._frame, count = landscape, frame, frame.dimension
        changes, space = change_matrix(frame, motion, landscape.task.system.is_discrete)
        self._space, self._one = space, {(0,) * count: 1.0}
        self._exponents = frame.basis.exponents[count + 1 :]
        self._as_polynomial = times(self._one, self._exponents, space)
        self._falling = -changes / landscape.rate - _MARGIN * self._as_polynomial.toarray()
        self._main, self._positive, self._multiplier = (
            Square(between(count, 1, degree // 2))
            for degree in (space.degree, frame.degree, space.degree - frame.degree)
        )
        filling = slice(landscape.volume_samples)
        self._basin = self._rows(landscape.points[filling][landscape.in_basin[filling]])

    def share(self, values: Array) -> Array:
        """Of the basin, below the level 1."""
        return np.asarray((self._basin @ values < 1).mean(0))

    def quadratic(self) -> Array:
        """The linearisation's function, with a little of the top degree."""
        home, points = self._landscape.home, self._landscape.points
        near = points[home(points) < self._landscape.home_gap.outer]
        values = np.linalg.lstsq(self._rows(near), home(near) / self._landscape.home_gap.outer)[0]
        is_top = self._exponents.max(1) == self._frame.degree
        return np.asarray(values * (self._exponents.sum(1) == 2) + 1e-2 * is_top)

    def fitted(self) -> Array | None:
        """A sum of squares that falls at samples of the basin, and is at least 1 outside it."""
        import cvxpy  # slow to import

        landscape, centre = self._landscape, self._frame.minimum
        inside = _thinned(landscape.points[landscape.in_basin & ~landscape.near_the_edge()])
        faces = landscape.points[landscape.on_face]
        beyond = [centre + factor * (faces - centre) for factor in (1, 1.2, 1.5, 2)]
        edge = landscape.points[landscape.beside(landscape.in_basin)]
        outside = np.vstack([_thinned(edge), _thinned(np.vstack(beyond))])
        unknown, scaled = cvxpy.Variable(len(self._exponents)), self._scaled(inside)
        falls = self._space.evaluate(scaled).T @ self._falling
        conditions = [
            falls / (scaled**2).sum(0)[:, None] @ unknown >= 0.05,
            self._rows(outside) @ unknown >= 1,
            self._is_positive(unknown),
        ]
        if not solved(cvxpy.Problem(cvxpy.Minimize(self._basin.mean(0) @ unknown), conditions)):
            return None
        return np.asarray(unknown.value / (self._rows(outside) @ unknown.value).min())

    def multiplier(self, values: Array, levels: Iterable[float]) -> tuple[Array, Terms] | None:
        """V over the first level that has one. It is from deep inside the feasible set."""
        import cvxpy  # slow to import

        for scaled in (values / level for level in levels):
            room, monomials = cvxpy.Variable(), map(tuple, self._exponents.tolist())
            below = self._one | dict(zip(monomials, (-scaled).tolist(), strict=True))
            total = self._main.times(self._one, self._space, room)
            identity = total + self._multiplier.times(below, self._space) == self._falling @ scaled
            program = cvxpy.Problem(cvxpy.Maximize(room), [identity, room <= 1])
            if solved(program) and room.value > -1e-7:
                return scaled, self._multiplier.terms()
        return None

    def larger(self, values: Array, multiplier: Terms) -> Array:
        """Ask V to fall by a third near its edge. A linear cost trades one side for another."""
        import cvxpy  # slow to import

        landscape, space, unknown = self._landscape, self._space, cvxpy.Variable(len(values))
        product = times(multiplier, self._exponents, space) @ unknown
        rest = self._falling @ unknown - coefficients(multiplier, space) + product
        conditions = [self._main.times(self._one, space, 1e-6) == rest, self._is_positive(unknown)]
        if len(
            walls := landscape.points[landscape.beside(landscape.in_basin) & landscape.is_barred]
        ):
            conditions.append(self._rows(_thinned(walls)) @ unknown >= 1)
        weights = np.exp(-abs(self._basin @ values - 1) * 10) + 1e-9
        spread = np.linalg.qr(np.sqrt(weights / weights.sum())[:, None] * self._basin, mode="r")
        cost = cvxpy.norm(spread @ (unknown - 2 / 3 * values))
        if len(wanted := landscape.task.constraints.must_contain):
            cost = cost + cvxpy.sum(cvxpy.pos(self._rows(wanted) @ unknown - 0.95))
        if not solved(cvxpy.Problem(cvxpy.Minimize(cost), conditions)):
            return values
        # All of these are feasible, and none is on the edge of what is.
        steps = values + np.outer(np.linspace(0.9, 0.1, 9), np.array(unknown.value) - values)
        return np.asarray(steps[self.share(steps.T).argmax()])

    def _is_positive(self, unknown: Any) -> Any:
        return self._positive.times(self._one, self._space, 1e-3) == self._as_polynomial @ unknown

    def _scaled(self, points: Array) -> Array:
        return np.asarray(((points - self._frame.minimum) / self._frame.scales).T)

    def _rows(self, points: Array) -> Array:
        return self._frame.basis.evaluate(self._scaled(points))[self._frame.dimension + 1 :].T


def _thinned(points: Array) -> Array:
    return np.random.default_rng(0).permutation(points)[:_FITTED_SAMPLES]
