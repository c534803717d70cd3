"""The parts of a simulated experiment: a true function, where it is measured, and the noise."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from gpverify.arithmetic import Boxes
from gpverify.arithmetic.boxes import Intervals
from gpverify.arrays import Array, Indices, points_in
from gpverify.kernels import AnyKernel

FIXED_DESIGNS = ("scattered", "clustered")
ADAPTIVE_DESIGNS = ("trajectory", "adaptive")
NOISE_SHAPES = {
    "gaussian": ("gaussian",),
    "sub-gaussian": ("gaussian", "coin", "uniform"),
    "bounded": ("constant", "alternating", "coin", "uniform"),
}
_TEST_POINTS = 64


@dataclass(frozen=True)
class RKHSFunction:
    """sum_i weights_i k(., centres_i)."""

    kernel: AnyKernel
    centres: tuple[tuple[float, ...], ...]
    weights: tuple[float, ...]

    def __call__(self, points: ArrayLike) -> Array:
        centres = np.array(self.centres)
        return np.asarray(self.kernel(points_in(points, centres.shape[1]), centres) @ self.weights)

    @property
    def norm(self) -> float:
        return float(np.sqrt(max(float(self(self.centres) @ np.array(self.weights)), 0)))


@dataclass(frozen=True)
class Noise:
    """Noise whose sub-Gaussian constant is `size`; for all but the Gaussian, also its bound."""

    shape: str
    size: float

    def draw(self, random: np.random.Generator, count: int) -> Array:
        shapes: dict[str, Callable[[], Array]] = {
            "gaussian": lambda: random.normal(size=count),
            "coin": lambda: random.choice([-1.0, 1.0], count),
            "uniform": lambda: random.uniform(-1, 1, count),
            "constant": lambda: np.ones(count),
            "alternating": lambda: (-1.0) ** np.arange(count),
        }
        return self.size * shapes[self.shape]()


@dataclass(frozen=True)
class Design:
    """A rule for choosing `count` inputs among `sites`.

    - "scattered" and "clustered" ignore the readings.
    - "trajectory" moves as a closed loop does: each reading steers the next step.
    - "adaptive" stays at a site until its readings there are lucky, which biases them.
    """

    kind: str
    count: int
    domain: Intervals
    seed: int = 0

    @cached_property
    def sites(self) -> Array:
        """The planned inputs, and then a grid over the domain."""
        box, random = (
            Boxes.from_intervals(self.domain, "the domain"),
            np.random.default_rng(self.seed),
        )
        planned = random.uniform(-1, 1, (self.count, box.dimension))
        if self.kind == "clustered":
            planned = planned[np.arange(self.count) % 3] + 10 ** random.uniform(-6, -1) * planned
        side = np.linspace(-1, 1, max(round(_TEST_POINTS ** (1 / box.dimension)), 2))
        grid = np.stack(np.meshgrid(*[side] * box.dimension), -1).reshape(-1, box.dimension)
        return np.asarray(
            np.clip(box.centres + box.radii * np.vstack([planned, grid]), box.low, box.high)
        )

    def visits(self, values: Array, noise: Array, expected: Array) -> Indices:
        """The sites that are measured, in order. Each choice depends on earlier readings only.

        `values` are the true ones at the sites, and a reading is lucky if it is above `expected`.
        """
        if self.kind in FIXED_DESIGNS:
            return np.arange(self.count)
        scale = abs(noise[0]) + np.finfo(float).tiny
        visited, luck, planned = [0], 0.0, 0
        for error in noise[:-1]:
            site = visited[-1]
            surprise = values[site] + error - expected[site]
            if self.kind == "trajectory":
                goal = self.sites[len(visited) - (surprise > 0)]
                distances = abs(self.sites - (0.7 * self.sites[site] + 0.3 * goal)).sum(1)
                site = int(distances.argmin())
            elif (luck := luck + surprise) > scale:
                site, luck = (planned := planned + 1), 0.0
            visited.append(site)
        return np.array(visited)
