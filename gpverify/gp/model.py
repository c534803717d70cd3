"""A model with several independent outputs."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace
from numpy.typing import ArrayLike

from gpverify.arrays import Array, one_each, points_in, table
from gpverify.errors import InputError
from gpverify.gp.posterior import Posterior
from gpverify.kernels import AnyKernel
from gpverify.records import Record


class Origin(Record, frozen=True):
    """Where a model came from. This is the maker's record; no check can confirm it."""

    source: str = "given directly"
    tuned_on_data: bool | None = None  # whether these rows chose the kernel, mean or scaling
    import_gap: tuple[float, ...] | None = None  # largest sampled |mean - the library's mean|
    held_out_rows: int = 0  # the first rows of the table, which chose them and were then dropped

    def __post_init__(self) -> None:
        if not self.source.isprintable():
            raise InputError(f"a model's source must be one line of text, not {self.source!r}")


class GP:
    """Gaussian-process regression of each column of `Y` on `X`.

    `kernels`, `noise_std` and the constant `prior_mean` are each one value for all outputs, or a
    list with one for each.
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
    ) -> None:
        inputs, targets = paired_tables(X, Y)
        count = targets.shape[1]
        each_kernel = list(kernels) if isinstance(kernels, Sequence) else [kernels] * count
        if len(each_kernel) != count:
            raise InputError(f"Y has {count} columns, but there are {len(each_kernel)} kernels")
        noises = one_each(noise_std, "noise_std", count, "output")
        if (noises < 0).any():
            raise InputError(f"noise_std must not be negative, but it is {noises.tolist()}")
        means = one_each(prior_mean, "prior_mean", count, "output")
        self.outputs = tuple(
            Posterior(inputs, column, kernel, noise**2, mean)
            for column, kernel, noise, mean in zip(
                targets.T, each_kernel, noises, means, strict=True
            )
        )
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

    def with_known(self, points: ArrayLike, values: ArrayLike) -> GP:
        """The model, conditioned on taking these values exactly. No jitter is involved."""
        sites, known = points_in(points, self.input_count), points_in(values, len(self.outputs))
        if len(sites) != len(known):
            raise InputError(f"there are {len(sites)} known points, but values for {len(known)}")
        outputs = [
            Posterior(
                np.vstack([sites, output.inputs]),
                np.r_[column, output.targets],
                output.kernel,
                np.r_[np.zeros(len(sites)), output.noise_variances],
                output.prior_mean,
                known_rows=len(sites) + output.known_rows,
            )
            for output, column in zip(self.outputs, known.T, strict=True)
        ]
        return GP.from_outputs(outputs, replace(self.origin, import_gap=None))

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
    return inputs, targets
