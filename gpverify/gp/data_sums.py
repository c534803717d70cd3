"""The rigorous sums over a posterior's data. Floats enter only as weights that may be anything."""

from __future__ import annotations

from functools import cached_property

import numpy as np
from scipy.linalg import solve_triangular

from gpverify.arithmetic import ArbBall, Arithmetic, Ball
from gpverify.arrays import Array
from gpverify.gp.posterior import Posterior

_BLOCK_ENTRIES = 2**16  # rows of K are formed in blocks that stay in the cache
_MOST_ROWS_HELD = 2000


class DataSums:
    """Sums that involve the kernel matrix K, or K_noisy = K + diag(noise_variances).

    A row is noisy or exact as its noise variance is positive or zero.
    """

    def __init__(self, posterior: Posterior, arithmetic: Arithmetic) -> None:
        self.posterior, self.arithmetic = posterior, arithmetic
        self.sections = posterior.kernel.sections(posterior.inputs, arithmetic)
        self.is_noisy = posterior.noise_variances > 0
        self._precisions = arithmetic.exact(posterior.noise_variances[self.is_noisy]).reciprocal()

    @staticmethod
    def of(posterior: Posterior, arithmetic: Arithmetic) -> DataSums:
        """One for each posterior and arithmetic, so that no sum is taken twice."""
        if (sums := posterior.derived.get(arithmetic)) is None:
            sums = posterior.derived[arithmetic] = DataSums(posterior, arithmetic)
        return sums

    @cached_property
    def fitted(self) -> Ball:
        """K weights: the mean at the training inputs, without the prior mean."""
        return self.gram_times(self.posterior.weights)

    @cached_property
    def mean_norm(self) -> Array:
        """A bound on the RKHS norm of the mean without the prior mean: sqrt(weights' K weights)."""
        return (self.fitted @ self.posterior.weights).sqrt().upper()

    @cached_property
    def residual(self) -> Ball:
        """e = y - K_noisy weights, for y the targets less the prior mean. Zero but for rounding."""
        noise = self.arithmetic.exact(self.posterior.weights) * self.posterior.noise_variances
        return self._centred_targets - self.fitted - noise

    @cached_property
    def data_fit(self) -> Ball:
        """weights' (y + e), which is at most y' K_noisy^-1 y."""
        return (self._centred_targets + self.residual) @ self.posterior.weights

    @cached_property
    def root_precision(self) -> Array:
        """A bound on sqrt(sum 1 / noise variance), over the noisy rows."""
        return self._precisions.sum().sqrt().upper()

    @cached_property
    def information(self) -> float:
        """A bound on ln det(I + noise^-1 K), over the noisy rows.

        By the chain rule it is the sum of ln(v_i / noise_i), with v_i the variance of row i's
        target given the rows before it. Predicting it with any weights overestimates v_i.
        """
        whitening = _inverse_factor(self.posterior)
        weights = (whitening / np.diag(whitening)[:, None]).T[:, self.is_noisy]
        variances = self.noisy_times(weights).inner(self.arithmetic.exact(weights))
        ratios = (variances * self._precisions).upper()
        with ArbBall.active():
            return ArbBall.exact(ratios).log().sum().upper().item()

    @cached_property
    def std_gain(self) -> Array:
        """How much longer than its norm a functional's standard deviation can be.

        That is 1, or with a spread G the root of 1 plus the largest row sum of |G K G'|.
        """
        if self.posterior.approximation is None:
            return np.ones(())
        spread = self.posterior.approximation.spread
        sizes = self.arithmetic.exact((spread @ self.gram_times(spread.T)).magnitude())
        return np.asarray((sizes.sum(1) + 1.0).sqrt().upper().max())

    def prior_at(self, points: Array) -> Ball:
        return (
            self.arithmetic.exact(points) @ self.posterior.prior_slopes + self.posterior.prior_mean
        )

    def times_norm(self, distances: Array) -> Array:
        """How much the mean can differ on two functionals that are this far apart in the RKHS."""
        return (self.arithmetic.exact(distances) * self.mean_norm).upper()

    def gram_times(self, columns: Array) -> Ball:
        """K columns. K is only held if it is small and products with matrices make it worth it."""
        inputs = self.posterior.inputs
        if columns.ndim > 1 and len(inputs) <= _MOST_ROWS_HELD:
            return self._gram @ columns
        rows = max(_BLOCK_ENTRIES // len(inputs), columns.size // len(inputs), 1)
        blocks = np.array_split(inputs, -(-len(inputs) // rows))
        return self.arithmetic.concatenate(
            [self.sections.values(block).transpose() @ columns for block in blocks]
        )

    def noisy_times(self, columns: Array) -> Ball:
        """K_noisy columns."""
        noise = self.arithmetic.exact(columns) * self.posterior.noise_variances[:, None]
        return self.gram_times(columns) + noise

    def excess(self, covariances: Ball) -> tuple[Ball, Ball]:
        """Bound the posterior covariance of linear functionals, given as (..., m, data points).

        With C their covariances with the data and any weights W, the matrix
        prior + W (K_noisy W' - 2 C') is at least their posterior covariance, as a quadratic form.
        Returns its second term, and the residual W K_noisy - C.
        """
        shape = covariances.shape
        columns = self.posterior.solve(covariances.estimate().reshape(-1, shape[-1]).T)
        residual = self.noisy_times(columns).transpose().reshape(*shape) - covariances
        excess = (residual - covariances) @ columns.T.reshape(shape).swapaxes(-1, -2)
        if self.posterior.approximation is not None:
            spread = covariances @ self.posterior.approximation.spread.T
            excess = excess + spread @ spread.rearranged(lambda entries: entries.swapaxes(-1, -2))
        return excess, residual

    def jet_covariance(self, points: Array, order: int) -> Ball:
        """At least the posterior covariance of the D^a f / a! at each point, as a form."""
        prior = self.posterior.kernel.jet_covariance(points, order, self.arithmetic)
        return prior + self.excess(self.sections.jets(points, order))[0]

    def split(self, residuals: Ball) -> tuple[Ball, Ball]:
        """Write each row r of a matrix as c(X) + u, with c in the RKHS and u zero on exact rows.

        Returns balls whose upper ends bound |c| and sqrt(sum u_i^2 / noise_i). The sum of the
        squares of those two bounds r' K_noisy^-1 r.
        """
        on_noisy = self.arithmetic.exact(residuals.magnitude().T[self.is_noisy])
        noisy_size = (on_noisy * self._precisions[:, None]).inner(on_noisy).sqrt()
        if self.is_noisy.all():
            return noisy_size * 0.0, noisy_size
        whitening, error = self._exact_rows.whitening
        whitened = whitening @ residuals.transpose()[~self.is_noisy]
        margin = np.maximum((1.0 - error).lower(), 0)  # without a margin, nothing is known
        norm = (whitened.inner(whitened) / margin).sqrt()
        largest_std = self.posterior.kernel.largest_std(self.posterior.data_box, self.arithmetic)
        return norm, noisy_size + norm * largest_std * self.root_precision

    @cached_property
    def whitening(self) -> tuple[Array, Ball]:
        """A lower triangular M, and the Frobenius norm of M K_noisy M' - I."""
        factor = _inverse_factor(self.posterior)
        error = (factor @ self.noisy_times(factor.T) - np.eye(len(factor))).reshape(-1)
        return factor, error.inner(error).sqrt()

    @cached_property
    def _gram(self) -> Ball:
        inputs = self.posterior.inputs
        blocks = np.array_split(inputs, -(-(len(inputs) ** 2) // _BLOCK_ENTRIES))
        return self.arithmetic.concatenate([self.sections.values(b).transpose() for b in blocks])

    @cached_property
    def _exact_rows(self) -> DataSums:
        inputs = self.posterior.inputs[~self.is_noisy]
        alone = Posterior(inputs, np.zeros(len(inputs)), self.posterior.kernel, 0.0)
        return DataSums(alone, self.arithmetic)

    @property
    def _centred_targets(self) -> Ball:
        return self.posterior.targets - self.prior_at(self.posterior.inputs)


def _inverse_factor(posterior: Posterior) -> Array:
    identity = np.eye(len(posterior.inputs))
    return np.tril(solve_triangular(posterior.cholesky, identity, lower=True, check_finite=False))
