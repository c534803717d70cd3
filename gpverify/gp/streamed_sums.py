"""The sums for a posterior on many rows, taken block by block."""

from __future__ import annotations

from functools import cached_property
from operator import add
from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_solve, solve_triangular

from gpverify.arithmetic import ArbBall, Arithmetic, Ball, Boxes, Monomials
from gpverify.arrays import Array, Indices
from gpverify.gp.data_sums import DataSums, whitening_of_exact_rows
from gpverify.gp.large import LargePosterior
from gpverify.gp.neighbourhoods import Summary
from gpverify.gp.posterior import Posterior
from gpverify.gp.spans import FeatureSpan, SiteSpan
from gpverify.gp.sums import Sums
from gpverify.hints.span_choice import MOST_ROWS_FOR_PAIRS
from gpverify.kernels import SquaredExponential
from gpverify.kernels.bases import Features, Sections
from gpverify.kernels.gaussian_bases import GaussianFeatures

_PAIR_BLOCK = 64, 2048


class _StreamedSums(Sums):
    posterior: LargePosterior

    def __init__(self, posterior: LargePosterior, arithmetic: Arithmetic) -> None:
        super().__init__(posterior, arithmetic)
        self.basis = posterior.span.basis(posterior.kernel, posterior.inputs, arithmetic)

    @cached_property
    def exact_whitening(self) -> tuple[Array, Ball]:
        return whitening_of_exact_rows(self.posterior, self.arithmetic)

    def _distance_by_pairs(self) -> Array:
        """sqrt(a' K a - 2 a' mean(X) + |mean|^2). Of K, only the blocks of one half are formed."""
        inputs, weights = self.posterior.inputs, self.posterior.row_weights
        height, width = _PAIR_BLOCK

        def beside(columns: slice) -> Ball:
            sections = self.posterior.kernel.sections(inputs[columns], self.arithmetic)
            counted: Array = np.r_[weights[columns], 2 * weights[columns.stop :]]
            parts = [
                sections.values(inputs[start : start + height]).transpose() @ weights[columns]
                for start in range(columns.start, len(inputs), height)
            ]
            return self.arithmetic.concatenate(parts) @ counted

        strips = [slice(start, start + width) for start in range(0, len(inputs), width)]
        pairs = self.arithmetic.stack(list(self._streamed(beside, strips))).sum()
        return (pairs - self.fitted @ weights * 2.0 + self.squared_norm).sqrt().upper()


class _Totals(NamedTuple):
    fitted: Ball
    precision: Ball  # M' (I + sum_i b(x_i) b(x_i)' / noise_i) M
    loss: Ball  # sum_i tail(x_i)^2 / noise_i
    within: Ball  # sum_i a_i b(x_i), less the weights
    beyond: Ball  # sum_i |a_i| tail(x_i)


