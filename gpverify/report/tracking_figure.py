"""The picture of a tracking claim."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from gpverify.arithmetic import FloatBall
from gpverify.arrays import Array
from gpverify.claims.checker import Proof
from gpverify.claims.tracking import TrackingClaim
from gpverify.digits import counted
from gpverify.report.canvas import DATA, FLOW, TARGET, Sheet
from gpverify.runtime.tracker import Tracker
from gpverify.simulation.closed_loop import Run, simulate

_MOST_SAMPLES = 3000  # of an example's run


def draw_tube(axes: Axes, proof: Proof, until: float | None = None) -> str:
    claim = proof.claim
    assert isinstance(claim, TrackingClaim)
    with FloatBall.active():
        tube = claim.tube(proof, FloatBall)
    sizes = np.maximum(-tube.low, tube.high)
    is_moving = (abs(sizes - sizes[-1]) > 0.02 * sizes[-1]).any(1)
    end = until or min(
        1.5 * tube.times[np.flatnonzero(is_moving).max(initial=len(sizes) // 2)],
        claim.horizon or np.inf,
    )
    axes.axhline(0, color=FLOW, linewidth=0.8)
    for axis, bound in enumerate(claim.bound[:8]):
        colour, name = f"C{axis}", proof.system.structure.label(axis).replace("$", r"\$")
        low, high = tube.low[:, axis], tube.high[:, axis]
        axes.fill_between(
            np.r_[tube.times, max(end, tube.times[-1])],
            np.r_[low, low[-1]],
            np.r_[high, high[-1]],
            step="post",
            facecolor=(colour, 0.2),
            edgecolor=colour,
            label=f" {name}",
        )
        axes.hlines([-bound, bound], 0, end, colors=colour, linestyles=":")
    axes.set(xlim=(0, end), xlabel="time", ylabel="state minus reference")
    return "The tube that holds each state's error. The dotted lines are the tracking bounds."


def run_figure(proof: Proof, run: Run, title: str) -> Figure:
    claim = proof.claim
    assert isinstance(claim, TrackingClaim)
    figure, has_events = Sheet(), len(run.events) > 0
    heights = [2, 1] if has_events else [1]
    above, *below = figure.subplots(
        len(heights), sharex=True, squeeze=False, height_ratios=heights
    )[:, 0]
    draw_tube(above, proof, run.times[-1])
    for axis, errors in enumerate(run.errors.T[:8]):
        above.plot(run.times, errors, color=f"C{axis}", linewidth=1.2)
    for axes in below:
        above.set_xlabel("")
        above.vlines(
            run.events, 0, 0.05, DATA, transform=above.get_xaxis_transform(), label="events"
        )
        axes.plot(run.events[1:], np.diff(run.events), ".", color=DATA)
        if claim.dwell:
            axes.axhline(claim.dwell, color=TARGET, label="proved least gap")
        axes.set(xlabel="time", ylabel="since the last event", ylim=(0, None))
    figure.legend(loc="outside lower center", ncols=4, frameon=False)
    events = f", with its {counted(len(run.events), 'measurement')}" * has_events
    figure.set_label(f"{title}, against the proved tube{events}.")
    return figure


def example_run(proof: Proof, controller: Tracker) -> tuple[Run, str]:
    """A run of one plant that the claim could be about, and that plant in words."""
    claim, law, system = proof.claim, controller.law, proof.system
    assert isinstance(claim, TrackingClaim)
    step = law.period or 0.01
    duration = min(_MOST_SAMPLES * step, 10 / min(*law.poles, *law.gains), claim.horizon or np.inf)
    if (learning := law.learning) is None:

        def mean(state: Array, push: float = 0) -> Array:
            return system.gp.mean((state if law.input_matrix else np.r_[state, push])[None]).ravel()

        slope = None if law.input_matrix else lambda state: mean(state, 1) - mean(state)
        return simulate(
            controller, mean, claim.start, duration, g=slope, step=step
        ), "the model's mean"
    sites = np.random.default_rng(0).uniform(
        system.domain.low, system.domain.high, (30, system.dimension)
    )
    signs = np.resize([1.0, -1.0], len(sites))
    weights = [
        signs * 0.95 * norm / np.sqrt(signs @ kernel(sites, sites) @ signs)
        for kernel, norm in zip(
            learning.kernels, np.broadcast_to(learning.norm, law.joints), strict=True
        )
    ]

    def plant(state: Array) -> Array:
        pairs = zip(learning.kernels, weights, strict=True)
        return np.array([kernel(state[None], sites)[0] @ each for kernel, each in pairs])

    run = simulate(controller, plant, claim.start, duration, step=step)
    return run, "an arbitrary plant within the assumed norm, read without noise"
