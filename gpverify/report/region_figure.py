"""The picture of a region of attraction."""

from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes

from gpverify.arithmetic import Boxes
from gpverify.arrays import Array
from gpverify.claims.checker import Proof
from gpverify.claims.everywhere import GlobalClaim
from gpverify.claims.region import RegionClaim
from gpverify.expressions.algebras import values_at
from gpverify.report.canvas import DATA, FLOW, REGION, TARGET, UNSAFE, frame, plane
from gpverify.search.regions import sampled_hull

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
        view = view.intersection(sampled_hull(first, first.outer).scaled(_VIEW))
    (_draw_line if system.dimension == 1 else _draw_plane)(axes, proof, view, centre)
    frame(axes, system, view)
    if np.isfinite(rest).all():
        axes.plot(rest[0], rest[1] if len(rest) > 1 else 0, "x", color=TARGET, label="equilibrium")
    return "The region over the motion of the model's mean."


def _sets(regions: list[RegionClaim]) -> list[_Set]:
    sets = [_Set("region", REGION, first, first.outer) for first in regions[:1]]
    last = regions[-1:]
    return sets + [
        _Set("target", TARGET, each, each.inner) for each in last if not each.convergence
    ]


def _draw_line(axes: Axes, proof: Proof, view: Boxes, centre: Array) -> None:
    system, band = proof.system, proof.regions[0].band if proof.regions else None
    states = np.linspace(*view.intervals()[0], 2000)
    motion = system.motion(states)[:, 0]
    axes.axhline(0, color=FLOW, linewidth=0.8)
    axes.plot(states, motion, color=DATA, label="mean")
    if band is not None:
        width = system.width(band, system.std(states))[:, 0]
        axes.fill_between(states, motion - width, motion + width, color=FLOW, label="band")
    for each in _sets(proof.regions):
        inside = np.r_[states[each.depth(states[:, None]) >= 0], centre]
        axes.axvspan(inside.min(), inside.max(), color=each.colour, alpha=0.2, label=each.label)
    axes.set_ylabel("step" if system.is_discrete else "rate of change")


def _draw_plane(axes: Axes, proof: Proof, view: Boxes, centre: Array) -> None:
    system = proof.system
    across, up, points = plane(view, centre, 16 if system.is_discrete else 32)
    flow = system.motion(points)[:, :2].T.reshape(2, len(up), len(across))
    if system.is_discrete:  # a map jumps, so lines of flow would mislead
        arrows = flow / (12 * np.hypot(*(flow / view.radii[0, :2, None, None])) + 1e-300)
        axes.quiver(
            across, up, *arrows, color=FLOW, angles="xy", scale_units="xy", scale=1, width=0.003
        )
    else:
        axes.streamplot(
            across, up, flow[0], flow[1], color=FLOW, linewidth=0.6, density=0.9, arrowsize=0.7
        )
    shade_sets(axes, view, centre, proof.regions)


def shade_sets(axes: Axes, view: Boxes, centre: Array, regions: list[RegionClaim]) -> None:
    """The first region, the last target and the unsafe states."""
    across, up, points = plane(view, centre, 300)
    areas = [(each.label, each.colour, each.depth(points)) for each in _sets(regions)]
    if safe := [formula for claim in regions[:1] for formula in claim.safe]:
        areas.append(("unsafe", UNSAFE, -values_at(safe, points).min(1)))
    for label, colour, depths in areas:
        axes.fill([], [], facecolor=(colour, 0.2), edgecolor=colour, label=label)
        if np.nanmin(depths) < 0 < np.nanmax(depths):
            table = depths.reshape(len(up), len(across))
            axes.contourf(across, up, table, [0, np.nanmax(depths)], colors=[colour], alpha=0.2)
            axes.contour(across, up, table, [0], colors=[colour], linewidths=1.2)
