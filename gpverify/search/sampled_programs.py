"""Polynomial and quadratic functions from convex programs over samples.

V must decrease at chosen samples of the basin, and be at least 1 where its region must end. Any
other sample may do either. Of such functions, the one that is lowest on the chosen samples has
the largest region below 1. Constraints are added as they are violated, so few are ever solved for.
"""

import time
from functools import partial
from typing import Any

import numpy as np

from gpverify.arithmetic import Monomials
from gpverify.arrays import Array, Indices, Mask
from gpverify.digits import to_resolution
from gpverify.errors import InputError
from gpverify.lyapunov import AnyLyapunov, Polynomial, Quadratic
from gpverify.search.landscape import Landscape
from gpverify.search.linear import shortened
from gpverify.search.solvers import GrowingProgram, solved
from gpverify.search.task import Candidate

# How fast V must fall, as a share of the linear rate. Tight fits cost more boxes as states grow.
_MARGINS = {1: 0.01, 2: 0.01, 3: 0.05}
_CENTRAL_MARGIN = 0.3  # costs little volume, and keeps the change clear of rounding
_FLAT = 0.98  # V must fall faster if keeping clear of its top level leaves less of the region
_SHARES_OF_THE_REST = (1, 0.97, 0.8, 0.5, 0.25, 0.1, 0.03, 0.01)
_ADDED_AT_ONCE, _SEEDS, _MOST_PASSES, _TOLERANCE = 400, 1200, 25, 1e-3


def improved(
    landscape: Landscape, start: AnyLyapunov, degree: int, deadline: float
) -> Candidate | None:
    """The best function of this degree that is found. Degree 2 gives a `Quadratic`."""
    program, best = _Program(landscape, degree), None
    guide, shares = start, list(_SHARES_OF_THE_REST[4 * (degree == 2) :])
    while shares and time.monotonic() < deadline:
        if (judged := landscape.judged(guide)) is None:  # anew, since samples are added
            break
        current, inside = judged
        if best and current.volume > 0.997 * landscape.basin_volume:
            break
        rest = np.flatnonzero(landscape.in_basin & ~inside)
        rest = rest[np.argsort(current.lyapunov(landscape.points[rest]))]
        chosen = inside & landscape.in_basin
        chosen[rest[: round(shares[0] * len(rest))]] = True
        function = program.solve(chosen, current if best else None, deadline)
        judged = None if function is None else landscape.judged(function)
        gain = 0.0 if judged is None else judged[0].volume / max(current.volume, 1e-300)
        if judged is not None and (best is None or gain > 1):
            best = judged[0]
        if judged is not None and gain > 1:
            guide = judged[0].lyapunov
        is_flat = judged and judged[0].volume < _FLAT * landscape.volume(judged[1])
        if is_flat and program.margin < _CENTRAL_MARGIN / 3:
            program.margin *= 3
        elif gain < 1.002:
            shares = shares[1:] if gain < 0.98 else shares[2:3]
    return best


