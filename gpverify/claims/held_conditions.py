"""What must hold from each sample in a region: under the law's input, and under any other."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from gpverify.arithmetic import Boxes, TaylorModel
from gpverify.arrays import Array
from gpverify.claims.cover import Undecided
from gpverify.claims.decrease import rate_of, step_cases
from gpverify.claims.held_loop import HeldLoop
from gpverify.claims.level_bound import between_levels

_INPUT_WEIGHT = 0.15  # the motion is nearly linear in an input, so its axis is cut less often


@dataclass(frozen=True)
class _FromEachSample:
    """A quantity is negative on each box that has a state with V <= outer."""

    loop: HeldLoop
    outer: float

    largest_batch = 1024

    @property
    def root(self) -> Boxes:
        return self.loop.root

    def undecided(self, boxes: Boxes) -> Undecided:
        loop = self.loop
        with loop.arithmetic.active():
            state, every = loop.variables(boxes)
            floors = loop.floors(loop.law.lyapunov.value(state), boxes)
            if not len(kept := np.flatnonzero(~(floors > self.outer))):
                return Undecided(kept, np.zeros((0, boxes.dimension)), floors[:0], floors[:0])
            bounds, risks = self._bounds(state.on(kept), every.on(kept), floors[kept])
        failed = kept[fails := ~(bounds < 0)]
        return Undecided(
            failed,
            boxes.radii[failed]
            / self.root.radii
            * np.where(np.arange(boxes.dimension) < loop.system.dimension, 1, _INPUT_WEIGHT),
            floors[failed],
            np.nan_to_num(risks[fails]),
        )

    def _bounds(self, state: TaylorModel, every: TaylorModel, floors: Array) -> tuple[Array, Array]:
        """Upper bounds on the quantity, and estimates of it."""
        raise NotImplementedError


@dataclass(frozen=True)
class HeldDecrease(_FromEachSample):
    """Until the next sample, dV/dt < 0 wherever inner <= V <= outer, for each system in the band.

    In discrete time, the conditions are those of `Decrease`. The law's input keeps to its norm.
    """

    inner: float

    def implies(self, other: HeldDecrease) -> bool:
        return other.loop is self.loop and self.inner <= other.inner <= other.outer <= self.outer

    def _bounds(self, state: TaylorModel, every: TaylorModel, floors: Array) -> tuple[Array, Array]:
        loop, lyapunov = self.loop, self.loop.law.lyapunov
        inputs = loop.inputs(state)
        later, motion, width, is_enclosed = loop.passage(state, inputs, every[-1])
        value = lyapunov.value(later)
        in_target = value.upper() < self.inner
        if loop.system.is_discrete:
            change = lyapunov.changes(state, motion, width)
        else:
            change = rate_of(lyapunov.gradient(later), motion, width)
        cases, bounds = step_cases(
            change, value, floors, in_target, self.inner, self.outer, loop.system.is_discrete
        )
        worst = np.where(is_enclosed, bounds.max(0), np.inf)
        risks = cases.constant.estimate().max(0) / np.fmax(floors, self.inner)
        if (most := loop.law.largest_norm) is not None:
            excess = inputs.dot(inputs) - loop.arithmetic.exact(most) * most
            worst = np.maximum(
                worst, between_levels(excess, lyapunov.value(state), floors, self.outer).upper()
            )
            risks = np.maximum(risks, excess.constant.estimate() / most / most)
        return worst, risks


@dataclass(frozen=True)
class FilterMargin(_FromEachSample):
    """For every input within the limits and each system in the band, with F the mean's motion:

    - until the next sample, dV/dt < grad V(x) . F + margin;
    - in discrete time, V(x+) < V(x + F) + margin.
    """

    margin: float

    @property
    def root(self) -> Boxes:
        states, inputs = self.loop.root, self.loop.law.input_box
        assert inputs is not None
        return Boxes(np.c_[states.low, inputs.low], np.c_[states.high, inputs.high])

    def _bounds(self, state: TaylorModel, every: TaylorModel, floors: Array) -> tuple[Array, Array]:
        loop, lyapunov = self.loop, self.loop.law.lyapunov
        inputs = every[loop.system.dimension : self.root.dimension]
        nominal = loop.nominal(state, inputs)
        later, motion, width, is_enclosed = loop.passage(state, inputs, every[-1], nominal)
        if loop.system.is_discrete:
            excess = lyapunov.changes(state, motion, width) - lyapunov.changes(state, nominal, None)
        else:
            excess = rate_of(lyapunov.gradient(later), motion, width) - lyapunov.gradient(
                state
            ).dot(nominal)
        excess = excess - self.margin
        return np.where(is_enclosed, excess.upper().max(0), np.inf), excess.constant.estimate().max(
            0
        )
