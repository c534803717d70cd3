"""Draws from a model's posterior along trajectories. Each row of `points` is its own run."""

import numpy as np
from scipy.linalg import solve_triangular

from gpverify.arrays import Array
from gpverify.errors import InputError
from gpverify.gp import GP, Posterior

_RESOLVED = 1e-10  # a variance this far below the prior's is rounding, and is not conditioned on
_RUNS_AT_ONCE = 16  # whose covariances come from one call of the kernel

Seed = int | np.random.Generator | None


class Draws:
    """Independent ones. Ask for the distribution at the points, and then for a draw from it."""

    def __init__(self, gp: GP, seed: Seed) -> None:
        self._gp, self._random = gp, np.random.default_rng(seed)

    def at(self, points: Array) -> tuple[Array, Array]:
        """The shifts from the posterior mean and the variances, each as (runs, outputs)."""
        self._variances = self._gp.std(points) ** 2
        return np.zeros_like(self._variances), self._variances

    def noise(self) -> Array:
        """Around the shifted mean."""
        return np.asarray(self._random.normal(0, np.sqrt(self._variances)))


class Scenario(Draws):
    """Draws of one function in each run: each is conditioned on all that came before."""

    def __init__(self, gp: GP, seed: Seed) -> None:
        if any(output.approximation for output in gp.outputs):
            raise InputError("scenarios need an exact model with independent outputs")
        super().__init__(gp, seed)
        self._paths: list[_Paths] = []

    def at(self, points: Array) -> tuple[Array, Array]:
        self._paths = self._paths or [_Paths(each, len(points)) for each in self._gp.outputs]
        shifts, self._variances = np.transpose([each.at(points) for each in self._paths], (1, 2, 0))
        return shifts, self._variances

    def noise(self) -> Array:
        noise = super().noise()
        for paths, values in zip(self._paths, noise.T, strict=True):
            paths.record(values)
        return noise


class _Paths:
    """One output's draws, with a Cholesky factor for each run that grows by rows.

    A draw that is not resolved gets an infinite pivot, so that nothing later depends on it.
    """

    def __init__(self, posterior: Posterior, runs: int) -> None:
        self._posterior, self._points = posterior, np.zeros((runs, 0, posterior.inputs.shape[1]))
        self._whitened = np.zeros((runs, 0, len(posterior.weights)))
        self._factors, self._normals = np.zeros((runs, 0, 0)), np.zeros((runs, 0))

    def at(self, points: Array) -> tuple[Array, Array]:
        whitened = self._posterior.whitened(points).T
        rows: Array = self._normals
        if rows.size:
            explained = (self._whitened @ whitened[..., None])[..., 0]
            rows = _forward(self._factors, self._priors_with(points) - explained)
        priors = self._posterior.kernel.diagonal(points)
        variances = np.maximum(priors - (whitened**2).sum(1) - (rows**2).sum(1), 0)
        pivots = np.where(variances > _RESOLVED * priors, np.sqrt(variances), np.inf)
        self._last = points, whitened, rows, pivots
        return (rows * self._normals).sum(1), variances

    def record(self, noise: Array) -> None:
        points, whitened, rows, pivots = self._last
        if np.isfinite(pivots).any():
            self._points = np.concatenate([self._points, points[:, None]], 1)
            self._whitened = np.concatenate([self._whitened, whitened[:, None]], 1)
            self._factors = np.pad(self._factors, ((0, 0), (0, 1), (0, 1)))
            self._factors[:, -1] = np.column_stack([rows, pivots])
            self._normals = np.column_stack([self._normals, noise / pivots])

    def _priors_with(self, points: Array) -> Array:
        """Each run's prior covariances of its point with its earlier ones."""
        parts = []
        for first in range(0, len(points), _RUNS_AT_ONCE):
            earlier = self._points[first : first + _RUNS_AT_ONCE]
            runs, steps, dimension = earlier.shape
            pairs = self._posterior.kernel(
                points[first : first + runs], earlier.reshape(-1, dimension)
            )
            parts.append(pairs.reshape(runs, runs, steps)[np.diag_indices(runs)])
        return np.vstack(parts)


def _forward(factors: Array, sides: Array) -> Array:
    """Solve each run's lower triangular system."""
    if len(sides) == 1:
        return np.asarray(solve_triangular(factors[0], sides[0], lower=True, check_finite=False))[
            None
        ]
    for step in range(sides.shape[1]):
        sides[:, step] -= (factors[:, step, :step] * sides[:, :step]).sum(1)
        sides[:, step] /= factors[:, step, step]
    return sides
