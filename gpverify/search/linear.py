"""What the linearisation at an equilibrium proposes: quadratic functions and local rates."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import eigh, solve_continuous_lyapunov, solve_discrete_lyapunov

from gpverify.arithmetic import Ball, Boxes
from gpverify.arrays import Array
from gpverify.claims.equilibrium import Convergence, contracts
from gpverify.digits import rounded_down, to_resolution
from gpverify.errors import InputError
from gpverify.lyapunov import LyapunovFunction, Quadratic
from gpverify.systems import System


def poles(system: System, jacobian: Array) -> NDArray[Any]:
    """The eigenvalues of the linearised dx/dt or x+."""
    return np.linalg.eigvals(jacobian + system.is_discrete * np.eye(system.dimension))


def is_stable(system: System, jacobian: Array) -> bool:
    values = poles(system, jacobian)
    return bool((abs(values) < 1).all() if system.is_discrete else (values.real < 0).all())


def quadratic_candidates(system: System, jacobian: Array, centre: Array) -> list[Quadratic]:
    """Solutions of the Lyapunov equation, for three weightings of the states.

    The weightings are the domain's proportions, the user's units, and the first solution itself,
    which evens out the rate of decay.
    """
    scales = system.domain.radii[0]
    scaled = jacobian * scales / scales[:, None]
    identity = np.eye(system.dimension)

    def solve(weight: Array) -> Array:
        if system.is_discrete:
            return np.asarray(solve_discrete_lyapunov((identity + scaled).T, weight))
        return np.asarray(solve_continuous_lyapunov(scaled.T, -weight))

    solutions = [solve(identity)]
    if np.ptp(scales) > 0:
        solutions.append(solve(np.diag(scales**2)))
    solutions.append(solve(solutions[0]))
    candidates = []
    for solution in solutions:
        matrix = (solution + solution.T) / np.outer(scales, scales)
        try:
            unit_volume = matrix / np.exp(np.linalg.slogdet(matrix)[1] / system.dimension)
            candidates.append(
                Quadratic(shortened(unit_volume), to_resolution(centre, 1e-8 * scales))
            )
        except InputError:  # rounding left it indefinite
            continue
    return candidates


def shortened(matrix: Array) -> Array:
    """Few digits read well in a statement. No value of x'Px moves by more than about 1e-5."""
    scales = np.outer(*[np.sqrt(abs(np.diag(matrix)))] * 2)
    resolutions = 1e-6 * abs(np.linalg.eigvalsh(matrix / scales)[0]) * scales
    return to_resolution(matrix.ravel(), resolutions.ravel()).reshape(matrix.shape)


def linear_rate(system: System, jacobian: Array, matrix: Array) -> float:
    """The least -change / V under the linearisation."""
    change = matrix @ jacobian + jacobian.T @ matrix
    if system.is_discrete:
        change += jacobian.T @ matrix @ jacobian
    return float(eigh(-change, matrix, eigvals_only=True)[0])


def contracting_core(
    system: System,
    equilibrium: Boxes,
    jacobians_over: Callable[[Boxes], Ball],
    lyapunov: LyapunovFunction,
    levels: list[float],
    around: Boxes,
) -> tuple[float, Convergence] | None:
    """The first of the levels in whose box the system contracts, at close to the linear rate."""
    holes = Boxes(
        np.minimum(around.low, equilibrium.low), np.maximum(around.high, equilibrium.high)
    )
    jacobians = jacobians_over(Boxes.join([holes, equilibrium]))
    at_rest = jacobians[-1].estimate()
    metrics = quadratic_candidates(system, at_rest, lyapunov.minimum)
    metric = max(
        [lyapunov, *metrics] if isinstance(lyapunov, Quadratic) else metrics,
        # V itself makes the simplest statement, so another metric must be much better.
        key=lambda each: linear_rate(system, at_rest, each.P) * (2 if each is lyapunov else 1),
    )
    best = linear_rate(system, at_rest, metric.P)
    for rate in best * np.array([0.8, 0.5, 0.2, 0.02]) if best > 0 else ():
        for index, level in enumerate(levels):
            # Proving 1% more than is claimed leaves room for another machine's rounding.
            if contracts(jacobians[index], metric.P, 1.01 * rate, system.is_discrete):
                box = holes[index : index + 1].intervals()
                return level, Convergence(Quadratic(metric.P), rounded_down(rate, 3), box)
    return None
