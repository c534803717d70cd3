"""scikit-learn regressors. Types are matched exactly: `Matern` is a subclass of `RBF`."""

import warnings
from typing import Any

import numpy as np
import sklearn
from sklearn.gaussian_process import GaussianProcessRegressor, kernels
from sklearn.multioutput import MultiOutputRegressor

from gpverify.errors import UnsupportedModelError
from gpverify.gp import GP, Origin, Posterior
from gpverify.importers import comparison
from gpverify.kernels import SquaredExponential


def members(model: Any) -> list[Any]:
    """The regressors in a fitted MultiOutputRegressor; none for anything else."""
    return list(getattr(model, "estimators_", [])) if type(model) is MultiOutputRegressor else []


def convert(model: Any) -> GP:
    if not isinstance(model, GaussianProcessRegressor | MultiOutputRegressor):
        raise UnsupportedModelError(
            f"cannot import a {type(model).__name__} exactly; "
            "gpverify reads GaussianProcessRegressor, alone or in a MultiOutputRegressor"
        )
    if not hasattr(model, "X_train_"):
        raise UnsupportedModelError("the regressor has no training data: call its fit() first")
    variance, lengthscales, white = _kernel_parameters(model.kernel_)
    normalised = np.reshape(model.y_train_, (len(model.X_train_), -1)).astype(float)
    count = normalised.shape[1]
    shifts, scales = (np.broadcast_to(v, count) for v in (model._y_train_mean, model._y_train_std))
    outputs = [
        Posterior(
            model.X_train_,
            column * scale + shift,
            SquaredExponential(variance * scale**2, lengthscales),
            (np.asarray(model.alpha, dtype=float) + white) * scale**2,
            shift,
        )
        for column, shift, scale in zip(
            normalised.T, shifts.astype(float), scales.astype(float), strict=True
        )
    ]
    points = comparison.probe_points(outputs[0].inputs)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)  # about column names and clamped variances
        means, stds = (np.reshape(v, (-1, count)) for v in model.predict(points, return_std=True))
    comparison.require_same_posterior(outputs, points, means, stds**2 - white * scales**2)
    gap = comparison.deployed_gap(outputs, points, means, "Give the regressor a larger alpha")
    is_tuned = model.normalize_y or (model.optimizer is not None and model.kernel_.n_dims > 0)
    origin = Origin(f"scikit-learn {sklearn.__version__}", True if is_tuned else None, gap)
    return GP.from_outputs(outputs, origin)


def _kernel_parameters(kernel: Any) -> tuple[float, Any, float]:
    """The signal variance, the lengthscales and the white noise's variance."""
    signals, white = [], 0.0
    for scale, factors in _terms(kernel):
        kinds = [type(factor) for factor in factors]
        if kinds == [kernels.WhiteKernel]:
            white += scale * factors[0].noise_level
        elif kinds == [kernels.RBF]:
            signals.append((scale, factors[0].length_scale))
        else:
            name = " * ".join(kind.__name__ for kind in kinds) or "an added ConstantKernel"
            raise UnsupportedModelError(
                f"cannot import {name} exactly; gpverify reads ConstantKernel * RBF + WhiteKernel"
            )
    if len(signals) != 1:
        raise UnsupportedModelError(f"cannot import a sum of {len(signals)} RBF kernels exactly")
    return *signals[0], white


def _terms(kernel: Any) -> list[tuple[float, list[Any]]]:
    """The kernel multiplied out: each term's constant, and its other factors."""
    if type(kernel) is kernels.Sum:
        return _terms(kernel.k1) + _terms(kernel.k2)
    if type(kernel) is kernels.Product:
        return [(a * b, f + g) for a, f in _terms(kernel.k1) for b, g in _terms(kernel.k2)]
    if type(kernel) is kernels.ConstantKernel:
        return [(float(kernel.constant_value), [])]
    return [(1.0, [kernel])]
