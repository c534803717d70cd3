"""The picture of a proof's boxes."""

import numpy as np
from matplotlib.axes import Axes

from gpverify.arithmetic import Boxes, FloatBall
from gpverify.claims.chain import ChainEvidence
from gpverify.claims.checker import Proof
from gpverify.claims.held import HeldClaim
from gpverify.claims.region import RegionClaim
from gpverify.claims.split_tree import LEAF, leaves_of
from gpverify.digits import counted
from gpverify.report.canvas import DATA, corners, frame, outline_boxes, visible
from gpverify.report.region_figure import shade_sets


def draw_boxes(axes: Axes, proof: Proof, region: RegionClaim) -> str:
    system, evidence, centre = proof.system, proof.evidence, region.lyapunov.minimum
    root, through, loop = region.root(), centre, None
    if isinstance(proof.claim, HeldClaim):
        loop = proof.claim.loop(proof, FloatBall)
        root, through = loop.root, 0 * centre if loop.is_round else centre
    is_chain = isinstance(evidence, ChainEvidence)
    splits, kept = (evidence.first if is_chain else evidence).splits, root[:0]
    for leaves in leaves_of(splits, root):
        kept = visible(Boxes.join([kept, leaves]), through)
    shapes = corners(kept)
    if loop is not None:
        shapes = loop.states(shapes.reshape(-1, system.dimension)).reshape(shapes.shape)
    view = region.root().scaled(1.05)
    outline_boxes(axes, np.asarray(shapes), DATA, "boxes")
    shade_sets(axes, view, centre, [region])
    frame(axes, system, view, with_data=False)
    which = "The first step" if is_chain else "The proof"
    shown = (
        "" if system.dimension < 3 else " Those that meet one plane through the centre are shown."
    )
    return (
        f"{which} bounds V's change on {counted(splits.count(LEAF), 'box', 'boxes')}. "
        f"They are small where it has little room.{shown}"
    )
