"""Pictures of a model's uncertainty: what bounds it, and where measuring would lower it."""

import numpy as np
from matplotlib.axes import Axes

from gpverify.arithmetic import Boxes
from gpverify.claims.checker import Proof
from gpverify.claims.covering import CoveringClaim
from gpverify.claims.planned import PlannedClaim
from gpverify.claims.region import RegionClaim
from gpverify.claims.ultimate_bound import UltimateBoundClaim
from gpverify.report.canvas import DATA, FLOW, REGION, TARGET, flat, frame
from gpverify.report.region_figure import shade_sets, shade_uncertainty
from gpverify.search.estimates import directions


def draw_bound(axes: Axes, proof: Proof) -> str:
    claim, gp = proof.claim, proof.system.gp
    assert isinstance(claim, UltimateBoundClaim)
    centre, rays = np.array(claim.centre), directions(len(claim.centre), 64)
    prior = sum(output.kernel.diagonal(centre[None])[0] for output in gp.outputs)
    squares = np.linspace(0, 1.5 * (claim.radius**2 or prior), 100)
    points = centre + np.sqrt(squares)[:, None, None] * rays
    sums = (gp.std(points.reshape(-1, len(centre))) ** 2).sum(1).reshape(len(squares), -1)
    axes.fill_between(squares, sums.min(1), sums.max(1), color=FLOW, label="the model")
    axes.plot(squares, sums.max(1), color=DATA, linewidth=1)
    axes.plot(squares, claim.share * squares + float(claim.offset), color=REGION, label="proved")
    axes.plot(squares, squares, ":", color=DATA, label="no change")
    axes.plot(*[claim.radius**2] * 2, "o", color=TARGET, label="ultimate bound")
    axes.set_xlabel("squared distance from the centre")
    axes.set_ylabel("its mean after one step")
    return "What one step makes of the squared distance, and the line that is proved to lie above."


def draw_plan(axes: Axes, proof: Proof) -> str:
    claim, system = proof.claim, proof.system
    assert isinstance(claim, PlannedClaim | CoveringClaim)
    then = claim.then if isinstance(claim, PlannedClaim) else claim
    centre = then.lyapunov.minimum if isinstance(then, RegionClaim) else np.array(then.centre)
    states = system.states_in(np.reshape(claim.points, (-1, system.gp.input_count)))
    reach = abs(states - centre).max(0, initial=0)
    reach = np.where(reach > 0, reach, reach.max() or system.domain.radii[0] / 2)[None]
    view = Boxes(centre - 1.5 * reach, centre + 1.5 * reach)
    view = then.root().scaled(1.1) if isinstance(then, RegionClaim) else view
    shade_uncertainty(axes, view, centre, system.std, "the model's standard deviation now")
    if isinstance(then, RegionClaim):
        shade_sets(axes, view, centre, [then])
    frame(axes, system, view)
    axes.plot(*flat(states), "+", color=TARGET, markersize=8, label="measure here")
    return "The planned measurements, over the model's present uncertainty."
