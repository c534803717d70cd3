"""Maximising the marginal likelihood of standardised data, with GPyTorch in float64."""

import warnings
from typing import Any, NamedTuple

import gpytorch
import numpy as np
import torch
from scipy.optimize import minimize
from threadpoolctl import threadpool_limits

from gpverify.arrays import Array

_ROWS_FOR_RESTARTS = 250
_ROWS_FOR_REFINING = 1500
# The largest variance over the least noise keeps the kernel matrix invertible in float64.
_VARIANCES, _NOISE_VARIANCES, _LENGTHSCALES = (1e-6, 1e3), (1e-8, 10.0), (1e-2, 1e3)


class Hyperparameters(NamedTuple):
    variance: float
    noise_variance: float
    lengthscales: Array


def most_likely(
    inputs: Array, targets: Array, noise_variance: float | None, restarts: int, seed: int
) -> Hyperparameters:
    """Restart on a small sample of the rows, then refine the best on a larger one."""
    random, dimension = np.random.default_rng(seed), inputs.shape[1]
    noise_range = _NOISE_VARIANCES if noise_variance is None else (noise_variance,) * 2
    bounds = np.log([_VARIANCES, noise_range, *[_LENGTHSCALES] * dimension])
    starts = np.log([1, 1e-2, *[1] * dimension]) + random.normal(0, 1, (restarts, dimension + 2))
    rows = random.permutation(len(inputs))

    def climb(start: Array, count: int) -> Any:
        loss = _Loss(inputs[rows[:count]], targets[rows[:count]])
        options: Any = {"maxiter": 200, "ftol": 1e-7}
        start = start.clip(bounds[:, 0], bounds[:, 1])
        return minimize(
            loss, start, jac=True, method="L-BFGS-B", bounds=bounds.tolist(), options=options
        )

    with (
        gpytorch.settings.fast_computations(False, False, False),
        threadpool_limits(1, "blas"),  # SciPy's idle threads would compete with torch's
        torch.enable_grad(),
        warnings.catch_warnings(),
    ):
        warnings.simplefilter("ignore", gpytorch.utils.warnings.NumericalWarning)
        best = min((climb(start, _ROWS_FOR_RESTARTS) for start in starts), key=lambda end: end.fun)
        if len(inputs) > _ROWS_FOR_RESTARTS:
            best = climb(best.x, _ROWS_FOR_REFINING)
    values = np.exp(best.x)
    return Hyperparameters(float(values[0]), float(values[1]), values[2:])


class _Loss:
    """The negative log likelihood per row and its gradient, in the hyperparameters' logarithms."""

    def __init__(self, inputs: Array, targets: Array) -> None:
        def logarithmic() -> Any:
            return gpytorch.constraints.Positive(transform=torch.exp, inv_transform=torch.log)

        self._inputs, self._targets = torch.tensor(inputs), torch.tensor(targets)
        shape = gpytorch.kernels.RBFKernel(inputs.shape[1], lengthscale_constraint=logarithmic())
        self._kernel = gpytorch.kernels.ScaleKernel(shape, outputscale_constraint=logarithmic())
        self._noise = gpytorch.likelihoods.GaussianLikelihood(noise_constraint=logarithmic())
        self._kernel.double()
        self._noise.double()
        self._raw = [self._kernel.raw_outputscale, self._noise.raw_noise, shape.raw_lengthscale]

    def __call__(self, logarithms: Array) -> tuple[float, Array]:
        torch.nn.utils.vector_to_parameters(torch.tensor(logarithms), self._raw)
        zero = torch.zeros_like(self._targets)
        prior = gpytorch.distributions.MultivariateNormal(zero, self._kernel(self._inputs))
        loss = -self._noise(prior).log_prob(self._targets) / len(zero)
        slopes = torch.autograd.grad(loss, self._raw)
        return loss.item(), torch.cat([slope.ravel() for slope in slopes]).numpy()
