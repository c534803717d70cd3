"""Finding equilibria of the mean, and boxes that provably hold them."""

from collections.abc import Iterator

import numpy as np

from gpverify.arithmetic import Boxes
from gpverify.arrays import Array
from gpverify.claims.equilibrium import holds_one_equilibrium, krawczyk_offsets
from gpverify.systems import SystemEnclosure

_NEWTON_STEPS = 40
_SETTLED = 1e-7  # of the domain's width


def linearisation(dynamics: SystemEnclosure, points: Array) -> Array:
    """The motion's Jacobian at each point, in plain floats."""
    return dynamics.jacobian(Boxes(points, points)).estimate()


def enclosed_from_each(
    dynamics: SystemEnclosure, starts: Array, within: Boxes, near: Array | None = None
) -> Iterator[Boxes]:
    """The distinct equilibria in a box that Newton's method reaches, the nearest first."""
    found, scale = _newton(dynamics, starts, within), dynamics.system.domain.radii
    if near is not None:
        found = found[np.argsort(np.linalg.norm((found - near) / scale, axis=1))]
    while len(found):
        if (box := _enclose(dynamics, found[0])) is not None:
            yield box
        found = found[(abs(found - found[0]) > 1e3 * _SETTLED * scale).any(1)]


def equilibria(dynamics: SystemEnclosure, near: Array) -> Iterator[Boxes]:
    """Enclosures of the equilibria that many starts lead to, the nearest to `near` first."""
    system = dynamics.system
    domain, data = system.domain, system.logged_states()
    spread = np.random.default_rng(0).uniform(domain.low, domain.high, (256, system.dimension))
    starts = np.vstack([spread, data[domain.contains(data)][:: 1 + len(data) // 256]])
    motions = np.nan_to_num(system.motion(starts), nan=1e100)
    slowness = np.linalg.norm(motions / (motions.std(0) + np.finfo(float).tiny), axis=1)
    starts = np.vstack([near, starts[np.argsort(slowness)[:32]], spread[:32]])
    return enclosed_from_each(dynamics, starts, domain, near)


def _newton(dynamics: SystemEnclosure, starts: Array, within: Boxes) -> Array:
    """Where damped Newton steps settle. Starts that leave the box or keep moving are dropped."""
    system, count = dynamics.system, dynamics.system.dimension
    scale = system.domain.radii[0]
    longest = np.minimum(scale / 2, 1 / dynamics.roughness)
    nudges = 1e-4 * longest * np.vstack([np.zeros(count), np.eye(count), -np.eye(count)])
    points, last_sizes, settled = starts, np.full(len(starts), np.inf), [starts[:0]]
    for _ in range(_NEWTON_STEPS):
        if not len(points):
            break
        motions = system.motion((points[:, None] + nudges).reshape(-1, count)).reshape(
            len(points), -1, count
        )
        jacobians = np.nan_to_num(motions[:, 1 : count + 1] - motions[:, count + 1 :]).swapaxes(
            1, 2
        ) / (2e-4 * longest)
        usable = (abs(np.linalg.slogdet(jacobians)[1]) < np.inf) & np.isfinite(motions).all((1, 2))
        steps = np.linalg.solve(jacobians[usable], motions[usable, 0, :, None])[..., 0]
        sizes = abs(steps / scale).max(1)
        # Rounding ends the quadratic convergence, and then small steps stop shrinking.
        is_settled = (sizes < _SETTLED) | ((sizes < 1e-4) & (sizes > 0.9 * last_sizes[usable]))
        points = points[usable] - steps / np.maximum(abs(steps / longest).max(1, keepdims=True), 1)
        inside = within.contains(points)
        settled.append(points[is_settled & inside])
        points, last_sizes = points[~is_settled & inside], sizes[~is_settled & inside]
    return np.vstack(settled)


def _enclose(dynamics: SystemEnclosure, point: Array) -> Boxes | None:
    """Inflate until Krawczyk's test passes, with room for another machine's rounding."""
    box = Boxes(point[None], point[None])
    least = 1e-14 * (abs(point) + dynamics.system.domain.radii)
    for _ in range(4):
        radii = 4 * krawczyk_offsets(dynamics, box).magnitude() + least
        box = Boxes(point - radii, point + radii)
        if holds_one_equilibrium(dynamics, box):
            return box
    return None
