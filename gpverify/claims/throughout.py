"""Conditions on where a sublevel set lies. They need V, but not the dynamics."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from gpverify.arithmetic import Arithmetic, Boxes, TaylorModel
from gpverify.arrays import Array, Mask
from gpverify.claims.cover import Undecided
from gpverify.claims.support import Support
from gpverify.expressions import Formula
from gpverify.expressions.algebras import Models
from gpverify.gp.expansions import ORDER
from gpverify.lyapunov import LyapunovFunction

Test = Callable[[Boxes, TaylorModel], Mask]
"""From boxes and their coordinates to whether each is proved to have a property."""


@dataclass(frozen=True)
class Throughout:
    """Every point of the support with V <= level lies in a box that passes the test."""

    lyapunov: LyapunovFunction
    level: float
    support: Support
    test: Test
    arithmetic: Arithmetic

    largest_batch = 4096

    def undecided(self, boxes: Boxes) -> Undecided:
        passes, floors, _ = self.survey(boxes)
        failed = np.flatnonzero(~(passes | (floors > self.level)))
        scores = boxes.radii[failed] / self.support.box.radii
        return Undecided(failed, scores, floors[failed], -floors[failed])

    def survey(self, boxes: Boxes) -> tuple[Mask, Array, Array]:
        """Whether each box passes at any level, and lower and upper bounds on V."""
        with self.arithmetic.active():
            state = TaylorModel.coordinates(boxes, self.arithmetic, ORDER)
            value = self.lyapunov.value(state)
            return (
                self.support.misses(boxes) | self.test(boxes, state),
                value.lower(),
                value.upper(),
            )


def fenced(support: Support | None, safe: Sequence[Formula]) -> Test:
    """Away from the support's outer faces, if one is given, and with every formula positive."""

    def test(boxes: Boxes, state: TaylorModel) -> Mask:
        passes = np.ones(len(boxes), dtype=bool) if support is None else support.surrounds(boxes)
        states = [state[axis] for axis in range(boxes.dimension)]
        for formula in safe:
            passes &= formula.evaluate(states, Models(states[0].zero())).lower() > 0
        return passes

    return test


def within_box(box: Boxes) -> Test:
    return lambda boxes, _: box.encloses(boxes)


def within_region(lyapunov: LyapunovFunction, level: float, support: Support) -> Test:
    return lambda boxes, state: support.surrounds(boxes) & (lyapunov.value(state).upper() <= level)
