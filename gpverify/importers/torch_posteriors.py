"""The posteriors of a GPyTorch model in float64 and in evaluation mode, before output scaling."""

from typing import Any

import gpytorch
import numpy as np
from gpytorch import kernels, likelihoods, means, variational

from gpverify.arrays import Array
from gpverify.errors import UnsupportedModelError
from gpverify.gp import Posterior
from gpverify.importers import approximations
from gpverify.importers.scaling import Inputs
from gpverify.importers.torch_parts import Batch, array, only_child, prior_of, unsupported


def sites_of(model: Any) -> Any:
    """The tensor of training inputs or inducing points, once the model's kind is confirmed."""
    if isinstance(model, gpytorch.models.ApproximateGP):
        return _strategy(model).inducing_points
    if not isinstance(model, gpytorch.models.ExactGP):
        raise unsupported(f"a {type(model).__name__}", "an ExactGP or an ApproximateGP")
    if model.train_inputs is None or model.train_targets is None:
        raise UnsupportedModelError(
            "the model has no training data, so it predicts its prior. A state_dict does not "
            "hold the data: call model.set_train_data(X, y, strict=False)"
        )
    if len(model.train_inputs) != 1:
        raise unsupported("a model with several input tensors", "one tensor of inputs")
    return model.train_inputs[0]


def posteriors(model: Any, inputs: Inputs) -> list[Posterior]:
    kernel, mean = only_child(model, kernels.Kernel), only_child(model, means.Mean)
    if isinstance(model, gpytorch.models.ApproximateGP):
        return _variational(_strategy(model), kernel, mean, inputs)
    is_multitask = type(model.likelihood) is likelihoods.MultitaskGaussianLikelihood
    targets = np.atleast_2d(
        array(model.train_targets).T if is_multitask else array(model.train_targets)
    )
    if targets.ndim > 2:
        raise unsupported("a model with several batch dimensions", "one, for the outputs")
    if is_multitask:
        return _multitask(model, kernel, mean, targets, inputs)
    if type(model.likelihood) not in (
        likelihoods.GaussianLikelihood,
        likelihoods.FixedNoiseGaussianLikelihood,
    ):
        raise unsupported(type(model.likelihood).__name__, "a Gaussian likelihood")
    if type(noise_model := model.likelihood.noise_covar) not in (
        likelihoods.noise_models.HomoskedasticNoise,
        likelihoods.noise_models.FixedGaussianNoise,
    ):
        raise unsupported(type(noise_model).__name__, "a constant noise, or a fixed one by row")
    outputs = []
    for index, column in enumerate(targets):
        batch = Batch(index, len(targets))
        rows, noise = (
            inputs.original(batch.pick(sites_of(model), 2)),
            batch.pick(model.likelihood.noise, 1),
        )
        if type(kernel) is kernels.InducingPointKernel:
            if gpytorch.settings.sgpr_diagonal_correction.off():
                raise unsupported("SGPR without sgpr_diagonal_correction", "it with that setting")
            if kernel.active_dims is not None:
                raise unsupported("an InducingPointKernel with active_dims", "them on its child")
            prior = prior_of(kernel.base_kernel, mean, batch, inputs)
            sites = inputs.original(batch.pick(kernel.inducing_points, 2))
            outputs.append(approximations.inducing_points(prior, sites, rows, column, noise))
        else:
            prior = prior_of(kernel, mean, batch, inputs)
            outputs.append(
                Posterior(rows, column, prior.kernel, noise, prior.constant, prior.slopes)
            )
    return outputs


def _multitask(
    model: Any, kernel: Any, mean: Any, targets: Array, inputs: Inputs
) -> list[Posterior]:
    count, likelihood, coupling = len(targets), model.likelihood, None
    noise = np.eye(count) * (array(likelihood.noise) if likelihood.has_global_noise else 0.0)
    if likelihood.has_task_noise:
        own = likelihood.task_noise_covar if likelihood.rank else likelihood.task_noises.diag()
        noise = noise + array(own)
    if type(kernel) is kernels.MultitaskKernel:
        factor = array(kernel.task_covar_module.covar_factor)
        coupling = factor @ factor.T + np.diag(array(kernel.task_covar_module.var))
    priors = [prior_of(kernel, mean, Batch(index, count), inputs) for index in range(count)]
    rows = inputs.original(Batch(0, count).pick(sites_of(model), 2))
    matrices = noise, np.eye(count) if coupling is None else coupling
    if any(np.count_nonzero(np.triu(matrix, 1)) for matrix in matrices):
        return approximations.correlated(priors, coupling, rows, targets, noise)
    return [
        Posterior(rows, column, prior.kernel.scaled(scale), variance, prior.constant, prior.slopes)
        for prior, column, variance, scale in zip(
            priors, targets, *map(np.diag, matrices), strict=True
        )
    ]


def _strategy(model: Any) -> Any:
    strategy = model.variational_strategy
    if type(strategy) is variational.IndependentMultitaskVariationalStrategy:
        strategy = strategy.base_variational_strategy
    if type(strategy) is not variational.VariationalStrategy:
        raise unsupported(f"an ApproximateGP with {type(strategy).__name__}", "VariationalStrategy")
    if not strategy.variational_params_initialized.item():
        raise UnsupportedModelError("the variational model is untrained: it has seen no data")
    return strategy


def _variational(strategy: Any, kernel: Any, mean: Any, inputs: Inputs) -> list[Posterior]:
    belief = strategy._variational_distribution()
    if not isinstance(belief, gpytorch.distributions.MultivariateNormal):
        raise unsupported(type(strategy._variational_distribution).__name__, "a Gaussian one")
    count = belief.mean[..., 0].numel()
    return [
        approximations.whitened_variational(
            prior_of(kernel, mean, batch, inputs),
            inputs.original(batch.pick(strategy.inducing_points, 2)),
            strategy.jitter_val,
            batch.pick(belief.mean, 1),
            batch.pick(belief.covariance_matrix, 2),
        )
        for batch in (Batch(index, count) for index in range(count))
    ]
