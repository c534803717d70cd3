"""Kernels that depend on the scaled distance r alone: variance * profile(r^2).

Each is a mixture of Gaussians exp(-t r^2 / 2), and the j-th moment of t is (-2)^j times the
profile's j-th derivative at zero. So the j-th derivative of k_x along a step of length r has the
squared norm variance * (2j - 1)!! * E t^j * r^(2j).
"""

import math
from functools import cache, lru_cache
from typing import Any

import numpy as np
from scipy.spatial.distance import cdist

from gpverify.arithmetic import ArbBall, Arithmetic, Ball, Boxes, FloatBall, Monomials
from gpverify.arrays import Array
from gpverify.kernels.bases import Sections
from gpverify.kernels.gaussian_bases import jet_correlations
from gpverify.kernels.kernel import JetSections, Kernel, ScaledKernel

_BLOCK_ENTRIES = 2**15  # matrices are filled in blocks that stay in the cache


class RadialKernel(ScaledKernel, frozen=True):
    @property
    def derivatives(self) -> float:
        """How many derivatives k_x has in the RKHS."""
        return math.inf

    def _profile(self, squared: Any, order: int) -> list[Any]:
        """The profile and its derivatives in r^2, for a ball or for plain floats."""
        raise NotImplementedError

    def _roughest(self, reach: Ball, derivatives_taken: int) -> Ball:
        """For unit variance, the remainder after the last degree that exists."""
        raise NotImplementedError

    def __call__(self, first: Array, second: Array) -> Array:
        origin, rates = second[0], self._float_rates(second.shape[1])  # shifting first rounds less
        rows, columns = (first - origin) * rates, (second - origin) * rates
        matrix, size = np.empty((len(first), len(second))), 1 + _BLOCK_ENTRIES // len(second)
        for block in (slice(start, start + size) for start in range(0, len(first), size)):
            squared = cdist(rows[block], columns, "sqeuclidean", out=matrix[block])
            profile = self._profile(np.minimum(squared, 1e300, out=squared), 0)[0]
            np.multiply(profile, self.variance, out=squared)
        return matrix

    def toward(self, point: Array, sites: Array, rates: Array) -> Array:
        """k(point, site) for each column of `sites`, given `roughness` as a column.

        The differences are taken first, so r^2 has a small relative error. As r^2 times the
        profile's slope is at most 1, each result is within a few ulps of the variance.
        """
        gaps = (sites - point[:, None]) * rates
        values: Array = self._profile(np.einsum("ij,ij->j", gaps, gaps), 0)[0]
        return values * self.variance

    def sections(self, sites: Array, arithmetic: Arithmetic) -> Sections:
        kind = _FloatSections if arithmetic is FloatBall else JetSections
        return kind(self, sites, arithmetic)

    def roughness(self, count: int) -> Array:
        return self._float_rates(count)

    def falloff(self, offsets: Ball) -> Ball:
        scaled = offsets.transpose() * self._rates(offsets.shape[1], type(offsets))
        profile: Ball = self._profile(scaled.inner(scaled), 0)[0]
        return profile * self.variance

    def jets(self, points: Array, sites: Array, order: int, arithmetic: Arithmetic) -> Ball:
        """With d = x - site: D^a / a! sums profile^(|a| - |b|) (2 d)^(a - 2b) / ((a - 2b)! b!)."""
        count, smooth = points.shape[1], int(min(order, self.derivatives))
        rates, origin = self._rates(count, arithmetic), sites[0][:, None]
        ends = [(arithmetic.exact(each.T) - origin) * rates for each in (points, sites)]
        gaps = ends[0][:, :, None] - ends[1][:, None]
        profile: list[Ball] = self._profile(gaps.inner(gaps), smooth)
        if not order:
            return arithmetic.stack(profile) * self.variance
        orders = Monomials.up_to(count, order)
        powers = gaps.monomials(Monomials.up_to(count, smooth))
        terms, (numerators, denominators) = _chain_rule(count, order, smooth)
        products = [profile[k] * powers[m] if m else profile[k] for k, m in terms]
        factors: Ball = rates.monomials(orders) * self.variance * numerators / denominators
        return (factors @ arithmetic.stack(products).reshape(len(terms), -1)).reshape(
            -1, *gaps.shape[1:]
        )

    def jet_covariance(self, points: Array, order: int, arithmetic: Arithmetic) -> Ball:
        degrees = Monomials.up_to(points.shape[1], order).degrees
        exists = (np.maximum.outer(degrees, degrees) <= self.derivatives).astype(float)
        moments = self._moments(order, arithmetic)[
            np.add.outer(degrees, degrees) // 2 * exists.astype(int)
        ]
        matrix = (
            jet_correlations(self._rates(points.shape[1], arithmetic), order) * moments * exists
        )
        return (matrix * self.variance)[None][np.zeros(len(points), dtype=np.intp)]

    def growth(self, boxes: Boxes, degree: int, arithmetic: Arithmetic) -> Ball:
        return self._growth(boxes, degree, 0, arithmetic)

    def slope_growth(self, boxes: Boxes, degree: int, arithmetic: Arithmetic) -> Ball:
        """By Hölder's inequality, a further derivative costs most when it is along the step."""
        rates = self._rates(boxes.dimension, arithmetic)
        return self._growth(boxes, degree, 1, arithmetic)[:, None] * rates

    def _growth(self, boxes: Boxes, degree: int, taken: int, arithmetic: Arithmetic) -> Ball:
        steps = self._rates(boxes.dimension, arithmetic) * boxes.radii.T
        reach, smooth = steps.inner(steps).sqrt(), int(min(degree, self.derivatives - taken))
        rows = reach[None].monomials(Monomials.up_to(1, smooth)) * _term_sizes(self, smooth, taken)
        if smooth == degree:
            return rows
        rest = self._roughest(reach, taken) * _term_sizes(self, 0, 0)
        return rows.concatenate([rows, *[rest] * (degree - smooth)])

    def _moments(self, order: int, arithmetic: Arithmetic) -> Ball:
        """E t^j, up to the order or to the last that is finite."""
        smooth = int(min(order, self.derivatives))
        at_zero = arithmetic.stack(self._profile(arithmetic.exact(np.zeros(1)), smooth))[:, 0]
        return at_zero * (-2.0) ** np.arange(smooth + 1)


