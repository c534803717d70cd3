"""Where measurements tell most."""

import numpy as np

from gpverify.arithmetic import Boxes
from gpverify.arrays import Array
from gpverify.kernels import AnyKernel

_CANDIDATES = 4096


def greedy_design(kernel: AnyKernel, box: Boxes, count: int, noise_variance: float) -> Array:
    """Measure where the variance is largest, among candidates that crowd towards the faces."""
    angles = np.random.default_rng(0).uniform(-0.15, np.pi + 0.15, (_CANDIDATES, box.dimension))
    candidates = np.clip(box.centres + box.radii * 1.02 * np.cos(angles), box.low, box.high)
    variances, favour = kernel.diagonal(candidates), np.ones(len(candidates))
    factors, chosen = np.empty((count, len(candidates))), []
    for step in range(count):
        chosen.append(best := int((variances * favour).argmax()))
        favour[best] = 1.1  # repeats are nearly as good, and keep the design's matrix small
        covariances = (
            kernel(candidates[best][None], candidates)[0] - factors[:step, best] @ factors[:step]
        )
        factors[step] = covariances / np.sqrt(max(variances[best], 0) + noise_variance)
        variances = variances - factors[step] ** 2
    return np.asarray(candidates[chosen])
