"""From a table of samples to a model."""

import importlib.util

import numpy as np
from numpy.typing import ArrayLike

from gpverify.arrays import Array, finite_number, one_each
from gpverify.errors import InputError
from gpverify.gp import GP, Origin
from gpverify.gp.large import conditioned
from gpverify.gp.model import noise_table, paired_tables
from gpverify.gp.posterior import MOST_POINTS
from gpverify.gp.spans import require_rows_for_sites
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
    Of more than 10,000 rows, "se" holds out 1,500 or 5%, up to 10,000, unless `holdout` is 0.
    """
    inputs, targets = paired_tables(X, Y)
    smoothness = _smoothness(kernel)
    if holdout is None and len(inputs) > MOST_POINTS and not smoothness:
        holdout = _usual_holdout(inputs)
    held_out = 0 if holdout is None else _held_out_rows(holdout, len(inputs))
    patterns = noise_table(relative_noise, "relative_noise", *targets.shape) ** 2
    if not patterns.all():
        raise InputError("relative_noise must be positive")
    kept_inputs, kept_targets = inputs[held_out:], targets[held_out:]
    if smoothness:
        require_rows_for_sites(len(kept_inputs), "a Matern kernel")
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
    outputs = []
    for index, (column, mean) in enumerate(zip(targets.T, means, strict=True)):
        known, pattern = (
            None if noises is None else float(noises[index]),
            patterns[: len(inputs), index],
        )
        ones = np.ones((len(inputs), 1))
        noise_variance, (part,) = _most_likely(
            inputs, column - mean, pattern, ones, smoothness, known, restarts, seed
        )
        fitted = kernel_named(kernel, *part)
        outputs.append(
            conditioned(
                kept_inputs,
                kept_targets[:, index],
                fitted,
                noise_variance * patterns[held_out:, index],
                mean,
            )
        )
    return GP.from_outputs(outputs, Origin("gpverify.fit", not held_out, held_out_rows=held_out))


def fit_affine(
    states: Array, inputs: Array, targets: Array, noise_std: float | None
) -> tuple[SquaredExponential, SquaredExponential, float]:
    """The kernels of f and of g, and the noise, for targets f(x) + g(x) u."""
    if len(states) < 2 or not (noise_std is None or finite_number(noise_std, "noise_std") > 0):
        raise InputError("fitting needs at least two rows, and a positive noise_std or none")
    size = float(np.sqrt(np.mean(inputs**2))) or 1.0
    ones = np.ones(len(inputs))
    noise, (of_f, of_g) = _most_likely(
        states, targets, ones, np.c_[ones, inputs / size], None, noise_std, 4, 0
    )
    return SquaredExponential(*of_f), SquaredExponential(of_g[0] / size**2, of_g[1]), noise**0.5


def _most_likely(
    inputs: Array,
    targets: Array,
    pattern: Array,
    factors: Array,
    smoothness: float | None,
    noise_std: float | None,
    restarts: int,
    seed: int,
) -> tuple[float, list[tuple[float, Array]]]:
    """The noise's variance, and each part's variance and lengthscales, whatever the units."""
    if importlib.util.find_spec("gpytorch") is None:
        raise ModuleNotFoundError("gpverify fits with GPyTorch: pip install gpytorch")
    from gpverify.training.likelihood import Rows, most_likely  # torch is slow to import

    scales = np.where(np.ptp(inputs, axis=0) > 0, inputs.std(0), 1.0)
    scale = float(np.sqrt(np.mean(targets**2))) or 1.0
    rows = Rows((inputs - inputs.mean(0)) / scales, targets / scale, pattern, factors)
    known = None if noise_std is None else (noise_std / scale) ** 2
    best = most_likely(rows, smoothness, known, restarts, seed)
    noise = best.noise_variance * scale**2 if noise_std is None else noise_std**2
    return noise, [(variance * scale**2, lengths * scales) for variance, lengths in best.parts]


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


def _usual_holdout(inputs: Array) -> int:
    """Refusing costs no probability, but choosing the bound by looking at later rows would."""
    count = int(np.clip(len(inputs) // 20, 1500, MOST_POINTS))
    first, spread = inputs[:count], inputs.std(0)
    if (first.std(0) < spread / 2).any():
        raise InputError(
            f"the first {count} rows would choose the kernel, but they cover only a part of the "
            "data. Shuffle rows that are independent trials, or give holdout=0"
        )
    return count


def _held_out_rows(holdout: float, rows: int) -> int:
    size = finite_number(holdout, "holdout")
    count = round(size * rows) if size < 1 else size
    if count != int(count) or (size and not 2 <= count < rows):
        raise InputError(
            f"holdout must be 0, a share, or a number of rows from 2 to {rows - 1}, not {holdout}"
        )
    return int(count)