class FeatureSums(_StreamedSums):
    """In orthonormal features b, from one pass over the rows. M is a guess at the inverse factor.

    If the whitened precision is within eta of I, the features' own posterior covariance lies
    between M M' / (1 + eta) and M M' / (1 - eta). What they miss acts as further noise: for any c,
    |u + v|^2 >= |u|^2 / (1 + c) - |v|^2 / c. So the exact covariance is at most
    1 + sqrt(loss) + loss times that of the features, beside the prior's on all that is beyond them.
    """

    basis: GaussianFeatures

    @property
    def fitted(self) -> Ball:
        return self._totals.fitted

    @cached_property
    def squared_norm(self) -> Ball:
        return self.arithmetic.exact(self.posterior.weights) @ self.posterior.weights

    @cached_property
    def distance(self) -> Array:
        within, beyond = self._totals.within, self._totals.beyond
        distance = (within.inner(within) + beyond * beyond).sqrt().upper()
        if distance < 3 or len(self.posterior.inputs) > MOST_ROWS_FOR_PAIRS:
            return distance
        return np.fmin(distance, self._distance_by_pairs())

    @cached_property
    def information(self) -> float:
        """By Hadamard's inequality for the features, and ln(1 + t) <= t for what they miss."""
        sizes = self._totals.precision[np.diag_indices(len(self._inverse))].upper()
        loss = self._totals.loss.upper()
        with ArbBall.active():
            scales = ArbBall.exact(abs(np.diag(self._inverse))).log().sum()
            return (ArbBall.exact(sizes).log().sum() - scales * 2.0 + loss).upper().item()

    def jet_covariance(self, points: Array, order: int) -> Ball:
        jets = self.basis.jets(points, order)
        beyond = self.posterior.kernel.jet_covariance(points, order, self.arithmetic) - _outer(jets)
        return (_outer(jets @ self._inverse) / self._margin + beyond) * self._inflation

    def variance_below(self, points: Array) -> Ball:
        """The features alone vary no more than f. An exact row pins more than its padded noise."""
        whitened = self._inverse.T @ self.basis.values(points)
        return whitened.inner(whitened) / (self._deviation + 1.0) * float(self.is_noisy.all())

    def features(self, box: Boxes, tail: float, most: int) -> Features:
        """Some of the span's own, since the sums are known in no others."""
        kernel, span = self.posterior.kernel, self.posterior.span
        assert isinstance(kernel, SquaredExponential)
        assert isinstance(span, FeatureSpan)
        origin = np.array(span.origin)
        reach = np.maximum(abs(box.low - origin), abs(box.high - origin))[0]
        if (wanted := kernel.exponents_within(reach, tail, 4 * len(span))) is None:
            return self.basis
        shared = Monomials(set(span.exponents) & wanted.position.keys())
        return kernel.features_about(origin, shared, self.arithmetic)

    def coordinates(self, features: Features) -> Ball:
        return self.arithmetic.exact(self.posterior.weights[self.basis.positions_of(features)])

    def covariance(self, features: Features) -> Ball:
        rows = self._inverse[self.basis.positions_of(features)]
        return self.arithmetic.exact(rows) @ rows.T * (self._inflation / self._margin)

    @cached_property
    def _inverse(self) -> Array:
        factor = self.posterior.factor
        return np.triu(solve_triangular(factor, np.eye(len(factor)), check_finite=False))

    @cached_property
    def _deviation(self) -> Ball:
        """eta, by the Frobenius norm."""
        error = (self._totals.precision - np.eye(len(self._inverse))).reshape(-1)
        return self.arithmetic.exact(error.inner(error).sqrt().upper())

    @cached_property
    def _margin(self) -> Array:
        return np.maximum((1.0 - self._deviation).lower(), 0)  # without one, nothing is known

    @cached_property
    def _inflation(self) -> Ball:
        loss = self.arithmetic.exact(self._totals.loss.upper())
        return loss.sqrt() + loss + 1.0

    @cached_property
    def _totals(self) -> _Totals:
        posterior, exact = self.posterior, self.arithmetic.exact
        inverse, row_weights = self._inverse.T.copy(), posterior.row_weights

        def over(rows: slice) -> tuple[Ball, ...]:
            points, scales = posterior.inputs[rows], exact(posterior.padded_noises[rows]).sqrt()
            values, tails = self.basis.values(points), exact(self.basis.tail(Boxes(points, points)))
            whitened, missed = inverse @ values / scales, tails / scales
            return (
                posterior.weights[None] @ values,
                whitened @ whitened.transpose(),
                missed.inner(missed),
                values @ row_weights[rows],
                tails @ abs(row_weights[rows]),
            )

        fitted = []
        totals = [exact(inverse) @ inverse.T, exact(0.0), exact(-posterior.weights), exact(0.0)]
        for values, *parts in self._streamed(over, posterior.blocks(256)):
            fitted.append(values[0])
            totals = list(map(add, totals, parts))
        return _Totals(self.arithmetic.concatenate(fitted), *totals)


