"""Random models of stable systems, in awkward units and with awkward data."""

import numpy as np

from gpverify.arrays import Array
from gpverify.gp import GP
from gpverify.kernels import (
    AnyKernel,
    Linear,
    Matern,
    Periodic,
    Polynomial,
    RationalQuadratic,
    SquaredExponential,
)
from gpverify.systems import System


def random_kernel(
    random: np.random.Generator, variance: float, lengthscales: Array, centre: Array
) -> AnyKernel:
    """Squared exponential half of the time, and otherwise another kind."""
    plain = SquaredExponential(variance, lengthscales)
    others: list[AnyKernel] = [
        Matern(variance / 10, lengthscales, random.choice([1.5, 2.5, 2.5])),
        RationalQuadratic(variance, lengthscales, 10 ** random.uniform(-0.5, 2)),
        Periodic(variance, 2 * np.ones(len(centre)), 5 * lengthscales),
        Polynomial(variance, 3, 1, lengthscales, centre),
        plain + Linear(variance, lengthscales, centre),
        plain * RationalQuadratic(1, 2 * lengthscales[0], active_dims=[0]),
    ]
    return plain if random.random() < 0.5 else others[random.integers(len(others))]


def random_system(
    random: np.random.Generator, targets: str | None = None, states: int | None = None
) -> System:
    """A small model of a system that is stable near the middle of its domain, and bends away."""
    states = states or int(random.choice([1, 2, 2, 2, 3]))
    targets = targets or str(random.choice(["derivative", "delta", "next"]))
    rows = 6 + 9 * states
    unit = random.uniform(-1.5, 1.5, (rows, states))
    unit[:3] = unit[3:6] + 10 ** random.uniform(-9, -1) * random.normal(size=(3, states))
    skew = random.normal(size=(states, states))
    linear = (skew - skew.T) / 2 - np.diag(random.uniform(0.6, 1.5, states))
    field = unit @ linear.T + random.uniform(0.4, 1.2, states) * unit**3
    field += random.normal(0, 0.4, states) * unit * np.roll(unit, 1, 1)
    noise = 10 ** random.uniform(-4, -1.7)
    field += random.normal(0, noise, field.shape)

    scales = 10 ** random.uniform(-6, 6) * 10 ** random.uniform(-1, 1, states)
    origin = scales * random.normal(0, 3, states)
    pace = 10 ** random.uniform(-3, 3) if targets == "derivative" else random.uniform(0.05, 0.6)
    inputs, outputs = origin + unit * scales, field * scales * pace
    spreads = scales * (1 if targets == "next" else pace)
    kernels = [
        random_kernel(
            random,
            spread**2 * 10 ** random.uniform(0.5, 3),
            scales * random.uniform(1.2, 4, states),
            origin,
        )
        for spread in spreads
    ]
    if targets == "next":
        gp = GP(inputs, inputs + outputs, kernels, noise * scales * pace, prior_mean=origin)
    else:
        gp = GP(inputs, outputs, kernels, noise * scales * pace)
    domain = np.column_stack([origin - 1.5 * scales, origin + 1.5 * scales])
    return System(gp, targets=targets, domain=domain)
