"""GPyTorch's kernels and means. Types are matched exactly: a subclass may override anything."""

from typing import Any, NamedTuple

import numpy as np
from gpytorch import kernels as theirs
from gpytorch import means

from gpverify import kernels
from gpverify.arrays import Array
from gpverify.errors import InputError, UnsupportedModelError
from gpverify.importers.approximations import Prior
from gpverify.importers.scaling import Inputs


class Batch(NamedTuple):
    """One of the `size` outputs that a batch of parameters describes."""

    output: int
    size: int

    def pick(self, tensor: Any, trailing: int) -> Array:
        """This output's share of a tensor whose last axes are not batch axes."""
        values = array(tensor)
        each = values.reshape(-1, *values.shape[values.ndim - trailing :])
        if len(each) not in (1, self.size):
            raise unsupported("a batch of models for one output", "one model for each output")
        return np.asarray(each[self.output % len(each)])


def prior_of(kernel: Any, mean: Any, batch: Batch, inputs: Inputs) -> Prior:
    """Of a `MultitaskKernel`, only the factor that depends on the inputs."""
    constant, slopes = 0.0, np.zeros(len(inputs.columns))
    if type(mean) is means.MultitaskMean:
        return prior_of(kernel, mean.base_means[batch.output], batch, inputs)
    if type(mean) is means.ConstantMean:
        constant = batch.pick(mean.constant, 0).item()
    elif type(mean) is means.LinearMean:
        slopes = batch.pick(mean.weights, 2)[:, 0] / inputs.scales
        bias = 0.0 if mean.bias is None else batch.pick(mean.bias, 1).item()
        constant = bias - float(slopes @ inputs.offsets)
    elif type(mean) is not means.ZeroMean:
        raise unsupported(type(mean).__name__, "ZeroMean, ConstantMean and LinearMean")
    inputs = _selected(kernel, inputs)
    if type(kernel) is theirs.MultitaskKernel:  # it bypasses its child's own selection
        kernel = kernel.data_covar_module
    try:
        return Prior(_kernel(kernel, batch, inputs), constant, slopes)
    except InputError as error:
        raise UnsupportedModelError(f"cannot import the kernel: {error}") from None


def _selected(kernel: Any, inputs: Inputs) -> Inputs:
    return inputs if kernel.active_dims is None else inputs.select(kernel.active_dims.cpu().numpy())


def _kernel(kernel: Any, batch: Batch, inputs: Inputs) -> kernels.AnyKernel:
    """`inputs` are already selected. A ScaleKernel bypasses its child's own selection."""
    kind, columns = type(kernel), inputs.columns

    def each_input(tensor: Any) -> Array:
        return np.broadcast_to(batch.pick(tensor, 2)[0], len(columns))

    if kind is theirs.ScaleKernel:
        return _kernel(kernel.base_kernel, batch, inputs).scaled(
            batch.pick(kernel.outputscale, 0).item()
        )
    if kind in (theirs.AdditiveKernel, theirs.ProductKernel):
        parts = [_kernel(part, batch, _selected(part, inputs)) for part in kernel.kernels]
        return (kernels.Sum if kind is theirs.AdditiveKernel else kernels.Product).of(*parts)
    if kind is theirs.ConstantKernel:
        return kernels.Constant(batch.pick(kernel.constant, 1).item())
    if kind is theirs.LinearKernel:
        scales = inputs.scales / np.sqrt(each_input(kernel.variance))
        return kernels.Linear(1.0, scales, inputs.offsets, columns)
    if kind is theirs.PolynomialKernel:
        offset = batch.pick(kernel.offset, 1).item()
        return kernels.Polynomial(1.0, kernel.power, offset, inputs.scales, inputs.offsets, columns)
    if kind is theirs.PeriodicKernel:  # its lengthscale is not squared
        periods = each_input(kernel.period_length) * inputs.scales
        return kernels.Periodic(1.0, np.sqrt(each_input(kernel.lengthscale)), periods, columns)
    if kind not in (theirs.RBFKernel, theirs.MaternKernel, theirs.RQKernel):
        raise InputError(
            f"{kind.__name__} has no enclosure. gpverify reads RBF, Matern, RQ, Periodic, Linear, "
            "Polynomial and Constant kernels, and their sums, products and scalings"
        )
    lengthscales = each_input(kernel.lengthscale) * inputs.scales
    if kind is theirs.MaternKernel:
        return kernels.Matern(1.0, lengthscales, kernel.nu, columns)
    if kind is theirs.RQKernel:
        return kernels.RationalQuadratic(
            1.0, lengthscales, batch.pick(kernel.alpha, 1).item(), columns
        )
    return kernels.SquaredExponential(1.0, lengthscales, columns)


def only_child(model: Any, kind: type) -> Any:
    found = [child for child in model.children() if isinstance(child, kind)]
    found = [each for each in found if type(each) is theirs.InducingPointKernel] or found
    if len(found) != 1:
        raise unsupported(f"a model with {len(found)} {kind.__name__} modules", "exactly one")
    return found[0]


def array(tensor: Any) -> Array:
    return np.asarray(tensor.detach().cpu().double().numpy())


def unsupported(what: str, instead: str) -> UnsupportedModelError:
    return UnsupportedModelError(f"cannot import {what} exactly; gpverify reads {instead}")
