"""The picture of a feedback law's region."""

import numpy as np
from matplotlib.axes import Axes

from gpverify.claims.checker import Proof
from gpverify.claims.held import HeldClaim
from gpverify.report.canvas import FLOW, REGION, frame
from gpverify.report.region_figure import shade_sets, shade_uncertainty
from gpverify.search.estimates import directions
from gpverify.search.held_samples import HeldSamples
from gpverify.search.regions import hull_of, samples_in

_RUNS, _STEPS = 16, 400


def draw_feedback(axes: Axes, proof: Proof) -> str:
    claim, system = proof.claim, proof.system
    assert isinstance(claim, HeldClaim)
    region, loop = claim.region, HeldSamples(system, None, proof.controller)
    centre, hull = region.lyapunov.minimum, hull_of(region, region.outer)
    view = system.domain.intersection(hull.scaled(1.4))
    if system.dimension == 1:
        line = np.linspace(*view.intervals()[0], 500)[:, None]
        axes.plot(line, system.motion(line, loop.inputs(line)), color=FLOW, label="mean")
        shade_sets(axes, view, centre, [region])
        axes.set_ylabel("step" if system.is_discrete else "rate of change")
        frame(axes, system, view)
        return "The region over the mean's motion under the law."
    label = "the model's standard deviation under the law"
    if system.model is not None:
        shade_uncertainty(axes, view, centre, lambda x: system.std(x, loop.inputs(x)), label)
    shade_sets(axes, view, centre, [region])
    inside = np.vstack([samples_in(region, region.outer)[0], centre])
    offsets = (inside - centre) / view.radii
    sizes = np.linalg.norm(offsets, axis=1, keepdims=True) + 1e-12
    runs = [
        inside[(sizes * (offsets @ directions(system.dimension, _RUNS).T / sizes) ** 99).argmax(0)]
    ]
    for _ in range(_STEPS):
        motion = system.motion(runs[-1], loop.inputs(runs[-1]))
        if not system.is_discrete:  # steps of one length, which end at the target
            is_out = (region.lyapunov(runs[-1]) > region.inner)[:, None]
            motion *= (
                0.008
                * is_out
                / (np.linalg.norm(motion / view.radii, axis=1, keepdims=True) + 1e-300)
            )
        runs.append(runs[-1] + np.nan_to_num(motion))
    axes.plot(*np.transpose(runs, (2, 0, 1))[:2], color=REGION, linewidth=0.8)
    axes.plot([], [], color=REGION, linewidth=0.8, label="runs of the mean")
    frame(axes, system, view)
    return "The region, with runs of the mean under the law."
