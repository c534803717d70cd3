"""What one exact row, and a cover of further ones, leave of a squared-exponential model's noise.

With S the sum of the prior variances and l the shortest lengthscale, an exact row at the distance
r leaves the variances a sum of at most g(r^2) = S (1 - exp(-r^2 / l^2)). All but `lambert_radius`
and `covering_requirement` need the precision of `precisely`.
"""

from __future__ import annotations

import math
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from flint import arb, ctx, fmpq

from gpverify.arithmetic.ball import require_default_mode
from gpverify.arithmetic.boxes import MOST_AXES
from gpverify.arithmetic.matrices import rational
from gpverify.arrays import Array, finite_number, whole_number
from gpverify.bounds.scalars import above, below
from gpverify.errors import InputError
from gpverify.gp import GP
from gpverify.kernels import SquaredExponential

MOST_POINTS = 200_000
_ROOM = 0.98  # a lattice this much finer than needed leaves a proof room for rounding


def precisely() -> AbstractContextManager[object]:
    """Enough bits for Lambert's W, as near its branch point as sums of floats can be."""
    require_default_mode()
    context: AbstractContextManager[object] = ctx.workprec(9000)
    return context


@dataclass(frozen=True)
class Envelope:
    """The concave function g."""

    states: int
    total: fmpq  # S
    squared_length: fmpq  # l^2

    @classmethod
    def given(cls, states: int, variance: float, lengthscale: float) -> Envelope:
        count = whole_number(states, "states", MOST_AXES)
        sizes = finite_number(variance, "variance"), finite_number(lengthscale, "lengthscale")
        if min(sizes) <= 0:
            raise InputError("variance and lengthscale must be positive")
        return cls(count, count * rational(sizes[0]), rational(sizes[1]) ** 2)

    @classmethod
    def of(cls, gp: GP) -> Envelope:
        kernels = [each.kernel for each in gp.outputs if type(each.kernel) is SquaredExponential]
        if len(kernels) < len(gp.outputs):
            raise InputError("this closed form needs a squared-exponential kernel for each output")
        total = sum((rational(kernel.variance) for kernel in kernels), fmpq(0))
        shortest = min(min(kernel.lengthscales) for kernel in kernels)
        return cls(gp.input_count, total, rational(shortest) ** 2)

    @property
    def is_contracting(self) -> bool:
        """Whether g(m) < m for every m > 0."""
        return bool(self.total <= self.squared_length)

    def fixed_point(self) -> arb:
        """The largest m with g(m) = m: S + l^2 W0(-S / l^2 exp(-S / l^2))."""
        if self.is_contracting:
            return arb(0)
        ratio = arb(self.total / self.squared_length)
        return self.squared_length * (ratio + (-ratio * (-ratio).exp()).lambertw())

    def slope(self, squared: arb) -> arb:
        return self.total / self.squared_length * (-squared / self.squared_length).exp()

    def excess(self, share: fmpq) -> arb:
        """The largest g(m) - share m, for a positive share. It is taken where g' = share."""
        if self.total <= (reach := share * self.squared_length):
            return arb(0)
        return self.total - reach * (1 + arb(self.total / reach).log())

    def core(self) -> arb:
        """r0^2 = l^4 / (3 S). Exact rows at 0 and at h_i e_i, with |h| <= r0, settle |x| < r0."""
        return arb(self.squared_length**2 / (3 * self.total))

    def patch(self) -> arb:
        """The m with g(m) = r0^2. A row nearer than its root settles an x with |x| >= r0."""
        return -self.squared_length * (-self.core() / self.total).log1p()


def lambert_radius(states: int, variance: float, lengthscale: float) -> float:
    """sqrt(S + l^2 W0(-S / l^2 exp(-S / l^2))) with S = states * variance, rounded up.

    Take a model with squared-exponential kernels of at most this variance and at least this
    lengthscale, and an exact row at the origin. If its mean is cancelled at every step, its own
    noise leaves limsup E |x|^2 at most the square of this. Trajectories still leave the ball.
    """
    with precisely():
        return above(Envelope.given(states, variance, lengthscale).fixed_point().sqrt())


@dataclass(frozen=True)
class Covering:
    """Exact rows after which the variances sum to less than |x|^2, wherever x is not zero."""

    envelope: Envelope

    @cached_property
    def count(self) -> int:
        """states + (1 + 2 radius / patch radius)^states points are always enough.

        Take points of the ball that are a patch radius apart, until no more fit. They then cover
        it, and the balls of half that radius around them are disjoint.
        """
        if self.envelope.is_contracting:
            return 0
        with precisely():
            ratio = (self.envelope.fixed_point() / self.envelope.patch()).sqrt()
            packed = ((1 + 2 * ratio) ** self.envelope.states).upper().fmpq().floor()
            return self.envelope.states + int(packed)

    @cached_property
    def points(self) -> Array:
        """One such design: a point on each axis, and then a cubic lattice. It is often smaller."""
        envelope, count = self.envelope, self.envelope.states
        if envelope.is_contracting:
            return np.zeros((0, count))
        with precisely():
            core, patch = (below(each.sqrt()) for each in (envelope.core(), envelope.patch()))
            radius = above(envelope.fixed_point().sqrt()) / _ROOM
        spacing, nodes = _ROOM * 2 * patch / math.sqrt(count), np.zeros((1, 0))
        for _ in range(count):
            reach = radius / spacing + 0.5 if spacing > 0 else math.inf
            if len(nodes) * reach > 4 * MOST_POINTS:
                break
            steps = np.arange(-int(reach), int(reach) + 1)
            nodes = np.column_stack([nodes.repeat(len(steps), 0), np.tile(steps, len(nodes))])
            nodes = nodes[
                np.linalg.norm(np.maximum(abs(nodes) - 0.5, 0), axis=1) * spacing <= radius
            ]
        if nodes.shape[1] < count or len(nodes) > MOST_POINTS:
            raise InputError(f"the cover has more than {MOST_POINTS} points; use a greedy design")
        nodes = nodes[np.linalg.norm(abs(nodes) + 0.5, axis=1) * spacing >= _ROOM * core]
        return np.vstack(
            [np.eye(count) * _ROOM * core / math.sqrt(count), nodes[nodes.any(1)] * spacing]
        )


def covering_requirement(states: int, variance: float, lengthscale: float) -> Covering:
    """How many exact rows make the model of `lambert_radius` converge almost surely, and where."""
    return Covering(Envelope.given(states, variance, lengthscale))
