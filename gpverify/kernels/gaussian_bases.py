"""Two bases of the squared-exponential kernel's RKHS: its sections and its Taylor features.

In the scaled coordinates z = (x - origin) / lengthscales, each function of both is
exp(-|z|^2 / 2) g_i(z), and each derivative of a g_i is a multiple of some g_k. So a weighted sum
over the basis is taken first, by one matrix product, and the common Gaussian is expanded after.
"""

import math
import operator
from abc import abstractmethod
from collections.abc import Callable
from functools import cache

import numpy as np

from gpverify.arithmetic import Arithmetic, Ball, Boxes, Monomials
from gpverify.arithmetic.monomials import product_table
from gpverify.arithmetic.taylor import paired
from gpverify.arrays import Array, Indices
from gpverify.kernels.bases import Basis, Features, Sections, Series

HIGHEST_DEGREE = 80


class _GaussianBasis(Basis):
    def __init__(self, rates: Ball, origin: Array) -> None:
        self._rates, self._origin = rates, origin
        self._arithmetic = type(rates)

    @abstractmethod
    def _values(self, scaled: Ball) -> Ball:
        """The basis functions, as (functions, points)."""

    @abstractmethod
    def _derivative_weights(self, weights: Ball, orders: Monomials) -> Ball:
        """For each a, the weights that give D^a of sum_i weights_i g_i."""

    def values(self, points: Array) -> Ball:
        return self._values(self._scaled(points))

    def series(self, weights: Ball | Array, order: int) -> Series:
        hermite = _gaussian_derivatives(len(self._origin), order)
        weights = weights if isinstance(weights, Ball) else self._arithmetic.exact(weights)
        expand = self._leibniz(weights, order, self._values, hermite)
        return lambda points: expand(self._scaled(points))

    def _leibniz(
        self, weights: Ball, order: int, values: Callable[[Ball], Ball], hermite: Array
    ) -> Callable[[Ball], Ball]:
        """From z to the product of two series: that of sum_i weights_i g_i, and the Gaussian's."""
        orders = Monomials.up_to(len(self._origin), order)
        units = _units(self._rates, orders)
        moments, gaussian = self._derivative_weights(weights, orders) * units, units * hermite
        table = product_table(orders.variables, order, order, order)

        def at(scaled: Ball) -> Ball:
            first, second = moments @ values(scaled), gaussian @ scaled.monomials(orders)
            return table.collect @ paired(table, first, second, operator.mul)

        return at

    def _scaled(self, points: Array) -> Ball:
        return (self._arithmetic.exact(points.T) - self._origin[:, None]) * self._rates


class GaussianSections(_GaussianBasis, Sections):
    """The functions k(., x_i), for which g_i(z) is a multiple of exp(z . z_i)."""

    def __init__(self, variance: float, rates: Ball, points: Array) -> None:
        super().__init__(rates, points.mean(0))
        self._sites = self._scaled(points)
        ones = self._arithmetic.exact(np.ones((1, len(points))))
        offsets = self._sites.inner(self._sites)[None] * -0.5
        self._exponents = ones.concatenate([self._sites, offsets, ones]).transpose()
        self._variance = variance

    def _values(self, scaled: Ball) -> Ball:
        ones = self._arithmetic.exact(np.ones((1, scaled.shape[1])))
        factors = ones.concatenate([scaled, ones, scaled.inner(scaled)[None] * -0.5])
        return (self._exponents @ factors).exp() * self._variance

    def jets(self, points: Array, order: int) -> Ball:
        scaled, orders = self._scaled(points), Monomials.up_to(len(self._origin), order)
        powers = (scaled[:, :, None] - self._sites[:, None]).monomials(orders)
        hermite = _units(self._rates, orders) * _gaussian_derivatives(orders.variables, order)
        factors = (hermite @ powers.reshape(len(orders), -1)).reshape(*powers.shape)
        return (factors * self._values(scaled).transpose()).transpose(1, 0, 2)

    def _derivative_weights(self, weights: Ball, orders: Monomials) -> Ball:
        return self._sites.monomials(orders) * weights


