"""The rigorous sums over a posterior's data. Floats enter only as weights that may be anything."""

from functools import cached_property

import numpy as np

from gpverify.arithmetic import Arithmetic, Ball
from gpverify.arrays import Array
from gpverify.gp.posterior import Posterior

_BLOCK_ENTRIES = 2**16  # rows of K are formed in blocks that stay in the cache


class DataSums:
    """Sums that involve the kernel matrix K, or K_noisy = K + diag(noise_variances)."""

    def __init__(self, posterior: Posterior, arithmetic: Arithmetic) -> None:
        self.posterior, self.arithmetic = posterior, arithmetic
        self.sections = posterior.kernel.sections(posterior.inputs, arithmetic)

    @cached_property
    def fitted(self) -> Ball:
        """K weights: the mean at the training inputs, without the prior mean."""
        return self.gram_times(self.posterior.weights)

    @cached_property
    def mean_norm(self) -> Array:
        """A bound on the RKHS norm of the mean without the prior mean: sqrt(weights' K weights)."""
        return (self.fitted @ self.posterior.weights).sqrt().upper()

    def times_norm(self, distances: Array) -> Array:
        """How much the mean can differ on two functionals that are this far apart in the RKHS."""
        return (self.arithmetic.exact(distances) * self.mean_norm).upper()

    def gram_times(self, columns: Array) -> Ball:
        """K columns, without holding K."""
        inputs = self.posterior.inputs
        rows = max(_BLOCK_ENTRIES // len(inputs), columns.size // len(inputs), 1)
        blocks = np.array_split(inputs, -(-len(inputs) // rows))
        return self.arithmetic.concatenate(
            [self.sections.values(block).transpose() @ columns for block in blocks]
        )

    def excess(self, covariances: Ball) -> tuple[Ball, Ball]:
        """Bound the posterior covariance of linear functionals, given as (..., m, data points).

        With C their covariances with the data and any weights W, the matrix
        prior + W (K_noisy W' - 2 C') is at least their posterior covariance, as a quadratic form.
        Returns its second term, and the residual W K_noisy - C.
        """
        shape = covariances.shape
        columns = self.posterior.solve(covariances.estimate().reshape(-1, shape[-1]).T)
        noise = self.arithmetic.exact(columns) * self.posterior.noise_variances[:, None]
        residual = (self.gram_times(columns) + noise).transpose().reshape(*shape) - covariances
        return (residual - covariances) @ columns.T.reshape(shape).swapaxes(-1, -2), residual