class _FloatSections(JetSections):
    """Takes the values from plain floats, which is several times faster than a ball for each step.

    Let R bound the scaled distance of any point from the first site. Shifting and scaling move r
    by at most 2 R ulp, and the differences and their squares by (inputs + 5) r ulp / 4. The
    profile's slope, and r times it, are below 1. Its own steps add less than 12 ulp.
    """

    def __init__(self, kernel: Kernel, sites: Array, arithmetic: Arithmetic) -> None:
        super().__init__(kernel, sites, arithmetic)
        self._rates = kernel.roughness(sites.shape[1])
        self._own_reach = self._reach(sites)

    def values(self, points: Array) -> Ball:
        ulps = 3 * np.maximum(self._own_reach, self._reach(points)) + points.shape[1] + 16
        error = (
            FloatBall.exact(self._kernel.diagonal(self._sites[:1])) * (ulps * 2.0**-52)
        ).upper()
        matrix = self._kernel(points, self._sites).T
        return FloatBall(matrix, np.broadcast_to(error, matrix.shape))

    def _reach(self, points: Array) -> Array:
        return np.asarray(
            np.linalg.norm((points - self._sites[0]) * self._rates, axis=1).max(initial=0)
        )


@lru_cache(maxsize=256)
def _term_sizes(kernel: RadialKernel, degree: int, taken: int) -> Array:
    """sqrt(variance (2i - 1)!! E t^i) / j! with i = j + taken, rounded up, as a column."""
    pairings = np.array([math.prod(range(1, 2 * (j + taken), 2)) for j in range(degree + 1)], float)
    with ArbBall.active():
        squares = kernel._moments(degree + taken, ArbBall)[taken:] * pairings * kernel.variance
        return (squares.sqrt() / Monomials.up_to(1, degree).factorials).upper()[:, None]


@cache
def _chain_rule(count: int, order: int, smooth: int) -> tuple[list[tuple[int, int]], Array]:
    """Products of a profile's derivative and a power of d, and their exact factors in each jet."""
    orders, powers = Monomials.up_to(count, order), Monomials.up_to(count, smooth)
    terms, factors = [], []
    for pairs in Monomials.up_to(count, smooth // 2).exponents:
        for position, power in enumerate(powers.exponents):
            if (degree := power.sum()) + 2 * pairs.sum() <= smooth:
                terms.append((int(degree + pairs.sum()), position))
                is_target = (orders.exponents == power + 2 * pairs).all(1)
                divisor = math.prod(map(math.factorial, [*power, *pairs]))
                factors.append([is_target * 2.0**degree, np.full(len(orders), divisor)])
    return terms, np.transpose(factors, (1, 2, 0))
