"""Which rows an online model keeps. Its error bound holds for any choice."""

import numpy as np
from scipy.linalg import solve_triangular

from gpverify.arrays import Array, Indices
from gpverify.kernels import AnyKernel

_BLUR = 1e-8  # of the prior variance: the noise through which the states ahead count as known


def most_informative(
    kernel: AnyKernel, rows: Array, ahead: Array, noise_variance: float, count: int
) -> Indices:
    """The last row, and then greedily those that most lower the entropy of f at the states ahead.

    That fall is half the logarithm of a row's variance over its variance given those states.
    """
    prior = kernel.diagonal(rows)
    known = np.linalg.cholesky(kernel(ahead, ahead) + _BLUR * prior[0] * np.eye(len(ahead)))
    explained = solve_triangular(known, kernel(ahead, rows), lower=True)
    variances = np.array([prior, prior - (explained**2).sum(0)]) + noise_variance
    factors, chosen = np.zeros((2, count, len(rows))), [len(rows) - 1]
    for step in range(count - 1):
        last = chosen[-1]
        covariances = kernel(rows[last][None], rows) - np.outer(
            [0, 1], explained[:, last] @ explained
        )
        covariances -= np.einsum("ak,akr->ar", factors[:, :step, last], factors[:, :step])
        factors[:, step] = covariances / np.sqrt(variances[:, last, None])
        variances = np.maximum(variances - factors[:, step] ** 2, noise_variance)
        gains = variances[0] / variances[1]
        gains[chosen] = -np.inf
        chosen.append(int(gains.argmax()))
    return np.array(chosen)
