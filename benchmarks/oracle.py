"""A model's true values, from its stored numbers in 60 digits. It shares no code with gpverify."""

import itertools
from fractions import Fraction
from functools import cached_property

import mpmath
import numpy as np
from scipy.stats import chi2

mp = mpmath.mp.clone()
mp.dps = 60


def precise(values):
    return np.frompyfunc(mp.mpf, 1, 1)(np.asarray(values, dtype=object))


def covariance(kernel, first, second):
    """Each kernel's textbook formula."""
    kind = type(kernel).__name__
    if kind in ("Sum", "Product"):
        return (mp.fsum if kind == "Sum" else mp.fprod)(
            covariance(k, first, second) for k in kernel.parts
        )
    if kind == "Constant":
        return mp.mpf(kernel.variance)
    if kind == "PeriodicInput":
        sine = mp.sin(mp.pi * (first - second)[kernel.column] / kernel.period)
        return kernel.variance * mp.exp(-2 * (sine / kernel.lengthscale) ** 2)
    active = list(kernel.active_dims or range(len(first)))
    shift = precise(getattr(kernel, "centre", 0))
    first, second = (
        (each[active] - shift) / precise(kernel.lengthscales) for each in (first, second)
    )
    squared = (first - second) @ (first - second)
    if kind == "Linear":
        return kernel.variance * (first @ second)
    if kind == "Matern":
        u = mp.sqrt(2 * kernel.nu * squared)
        return kernel.variance * (1 + u + (kernel.nu == 2.5) * u * u / 3) * mp.exp(-u)
    if kind == "RationalQuadratic":
        return kernel.variance * (1 + squared / 2 / kernel.alpha) ** -kernel.alpha
    return kernel.variance * mp.exp(-squared / 2)


class ExactOutput:
    def __init__(self, posterior):
        self.posterior = posterior
        self.inputs, self.weights = precise(posterior.inputs), precise(posterior.weights)

    def covariance(self, first, second):
        return covariance(self.posterior.kernel, first, second)

    def sections(self, point):
        return np.array([self.covariance(precise(point), row) for row in self.inputs])

    def mean(self, point):
        return self.terms(point) @ self.weights + self.prior(point)

    def prior(self, point):
        return self.posterior.prior_mean + precise(point) @ precise(self.posterior.prior_slopes)

    def terms(self, point):
        """The functions that the weights multiply."""
        span, kernel = getattr(self.posterior, "span", None), self.posterior.kernel
        if not hasattr(span, "origin"):
            return self.sections(point)[slice(None) if span is None else list(span.rows)]
        scaled = (precise(point) - precise(span.origin)) / precise(kernel.lengthscales)
        common = mp.sqrt(kernel.variance) * mp.exp(-(scaled @ scaled) / 2)
        return common * np.array(
            [
                mp.fprod(z**k / mp.sqrt(mp.factorial(k)) for z, k in zip(scaled, each, strict=True))
                for each in span.exponents
            ]
        )

    def solved_mean(self, point):
        """The mean that the data give, whatever weights are stored."""
        return self.whitened(self.sections(point)) @ self.whitened_targets + self.prior(point)

    @cached_property
    def whitened_targets(self):
        return self.whitened(precise(self.posterior.targets) - list(map(self.prior, self.inputs)))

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
        variance = self.covariance(precise(point), precise(point))
        if (extra := self.posterior.approximation) is not None:
            variance += sum((precise(extra.spread) @ self.sections(point)) ** 2) + extra.variance
        whitened = self.whitened(self.sections(point))
        return mp.sqrt(max(variance - whitened @ whitened, 0))

    @cached_property
    def cholesky(self):
        gram = np.array([self.sections(row) for row in self.inputs])
        gram += np.diag(precise(self.posterior.noise_variances))
        return np.array(mp.cholesky(mp.matrix(gram.tolist())).tolist())


FUNCTIONS = {
    "sum": lambda *terms: mp.fsum(terms),
    "product": lambda *factors: mp.fprod(factors),
    "reciprocal": lambda x: 1 / x,
    "clip": lambda x, low, high: min(max(x, low), high),
    "pi": lambda: +mp.pi,
    "abs": abs,
    "max": max,
    "min": min,
}


