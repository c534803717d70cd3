"""Bounds on the posterior variance that need only the distances to nearby data.

With m rows within the scaled distance r of x, the best multiple of their average already gives
sigma^2(x) <= k(0) - k(r)^2 / (k(0) + noise variance / m). This needs a kernel that depends on the
distance alone, is not negative and does not rise. One exact row is the case m = 1, without noise.
"""

import numpy as np
from flint import arb
from numpy.typing import ArrayLike

from gpverify.arithmetic import ArbBall, Ball, Boxes, FloatBall
from gpverify.arrays import Array, finite_number, points_in, whole_number
from gpverify.bounds.plant import require_chance, require_exact
from gpverify.errors import InputError
from gpverify.gp import GP
from gpverify.kernels import AnyKernel


def variance_near_data(gp: GP, points: ArrayLike) -> Array:
    """The bound at each point, for its best number of neighbours, as (points, outputs)."""
    require_exact(gp)
    rows = points_in(points, gp.input_count)
    bounds = np.empty((len(rows), len(gp.outputs)))
    with FloatBall.active():
        for column, output in enumerate(gp.outputs):
            counts = np.arange(1.0, len(output.inputs) + 1)
            for index, point in enumerate(rows):
                covariances = output.kernel.falloff(FloatBall.exact(output.inputs) - point).lower()
                order = np.argsort(-covariances)
                noises = np.maximum.accumulate(output.noise_variances[order])
                averaged = FloatBall.exact(noises) / counts
                bounds[index, column] = _least(
                    output.kernel, gp.input_count, covariances[order], averaged
                )
    return bounds


def learning_rate(
    kernel: AnyKernel,
    domain: ArrayLike,
    count: int,
    noise_std: float,
    delta: float,
    density: float = 1.0,
) -> float:
    """A bound on the variance at any one point of a box, before the data are drawn.

    It fails with a chance of at most `delta`, if `count` inputs are drawn independently with at
    least `density` times the uniform density. Within the share t of each edge, Chernoff's bound
    leaves m = M - sqrt(2 M ln(1 / delta)) rows, with M = count * density * t^n. The best t gives a
    bound that falls as count^(-2 / (n + 2)).
    """
    box = Boxes.from_intervals(domain, "the domain")
    kernel.roughness(box.dimension)
    if not 0 < finite_number(density, "density") <= 1 or finite_number(noise_std, "noise_std") < 0:
        raise InputError("density must lie in (0, 1], and noise_std must not be negative")
    with FloatBall.active():
        shares = FloatBall.exact(np.geomspace(1e-12, 1, 1000))
        expected = FloatBall.exact(float(whole_number(count, "count", 2**53))) * density
        for _ in range(box.dimension):
            expected = expected * shares
        surprise = FloatBall.enclosing(ArbBall(-2 * arb(require_chance(delta)).log()))
        neighbours = np.ceil((expected - (expected * surprise).sqrt()).lower())
        some = neighbours >= 1
        covariances = kernel.falloff(shares[some][:, None] * (2 * box.radii)).lower()
        return _least(
            kernel,
            box.dimension,
            covariances,
            FloatBall.exact(noise_std) * noise_std / neighbours[some],
        )


def _least(kernel: AnyKernel, dimension: int, covariances: Array, averaged_noise: Ball) -> float:
    """The least of the bounds, and of the prior variance."""
    prior = kernel.falloff(FloatBall.exact(np.zeros((1, dimension))))
    least = FloatBall.exact(np.maximum(covariances, 0))
    bounds = (prior - least * least / (averaged_noise + prior)).upper()
    return float(bounds.min(initial=prior.upper().item()))
