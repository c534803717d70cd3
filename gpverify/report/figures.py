"""The pictures of each kind of claim. They are drawn in plain floats and prove nothing."""

from collections.abc import Callable
from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from gpverify.claims.checker import Proof
from gpverify.claims.covering import CoveringClaim
from gpverify.claims.held import HeldClaim
from gpverify.claims.motion import MotionClaim
from gpverify.claims.noisy_motion import NoisyMotionClaim
from gpverify.claims.planned import PlannedClaim
from gpverify.claims.tracking import TrackingClaim
from gpverify.claims.tube import TubeClaim
from gpverify.claims.ultimate_bound import UltimateBoundClaim
from gpverify.report.boxes_figure import draw_boxes
from gpverify.report.canvas import drawn
from gpverify.report.feedback_figure import draw_feedback
from gpverify.report.motion_figure import draw_motion
from gpverify.report.noise_figures import draw_bound, draw_plan
from gpverify.report.pairs_figure import pairs_figure
from gpverify.report.region_figure import draw_region, draw_uncertainty
from gpverify.report.tracking_figure import draw_tube
from gpverify.report.tube_figure import draw_reach

_DRAWINGS: dict[type, Callable[[Axes, Proof], str]] = {
    MotionClaim: draw_motion,
    NoisyMotionClaim: draw_motion,
    UltimateBoundClaim: draw_bound,
    CoveringClaim: draw_plan,
    PlannedClaim: draw_plan,
    HeldClaim: draw_feedback,
    TrackingClaim: draw_tube,
    TubeClaim: draw_reach,
}


@np.errstate(all="ignore")
def figure_of(proof: Proof) -> Figure:
    """The claim itself."""
    return drawn(lambda axes: _DRAWINGS.get(type(proof.claim), draw_region)(axes, proof))


@np.errstate(all="ignore")
def further_figures(proof: Proof) -> list[Figure]:
    """For a region: the other states, the model's uncertainty, and the proof's boxes."""
    system, figures = proof.system, []
    regions = [proof.claim.region] if isinstance(proof.claim, HeldClaim) else proof.regions
    if regions and system.dimension > 2:
        figures.append(pairs_figure(system, regions))
    if proof.regions and system.model is not None:
        figures.append(drawn(partial(draw_uncertainty, system=system, regions=regions)))
    if regions:
        figures.append(drawn(partial(draw_boxes, proof=proof, region=regions[0])))
    return figures
