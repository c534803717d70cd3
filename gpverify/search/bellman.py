"""The discounted cost of the mean's trajectories, as a GP with the Bellman kernel.

With x+ one step ahead, V(x) - discount V(x+) = cost(x) is imposed at sites x_i. Then
V(x) = sum_i alpha_i (k(x, x_i) - discount k(x, x_i+)), where alpha solves the system of the kernel
k(x, y) - discount (k(x, y+) + k(x+, y)) + discount^2 k(x+, y+). That V is a mere candidate: it
need not be positive or fall, and it tends to a constant far away.
"""

import itertools
import time

import numpy as np
from scipy.linalg import block_diag, expm, solve

from gpverify.arrays import Array, Mask
from gpverify.kernels import SquaredExponential
from gpverify.lyapunov import KernelSum
from gpverify.search.landscape import Landscape
from gpverify.search.task import Candidate

_SITES = 400
_WORTH_IT = 1.02  # less noise gives larger weights, whose rounding costs boxes
_LENGTHSCALES = (0.25, 0.4)  # as shares of the basin's reach
_RIDGES = (1e-1, 1e-2, 2e-3)  # noise, as a share of each cost


def bellman_candidate(landscape: Landscape, deadline: float) -> Candidate | None:
    """The best of a few lengthscales and ridges."""
    best = None
    # On the basin's edge the cost grows without bound, which no smooth function fits.
    sites = _spread_out(landscape, landscape.in_basin & ~landscape.near_the_edge())
    reach = abs(sites - landscape.home.minimum).max(0)
    for ridge, share in itertools.product(_RIDGES, _LENGTHSCALES):
        judged = landscape.judged(
            _discounted_cost(landscape, sites, SquaredExponential(1, share * reach), ridge)
        )
        if judged is not None and (best is None or judged[0].volume > _WORTH_IT * best.volume):
            best = judged[0]
        if time.monotonic() > deadline:
            break
    return best


def _discounted_cost(
    landscape: Landscape, sites: Array, kernel: SquaredExponential, ridge: float
) -> KernelSum:
    system, home, centre = landscape.task.system, landscape.home, landscape.home.minimum
    duration = 1.0 if system.is_discrete else 0.1 / landscape.pace
    after = sites + duration * system.motion(
        sites + (not system.is_discrete) * duration / 2 * system.motion(sites)
    )
    discount = 1 - 1e-3 * landscape.rate * duration
    # Pinning V to zero at the equilibrium, and close around it to the linearisation's cost, keeps
    # its minimum there.
    around = np.diag(np.array(kernel.lengthscales)) * 0.02
    pinned = centre + np.vstack([0 * centre, around, -around])
    every = np.vstack([sites, after, pinned])
    count = len(sites)
    functionals = block_diag(
        np.hstack([np.eye(count), -discount * np.eye(count)]), np.eye(len(pinned))
    )
    gram = functionals @ kernel(every, every) @ functionals.T
    scale = float(home(sites).max())
    costs = np.r_[_stage_cost(landscape, sites, duration), home(pinned)] / scale
    alpha = solve(
        gram + np.diag((ridge * costs) ** 2 + 1e-14),
        costs,
        assume_a="sym",
        check_finite=False,
    )
    weights = functionals.T @ alpha
    return KernelSum(
        kernel, tuple(every), weights, -float(kernel(centre[None], every)[0] @ weights), centre
    )


def _stage_cost(landscape: Landscape, sites: Array, duration: float) -> Array:
    """What the home function loses in one step of the linearised system."""
    home = landscape.home
    linear = sites + (sites - home.minimum) @ (
        landscape.jacobian.T
        if landscape.task.system.is_discrete
        else expm(duration * landscape.jacobian.T) - np.eye(sites.shape[1])
    )
    return home(sites) - home(linear)


def _spread_out(landscape: Landscape, among: Mask) -> Array:
    """Each next site is the furthest from those before."""
    points = np.vstack([landscape.home.minimum, landscape.points[among]])
    scaled, chosen = points / landscape.box.radii, [0]
    distances = np.full(len(points), np.inf)
    for _ in range(min(_SITES, len(points) - 1)):
        distances = np.minimum(distances, ((scaled - scaled[chosen[-1]]) ** 2).sum(1))
        chosen.append(int(distances.argmax()))
    return points[chosen[1:]]
