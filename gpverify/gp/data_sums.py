"""The sums for a posterior whose kernel matrix can be formed."""

from __future__ import annotations

from functools import cached_property

import numpy as np
from scipy.linalg import solve_triangular

from gpverify.arithmetic import ArbBall, Arithmetic, Ball
from gpverify.arrays import Array
from gpverify.gp.posterior import Posterior
from gpverify.gp.sums import Sums
from gpverify.kernels.bases import Features, Sections

_BLOCK_ENTRIES = 2**16  # rows of K are formed in blocks that stay in the cache
_MOST_ROWS_HELD = 2000


class DataSums(Sums):
    """The mean is a sum over all rows, with the row weights."""

    basis: Sections

    def __init__(self, posterior: Posterior, arithmetic: Arithmetic) -> None:
        super().__init__(posterior, arithmetic)
        self.basis = posterior.kernel.sections(posterior.inputs, arithmetic)

    @cached_property
    def fitted(self) -> Ball:
        return self.gram_times(self.posterior.weights)

    @cached_property
    def squared_norm(self) -> Ball:
        return self.fitted @ self.posterior.weights

    @property
    def distance(self) -> Array:
        return np.zeros(())

    @cached_property
    def data_fit(self) -> Ball:
        """Here that is weights' (y + e), in which the mean's rounding counts only once."""
        return (self.centred_targets + self.residual) @ self.posterior.weights

    @cached_property
    def information(self) -> float:
        return self.information_after(0)

    def information_after(self, given: int) -> float:
        """What the later rows add to the first ones.

        By the chain rule it is the sum of ln(v_i / noise_i), with v_i the variance of row i's
        target given the rows before it. Predicting it with any weights overestimates v_i.
        """
        whitening = _inverse_factor(self.posterior)
        counted = given + np.flatnonzero(self.is_noisy[given:])
        weights = (whitening / np.diag(whitening)[:, None])[counted].T
        variances = self.noisy_times(weights).inner(self.arithmetic.exact(weights))
        ratios = (variances / self.posterior.noise_variances[counted]).upper()
        with ArbBall.active():
            return ArbBall.exact(ratios).log().sum().upper().item()

    @cached_property
    def std_gain(self) -> Array:
        """With a spread G, the root of 1 plus the largest row sum of |G K G'|."""
        if self.posterior.approximation is None:
            return np.ones(())
        spread = self.posterior.approximation.spread
        sizes = self.arithmetic.exact((spread @ self.gram_times(spread.T)).magnitude())
        return np.asarray((sizes.sum(1) + 1.0).sqrt().upper().max())

    def coordinates(self, features: Features) -> Ball:
        return features.values(self.posterior.inputs) @ self.posterior.weights

    def covariance(self, features: Features) -> Ball:
        excess, _ = self.excess(features.values(self.posterior.inputs))
        return excess + np.eye(excess.shape[0])

    def gram_times(self, columns: Array) -> Ball:
        """K columns. K is only held if it is small and products with matrices make it worth it."""
        count = len(columns)
        if columns.ndim > 1 and count <= _MOST_ROWS_HELD:
            parts = self._streamed(lambda rows: rows @ columns, self._gram)
        else:
            blocks = self._blocks(max(_BLOCK_ENTRIES // count, columns.size // count))
            parts = self._streamed(lambda block: self._rows_of(block) @ columns, blocks)
        return self.arithmetic.concatenate(list(parts))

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
        prior = self.posterior.kernel.jet_covariance(points, order, self.arithmetic)
        return prior + self.excess(self.basis.jets(points, order))[0]

    def variance_below(self, points: Array) -> Ball:
        """The upper variance is too large by r' K_noisy^-1 r, for the residual r of its weights."""
        excess, residual = self.excess(self.basis.jets(points, 0))
        prior = self.posterior.kernel.jet_covariance(points, 0, self.arithmetic)
        surplus = self.arithmetic.stack(self.split(residual[:, 0]))
        return (prior + excess)[:, 0, 0] - surplus.inner(surplus)

    @cached_property
    def exact_whitening(self) -> tuple[Array, Ball]:
        return whitening_of_exact_rows(self.posterior, self.arithmetic)

    @cached_property
    def whitening(self) -> tuple[Array, Ball]:
        """A lower triangular M, and the Frobenius norm of M K_noisy M' - I."""
        factor = _inverse_factor(self.posterior)
        error = (factor @ self.noisy_times(factor.T) - np.eye(len(factor))).reshape(-1)
        return factor, error.inner(error).sqrt()

    @cached_property
    def _gram(self) -> list[Ball]:
        return list(
            self._streamed(self._rows_of, self._blocks(4 * _BLOCK_ENTRIES // len(self.is_noisy)))
        )

    def _blocks(self, rows: int) -> list[Array]:
        return np.array_split(self.posterior.inputs, -(-len(self.is_noisy) // rows))

    def _rows_of(self, block: Array) -> Ball:
        return self.basis.values(block).transpose()


def whitening_of_exact_rows(posterior: Posterior, arithmetic: Arithmetic) -> tuple[Array, Ball]:
    inputs = posterior.inputs[posterior.noise_variances == 0]
    alone = Posterior(inputs, np.zeros(len(inputs)), posterior.kernel, 0.0)
    return DataSums(alone, arithmetic).whitening


def _inverse_factor(posterior: Posterior) -> Array:
    identity = np.eye(len(posterior.inputs))
    return np.tril(solve_triangular(posterior.cholesky, identity, lower=True, check_finite=False))
