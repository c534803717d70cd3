"""The condition that a model's own noise adds little to a quadratic, at every state there is."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from flint import arb

from gpverify.arithmetic import Arithmetic, Ball, Boxes, TaylorModel
from gpverify.arithmetic.boxes import Intervals
from gpverify.arithmetic.matrices import all_positive_definite
from gpverify.arrays import Array, Indices
from gpverify.bounds.scalars import above
from gpverify.claims.cover import Undecided, replayed
from gpverify.claims.outcome import Failure
from gpverify.claims.workers import Workers
from gpverify.digits import vector
from gpverify.errors import InputError
from gpverify.gp import GP, PosteriorEnclosure
from gpverify.gp.expansions import ORDER
from gpverify.gp.streamed_sums import sums_of
from gpverify.lyapunov import Quadratic
from gpverify.records import Record
from gpverify.systems import System

_SPLIT = 2.0**-8  # the t of (a + b)^2 <= (1 + t) a^2 + (1 + 1/t) b^2


class NoiseEvidence(Record, frozen=True, tag="noise", tag_field="kind"):
    splits: str  # a tree of bisections of the box outside which the prior variance will do
    hole: Intervals | None = None  # a box around an exact row, in which slopes bound the variance


@dataclass(frozen=True, eq=False)
class Cost:
    """linear' v + sum_a coefficients_a v^a, for variances v. No coefficient is negative."""

    linear: Array
    exponents: Indices
    coefficients: Array

    @classmethod
    def total(cls, count: int) -> Cost:
        """The sum of the variances."""
        return cls(np.ones(count), np.zeros((0, count), np.intp), np.zeros(0))

    @classmethod
    def above(cls, expectation: Any) -> Cost:
        """At least a `SquareSum.expectation` at z = 0, at these variances and all smaller ones."""
        count = expectation.context().nvars() // 2
        terms = {
            tuple(map(int, powers[count:])): above(arb(value))
            for powers, value in expectation.terms()
            if value > 0 and not any(powers[:count])
        }
        linear = [terms.pop(tuple(unit), 0.0) for unit in np.eye(count, dtype=int).tolist()]
        exponents = np.array(list(terms), np.intp).reshape(-1, count)
        return cls(np.array(linear), exponents, np.array(list(terms.values())))

    def higher(self, variances: Ball) -> Ball:
        """The terms above the linear ones, for variances along the first axis."""
        total = variances[0] * 0.0
        for powers, coefficient in zip(self.exponents, self.coefficients, strict=True):
            term = variances.exact(coefficient)
            for axis in np.repeat(np.arange(len(powers)), powers):
                term = term * variances[axis]
            total = total + term
        return total


