"""Plain-float estimates of how V changes, and points at which to take them."""

from dataclasses import dataclass

import numpy as np

from gpverify.arithmetic.boxes import corner_signs
from gpverify.arrays import Array
from gpverify.bounds import Band
from gpverify.lyapunov import LyapunovFunction, Quadratic
from gpverify.systems import System


@dataclass(frozen=True)
class Estimator:
    system: System
    lyapunov: LyapunovFunction
    band: Band | None = None

    def change(self, points: Array) -> Array:
        """dV/dt or V(x+) - V(x), for the worst system in the band."""
        width = None if self.band is None else self.system.width(self.band, self.system.std(points))
        return self.change_for(points, self.system.motion(points), width)

    def change_for(self, points: Array, motion: Array, width: Array | None) -> Array:
        """NaN where the motion is undefined."""
        if not self.system.is_discrete:
            gradient = self.lyapunov.slopes(points)
            return np.asarray(
                (gradient * motion + (0 if width is None else abs(gradient) * width)).sum(-1)
            )
        pushes = (
            np.zeros((1, 1)) if width is None else corner_signs(points.shape[1])[:, None] * width
        )
        unknown = 0 * motion.sum(1)
        after = [self.lyapunov(np.nan_to_num(points + motion + push)) for push in pushes]
        return np.asarray(np.max(after, 0) - self.lyapunov(points) + unknown)

    def moved_to(self, points: Array, levels: Array) -> Array:
        """Slide each point to about the given level: along its ray, or else along V's gradient."""
        lyapunov, scales = self.lyapunov, self.system.domain.radii
        if isinstance(lyapunov, Quadratic):
            points = np.where(lyapunov(points)[:, None] > 0, points, lyapunov.minimum + scales)
            return np.asarray(
                lyapunov.minimum
                + (points - lyapunov.minimum) * np.sqrt(levels / lyapunov(points))[:, None]
            )
        for _ in range(5):
            slopes = lyapunov.slopes(points) * scales
            steps = slopes * ((levels - lyapunov(points)) / ((slopes**2).sum(1) + 1e-300))[:, None]
            points = points + scales * np.nan_to_num(
                steps / np.maximum(abs(steps).max(1, keepdims=True) / 0.03, 1)
            )
        return points

    def steepest(self, points: Array, kept: int) -> tuple[Array, Array, Array]:
        """In each row of points, those where the mean does worst, with its motions and changes."""
        flat = points.reshape(-1, points.shape[-1])
        motions = self.system.motion(flat)
        changes = self.change_for(flat, motions, None).reshape(points.shape[:2])
        worst = (
            np.arange(len(points))[:, None],
            np.argsort(-np.nan_to_num(changes, nan=np.inf), 1)[:, :kept],
        )
        return points[worst], motions.reshape(points.shape)[worst], changes[worst]


def directions(dimension: int, count: int) -> Array:
    """Unit vectors, evenly spread."""
    if dimension == 1:
        return np.array([[-1.0], [1.0]])
    if dimension == 2:
        angles = (np.arange(count) + 0.5) * 2 * np.pi / count
        return np.column_stack([np.cos(angles), np.sin(angles)])
    vectors = np.random.default_rng(0).normal(size=(count, dimension))
    return np.asarray(vectors / np.linalg.norm(vectors, axis=1, keepdims=True))


def shells(quadratic: Quadratic, levels: Array, rays: int) -> Array:
    """Points on each level set, as (levels, rays, states)."""
    offsets = directions(quadratic.dimension, rays) @ np.linalg.inv(np.linalg.cholesky(quadratic.P))
    return np.asarray(quadratic.minimum + np.sqrt(levels)[:, None, None] * offsets)
