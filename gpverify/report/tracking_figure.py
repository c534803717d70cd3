"""The picture of a tracking claim."""

import numpy as np
from matplotlib.axes import Axes

from gpverify.arithmetic import FloatBall
from gpverify.claims.checker import Proof
from gpverify.claims.tracking import TrackingClaim
from gpverify.report.canvas import FLOW


def draw_tube(axes: Axes, proof: Proof) -> str:
    claim = proof.claim
    assert isinstance(claim, TrackingClaim)
    with FloatBall.active():
        tube = claim.tube(proof, FloatBall)
    sizes = np.maximum(-tube.low, tube.high)
    is_moving = (abs(sizes - sizes[-1]) > 0.02 * sizes[-1]).any(1)
    end = min(
        1.5 * tube.times[np.flatnonzero(is_moving).max(initial=len(sizes) // 2)],
        claim.horizon or np.inf,
    )
    axes.axhline(0, color=FLOW, linewidth=0.8)
    for axis, bound in enumerate(claim.bound[:8]):
        colour, name = f"C{axis}", proof.system.structure.label(axis).replace("$", r"\$")
        ends = tube.low[:, axis], tube.high[:, axis]
        axes.fill_between(
            tube.times,
            *ends,
            step="post",
            facecolor=(colour, 0.2),
            edgecolor=colour,
            label=f" {name}",
        )
        axes.hlines([-bound, bound], 0, end, colors=colour, linestyles=":")
    axes.set(xlim=(0, end), xlabel="time", ylabel="state minus reference")
    return "The tube that holds each state's error. The dotted lines are the tracking bounds."
