"""Telling f from g in measurements of f(x) + g(x) u."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from msgspec.structs import replace
from numpy.typing import ArrayLike

from gpverify.arithmetic import Boxes
from gpverify.arrays import Array, finite_number, finite_vector, points_in, table
from gpverify.errors import InputError
from gpverify.gp import GP, Origin
from gpverify.gp.extremes import least_slope
from gpverify.kernels import AnyKernel, Linear, Product, Sum
from gpverify.kernels.kernel import ScaledKernel
from gpverify.training.fitting import fit_affine


class AffineModel:
    """A GP of (x, u) with the kernel k_f(x, x') + u k_g(x, x') u'. Get one from `identify`.

    A control law uses its estimate of g, but never less than `floor`.
    """

    def __init__(self, gp: GP, of_f: AnyKernel, of_g: AnyKernel, floor: float) -> None:
        self.gp, self.kernels, self.floor = gp, (of_f, of_g), floor
        self._posterior, self._states = gp.outputs[0], gp.input_count - 1

    def f(self, states: ArrayLike) -> tuple[Array, Array]:
        """The estimate of f and its standard deviation, one for each state."""
        mean, std = self.gp.predict(self._rows(states, 0))
        return mean[:, 0], std[:, 0]

    def g(self, states: ArrayLike) -> tuple[Array, Array]:
        """The same for g."""
        free, pushed, posterior = self._rows(states, 0), self._rows(states, 1), self._posterior
        explained = ((posterior.whitened(pushed) - posterior.whitened(free)) ** 2).sum(0)
        variances = np.maximum(self.kernels[1].diagonal(pushed) - explained, 0)
        return posterior.mean(pushed) - posterior.mean(free), np.sqrt(variances)

    def least_g(self, domain: ArrayLike) -> float:
        """A proved lower bound on the estimate of g over a box of states. It can be negative."""
        box = Boxes.from_intervals(domain, "the domain", self._states)
        return least_slope(
            self._posterior, Boxes(np.c_[box.low, 0], np.c_[box.high, 0]), self._states
        )

    def _rows(self, states: ArrayLike, push: float) -> Array:
        rows = points_in(states, self._states)
        return np.column_stack([rows, np.full(len(rows), push)])


def identify(
    states: ArrayLike,
    inputs: ArrayLike,
    measured: ArrayLike,
    *,
    prior_g: float,
    noise_std: float | None = None,
    kernels: Sequence[AnyKernel] | None = None,
) -> AffineModel:
    """Learn f and g from readings of f(x) + g(x) u. A row with u = 0 measures f alone.

    `prior_g` is the positive prior mean of g. `kernels` are those of f and of g. Without them, two
    squared exponentials are fitted by maximum likelihood, and so is `noise_std` if it is left out.
    Rows under one feedback law cannot tell f from g, so vary the input or add open-loop rows.
    """
    rows = table(states, "states")
    pushes, readings = (
        finite_vector(np.ravel(each), name, len(rows))
        for each, name in [(inputs, "inputs"), (measured, "measured")]
    )
    if not (slope := finite_number(prior_g, "prior_g")) > 0:
        raise InputError("prior_g must be positive; for a negative g, change the input's sign")
    origin, count = (
        Origin("gpverify.control.identify", True if kernels is None else None),
        rows.shape[1],
    )
    if kernels is None:
        *kernels, noise_std = fit_affine(rows, pushes, readings - slope * pushes, noise_std)
    plain: list[Any] = [each for each in kernels if isinstance(each, ScaledKernel)]
    if noise_std is None or not len(plain) == len(kernels) == 2:
        raise InputError(
            "kernels must be two plain kernels, of f and of g, and come with noise_std"
        )
    of_f, of_g = (
        replace(each, active_dims=each.active_dims or tuple(range(count))) for each in plain
    )
    if max(*of_f.active_dims, *of_g.active_dims) >= count:
        raise InputError("the kernels of f and g may only look at the states")
    kernel = Sum.of(of_f, Product.of(of_g, Linear(1.0, active_dims=(count,))))
    gp = GP(
        np.c_[rows, pushes], readings, kernel, noise_std, prior_slopes=slope * np.eye(count + 1)[-1]
    )
    return AffineModel(GP.from_outputs(gp.outputs, origin), of_f, of_g, slope / 20)
