"""A stabilising feedback law as it runs, with its safety filter."""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from gpverify.arithmetic import Boxes
from gpverify.arrays import Array, Mask, finite_vector
from gpverify.digits import vector
from gpverify.errors import InputError
from gpverify.expressions.tape import Tape
from gpverify.runtime.alarms import Alarms
from gpverify.runtime.feedback_law import FILTER_ROOM, FeedbackLaw
from gpverify.systems import System


class Regulator:
    """A function from the state to the input. `misses` tells states beyond the region's support.

    A state outside the region is reported in `alarms`, and the law is applied all the same.
    """

    def __init__(
        self, law: FeedbackLaw, system: System, misses: Callable[[Boxes], Mask] | None
    ) -> None:
        self.law, self.system, self.alarms, self._misses = law, system, Alarms(), misses
        self._outputs = system.model.outputs if system.model else ()
        self._tape = Tape(2 * system.dimension + len(self._outputs))
        self._places = law.inputs(self._tape.variables, self._tape)
        self._model_tape = Tape(len(system.structure.names))
        known, features = system.structure.parts(self._model_tape.variables, self._model_tape)
        self._model_places = known + features

    def __call__(self, state: ArrayLike) -> Array:
        point = finite_vector(state, "the state", self.system.dimension)
        self._value(point)
        return self.input_for(point)

    def input_for(self, point: Array) -> Array:
        """The law itself, which watches nothing."""
        uses_slopes, uses_means = self.law.uses
        values = point.tolist()
        values += (
            (self.law.gain * self.law.lyapunov.slopes(point[None])[0]).tolist()
            if uses_slopes
            else values
        )
        values += [output.mean(point[None]).item() for output in self._outputs if uses_means]
        return np.array(self._tape.run(values, self._places))

    def filter(self, state: ArrayLike, wanted: ArrayLike) -> Array:
        """The wanted input, brought within the limits, if it is proved to keep the state in the
        region for one period. Otherwise the law's own."""
        law, box = self.law, self.law.input_box
        if law.filter_margin is None or box is None:
            raise InputError(
                "this controller has no safety filter; that needs input limits, and a period"
            )
        point = finite_vector(state, "the state", self.system.dimension)
        push, value = np.ravel(np.asarray(wanted)), self._value(point)
        if len(push) != box.dimension or push.dtype.kind not in "iuf":
            raise InputError(f"the wanted input must have {box.dimension} real numbers")
        if not (value < math.inf and np.isfinite(push).all()):
            return self.input_for(point)
        push = np.minimum(np.maximum(push, box.low[0]), box.high[0])
        if law.largest_norm and (size := math.hypot(*push)) > law.largest_norm:
            push *= law.largest_norm / size * (1 - 1e-12)
        motion = self._motion(point, push)
        if law.period:
            rate = float(law.lyapunov.slopes(point[None])[0] @ motion) + law.filter_margin
            after = value + law.period * (0 if rate < 0 else rate)
        else:
            after = (
                law.lyapunov(point + motion).item() + law.filter_margin
                if np.isfinite(motion).all()
                else math.inf
            )
        return push if after < law.level * (1 - FILTER_ROOM) else self.input_for(point)

    def _value(self, point: Array) -> float:
        """V, or infinity outside the region."""
        value: float = self.law.lyapunov(point).item()
        if value <= self.law.level and not (
            self._misses and self._misses(Boxes(point[None], point[None]))[0]
        ):
            return value
        self.alarms.report("region", f"the state {vector(point)} is outside the region")
        return math.inf

    def _motion(self, point: Array, push: Array) -> Array:
        parts = np.array(
            self._model_tape.run([*point.tolist(), *push.tolist()], self._model_places)
        )
        motion, features = parts[: len(point)], parts[None, len(point) :]
        for axis, output in zip(self.system.structure.learned, self._outputs, strict=True):
            motion[axis] += output.mean(features).item()
        return motion - point if self.system.targets == "next" else motion
