"""Enclosures of a loop from one sample to the next, with its input held.

The time s since the sample is one more variable of the Taylor models. Take any guess a + b s of
dx/dt, and suppose that the truth stays within some gap of it. Then x lies in
x0 + a s + b s^2 / 2 + s gap. If the motion there, with its band, is strictly within that gap of the
guess, there is no first time at which it is not.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from gpverify.arithmetic import Arithmetic, Boxes, TaylorModel
from gpverify.arithmetic.matrices import all_positive_definite
from gpverify.arrays import Array, Mask
from gpverify.bounds import Band
from gpverify.claims.region import RegionClaim
from gpverify.errors import InputError
from gpverify.expressions.algebras import Models
from gpverify.gp import PosteriorEnclosure
from gpverify.gp.expansions import ORDER
from gpverify.lyapunov import Quadratic
from gpverify.runtime.feedback_law import FeedbackLaw
from gpverify.systems import System, SystemEnclosure


class Passage(NamedTuple):
    """Within a period, or at the sample alone if there is none."""

    state: TaylorModel
    motion: TaylorModel
    width: TaylorModel | None
    is_enclosed: Mask


@dataclass(frozen=True, eq=False)
class HeldLoop:
    """Boxes are of the states. For a quadratic V they are of coordinates in which it is round.

    Any further axes are inputs. `reach` is a level of V that `root` holds.
    """

    system: System
    law: FeedbackLaw
    region: RegionClaim
    input_error: Array
    reach: float
    arithmetic: Arithmetic

    @cached_property
    def root(self) -> Boxes:
        if self._frame is None:
            return self.region.root()
        radii = np.full((1, self.system.dimension), 1.02 * self.reach**0.5)
        return Boxes(-radii, radii)

    @cached_property
    def visited(self) -> Boxes:
        """A box of states and inputs that holds all that a run in the region can visit."""
        states, exact = self.region.root(), self.arithmetic.exact
        limits = self.law.input_box or Boxes(
            *np.multiply.outer([-1e6, 1e6], np.ones((1, len(self.input_error))))
        )
        low, high = (
            (exact(limits.low) - self.input_error).lower(),
            (exact(limits.high) + self.input_error).upper(),
        )
        return Boxes(np.c_[states.low, low], np.c_[states.high, high])

    @property
    def is_round(self) -> bool:
        return self._frame is not None

    def states(self, points: Array) -> Array:
        """From boxes' coordinates, in plain floats."""
        own = points[:, : self.system.dimension]
        return own if self._frame is None else self.law.lyapunov.minimum + own @ self._frame.T

    def variables(self, boxes: Boxes) -> tuple[TaylorModel, TaylorModel]:
        """The state at the sample, and all the boxes' coordinates with s as the last."""
        ends = np.tile([self.law.period * (1 + 1e-9)] if self.law.period else [], (len(boxes), 1))
        timed = Boxes(np.c_[boxes.low, 0 * ends], np.c_[boxes.high, ends])
        every = TaylorModel.coordinates(timed, self.arithmetic, ORDER)
        state = every[: self.system.dimension]
        if self._frame is not None:
            state = self._frame @ state + self.law.lyapunov.minimum[:, None]
        return state, every

    def floors(self, value: TaylorModel, boxes: Boxes) -> Array:
        """Lower bounds on V within the region's support."""
        if self._frame is not None:
            return value.lower()
        count = self.system.dimension
        misses = self.region.support.misses(Boxes(boxes.low[:, :count], boxes.high[:, :count]))
        return np.where(misses, np.inf, value.lower())

    def inputs(self, state: TaylorModel) -> TaylorModel:
        """The law's."""
        count, (uses_slopes, uses_means) = self.system.dimension, self.law.uses
        slopes = self.law.lyapunov.gradient(state) * self.law.gain if uses_slopes else state
        variables = [vector[axis] for vector in (state, slopes) for axis in range(count)]
        variables += [each.mean(state) for each in self._means] if uses_means else []
        return TaylorModel.stack(self.law.inputs(variables, Models(state[0].zero())))

    def nominal(self, state: TaylorModel, inputs: TaylorModel) -> TaylorModel:
        """The mean's motion."""
        return self._motion(self._without_band, state, inputs)[0]

    def passage(
        self,
        state: TaylorModel,
        inputs: TaylorModel,
        time: TaylorModel,
        nominal: TaylorModel | None = None,
    ) -> Passage:
        applied = inputs.widened(self.input_error[:, None])
        if not (period := self.law.period):
            motion, width = self._motion(self._with_band, state, applied)
            return Passage(state, motion, width, np.asarray(np.isfinite(motion.upper()).all(0)))
        exact = self.arithmetic.exact
        first = _guess(self.nominal(state, inputs) if nominal is None else nominal)
        last = self.nominal(state + first * period, inputs)
        bend = _guess((last - first) * (1 / period)) * time
        path, longest = state + (first + bend * 0.5) * time, exact(period) * (1 + 2e-9)
        needed, scales = self._likely_gap(state, inputs, last, bend), self.system.domain.radii.T
        gap = needed
        is_enclosed: Mask = np.zeros(needed.shape[1], dtype=bool)
        for _ in range(2):  # a box keeps the first gap that works, whatever else is in its batch
            gap = np.where(is_enclosed, gap, 1.5 * needed + 0.2 * scales * (needed / scales).max(0))
            motion, width = self._motion(
                self._with_band, path.widened((longest * gap).upper()), applied
            )
            missed = exact((motion - first - bend).range().magnitude())
            needed = (missed if width is None else missed + width.upper()).upper()
            if (is_enclosed := np.asarray((needed < gap).all(0))).all():
                break
        return Passage(path.widened((longest * needed).upper()), motion, width, is_enclosed)

    def _likely_gap(
        self, state: TaylorModel, inputs: TaylorModel, last: TaylorModel, bend: TaylorModel
    ) -> Array:
        """A hint: the band at the boxes' centres, and a share of what the guess leaves out."""
        gap = (
            2 * (last.constant.upper() - last.constant.estimate()) + 0.15 * bend.range().magnitude()
        )
        if (band := self.region.band) is not None:
            start, push = (
                np.nan_to_num(each.constant.estimate(), posinf=0, neginf=0).T
                for each in (state, inputs)
            )
            gap += 1.3 * self.system.width(band, self.system.std(start, push)).T
        return np.asarray(gap + 1e-100)

    def _motion(
        self, dynamics: SystemEnclosure, state: TaylorModel, inputs: TaylorModel
    ) -> tuple[TaylorModel, TaylorModel | None]:
        count = self.system.dimension
        rows = [state[axis] for axis in range(count)] + [
            inputs[i] for i in range(len(self.input_error))
        ]
        motion, width = dynamics.motion(TaylorModel.stack(rows))
        return motion[:count], None if width is None else width[:count]

    @cached_property
    def _frame(self) -> Array | None:
        """An L with z'L'PLz >= 0.98 |z|^2, so that centre + L z over `root` covers the level."""
        if not isinstance(lyapunov := self.law.lyapunov, Quadratic):
            return None
        frame = np.linalg.cholesky(np.linalg.inv(lyapunov.P))
        with self.arithmetic.active():
            if not all_positive_definite(
                frame.T @ self.arithmetic.exact(lyapunov.P) @ frame - 0.98 * np.eye(len(frame))
            ):
                raise InputError("P is too ill-conditioned for float64")
        return np.asarray(frame)

    @cached_property
    def _with_band(self) -> SystemEnclosure:
        return self._enclosure(self.region.band)

    @cached_property
    def _without_band(self) -> SystemEnclosure:
        return self._with_band if self.region.band is None else self._enclosure(None)

    def _enclosure(self, band: Band | None) -> SystemEnclosure:
        lifted = self.system.with_inputs_as_states(self.visited)
        if band is not None and self.system.model is None:  # the inputs' rows are never read
            band = Band(0, [*self.system.band_sizes(band)[1], *0 * self.input_error])
        return SystemEnclosure(lifted, band, self.arithmetic, self.visited, is_fine=True)

    @cached_property
    def _means(self) -> list[PosteriorEnclosure]:
        return [
            PosteriorEnclosure(each, self.arithmetic, self.region.root())
            for each in self.system.gp.outputs
        ]


def _guess(model: TaylorModel) -> TaylorModel:
    """A polynomial near the model, which does not depend on the last variable, s."""
    terms = model.coefficients.estimate() * (model.basis.exponents[:, -1:] == 0)
    return replace(model, coefficients=model.coefficients.exact(terms), identity_of=None)
