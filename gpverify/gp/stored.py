"""A model as a file holds it."""

from __future__ import annotations

import numpy as np

from gpverify.errors import InputError
from gpverify.gp.model import GP, Origin
from gpverify.gp.posterior import MOST_INPUTS, Posterior
from gpverify.kernels import AnyKernel
from gpverify.records import Record


class StoredOutput(Record, frozen=True):
    kernel: AnyKernel
    prior_mean: float
    noise_variance: float | list[float]
    table: int  # which of the model's input tables this output was trained on
    targets: list[float]
    weights: list[float]
    known_rows: int


class StoredGP(Record, frozen=True):
    origin: Origin
    tables: list[list[list[float]]]
    outputs: list[StoredOutput]

    @classmethod
    def of(cls, gp: GP) -> StoredGP:
        tables: list[list[list[float]]] = []
        outputs = []
        for output in gp.outputs:
            if (rows := output.inputs.tolist()) not in tables:
                tables.append(rows)
            noise = output.noise_variances
            outputs.append(
                StoredOutput(
                    output.kernel,
                    output.prior_mean,
                    float(noise[0]) if np.all(noise == noise[0]) else noise.tolist(),
                    tables.index(rows),
                    output.targets.tolist(),
                    output.weights.tolist(),
                    output.known_rows,
                )
            )
        return cls(gp.origin, tables, outputs)

    def restored(self) -> GP:
        if len(self.outputs) > MOST_INPUTS:
            raise InputError(f"the model has more than {MOST_INPUTS} outputs")
        if not all(0 <= output.table < len(self.tables) for output in self.outputs):
            raise InputError("an output names an input table that the model does not have")
        outputs = [
            Posterior(
                self.tables[output.table],
                output.targets,
                output.kernel,
                output.noise_variance,
                output.prior_mean,
                output.weights,
                output.known_rows,
            )
            for output in self.outputs
        ]
        return GP.from_outputs(outputs, self.origin)
