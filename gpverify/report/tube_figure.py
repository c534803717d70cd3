"""A picture of a reachable tube."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from gpverify.arithmetic import Boxes
from gpverify.claims.checker import Proof
from gpverify.claims.tube import TubeClaim
from gpverify.report.canvas import DATA, REGION, TARGET, corners, frame
from gpverify.search.estimates import directions


def draw_reach(axes: Axes, proof: Proof) -> str:
    claim, system = proof.claim, proof.system
    assert isinstance(claim, TubeClaim)
    boxes = Boxes.join(claim.roots())
    if system.dimension == 1:
        axes.vlines(range(len(boxes)), boxes.low[:, 0], boxes.high[:, 0], REGION, label="tube")
        axes.plot(boxes.centres, ".", color=DATA)
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        axes.set_xlabel("step")
        axes.set_ylabel(system.structure.label(0), parse_math=False)
        return "The states that can be reached at each step."
    for step, each in enumerate(claim.sets):
        outline = (
            each.minimum[:2]
            + directions(2, 80) @ np.linalg.cholesky(np.linalg.inv(each.P)[:2, :2]).T
        )
        axes.fill(*outline.T, color=REGION, alpha=0.25, label=None if step else "tube")
    axes.plot(*boxes.centres[:, :2].T, ".-", color=DATA, linewidth=0.6, markersize=3)
    axes.fill(*corners(boxes[:1])[0, :, :2].T, color=TARGET, linewidth=3, label="start")
    frame(axes, system, boxes.hull().scaled(1.15), with_data=False)
    if system.dimension > 2:
        axes.set_title("Projected onto the first two states", fontsize=10)
    return "The ellipsoid that holds each step."
