"""How wide a band a certified region could bear. Sampled, to show where the model extrapolates."""

import numpy as np

from gpverify.arrays import Array, Mask
from gpverify.bounds import Band
from gpverify.claims.region import RegionClaim
from gpverify.lyapunov import Quadratic
from gpverify.search.estimates import Estimator, shells
from gpverify.search.levels import ray_count
from gpverify.search.regions import samples_in
from gpverify.systems import System


class Margins:
    """Samples on levels of V, from the region's edge inward."""

    def __init__(self, system: System, claim: RegionClaim) -> None:
        self._estimator = Estimator(system, claim.lyapunov)
        levels = claim.outer * np.linspace(1, 0.1, 16) ** 2
        self._points, self._motions, _ = self._estimator.steepest(
            self._on(claim, levels, 4 * ray_count(system)), 64
        )
        flat = self._points.reshape(-1, system.dimension)
        self._stds = system.std(flat).reshape(self._points.shape)

    def leaves_a_region(self, band: Band) -> bool:
        return bool(self._decreases(self._estimator.system.width(band, self._stds)).any())

    def largest_betas(self) -> Array:
        """For each level, the largest beta at which V still decreases on it."""
        low, high = np.full(len(self._points), 1e-6), np.full(len(self._points), 1e12)
        for _ in range(20):
            beta = np.sqrt(low * high)
            holds = self._decreases(beta[:, None, None] * self._stds)
            low, high = np.where(holds, beta, low), np.where(holds, high, beta)
        return low

    def _on(self, claim: RegionClaim, levels: Array, count: int) -> Array:
        """That many points on each level."""
        if isinstance(claim.lyapunov, Quadratic):
            return shells(claim.lyapunov, levels, count)
        points = np.vstack([samples_in(claim, claim.outer)[0], claim.lyapunov.minimum])
        values = claim.lyapunov(points)
        nearest = [points[np.argsort(abs(values - level))[:count]] for level in levels]
        return np.stack(
            [
                self._estimator.moved_to(each, np.array(level))
                for each, level in zip(nearest, levels, strict=True)
            ]
        )

    def _decreases(self, widths: Array) -> Mask:
        flat = (each.reshape(-1, each.shape[-1]) for each in (self._points, self._motions, widths))
        return np.asarray(self._estimator.change_for(*flat).reshape(len(widths), -1).max(1) < 0)
