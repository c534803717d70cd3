"""The squared-exponential kernel, which has features as well as jets."""

from typing import Any

import numpy as np
from flint import arb

from gpverify.arithmetic import ArbBall, Arithmetic, Ball, Boxes, Monomials
from gpverify.arithmetic.ball import apply
from gpverify.arrays import Array
from gpverify.kernels.bases import Features, Sections
from gpverify.kernels.gaussian_bases import GaussianFeatures, GaussianSections, likely_exponents
from gpverify.kernels.radial import RadialKernel
from gpverify.records import Positions


class SquaredExponential(RadialKernel, frozen=True, tag="squared exponential"):
    """variance * exp(-r^2 / 2), with r^2 = sum_j (x_j - x'_j)^2 / lengthscales_j^2."""

    active_dims: Positions | None = None

    def __str__(self) -> str:
        return self._described("squared exponential")

    def _profile(self, squared: Any, order: int) -> list[Any]:
        values = [apply("exp", squared * -0.5)]
        for _ in range(order):
            values.append(values[-1] * -0.5)
        return values

    def sections(self, sites: Array, arithmetic: Arithmetic) -> Sections:
        return GaussianSections(self.variance, self._rates(sites.shape[1], arithmetic), sites)

    def features(
        self, box: Boxes, tail: float, most: int, arithmetic: Arithmetic
    ) -> Features | None:
        exponents = self.exponents_within(box.radii[0], tail, most)
        return (
            None
            if exponents is None
            else self.features_about(box.centres[0], exponents, arithmetic)
        )

    def exponents_within(self, radii: Array, tail: float, most: int) -> Monomials | None:
        """Those of the features whose tail is about `tail`, this far from their origin."""
        reach = radii * self._float_rates(len(radii))
        return likely_exponents(reach**2, tail * tail / self.variance, most)

    def features_about(
        self, origin: Array, exponents: Monomials, arithmetic: Arithmetic
    ) -> GaussianFeatures:
        rates = self._rates(len(origin), arithmetic)
        return GaussianFeatures(self.variance, rates, origin, exponents)

    def variance_beyond(self, box: Boxes, degree: int) -> arb:
        """The variance times the chance that a Poisson(r^2) count reaches the degree."""
        steps = self._rates(box.dimension, ArbBall) * box.radii.T
        mean = arb(steps.inner(steps).upper().item())
        return mean.gamma_lower(degree, regularized=1) * self.variance

    def sample_slopes(self, box: Boxes) -> tuple[Ball, Ball]:
        """On a box, sup |u| is at most the sum over sets S of axes of the average of |D^S u| times
        the edges in S. Each derivative in scaled coordinates has the std sqrt(variance), or
        sqrt(3) times that if it is taken twice along one axis."""
        rates = self._rates(box.dimension, ArbBall)[:, 0]
        doubled = (1.0 + ArbBall.exact(2 * np.eye(box.dimension))).sqrt()
        factors = doubled * (rates * (2 * box.radii[0])) + 1.0
        stds = rates * self.largest_std(box, ArbBall)
        return stds * ArbBall(factors.entries.prod(1)), stds
