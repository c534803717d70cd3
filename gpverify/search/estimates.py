"""Plain-float estimates of how V changes, and points at which to take them."""

from dataclasses import dataclass

import numpy as np

from gpverify.arithmetic.boxes import corner_signs
from gpverify.arrays import Array
from gpverify.bounds import Band
from gpverify.lyapunov import Quadratic
from gpverify.systems import System


@dataclass(frozen=True)
class Estimator:
    system: System
    lyapunov: Quadratic
    band: Band | None = None

    def change(self, points: Array) -> Array:
        """dV/dt or V(x+) - V(x), for the worst system in the band."""
        width = None if self.band is None else self.system.width(self.band, self.system.std(points))
        return self.change_for(points, self.system.motion(points), width)

    def change_for(self, points: Array, motion: Array, width: Array | None) -> Array:
        matrix = self.lyapunov.P
        gradient = 2 * (points - self.lyapunov.minimum) @ matrix
        if not self.system.is_discrete:
            spread = 0 if width is None else abs(gradient) * width
            return np.asarray((gradient * motion + spread).sum(-1))
        steps = motion[None]
        if width is not None:
            steps = steps + corner_signs(len(matrix))[:, None] * width
        return np.asarray((steps * (gradient + steps @ matrix)).sum(-1).max(0))

    def moved_to(self, points: Array, levels: Array) -> Array:
        """Slide each point along its ray from V's centre to the given level."""
        centre = self.lyapunov.minimum
        points = np.where(
            self.lyapunov(points)[:, None] > 0, points, centre + self.system.domain.radii
        )
        return np.asarray(
            centre + (points - centre) * np.sqrt(levels / self.lyapunov(points))[:, None]
        )

    def shells(self, levels: Array, rays: int) -> Array:
        """Points on each level set, as (levels, rays, states), along rays spread evenly."""
        dimension = self.system.dimension
        if dimension == 1:
            directions = np.array([[-1.0], [1.0]])
        elif dimension == 2:
            angles = (np.arange(rays) + 0.5) * 2 * np.pi / rays
            directions = np.column_stack([np.cos(angles), np.sin(angles)])
        else:
            directions = np.random.default_rng(0).normal(size=(rays, dimension))
            directions /= np.linalg.norm(directions, axis=1, keepdims=True)
        offsets = directions @ np.linalg.inv(np.linalg.cholesky(self.lyapunov.P))
        return np.asarray(self.lyapunov.minimum + np.sqrt(levels)[:, None, None] * offsets)

    def steepest(self, levels: Array, rays: int, kept: int) -> tuple[Array, Array, Array]:
        """On each level, the `kept` samples where the mean does worst: points, motions, changes."""
        points = self.shells(levels, rays)
        flat = points.reshape(-1, points.shape[-1])
        motions = self.system.motion(flat)
        changes = self.change_for(flat, motions, None).reshape(points.shape[:2])
        worst = np.arange(len(levels))[:, None], np.argsort(-changes, 1)[:, :kept]
        return points[worst], motions.reshape(points.shape)[worst], changes[worst]
