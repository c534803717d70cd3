"""A tracking law as it runs, with its trigger and a watch on what its claim assumes."""

from __future__ import annotations

import bisect
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from gpverify.arrays import Array, finite_number, finite_vector
from gpverify.digits import vector
from gpverify.errors import InputError
from gpverify.expressions.series import derivatives_of
from gpverify.expressions.tape import Tape
from gpverify.gp import GP
from gpverify.runtime.alarms import Alarms
from gpverify.runtime.online_gp import OnlineGP
from gpverify.runtime.tracking_law import EARLY, TrackingLaw
from gpverify.threads import one_blas_thread


class Tube(NamedTuple):
    """From times[i] to the next, or for ever after the last, low[i] <= x - reference <= high[i]."""

    times: Array
    low: Array
    high: Array

    def at(self, time: float) -> tuple[Array, Array]:
        piece = max(bisect.bisect_right(self.times, time) - 1, 0)
        return self.low[piece], self.high[piece]


class Tracker:
    """At each sample: if `triggered`, `observe`; then call it for the input.

    `alarms` maps each kind of broken assumption to its first report, which is also a warning. The
    controller then goes on, but its certificate no longer speaks of the run.
    """

    def __init__(
        self,
        law: TrackingLaw,
        gp: GP | None,
        tube: Tube | None = None,
        horizon: float | None = None,
    ) -> None:
        self.law, self._gp, self._tube, self._horizon = law, gp, tube, horizon
        self._size, self._gains = law.order * law.joints, np.array(law.gains)
        self._clock, self._pushes = Tape(1), Tape(self._size)
        places = [derivatives_of(each, 0, law.order, self._clock) for each in law.references]
        self._reference_places = np.transpose(places).ravel().tolist()
        entries = [entry for row in law.input_matrix or () for entry in row]
        self._matrix_places = [
            each.evaluate(self._pushes.variables, self._pushes) for each in entries
        ]
        self.reset()

    def reset(self) -> None:
        """Forget all rows and alarms, for a new run from time zero."""
        self.alarms = Alarms()
        self.restart()
        self.models = [
            self._fresh_model(joint) for joint in range(self.law.joints * bool(self.law.learning))
        ]
        self._readings = 0
        self._estimated: tuple[bytes, Array, Array] | None = None
        self._checked: tuple[bytes, Array] | None = None

    def restart(self) -> None:
        """Begin a new run with the rows that there are. Going back to time zero does that too."""
        self.events: list[float] = []
        self._time = 0.0
        self._last_input: float | None = None
        self._tested: list[float] = []  # the last state that the trigger saw
        self._newest: list[float] = []  # the state of this run's newest row
        self._is_on_path = False  # whether the run has passed through that one

    def reference(self, time: float) -> Array:
        """The reference's state."""
        return self._wanted(time)[:-1].ravel()

    def input_matrix(self, state: Array) -> Array:
        """The known G."""
        return np.reshape(
            self._pushes.run(state.tolist(), self._matrix_places), (self.law.joints, -1)
        )

    def urgency(self, state: ArrayLike, time: float, measured: ArrayLike | None = None) -> float:
        """A measurement is due where this is not negative."""
        point, self._time = self._state(state), finite_number(time, "the time")
        if (learning := self.law.learning) is None:
            return -1.0
        if learning.interval is not None:
            return min(self._waited(point) - learning.interval * (1 - EARLY), learning.interval)
        means, widths = self.estimate(point)
        if learning.trigger == "measured":
            if measured is None:
                raise InputError("this trigger needs a reading of f: triggered(x, time, measured)")
            readings = self._read(point, measured)
            widths = abs(readings - means) + learning.reading_error
        filtered = self._errors(point, self._wanted(self._time))[1]
        allowed = self._gains * np.maximum(learning.margin * abs(filtered), learning.dead_band)
        return float((widths / allowed).max() - 1)

    def triggered(self, state: ArrayLike, time: float, measured: ArrayLike | None = None) -> bool:
        """Whether to measure now. The trigger on the measured error needs the reading already."""
        if self._last_input and finite_number(time, "the time") == 0:
            self.restart()
        return not self.urgency(state, time, measured) < 0

    def observe(self, state: ArrayLike, measured: ArrayLike) -> None:
        """Learn from a reading of f at the state: the highest derivative, minus G u.

        That u is the input that really acts. If it is not known, count its error as noise.
        """
        if (learning := self.law.learning) is None:
            raise InputError("this controller's model is fixed, so it takes no measurements")
        point = self._state(state)
        readings = self._read(point, measured)
        means, widths = self.estimate(point)
        if not (abs(readings - means) <= (widths + learning.reading_error) * (1 + EARLY)).all():
            self.alarms.report(
                "measurement",
                f"the reading {vector(readings)} at {vector(point)} is further from the model's "
                f"{vector(means)} than the assumed norm and noise allow",
            )
        self.events.append(self._time)
        self._newest = point.tolist()
        self._is_on_path = self._newest == self._tested
        self._estimated = None
        self._learn(point, readings)

    def __call__(self, state: ArrayLike, time: float) -> Array:
        """The input to hold until the next sample."""
        point, now = self._state(state), finite_number(time, "the time")
        self._watch(point, now)
        return self.input_for(point, now, *self.estimate(point))

    def input_for(self, point: Array, time: float, means: Array, widths: Array) -> Array:
        """The law itself, for these estimates of f. It changes nothing and watches nothing."""
        law, wanted = self.law, self._wanted(time)
        errors, filtered = self._errors(point, wanted)
        demand = wanted[-1] - (law.coefficients[1] * errors).sum(0) - means
        if law.learning and law.learning.adapts_gain:
            raised = np.maximum(widths / law.learning.dead_band - self._gains, 0)
            demand -= np.clip(raised * filtered, -widths, widths)
        if law.input_matrix is None:
            assert self._gp is not None
            slope = self._gp.outputs[0].mean(np.r_[point, 1][None]) - means
            return np.asarray(demand / np.maximum(slope, law.least_slope or 0))
        matrix = self.input_matrix(point)
        return np.asarray(
            demand / matrix[0] if law.joints == 1 else np.linalg.solve(matrix, demand)
        )

    def estimate(self, point: Array) -> tuple[Array, Array]:
        """Each joint's f at a state, and if it is learned online, a bound on that one's error."""
        if self._estimated is None or self._estimated[0] != point.tobytes():
            with one_blas_thread(), np.errstate(all="ignore"):
                means, widths = np.transpose(self._estimates(point))
            self._estimated = point.tobytes(), means, widths
        return self._estimated[1:]

    def estimate_from(self, readings: Array) -> tuple[Array, Array]:
        """The same at a state that has just been read, from those readings or from none."""
        assert self.law.learning is not None
        errors = np.array(self.law.learning.reading_error)
        priors = np.sqrt([each.kernel.variance for each in self.models]) * self.law.learning.norm
        return np.where(errors < priors, readings, 0), np.minimum(errors, priors)

    def _waited(self, point: Array) -> float:
        """Since the last measurement. One of a state off the run's path does not count."""
        self._tested = point.tolist()
        if self._tested == self._newest:
            self._is_on_path = True
        elif self.events[-1:] == [self._time]:
            self._is_on_path = False
        last = self.events[-1] if self._is_on_path else math.inf
        return self._time - last if last <= self._time else math.inf

    def _estimates(self, point: Array) -> Sequence[tuple[float, float]]:
        if learning := self.law.learning:
            sizes = zip(self.models, learning.norm, learning.reading_error, strict=True)
            return [model.estimate(point, norm, error) for model, norm, error in sizes]
        assert self._gp is not None
        row = (point if self.law.input_matrix else np.r_[point, 0])[None]
        return [(output.mean(row).item(), math.nan) for output in self._gp.outputs]

    def _learn(self, point: Array, readings: Array) -> None:
        """Any rows may be kept, as long as this one is the newest."""
        assert self.law.learning is not None
        for model, reading in zip(self.models, readings, strict=True):
            if len(model) >= self.law.learning.budget:
                model.remove(0)
            model.add(point, reading)

    def _fresh_model(self, joint: int) -> OnlineGP:
        """Its noise level balances the bound's two terms, and any other would be as sound."""
        learning = self.law.learning
        assert learning is not None
        kernel, norm = learning.kernels[joint], learning.norm[joint]
        floor = 3e-7 * math.sqrt(
            kernel.diagonal(np.zeros((1, self._size)))[0] * max(learning.budget / 80, 1)
        )
        return OnlineGP(
            kernel,
            self._size,
            min(max(2 * learning.reading_error[joint] / (norm or 1), floor), 1e150),
        )

    def _watch(self, point: Array, time: float) -> None:
        law, learning = self.law, self.law.learning
        if self._tube is not None:
            (low, high), error = self._tube.at(time), point - self.reference(time)
            if not ((low <= error) & (error <= high)).all():
                self.alarms.report(
                    "tube", f"at time {time:g}, the state {vector(point)} has left the tube"
                )
            last, longest = (
                (self._last_input, law.period or math.inf)
                if time and self._last_input is not None
                else (0.0, 0.0)
            )
            if law.period and not 0 <= time - last <= longest * (1 + EARLY) + 4 * math.ulp(time):
                self.alarms.report(
                    "period", f"the sample at time {time:g} is not within a period after {last:g}"
                )
        if time < 0 or (self._horizon is not None and time > self._horizon * (1 + EARLY)):
            self.alarms.report("horizon", f"the time {time:g} is outside the certified span")
        self._last_input = time
        if learning is None:
            return
        if learning.trigger != "measured":
            is_due = self.urgency(point, time) >= 0
        elif self._checked is None or self._checked[0] != point.tobytes():
            is_due = True
        else:
            is_due = self.urgency(point, time, self._checked[1]) >= 0
        if is_due:
            self.alarms.report("trigger", f"at time {time:g}, a measurement was due but not given")

    def _read(self, point: Array, measured: ArrayLike) -> Array:
        """One that repeats the last is not counted again."""
        assert self.law.learning is not None
        readings, last = finite_vector(measured, "the reading", self.law.joints), self._checked
        self._readings += (
            last is None or last[0] != point.tobytes() or bool((last[1] != readings).any())
        )
        self._checked = point.tobytes(), readings
        if self._readings > (most := self.law.learning.most_readings or math.inf):
            self.alarms.report("readings", f"the bound on the noise covers only {most} readings")
        return readings

    def _wanted(self, time: float) -> Array:
        """The references and their derivatives, as (1 + order, joints)."""
        return np.array(self._clock.run([time], self._reference_places)).reshape(
            -1, self.law.joints
        )

    def _errors(self, point: Array, wanted: Array) -> tuple[Array, Array]:
        errors = point.reshape(-1, self.law.joints) - wanted[:-1]
        return errors, (self.law.coefficients[0] * errors).sum(0)

    def _state(self, state: ArrayLike) -> Array:
        return finite_vector(state, "the state", self._size)
