"""The condition that V falls between two levels, and that the inner set keeps what it holds."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from gpverify.arithmetic import Ball, Boxes, TaylorModel
from gpverify.arithmetic.boxes import corner_signs
from gpverify.arrays import Array, Mask
from gpverify.claims.cover import Undecided
from gpverify.claims.level_bound import between_levels, sharp_upper
from gpverify.claims.outcome import Failure
from gpverify.claims.support import Support
from gpverify.claims.surrogate import Surrogate
from gpverify.digits import rounded_down, vector
from gpverify.hints.cuts import MANY_STATES, cut_scores
from gpverify.lyapunov import LyapunovFunction
from gpverify.systems import SystemEnclosure


@dataclass(frozen=True)
class Decrease:
    """For the worst system in the band, with change = dV/dt or V(x+) - V(x):

    - change + decay * V < 0 wherever inner <= V <= outer;
    - in discrete time, V(x+) < inner wherever V <= inner.

    With a `support`, that is asked only within it, and in discrete time x+ must lie in it too.
    With a `surrogate`, sums of squares show the two inequalities, and this shows its remainder.
    """

    dynamics: SystemEnclosure
    lyapunov: LyapunovFunction
    inner: float
    outer: float
    decay: float = 0.0
    support: Support | None = None
    surrogate: Surrogate | None = None

    @property
    def largest_batch(self) -> int:
        """How many boxes to bound at once. A band in discrete time has 2^n cases for each."""
        has_cases = self.dynamics.system.is_discrete and self.dynamics.band is not None
        return max(2**15 >> (self.lyapunov.dimension * has_cases), 1)

    def implies(self, other: Decrease) -> bool:
        """A higher inner level keeps its states, since V falls between the two inner levels.

        That needs decay * V >= 0 there. A surrogate's remainder is then asked of fewer states.
        """
        same = replace(other, inner=self.inner, outer=self.outer, decay=self.decay) == self
        within = 0 <= self.inner <= other.inner <= other.outer <= self.outer
        return same and within and 0 <= other.decay <= self.decay

    def floors(self, boxes: Boxes) -> Array:
        """Lower bounds on V within the support."""
        with self.dynamics.arithmetic.active():
            return self._floors(self.lyapunov.value(self.dynamics.states(boxes)), boxes)

    def undecided(self, boxes: Boxes) -> Undecided:
        with self.dynamics.arithmetic.active():
            state = self.dynamics.states(boxes)
            value = self.lyapunov.value(state)
            floors, in_target = self._floors(value, boxes), value.upper() < self.inner
            exempt = floors > self.outer
            if not self.dynamics.system.is_discrete:
                in_target &= self.dynamics.is_defined(boxes)
                exempt |= in_target
            kept = np.flatnonzero(~exempt)
            if not len(kept):
                return Undecided(kept, np.zeros((0, boxes.dimension)), floors[:0], floors[:0])
            model, bounds = self._worst(
                state.on(kept), value.on(kept), floors[kept], in_target[kept]
            )
            fails = ~(bounds < 0)
            failed, model = kept[fails], model.on(fails)
            risks = model.constant.estimate() / np.fmax(floors[failed], self.inner)
            scores = cut_scores(model, boxes[failed], self.dynamics.roughness)
            return Undecided(failed, scores, floors[failed], risks)

    def violation(self, point: Array) -> Failure | None:
        """A failure at this point, if it is proved for some system in the band."""
        with self.dynamics.arithmetic.active():
            value, change = self._at_corners(point, *self.dynamics.at(point[None]))
            low, high = value.lower()[0], value.upper()[0]
            if (
                self.support is not None
                and not self.support.surrounds(Boxes(point[None], point[None]))[0]
            ):
                return None
            who = "" if self.dynamics.band is None else " for a system in the band"
            where = f"at {vector(point)}, where V = {max(low, 0):.6g}"
            if self.inner <= low and high <= self.outer:
                if (change.lower() >= 0).any():
                    name = "V(x+) - V(x)" if self.dynamics.system.is_discrete else "dV/dt"
                    rise = rounded_down(np.nanmax(change.lower()), 3)
                    reason = f"V does not decrease {where}: {name} is at least {rise}{who}."
                    return Failure("decrease", reason, point)
                if ((change + value * self.decay).lower() >= 0).any():
                    return Failure("decay", f"V falls more slowly than claimed {where}.", point)
            if self.dynamics.system.is_discrete and high <= self.inner:
                landing = (change + value).lower()
                if (landing > self.inner).any():
                    reason = (
                        f"The target does not map into itself {where}: "
                        f"V(x+) is at least {rounded_down(np.nanmax(landing))}{who}."
                    )
                    return Failure("target", reason, point)
            return None

    def _floors(self, value: TaylorModel, boxes: Boxes) -> Array:
        floors = value.lower()
        return (
            floors if self.support is None else np.where(self.support.misses(boxes), np.inf, floors)
        )

    def _worst(
        self, state: TaylorModel, value: TaylorModel, floors: Array, in_target: Mask
    ) -> tuple[TaylorModel, Array]:
        """For each box, the model of whatever must be negative that has the highest bound."""
        motion, width = self.dynamics.motion(state)
        is_discrete = self.dynamics.system.is_discrete
        if self.surrogate is None:
            if not is_discrete and state.variables >= MANY_STATES:
                motion, remainder = motion.parted()  # it then counts less where V is flat
                width = (motion.zero() if width is None else width) + remainder
            change = self._changes(state, motion, width)
            levels = self.inner, self.outer
            cases, bounds = step_cases(
                change, value, floors, in_target, *levels, is_discrete, self.decay
            )
        else:
            cases, bounds = self._remainder(state, motion, width, value, floors)
        worst = cases.coefficients[bounds.argmax(0), :, np.arange(len(floors))].transpose()
        highest = bounds.max(0)
        if self.support is not None and is_discrete:
            image = state + motion if width is None else (state + motion).widened(width.upper())
            highest = np.where(
                self.support.surrounds(Boxes(image.lower().T, image.upper().T)), highest, np.inf
            )
        return replace(cases, coefficients=worst), highest

    def _remainder(
        self,
        state: TaylorModel,
        motion: TaylorModel,
        width: TaylorModel | None,
        value: TaylorModel,
        floors: Array,
    ) -> tuple[TaylorModel, Array]:
        """The motion differs from the surrogate's by little, so V's change does too."""
        assert self.surrogate is not None
        if self.surrogate.motion is None:
            return value.zero(value.order)[None], np.full((1, len(floors)), -1.0)
        stand_in = TaylorModel.stack([each.value(state) for each in self.surrogate.motion])
        error = motion - stand_in
        if self.dynamics.system.is_discrete:  # by the mean-value theorem, between the two steps
            reach = (error if width is None else error.widened(width.upper())).range().magnitude()
            state = (state + stand_in).widened(reach)
        excess = rate_of(self.lyapunov.gradient(state), error, width) - value * self.surrogate.share
        cases = between_levels(excess - self.surrogate.slack, value, floors, self.outer)
        return cases, cases.upper()

    def _changes(
        self, state: TaylorModel, motion: TaylorModel, width: TaylorModel | None
    ) -> TaylorModel:
        """Cases, the largest of which bounds the change."""
        if self.dynamics.system.is_discrete:
            return self.lyapunov.changes(state, motion, width)
        return rate_of(self.lyapunov.gradient(state), motion, width)

    def _at_corners(
        self, point: Array, mean: Ball, width: Array
    ) -> tuple[TaylorModel, TaylorModel]:
        """V and its change at a point, with the mean pushed to corners of the band, one a box."""
        state = self.dynamics.states(Boxes(point[None], point[None]))
        signs = np.sign(self.lyapunov.gradient(state).constant.estimate())
        if self.dynamics.system.is_discrete and width.any():
            signs = corner_signs(len(point)).T
        state = state.on(np.zeros(signs.shape[1], dtype=np.intp))
        motion = state.zero() + (mean + signs * width)
        return self.lyapunov.value(state), self._changes(state, motion, None)[0]


def rate_of(gradient: TaylorModel, motion: TaylorModel, width: TaylorModel | None) -> TaylorModel:
    """g' motion + |g|' width, as one case."""
    rate = gradient.dot(motion)
    return (rate if width is None else rate + gradient.above_absolute().dot(width))[None]


def step_cases(
    change: TaylorModel,
    value: TaylorModel,
    floors: Array,
    in_target: Mask,
    inner: float,
    outer: float,
    is_discrete: bool,
    decay: float = 0.0,
) -> tuple[TaylorModel, Array]:
    """The models that must be negative for the two inequalities, and their bounds on each box."""
    falling = change + value * decay if decay else change
    cases = between_levels(falling, value, inner, outer)
    bounds = np.where(in_target, -np.inf, np.minimum(cases.upper(), falling.upper()))
    if value.variables >= MANY_STATES and falling.degree == value.degree == 2:
        case, box = np.nonzero(bounds >= 0)
        if len(box):
            chosen = replace(falling, coefficients=falling.coefficients[case, :, box].transpose())
            sharper = sharp_upper(chosen, value.on(box), inner, outer)
            bounds[case, box] = np.fmin(bounds[case, box], sharper)
    if is_discrete and not (floors > inner).all():
        staying = between_levels(change + value - inner, value, floors, inner)
        bounds = np.vstack([bounds, np.where(floors > inner, -np.inf, staying.upper())])
        both = cases.coefficients.concatenate([cases.coefficients, staying.coefficients])
        cases = replace(cases, coefficients=both)
    return cases, bounds
