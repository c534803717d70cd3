"""Enclosures of a system's motion: dx/dt in continuous time, and x+ - x in discrete time."""

import numpy as np

from gpverify.arithmetic import Arithmetic, Ball, Boxes, TaylorModel
from gpverify.arrays import Array
from gpverify.bounds import Band
from gpverify.gp import PosteriorEnclosure
from gpverify.gp.expansions import ORDER
from gpverify.systems.system import System


class SystemEnclosure:
    """The mean's motion, and the band's half-width around it. Fastest inside the box `focus`."""

    def __init__(
        self, system: System, band: Band | None, arithmetic: Arithmetic, focus: Boxes
    ) -> None:
        self.system, self.band, self.arithmetic = system, band, arithmetic
        outputs = system.gp.outputs
        self._outputs = [PosteriorEnclosure(output, arithmetic, focus) for output in outputs]
        self._beta, self._disturbance = (band or Band((0.0,))).per_output(system.gp)
        self._is_next = float(system.targets == "next")
        self.roughness = np.stack([each.kernel.roughness(system.dimension) for each in outputs])

    def states(self, boxes: Boxes) -> TaylorModel:
        return TaylorModel.coordinates(boxes, self.arithmetic, ORDER)

    def motion(self, state: TaylorModel) -> TaylorModel:
        mean = TaylorModel.stack([output.mean(state) for output in self._outputs])
        return mean - state if self._is_next else mean

    def above_width(self, state: TaylorModel) -> TaylorModel | None:
        """Models of functions that are at least the half-widths, if there is a band."""
        if self.band is None:
            return None
        if not self._beta.any():
            return state * 0.0 + self._disturbance[:, None]
        stds = TaylorModel.stack([output.above_std(state) for output in self._outputs])
        return stds * self._beta[:, None] + self._disturbance[:, None]

    def motion_at(self, points: Array) -> Ball:
        """As (states, points)."""
        mean = self.arithmetic.stack([output.mean_at(points) for output in self._outputs])
        return mean - self._is_next * points.T

    def below_width_at(self, points: Array) -> Array:
        """Lower bounds on the half-widths, as (states, points)."""
        stds = np.zeros(points.T.shape)
        for axis in np.flatnonzero(self._beta):
            stds[axis] = self._outputs[axis].below_std_at(points)
        widths = self.arithmetic.exact(stds) * self._beta[:, None] + self._disturbance[:, None]
        return np.maximum(widths.lower(), 0)

    def jacobian(self, boxes: Boxes) -> Ball:
        """The motion's Jacobian over each box, as (boxes, outputs, states)."""
        rows = self.arithmetic.stack([output.gradient(boxes) for output in self._outputs])
        return rows.transpose(2, 0, 1) - self._is_next * np.eye(boxes.dimension)

    def jacobian_width(self, boxes: Boxes) -> Ball:
        """beta times the standard deviation of each entry of the Jacobian, in the same shape."""
        stds = np.stack([output.gradient_std(boxes) for output in self._outputs])
        return self.arithmetic.exact(stds.transpose(2, 0, 1)) * self._beta[:, None]
