"""Even grids over a box, as arrays of truth values."""

import numpy as np
from scipy import ndimage

from gpverify.arithmetic import Boxes
from gpverify.arrays import Array, Indices, Mask


def cell_centres(box: Boxes, count: int) -> Array:
    """For `count` cells on each axis, in row-major order."""
    axes = [(np.arange(count) + 0.5) / count * (high - low) + low for low, high in box.intervals()]
    return np.stack(np.meshgrid(*axes, indexing="ij"), -1).reshape(-1, len(axes))


def cell_of(box: Boxes, count: int, points: Array) -> tuple[Indices, ...]:
    """An index for the cell that is nearest to each point."""
    return tuple(
        ((points - box.low) / (2 * box.radii) * count).astype(np.intp).clip(0, count - 1).T
    )


def grown(grid: Mask, layers: int) -> Mask:
    return np.asarray(ndimage.maximum_filter(grid, 2 * layers + 1))


def component(grid: Mask, cell: tuple[Indices, ...]) -> Mask:
    """The given cell, and those that connect to it through true ones."""
    with_cell = grid.copy()
    with_cell[cell] = True
    labels, _ = ndimage.label(with_cell, np.ones((3,) * grid.ndim))
    return np.asarray(labels == labels[cell][0])
