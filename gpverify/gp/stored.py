"""A model as a file holds it."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np

from gpverify.arithmetic import FloatBall
from gpverify.arithmetic.boxes import MOST_AXES
from gpverify.arrays import Array, table
from gpverify.errors import InputError
from gpverify.gp.large import LargePosterior, span_of
from gpverify.gp.model import GP, Origin
from gpverify.gp.posterior import MOST_POINTS, Approximation, Posterior
from gpverify.gp.spans import Span
from gpverify.gp.streamed_sums import sums_of
from gpverify.kernels import AnyKernel
from gpverify.records import Record

_FARTHEST_MEAN = 1000  # in sigma. A statement gives the bound itself


class Packed(Record, frozen=True):
    """A long array as little-endian float64, row by row. A file holds the bytes in base 64."""

    rows: int
    float64: bytes

    def array(self) -> Array:
        if not (self.rows > 0 and self.float64 and len(self.float64) % (8 * self.rows) == 0):
            raise InputError(f"{len(self.float64)} bytes are no table of {self.rows} rows")
        rows = np.frombuffer(self.float64, "<f8").reshape(self.rows, -1)
        return rows[:, 0] if rows.shape[1] == 1 else rows


class StoredApproximation(Record, frozen=True):
    spread: list[list[float]]
    variance: float

    def restored(self) -> Approximation:
        if len(self.spread) > len(self.spread[0] if self.spread else ()):
            raise InputError("a spread has no more rows than columns")
        return Approximation(table(self.spread, "the spread"), self.variance)


class StoredOutput(Record, frozen=True, omit_defaults=True):
    kernel: AnyKernel
    prior_mean: float
    prior_slopes: list[float]
    noise_variance: float | list[float] | Packed
    table: int  # which of the model's input tables this output was trained on
    targets: list[float] | Packed
    weights: list[float]
    known_rows: int
    approximation: StoredApproximation | None
    span: Span | None = None

    @classmethod
    def of(cls, output: Posterior, table: int) -> StoredOutput:
        _require_own_mean(output)
        noise, extra = output.noise_variances, output.approximation
        return cls(
            output.kernel,
            output.prior_mean,
            output.prior_slopes.tolist(),
            float(noise[0]) if np.all(noise == noise[0]) else _stored(noise),
            table,
            _stored(output.targets),
            output.weights.tolist(),
            output.known_rows,
            extra and StoredApproximation(extra.spread.tolist(), extra.variance),
            span_of(output),
        )

    def restored(self, inputs: Array) -> Posterior:
        if (extra := self.approximation) is not None and self.span is not None:
            raise InputError("an output cannot have both a span and an approximation")
        kind = Posterior if self.span is None else partial(LargePosterior, span=self.span)
        output = kind(
            inputs,
            _restored(self.targets),
            self.kernel,
            _restored(self.noise_variance),
            self.prior_mean,
            self.prior_slopes,
            weights=self.weights,
            known_rows=self.known_rows,
            approximation=None if extra is None else extra.restored(),
        )
        _require_own_mean(output)
        return output


class StoredGP(Record, frozen=True):
    origin: Origin
    tables: list[list[list[float]] | Packed]
    outputs: list[StoredOutput]

    @classmethod
    def of(cls, gp: GP) -> StoredGP:
        tables: list[list[list[float]] | Packed] = []
        outputs = []
        for output in gp.outputs:
            if (rows := _stored(output.inputs)) not in tables:
                tables.append(rows)
            outputs.append(StoredOutput.of(output, tables.index(rows)))
        return cls(gp.origin, tables, outputs)

    def restored(self) -> GP:
        if len(self.outputs) > MOST_AXES:
            raise InputError(f"the model has more than {MOST_AXES} outputs")
        if not all(0 <= output.table < len(self.tables) for output in self.outputs):
            raise InputError("an output names an input table that the model does not have")
        outputs = [
            output.restored(table(_restored(self.tables[output.table]), "X"))
            for output in self.outputs
        ]
        return GP.from_outputs(outputs, self.origin)


def _require_own_mean(output: Posterior) -> None:
    """No proof rests on this. It keeps a file from showing data that are not its model's."""
    if span_of(output) is not None:
        with FloatBall.active():
            if not (error := sums_of(output, FloatBall).mean_error[1]) < _FARTHEST_MEAN:
                raise InputError(
                    "the stored weights do not belong to the stored data and kernel: their mean "
                    f"may be {error:.3g} sigma from the exact one. Is noise_std far too small?"
                )


def _stored(array: Array) -> Any:
    if len(array) <= MOST_POINTS:
        return array.tolist()
    return Packed(len(array), array.astype("<f8").tobytes())


def _restored(stored: Any) -> Any:
    return stored.array() if isinstance(stored, Packed) else stored