@dataclass(frozen=True, eq=False)
class NoiseBound:
    """cost(sigma(x)^2) <= share * quadratic(x) + offset, for all x."""

    gp: GP
    cost: Cost
    quadratic: Quadratic
    share: float
    offset: float
    arithmetic: Arithmetic
    hole: Boxes | None = None

    largest_batch = 2048

    @cached_property
    def root(self) -> Boxes | None:
        """Outside this box, or everywhere if there is none, even the prior variance will do."""
        with self.arithmetic.active():
            priors = prior_variances(self.gp, self.arithmetic)
            most = (priors @ self.cost.linear + self.cost.higher(priors) - self.offset) / self.share
            level = most.upper().item()
        if level <= 0:
            return None
        if not level < 1e300:
            raise InputError("the noise is too large for its bound to be a number")
        return self.quadratic.extent(2.0 ** np.frexp(level)[1])  # the same in each arithmetic

    def with_hole(self, hole: Intervals | None) -> NoiseBound:
        count = self.quadratic.dimension
        return replace(
            self, hole=None if hole is None else Boxes.from_intervals(hole, "the hole", count)
        )

    def failure(self, evidence: NoiseEvidence, workers: Workers) -> Failure | None:
        bound = self.with_hole(evidence.hole)
        if bound.root is None:
            return None
        if bound.hole is not None and not bound.holds_in_hole():
            return Failure("noise", "The noise is not shown to vanish fast enough at the goal.")
        if (suspect := replayed(bound, bound.root, evidence.splits, workers)) is None:
            return None
        where = f": {suspect}" if isinstance(suspect, str) else f" near {vector(suspect)}"
        return Failure("noise", f"The evidence does not bound the model's noise{where}.")

    def undecided(self, boxes: Boxes) -> Undecided:
        assert self.root is not None
        with self.arithmetic.active():
            state = TaylorModel.coordinates(boxes, self.arithmetic, ORDER)
            stds = TaylorModel.stack([each.above_std(state) for each in self._enclosures])
            variances = stds * stds
            higher = self.cost.higher(self.arithmetic.exact(variances.upper()))
            allowed = self.quadratic.value(state) * self.share + self.offset
            excess = (self.cost.linear[None] @ variances)[0] + higher - allowed
            settled = excess.upper() < 0
            if self.hole is not None:
                settled |= self.hole.encloses(boxes)
            failed = np.flatnonzero(~settled)
            risks = excess.constant.estimate()[failed]
        return Undecided(failed, boxes.radii[failed] / self.root.radii, -risks, risks)

    def holds_in_hole(self) -> bool:
        """The variance is zero at an exact row c, and sigma is a seminorm of k_x - k_c.

        So with d = x - c, sigma(x) <= sqrt(d' C d) + sum_i |d_i| e_i. Here C bounds the posterior
        covariance of the gradient at c, and e_i how far dk_x/dx_i moves within the hole. And for
        variances v <= w, each higher term has v^a <= w^a sum_j v_j / w_j.
        """
        assert self.hole is not None
        centre, exact = self.quadratic.minimum[None], self.arithmetic.exact
        if not is_exact_row(self.gp, centre[0]):
            return False
        with self.arithmetic.active():
            reach = exact(np.vstack([self.hole.low, self.hole.high])) - centre
            radii = reach.magnitude().max(0, keepdims=True)
            around = Boxes((exact(centre) - radii).lower(), (exact(centre) + radii).upper())
            # A remainder is about the middle of `around`, so going there and on costs it twice.
            forms = []
            for output in self.gp.outputs:
                slopes = sums_of(output, self.arithmetic).jet_covariance(centre, 1)[0, 1:, 1:]
                moves = exact(output.kernel.gradient_remainder(around, 0, self.arithmetic)) * 2.0
                weight = centre.size * (1 + 1 / _SPLIT)
                forms.append(slopes * (1 + _SPLIT) + moves * moves * weight * np.eye(centre.size))
            sizes = exact(radii.T) * radii
            largest = exact([(exact(f.magnitude()) * sizes).sum().sum().upper() for f in forms])
            weights = self.cost.higher(largest) / largest + self.cost.linear
            margin = exact(self.quadratic.P) * self.share
            for index, form in enumerate(forms):
                margin = margin - form * weights[index]
            return all_positive_definite(margin)

    @cached_property
    def _enclosures(self) -> list[PosteriorEnclosure]:
        assert self.root is not None
        return [PosteriorEnclosure(each, self.arithmetic, self.root) for each in self.gp.outputs]


def noisy_model(system: System) -> GP:
    """The model of a system that can be driven by its own noise. Others raise `InputError`."""
    if system.structure.inputs or not system.structure.is_black_box:
        raise InputError("a stochastic model must be a GP of the states alone, with no formulas")
    if not system.is_discrete:
        raise InputError('a stochastic model takes steps, so its targets are "next" or "delta"')
    if any(output.approximation for output in system.gp.outputs):
        raise InputError("a stochastic model must be an exact GP with independent outputs")
    return system.gp


def prior_variances(gp: GP, arithmetic: Arithmetic) -> Ball:
    """Of kernels that depend on a distance alone. Others raise `InputError`."""
    nowhere = arithmetic.exact(np.zeros((1, gp.input_count)))
    return arithmetic.concatenate([output.kernel.falloff(nowhere) for output in gp.outputs])


def is_exact_row(gp: GP, point: Array) -> bool:
    """Whether each output has a row without noise at the point, so that sigma is zero there."""
    return all(
        ((output.inputs == point).all(1) & (output.noise_variances == 0)).any()
        for output in gp.outputs
    )