class GaussianFeatures(_GaussianBasis, Features):
    """phi_a(z) = sqrt(variance) exp(-|z|^2 / 2) z^a / sqrt(a!), for a downward-closed set of a."""

    def __init__(self, variance: float, rates: Ball, origin: Array, exponents: Monomials) -> None:
        super().__init__(rates, origin)
        self._exponents, self._grown = exponents, exponents.with_children()
        self._norms = (variance * _factorials(exponents, self._arithmetic).reciprocal()).sqrt()
        omitted = exponents.find(self._grown.exponents) < 0
        weights = _factorials(self._grown, self._arithmetic).reciprocal() * variance
        self._tail_weights = np.where(omitted, weights.upper(), 0)
        unit_steps = np.eye(len(origin) + 1, len(origin), -1, dtype=np.intp)  # the first is zero
        self._lowered = self._shifted(-unit_steps)
        powers = np.vstack([np.ones(len(exponents)), exponents.exponents.T])
        if ((self._lowered < 0) & (powers > 0)).any():
            raise ValueError("the features' exponents must be downward closed")
        self._roots = self._arithmetic.exact(powers).sqrt()

    def estimates(self, points: Array) -> Array:
        """`values` in plain floats."""
        scaled = ((points - self._origin).T * self._rates.estimate()).clip(-60, 60)  # 0 beyond
        values = self._exponents.evaluate(scaled, np.exp(-0.5 * (scaled * scaled).sum(0)))
        values *= self._norms.estimate()[:, None]
        return values

    def jets(self, points: Array, order: int) -> Ball:
        """D^a b_i / a! at each point, as (points, monomials, functions)."""
        scaled, orders = self._scaled(points), Monomials.up_to(len(self._origin), order)
        units, table = _units(self._rates, orders), product_table(orders.variables, *[order] * 3)
        sources = self._shifted(-orders.exponents)
        factors = self._norms / self._norms[sources] * (sources >= 0).astype(float) * units
        falling = _falling_factorials(self._exponents, orders)
        derivatives = self._values(scaled).transpose()[:, sources] * (factors * falling)
        gaussian = units * _gaussian_derivatives(orders.variables, order) @ scaled.monomials(orders)
        return table.collect @ (
            derivatives[:, table.left] * gaussian[table.right].transpose()[..., None]
        )

    def positions_of(self, others: Features) -> Indices:
        """Where some of these features, given as a basis of their own, stand among them."""
        assert isinstance(others, GaussianFeatures)
        return np.array([self._exponents.position[each] for each in others._exponents.position])

    def tail(self, boxes: Boxes) -> Array:
        """sqrt(variance * sum_b z^(2b) / b!) at the far corner, over the omitted children b.

        The squared tail is the variance times the chance that independent Poisson(z_j^2) counts
        are an omitted exponent, and b's descendants have a chance of at most z^(2b) / b!.
        """
        far = self._far_corners(boxes)
        squared = (far * far).majorant(self._grown, self._tail_weights)
        return self._arithmetic.exact(squared).sqrt().upper()

    def tangent_error(self, sizes: Array) -> Callable[[Boxes], Array]:
        """Lagrange's remainder. With the Gaussian at 1 and every sign made positive, the series
        at the far corner is at least the absolute value of the series anywhere in the box."""
        dimension = len(self._origin)
        hermite = abs(_gaussian_derivatives(dimension, 2))
        majorant = self._leibniz(self._arithmetic.exact(sizes), 2, self._polynomials, hermite)

        def over(boxes: Boxes) -> Array:
            steps = self._arithmetic.exact(boxes.radii.T).monomials(Monomials.up_to(dimension, 2))
            second = slice(dimension + 1, None)
            return majorant(self._far_corners(boxes))[second].inner(steps[second]).upper()

        return over

    def _far_corners(self, boxes: Boxes) -> Ball:
        """The largest |z_j| in each box."""
        ends = self._scaled(boxes.low).magnitude(), self._scaled(boxes.high).magnitude()
        return self._arithmetic.exact(np.maximum(*ends))

    def _polynomials(self, scaled: Ball) -> Ball:
        return scaled.monomials(self._exponents) * self._norms[:, None]

    def _values(self, scaled: Ball) -> Ball:
        return self._polynomials(scaled) * (scaled.inner(scaled) * -0.5).exp()

    def tangent_form(self, matrix: Ball, boxes: Boxes) -> Ball:
        """Uses d phi_a / dz_j = sqrt(a_j) phi_(a - e_j) - z_j phi_a, the second term last."""
        scaled = self._scaled(boxes.centres)
        lowered = self._values(scaled).transpose()[:, self._lowered] * self._roots
        weighted = (lowered.reshape(-1, matrix.shape[0]) @ matrix).reshape(*lowered.shape)
        form = (weighted @ lowered.transpose(0, 2, 1)).transpose(1, 2, 0)
        steps = (self._rates * boxes.radii.T)[:, None]
        for _side in range(2):
            slopes = (form[1:] - form[:1] * scaled[:, None]) * steps
            form = form.concatenate([form[:1], slopes]).transpose(1, 0, 2)
        return form.transpose(2, 0, 1)

    def _derivative_weights(self, weights: Ball, orders: Monomials) -> Ball:
        """D^b g_(a + b) = sqrt((a + b)! / a!) g_a."""
        sources = self._shifted(orders.exponents)
        return (weights / self._norms)[sources] * self._norms * (sources >= 0).astype(float)

    def _shifted(self, steps: Indices) -> Indices:
        """For each step and each exponent, the position of their sum, or -1."""
        return np.stack([self._exponents.find(self._exponents.exponents + step) for step in steps])