class SiteSums(_StreamedSums):
    """The mean rests on some rows as sites, and each variance on the rows near its point."""

    has_covariance = False

    @cached_property
    def fitted(self) -> Ball:
        return self._summed_at(self.posterior.inputs, self.posterior.weights)

    @cached_property
    def squared_norm(self) -> Ball:
        return self._squared_norm(self.posterior.weights)

    @cached_property
    def distance(self) -> Array:
        return self._distance_by_pairs()

    @cached_property
    def information(self) -> float:
        """By the chain rule, tile by tile. Given fewer of the earlier rows, a tile tells more."""
        around = self.posterior.neighbourhoods

        def of_tile(rows: tuple[Indices, Indices]) -> float:
            sums = DataSums(around.on(np.concatenate(rows)), self.arithmetic)
            return sums.information_after(len(rows[0]))

        return (
            self.arithmetic.exact(list(self._streamed(of_tile, around.chain())))
            .sum()
            .upper()
            .item()
        )

    def jet_covariance(self, points: Array, order: int) -> Ball:
        """For sums with the covariance G, and C their covariances with the jets, any weights W
        leave at most prior + (W G - 2 C) W', as a form. As G is nearly I, W is about C."""
        kernel, groups, parts = self.posterior.kernel, [], []
        for positions, summary in self.posterior.neighbourhoods.groups(points):
            sections = kernel.sections(self.posterior.inputs[summary.rows], self.arithmetic)
            crossed = sections.jets(points[positions], order) @ summary.weights
            weights = crossed.estimate()
            residual = weights @ self._covariance_of(summary, sections) - crossed * 2.0
            groups.append(positions)
            parts.append(residual @ weights.swapaxes(-1, -2))
        excess = self.arithmetic.concatenate(parts)[np.argsort(np.concatenate(groups))]
        return kernel.jet_covariance(points, order, self.arithmetic) + excess

    def variance_below(self, points: Array) -> Ball:
        """For any g that is zero on the exact rows, g(x)^2 / (|g|^2 + sum_i g(x_i)^2 / noise_i)."""
        if not self.is_noisy.all():
            return self.arithmetic.exact(np.zeros(len(points)))
        values, bounds = self.basis.values(points).transpose(), []
        guesses = cho_solve((self.posterior.factor, False), values.estimate().T, check_finite=False)
        for index, weights in enumerate(guesses.T):
            here, at_rows = values[index] @ weights, self._summed_at(self.posterior.inputs, weights)
            size = (at_rows * self._precisions).inner(at_rows) + self._squared_norm(weights)
            bounds.append(here * here / size.upper())
        return self.arithmetic.stack(bounds)

    def coordinates(self, features: Features) -> Ball:
        return features.values(self._sites) @ self.posterior.weights

    def _covariance_of(self, summary: Summary, sections: Sections) -> Ball:
        if (covariance := summary.covariances.get(self.arithmetic)) is None:
            weights, rows = summary.weights, summary.rows
            blocks = np.array_split(self.posterior.inputs[rows], 1 + len(rows) // 128)
            products = [sections.values(block).transpose() @ weights for block in blocks]
            noise = self.arithmetic.exact(weights) * self.posterior.noise_variances[rows, None]
            covariance = weights.T @ (self.arithmetic.concatenate(products) + noise)
            summary.covariances[self.arithmetic] = covariance
        return covariance

    @property
    def _sites(self) -> Array:
        assert isinstance(self.posterior.span, SiteSpan)
        return self.posterior.span.sites(self.posterior.inputs)

    def _squared_norm(self, weights: Array) -> Ball:
        return self._summed_at(self._sites, weights) @ weights

    def _summed_at(self, points: Array, weights: Array) -> Ball:
        def over(block: Array) -> Ball:
            return self.basis.values(block).transpose() @ weights

        return self.arithmetic.concatenate(
            list(self._streamed(over, self.posterior.chunks(points)))
        )


def sums_of(posterior: Posterior, arithmetic: Arithmetic) -> Sums:
    if not isinstance(posterior, LargePosterior):
        return DataSums.of(posterior, arithmetic)
    kind = FeatureSums if isinstance(posterior.span, FeatureSpan) else SiteSums
    return kind.of(posterior, arithmetic)


def _outer(rows: Ball) -> Ball:
    return rows @ rows.transpose(0, 2, 1)
