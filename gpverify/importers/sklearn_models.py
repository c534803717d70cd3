"""scikit-learn regressors and pipelines. Types are matched exactly: `Matern` subclasses `RBF`."""

import warnings
from typing import Any

import numpy as np
import sklearn
from sklearn import preprocessing
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process import kernels as theirs
from sklearn.multioutput import MultiOutputRegressor
from sklearn.pipeline import Pipeline

from gpverify import kernels
from gpverify.arrays import Array
from gpverify.errors import InputError, UnsupportedModelError
from gpverify.gp import GP, Origin, Posterior
from gpverify.importers import comparison
from gpverify.importers.scaling import Inputs, in_output_units


def convert(model: Any) -> GP:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)  # about column names and clamped variances
        outputs, is_tuned = _posteriors(model, [])
        points = comparison.probe_points(outputs[0].inputs)
        # A scaler with copy=False overwrites what it is given.
        means = np.reshape(model.predict(points.copy()), (len(points), -1))
    comparison.require_same_posterior(outputs, points, means, None)
    gap = comparison.deployed_gap(outputs, points, means, "Give the regressor a larger alpha")
    return GP.from_outputs(
        outputs, Origin(f"scikit-learn {sklearn.__version__}", is_tuned or None, gap)
    )


def _posteriors(model: Any, scalers: list[Any]) -> tuple[list[Posterior], bool]:
    """The outputs behind the given scalers, and whether the data chose anything."""
    if type(model) is Pipeline:
        *steps, last = (step for _, step in model.steps if step not in (None, "passthrough"))
        return _posteriors(last, scalers + steps)
    if not isinstance(model, GaussianProcessRegressor | MultiOutputRegressor):
        raise UnsupportedModelError(
            f"cannot import a {type(model).__name__} exactly; gpverify reads "
            "GaussianProcessRegressor, alone or in a Pipeline or a MultiOutputRegressor"
        )
    if getattr(model.predict, "__func__", None) not in (
        GaussianProcessRegressor.predict,
        MultiOutputRegressor.predict,
    ):
        raise UnsupportedModelError(
            f"{type(model).__name__} has its own predict(), which may compute another function"
        )
    if hasattr(model, "estimators_"):
        parts = [_posteriors(each, scalers) for each in model.estimators_]
        return [output for outputs, _ in parts for output in outputs], any(t for _, t in parts)
    if not hasattr(model, "X_train_"):
        raise UnsupportedModelError("the regressor has no training data: call its fit() first")
    seen = np.asarray(model.X_train_, dtype=float)
    inputs = Inputs.plain(seen.shape[1])
    for scaler in scalers:
        inputs = inputs.then(*_affine(scaler))
    try:
        kernel, white = _kernel(model.kernel_, inputs)
    except InputError as error:
        raise UnsupportedModelError(f"cannot import the kernel {model.kernel_}: {error}") from None
    if kernel is None:
        raise UnsupportedModelError("cannot import a kernel that is only white noise")
    columns = np.reshape(model.y_train_, (len(seen), -1)).T
    noise = np.asarray(model.alpha, dtype=float) + white
    shifts, scales = (
        np.broadcast_to(v, len(columns)).astype(float)
        for v in (model._y_train_mean, model._y_train_std)
    )
    outputs = [
        in_output_units(Posterior(inputs.original(seen), column, kernel, noise), shift, scale)
        for column, shift, scale in zip(columns, shifts, scales, strict=True)
    ]
    points = comparison.probe_points(outputs[0].inputs)
    predicted = model.predict((points - inputs.offsets) / inputs.scales, return_std=True)
    means, stds = (np.reshape(each, (len(points), -1)) for each in predicted)
    # The library squares the scale in the targets' own precision.
    variances = (stds**2 / model._y_train_std**2 - white) * scales**2
    comparison.require_same_posterior(outputs, points, means, variances)
    is_optimised = model.optimizer is not None and not all(
        h.fixed for h in model.kernel_.hyperparameters
    )
    return outputs, bool(scalers or model.normalize_y or is_optimised)


