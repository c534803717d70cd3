"""Maximising the marginal likelihood of standardised data, with GPyTorch in float64."""

import math
import warnings
from functools import partial
from typing import Any, NamedTuple

import gpytorch
import numpy as np
import torch
from linear_operator.utils.cholesky import psd_safe_cholesky
from scipy.optimize import minimize
from threadpoolctl import threadpool_limits

from gpverify.arrays import Array

_ROWS_FOR_RESTARTS = 250
_ROWS_FOR_REFINING = {"cpu": 1500, "cuda": 6000}
# The largest variance over the least noise keeps the kernel matrix invertible in float64.
_VARIANCES, _NOISE_VARIANCES, _LENGTHSCALES = (1e-6, 1e3), (1e-8, 10.0), (1e-2, 1e3)


class Hyperparameters(NamedTuple):
    noise_variance: float
    parts: list[tuple[float, Array]]  # each kernel's variance and lengthscales


class Rows(NamedTuple):
    inputs: Array
    targets: Array
    relative_variances: Array
    factors: Array  # (rows, parts): the target is the sum of these times independent functions


def most_likely(
    rows: Rows,
    smoothness: float | None,
    noise_variance: float | None,
    restarts: int,
    seed: int,
) -> Hyperparameters:
    """Restart on a small sample of the rows, then refine the best on a larger one, on any GPU.

    The kernel is Matern's of the given smoothness, or else the squared exponential.
    """
    random, dimension = np.random.default_rng(seed), rows.inputs.shape[1]
    noise_range = _NOISE_VARIANCES if noise_variance is None else (noise_variance,) * 2
    further = [_VARIANCES, *[_LENGTHSCALES] * dimension] * (rows.factors.shape[1] - 1)
    bounds = np.log([_VARIANCES, noise_range, *[_LENGTHSCALES] * dimension, *further])
    starts = np.log([1, 1e-2, *[1] * (len(bounds) - 2)]) + random.normal(
        0, 1, (restarts, len(bounds))
    )
    order = random.permutation(len(rows.inputs))

    def climb(start: Array, count: int, device: str = "cpu") -> Any:
        loss = _Loss(Rows(*(each[order[:count]] for each in rows)), smoothness, device)
        options: Any = {"maxiter": 200, "ftol": 1e-7}
        start = start.clip(bounds[:, 0], bounds[:, 1])
        return minimize(
            loss, start, jac=True, method="L-BFGS-B", bounds=bounds.tolist(), options=options
        )

    with (
        threadpool_limits(1, "blas"),  # SciPy's idle threads would compete with torch's
        torch.enable_grad(),
        warnings.catch_warnings(),
    ):
        warnings.simplefilter("ignore", gpytorch.utils.warnings.NumericalWarning)
        best = min((climb(start, _ROWS_FOR_RESTARTS) for start in starts), key=lambda end: end.fun)
        if len(order) > _ROWS_FOR_RESTARTS:
            is_large = len(order) > _ROWS_FOR_REFINING["cpu"]
            device = "cuda" if is_large and torch.cuda.is_available() else "cpu"
            best = climb(best.x, _ROWS_FOR_REFINING[device], device)
    values = np.exp(best.x)
    parts = np.delete(values, 1).reshape(-1, 1 + dimension)
    return Hyperparameters(float(values[1]), [(float(part[0]), part[1:]) for part in parts])


class _Loss:
    """The negative log likelihood per row and its gradient, in the hyperparameters' logarithms."""

    def __init__(self, rows: Rows, smoothness: float | None, device: str) -> None:
        def logarithmic() -> Any:
            return gpytorch.constraints.Positive(transform=torch.exp, inv_transform=torch.log)

        self._tensor = partial(torch.tensor, dtype=torch.float64, device=device)
        self._inputs, self._targets, self._pattern, factors = map(self._tensor, rows)
        self._products = [torch.outer(factor, factor) for factor in factors.T]
        kind = (
            partial(gpytorch.kernels.MaternKernel, smoothness)
            if smoothness
            else gpytorch.kernels.RBFKernel
        )
        self._noise = torch.nn.Parameter(self._tensor([0.0]))
        self._kernels, self._raw = [], []
        for _ in rows.factors.T:
            shape = kind(ard_num_dims=rows.inputs.shape[1], lengthscale_constraint=logarithmic())
            kernel = gpytorch.kernels.ScaleKernel(shape, outputscale_constraint=logarithmic()).to(
                device, torch.float64
            )
            self._kernels.append(kernel)
            self._raw += [kernel.raw_outputscale, shape.raw_lengthscale]
        self._raw.insert(1, self._noise)

    def __call__(self, logarithms: Array) -> tuple[float, Array]:
        torch.nn.utils.vector_to_parameters(self._tensor(logarithms), self._raw)
        covariance = torch.diag(self._noise.exp() * self._pattern)
        for kernel, products in zip(self._kernels, self._products, strict=True):
            covariance = torch.addcmul(covariance, kernel(self._inputs).to_dense(), products)
        # The slope in K is (K^-1 - w w') / 2, which is far cheaper than Cholesky's backward pass.
        factor, rows = psd_safe_cholesky(covariance.detach()), len(self._targets)
        inverse = torch.cholesky_inverse(factor)
        weights = torch.cholesky_solve(self._targets[:, None], factor)[:, 0]
        loss = self._targets @ weights / 2 + factor.diagonal().log().sum()
        slopes = torch.autograd.grad(covariance, self._raw, inverse.addr_(weights, -weights).T)
        slope = torch.cat([each.ravel() for each in slopes]).cpu().numpy() / 2
        return (loss.item() / rows + math.log(2 * math.pi) / 2), slope / rows