def evaluate(formula, variables):
    args = [evaluate(each, variables) for each in formula.args]
    if formula.op == "number":
        return mp.mpf(Fraction(formula.value).numerator) / Fraction(formula.value).denominator
    if formula.op in ("variable", "power"):
        return args[0] ** formula.index if args else variables[formula.index]
    return (FUNCTIONS.get(formula.op) or getattr(mp, formula.op))(*args)


class ExactSystem:
    def __init__(self, system):
        self.system, self.structure = system, system.structure
        self.outputs = [ExactOutput(each) for each in system.gp.outputs] if system.model else []
        self.placement = np.eye(system.dimension, dtype=object)[:, list(self.structure.learned)]

    def parts(self, point):
        states = list(precise(point))
        variables = states + [evaluate(law, states) for law in self.structure.controller or ()]
        return [
            np.array([evaluate(each, variables) for each in formulas or ()], dtype=object)
            for formulas in (self.structure.known, self.structure.features)
        ]

    def motion(self, point):
        known, features = self.parts(point)
        mean = self.placement @ np.array(
            [output.mean(features) for output in self.outputs], dtype=object
        )
        total = known if not self.outputs else mean + known if len(known) else mean
        return total - precise(point) if self.system.targets == "next" else total

    def jacobian(self, point):
        steps = np.diag(precise(self.system.domain.radii[0]) * mp.mpf(10) ** -20)
        ends = [self.motion(precise(point) + sign * step) for step in steps for sign in (1, -1)]
        return (np.array(ends[::2]) - np.array(ends[1::2])).T / (2 * np.diag(steps))

    def change(self, lyapunov, point, beta=0.0, disturbance=0.0):
        """dV/dt or V(x+) - V(x), at the worst corner of the band."""
        width = precise(disturbance) + np.zeros(len(self.system.uncertain_axes))
        if np.any(beta):
            width = width + precise(beta) * np.array(
                [each.std(self.parts(point)[1]) for each in self.outputs]
            )
        width = np.eye(len(point), dtype=object)[:, self.system.uncertain_axes] @ width
        signs = itertools.product([-1, 1], repeat=len(point))
        motions = self.motion(point) + np.array(list(signs), dtype=object) * width
        if self.system.is_discrete:
            return max(value(lyapunov, precise(point) + step) for step in motions) - value(
                lyapunov, point
            )
        return max(motions @ gradient(lyapunov, point))


def value(lyapunov, point):
    kind, point = type(lyapunov).__name__, precise(point)
    offset = point - precise(lyapunov.centre)
    if kind == "Expression":
        return evaluate(lyapunov.expression, list(point))
    if kind == "KernelSum":
        sections = [covariance(lyapunov.kernel, point, site) for site in precise(lyapunov.sites)]
        return lyapunov.offset + mp.fdot(lyapunov.weights, sections)
    if kind == "Polynomial":
        scaled = offset / precise(lyapunov.scales)
        terms = [mp.fprod(map(pow, scaled, e)) for e in exponents(len(point), lyapunov.degree)]
        return mp.fdot(lyapunov.coefficients, terms)
    return offset @ precise(lyapunov.matrix) @ offset


def gradient(lyapunov, point):
    point = precise(point)
    if type(lyapunov).__name__ == "Quadratic":
        return 2 * precise(lyapunov.matrix) @ (point - precise(lyapunov.centre))
    step = mp.mpf(10) ** -20 * max(abs(point - precise(lyapunov.centre)))
    shifts = np.eye(len(point), dtype=object) * step
    rises = [value(lyapunov, point + s) - value(lyapunov, point - s) for s in shifts]
    return np.array(rises) / (2 * step)


def exponents(variables, degree):
    """A polynomial's monomials: by rising degree, and then by falling powers of each variable."""
    every = itertools.product(range(degree, -1, -1), repeat=variables)
    return sorted((each for each in every if sum(each) <= degree), key=sum)


def exact_beta(output, bound, outputs):
    """beta of the exact posterior, straight from each bound's published formula."""
    posterior, kind = output.posterior, type(bound).__name__
    rows, noise_variance = len(posterior.inputs), mp.mpf(posterior.noise_variances[0])
    norm, bias = mp.mpf(bound.norm[0]), bound.allowance[0] * mp.sqrt(rows / noise_variance)
    whitened = output.whitened_targets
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
