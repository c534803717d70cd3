"""Taylor models of one output's mean and standard deviation, from its data or from features.

With Pi the projection onto the features, an expansion is about Pi k_x in place of k_x. Its `tail`
bounds the norm of the difference, and Pi makes no remainder longer.
"""

from collections.abc import Callable
from functools import cached_property
from typing import Protocol

import numpy as np

from gpverify.arithmetic import Ball, Boxes, TaylorModel
from gpverify.arithmetic.monomials import product_table
from gpverify.arrays import Array
from gpverify.gp.sums import Sums
from gpverify.kernels import Features

ORDER = 2
_CHUNK_ENTRIES = 2**19


class Expansion(Protocol):
    """`remainder` is the kernel's, at order `ORDER` for the mean and at order 1 for the other."""

    def mean(self, boxes: Boxes, remainder: Array) -> TaylorModel:
        """A model of the mean without the prior mean, up to the tail."""

    def above_std(self, boxes: Boxes, remainder: Array) -> TaylorModel:
        """A model of a function that is at least the standard deviation, up to the tail."""


class InData:
    """Omits nothing. For N weights, a box costs N for the mean and N^2 for the variance."""

    def __init__(self, sums: Sums) -> None:
        self._sums = sums
        self._series = sums.basis.series(sums.posterior.weights, ORDER)

    def mean(self, boxes: Boxes, remainder: Array) -> TaylorModel:
        series = [self._series(part.centres) for part in self._chunks(boxes)]
        model = TaylorModel.from_series(series[0].concatenate(series, -1), boxes, ORDER)
        return model.widened(self._sums.times_norm(remainder))

    def above_std(self, boxes: Boxes, remainder: Array) -> TaylorModel:
        covariances = [self._sums.jet_covariance(part.centres, 1) for part in self._chunks(boxes)]
        steps = np.column_stack([np.ones(len(boxes)), boxes.radii])
        scaled = covariances[0].concatenate(covariances) * steps[:, None] * steps[:, :, None]
        return _above_root(scaled, self._sums).widened(remainder)

    def _chunks(self, boxes: Boxes) -> list[Boxes]:
        size = 1 + _CHUNK_ENTRIES // len(self._sums.posterior.weights)
        return [boxes[start : start + size] for start in range(0, len(boxes), size)]


class InFeatures:
    """After one pass over the data, a box costs m for the mean and m^2 for the variance."""

    def __init__(self, sums: Sums, features: Features) -> None:
        self._sums, self._features = sums, features

    def tail(self, boxes: Boxes) -> Array:
        return self._features.tail(boxes)

    def mean(self, boxes: Boxes, remainder: Array) -> TaylorModel:
        """The projected mean's norm is that of its coordinates, which rounding inflates less."""
        model = TaylorModel.from_series(self._series(boxes.centres), boxes, ORDER)
        return model.widened((self._projected_norm * remainder).upper())

    def above_std(self, boxes: Boxes, remainder: Array) -> TaylorModel:
        """Where the data pin f's curvature down, they bound the remainder better."""
        model = _above_root(self._features.tangent_form(self._covariance, boxes), self._sums)
        return model.widened(np.fmin(remainder, self._posterior_remainder(boxes)))

    @cached_property
    def _projection(self) -> Ball:
        """The mean's coordinates in the features."""
        return self._sums.coordinates(self._features)

    @cached_property
    def _projected_norm(self) -> Ball:
        return self._projection.inner(self._projection).sqrt()

    @cached_property
    def _series(self) -> Callable[[Array], Ball]:
        return self._features.series(self._projection, ORDER)

    @cached_property
    def _covariance(self) -> Ball:
        """At least the posterior covariance of f's coordinates, whose prior is the identity."""
        return self._sums.covariance(self._features)

    @cached_property
    def _posterior_remainder(self) -> Callable[[Boxes], Array]:
        """The standard deviation of a sum of coordinates is at most the sum of theirs."""
        diagonal = np.diag_indices(self._covariance.shape[0])
        return self._features.tangent_error(self._covariance[diagonal].sqrt().upper())


def _above_root(matrices: Ball, sums: Sums) -> TaylorModel:
    """At least sqrt((1, t)' M (1, t) + extra variance), for an M in each box."""
    variables = matrices.shape[-1] - 1
    table = product_table(variables, 1, 1, ORDER)
    terms = table.collect @ matrices.transpose(1, 2, 0)[table.left, table.right]
    variance = TaylorModel(terms, variables, ORDER, ORDER)
    extra = sums.posterior.extra_variance
    return (variance + extra if extra else variance).above_root()