class _Program:
    """The unknowns are V's coefficients of degree 2 and more, in a basis that suits the samples."""

    def __init__(self, landscape: Landscape, degree: int) -> None:
        self._landscape, self._degree = landscape, degree
        self.margin = _MARGINS.get(landscape.box.dimension, 0.15)
        system, home = landscape.task.system, landscape.home
        self._basis, self._first = Monomials.up_to(system.dimension, degree), system.dimension + 1
        basin = landscape.points[landscape.in_basin]
        reach = abs(basin - home.minimum).max(0)
        self._scales = to_resolution(reach, reach / 100)
        sample = self._values(basin[:: 1 + len(basin) // 4000])
        ridge = 1e-7 * np.eye(sample.shape[1])
        self._whitening = np.linalg.inv(
            np.linalg.qr(np.vstack([sample / len(sample) ** 0.5, ridge]), mode="r")
        )

    def solve(self, chosen: Mask, last: Candidate | None, deadline: float) -> AnyLyapunov | None:
        landscape, random = self._landscape, np.random.default_rng(0)
        self._tabulate()
        asked, ending = chosen & self._is_asked, landscape.beside(chosen)
        walls = ending & (landscape.is_barred | ~landscape.in_basin)
        rows = [self._falling(random.permutation(np.flatnonzero(asked))[:600], landscape.home)]
        rows.append(self._above_one(random.permutation(np.flatnonzero(walls))[:300]))
        wanted = landscape.task.constraints.must_contain
        if len(wanted):
            rows.append(np.column_stack([self._values(wanted), np.full(len(wanted), 0.95)]))
        cost, function = self._weights(chosen, last) @ self._rows, None
        optimum = (
            partial(self._best_quadratic, cost)
            if self._degree == 2
            else partial(self._best_polynomial, GrowingProgram(cost @ self._whitening, 30.0))
        )
        for _ in range(_MOST_PASSES):
            if (found := optimum(np.vstack(rows))) is None:
                return function
            function, values = found, found(landscape.points)
            excess = landscape.changes(function) / (landscape.rate * self._sizes) + self._margin
            is_slow = excess > self._margin / 4
            too_low = np.where(walls | (ending & is_slow), 1 - values, 0)
            falling = _worst(np.where(asked & is_slow, excess, 0))
            low = _worst(too_low - _TOLERANCE)
            if not len(falling) + len(low):
                seeds = _worst(np.where(asked, 1 / (abs(excess) + self._margin), 0), _SEEDS)
                landscape.add(landscape.hidden_rises(function, seeds, values[seeds].max(initial=1)))
                self._tabulate()
                fresh = np.arange(len(asked), len(landscape.points))
                is_inside = landscape.in_basin[fresh]
                asked = np.r_[asked, is_inside & self._is_asked[fresh]]
                ending, walls = np.r_[ending, ~is_inside], np.r_[walls, ~is_inside]
                falling = fresh[asked[fresh]][:_ADDED_AT_ONCE]
                low = fresh[~is_inside & (function(landscape.points[fresh]) < 1 - _TOLERANCE)]
            if not len(falling) + len(low) or time.monotonic() > deadline:
                break
            rows += [self._falling(falling, function), self._above_one(low)]
        return function

    def _tabulate(self) -> None:
        landscape = self._landscape
        self._rows, sizes = self._values(landscape.points), landscape.home(landscape.points)
        filling = slice(landscape.volume_samples)
        typical = np.quantile(sizes[filling][landscape.in_basin[filling]], 0.9)
        self._sizes = np.maximum(sizes / typical, 1e-300)
        central = (self._degree > 2) * _CENTRAL_MARGIN * np.exp(-5 * self._sizes)
        self._margin = np.maximum(central, self.margin)
        # A band leaves a target, in which nothing can be asked.
        least = 3 * landscape.home_gap.inner if landscape.task.band else 1e-6 * sizes.max()
        self._is_asked = sizes > least

    def _weights(self, chosen: Mask, last: Candidate | None) -> Array:
        """Once there is a function, what counts is V near its edge."""
        weights = chosen * (np.arange(len(chosen)) < self._landscape.volume_samples) + 1e-9 * chosen
        if last is not None and self._degree > 2:
            distances = abs(last.lyapunov(self._landscape.points) / last.gap.outer - 1)
            weights = weights * (np.exp(-distances / np.quantile(distances[chosen], 0.1)) + 1e-2)
        return np.asarray(weights / weights.sum())

    def _falling(self, indices: Indices, guide: AnyLyapunov) -> Array:
        """Rows [a, b] for a'c <= b, at the corner of the band that is worst for the guide."""
        landscape = self._landscape
        points, motions = landscape.points[indices], landscape.motions[indices]
        is_discrete = landscape.task.system.is_discrete
        if landscape.widths is not None and len(indices):
            motions = (
                motions
                + np.sign(guide.slopes(points + is_discrete * motions)) * landscape.widths[indices]
            )
        if is_discrete:
            changes = self._values(points + motions) - self._rows[indices]
        else:  # the imaginary part of a tiny complex step is the derivative along it
            changes = self._values(points + 1e-30j * motions).imag * 1e30
        scaled = changes / (landscape.rate * self._sizes[indices, None])
        return np.column_stack([scaled, -self._margin[indices]])

    def _above_one(self, indices: Indices) -> Array:
        return -np.column_stack([self._rows[indices], np.ones(len(indices))])

    def _values(self, points: Any) -> Any:
        scaled = (points - self._landscape.home.minimum) / self._scales
        return self._basis.evaluate(scaled.T)[self._first :].T

    def _best_polynomial(self, program: GrowingProgram, rows: Array) -> Polynomial | None:
        matrix = rows[:, :-1] @ self._whitening
        norms = np.maximum(np.linalg.norm(matrix, axis=1) / 10, 1)
        if (answer := program.optimum(matrix / norms[:, None], rows[:, -1] / norms)) is None:
            return None
        coefficients = np.r_[np.zeros(self._first), self._whitening @ answer]
        return Polynomial(self._degree, coefficients, self._landscape.home.minimum, self._scales)

    def _best_quadratic(self, cost: Array, rows: Array) -> Quadratic | None:
        import cvxpy  # slow to import

        count = len(self._scales)
        matrix, (upper, right) = cvxpy.Variable((count, count), PSD=True), np.triu_indices(count)
        coefficients = cvxpy.multiply(np.where(upper == right, 1, 2), matrix[upper, right])
        constraints = [rows[:, :-1] @ coefficients <= rows[:, -1]]
        if not solved(cvxpy.Problem(cvxpy.Minimize(cost @ coefficients), constraints)):
            return None
        try:
            return Quadratic(
                shortened(np.array(matrix.value) / np.outer(self._scales, self._scales)),
                self._landscape.home.minimum,
            )
        except InputError:  # it is singular
            return None


def _worst(faults: Array, count: int = _ADDED_AT_ONCE) -> Indices:
    """Half of them the largest, and half spread over the others."""
    order = np.argsort(-faults)[: int((faults > 0).sum())]
    half = count // 2
    return np.concatenate([order[:half], order[half :: 1 + len(order) // half]])