def _affine(scaler: Any) -> tuple[Array | float, Array | float]:
    """The offsets and scales of (x - offsets) / scales. Some are stored although not applied."""
    match type(scaler):
        case preprocessing.StandardScaler:
            return scaler.mean_ if scaler.with_mean else 0, scaler.scale_ if scaler.with_std else 1
        case preprocessing.RobustScaler:
            return (
                scaler.center_ if scaler.with_centering else 0,
                scaler.scale_ if scaler.with_scaling else 1,
            )
        case preprocessing.MinMaxScaler if not scaler.clip:
            factors = scaler.scale_.astype(float)
            return -scaler.min_ / factors, 1 / factors
        case preprocessing.MaxAbsScaler if not getattr(scaler, "clip", False):
            return 0, scaler.scale_
    raise UnsupportedModelError(
        f"cannot import the step {scaler} exactly; gpverify reads the standard, robust, min-max "
        "and max-abs scalers, without clipping"
    )


def _kernel(kernel: Any, inputs: Inputs) -> tuple[kernels.AnyKernel | None, float]:
    """The kernel without its white noise, and that noise's variance."""
    match type(kernel):
        case theirs.WhiteKernel:
            return None, float(kernel.noise_level)
        case theirs.Sum | theirs.Product:
            return _combined(type(kernel), _kernel(kernel.k1, inputs), _kernel(kernel.k2, inputs))
        case theirs.Exponentiation if kernel.exponent in range(1, 17):
            power = base = _kernel(kernel.kernel, inputs)
            for _ in range(int(kernel.exponent) - 1):
                power = _combined(theirs.Product, power, base)
            return power
    return _simple_kernel(kernel, inputs), 0.0


def _combined(
    kind: type,
    first: tuple[kernels.AnyKernel | None, float],
    second: tuple[kernels.AnyKernel | None, float],
) -> tuple[kernels.AnyKernel | None, float]:
    (left, left_white), (right, right_white) = first, second
    if kind is theirs.Sum:
        return left + right if left and right else left or right, left_white + right_white
    for (factor, own_white), (other, white) in [(first, second), (second, first)]:
        if isinstance(factor, kernels.Constant) and not own_white:
            return other and other.scaled(factor.variance), white * factor.variance
    if left is None or right is None or left_white or right_white:
        raise InputError("a WhiteKernel may be multiplied by a constant only")
    return left * right, 0.0


def _simple_kernel(kernel: Any, inputs: Inputs) -> kernels.AnyKernel:
    match type(kernel):
        case theirs.ConstantKernel:
            return kernels.Constant(kernel.constant_value)
        case theirs.DotProduct:
            linear = kernels.Linear(1.0, inputs.scales, inputs.offsets)
            return linear + kernels.Constant(kernel.sigma_0**2) if kernel.sigma_0 else linear
        case theirs.RBF | theirs.Matern if getattr(kernel, "nu", np.inf) == np.inf:
            return kernels.SquaredExponential(1.0, kernel.length_scale * inputs.scales)
        case theirs.Matern:
            return kernels.Matern(1.0, kernel.length_scale * inputs.scales, kernel.nu)
        case theirs.RationalQuadratic:
            return kernels.RationalQuadratic(1.0, kernel.length_scale * inputs.scales, kernel.alpha)
        case theirs.ExpSineSquared if len(inputs.columns) == 1:
            return kernels.Periodic(1.0, kernel.length_scale, kernel.periodicity * inputs.scales)
        case theirs.ExpSineSquared:
            raise InputError(
                "ExpSineSquared of a distance is not positive definite above one dimension. Use "
                "gpverify.kernels.Periodic or GPyTorch's PeriodicKernel, which go input by input"
            )
    raise InputError(f"{type(kernel).__name__} has no enclosure")
