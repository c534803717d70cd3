"""Weighted sums of a kernel's sections, such as a discounted cost that a GP has learned."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from gpverify.arithmetic import Arithmetic, TaylorModel
from gpverify.arrays import Array, finite_number, finite_vector, points_in, table
from gpverify.errors import InputError
from gpverify.gp import Posterior, PosteriorEnclosure
from gpverify.gp.posterior import require_size
from gpverify.kernels import SquaredExponential
from gpverify.lyapunov.function import LyapunovFunction
from gpverify.records import Numbers


class KernelSum(LyapunovFunction, frozen=True, tag="kernel sum"):
    """offset + sum_i weights_i kernel(x, sites_i). It is enclosed as a GP's mean is."""

    kernel: SquaredExponential
    sites: tuple[Numbers, ...]
    weights: Numbers
    offset: float
    centre: Numbers

    def __post_init__(self) -> None:
        sites = table(self.sites, "sites")
        self._store("sites", tuple(map(tuple, sites.tolist())))
        self._store("offset", finite_number(self.offset, "offset"))
        for name, length in (("weights", len(sites)), ("centre", sites.shape[1])):
            self._store(name, tuple(finite_vector(getattr(self, name), name, length).tolist()))
        if not isinstance(self._posterior.kernel, SquaredExponential):
            raise InputError("a kernel sum needs the squared-exponential kernel")

    def __call__(self, points: ArrayLike) -> Array:
        return self._posterior.mean(points_in(points, self.dimension))

    def slopes(self, points: Array) -> Array:
        posterior = self._posterior
        moments = posterior.weights[:, None] * np.column_stack(
            [np.ones(len(posterior.inputs)), posterior.inputs - self.minimum]
        )
        sums = np.vstack(
            [
                self.kernel(chunk, posterior.inputs) @ moments
                for chunk in np.array_split(points, 1 + len(points) // 2048)
            ]
        )
        return np.asarray(
            (sums[:, 1:] - sums[:, :1] * (points - self.minimum)) * posterior.roughness**2
        )

    def formula(self, states: Sequence[str]) -> str:
        return f"the stored sum of {len(self.sites)} kernel sections in ({', '.join(states)})"

    def value(self, state: TaylorModel) -> TaylorModel:
        return self._enclosure(type(state.coefficients)).mean(state)

    def gradient(self, state: TaylorModel) -> TaylorModel:
        return state.through(self._enclosure(type(state.coefficients)).gradient_model)

    @cached_property
    def _posterior(self) -> Posterior:
        """One whose mean this is, with unit noise and the targets that give these weights."""
        sites, weights = np.array(self.sites), np.array(self.weights)
        require_size(sites)
        self.kernel.roughness(sites.shape[1])
        chunks = np.array_split(sites, 1 + len(sites) // 256)
        sums = np.concatenate([self.kernel(chunk, sites) @ weights for chunk in chunks])
        targets = self.offset + sums + weights
        return Posterior(sites, targets, self.kernel, 1.0, self.offset, weights=weights)

    def _enclosure(self, arithmetic: Arithmetic) -> PosteriorEnclosure:
        derived = self._posterior.derived
        if ("enclosure", arithmetic) not in derived:
            derived["enclosure", arithmetic] = PosteriorEnclosure(
                self._posterior, arithmetic, self._posterior.data_box
            )
        enclosure: PosteriorEnclosure = derived["enclosure", arithmetic]
        return enclosure
