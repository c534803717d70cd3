"""Bounds on a fixed model over the states that a tracking loop can reach."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gpverify.arithmetic import Arithmetic, Boxes, TaylorModel
from gpverify.arrays import Array
from gpverify.bounds import Band
from gpverify.claims.cover import Undecided
from gpverify.expressions.algebras import Models
from gpverify.gp import GP, PosteriorEnclosure
from gpverify.gp.expansions import ORDER


@dataclass(frozen=True, eq=False)
class ModelWithin:
    """Each output's band is narrower than `error`, and its mean is smaller than `size`.

    With a `least_slope`, the box's last axis is the wanted derivative v, and the model is at the
    input u = (v - mean(x, 0)) / slope(x), give or take `input_error`. Then `size` bounds u, and the
    slope is above the least. The model is affine in u, so sigma and |u| are largest at v's ends.
    """

    gp: GP
    band: Band | None
    box: Boxes
    error: Array
    size: Array
    least_slope: float | None
    input_error: Array
    arithmetic: Arithmetic

    largest_batch = 1024

    @cached_property
    def root(self) -> Boxes:
        """The states."""
        box = self.box
        return box if self.least_slope is None else Boxes(box.low[:, :-1], box.high[:, :-1])

    @cached_property
    def inputs(self) -> Boxes:
        """A box that holds the model's inputs, if the condition holds."""
        if self.least_slope is None:
            return self.box
        return with_input(self.root, self.size, self.input_error, self.arithmetic)

    def undecided(self, boxes: Boxes) -> Undecided:
        with self.arithmetic.active():
            state = TaylorModel.coordinates(boxes, self.arithmetic, ORDER)
            found, limits = [], []
            if self.least_slope is None:
                cases = [(state, TaylorModel.stack([each.mean(state) for each in self._outputs]))]
            else:
                slope, cases = self._at_inputs(state)
                found, limits = [-slope.lower()], [-self.least_slope]
            for rows, sized in cases:
                found += [*np.maximum(sized.upper(), -sized.lower()), *self._widths(rows)]
                limits += [*self.size, *self.error]
            ceilings = np.array(limits)[:, None]
            failed = np.flatnonzero(~(found < ceilings).all(0))
            risks = ((found - ceilings) / abs(ceilings)).max(0)[failed]
        return Undecided(
            failed, boxes.radii[failed] * self._roughness, np.zeros(len(failed)), risks
        )

    def _at_inputs(
        self, state: TaylorModel
    ) -> tuple[TaylorModel, list[tuple[TaylorModel, TaylorModel]]]:
        """The slope, and for each end of v, the model's inputs and the law's input."""
        states = [state[axis] for axis in range(self.root.dimension)]
        zero, scale = states[0].zero(), float(self.size[0])
        free, pushed = (
            self._outputs[0].mean(TaylorModel.stack([*states, zero + u])) for u in (0.0, scale)
        )
        slope = (pushed - free) * self.arithmetic.exact(scale).reciprocal()
        inverse = Models(zero).function("reciprocal", slope)
        pushes = [(-free + wanted) * inverse for wanted in self.box.intervals()[-1]]
        return slope, [
            (TaylorModel.stack([*states, u.widened(self.input_error)]), u[None]) for u in pushes
        ]

    def _widths(self, rows: TaylorModel) -> Array:
        beta, offset = (self.band or Band(0)).per_output(len(self._outputs))
        stds = [
            each.above_std(rows).upper() if factor else np.zeros(rows.coefficients.shape[-1])
            for each, factor in zip(self._outputs, beta, strict=True)
        ]
        return (self.arithmetic.exact(stds) * beta[:, None] + offset[:, None]).upper()

    @cached_property
    def _roughness(self) -> Array:
        roughness = np.max([output.roughness for output in self.gp.outputs], 0)
        return np.asarray(np.maximum(roughness[: self.root.dimension], 0.1 / self.root.radii[0]))

    @cached_property
    def _outputs(self) -> list[PosteriorEnclosure]:
        return [PosteriorEnclosure(each, self.arithmetic, self.inputs) for each in self.gp.outputs]


def with_input(states: Boxes, size: Array, input_error: Array, arithmetic: Arithmetic) -> Boxes:
    """With a last axis for an input of that size."""
    most = (arithmetic.exact(size) + input_error).upper()[None]
    return Boxes(np.c_[states.low, -most], np.c_[states.high, most])
