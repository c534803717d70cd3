"""Dynamics made of a model and known formulas, with what they mean and where they may be used."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from msgspec import structs
from numpy.typing import ArrayLike

from gpverify import files
from gpverify.arithmetic import Boxes, FloatBall
from gpverify.arrays import Array, finite_number, finite_vector, points_in
from gpverify.bounds import Band
from gpverify.errors import InputError
from gpverify.expressions import Formula
from gpverify.expressions.algebras import Floats
from gpverify.expressions.structure import Structure
from gpverify.gp import GP
from gpverify.gp.stored import StoredGP
from gpverify.notation.feedback import LinearOptions, Timing, close_loop
from gpverify.notation.structures import read_structure
from gpverify.records import Record
from gpverify.systems.rest import is_known_rest, row_for_rest

TARGETS = {"derivative": "dx/dt = {}", "next": "x+ = {}", "delta": "x+ = x + {}"}
MOST_REST_POINTS = 100
LARGEST_STATE = 1e100  # so that its square and cube are floats


class System:
    """dx/dt = f, x+ = f or x+ = x + f, for `targets` "derivative", "next" or "delta".

    By default f is the model `gp`, of the states and then the `inputs`. In general it is `known`,
    a formula for each state, plus the model at `features`, added to the states in `learned`. A
    formula is a SymPy expression or a text in the names of the states and inputs.

    `domain` has a (low, high) pair for each state, and only a global claim goes beyond it. `units`
    maps names to texts for reports. `time_step` records the seconds between steps.
    """

    def __init__(
        self,
        gp: GP | None = None,
        *,
        targets: str,
        domain: ArrayLike,
        states: Sequence[Any] | None = None,
        inputs: Sequence[Any] = (),
        units: Mapping[Any, str] | Sequence[str] = (),
        known: Any = None,
        features: Any = None,
        learned: Sequence[Any] | None = None,
        time_step: float | None = None,
    ) -> None:
        if not isinstance(gp, GP | None) or (gp is None and known is None):
            raise InputError(
                f"a system needs a gpverify.GP or known dynamics, not {type(gp).__name__}; "
                "gpverify.import_model converts a trained model"
            )
        outputs = len(gp.outputs) if gp else 0
        structure = read_structure(outputs, domain, states, inputs, units, known, features, learned)
        self._assemble(gp, targets, domain, structure, time_step, ())

    def _assemble(
        self,
        gp: GP | None,
        targets: str,
        domain: ArrayLike,
        structure: Structure,
        time_step: float | None,
        rest_points: Sequence[Sequence[float]],
    ) -> System:
        if not isinstance(targets, str) or targets not in TARGETS:
            raise InputError(f"targets must be one of {list(TARGETS)}, not {targets!r}")
        sizes = (0, 0) if gp is None else (gp.input_count, len(gp.outputs))
        if sizes != (len(structure.features), len(structure.learned)):
            raise InputError(
                f"the model has {sizes[0]} inputs and {sizes[1]} outputs, but the system gives it "
                f"{len(structure.features)} and takes {len(structure.learned)}. Name its control "
                "inputs with inputs=, or say what it models with features= and learned="
            )
        if time_step is not None and not (time_step := finite_number(time_step, "time_step")) > 0:
            raise InputError("time_step must be positive")
        if len(rest_points) > MOST_REST_POINTS:
            raise InputError(f"a system is limited to {MOST_REST_POINTS} known equilibria")
        self.model, self.structure, self.time_step = gp, structure, time_step
        self.targets = str(targets)  # a NumPy string could not be saved
        self.states, self.dimension = structure.states, len(structure.states)
        self.domain = Boxes.from_intervals(domain, "the domain", self.dimension)
        if abs(np.r_[self.domain.low, self.domain.high]).max() > LARGEST_STATE:
            raise InputError(f"the domain must lie within {LARGEST_STATE:g} of the origin")
        self.rest_points = [
            tuple(finite_vector(p, "a known equilibrium", self.dimension).tolist())
            for p in rest_points
        ]
        return self

    @property
    def gp(self) -> GP:
        if self.model is None:
            raise InputError("this needs a learned model, but the system has known dynamics only")
        return self.model

    @property
    def is_discrete(self) -> bool:
        return self.targets != "derivative"

    @property
    def uncertain_axes(self) -> list[int]:
        """The states that a band widens: the learned ones, or all if there is no model."""
        return list(self.structure.learned or range(self.dimension))

    def band_sizes(self, band: Band) -> tuple[Array, Array]:
        """beta and the disturbance, for each of `uncertain_axes`."""
        if self.model is None and any(band.beta):
            raise InputError("known dynamics have no sigma; give Band(0, disturbance=...)")
        return band.per_output(len(self.uncertain_axes))

    def motion(self, points: ArrayLike, inputs: ArrayLike | None = None) -> Array:
        """The mean's dx/dt or x+ - x, in plain floats. `inputs` replace the controller's."""
        rows = points_in(points, self.dimension)
        motion, features = self._parts(rows, inputs)
        if self.model is not None:
            motion[:, self.uncertain_axes] += _where_defined(
                self.model.mean, features, len(self.model.outputs)
            )
        return motion - rows if self.targets == "next" else motion

    def std(self, points: ArrayLike, inputs: ArrayLike | None = None) -> Array:
        """The model's standard deviation in plain floats, as (points, states)."""
        stds, features = self._parts(points_in(points, self.dimension), inputs)
        stds[:] = 0
        if self.model is not None:
            stds[:, self.uncertain_axes] = _where_defined(
                self.model.std, features, len(self.model.outputs)
            )
        return stds

    def width(self, band: Band, stds: Array) -> Array:
        """The band's half-width in plain floats, from `std`, in the same shape."""
        beta, disturbance = np.zeros((2, self.dimension))
        beta[self.uncertain_axes], disturbance[self.uncertain_axes] = self.band_sizes(band)
        return beta * stds + disturbance

    def logged_states(self) -> Array:
        """The training inputs as states, as far as `states_in` can tell."""
        return (
            np.zeros((0, self.dimension))
            if self.model is None
            else self.states_in(self.model.outputs[0].inputs)
        )

    def states_in(self, rows: Array) -> Array:
        """Inputs of the model as states, or no rows unless its features hold each state."""
        wanted = [Formula.variable(axis) for axis in range(self.dimension)]
        if not set(wanted) <= set(self.structure.features):
            return np.zeros((0, self.dimension))
        return rows[:, list(map(self.structure.features.index, wanted))]

    def logged_steps(self) -> tuple[Array, Array]:
        """The states at which the rows start and end, in discrete time, if they can be told."""
        starts = self.logged_states()
        rows = {len(output.targets) for output in self.gp.outputs}
        if not self.is_discrete or self.structure.inputs or rows != {len(starts)}:
            return starts[:0], starts[:0]
        ends = self._parts(starts, None)[0] + starts * (self.targets == "delta")
        ends[:, self.uncertain_axes] += np.column_stack([each.targets for each in self.gp.outputs])
        return starts, ends

    def model_inputs(self, box: Boxes) -> Boxes:
        """A box that holds the model's inputs, over a box of states."""
        if self.structure.is_black_box and not self.structure.inputs:
            return box
        with FloatBall.active():
            for _ in range(8):  # plain intervals over one large box can be far too wide
                box = box.bisect((box.radii / self.domain.radii).argmax(1))
            return self.structure.over(box, FloatBall)[1].boxes().hull()

    def control(self, points: ArrayLike) -> Array:
        """The controller's inputs in plain floats, as (points, inputs)."""
        rows = points_in(points, self.dimension)
        return np.array(self.structure.closed(list(rows.T), Floats((len(rows),)))).T[
            :, self.dimension :
        ]

    def with_controller(
        self,
        controller: Any,
        *,
        input_limits: ArrayLike | None = None,
        setpoint: ArrayLike | None = None,
        feedforward: ArrayLike | None = None,
        controller_domain: ArrayLike | None = None,
    ) -> System:
        """The closed loop, with u = clip(law, `input_limits`).

        The law is a formula in the states for each input, or feedforward - K (x - setpoint) for a
        gain matrix or a linear python-control system K. If K has states of its own, they join the
        system's as z1, z2, ..., and `controller_domain` is their domain.
        """
        structure, domain = close_loop(
            self.structure,
            Timing(self.targets, self.time_step),
            controller,
            LinearOptions(setpoint, feedforward, controller_domain),
            input_limits,
        )
        rest_points = () if domain else self.rest_points
        return self._like(self.model, (*self.domain.intervals(), *domain), structure, rest_points)

    def with_domain(self, domain: ArrayLike) -> System:
        """The same dynamics on another box of states."""
        return self._like(self.model, domain, self.structure, self.rest_points)

    def with_inputs_as_states(self, domain: Boxes) -> System:
        """The open loop as a system of its own. Only its first rows of motion mean anything."""
        structure, still = self.structure, [Formula.number(0.0)] * len(self.structure.names)
        known = (*(structure.known or ()), *still)[: len(still)]
        lifted = structs.replace(
            structure, states=structure.names, inputs=(), known=known, controller=None
        )
        return self._like(self.model, domain.intervals(), lifted, ())

    def with_equilibrium(self, point: ArrayLike) -> System:
        """The system, with its model conditioned on being exactly at rest at this point."""
        rest = finite_vector(point, "the equilibrium", self.dimension)
        if (needed := row_for_rest(self.structure, self.targets, rest)) is None:
            raise InputError(
                "the formulas must take exact values at a known equilibrium, and vanish where "
                "nothing is learned; measure the states from it, so that it lies at zero"
            )
        gp, rest_points = self.gp.with_known(*needed), [*self.rest_points, rest.tolist()]
        return self._like(gp, self.domain.intervals(), self.structure, rest_points)

    def with_model(self, gp: GP) -> System:
        """The same system around another model, such as one that has been trained on more data."""
        return self._like(gp, self.domain.intervals(), self.structure, self.rest_points)

    def features(self, points: Array, inputs: ArrayLike | None = None) -> Array:
        """The model's inputs at these states, in plain floats."""
        return self._parts(points, inputs)[1]

    def known_equilibria(self) -> Array:
        """The `rest_points` at which the model's known rows make the motion exactly zero."""
        known = [
            p for p in self.rest_points if is_known_rest(self.gp, self.structure, self.targets, p)
        ]
        return np.reshape(known, (-1, self.dimension))

    def save(self, path: str | Path) -> None:
        """Write a model file, which `System.load` and the command line read."""
        files.write_record(path, ModelFile(files.VERSION, self.stored()))

    @classmethod
    def load(cls, path: str | Path) -> System:
        with np.errstate(all="ignore"):  # what overflows is refused by name
            return files.read_record(path, ModelFile).model.restored()

    def stored(self) -> StoredSystem:
        gp = None if self.model is None else StoredGP.of(self.model)
        return StoredSystem(
            self.targets,
            self.time_step,
            self.domain.intervals(),
            self.structure,
            self.rest_points,
            gp,
        )

    def digest(self) -> str:
        """The SHA-256 of the open-loop dynamics: the formulas, kernels, data and weights.

        Names, units, the domain, the controller and the note of origin are no part of it.
        """
        gp, structure = self.stored().gp, self.structure
        formulas = len(structure.inputs), structure.known, structure.features, structure.learned
        return files.digest(
            (self.targets, self.time_step, formulas, gp and (gp.tables, gp.outputs))
        )

    def __repr__(self) -> str:
        equation = TARGETS[self.targets].format("f(x)")
        return f"<System: {equation} on {list(self.domain.intervals())}>"

    def _parts(self, rows: Array, inputs: ArrayLike | None) -> tuple[Array, Array]:
        """The known dynamics and the features, in plain floats, with a row for each point."""
        algebra = Floats((len(rows),))
        if inputs is None:
            variables = self.structure.closed(list(rows.T), algebra)
        else:
            given = points_in(inputs, len(self.structure.inputs))
            if len(given) not in (1, len(rows)):
                raise InputError(f"there are {len(rows)} points, but inputs for {len(given)}")
            variables = [*rows.T, *np.broadcast_to(given, (len(rows), given.shape[1])).T]
        known, features = self.structure.parts(variables, algebra)
        return np.array(known).T, np.array(features).T

    def _like(
        self,
        gp: GP | None,
        domain: ArrayLike,
        structure: Structure,
        rest_points: Sequence[Sequence[float]],
    ) -> System:
        return System.__new__(System)._assemble(
            gp, self.targets, domain, structure, self.time_step, rest_points
        )


class StoredSystem(Record, frozen=True):
    targets: str
    time_step: float | None
    domain: Sequence[tuple[float, float]]
    structure: Structure
    rest_points: Sequence[Sequence[float]]
    gp: StoredGP | None

    def restored(self) -> System:
        gp = None if self.gp is None else self.gp.restored()
        return System.__new__(System)._assemble(
            gp, self.targets, self.domain, self.structure, self.time_step, self.rest_points
        )


class ModelFile(Record, frozen=True, tag="gpverify model", tag_field="format"):
    version: int
    model: StoredSystem


def _where_defined(predict: Callable[[Array], Array], features: Array, outputs: int) -> Array:
    values, is_defined = np.full((len(features), outputs), np.nan), np.isfinite(features).all(1)
    values[is_defined] = predict(features[is_defined])
    return values
