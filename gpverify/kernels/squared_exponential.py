"""The squared-exponential kernel, with one lengthscale for each input."""

import math

import numpy as np
from flint import arb
from scipy.spatial.distance import cdist

from gpverify.arithmetic import ArbBall, Arithmetic, Ball, Boxes
from gpverify.arrays import Array, finite_number, finite_vector, one_each
from gpverify.errors import InputError
from gpverify.kernels.gaussian_bases import (
    GaussianFeatures,
    GaussianSections,
    jet_correlations,
    likely_exponents,
)
from gpverify.kernels.kernel import Features, Sections
from gpverify.records import Numbers, Record


class SquaredExponential(Record, frozen=True, tag="squared exponential", tag_field="kind"):
    """k(x, x') = variance * exp(-sum_j (x_j - x'_j)^2 / (2 lengthscales_j^2)).

    `variance` is the signal's variance, not its standard deviation. One lengthscale serves all
    inputs. A unit-norm function's p-th derivative along a step of scaled length r is at most
    sqrt(variance (2p - 1)!!) r^p, which gives both remainders.
    """

    variance: float
    lengthscales: Numbers

    def __post_init__(self) -> None:
        variance = finite_number(self.variance, "variance")
        lengthscales = tuple(finite_vector(self.lengthscales, "lengthscales").tolist())
        if min(variance, *lengthscales) <= 0:
            raise InputError(
                f"variance and lengthscales must be positive, not {variance} and {lengthscales}"
            )
        self._store("variance", variance)
        self._store("lengthscales", lengthscales)

    def __str__(self) -> str:
        lengthscales = ", ".join(f"{each:.4g}" for each in self.lengthscales)
        return f"squared exponential, variance {self.variance:.4g}, lengthscales {lengthscales}"

    def __call__(self, first: Array, second: Array) -> Array:
        origin = second[0]  # far from the origin, scaling first would round the differences
        scaled = [(points - origin) / self.lengthscales for points in (first, second)]
        matrix: Array = cdist(scaled[0], scaled[1], "sqeuclidean")
        matrix *= -0.5
        np.exp(matrix, out=matrix)
        matrix *= self.variance
        return matrix

    def diagonal(self, points: Array) -> Array:
        return np.full(len(points), self.variance)

    def require_inputs(self, count: int) -> None:
        one_each(self.lengthscales, "lengthscales", count, "input")

    def roughness(self, count: int) -> Array:
        return 1 / one_each(self.lengthscales, "lengthscales", count, "input")

    def sections(self, points: Array, arithmetic: Arithmetic) -> Sections:
        return GaussianSections(self.variance, self._rates(points.shape[1], arithmetic), points)

    def features(
        self, box: Boxes, tail: float, most: int, arithmetic: Arithmetic
    ) -> Features | None:
        reach = box.radii[0] / self.lengthscales
        exponents = likely_exponents(reach**2, tail**2 / self.variance, most)
        if exponents is None:
            return None
        rates = self._rates(box.dimension, arithmetic)
        return GaussianFeatures(self.variance, rates, box.centres[0], exponents)

    def jet_covariance(self, points: Array, order: int, arithmetic: Arithmetic) -> Ball:
        matrix = jet_correlations(self._rates(points.shape[1], arithmetic), order) * self.variance
        return matrix[None][np.zeros(len(points), dtype=np.intp)]

    def largest_std(self, arithmetic: Arithmetic) -> Array:
        return arithmetic.exact(self.variance).sqrt().upper()

    def largest_slopes(self, count: int, arithmetic: Arithmetic) -> Array:
        return (self._rates(count, arithmetic)[:, 0] * self.largest_std(arithmetic)).upper()

    def largest_shift(self, steps: Array, arithmetic: Arithmetic) -> Array:
        return self.remainder(Boxes(-steps[None], steps[None]), 0, arithmetic)

    def falloff(self, offsets: Ball) -> Ball:
        """k(x, x + offset) for each row."""
        scaled = offsets.transpose() / np.array(self.lengthscales)[:, None]
        return (scaled.inner(scaled) * -0.5).exp() * self.variance

    def variance_beyond(self, box: Boxes, degree: int) -> arb:
        """The most prior variance in the box that features of this degree and above carry.

        It is the variance times the chance that a Poisson(r^2) count reaches the degree.
        """
        steps = self._rates(box.dimension, ArbBall) * box.radii.T
        mean = arb(steps.inner(steps).upper().item())
        return mean.gamma_lower(degree, regularized=1) * self.variance

    def sample_slopes(self, box: Boxes) -> tuple[Ball, Ball]:
        """For a draw f and each i: a bound on the mean of sup |df/dx_i|, and the std of df/dx_i.

        On a box, sup |u| is at most the sum over sets S of axes of the average of |D^S u| times
        the edges in S. Each derivative in z has the std sqrt(variance), or sqrt(3) times that if
        it is taken twice along one axis.
        """
        rates = self._rates(box.dimension, ArbBall)[:, 0]
        doubled = (1.0 + ArbBall.exact(2 * np.eye(box.dimension))).sqrt()
        factors = doubled * (rates * (2 * box.radii[0])) + 1.0
        stds = ArbBall.exact(self.largest_slopes(box.dimension, ArbBall))
        return stds * ArbBall(factors.entries.prod(1)), stds

    def remainder(self, boxes: Boxes, order: int, arithmetic: Arithmetic) -> Array:
        """sqrt(variance (2p + 1)!!) r^(p + 1) / (p + 1)! at order p."""
        squared = self._squared_remainder(boxes, order + 1, order + 1, arithmetic)
        return squared.sqrt().upper()

    def gradient_remainder(self, boxes: Boxes, order: int, arithmetic: Arithmetic) -> Array:
        """sqrt(variance (2p + 3)!!) r^(p + 1) / ((p + 1)! lengthscale_j) at order p."""
        squared = self._squared_remainder(boxes, order + 2, order + 1, arithmetic)
        return (squared.sqrt() * self._rates(boxes.dimension, arithmetic)).upper()

    def _squared_remainder(
        self, boxes: Boxes, derivatives: int, power: int, arithmetic: Arithmetic
    ) -> Ball:
        """variance (2 derivatives - 1)!! r^(2 power) / power!^2."""
        steps = self._rates(boxes.dimension, arithmetic) * boxes.radii.T
        squared_reach = steps.inner(steps)
        moment = math.prod(range(1, 2 * derivatives, 2))
        total = arithmetic.exact(self.variance) * float(moment) / float(math.factorial(power) ** 2)
        for _ in range(power):
            total = total * squared_reach
        return total

    def _rates(self, count: int, arithmetic: Arithmetic) -> Ball:
        """1 / lengthscales, as a column."""
        return arithmetic.exact(np.broadcast_to(self.lengthscales, count)[:, None]).reciprocal()
