"""Pictures of a region claim. They are drawn in plain floats and prove nothing."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Polygon

from gpverify.arrays import Array
from gpverify.claims.checker import Proof

_REGION, _TARGET, _FLOW, _DATA = "#1b6ca8", "#d1495b", "#9aa5b1", "#323f4b"
_VIEW = 2.5  # the picture shows this many times the region, within the domain


def region_figure(proof: Proof) -> Figure:
    """The region and target over the mean's flow. Above two states, a slice through V's centre."""
    figure = Figure(figsize=(7, 5.2), layout="constrained")
    axes = figure.subplots()
    extent, domain = proof.claim.lyapunov.extent(proof.claim.outer), proof.system.domain
    low = np.maximum(extent.centres - _VIEW * extent.radii, domain.low)[0]
    high = np.minimum(extent.centres + _VIEW * extent.radii, domain.high)[0]
    (_draw_line if proof.system.dimension == 1 else _draw_plane)(axes, proof, low, high)
    axes.set_xlim(low[0], high[0])
    axes.set_xlabel(proof.system.structure.label(0), parse_math=False)
    figure.legend(loc="outside lower center", ncols=4, frameon=False)
    return figure


def _draw_line(axes: Axes, proof: Proof, low: Array, high: Array) -> None:
    system, claim, band = proof.system, proof.claim, proof.claim.band
    states = np.linspace(low[0], high[0], 400)
    motion = system.motion(states)[:, 0]
    axes.axhline(0, color=_FLOW, linewidth=0.8)
    axes.plot(states, motion, color=_DATA, label="mean")
    if band is not None:
        width = system.width(band, system.std(states))[:, 0]
        axes.fill_between(states, motion - width, motion + width, color=_FLOW, label="band")
    region = claim.lyapunov.extent(claim.outer).intervals()[0]
    axes.axvspan(*region, color=_REGION, alpha=0.2, label="region")
    if claim.convergence is None:
        target = claim.lyapunov.extent(claim.inner).intervals()[0]
        axes.axvspan(*target, color=_TARGET, alpha=0.4, label="target")
    if claim.equilibrium is not None:
        axes.plot(claim.equilibrium_box().centres[0], 0, "x", color=_TARGET, label="equilibrium")
    axes.set_ylabel("step" if system.is_discrete else "rate of change")


def _draw_plane(axes: Axes, proof: Proof, low: Array, high: Array) -> None:
    system, claim = proof.system, proof.claim
    across, up = (np.linspace(low[axis], high[axis], 32) for axis in range(2))
    points = np.tile(claim.lyapunov.minimum, (len(across) * len(up), 1))
    points[:, :2] = np.stack(np.meshgrid(across, up), -1).reshape(-1, 2)
    flow = system.motion(points)[:, :2].T.reshape(2, len(up), len(across))
    if system.is_discrete:  # a map jumps, so lines of flow would mislead
        lengths = 24 * np.hypot(*(flow / (high - low)[:2, None, None])) + 1e-300
        arrows = across[::2], up[::2], *(flow / lengths)[:, ::2, ::2]
        axes.quiver(*arrows, color=_FLOW, angles="xy", scale_units="xy", scale=1, width=0.003)
    else:
        axes.streamplot(
            across, up, flow[0], flow[1], color=_FLOW, linewidth=0.6, density=0.9, arrowsize=0.7
        )
    data = system.logged_states()
    if len(data):
        axes.plot(data[:, 0], data[:, 1], ".", color=_DATA, markersize=2.5, alpha=0.6, label="data")
    axes.add_patch(_ellipse(proof, claim.outer, _REGION, "region"))
    if claim.convergence is None:
        axes.add_patch(_ellipse(proof, claim.inner, _TARGET, "target"))
    if claim.equilibrium is not None:
        rest = claim.equilibrium_box().centres[0, :2]
        axes.plot(*rest, "x", color=_TARGET, label="equilibrium", zorder=4)
    axes.set_ylim(low[1], high[1])
    axes.set_ylabel(system.structure.label(1), parse_math=False)
    if system.dimension > 2:
        axes.set_title("A slice through the centre of V, with the data projected", fontsize=10)


def _ellipse(proof: Proof, level: float, colour: str, label: str) -> Polygon:
    lyapunov, angles = proof.claim.lyapunov, np.linspace(0, 2 * np.pi, 200)
    circle = np.sqrt(level) * np.column_stack([np.cos(angles), np.sin(angles)])
    edge = lyapunov.minimum[:2] + circle @ np.linalg.inv(np.linalg.cholesky(lyapunov.P[:2, :2]))
    return Polygon(edge, facecolor=(colour, 0.2), edgecolor=colour, label=label, zorder=3)
