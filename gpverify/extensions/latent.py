"""Hidden functions with GP priors, at their most probable values."""

from collections.abc import Callable

import numpy as np
from scipy.linalg import solve_triangular
from scipy.optimize import minimize

from gpverify.arrays import Array
from gpverify.hints.factor import pivots_of
from gpverify.kernels import AnyKernel
from gpverify.threads import one_blas_thread

_CANDIDATES, _MOST_SITES, _RESOLUTION = 1500, 300, 1e-5

Loss = Callable[[Array], tuple[float, Array]]
"""From the functions' values, as (points, functions), to -ln likelihood and its slopes in them."""


class LatentFunctions:
    """Independent a priori, with the constant means `priors`. They are held on a few points."""

    def __init__(self, kernel: AnyKernel, points: Array, priors: Array, loss: Loss) -> None:
        candidates = points[np.random.default_rng(0).permutation(len(points))[:_CANDIDATES]]
        covariance = kernel(candidates, candidates)
        chosen, self._root = pivots_of(covariance, _MOST_SITES, _RESOLUTION * covariance.max())
        self._kernel, self._sites, self._priors = kernel, candidates[chosen], priors
        basis = self._basis(points)
        # In these coordinates the posterior is about as curved in each direction.
        frame = np.linalg.inv(np.linalg.cholesky(basis.T @ basis + np.eye(len(chosen)))).T

        def cost(flat: Array) -> tuple[float, Array]:
            weights = frame @ flat.reshape(len(chosen), -1)
            value, slopes = loss(priors + basis @ weights)
            return value + (weights**2).sum() / 2, (frame.T @ (basis.T @ slopes + weights)).ravel()

        with one_blas_thread():
            best = minimize(cost, np.zeros(len(chosen) * len(priors)), jac=True, method="L-BFGS-B")
        self._weights = frame @ best.x.reshape(len(chosen), -1)

    def __call__(self, points: Array) -> Array:
        return np.asarray(self._priors + self._basis(points) @ self._weights)

    def _basis(self, points: Array) -> Array:
        sections = self._kernel(points, self._sites).T
        return np.asarray(solve_triangular(self._root, sections, lower=True, check_finite=False).T)
