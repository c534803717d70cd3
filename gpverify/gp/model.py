"""A model with several independent outputs."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from gpverify.arrays import Array, finite_array, one_each, points_in, table
from gpverify.errors import InputError, TooManyRowsError
from gpverify.gp.large import conditioned
from gpverify.gp.posterior import Posterior
from gpverify.kernels import AnyKernel
from gpverify.records import Record

MOST_NUMBERS = 24_000_000


class Origin(Record, frozen=True):
    """Where a model came from. This is the maker's record; no check can confirm it."""

    source: str = "given directly"
    tuned_on_data: bool | None = None  # whether these rows chose the kernel, mean or scaling
    import_gap: tuple[float, ...] | None = None  # largest sampled |mean - the library's mean|
    log: Literal["raw", "resampled"] | None = None  # if the rows come from a log, in which form
    held_out_rows: int = 0  # the first rows of the table, which chose them and were then dropped

    def __post_init__(self) -> None:
        if not self.source.isprintable():
            raise InputError(f"a model's source must be one line of text, not {self.source!r}")


class GP:
    """Gaussian-process regression of each column of `Y` on `X`.

    `kernels`, `noise_std` and `prior_mean` are each one value for all outputs, or a list with one
    for each. `noise_std` may also have one value, or one row, for each row of `Y`. The prior mean
    is prior_mean + prior_slopes x, where `prior_slopes` is (outputs, inputs).
    """

    outputs: tuple[Posterior, ...]
    origin: Origin

    def __init__(
        self,
        X: ArrayLike,
        Y: ArrayLike,
        kernels: AnyKernel | Sequence[AnyKernel],
        noise_std: ArrayLike,
        prior_mean: ArrayLike = 0.0,
        prior_slopes: ArrayLike | None = None,
    ) -> None:
        inputs, targets = paired_tables(X, Y)
        count = targets.shape[1]
        each_kernel = list(kernels) if isinstance(kernels, Sequence) else [kernels] * count
        if len(each_kernel) != count:
            raise InputError(f"Y has {count} columns, but there are {len(each_kernel)} kernels")
        noises = noise_table(noise_std, "noise_std", *targets.shape)
        means = one_each(prior_mean, "prior_mean", count, "output")
        shape = count, inputs.shape[1]
        slopes = (
            np.zeros(shape) if prior_slopes is None else finite_array(prior_slopes, "prior_slopes")
        )
        if np.atleast_2d(slopes).shape != shape:
            raise InputError(f"prior_slopes must have the shape {shape}, not {slopes.shape}")
        parts = targets.T, each_kernel, noises.T**2, means, slopes.reshape(shape)
        self.outputs = tuple(conditioned(inputs, *each) for each in zip(*parts, strict=True))
        self.origin = Origin()

    @classmethod
    def from_outputs(cls, outputs: Sequence[Posterior], origin: Origin) -> GP:
        """Join posteriors over the same inputs. Each may have its own data."""
        widths = sorted({output.inputs.shape[1] for output in outputs})
        if len(widths) != 1:
            raise InputError(f"a model needs outputs with one number of inputs, not {widths}")
        model = cls.__new__(cls)
        model.outputs, model.origin = tuple(outputs), origin
        return model

    @property
    def input_count(self) -> int:
        return int(self.outputs[0].inputs.shape[1])

    @property
    def import_gap(self) -> Array:
        """For each output, the largest sampled distance from the imported model's own mean.

        Give it as a `disturbance`, and a claim also covers a mean that is this far off.
        """
        return np.array(self.origin.import_gap or [0.0] * len(self.outputs))

    def with_known(self, points: ArrayLike, values: ArrayLike) -> GP:
        """The model, conditioned on taking these values exactly. No jitter is involved."""
        sites, known = points_in(points, self.input_count), points_in(values, len(self.outputs))
        if any(output.approximation for output in self.outputs):
            raise InputError("only an exact model with independent outputs can take known points")
        if len(sites) != len(known):
            raise InputError(f"there are {len(sites)} known points, but values for {len(known)}")
        outputs = [
            conditioned(
                np.vstack([sites, output.inputs]),
                np.r_[column, output.targets],
                output.kernel,
                np.r_[np.zeros(len(sites)), output.noise_variances],
                output.prior_mean,
                output.prior_slopes,
                known_rows=len(sites) + output.known_rows,
            )
            for output, column in zip(self.outputs, known.T, strict=True)
        ]
        return GP.from_outputs(outputs, self.origin)

    def mean(self, points: ArrayLike) -> Array:
        """The posterior mean in plain floats, as (points, outputs)."""
        rows = points_in(points, self.input_count)
        return np.stack([output.mean(rows) for output in self.outputs], 1)

    def std(self, points: ArrayLike) -> Array:
        """The latent standard deviation in plain floats, as (points, outputs)."""
        rows = points_in(points, self.input_count)
        return np.stack([output.std(rows) for output in self.outputs], 1)

    def predict(self, points: ArrayLike) -> tuple[Array, Array]:
        """The mean and the latent standard deviation, each as (points, outputs)."""
        return self.mean(points), self.std(points)

    def __repr__(self) -> str:
        rows = max(len(output.inputs) for output in self.outputs)
        return f"<GP: {self.input_count} inputs, {len(self.outputs)} outputs, {rows} rows>"


