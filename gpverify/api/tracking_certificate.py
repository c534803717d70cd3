"""Tracking controllers as users run them, and their certificates."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from gpverify.api.certificate import Certificate
from gpverify.arithmetic import FloatBall
from gpverify.arrays import Array, finite_vector
from gpverify.claims.tracking import TrackingClaim
from gpverify.errors import InputError
from gpverify.runtime.tracker import Tracker, Tube
from gpverify.runtime.tracking_law import TrackingLaw
from gpverify.search.selection import most_informative
from gpverify.simulation.closed_loop import Run
from gpverify.systems import System

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_ARCHIVE, _AHEAD = 2000, 100  # the rows to choose from, and the states of the reference to serve


class Controller(Tracker):
    """A `Tracker` that can also choose its rows, and join a python-control loop."""

    def __init__(
        self,
        law: TrackingLaw,
        system: System,
        tube: Tube | None = None,
        horizon: float | None = None,
    ) -> None:
        self.system = system
        super().__init__(law, system.model, tube, horizon)

    def reset(self, seed: int = 0) -> None:
        """Forget all rows and alarms, for a new run from time zero."""
        super().reset()
        self._archive: list[tuple[Array, Array]] = []
        self._random = np.random.default_rng(seed)

    def to_control(self, name: str = "controller") -> Any:
        """A python-control system from the states to the inputs, at the controller's period.

        If it learns, it also takes a reading of each f, named f_ and the joint. Its one state
        counts the samples, and a run that starts from zero starts with no rows.
        """
        import control

        size, structure = self.system.dimension, self.system.structure
        ports = {"inputs": list(structure.states), "outputs": list(structure.inputs), "name": name}
        if self.law.learning is None:
            return control.nlsys(
                None,
                lambda time, _, state, __: self.input_for(state, time, *self.estimate(state)),
                dt=self.law.period or 0,
                **ports,
            )
        if self.law.period is None:
            raise InputError(
                "a controller that learns needs a period to become a python-control system"
            )
        ports["inputs"] += [f"f_{joint}" for joint in structure.states[: self.law.joints]]  # type: ignore[operator]

        def output(time: float, count: Array, signals: Array, _: object) -> Array:
            """It may be asked often, so a reading that is due is used but not yet learned."""
            if not count[0] and self.events:
                self.reset()
            state, reading, counted = (
                signals[:size].copy(),
                signals[size:],
                (self._readings, self._checked),
            )
            is_due = self.triggered(state, time, reading)
            self._readings, self._checked = counted
            return self.input_for(
                state, time, *(self.estimate_from(reading) if is_due else self.estimate(state))
            )

        def update(time: float, count: Array, signals: Array, _: object) -> Array:
            if self.triggered(signals[:size], time, signals[size:]):
                self.observe(signals[:size], signals[size:])
            self(signals[:size], time)
            return count + 1

        return control.nlsys(update, output, states=1, dt=self.law.period, **ports)

    def _learn(self, point: Array, readings: Array) -> None:
        learning = self.law.learning
        assert learning is not None
        if learning.forgetting != "oldest":
            self._archive = [
                *self._archive[1 - max(_ARCHIVE, 2 * learning.budget) :],
                (point, readings),
            ]
        if len(self._archive) <= learning.budget:
            super()._learn(point, readings)
            return
        rows, values = map(np.array, zip(*self._archive, strict=True))
        ahead = np.array(
            [self.reference(self._time + t) for t in np.linspace(0, learning.lookahead, _AHEAD)]
        )
        others = self._random.permutation(len(rows) - 1)[: learning.budget - 1]
        for joint, kernel in enumerate(learning.kernels):
            model, chosen = self._fresh_model(joint), np.r_[len(rows) - 1, others]
            if learning.forgetting == "entropy":
                chosen = most_informative(
                    kernel, rows, np.nan_to_num(ahead), model.noise_variance, learning.budget
                )
            for row in np.sort(chosen):
                model.add(rows[row], values[row, joint])
            self.models[joint] = model


class TrackingCertificate(Certificate):
    """`controller` keeps the state in `tube`, and the error ultimately within `tracking_bound`."""

    @cached_property
    def controller(self) -> Controller:
        """It holds its rows from one call to the next. `reset` starts a new run."""
        return Controller(self.proof.controller, self.system, self._tube, self._claim.horizon)

    @property
    def tracking_bound(self) -> Array:
        """For each state."""
        return np.array(self._claim.bound)

    @property
    def min_inter_event_time(self) -> float | None:
        """None if the model is fixed."""
        return self._claim.dwell

    @property
    def largest_input(self) -> Array:
        return np.array(self._claim.largest_input)

    @property
    def gain(self) -> Array:
        return np.array(self.proof.controller.gains)

    @property
    def dead_band(self) -> Array | None:
        learning = self.proof.controller.learning
        return np.array(learning.dead_band) if learning else None

    def tube(self, times: ArrayLike) -> tuple[Array, Array]:
        """The least and the most that the state minus the reference can be, as (times, states)."""
        moments = finite_vector(times, "times")
        if moments.min() < 0 or moments.max() > (self._claim.horizon or np.inf):
            raise InputError("the tube is from time 0 until the horizon")
        low, high = np.swapaxes(list(map(self._tube.at, moments)), 0, 1)
        return low, high

    def numbers(self) -> dict[str, Any]:
        return {
            "tracking_bound": self.tracking_bound.tolist(),
            "min_inter_event_time": self.min_inter_event_time,
            "largest_input": self.largest_input.tolist(),
            "horizon": self._claim.horizon,
            "gain": self.gain.tolist(),
            "dead_band": None if self.dead_band is None else self.dead_band.tolist(),
        }

    def plot(self, run: Run | None = None) -> Figure:
        """The tube. With a run from `control.simulate`, also its errors, events and dwell times."""
        from gpverify.report.tracking_figure import run_figure  # Matplotlib is slow to import

        return super().plot() if run is None else run_figure(self.proof, run, "A run")

    def _figures(self) -> list[Figure]:
        from gpverify.report.tracking_figure import example_run, run_figure

        law, horizon = self.proof.controller, self._claim.horizon
        run, plant = example_run(self.proof, Controller(law, self.system, self._tube, horizon))
        return [self.plot(), run_figure(self.proof, run, f"A simulated run of {plant}")]

    @property
    def _claim(self) -> TrackingClaim:
        assert isinstance(self.claim, TrackingClaim)
        return self.claim

    @cached_property
    def _tube(self) -> Tube:
        with FloatBall.active():
            return self._claim.tube(self.proof, FloatBall)
