"""Folding a model's input and output scalers into its kernel, mean and data."""

from typing import NamedTuple

import numpy as np

from gpverify.arrays import Array, Indices
from gpverify.gp import Posterior
from gpverify.gp.posterior import Approximation


class Inputs(NamedTuple):
    """What a kernel sees: (x[columns] - offsets) / scales, of the user's inputs x."""

    columns: Indices
    offsets: Array
    scales: Array

    @classmethod
    def plain(cls, count: int) -> "Inputs":
        return cls(np.arange(count), np.zeros(count), np.ones(count))

    def then(self, offsets: Array | float, scales: Array | float) -> "Inputs":
        return Inputs(self.columns, self.offsets + offsets * self.scales, self.scales * scales)

    def select(self, chosen: Indices) -> "Inputs":
        return Inputs(self.columns[chosen], self.offsets[chosen], self.scales[chosen])

    def original(self, seen: Array) -> Array:
        return seen * self.scales + self.offsets


def in_output_units(output: Posterior, shift: float, scale: float) -> Posterior:
    """The posterior of shift + scale * f."""
    if (shift, scale) == (0, 1):
        return output
    extra = output.approximation
    return Posterior(
        output.inputs,
        output.targets * scale + shift,
        output.kernel.scaled(scale**2),
        output.noise_variances * scale**2,
        output.prior_mean * scale + shift,
        output.prior_slopes * scale,
        weights=extra and output.weights / scale,
        approximation=extra and Approximation(extra.spread / scale, extra.variance * scale**2),
    )
