"""The exact mean and covariance of one step from a Gaussian state, for the squared exponential."""

import itertools
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from gpverify.api.calls import require_system
from gpverify.arrays import Array, finite_array, finite_vector
from gpverify.errors import InputError
from gpverify.gp import Posterior
from gpverify.gp.large import span_of
from gpverify.gp.posterior import MOST_POINTS
from gpverify.kernels import SquaredExponential
from gpverify.systems import System


def matched_moments(system: System, mean: ArrayLike, covariance: ArrayLike) -> tuple[Array, Array]:
    """Those of x+, if x is Gaussian and f is drawn from the posterior. x+ itself is not Gaussian.

    The system must be a plain discrete-time model with squared-exponential kernels.
    """
    require_system(system)
    if not (system.is_discrete and system.structure.is_black_box) or system.structure.inputs:
        raise InputError("moment matching needs a plain discrete-time model, with no inputs")
    centre, count = finite_vector(mean, "the mean", system.dimension), system.dimension
    spread = covariance_matrix(covariance, count)
    parts = [_Expected(_dense(output), centre, spread) for output in system.gp.outputs]
    linear = np.array([each.prior_slopes for each in system.gp.outputs])
    linear = linear + np.eye(count) * (system.targets == "delta")
    crossed = linear @ np.array([part.with_state for part in parts]).T
    total = linear @ spread @ linear.T + crossed + crossed.T
    for first, second in itertools.combinations_with_replacement(range(count), 2):
        sections = parts[first].covariance(parts[second])
        total[first, second] += parts[first].weights @ sections @ parts[second].weights
        total[first, second] += parts[first].variance(sections) if first == second else 0
        total[second, first] = total[first, second]
    offsets = [each.prior_mean for each in system.gp.outputs]
    return linear @ centre + offsets + [part.weights @ part.sections for part in parts], total


def covariance_matrix(given: ArrayLike, count: int) -> Array:
    """From one variance, one for each state, or a matrix."""
    matrix = finite_array(given, "the covariance")
    if matrix.shape in ((), (count,)):
        matrix = matrix * np.eye(count)
    if matrix.shape != (count, count):
        raise InputError(f"the covariance must be {count} by {count}, not {matrix.shape}")
    size = 1e-9 * abs(matrix).max()
    if abs(matrix - matrix.T).max() > size or np.linalg.eigvalsh(matrix)[0] < -size:
        raise InputError("the covariance must be symmetric and positive semidefinite")
    return np.asarray((matrix + matrix.T) / 2)


class _Expected:
    """Moments of the k(x, x_i). With L = diag(lengthscales)^-2, `pulls` are the L (x_i - m)."""

    def __init__(self, output: Posterior, centre: Array, spread: Array) -> None:
        self.output, self.weights, self._spread = output, output.weights, spread
        self.rates, self._offsets = output.roughness**2, output.inputs - centre
        self.pulls, self._prior = (
            self._offsets * self.rates,
            output.kernel.diagonal(centre[None])[0],
        )
        self.gain, self.log_volume = _narrowed(spread, self.rates)

    @cached_property
    def sections(self) -> Array:
        """Their means."""
        exponents = (self.pulls * (self.pulls @ self.gain - self._offsets)).sum(1)
        return np.asarray(self._prior * np.exp((exponents - self.log_volume) / 2))

    @property
    def with_state(self) -> Array:
        """The covariance of x with the weighted sum."""
        return np.asarray(self.gain @ (self.weights * self.sections @ self.pulls))

    def covariance(self, other: "_Expected") -> Array:
        """As the means' product times expm1, since the weights would amplify a subtraction."""
        gain, log_volume = _narrowed(self._spread, self.rates + other.rates)
        own, others = (
            -(one.pulls @ (gain * two.rates @ one.gain) * one.pulls).sum(1) / 2
            for one, two in [(self, other), (other, self)]
        )
        logs = self.pulls @ gain @ other.pulls.T + own[:, None] + others
        logs += (self.log_volume + other.log_volume - log_volume) / 2
        return np.asarray(np.outer(self.sections, other.sections) * np.expm1(logs.clip(max=700)))

    def variance(self, covariance: Array) -> float:
        """The mean of sigma(x)^2, given the sections' own covariance."""
        explained = self.sections @ self.output.solve(self.sections)
        return max(float(self._prior - explained - np.trace(self.output.solve(covariance))), 0)


def _narrowed(spread: Array, rates: Array) -> tuple[Array, float]:
    """(I + S L)^-1 S and ln det(I + S L), which need no inverse of S."""
    matrix = np.eye(len(rates)) + spread * rates
    return np.linalg.solve(matrix, spread), float(np.linalg.slogdet(matrix)[1])


def _dense(output: Posterior) -> Posterior:
    is_usable = isinstance(output.kernel, SquaredExponential) and output.approximation is None
    if not is_usable or len(output.inputs) > MOST_POINTS:
        raise InputError(
            f"moment matching needs exact models of at most {MOST_POINTS} rows with a squared "
            f'exponential, not {output.kernel}. The reading "stochastic" samples any model'
        )
    if span_of(output) is None:
        return output
    if "dense" not in output.derived:
        parts = output.inputs, output.targets, output.kernel, output.noise_variances
        output.derived["dense"] = Posterior(*parts, output.prior_mean, output.prior_slopes)
    dense: Posterior = output.derived["dense"]
    return dense
