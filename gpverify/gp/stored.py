"""A model as a file holds it."""

from __future__ import annotations

import numpy as np

from gpverify.arrays import table
from gpverify.errors import InputError
from gpverify.gp.model import GP, Origin
from gpverify.gp.posterior import MOST_INPUTS, Approximation, Posterior
from gpverify.kernels import AnyKernel
from gpverify.records import Record


class StoredApproximation(Record, frozen=True):
    spread: list[list[float]]
    variance: float


class StoredOutput(Record, frozen=True):
    kernel: AnyKernel
    prior_mean: float
    prior_slopes: list[float]
    noise_variance: float | list[float]
    table: int  # which of the model's input tables this output was trained on
    targets: list[float]
    weights: list[float]
    known_rows: int
    approximation: StoredApproximation | None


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
            noise, extra = output.noise_variances, output.approximation
            outputs.append(
                StoredOutput(
                    output.kernel,
                    output.prior_mean,
                    output.prior_slopes.tolist(),
                    float(noise[0]) if np.all(noise == noise[0]) else noise.tolist(),
                    tables.index(rows),
                    output.targets.tolist(),
                    output.weights.tolist(),
                    output.known_rows,
                    extra and StoredApproximation(extra.spread.tolist(), extra.variance),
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
                output.prior_slopes,
                weights=output.weights,
                known_rows=output.known_rows,
                approximation=None
                if (extra := output.approximation) is None
                else Approximation(table(extra.spread, "the spread"), extra.variance),
            )
            for output in self.outputs
        ]
        return GP.from_outputs(outputs, self.origin)