@np.errstate(over="ignore")  # only the terms below 1 count
def likely_exponents(means: Array, chance: float, most: int) -> Monomials | None:
    """The exponents a with prod_j min(1, means_j^a_j / a_j!) >= chance, if they are few enough."""
    exponents: Indices = np.zeros((1, 0), dtype=np.intp)
    weights = np.ones(1)
    for mean in means:
        terms = np.cumprod(np.r_[1, mean / np.arange(1, HIGHEST_DEGREE + 2)])
        products = np.outer(weights, np.minimum.accumulate(terms))
        rows, powers = np.nonzero(products >= min(chance, 1))
        exponents, weights = np.column_stack([exponents[rows], powers]), products[rows, powers]
        if not 0 < len(exponents) <= most or exponents.sum(1).max() > HIGHEST_DEGREE:
            return None
    return Monomials(map(tuple, exponents.tolist()))


def jet_correlations(rates: Ball, order: int) -> Ball:
    """The covariances of the D^a f / a! at one point, for unit variance: (-1)^|b| D^(a+b) k(0)."""
    orders = Monomials.up_to(rates.shape[0], order)
    at_zero = _hermite(2 * order)[orders.exponents[:, None] + orders.exponents, 0].prod(-1)
    units = _units(rates, orders)
    signed: Array = at_zero * (-1.0) ** orders.degrees
    return units * units.transpose() * signed


def _units(rates: Ball, orders: Monomials) -> Ball:
    """The column of rates^a / a!, which turns derivatives in z into Taylor coefficients in x."""
    return rates.monomials(orders) / _factorials(orders, type(rates))[:, None]


def _factorials(exponents: Monomials, arithmetic: Arithmetic) -> Ball:
    rounded = exponents.factorials
    return arithmetic.exact(rounded).widened(np.spacing(rounded) * (rounded >= 2.0**53))


def _falling_factorials(exponents: Monomials, orders: Monomials) -> Array:
    """a! / (a - b)! for each order b and exponent a. They are small enough to be exact."""
    factors = np.vectorize(math.perm)(exponents.exponents, orders.exponents[:, None])
    return np.asarray(factors.prod(-1), dtype=np.float64)


@cache
def _gaussian_derivatives(dimension: int, order: int) -> Array:
    """Row a holds the polynomial D^a exp(-|z|^2 / 2) / exp(-|z|^2 / 2), a product of Hermites."""
    exponents = Monomials.up_to(dimension, order).exponents
    return np.asarray(_hermite(order)[exponents[:, None], exponents].prod(-1))


def _hermite(order: int) -> Array:
    """The same in one variable."""
    table = np.zeros((order + 1, order + 1))
    for degree in range(order + 1):
        for pairs in range(degree // 2 + 1):
            count = math.comb(degree, 2 * pairs) * math.prod(range(1, 2 * pairs, 2))
            table[degree, degree - 2 * pairs] = (-1) ** (degree + pairs) * count
    return table
