"""The rigorous sums that enclosures and bounds need of a posterior, however it is held.

Floats enter only as hints that may be anything. K_noisy is K + diag(noise_variances), and a row is
noisy or exact as its noise variance is positive or zero. With y the targets less the prior mean,
the exact mean is sum_i a_i k_i for a = K_noisy^-1 y, and `row_weights` are a guess at those a.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Self

import numpy as np

from gpverify.arithmetic import Arithmetic, Ball, Boxes, FloatBall
from gpverify.arrays import Array
from gpverify.gp.posterior import Posterior
from gpverify.kernels.bases import Basis, Features
from gpverify.threads import Answer, Task, spread

_ROWS_FOR_THREADS = 1000


class Sums(ABC):
    """The mean is sum_j weights_j basis_j here, without the prior mean."""

    basis: Basis
    has_covariance = True

    def __init__(self, posterior: Posterior, arithmetic: Arithmetic) -> None:
        self.posterior, self.arithmetic = posterior, arithmetic
        self.is_noisy = posterior.noise_variances > 0
        self._precisions = arithmetic.exact(posterior.noise_variances[self.is_noisy]).reciprocal()

    @classmethod
    def of(cls, posterior: Posterior, arithmetic: Arithmetic) -> Self:
        """One for each posterior and arithmetic, so that no sum is taken twice."""
        if (sums := posterior.derived.get(arithmetic)) is None:
            sums = posterior.derived[arithmetic] = cls(posterior, arithmetic)
        return sums

    @property
    @abstractmethod
    def fitted(self) -> Ball:
        """The mean at the training inputs."""

    @property
    @abstractmethod
    def squared_norm(self) -> Ball:
        """The square of the mean's RKHS norm."""

    @property
    @abstractmethod
    def distance(self) -> Array:
        """A bound on the RKHS norm of sum_i row_weights_i k_i minus the mean."""

    @property
    @abstractmethod
    def information(self) -> float:
        """A bound on ln det(I + noise^-1 K), over the noisy rows and given the exact ones."""

    @property
    @abstractmethod
    def exact_whitening(self) -> tuple[Array, Ball]:
        """For the exact rows alone: a matrix M, and the Frobenius norm of M K M' - I."""

    @abstractmethod
    def jet_covariance(self, points: Array, order: int) -> Ball:
        """At least the posterior covariance of the D^a f / a! at each point, as a form."""

    @abstractmethod
    def variance_below(self, points: Array) -> Ball:
        """At most the posterior variance at each point."""

    @abstractmethod
    def coordinates(self, features: Features) -> Ball:
        """Those of the mean, in features that `features` has given."""

    def covariance(self, features: Features) -> Ball:
        """At least the posterior covariance of f's coordinates, if `has_covariance`."""
        raise NotImplementedError

    def features(self, box: Boxes, tail: float, most: int) -> Features | None:
        """Features whose tail over the box is about `tail`, if at most `most` of them do."""
        return self.posterior.kernel.features(box, tail, most, self.arithmetic)

    @property
    def std_gain(self) -> Array:
        """How much longer than its norm a functional's standard deviation can be."""
        return np.ones(())

    @cached_property
    def mean_norm(self) -> Array:
        return self.squared_norm.sqrt().upper()

    @property
    def centred_targets(self) -> Ball:
        return self.posterior.targets - self.prior_at(self.posterior.inputs)

    @cached_property
    def residual(self) -> Ball:
        """e = y - the mean - noise * row_weights at each row. Zero but for rounding."""
        return self.centred_targets - self.fitted - self._noise

    @cached_property
    def data_fit(self) -> Ball:
        """At most y' K_noisy^-1 y: for a the row weights, 2 a'y - a' K_noisy a is at least
        a' (2 e + noise a) + |mean|^2 - distance^2."""
        of_rows = (self.residual * 2.0 + self._noise) @ self.posterior.row_weights
        return of_rows + self.squared_norm - self.arithmetic.exact(self.distance) * self.distance

    @cached_property
    def mean_error(self) -> tuple[float, float]:
        """The exact mean is the stored one, plus a function whose norm is at most the first of
        these, plus one whose norm in the posterior's own RKHS is at most the second."""
        correction, rounding = self.split(self.residual[None])
        return (
            0.0 if self.is_noisy.all() else correction.upper().item(),
            (rounding + self.distance).upper().item(),
        )

    @cached_property
    def root_precision(self) -> Array:
        """A bound on sqrt(sum 1 / noise variance), over the noisy rows."""
        return self._precisions.sum().sqrt().upper()

    def prior_at(self, points: Array) -> Ball:
        return (
            self.arithmetic.exact(points) @ self.posterior.prior_slopes + self.posterior.prior_mean
        )

    def times_norm(self, distances: Array) -> Array:
        """How much the mean can differ on two functionals that are this far apart in the RKHS."""
        return (self.arithmetic.exact(distances) * self.mean_norm).upper()

    def split(self, residuals: Ball) -> tuple[Ball, Ball]:
        """Write each row r of a matrix as c(X) + u, with c in the RKHS and u zero on exact rows.

        Returns balls whose upper ends bound |c| and sqrt(sum u_i^2 / noise_i). The sum of the
        squares of those two bounds r' K_noisy^-1 r.
        """
        on_noisy = self.arithmetic.exact(residuals.magnitude().T[self.is_noisy])
        noisy_size = (on_noisy * self._precisions[:, None]).inner(on_noisy).sqrt()
        if self.is_noisy.all():
            return noisy_size * 0.0, noisy_size
        whitening, error = self.exact_whitening
        whitened = whitening @ residuals.transpose()[~self.is_noisy]
        margin = np.maximum((1.0 - error).lower(), 0)  # without a margin, nothing is known
        norm = (whitened.inner(whitened) / margin).sqrt()
        largest_std = self.posterior.kernel.largest_std(self.posterior.data_box, self.arithmetic)
        return norm, noisy_size + norm * largest_std * self.root_precision

    def _streamed(self, function: Callable[[Task], Answer], tasks: list[Task]) -> Iterator[Answer]:
        """On threads, where that pays."""

        def guarded(task: Task) -> Answer:
            with self.arithmetic.active():
                return function(task)

        is_worth_it = self.arithmetic is FloatBall and len(self.is_noisy) > _ROWS_FOR_THREADS
        return (spread if is_worth_it else map)(guarded, tasks)

    @property
    def _noise(self) -> Ball:
        return self.arithmetic.exact(self.posterior.row_weights) * self.posterior.noise_variances
