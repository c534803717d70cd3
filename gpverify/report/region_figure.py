"""The picture of a region of attraction."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes

from gpverify.arithmetic import Boxes
from gpverify.arrays import Array
from gpverify.claims.checker import Proof
from gpverify.claims.everywhere import GlobalClaim
from gpverify.claims.region import RegionClaim
from gpverify.expressions.algebras import values_at
from gpverify.report.canvas import DATA, FLOW, REGION, TARGET, UNSAFE, Pair, flat, frame, plane
from gpverify.search.regions import hull_of
from gpverify.systems import System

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


def draw_region(axes: Axes, proof: Proof) -> str:
    """The region and target over the mean's flow. Above two states, a slice through V's centre."""
    system, view = proof.system, proof.system.domain
    if isinstance(proof.claim, GlobalClaim):
        centre = rest = proof.claim.lyapunov.minimum
    else:
        first, last = proof.regions[0], proof.regions[-1]
        centre = first.lyapunov.minimum
        rest = (
            np.full_like(centre, np.nan)
            if last.equilibrium is None
            else last.equilibrium_box().centres[0]
        )
        view = view.intersection(hull_of(first, first.outer).scaled(_VIEW))
    draw_motion_with(axes, system, proof.regions, view, centre)
    frame(axes, system, view)
    if np.isfinite(rest).all():
        axes.plot(*flat(rest[None]), "x", color=TARGET, label="equilibrium")
    motion = "the known dynamics" if system.model is None else "the motion of the model's mean"
    return (
        f"The region over {motion}."
        if proof.regions
        else "The known dynamics, near the equilibrium."
    )


def draw_uncertainty(axes: Axes, system: System, regions: list[RegionClaim]) -> str:
    first = regions[0]
    centre = first.lyapunov.minimum
    view = system.domain.intersection(hull_of(first, first.outer).scaled(_VIEW))
    shade_uncertainty(axes, view, centre, system.std, "the model's standard deviation")
    shade_sets(axes, view, centre, regions, opacity=0)
    frame(axes, system, view)
    return "The model's uncertainty, as the Euclidean norm over its outputs."


def shade_uncertainty(
    axes: Axes, view: Boxes, centre: Array, std: Callable[[Array], Array], label: str
) -> None:
    """The Euclidean norm of `std`, as shades of grey or, in one state, as a line."""
    if view.dimension == 1:
        line = np.linspace(*view.intervals()[0], 500)[:, None]
        axes.plot(line, std(line), color=DATA, label="sigma")
        axes.set_ylabel(label)
        return
    across, up, points = plane(view, centre, 60)
    stds = np.linalg.norm(std(points), axis=1).reshape(60, 60)
    shades = axes.contourf(across, up, stds, 12, cmap="Greys", alpha=0.45)
    axes.figure.colorbar(shades, ax=axes, label=label)


def _sets(regions: list[RegionClaim]) -> list[_Set]:
    sets = [_Set("region", REGION, first, first.outer) for first in regions[:1]]
    last = regions[-1:]
    return sets + [
        _Set("target", TARGET, each, each.inner) for each in last if not each.convergence
    ]


def draw_motion_with(
    axes: Axes,
    system: System,
    regions: list[RegionClaim],
    view: Boxes,
    centre: Array,
    is_open: bool = False,
) -> None:
    """The mean's motion under the sets. An open loop is drawn with its inputs at zero."""
    inputs = np.zeros((1, len(system.structure.inputs))) if is_open else None
    if system.dimension == 1:
        states = np.linspace(*view.intervals()[0], 2000)
        motion = system.motion(states, inputs)[:, 0]
        axes.axhline(0, color=FLOW, linewidth=0.8)
        axes.plot(states, motion, color=DATA, label="mean")
        if regions and regions[0].band is not None:
            width = system.width(regions[0].band, system.std(states))[:, 0]
            axes.fill_between(states, motion - width, motion + width, color=FLOW, label="band")
        axes.set_ylabel("step" if system.is_discrete else "rate of change")
    else:
        across, up, points = plane(view, centre, 16 if system.is_discrete else 32)
        flow = system.motion(points, inputs)[:, :2].T.reshape(2, len(up), len(across))
        if system.is_discrete:  # a map jumps, so lines of flow would mislead
            arrows = flow / (12 * np.hypot(*(flow / view.radii[0, :2, None, None])) + 1e-300)
            axes.quiver(
                across, up, *arrows, color=FLOW, angles="xy", scale_units="xy", scale=1, width=0.003
            )
        else:
            axes.streamplot(
                across, up, flow[0], flow[1], color=FLOW, linewidth=0.6, density=0.9, arrowsize=0.7
            )
    shade_sets(axes, view, centre, regions)


def shade_sets(
    axes: Axes,
    view: Boxes,
    centre: Array,
    regions: list[RegionClaim],
    pair: Pair = (0, 1),
    count: int = 250,
    opacity: float = 0.2,
) -> None:
    """The first region, the last target and the unsafe states."""
    if view.dimension == 1:
        states = np.linspace(*view.intervals()[0], 2000)
        for each in _sets(regions):
            inside = np.r_[states[each.depth(states[:, None]) >= 0], each.claim.lyapunov.minimum]
            axes.axvspan(inside.min(), inside.max(), color=each.colour, alpha=0.2, label=each.label)
        return
    across, up, points = plane(view, centre, count, pair)
    areas = [(each.label, each.colour, each.depth(points)) for each in _sets(regions)]
    if safe := [formula for claim in regions[:1] for formula in claim.safe]:
        areas.append(("unsafe", UNSAFE, -values_at(safe, points).min(1)))
    for label, colour, depths in areas:
        axes.fill([], [], facecolor=(colour, opacity), edgecolor=colour, label=label)
        if np.nanmin(depths) < 0 < np.nanmax(depths):
            table = depths.reshape(len(up), len(across))
            axes.contourf(across, up, table, [0, np.nanmax(depths)], colors=[colour], alpha=opacity)
            axes.contour(across, up, table, [0], colors=[colour], linewidths=1.2)
