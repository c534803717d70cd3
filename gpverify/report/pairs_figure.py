"""A region of more than two states, as slices and projections on pairs of them."""

import itertools
import math

import numpy as np
from matplotlib.figure import Figure
from scipy.ndimage import binary_closing, binary_fill_holes

from gpverify.arithmetic import Boxes
from gpverify.arrays import Array
from gpverify.claims.region import RegionClaim
from gpverify.lyapunov import Quadratic
from gpverify.report.canvas import REGION, Sheet, frame, plane
from gpverify.report.region_figure import shade_sets
from gpverify.search.regions import hull_of, samples_in
from gpverify.systems import System


def pairs_figure(system: System, regions: list[RegionClaim]) -> Figure:
    """Up to four states, all pairs. Above, the first with the second, the third with the fourth."""
    count, region = system.dimension, regions[0]
    pairs = list(itertools.combinations(range(count), 2))
    if count > 4:
        pairs = [(min(axis, count - 2), min(axis + 1, count - 1)) for axis in range(0, count, 2)]
    rows, view = math.ceil(len(pairs) / 3), hull_of(region, region.outer).scaled(1.15)
    figure = Sheet(2.3 * rows + 0.4)
    for index, pair in enumerate(pairs):
        axes = figure.add_subplot(rows, 3, index + 1)
        shade_sets(axes, view, region.lyapunov.minimum, regions, pair, 120)
        axes.contour(*_shadow(region, view, pair), [0], colors=[REGION], linestyles="--")
        axes.plot([], [], "--", color=REGION, label="projection")
        frame(axes, system, view, pair, with_data=False)
        axes.set_title("")
    figure.legend(
        *axes.get_legend_handles_labels(), loc="outside lower center", ncols=4, frameon=False
    )
    figure.set_label(
        "Slices through the centre, and projections. A start within a dashed line may still be "
        "outside the region, because of its other states."
    )
    return figure


def _shadow(region: RegionClaim, view: Boxes, pair: tuple[int, int]) -> tuple[Array, Array, Array]:
    """A table that is positive within the projection: exact for an ellipsoid, or else sampled."""
    lyapunov, kept = region.lyapunov, list(pair)
    if isinstance(lyapunov, Quadratic):
        across, up, points = plane(view, lyapunov.minimum, 120, pair)
        offsets = (points - lyapunov.minimum)[:, kept]
        form = np.linalg.inv(np.linalg.inv(lyapunov.P)[np.ix_(kept, kept)])
        return across, up, (region.outer - (offsets @ form * offsets).sum(1)).reshape(120, 120)
    inside = samples_in(region, region.outer)[0][:, kept]
    counts, *edges = np.histogram2d(
        inside[:, 0], inside[:, 1], 48, np.array(view.intervals())[kept]
    )
    across, up = ((each[1:] + each[:-1]) / 2 for each in edges)
    return across, up, binary_fill_holes(binary_closing(counts.T > 0, iterations=2)) - 0.5
