"""Pictures of a claim. They are drawn in plain floats and prove nothing."""

from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from gpverify.arithmetic import Boxes
from gpverify.arrays import Array
from gpverify.claims.checker import Proof
from gpverify.claims.everywhere import GlobalClaim
from gpverify.claims.region import RegionClaim
from gpverify.expressions.algebras import values_at
from gpverify.search.regions import sampled_hull

_REGION, _TARGET, _UNSAFE, _FLOW, _DATA = "#1b6ca8", "#d1495b", "#e0a100", "#9aa5b1", "#323f4b"
_VIEW = 2.0  # the picture shows this many times the region, within the domain


class _Set(NamedTuple):
    label: str
    colour: str
    claim: RegionClaim
    level: float

    def depth(self, points: Array) -> Array:
        """Positive inside the set."""
        is_outside = self.claim.support.misses(Boxes(points, points))
        return np.where(is_outside, -self.level, self.level - self.claim.lyapunov(points))


def region_figure(proof: Proof) -> Figure:
    """The region and target over the mean's flow. Above two states, a slice through V's centre."""
    system, view, sets = proof.system, proof.system.domain, []
    if isinstance(proof.claim, GlobalClaim):
        centre = rest = proof.claim.lyapunov.minimum
    else:
        first, last = proof.regions[0], proof.regions[-1]
        centre, sets = first.lyapunov.minimum, [_Set("region", _REGION, first, first.outer)]
        if last.convergence is None:
            sets.append(_Set("target", _TARGET, last, last.inner))
        rest = (
            np.full_like(centre, np.nan)
            if last.equilibrium is None
            else last.equilibrium_box().centres[0]
        )
        view = view.intersection(sampled_hull(first, first.outer).scaled(_VIEW))
    figure = Figure(figsize=(7, 5.2), layout="constrained")
    axes = figure.subplots()
    (_draw_line if system.dimension == 1 else _draw_plane)(axes, proof, view, centre, sets)
    if np.isfinite(rest).all():
        axes.plot(rest[0], rest[1] if len(rest) > 1 else 0, "x", color=_TARGET, label="equilibrium")
    axes.set_xlim(*view.intervals()[0])
    axes.set_xlabel(system.structure.label(0), parse_math=False)
    figure.legend(loc="outside lower center", ncols=5, frameon=False)
    return figure


def _draw_line(axes: Axes, proof: Proof, view: Boxes, centre: Array, sets: list[_Set]) -> None:
    system, band = proof.system, proof.claim.band
    states = np.linspace(*view.intervals()[0], 2000)
    motion = system.motion(states)[:, 0]
    axes.axhline(0, color=_FLOW, linewidth=0.8)
    axes.plot(states, motion, color=_DATA, label="mean")
    if band is not None:
        width = system.width(band, system.std(states))[:, 0]
        axes.fill_between(states, motion - width, motion + width, color=_FLOW, label="band")
    for each in sets:
        inside = np.r_[states[each.depth(states[:, None]) >= 0], centre]
        axes.axvspan(inside.min(), inside.max(), color=each.colour, alpha=0.2, label=each.label)
    axes.set_ylabel("step" if system.is_discrete else "rate of change")


def _draw_plane(axes: Axes, proof: Proof, view: Boxes, centre: Array, sets: list[_Set]) -> None:
    system = proof.system

    def grid(count: int) -> tuple[Array, Array, Array]:
        across, up = (np.linspace(*ends, count) for ends in view.intervals()[:2])
        points = np.tile(centre, (count**2, 1))
        points[:, :2] = np.stack(np.meshgrid(across, up), -1).reshape(-1, 2)
        return across, up, points

    across, up, points = grid(16 if system.is_discrete else 32)
    flow = system.motion(points)[:, :2].T.reshape(2, len(up), len(across))
    if system.is_discrete:  # a map jumps, so lines of flow would mislead
        arrows = flow / (12 * np.hypot(*(flow / view.radii[0, :2, None, None])) + 1e-300)
        axes.quiver(
            across, up, *arrows, color=_FLOW, angles="xy", scale_units="xy", scale=1, width=0.003
        )
    else:
        axes.streamplot(
            across, up, flow[0], flow[1], color=_FLOW, linewidth=0.6, density=0.9, arrowsize=0.7
        )
    if len(data := system.logged_states()):
        axes.plot(data[:, 0], data[:, 1], ".", color=_DATA, markersize=2.5, alpha=0.6, label="data")
    across, up, points = grid(300)
    areas = [(each.label, each.colour, each.depth(points)) for each in sets]
    if safe := [formula for claim in proof.regions[:1] for formula in claim.safe]:
        areas.append(("unsafe", _UNSAFE, -values_at(safe, points).min(1)))
    for label, colour, depths in areas:
        axes.fill([], [], facecolor=(colour, 0.2), edgecolor=colour, label=label)
        if np.nanmin(depths) < 0 < np.nanmax(depths):
            table = depths.reshape(len(up), len(across))
            axes.contourf(across, up, table, [0, np.nanmax(depths)], colors=[colour], alpha=0.2)
            axes.contour(across, up, table, [0], colors=[colour], linewidths=1.2)
    axes.set_ylim(*view.intervals()[1])
    axes.set_ylabel(system.structure.label(1), parse_math=False)
    if system.dimension > 2:
        axes.set_title("A slice through the centre of V, with the data projected", fontsize=10)
