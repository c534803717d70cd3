"""Tracking laws and loops made by hand. Each joint has the gain 2 and the pole 3."""

import numpy as np

from gpverify.arithmetic import FloatBall
from gpverify.claims.tracking_loop import Loop
from gpverify.kernels import SquaredExponential
from gpverify.notation.formulas import read_formula
from gpverify.runtime.tracking_law import Learning, TrackingLaw

GAIN, POLE, KERNEL = 2.0, 3.0, SquaredExponential(1, 1)


def learning(trigger="event", band=0.1, norm=1.0, noise=0.0, joints=1, **fields):
    sizes = [np.broadcast_to(each, joints) for each in (norm, noise, band)]
    return Learning((KERNEL,) * joints, *sizes[:2], trigger, sizes[2], **fields)


def law_of(learns=None, order=1, period=None, reference="0", matrix=(("1",),)):
    """With no `matrix`, g is learned."""
    joints = len(matrix or [None])
    entries = matrix and tuple(tuple(read_formula(each, ["x"]) for each in row) for row in matrix)
    references, slope = (read_formula(reference, ["t"]),) * joints, None if matrix else 1.0
    rates = (GAIN,) * joints, (POLE,) * joints
    return TrackingLaw(references, order, *rates, period, entries, slope, learns)


def loop_of(law, *start, horizon=None):
    """Of one joint."""
    state = FloatBall.exact(np.array(start or [0.0] * law.order, float)[:, None])
    return Loop(law, state, horizon or 10.0, 64, horizon is None, FloatBall)
