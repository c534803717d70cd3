"""Plain-float estimates of how V changes while an input is held."""

from dataclasses import dataclass

import numpy as np

from gpverify.arrays import Array
from gpverify.bounds import Band
from gpverify.expressions.algebras import Floats
from gpverify.runtime.feedback_law import FeedbackLaw
from gpverify.search.estimates import Estimator
from gpverify.systems import System


@dataclass(frozen=True)
class HeldSamples:
    system: System
    band: Band | None
    law: FeedbackLaw

    def inputs(self, points: Array) -> Array:
        uses_slopes, uses_means = self.law.uses
        variables = [
            *points.T,
            *(self.law.gain * self.law.lyapunov.slopes(points) if uses_slopes else points).T,
        ]
        variables += list(self.system.gp.mean(points).T) if uses_means else []
        return np.array(self.law.inputs(variables, Floats((len(points),)))).T

    def faults(self, points: Array) -> Array:
        """Not negative where V fails to fall under the law, or the input is too large."""
        inputs = self.inputs(points)
        changes = self._changes(points, inputs)[1]
        return np.where(
            np.linalg.norm(inputs, axis=1) < (self.law.largest_norm or np.inf), changes, np.inf
        )

    def surprises(self, points: Array, inputs: Array) -> Array:
        """By how much V's change can exceed the mean's at the sample."""
        nominal, worst = self._changes(points, inputs)
        return worst - nominal

    def _changes(self, points: Array, inputs: Array) -> tuple[Array, Array]:
        """The mean's at the sample, and the band's worst at either end of the period."""
        estimator, motion = (
            Estimator(self.system, self.law.lyapunov),
            self.system.motion(points, inputs),
        )
        width = (
            None
            if self.band is None
            else self.system.width(self.band, self.system.std(points, inputs))
        )
        worst = estimator.change_for(points, motion, width)
        if self.law.period:
            later = points + self.law.period * np.nan_to_num(motion)
            worst = np.maximum(
                worst, estimator.change_for(later, self.system.motion(later, inputs), width)
            )
        return estimator.change_for(points, motion, None), worst
