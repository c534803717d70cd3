"""A model together with what its outputs mean and where it may be used."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from gpverify import files
from gpverify.arithmetic import Boxes
from gpverify.arrays import Array, finite_vector, points_in
from gpverify.errors import InputError
from gpverify.gp import GP
from gpverify.gp.stored import StoredGP
from gpverify.records import Record

TARGETS = {"derivative": "dx/dt = {}", "next": "x+ = {}", "delta": "x+ = x + {}"}


class System:
    """dx/dt = f(x), x+ = f(x) or x+ = x + f(x), for `targets` "derivative", "next" or "delta".

    `domain` has a (low, high) pair for each state. No region is certified beyond it.
    `states` are names for reports.
    """

    def __init__(
        self, gp: GP, *, targets: str, domain: ArrayLike, states: Sequence[str] | None = None
    ) -> None:
        if not isinstance(gp, GP):
            raise InputError(
                f"a system needs a gpverify.GP, not {type(gp).__name__}; "
                "gpverify.import_model converts a trained model"
            )
        if not isinstance(targets, str) or targets not in TARGETS:
            raise InputError(f"targets must be one of {list(TARGETS)}, not {targets!r}")
        if gp.input_count != len(gp.outputs):
            raise InputError(
                f"the model has {gp.input_count} inputs and {len(gp.outputs)} outputs, "
                "but a system needs one of each for every state"
            )
        self.gp, self.targets, self.dimension = gp, targets, gp.input_count
        self.domain = Boxes.from_intervals(domain, "the domain", self.dimension)
        numbered = [f"x{axis + 1}" for axis in range(self.dimension)]
        self.states = tuple(map(str, numbered if states is None else states))
        if len(self.states) != self.dimension or isinstance(states, str):
            raise InputError(f"states must be a list of {self.dimension} names, not {states!r}")
        if not all(name.isprintable() for name in self.states):
            raise InputError(f"a state's name must be one line of text, but they are {states!r}")

    @property
    def is_discrete(self) -> bool:
        return self.targets != "derivative"

    def motion(self, points: ArrayLike) -> Array:
        """The mean's dx/dt, or its step x+ - x, in plain floats."""
        rows = points_in(points, self.dimension)
        return self.gp.mean(rows) - (rows if self.targets == "next" else np.zeros(1))

    def with_equilibrium(self, point: ArrayLike) -> System:
        """The system, with its model conditioned on being exactly at rest at this point."""
        rest = finite_vector(point, "the equilibrium", self.dimension)[None]
        gp = self.gp.with_known(rest, rest * (self.targets == "next"))
        return System(gp, targets=self.targets, domain=self.domain.intervals(), states=self.states)

    def known_equilibria(self) -> Array:
        """The points at which every output is known to be exactly at rest."""
        at_rest = [
            {
                tuple(point)
                for point, value in zip(
                    output.inputs[: output.known_rows], output.targets, strict=False
                )
                if value == (point[axis] if self.targets == "next" else 0)
            }
            for axis, output in enumerate(self.gp.outputs)
        ]
        return np.reshape(sorted(set.intersection(*at_rest)), (-1, self.dimension))

    def save(self, path: str | Path) -> None:
        """Write a model file, which `System.load` and the command line read."""
        files.write_record(path, ModelFile(files.VERSION, self.stored()))

    @classmethod
    def load(cls, path: str | Path) -> System:
        return files.read_record(path, ModelFile).model.restored()

    def stored(self) -> StoredSystem:
        return StoredSystem(
            self.targets, self.states, self.domain.intervals(), StoredGP.of(self.gp)
        )

    def __repr__(self) -> str:
        return (
            f"<System: {TARGETS[self.targets].format('f(x)')} on {list(self.domain.intervals())}>"
        )


class StoredSystem(Record, frozen=True):
    targets: str
    states: tuple[str, ...]
    domain: Sequence[tuple[float, float]]
    gp: StoredGP

    def restored(self) -> System:
        gp = self.gp.restored()
        return System(gp, targets=self.targets, domain=self.domain, states=self.states)


class ModelFile(Record, frozen=True, tag="gpverify model", tag_field="format"):
    version: int
    model: StoredSystem