def paired_tables(X: ArrayLike, Y: ArrayLike) -> tuple[Array, Array]:
    """Training inputs and targets as tables with a row for each sample."""
    inputs, targets = table(X, "X"), table(Y, "Y")
    if len(inputs) != len(targets):
        raise InputError(
            f"X has shape {inputs.shape} and Y has shape {targets.shape}, "
            "but they need the same number of rows, one for each sample"
        )
    if (count := inputs.size + 2 * targets.size) > MOST_NUMBERS:
        raise TooManyRowsError(
            f"X, Y and Y's noise hold {count} numbers; the limit is {MOST_NUMBERS}, so that a "
            "certificate can hold them"
        )
    return inputs, targets


def noise_table(values: ArrayLike, name: str, rows: int, outputs: int) -> Array:
    """As (rows, outputs). A flat list is for the outputs, unless only the rows are that many."""
    noises = finite_array(values, name)
    if noises.shape == (rows,) and rows != outputs:
        noises = noises[:, None]
    if noises.shape not in [(), (1,), (outputs,), (rows, 1), (rows, outputs)]:
        raise InputError(
            f"{name} has the shape {noises.shape}; give one number, or one for each output "
            f"({outputs}), each row ({rows}) or both"
        )
    if (noises < 0).any():
        raise InputError(f"{name} must not be negative, but it holds {noises.min()}")
    return np.broadcast_to(noises, (rows, outputs))


def with_planned(gp: GP, points: ArrayLike, noise_std: ArrayLike) -> GP:
    """The model with further rows that read its own mean, so that only the variance changes.

    They are no measurements, so no bound on the plant holds for it.
    """
    given = finite_array(points, "points")
    sites = given if given.shape[:1] == (0,) else points_in(given, gp.input_count)
    noises = one_each(noise_std, "noise_std", len(gp.outputs), "output")
    noises = np.where(noises == 0, 0, np.nextafter(noises**2, np.inf))  # no variance is too low
    if any(output.approximation for output in gp.outputs):
        raise InputError("only an exact model with independent outputs can take further rows")
    if not len(sites):
        return gp
    outputs = [
        output.with_rows(
            np.vstack([output.inputs, sites]),
            np.r_[output.targets, output.mean(sites)],
            output.kernel,
            np.r_[output.noise_variances, np.full(len(sites), noise)],
            output.prior_mean,
            output.prior_slopes,
            known_rows=output.known_rows,
        )
        for output, noise in zip(gp.outputs, noises, strict=True)
    ]
    return GP.from_outputs(outputs, gp.origin)
