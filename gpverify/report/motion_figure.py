"""The picture of a stabilised motion."""

import math

import numpy as np
from matplotlib.axes import Axes

from gpverify.arrays import Array
from gpverify.claims.checker import Proof
from gpverify.motion.stepping import StableMotion
from gpverify.report.canvas import FLOW, REGION, TARGET, flat, frame, plane
from gpverify.search.estimates import directions

_MOST_STEPS = 1500


def draw_motion(axes: Axes, proof: Proof) -> str:
    system, law = proof.system, proof.controller
    motion, view = StableMotion(system, law), system.domain
    around = view.centres + 0.95 * view.radii * directions(system.dimension, 6)
    steps, near = min(math.ceil(6 / law.decay), _MOST_STEPS), 0.01 * view.radii.max()
    runs = [
        motion.simulate(start, steps, tolerance=near, seed=seed)
        for seed, start in enumerate([*_starts(system.logged_states()), *around])
    ]
    axes.plot([], [], color=REGION, label="runs")
    if system.dimension == 1:
        for run in runs:
            axes.plot(run[:, 0], np.arange(len(run)), color=REGION, linewidth=1)
        axes.set_ylabel("step")
    else:
        across, up, points = plane(view, law.goals[0], 200)
        values = np.min([well(points) for well in law.wells], 0)
        levels = np.unique(np.quantile(values, np.linspace(0.1, 0.95, 14) ** 2))
        axes.contour(across, up, values.reshape(200, 200), levels, colors=FLOW, linewidths=0.6)
        axes.plot([], [], color=FLOW, label="levels of V")
        for run in runs:
            axes.plot(run[:, 0], run[:, 1], color=REGION, linewidth=1)
    frame(axes, system, view)
    axes.plot(*flat(law.goals), "x", color=TARGET, label="goal", markersize=9)
    return "Runs of the stored motion, from the data and from around them."


def _starts(rows: Array) -> Array:
    """A few rows that follow the longest gaps, as the first of a demonstration does."""
    gaps = np.linalg.norm(np.diff(rows, axis=0), axis=1)
    longest = np.argsort(-gaps)[:4]
    return rows[1 + longest[gaps[longest] > 5 * np.median(gaps)]] if len(gaps) else rows
