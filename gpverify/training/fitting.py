"""From a table of samples to a model."""

import importlib.util

import numpy as np
from numpy.typing import ArrayLike

from gpverify.arrays import finite_number, one_each
from gpverify.errors import InputError
from gpverify.gp import GP, Origin, Posterior
from gpverify.gp.model import noise_table, paired_tables
from gpverify.gp.posterior import require_size
from gpverify.kernels import Matern, SquaredExponential

_SMOOTHNESS = {"se": None, "matern52": 2.5, "matern32": 1.5}


def fit(
    X: ArrayLike,
    Y: ArrayLike,
    *,
    kernel: str = "se",
    noise_std: ArrayLike | None = None,
    relative_noise: ArrayLike = 1.0,
    prior_mean: ArrayLike | None = None,
    holdout: float | None = None,
    restarts: int = 4,
    seed: int = 0,
) -> GP:
    """Fit a GP to each column of `Y`, by maximum marginal likelihood.

    `kernel` is "se", "matern52" or "matern32", with a lengthscale for each input.
    Row i's noise is relative_noise[i] times a level that is learned unless `noise_std` gives it.
    The prior mean is the column's average
    unless `prior_mean` is given. The result does not depend on the units of `X` or `Y`.

    `holdout` is a share or a number of rows. Those first rows alone choose the hyperparameters,
    and the model is conditioned on the others, which allows the sharper bounds on the plant.
    Only the first rows will do: in a log, later ones depend on the noise of earlier ones.
    """
    inputs, targets = paired_tables(X, Y)
    smoothness = _smoothness(kernel)
    held_out = 0 if holdout is None else _held_out_rows(holdout, len(inputs))
    patterns = noise_table(relative_noise, "relative_noise", *targets.shape) ** 2
    if not patterns.all():
        raise InputError("relative_noise must be positive")
    kept_inputs, kept_targets = inputs[held_out:], targets[held_out:]
    require_size(kept_inputs)
    inputs, targets = inputs[: held_out or None], targets[: held_out or None]
    count = targets.shape[1]
    if len(inputs) < 2 or restarts < 1:
        raise InputError("fitting needs at least two rows and one start")
    means = (
        targets.mean(0)
        if prior_mean is None
        else one_each(prior_mean, "prior_mean", count, "output")
    )
    noises = None if noise_std is None else one_each(noise_std, "noise_std", count, "output")
    if noises is not None and (noises <= 0).any():
        raise InputError("to fit, noise_std must be positive, or left out so that it is learned")
    if importlib.util.find_spec("gpytorch") is None:
        raise ModuleNotFoundError("gpverify.fit trains with GPyTorch: pip install gpytorch")
    from gpverify.training.likelihood import Rows, most_likely  # torch is slow to import

    input_scales = np.where(np.ptp(inputs, axis=0) > 0, inputs.std(0), 1.0)
    standard_inputs = (inputs - inputs.mean(0)) / input_scales
    outputs = []
    for index, (column, mean) in enumerate(zip(targets.T, means, strict=True)):
        scale = float(np.sqrt(np.mean((column - mean) ** 2))) or 1.0
        known = None if noises is None else float(noises[index] / scale) ** 2
        rows = Rows(standard_inputs, (column - mean) / scale, patterns[: len(inputs), index])
        best = most_likely(rows, smoothness, known, restarts, seed)
        fitted = kernel_named(kernel, best.variance * scale**2, best.lengthscales * input_scales)
        noise_variance = best.noise_variance * scale**2 if noises is None else noises[index] ** 2
        outputs.append(
            Posterior(
                kept_inputs,
                kept_targets[:, index],
                fitted,
                noise_variance * patterns[held_out:, index],
                mean,
            )
        )
    return GP.from_outputs(outputs, Origin("gpverify.fit", not held_out, held_out_rows=held_out))


def kernel_named(
    name: str, variance: float, lengthscales: ArrayLike
) -> Matern | SquaredExponential:
    if smoothness := _smoothness(name):
        return Matern(variance, lengthscales, smoothness)
    return SquaredExponential(variance, lengthscales)


def _smoothness(name: str) -> float | None:
    if name not in _SMOOTHNESS:
        raise InputError(f"kernel must be one of {list(_SMOOTHNESS)}, not {name!r}")
    return _SMOOTHNESS[name]


def _held_out_rows(holdout: float, rows: int) -> int:
    size = finite_number(holdout, "holdout")
    count = round(size * rows) if size < 1 else size
    if count != int(count) or not 2 <= count < rows:
        raise InputError(
            f"holdout must be a share, or a number of rows from 2 to {rows - 1}, not {holdout}"
        )
    return int(count)
