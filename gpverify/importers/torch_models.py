"""GPyTorch and BoTorch models. BoTorch is never imported, since that changes global settings."""

import copy
import warnings
from typing import Any

import gpytorch
import numpy as np
import torch
from gpytorch import settings

from gpverify.arrays import Array
from gpverify.gp import GP, Origin, Posterior
from gpverify.importers import comparison
from gpverify.importers.own_code import OnlyLibraryArithmetic
from gpverify.importers.scaling import Inputs, in_output_units
from gpverify.importers.torch_parts import array, unsupported
from gpverify.importers.torch_posteriors import posteriors, sites_of

_REMEDY = (
    "GPyTorch may be using stale weights, float32 or conjugate gradients: call model.double(), "
    "model.train() and model.eval(), and raise gpytorch.settings.max_cholesky_size"
)
_AFFINE_INPUTS = ("Normalize", "InputStandardize", "AffineInputTransform")
_CACHES = ("_memoize_cache", "_added_loss_terms")


def members(model: Any) -> list[Any]:
    """The models in a model list; none for a single model."""
    if not isinstance(model, gpytorch.models.IndependentModelList):
        return []
    if not type(model).__module__.startswith(("gpytorch.", "botorch.")):
        raise unsupported(f"the list {type(model).__name__}", "the library's own, or its members")
    return list(model.models)


def convert(trained: Any) -> GP:
    is_botorch = any(kind.__module__.startswith("botorch") for kind in type(trained).__mro__)
    example = sites_of(_core(trained))
    with torch.no_grad(), torch.random.fork_rng([]), warnings.catch_warnings():
        warnings.simplefilter("ignore", gpytorch.utils.warnings.NumericalWarning)
        model = _copied(trained).double()
        inputs = _input_scaling(model, example.shape[-1])
        unscaled = posteriors(_core(model), inputs)
        scalings = _output_scaling(model, len(unscaled))
        outputs = [
            in_output_units(each, *scaling)
            for each, scaling in zip(unscaled, scalings, strict=True)
        ]
        # Rounded to the model's own precision, so that both sides see the same points.
        probes = torch.as_tensor(comparison.probe_points(outputs[0].inputs)).to(example)
        points = array(probes)
        if not is_botorch:
            _require_same_prior(model, outputs, points, probes.double())
        with (
            settings.fast_computations(False, False, False),
            settings.fast_pred_var(False),
            settings.skip_posterior_variances(False),
            OnlyLibraryArithmetic(),
        ):
            exact = _predicted(model, probes.double(), is_botorch)
        comparison.require_same_posterior(outputs, points, *exact)
        # A model that has predicted goes on using its cached weights, which a copy drops.
        has_cache = not trained.training and any(
            getattr(module, "prediction_strategy", None) or vars(module).get("_memoize_cache")
            for module in trained.modules()
        )
        with settings.skip_posterior_variances(True):
            deployed, _ = _predicted(trained if has_cache else _copied(trained), probes, is_botorch)
        gap = comparison.deployed_gap(outputs, points, deployed, _REMEDY)
    is_scaled = hasattr(trained, "outcome_transform") or hasattr(trained, "input_transform")
    is_trained = is_scaled or any(parameter.grad is not None for parameter in trained.parameters())
    source = f"{'BoTorch on ' * is_botorch}GPyTorch {gpytorch.__version__}"
    return GP.from_outputs(outputs, Origin(source, is_trained or None, gap))


def _core(model: Any) -> Any:
    """BoTorch wraps its variational models."""
    inner = getattr(model, "model", None)
    return inner if isinstance(inner, gpytorch.models.ApproximateGP) else model


def _copied(trained: Any) -> Any:
    """A copy in evaluation mode that shares nothing, and whose jitter no cast can change."""
    caches = [
        vars(module)[name]
        for module in trained.modules()
        for name in _CACHES
        if name in vars(module)
    ]
    model = copy.deepcopy(trained, {id(cache): type(cache)() for cache in caches})
    for module in list(model.modules()):
        if type(module) is gpytorch.kernels.InducingPointKernel:  # its copy shares the likelihood
            module.likelihood = model.likelihood
            module._clear_cache()
        if type(module) is gpytorch.variational.VariationalStrategy:
            module.jitter_val = module.jitter_val
    return model.eval()


def _input_scaling(model: Any, count: int) -> Inputs:
    inputs, chain = Inputs.plain(count), getattr(model, "input_transform", None)
    is_chained = type(chain).__name__ == "ChainedInputTransform"
    for transform in [] if chain is None else chain.values() if is_chained else [chain]:
        if type(transform).__name__ not in _AFFINE_INPUTS or transform.reverse:
            raise unsupported(f"the input transform {type(transform).__name__}", "affine ones")
        chosen = transform.indices.cpu().numpy() if hasattr(transform, "indices") else slice(None)
        offsets, scales = np.zeros(count), np.ones(count)
        for target, values in ((offsets, transform.offset), (scales, transform.coefficient)):
            target[chosen] = array(values).reshape(-1, values.shape[-1])[0]
        inputs = inputs.then(offsets, scales)
    return inputs


def _output_scaling(model: Any, count: int) -> list[tuple[float, float]]:
    if (transform := getattr(model, "outcome_transform", None)) is None:
        return [(0.0, 1.0)] * count
    if type(transform).__name__ != "Standardize":
        raise unsupported(f"the outcome transform {type(transform).__name__}", "Standardize")
    return list(
        zip(
            array(transform.means).ravel().tolist(),
            array(transform.stdvs).ravel().tolist(),
            strict=True,
        )
    )


def _predicted(model: Any, probes: Any, is_botorch: bool) -> tuple[Array, Array]:
    """The latent mean and variance, as the user's own call gives them."""
    if is_botorch:
        posterior = model.posterior(probes)
        return array(posterior.mean), array(posterior.variance)
    return _moments(model(probes))


def _moments(distribution: Any) -> tuple[Array, Array]:
    """As (points, outputs)."""
    mean, variance = array(distribution.mean), array(distribution.variance)
    if isinstance(distribution, gpytorch.distributions.MultitaskMultivariateNormal):
        return mean, variance
    return np.atleast_2d(mean).T, np.atleast_2d(variance).T


def _require_same_prior(model: Any, outputs: list[Posterior], points: Array, probes: Any) -> None:
    """forward() is arbitrary code. Its prior is well conditioned, so small changes show."""
    means, variances = _moments(model.forward(probes))
    for output, mean, variance in zip(
        outputs,
        *np.broadcast_arrays(means.T, variances.T, np.empty((len(outputs), 1)))[:2],
        strict=True,
    ):
        size = abs(output.prior_mean) + abs(points) @ abs(output.prior_slopes)
        comparison.require_close("prior mean", output.prior(points), mean, 1e-12 * size)
        if output.approximation is None:
            prior = output.kernel.diagonal(points)
            comparison.require_close("prior variance", prior, variance, 1e-9 * prior + 1e-10)
