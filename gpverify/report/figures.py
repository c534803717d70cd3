"""The picture of each kind of claim. They are drawn in plain floats and prove nothing."""

from collections.abc import Callable

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from gpverify.claims.checker import Proof
from gpverify.claims.covering import CoveringClaim
from gpverify.claims.held import HeldClaim
from gpverify.claims.motion import MotionClaim
from gpverify.claims.noisy_motion import NoisyMotionClaim
from gpverify.claims.planned import PlannedClaim
from gpverify.claims.tracking import TrackingClaim
from gpverify.claims.ultimate_bound import UltimateBoundClaim
from gpverify.report.feedback_figure import draw_feedback
from gpverify.report.motion_figure import draw_motion
from gpverify.report.noise_figures import draw_bound, draw_plan
from gpverify.report.region_figure import draw_region
from gpverify.report.tracking_figure import draw_tube

_DRAWINGS: dict[type, Callable[[Axes, Proof], str]] = {
    MotionClaim: draw_motion,
    NoisyMotionClaim: draw_motion,
    UltimateBoundClaim: draw_bound,
    CoveringClaim: draw_plan,
    PlannedClaim: draw_plan,
    HeldClaim: draw_feedback,
    TrackingClaim: draw_tube,
}


def figure_of(proof: Proof) -> Figure:
    """The figure's label is its caption."""
    figure = Figure(figsize=(7, 5.2), layout="constrained")
    figure.set_label(_DRAWINGS.get(type(proof.claim), draw_region)(figure.subplots(), proof))
    figure.legend(loc="outside lower center", ncols=5, frameon=False)
    return figure
