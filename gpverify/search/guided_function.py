"""A polynomial W whose descent follows the cheapest paths, for the law G u = -mean - grad W.

The closed loop is dx/dt = -grad W + the model's error. So W falls if |grad W|^2 exceeds the sum of
|dW/dx_j| times the band's half-widths. Penalties ask for that and for the input's limit, and for a
level that holds a ball around the goal but no state at which the two cannot both be met.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.optimize import minimize

from gpverify.arithmetic import Monomials
from gpverify.arrays import Array, Mask
from gpverify.bounds import Band
from gpverify.lyapunov import Polynomial
from gpverify.search.cheapest_paths import CheapestPaths
from gpverify.search.estimates import directions
from gpverify.systems import System

_DEGREES, _SAMPLES = {1: 8, 2: 12, 3: 6, 4: 4}, {1: 400, 2: 4000, 3: 8000, 4: 12_000}
_STEEPER, _SPARE = 1.25, 0.93  # than the band needs; of the input's limit
_PENALTIES = (3.0, 30.0, 300.0)
_BALL = 0.5  # at most this share of the way to the domain's edge


def guided_function(
    system: System,
    band: Band,
    goal: Array,
    limit: float,
    inverse_g: Callable[[Array], Array],
    paths: CheapestPaths,
) -> Polynomial | None:
    """None if even the states next to the goal need too large an input."""
    fit = _Fit(system, band, goal, limit, inverse_g, paths)
    if not fit.wanted.any():
        return None
    unknowns = fit.start()
    for penalty in _PENALTIES:
        options: Any = {"maxiter": 400, "maxcor": 30}
        unknowns = minimize(
            fit.loss, unknowns, (fit.inside(unknowns), penalty), "L-BFGS-B", True, options=options
        ).x
    return fit.polynomial(unknowns)


class _Fit:
    """The unknowns are W's coefficients, in a basis with orthonormal slopes, and then the level."""

    def __init__(
        self,
        system: System,
        band: Band,
        goal: Array,
        limit: float,
        inverse_g: Callable[[Array], Array],
        paths: CheapestPaths,
    ) -> None:
        count, domain, random = system.dimension, system.domain, np.random.default_rng(0)
        self._goal, self._scales, self._limit = goal, domain.radii[0], limit
        spread = random.uniform(domain.low, domain.high, (_SAMPLES[count], count))
        shares = np.where(np.arange(len(spread)) % 2, 1, random.uniform(0.05, 1, len(spread)))
        rays = directions(count, 150 * count * (count - 1) + 2)
        faces = domain.centres + domain.radii * rays / abs(rays).max(1, keepdims=True)
        points = np.vstack([goal + shares[:, None] * (spread - goal), faces])
        self._means, self._inverses = system.gp.mean(points), inverse_g(points)
        self._widths, self._guides = (
            system.width(band, system.gp.std(points)),
            paths.directions(points),
        )
        distances = np.linalg.norm(
            (points - goal) / np.minimum(domain.high - goal, goal - domain.low), axis=1
        )
        needs = _STEEPER * np.linalg.norm(self._widths, axis=1)
        self._floors = (
            0.1
            * np.median(needs + np.linalg.norm(self._means, axis=1))
            * np.minimum(distances, 0.5)
        )
        self._needs = needs + self._floors
        least = np.linalg.norm(self._inputs(self._needs[:, None] * self._guides), axis=1)
        self._barred = ~(least < _SPARE * limit) | (np.arange(len(points)) >= len(spread))
        self.wanted = distances < min(0.9 * distances[self._barred].min(), _BALL)
        self._basis = Monomials.up_to(count, _DEGREES[count])
        scaled = ((points - goal) / self._scales).T
        values = self._basis.evaluate(scaled)[count + 1 :].T
        slopes = np.stack(
            [
                self._basis.evaluate(scaled + 1e-30j * unit[:, None])[count + 1 :].T.imag
                * 1e30
                / scale
                for unit, scale in zip(np.eye(count), self._scales, strict=True)
            ],
            1,
        )
        relative = (slopes / self._needs[:, None, None]).reshape(-1, values.shape[1])
        self._whitening = np.linalg.inv(np.linalg.qr(relative / len(points) ** 0.5).R)
        self._values, self._slopes = (
            values @ self._whitening,
            (slopes @ self._whitening).reshape(relative.shape),
        )
        self._height = 1.0

    def start(self) -> Array:
        """The least-squares fit of the least slopes along the paths."""
        coefficients = (
            self._slopes.T @ (1.2 * self._guides / self._needs[:, None]).ravel() / len(self._needs)
        )
        self._height = float((self._values @ coefficients)[self.wanted].max())
        return np.append(coefficients, 1.0)

    def inside(self, unknowns: Array) -> Mask:
        below = self._values @ unknowns[:-1] < 1.15 * self._height * unknowns[-1]
        return np.asarray((below & ~self._barred) | self.wanted)

    def loss(self, unknowns: Array, inside: Mask, penalty: float) -> tuple[float, Array]:
        slopes = (self._slopes @ unknowns[:-1]).reshape(self._guides.shape)
        sizes = np.linalg.norm(slopes, axis=1, keepdims=True) + 1e-300
        units, weights = slopes / sizes, inside[:, None] / inside.sum()
        cosines = (units * self._guides).sum(1, keepdims=True)
        total, pulls = (
            (weights * (1 - cosines)).sum(),
            weights * (cosines * units - self._guides) / sizes,
        )

        band = _STEEPER * (abs(units) * self._widths).sum(1, keepdims=True)
        lack = np.maximum(band + self._floors[:, None] - sizes, 0) / self._needs[:, None]
        turning = (_STEEPER * np.sign(units) * self._widths - band * units) / sizes
        pulls += 2 * penalty * weights * lack * (turning - units) / self._needs[:, None]
        inputs = self._inputs(slopes) / self._limit
        norms = np.linalg.norm(inputs, axis=1, keepdims=True) + 1e-300
        excess = np.maximum(norms - _SPARE, 0)
        pulls += (
            8
            * penalty
            * weights
            * excess
            * np.einsum("pij,pi->pj", self._inverses, inputs / norms)
            / self._limit
        )
        total += penalty * (weights * (lack**2 + 4 * excess**2)).sum()

        heights = self._values @ unknowns[:-1] / self._height - unknowns[-1]
        faults = np.maximum(heights, 0) * self.wanted + np.minimum(heights - 0.15, 0) * self._barred
        share = 5 * penalty / inside.sum()
        gradient = (
            self._slopes.T @ pulls.ravel() + 2 * share * self._values.T @ faults / self._height
        )
        return float(total + share * faults @ faults), np.append(
            gradient, -2 * share * faults.sum()
        )

    def polynomial(self, unknowns: Array) -> Polynomial:
        coefficients = np.r_[np.zeros(len(self._goal) + 1), self._whitening @ unknowns[:-1]]
        return Polynomial(self._basis.degree, coefficients, self._goal, self._scales)

    def _inputs(self, slopes: Array) -> Array:
        return np.asarray(np.einsum("pij,pj->pi", self._inverses, self._means + slopes))
