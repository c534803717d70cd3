"""A model's true values, from its stored numbers in 60 digits. It shares no code with gpverify."""

import itertools
from functools import cached_property

import mpmath
import numpy as np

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

    def std(self, point):
        whitened = self.sections(point)
        for row, factors in enumerate(self.cholesky):
            whitened[row] = (whitened[row] - factors[:row] @ whitened[:row]) / factors[row]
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
