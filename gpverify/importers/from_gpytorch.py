"""Exact GPyTorch models. Types are matched exactly, since a subclass may override anything."""

import copy
import warnings
from typing import Any

import gpytorch
import numpy as np
import torch
from gpytorch import kernels, likelihoods, means, settings

from gpverify.arrays import Array
from gpverify.errors import UnsupportedModelError
from gpverify.gp import GP, Origin, Posterior
from gpverify.importers import comparison
from gpverify.kernels import SquaredExponential

_REMEDY = (
    "GPyTorch may be using stale weights, float32 or conjugate gradients: call model.double(), "
    "model.train() and model.eval(), and raise gpytorch.settings.max_cholesky_size"
)


def members(model: Any) -> list[Any]:
    """The models in a model list; none for a single model."""
    return list(model.models) if type(model) is gpytorch.models.IndependentModelList else []


def convert(trained: Any) -> GP:
    _require_exact_model(trained)
    model = copy.deepcopy(trained).double().eval()
    with torch.no_grad(), warnings.catch_warnings():
        warnings.simplefilter("ignore", gpytorch.utils.warnings.NumericalWarning)
        outputs = _outputs(model)
        # Rounded to the model's own precision, so that both sides see the same points.
        probes = torch.as_tensor(comparison.probe_points(outputs[0].inputs))
        probes = probes.to(trained.train_inputs[0])
        points = _array(probes)
        _require_same_prior(model, outputs, points, probes.double())
        with settings.fast_computations(False, False, False), settings.fast_pred_var(False):
            exact = model(probes.double())
            predicted = _columns(exact, exact.mean), _columns(exact, exact.variance)
        comparison.require_same_posterior(outputs, points, *predicted)
        # A model that has predicted goes on using its cached weights, which a copy drops.
        has_cache = trained.prediction_strategy is not None and not trained.training
        with settings.skip_posterior_variances(True):
            deployed = (trained if has_cache else copy.deepcopy(trained).eval())(probes)
        gap = comparison.deployed_gap(outputs, points, _columns(deployed, deployed.mean), _REMEDY)
    is_trained = any(parameter.grad is not None for parameter in trained.parameters())
    return GP.from_outputs(
        outputs, Origin(f"GPyTorch {gpytorch.__version__}", is_trained or None, gap)
    )


def _require_exact_model(model: Any) -> None:
    if not isinstance(model, gpytorch.models.ExactGP):
        family = next(k for k in type(model).__mro__ if k.__module__.startswith("gpytorch"))
        raise _unsupported(f"{family.__name__} ({type(model).__name__})", "an ExactGP")
    if model.train_inputs is None or model.train_targets is None:
        raise UnsupportedModelError(
            "the model has no training data, so it predicts its prior. A state_dict does not "
            "hold the data: call model.set_train_data(X, y, strict=False)"
        )
    if len(model.train_inputs) != 1:
        raise _unsupported("a model with several input tensors", "one tensor of inputs")
    for name in ("input_transform", "outcome_transform"):
        if (transform := getattr(model, name, None)) is not None:
            raise _unsupported(f"the {name} {type(transform).__name__}", "a model without one")


def _outputs(model: Any) -> list[Posterior]:
    inputs, targets = _array(model.train_inputs[0]), _array(model.train_targets)
    variances, lengthscales = _kernel_parameters(_only_child(model, kernels.Kernel))
    constants = _constants(_only_child(model, means.Mean))
    noises = _noise_variances(model.likelihood)
    if type(model.likelihood) is likelihoods.MultitaskGaussianLikelihood:
        targets = targets.T
    if targets.ndim > 2:
        raise _unsupported("a model with several batch dimensions", "one, for the outputs")
    targets = np.atleast_2d(targets)

    def each(values: Array, trailing: int) -> Array:
        shape = values.shape[values.ndim - trailing :]
        if values.size not in (np.prod(shape), len(targets) * np.prod(shape)):
            raise _unsupported("a batch of models for one output", "one model for each output")
        return np.broadcast_to(values.reshape(-1, *shape), (len(targets), *shape))

    parts = each(inputs, 2), targets, each(variances, 0), each(lengthscales, 1), each(noises, 1)
    return [
        Posterior(rows, column, SquaredExponential(variance, scales), noise, constant)
        for rows, column, variance, scales, noise, constant in zip(
            *parts, each(constants, 0), strict=True
        )
    ]


def _only_child(model: Any, kind: type) -> Any:
    found = [child for child in model.children() if isinstance(child, kind)]
    if len(found) != 1:
        raise _unsupported(f"a model with {len(found)} {kind.__name__} modules", "exactly one")
    return found[0]


def _kernel_parameters(kernel: Any) -> tuple[Array, Array]:
    if type(kernel) not in (kernels.ScaleKernel, kernels.RBFKernel):
        raise _unsupported(type(kernel).__name__, "RBFKernel, alone or in a ScaleKernel")
    if kernel.active_dims is not None:
        raise _unsupported("a kernel with active_dims", "a kernel on all inputs")
    if type(kernel) is kernels.RBFKernel:
        return np.ones(()), _array(kernel.lengthscale)
    variances, lengthscales = _kernel_parameters(kernel.base_kernel)
    return variances * _array(kernel.outputscale), lengthscales


def _constants(mean: Any) -> Array:
    if type(mean) not in (means.ZeroMean, means.ConstantMean):
        raise _unsupported(type(mean).__name__, "ZeroMean or ConstantMean")
    return np.zeros(()) if type(mean) is means.ZeroMean else _array(mean.constant)


def _noise_variances(likelihood: Any) -> Array:
    """As (..., rows), or (..., 1) where all rows share one."""
    if type(likelihood) in (
        likelihoods.GaussianLikelihood,
        likelihoods.FixedNoiseGaussianLikelihood,
    ):
        return _array(likelihood.noise)
    if type(likelihood) is not likelihoods.MultitaskGaussianLikelihood:
        raise _unsupported(type(likelihood).__name__, "a Gaussian likelihood")
    if likelihood.rank:
        raise _unsupported("MultitaskGaussianLikelihood with rank > 0", "rank 0")
    shared = _array(likelihood.noise) if likelihood.has_global_noise else 0.0
    own = _array(likelihood.task_noises) if likelihood.has_task_noise else 0.0
    return np.reshape(shared + own, (-1, 1))


def _require_same_prior(model: Any, outputs: list[Posterior], points: Array, probes: Any) -> None:
    """forward() is arbitrary code. Its prior is well conditioned, so small changes show."""
    prior = model.forward(probes)
    constants = np.tile([output.prior_mean for output in outputs], (len(points), 1))
    slack = 1e-12 * abs(constants)
    comparison.require_close("prior mean", constants, _columns(prior, prior.mean), slack)
    variances = np.stack([output.kernel.diagonal(points) for output in outputs], 1)
    slack = 1e-9 * variances + 1e-10
    comparison.require_close("prior variance", variances, _columns(prior, prior.variance), slack)


def _columns(distribution: Any, values: Any) -> Array:
    """A distribution's means or variances as (points, outputs)."""
    if isinstance(distribution, gpytorch.distributions.MultitaskMultivariateNormal):
        return _array(values)
    return np.atleast_2d(_array(values)).T


def _array(tensor: Any) -> Array:
    return np.asarray(tensor.detach().cpu().double().numpy())


def _unsupported(what: str, instead: str) -> UnsupportedModelError:
    return UnsupportedModelError(f"cannot import {what} exactly; gpverify reads {instead}")
