"""Sparse and correlated models, rewritten as an exact posterior plus a spread.

Each has a mean prior + weights' k(x) and a variance k(x, x) - k(x)' A k(x) on some sites. With a
noise level low enough that (K + noise I)^-1 - A = G'G, that is an exact variance plus |G k(x)|^2.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.linalg import block_diag, cho_factor, cho_solve, cholesky, eigh, solve_triangular

from gpverify.arrays import Array
from gpverify.errors import UnsupportedModelError
from gpverify.gp import Posterior
from gpverify.gp.posterior import MOST_POINTS, Approximation
from gpverify.kernels import AnyKernel


class Prior(NamedTuple):
    kernel: AnyKernel
    constant: float
    slopes: Array

    def mean(self, points: Array) -> Array:
        return self.constant + points @ self.slopes


def whitened_variational(
    prior: Prior, sites: Array, jitter: float, mean: Array, covariance: Array
) -> Posterior:
    """With L L' = K + jitter I, the sites' values are L v, and v has this mean and covariance."""
    whitening = _whitening(prior.kernel(sites, sites) + jitter * np.eye(len(sites)))
    spread = Approximation(_root(covariance) @ whitening, jitter)
    return _posterior(prior, sites, whitening.T @ mean, jitter, spread)


def inducing_points(
    prior: Prior, sites: Array, inputs: Array, targets: Array, noise: Array
) -> Posterior:
    """Regression on Q = K_xz K_zz^-1 K_zx. The noise gains the diagonal of K - Q."""
    whitening = _whitening(prior.kernel(sites, sites))
    features = whitening @ prior.kernel(sites, inputs)
    noise = noise + np.maximum(prior.kernel.diagonal(inputs) - (features**2).sum(0), 0)
    root = _whitening(np.eye(len(sites)) + features / noise @ features.T)
    spread = root @ whitening
    weights = spread.T @ (root @ (features @ ((targets - prior.mean(inputs)) / noise)))
    return _posterior(prior, sites, weights, 0.0, Approximation(spread))


def correlated(
    priors: Sequence[Prior], coupling: Array | None, inputs: Array, targets: Array, noise: Array
) -> list[Posterior]:
    """Outputs whose noise has the covariance `noise`. `targets` has a row for each output.

    With a `coupling` B, all share one kernel, and cov(f_s(x), f_t(x')) = B_st k(x, x').
    """
    count, rows = targets.shape
    if targets.size > MOST_POINTS:
        raise UnsupportedModelError(
            f"correlated outputs are limited to {MOST_POINTS} targets in all"
        )
    grams = [prior.kernel(inputs, inputs) for prior in priors]
    joint = block_diag(*grams) if coupling is None else np.kron(coupling, grams[0])
    factor = cho_factor(joint + np.kron(noise, np.eye(rows)), lower=True)
    centred = targets - [prior.mean(inputs) for prior in priors]
    solved = cho_solve(factor, centred.ravel()).reshape(count, rows)
    coupling = np.eye(count) if coupling is None else coupling
    outputs = []
    for task, (prior, gram) in enumerate(zip(priors, grams, strict=True)):
        own = coupling[task, task]
        least_noise = (
            own * eigh(noise, coupling + 1e-12 * own * np.eye(count), eigvals_only=True)[0]
        )
        values, vectors = eigh(own * gram)
        kept = values > 4 * np.finfo(float).eps * values[-1]
        values, vectors = values[kept], vectors[:, kept]
        # In this basis the matrices are of order one, so their difference is accurate.
        basis = np.kron(coupling[:, task, None] / own, vectors * np.sqrt(values))
        difference = np.diag(values / (values + least_noise)) - basis.T @ cho_solve(factor, basis)
        spread = Approximation(_root(difference) @ (vectors / np.sqrt(values)).T)
        scaled = prior._replace(kernel=prior.kernel.scaled(own))
        outputs.append(
            _posterior(scaled, inputs, coupling[task] @ solved / own, least_noise, spread)
        )
    return outputs


def _posterior(
    prior: Prior, sites: Array, weights: Array, noise: float, approximation: Approximation
) -> Posterior:
    """The targets are those that give these weights."""
    targets = prior.mean(sites) + prior.kernel(sites, sites) @ weights + noise * weights
    return Posterior(
        sites,
        targets,
        prior.kernel,
        noise,
        prior.constant,
        prior.slopes,
        weights=weights,
        approximation=approximation,
    )


def _whitening(matrix: Array) -> Array:
    try:
        return solve_triangular(cholesky(matrix, lower=True), np.eye(len(matrix)), lower=True)
    except np.linalg.LinAlgError:
        raise UnsupportedModelError(
            "the inducing points' kernel matrix is singular in float64, so the model depends on "
            "jitter that the library adds without a record; use fewer inducing points"
        ) from None


def _root(matrix: Array) -> Array:
    """G with G'G = matrix, but for negative eigenvalues that rounding has left."""
    values, vectors = eigh(matrix)
    return np.asarray((vectors * np.sqrt(np.maximum(values, 0))).T)
