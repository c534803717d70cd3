"""Enclosures of a system's motion: dx/dt in continuous time, and x+ - x in discrete time."""

from collections.abc import Callable

import numpy as np

from gpverify.arithmetic import Arithmetic, Ball, Boxes, FloatBall, TaylorModel
from gpverify.arrays import Array, Mask
from gpverify.bounds import Band
from gpverify.expressions.algebras import Models
from gpverify.gp import PosteriorEnclosure
from gpverify.gp.expansions import ORDER
from gpverify.systems.system import System

SlopeError = Callable[[Boxes, Array], Array]
"""From boxes of the model's inputs, and the standard deviations of its slopes there, to how far
another function's slopes may be from the mean's. Both are (boxes, outputs, inputs)."""


class SystemEnclosure:
    """The mean's motion, and the band's half-width around it. Fastest inside the box `focus`."""

    def __init__(
        self,
        system: System,
        band: Band | None,
        arithmetic: Arithmetic,
        focus: Boxes,
        is_fine: bool = False,
    ) -> None:
        self.system, self.band, self.arithmetic = system, band, arithmetic
        self._structure, outputs = system.structure, system.model.outputs if system.model else ()
        self._is_plain = system.structure.is_black_box and not system.structure.inputs
        self._beta, self._disturbance = system.band_sizes(band or Band(0))
        self._placement = np.eye(system.dimension)[:, system.uncertain_axes]
        self._is_next = float(system.targets == "next")
        self.roughness = (1e-3 if self._is_plain else 1) / system.domain.radii[0]
        """For each state, roughly 1 / the distance over which the motion changes. A hint."""
        with FloatBall.active():
            _, features = self._structure.over(focus, FloatBall)
            inputs = system.model_inputs(focus)
            for output in outputs:
                steepness = np.nan_to_num(features.slopes.magnitude()[..., 0], posinf=0)
                self.roughness = np.maximum(self.roughness, output.roughness @ steepness)
        self._outputs = [
            PosteriorEnclosure(output, arithmetic, inputs, is_fine) for output in outputs
        ]

    def states(self, boxes: Boxes) -> TaylorModel:
        return TaylorModel.coordinates(boxes, self.arithmetic, ORDER)

    def motion(self, state: TaylorModel) -> tuple[TaylorModel, TaylorModel | None]:
        """The mean's motion, and models of functions that are at least the band's half-widths."""
        features, known = state, None
        if not self._is_plain:
            algebra = Models(state[0].zero())
            variables = self._structure.closed(
                [state[j] for j in range(self.system.dimension)], algebra
            )
            formulas, inputs = self._structure.parts(variables, algebra)
            known, features = TaylorModel.stack(formulas), TaylorModel.stack(inputs or formulas)
        motion = known
        if self._outputs:
            mean = TaylorModel.stack([output.mean(features) for output in self._outputs])
            motion = mean if known is None else known + self._placement @ mean
        assert motion is not None
        return motion - state if self._is_next else motion, self._above_width(state, features)

    def is_defined(self, boxes: Boxes) -> Mask:
        """Whether the formulas are shown to have values throughout each box."""
        if self._is_plain:
            return np.ones(len(boxes), dtype=bool)
        values = [part.value.magnitude() for part in self._structure.over(boxes, self.arithmetic)]
        return np.asarray(np.isfinite(np.vstack(values)).all(0))

    def at(self, points: Array) -> tuple[Ball, Array]:
        """The mean's motion and lower bounds on the half-widths, each as (states, points)."""
        motion, features = (
            self.motion_at(points),
            self._structure.over(Boxes(points, points), self.arithmetic)[1],
        )
        stds = np.zeros((len(self._beta), len(points)))
        for index in np.flatnonzero(self._beta):
            stds[index] = self._outputs[index].below_std(
                Boxes(points, points) if self._is_plain else features.boxes()
            )
        widths = self.arithmetic.exact(stds) * self._beta[:, None] + self._disturbance[:, None]
        return motion, self._placement @ np.fmax(widths.lower(), 0)

    def motion_at(self, points: Array) -> Ball:
        """As (states, points)."""
        if self._is_plain:
            motion = self.arithmetic.stack([output.mean_at(points) for output in self._outputs])
        else:
            known, features = self._structure.over(Boxes(points, points), self.arithmetic)
            motion = known.value
            if self._outputs:
                means = [output.mean_over(features.boxes()) for output in self._outputs]
                motion = motion + self._placement @ self.arithmetic.stack(means)
        return motion - self._is_next * points.T

    def jacobian(self, boxes: Boxes, error: SlopeError | None = None) -> Ball:
        """For each box, matrices A with motion(x) - motion(x') = A (x - x'), rows first.

        With `error`, that holds for every function whose slopes are that close to the mean's.
        """
        known, features = self._structure.over(boxes, self.arithmetic)
        jacobian = known.slopes.transpose(2, 0, 1) - self._is_next * np.eye(boxes.dimension)
        if not self._outputs:
            return jacobian
        inputs = boxes if self._is_plain else features.boxes()
        slopes = self.arithmetic.stack([each.gradient(inputs) for each in self._outputs]).transpose(
            2, 0, 1
        )
        if error is not None:
            stds = np.stack([each.gradient_std(inputs) for each in self._outputs])
            slopes = slopes.widened(error(inputs, stds.transpose(2, 0, 1)))
        return jacobian + self._placement @ slopes @ features.slopes.transpose(2, 0, 1)

    def _above_width(self, state: TaylorModel, features: TaylorModel) -> TaylorModel | None:
        if self.band is None:
            return None
        if not self._beta.any():
            return state.zero() + (self._placement @ self._disturbance)[:, None]
        stds = TaylorModel.stack([output.above_std(features) for output in self._outputs])
        widths = stds * self._beta[:, None] + self._disturbance[:, None]
        return widths if self._is_plain else self._placement @ widths
