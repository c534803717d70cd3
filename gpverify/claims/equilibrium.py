"""Proofs near an equilibrium, where strict decrease fails and boxes leave a hole."""

import numpy as np

from gpverify.arithmetic import Ball, Boxes
from gpverify.arithmetic.boxes import Intervals
from gpverify.arithmetic.matrices import all_positive_definite
from gpverify.arrays import Array, finite_number, one_each
from gpverify.bounds import AnyPlantBound
from gpverify.bounds.plant import Deviation
from gpverify.claims.outcome import Failure
from gpverify.errors import InputError
from gpverify.lyapunov import Quadratic
from gpverify.records import Record
from gpverify.systems import System, SystemEnclosure


class Convergence(Record, frozen=True):
    """In `box`, which holds the target and the equilibrium, `metric` taken about the exact
    equilibrium falls at least at this rate."""

    metric: Quadratic
    rate: float
    box: Intervals

    def __post_init__(self) -> None:
        if not finite_number(self.rate, "the rate of convergence") > 0:
            raise InputError("the rate of convergence must be positive")
        self.hole()

    def hole(self) -> Boxes:
        return Boxes.from_intervals(self.box, "the box of convergence", self.metric.dimension)


def equilibrium_failure(
    dynamics: SystemEnclosure,
    rest: Boxes,
    convergence: Convergence | None,
    plant: tuple[AnyPlantBound, Deviation] | None,
) -> Failure | None:
    """None if the box `rest` holds an equilibrium, to which the subject converges as claimed."""
    system = dynamics.system
    with dynamics.arithmetic.active():
        if convergence is None or dynamics.band is None:
            if not holds_one_equilibrium(dynamics, rest):
                return Failure("equilibrium", "No equilibrium is shown in the stored box.")
            if convergence is None:
                return None
            jacobian = dynamics.jacobian(convergence.hole())
        elif plant is None:
            return Failure("convergence", "Convergence to a point is not shown for a band.")
        else:
            known = resting_plant(system, plant[0])
            if not ((rest.low < known) & (known < rest.high)).all(1).any():
                return Failure("equilibrium", "The plant is not known to rest there undisturbed.")
            jacobian = plant_jacobian(dynamics, *plant, convergence.hole())
        holds = contracts(jacobian[0], convergence.metric.P, convergence.rate, system.is_discrete)
    if not (holds and convergence.hole().encloses(rest)[0]):
        return Failure("convergence", "No contraction is shown in the target.")
    return None


def krawczyk_offsets(dynamics: SystemEnclosure, box: Boxes) -> Ball:
    """Enclose x - c - Y motion(x) over the box with centre c, for Y near the inverse Jacobian."""
    jacobian = dynamics.jacobian(box)[0]
    inverse = _rough_inverse(jacobian)
    offsets = dynamics.arithmetic.exact(np.zeros(box.dimension)).widened(box.radii[0])
    newton_step = (inverse @ dynamics.motion_at(box.centres))[:, 0]
    return (-(inverse @ jacobian) + np.eye(box.dimension)) @ offsets - newton_step


def holds_one_equilibrium(dynamics: SystemEnclosure, box: Boxes) -> bool:
    """Krawczyk's test: the map x - Y motion(x) sends the box into its own interior."""
    image = krawczyk_offsets(dynamics, box) + box.centres[0]
    return bool(((box.low[0] < image.lower()) & (image.upper() < box.high[0])).all())


def is_injective(jacobian: Ball, weights: Array) -> bool:
    """Whether every matrix in the ball is invertible: |I - Y A| w < w, for some positive w."""
    deviation = (_rough_inverse(jacobian) @ jacobian - np.eye(len(weights))).magnitude()
    return bool(((jacobian.exact(deviation) @ weights).upper() < weights).all())


def _rough_inverse(matrices: Ball) -> Array:
    try:
        return np.linalg.inv(matrices.estimate())
    except np.linalg.LinAlgError:
        return np.zeros(matrices.shape)  # any Y is sound, and this one proves nothing


def resting_plant(system: System, plant: AnyPlantBound) -> Array:
    """The known equilibria at which the bound vanishes, so that the plant can converge to them."""
    vanishes = plant.allowance_ramp is not None or not any(plant.allowance)
    is_calm = plant.bounds_slopes and vanishes and not any(plant.disturbance or ())
    return system.known_equilibria()[: None if is_calm else 0]


def plant_jacobian(
    dynamics: SystemEnclosure, plant: AnyPlantBound, deviation: Deviation, boxes: Boxes
) -> Ball:
    """Matrices A with motion(x) = A (x - x*) for the plant, in boxes that hold such an x*.

    The plant's RKHS part has slopes within beta standard deviations of the mean's, up to the
    correction's. The allowance is at most its ramp.
    """
    gp, exact = dynamics.system.gp, dynamics.arithmetic.exact
    count = len(gp.outputs)

    def error(inputs: Boxes, stds: Array) -> Array:
        norms = [
            each.kernel.slope_growth(inputs, 0, dynamics.arithmetic)[0].upper()
            for each in gp.outputs
        ]
        total = exact(stds) * deviation.band.per_output(count)[0][:, None]
        total = total + exact(np.transpose(norms, (2, 0, 1))) * deviation.corrections[:, None]
        if plant.allowance_ramp is not None:
            allowance = one_each(plant.allowance, "allowance", count, "output")
            ramp = one_each(plant.allowance_ramp, "allowance_ramp", gp.input_count, "input")
            total = total + exact(allowance[:, None]) / ramp
        return total.upper()

    return dynamics.jacobian(boxes, error)


def contracts(jacobian: Ball, matrix: Array, rate: float, is_discrete: bool) -> bool:
    """Whether W(x) = (x - x*)' P (x - x*) changes by less than -rate * W, for an equilibrium x*.

    `jacobian` encloses the motion's over a box that holds x and x*. Then motion(x) = A (x - x*)
    for some A in it, and the change is the form of 2 P A, plus A' P A in discrete time. With
    A = M + E around a middle M, the terms of first order in E are 2 (G x)' E x, and each
    2 |g_i| |E_ij| |x_j| is at most |E_ij| (t g_i^2 + x_j^2 / t) for any t > 0.
    """
    exact, middle, identity = jacobian.exact, jacobian.estimate(), np.eye(len(matrix))
    errors, weighted = jacobian - middle, exact(matrix) @ middle
    change, lever = weighted * 2.0 + exact(matrix) * rate, exact(matrix)
    if is_discrete:
        change = change + middle.T @ weighted + errors.transpose() @ (matrix @ errors)
        lever = lever + weighted
    usual = 1 / np.sqrt(abs(np.diag(matrix)) + 1e-100)  # the states' sizes where W is 1
    trades = usual / np.linalg.norm(lever.estimate() * usual, axis=1, keepdims=True).clip(1e-100)
    sizes = exact(errors.magnitude())
    change = change + (lever.transpose() * (sizes * trades).sum(1)) @ lever
    return all_positive_definite(-(change + (sizes / trades).sum(0) * identity))
