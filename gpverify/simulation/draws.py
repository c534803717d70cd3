"""Draws from a model's posterior along a trajectory."""

import numpy as np
from scipy.linalg import solve_triangular

from gpverify.arrays import Array
from gpverify.gp import GP, Posterior

_RESOLVED = 1e-10  # a variance this far below the prior's is rounding, and is not conditioned on


class Draws:
    """Independent ones. Ask for the distribution at a point, and then for a draw from it."""

    def __init__(self, gp: GP, seed: int | None) -> None:
        self._gp, self._random = gp, np.random.default_rng(seed)

    def at(self, point: Array) -> tuple[Array, Array]:
        """The shift from the posterior mean, and the variances."""
        self._variances = self._gp.std(point)[0] ** 2
        return np.zeros(len(self._variances)), self._variances

    def noise(self) -> Array:
        """Around the shifted mean."""
        return np.asarray(self._random.normal(0, np.sqrt(self._variances)))


class Scenario(Draws):
    """Draws of one function: each is conditioned on all that came before."""

    def __init__(self, gp: GP, seed: int | None) -> None:
        super().__init__(gp, seed)
        self._paths = list(map(_Path, gp.outputs))

    def at(self, point: Array) -> tuple[Array, Array]:
        shifts, self._variances = np.array([path.at(point) for path in self._paths]).T
        return shifts, self._variances

    def noise(self) -> Array:
        noise = super().noise()
        for path, value in zip(self._paths, noise, strict=True):
            path.record(value)
        return noise


class _Path:
    """One output's draws, with a Cholesky factor of their covariance that grows by rows."""

    def __init__(self, posterior: Posterior) -> None:
        self._posterior, self._points = posterior, posterior.inputs[:0]
        self._whitened = np.zeros((0, len(posterior.weights)))
        self._factor, self._normals = np.zeros((0, 0)), np.zeros(0)

    def at(self, point: Array) -> tuple[float, float]:
        posterior, row = self._posterior, np.zeros(0)
        whitened = posterior.whitened(point[None])[:, 0]
        if len(self._points):
            covariances = posterior.kernel(point[None], self._points)[0] - self._whitened @ whitened
            row = solve_triangular(self._factor, covariances, lower=True, check_finite=False)
        prior = float(posterior.kernel.diagonal(point[None])[0])
        variance = max(float(prior - whitened @ whitened - row @ row), 0.0)
        self._last = point, whitened, row, np.sqrt(variance), variance > _RESOLVED * prior
        return float(row @ self._normals), variance

    def record(self, noise: float) -> None:
        point, whitened, row, std, is_resolved = self._last
        if is_resolved:
            self._points = np.vstack([self._points, point])
            self._whitened = np.vstack([self._whitened, whitened])
            self._factor = np.vstack([np.pad(self._factor, ((0, 0), (0, 1))), np.r_[row, std]])
            self._normals = np.r_[self._normals, noise / std]
