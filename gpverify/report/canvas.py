"""What the pictures share: their colours, and a slice through the first two states."""

import numpy as np
from matplotlib.axes import Axes

from gpverify.arithmetic import Boxes
from gpverify.arrays import Array
from gpverify.systems import System

REGION, TARGET, UNSAFE, FLOW, DATA = "#1b6ca8", "#d1495b", "#e0a100", "#9aa5b1", "#323f4b"


def plane(view: Boxes, centre: Array, count: int) -> tuple[Array, Array, Array]:
    """The two axes of a grid through the centre, and its points."""
    across, up = (np.linspace(*ends, count) for ends in view.intervals()[:2])
    points = np.tile(centre, (count**2, 1))
    points[:, :2] = np.stack(np.meshgrid(across, up), -1).reshape(-1, 2)
    return across, up, points


def frame(axes: Axes, system: System, view: Boxes) -> None:
    """The limits and the labels of the states, and with two or more of them, the data."""
    axes.set_xlim(*view.intervals()[0])
    axes.set_xlabel(system.structure.label(0), parse_math=False)
    if system.dimension == 1:
        return
    if len(data := system.logged_states()):
        axes.plot(data[:, 0], data[:, 1], ".", color=DATA, markersize=2.5, alpha=0.6, label="data")
    axes.set_ylim(*view.intervals()[1])
    axes.set_ylabel(system.structure.label(1), parse_math=False)
    if system.dimension > 2:
        axes.set_title("A slice through the centre, with the points projected", fontsize=10)
