"""Information gain: ln det(I + K / noise variance) / 2, for given points or for the best ones."""

import math
from typing import NamedTuple

import numpy as np
from flint import arb
from numpy.typing import ArrayLike

from gpverify.arithmetic import ArbBall, Boxes, FloatBall
from gpverify.arrays import Array, finite_number, whole_number
from gpverify.bounds.plant import require_exact
from gpverify.bounds.scalars import above, below
from gpverify.errors import InputError
from gpverify.gp import GP, Posterior, PosteriorEnclosure
from gpverify.gp.data_sums import DataSums
from gpverify.gp.extremes import largest_std
from gpverify.gp.posterior import MOST_POINTS
from gpverify.gp.streamed_sums import sums_of
from gpverify.hints.designs import greedy_design
from gpverify.kernels import AnyKernel

_MOST_BOXES = 60_000
_SLACK = 0.05  # the share of the gain that the bound on the largest sigma may add


class InformationGain(NamedTuple):
    """The maximum lies between `lower` and `upper`. Measuring at `points` attains `lower`."""

    lower: float
    upper: float
    points: Array


def realised_information_gain(gp: GP) -> Array:
    """For each output, that of the model's own noisy rows, rounded up."""
    require_exact(gp)
    with FloatBall.active():
        return np.array([sums_of(output, FloatBall).information / 2 for output in gp.outputs])


def information_gain(
    kernel: AnyKernel, domain: ArrayLike, count: int, noise_std: float
) -> InformationGain:
    """Bounds on the largest gain of `count` measurements in a box.

    The lower one is a greedy design Z's. Since ln det is concave it lies below its tangent at Z:
    2 gain <= ln det(I + K_Z / noise) + (count * max sigma_Z^2 - sum_z sigma_Z^2(z)) / noise.
    """
    box, count = (
        Boxes.from_intervals(domain, "the domain"),
        whole_number(count, "count", MOST_POINTS),
    )
    if not (noise_std := finite_number(noise_std, "noise_std")) > 0:
        raise InputError("noise_std must be positive: without noise the gain is infinite")
    points = greedy_design(kernel, box, count, noise_std**2)
    sites, repeats = np.unique(points, axis=0, return_counts=True)
    with FloatBall.active(), ArbBall.active():
        noise_variance = arb(noise_std) ** 2
        # Repeats merge into one less noisy row. Rounding that noise up keeps the lower bound.
        merged = np.array([above(noise_variance / each) for each in repeats.tolist()])
        design = Posterior(sites, np.zeros(len(sites)), kernel, merged)
        sums = DataSums.of(design, FloatBall)
        at_sites = FloatBall.exact(PosteriorEnclosure(design, FloatBall, box).below_std_at(sites))
        explained = (at_sites * at_sites / merged).sum().lower().item()
        tolerance = math.sqrt(1 + _SLACK * sums.information / max(explained, 1e-9)) - 1
        largest = arb(largest_std(design, box, min(tolerance, 1), _MOST_BOXES))
        tangent = (
            arb(sums.information) - explained + count * largest * largest / noise_variance
        ) / 2
        uppers = tangent, closed_form_gain(kernel, box, count, noise_variance)
        if not sums.whitening[1].upper() < 0.01:
            sums = DataSums.of(design, ArbBall)
        return InformationGain(_gain_below(sums), min(above(each) for each in uppers), points)


def closed_form_gain(kernel: AnyKernel, box: Boxes, count: int, noise_variance: arb) -> arb:
    """The least, over the degree p, of m/2 ln(1 + N s / (m noise)) + N tail_p / (2 noise).

    The m features below degree p give the first term, by the inequality of the means, and the
    rest have a variance of at most tail_p. Hadamard's inequality is the case m = N, without tail.
    """
    signal = arb(kernel.largest_std(box, ArbBall)) ** 2
    best = count * (1 + signal / noise_variance).log() / 2
    for degree in range(1, count):
        features = math.comb(degree - 1 + box.dimension, box.dimension)
        if features >= count or (tail := kernel.variance_beyond(box, degree)) is None:
            break
        kept = features * (1 + count * signal / (features * noise_variance)).log()
        gain = (kept + count * tail / noise_variance) / 2
        if gain < best:
            best = gain
        if kept / 2 > best:
            break
    return best


def _gain_below(sums: DataSums) -> float:
    """ln det(I + E) >= -sqrt(n) |E| - |E|^2 for E = M K_noisy M' - I, if |E| <= 1/2."""
    factor, error = sums.whitening
    if not (size := arb(error.upper().item())) < 0.5:
        return 0.0
    scales = ArbBall.exact(np.diag(factor))
    logs = (scales * scales * sums.posterior.noise_variances).log().sum().entries.item()
    return max(below((-logs - size * (arb(len(factor)).sqrt() + size)) / 2), 0.0)
