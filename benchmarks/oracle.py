"""A model's true values, from its stored numbers in 60 digits. It shares no code with gpverify."""

import itertools
from functools import cached_property

import mpmath
import numpy as np
from scipy.stats import chi2

mp = mpmath.mp.clone()
mp.dps = 60


def precise(values):
    return np.frompyfunc(mp.mpf, 1, 1)(np.asarray(values, dtype=object))


class ExactOutput:
    def __init__(self, posterior):
        self.posterior = posterior
        self.inputs, self.weights = precise(posterior.inputs), precise(posterior.weights)

    def covariance(self, first, second):
        kernel = self.posterior.kernel
        gaps = (first - second) / precise(kernel.lengthscales)
        return kernel.variance * mp.exp(-(gaps @ gaps) / 2)

    def sections(self, point):
        return np.array([self.covariance(precise(point), row) for row in self.inputs])

    def mean(self, point):
        return self.sections(point) @ self.weights + self.posterior.prior_mean

    def gradient(self, point):
        step = mp.mpf(10) ** -20 * self.posterior.inputs.std()
        shifts = np.eye(len(point), dtype=object) * step
        point = precise(point)
        return [(self.mean(point + s) - self.mean(point - s)) / (2 * step) for s in shifts]

    def whitened(self, values):
        for row, factors in enumerate(self.cholesky):
            values[row] = (values[row] - factors[:row] @ values[:row]) / factors[row]
        return values

    def std(self, point):
        whitened = self.whitened(self.sections(point))
        return mp.sqrt(
            max(self.covariance(precise(point), precise(point)) - whitened @ whitened, 0)
        )

    @cached_property
    def cholesky(self):
        gram = np.array([self.sections(row) for row in self.inputs])
        gram += np.diag(precise(self.posterior.noise_variances))
        return np.array(mp.cholesky(mp.matrix(gram.tolist())).tolist())


class ExactSystem:
    def __init__(self, system):
        self.system, self.outputs = system, [ExactOutput(each) for each in system.gp.outputs]

    def motion(self, point):
        mean = np.array([output.mean(point) for output in self.outputs])
        return mean - precise(point) if self.system.targets == "next" else mean

    def change(self, lyapunov, point, beta=0.0, disturbance=0.0):
        """dV/dt or V(x+) - V(x), at the worst corner of the band."""
        stds = [output.std(point) if np.any(beta) else 0 for output in self.outputs]
        width = precise(beta) * np.array(stds) + precise(disturbance)
        signs = itertools.product([-1, 1], repeat=len(point))
        motions = self.motion(point) + np.array(list(signs), dtype=object) * width
        if self.system.is_discrete:
            return max(value(lyapunov, precise(point) + step) for step in motions) - value(
                lyapunov, point
            )
        return max(
            2 * motions @ precise(lyapunov.matrix) @ (precise(point) - precise(lyapunov.centre))
        )


def value(lyapunov, point):
    offset = precise(point) - precise(lyapunov.centre)
    return offset @ precise(lyapunov.matrix) @ offset


def exact_beta(output, bound, outputs):
    """beta of the exact posterior, straight from each bound's published formula."""
    posterior, kind = output.posterior, type(bound).__name__
    rows, noise_variance = len(posterior.inputs), mp.mpf(posterior.noise_variances[0])
    norm, bias = mp.mpf(bound.norm[0]), bound.allowance[0] * mp.sqrt(rows / noise_variance)
    whitened = output.whitened(precise(posterior.targets) - posterior.prior_mean)
    if kind == "BoundedNoise":
        energy = bound.noise_bound[0] * mp.sqrt(rows / noise_variance)
        return mp.sqrt(norm**2 + (energy + bias) ** 2 - whitened @ whitened)
    chance, ratio = mp.mpf(bound.delta) / outputs, bound.noise_std[0] / mp.sqrt(noise_variance)
    if kind == "NoiseEnergy":
        quantile = mp.findroot(
            lambda q: mp.gammainc(mp.mpf(rows) / 2, q / 2, regularized=True) - chance,
            chi2.isf(float(chance), rows),
        )
        return mp.sqrt(norm**2 + (ratio * mp.sqrt(quantile) + bias) ** 2 - whitened @ whitened)
    information = sum(mp.log(pivot**2 / noise_variance) for pivot in np.diag(output.cholesky))
    noise = ratio * mp.sqrt(information - 2 * mp.log(chance))
    return {"Mixture": mp.hypot(norm, noise), "AbbasiYadkori": norm + noise}[kind] + bias
