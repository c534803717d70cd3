"""Proofs about the mean near an equilibrium, where strict decrease fails and boxes leave a hole."""

import numpy as np

from gpverify.arithmetic import Ball, Boxes
from gpverify.arithmetic.matrices import all_positive_definite
from gpverify.arrays import Array
from gpverify.systems import SystemEnclosure


def krawczyk_offsets(dynamics: SystemEnclosure, box: Boxes) -> Ball:
    """Enclose x - c - Y motion(x) over the box with centre c, for Y near the inverse Jacobian."""
    jacobian = dynamics.jacobian(box)[0]
    try:
        inverse: Array = np.linalg.inv(jacobian.estimate())
    except np.linalg.LinAlgError:
        inverse = np.zeros(jacobian.shape)  # any Y is sound, and this one proves nothing
    offsets = dynamics.arithmetic.exact(np.zeros(box.dimension)).widened(box.radii[0])
    newton_step = (inverse @ dynamics.motion_at(box.centres))[:, 0]
    return (-(inverse @ jacobian) + np.eye(box.dimension)) @ offsets - newton_step


def holds_one_equilibrium(dynamics: SystemEnclosure, box: Boxes) -> bool:
    """Krawczyk's test: the map x - Y motion(x) sends the box into its own interior."""
    image = krawczyk_offsets(dynamics, box) + box.centres[0]
    return bool(((box.low[0] < image.lower()) & (image.upper() < box.high[0])).all())


def contracts(jacobian: Ball, matrix: Array, rate: float, is_discrete: bool) -> bool:
    """Whether W(x) = (x - x*)' P (x - x*) changes by less than -rate * W, for an equilibrium x*.

    `jacobian` encloses the motion's over a box that holds x and x*. Then motion(x) = A (x - x*)
    for some A in it, and the change is the form of 2 P A, plus A' P A in discrete time.
    """
    weighted = matrix @ jacobian
    change = weighted * 2.0 + jacobian.exact(matrix) * rate
    if is_discrete:
        change = change + jacobian.transpose() @ weighted
    return all_positive_definite(-change)
