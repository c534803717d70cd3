"""Coordinates in which a random system is of unit size, and the search for violations in them."""

from dataclasses import dataclass

import numpy as np

import gpverify as gv
from benchmarks import oracle

_RADII = np.linspace(0.3, 1.9, 40)


@dataclass(frozen=True)
class Frame:
    """z = (x - centre) / scales. The domain is [-2, 2] on each axis of z."""

    centre: np.ndarray
    scales: np.ndarray

    @classmethod
    def of(cls, system):
        return cls(system.domain.centres[0], system.domain.radii[0] / 2)

    @classmethod
    def drawn(cls, random, states):
        """In binary fractions, so that a formula's decimals can name them exactly."""
        scales = 2.0 ** (random.integers(-18, 19) + random.integers(-2, 3, states))
        return cls(scales * random.integers(-8, 9, states) / 2, scales)

    @property
    def states(self):
        return len(self.centre)

    @property
    def domain(self):
        return np.c_[self.centre - 2 * self.scales, self.centre + 2 * self.scales]

    @property
    def names(self):
        """Each z in a formula."""
        pairs = enumerate(zip(self.centre, self.scales, strict=True), 1)
        return [f"((x{axis} - {exact(c)}) / {exact(s)})" for axis, (c, s) in pairs]

    def at(self, scaled):
        return self.centre + self.scales * scaled

    def power(self, axis, degree):
        """The exponent of one z's power."""
        return tuple(degree * (each == axis % self.states) for each in range(self.states))

    def polynomial(self, terms):
        degree = max(map(sum, terms))
        coefficients = [terms.get(each, 0.0) for each in oracle.exponents(self.states, degree)]
        return gv.lyapunov.Polynomial(degree, coefficients, self.centre, self.scales)

    def formula(self, terms):
        return " + ".join(
            " * ".join(
                [exact(factor), *(f"{z}^{n}" for z, n in zip(self.names, powers, strict=True) if n)]
            )
            for powers, factor in terms.items()
        )

    def lowest_level(self, lyapunov, excess, exact_excess):
        """V at a point where the oracle finds a positive excess, about as low as V is at any such.

        V must grow along rays from the centre. Floats find the point, from `excess` of many points.
        """
        random, best = np.random.default_rng(0), np.zeros(self.states)
        for spread in [1.0, 0.15, 0.02, 0.002] if self.states > 1 else [1.0]:
            rays = best + spread * random.normal(size=(12 * self.states**2, self.states))
            rays /= np.linalg.norm(rays, axis=1, keepdims=True)
            radii = self._crossings(rays, excess, 14)
            levels = np.where(radii > _RADII[0], lyapunov(self.at(radii[:, None] * rays)), np.inf)
            if not np.isfinite(levels.min()):
                return None
            best = rays[levels.argmin()]
        (radius,) = self._crossings(best[None], excess, 44)
        for point in self.at(best * radius * (1 + np.geomspace(1e-14, 1e-6, 5))[:, None]):
            if exact_excess(point) > 0:
                return float(oracle.value(lyapunov, point))
        return None

    def _crossings(self, rays, excess, halvings):
        """The first radius with a positive excess. It is the least of all if there is none."""
        grid = self.at((_RADII[:, None, None] * rays).reshape(-1, self.states))
        first = (excess(grid) > 0).reshape(len(_RADII), -1).argmax(0)
        low, high = _RADII[np.maximum(first - 1, 0)], _RADII[first]
        for _ in range(halvings):
            is_past = excess(self.at((middle := (low + high) / 2)[:, None] * rays)) > 0
            low, high = np.where(is_past, low, middle), np.where(is_past, middle, high)
        return high


def exact(number):
    """A float in a formula, to its last bit."""
    return "({} / {})".format(*float(number).as_integer_ratio())
