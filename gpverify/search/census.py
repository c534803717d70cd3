"""All equilibria of the mean in a box, each enclosed and classified by the checker's own tests."""

import time
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.linalg import solve_continuous_lyapunov, solve_discrete_lyapunov

from gpverify.arithmetic import Boxes, FloatBall, TaylorModel
from gpverify.arithmetic.matrices import negative_eigenvalues
from gpverify.arrays import Array, Mask
from gpverify.claims.equilibrium import contracts, is_injective
from gpverify.digits import to_resolution, vector
from gpverify.search.equilibria import enclosed_from_each
from gpverify.search.linear import poles
from gpverify.systems import System, SystemEnclosure

Kind = Literal["stable", "saddle", "unstable", "undecided"]
_BATCH, _MOST_BOXES, _SMALLEST = 2048, 200_000, 1e-9


@dataclass(frozen=True, eq=False)
class Equilibrium:
    """`bounds` holds exactly one equilibrium. `kind` is proved, and `poles` are estimates."""

    point: Array
    bounds: Array
    kind: Kind
    poles: Array

    def __repr__(self) -> str:
        return f"{self.kind} at {vector(to_resolution(self.point, np.ptp(self.bounds, axis=1)))}"


@dataclass(frozen=True, eq=False)
class Equilibria:
    """Any other equilibrium in the box lies in `undecided`, which is (boxes, states, 2)."""

    found: list[Equilibrium]
    undecided: Array

    @property
    def is_complete(self) -> bool:
        return not len(self.undecided)

    def __repr__(self) -> str:
        rest = "there is no other" if self.is_complete else "others are not ruled out"
        return f"{'; '.join(map(repr, self.found)) or 'none found'}; {rest}"


def census(system: System, box: Boxes, deadline: float) -> Equilibria:
    """Discard boxes where the motion cannot vanish, or that lie around a known zero."""
    dynamics = SystemEnclosure(system, None, FloatBall, box)
    found: list[Equilibrium] = []
    basins: list[Boxes] = []
    pending, stuck, bounded = box, box[:0], 0
    while len(pending) and bounded < _MOST_BOXES and time.monotonic() < deadline:
        batch, pending = pending[:_BATCH], pending[_BATCH:]
        bounded += len(batch)
        motion, _ = dynamics.motion(dynamics.states(batch))
        batch = batch[~_cannot_vanish(motion)]
        for basin in basins:
            batch = batch[~basin.encloses(batch)]
        for rest in enclosed_from_each(dynamics, batch.centres[:: 1 + len(batch) // 16], box):
            if not any(basin.intersection(rest).has_points()[0] for basin in basins):
                basins.append(_basin(dynamics, rest, box))
                found.append(_classified(dynamics, rest))
        is_tiny = (batch.radii < _SMALLEST * box.radii).all(1)
        stuck, batch = Boxes.join([stuck, batch[is_tiny]]), batch[~is_tiny]
        pending = Boxes.join([pending, batch.bisect((batch.radii / box.radii).argmax(1))])
    left = Boxes.join([stuck, pending])
    return Equilibria(
        sorted(found, key=lambda each: tuple(each.point)), np.stack([left.low, left.high], -1)
    )


def _cannot_vanish(motion: TaylorModel) -> Mask:
    """Also tries combinations of the parts that have one slope each, which is far sharper."""
    slopes = np.nan_to_num(
        motion.coefficients.estimate()[:, 1 : motion.variables + 1], posinf=0, neginf=0
    )
    models = [motion]
    if motion.degree:
        scales = abs(slopes).max(1, keepdims=True) + 1e-150
        inverses = np.linalg.pinv((slopes / scales).transpose(2, 0, 1)).transpose(2, 1, 0) / scales
        mixed = motion.coefficients[:, None].inner(motion.coefficients.exact(inverses[:, :, None]))
        models.append(TaylorModel(mixed, motion.variables, motion.degree, motion.order))
    return np.asarray(np.vstack([(m.lower() > 0) | (m.upper() < 0) for m in models]).any(0))


def _basin(dynamics: SystemEnclosure, rest: Boxes, box: Boxes) -> Boxes:
    """A large box around an equilibrium on which the motion is one to one."""
    radii = np.maximum(box.radii * 0.5 ** np.arange(40)[:, None], 2 * rest.radii)
    candidates = Boxes(rest.centres - radii, rest.centres + radii)
    jacobians = dynamics.jacobian(candidates)
    for index in range(len(candidates)):
        if is_injective(jacobians[index], radii[index]):
            return candidates[index : index + 1]
    return rest


def _classified(dynamics: SystemEnclosure, rest: Boxes) -> Equilibrium:
    """If x'Px falls along every nearby linearisation, P has as many negative eigenvalues as there
    are unstable directions."""
    system, jacobian = dynamics.system, dynamics.jacobian(rest)[0]
    scales, identity = system.domain.radii[0], np.eye(system.dimension)
    scaled, values = (
        jacobian.estimate() * scales / scales[:, None],
        poles(system, jacobian.estimate()),
    )
    kind: Kind = "undecided"
    # Poles that mirror each other make the equation singular, and a slight shift mends that.
    distance = abs(abs(values) - 1 if system.is_discrete else values.real).min()
    if distance > 1e-12 * abs(values).max() and abs(scaled).max() < 1e100:
        if system.is_discrete:
            matrix = solve_discrete_lyapunov(
                (identity + scaled).T * (1 + min(distance, 1) / 7), identity
            )
        else:
            matrix = solve_continuous_lyapunov((scaled + distance / 7 * identity).T, -identity)
        matrix = (matrix + matrix.T) / np.outer(scales, scales)
        if np.isfinite(matrix).all() and contracts(jacobian, matrix, 0.0, system.is_discrete):
            unstable = negative_eigenvalues(matrix)
            kind = "stable" if not unstable else "saddle" if unstable < len(matrix) else "unstable"
    return Equilibrium(rest.centres[0], np.array(rest.intervals()), kind, values)
