"""What the pictures share: their size and colours, and a slice through two states."""

import io
from collections.abc import Callable

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure

from gpverify.arithmetic import Boxes
from gpverify.arrays import Array
from gpverify.systems import System

REGION, TARGET, UNSAFE, FLOW, DATA = "#1b6ca8", "#d1495b", "#e0a100", "#9aa5b1", "#323f4b"

_MOST_BOXES = 20_000  # smaller ones are finer than a pixel
_MOST_DOTS = 3000

Pair = tuple[int, int]


class Sheet(Figure):
    """A figure that shows in a notebook without pyplot. Its label is its caption."""

    def __init__(self, height: float = 5) -> None:
        super().__init__(figsize=(7, height), layout="constrained")

    def _repr_png_(self) -> bytes:
        return png_of(self, 90)


@np.errstate(all="ignore")
def png_of(figure: Figure, dpi: int) -> bytes:
    content = io.BytesIO()
    figure.savefig(content, format="png", dpi=dpi, metadata={"Software": None})
    return content.getvalue()


def drawn(draw: Callable[[Axes], str]) -> Figure:
    """`draw` returns the caption."""
    figure = Sheet()
    figure.set_label(draw(figure.subplots()))
    if figure.axes[0].get_legend_handles_labels()[0]:
        figure.legend(loc="outside lower center", ncols=4, frameon=False)
    return figure


def plane(
    view: Boxes, centre: Array, count: int, pair: Pair = (0, 1)
) -> tuple[Array, Array, Array]:
    """The two axes of a grid through the centre, and its points."""
    across, up = (np.linspace(*view.intervals()[axis], count) for axis in pair)
    points = np.tile(centre, (count**2, 1))
    points[:, pair] = np.stack(np.meshgrid(across, up), -1).reshape(-1, 2)
    return across, up, points


def frame(
    axes: Axes, system: System, view: Boxes, pair: Pair = (0, 1), with_data: bool = True
) -> None:
    """The limits and the labels of the states, and with two or more of them, the data."""
    axes.set_xlim(*view.intervals()[pair[0]])
    axes.set_xlabel(system.structure.label(pair[0]), parse_math=False)
    if system.dimension == 1:
        return
    if with_data := with_data and len(data := system.logged_states()) > 0:
        stride = 1 + len(data) // (_MOST_DOTS + 1)
        label = "data" if stride == 1 else f"data, 1 row in {stride}"
        axes.plot(*data[::stride, pair].T, ".", color=DATA, markersize=2.5, alpha=0.6, label=label)
    axes.set_ylim(*view.intervals()[pair[1]])
    axes.set_ylabel(system.structure.label(pair[1]), parse_math=False)
    if system.dimension > 2:
        projected = ", with the points projected" * with_data
        axes.set_title(f"A slice through the centre{projected}", fontsize=10)


def flat(points: Array) -> Array:
    """The two coordinates to plot. Points of one state lie on the axis."""
    return np.asarray(np.c_[points, 0 * points].T[:2])


def visible(boxes: Boxes, through: Array | None = None) -> Boxes:
    """The largest boxes. With `through`, of those that meet the plane through that point."""
    if through is not None:
        boxes = boxes[((boxes.low <= through) & (through < boxes.high))[:, 2:].all(1)]
    return boxes[np.argsort(-boxes.radii[:, :2].prod(1))[:_MOST_BOXES]]


def corners(boxes: Boxes) -> Array:
    """Four points for each visible box, around its face in the first two axes."""
    boxes = visible(boxes)
    signs = np.zeros((4, max(boxes.dimension, 2)))
    signs[:, :2] = [(-1, -1), (1, -1), (1, 1), (-1, 1)]
    return np.asarray(boxes.centres[:, None] + signs[:, : boxes.dimension] * boxes.radii[:, None])


def outline_boxes(axes: Axes, shapes: Array, colour: str, label: str) -> None:
    """`shapes` come from `corners`. In one state, the boxes' ends are marked."""
    if shapes.shape[2] == 1:
        ends, across = np.unique(shapes), axes.get_xaxis_transform()
        axes.vlines(ends, 0, 1, transform=across, colors=colour, linewidths=0.5, label=label)
        axes.set_yticks([])
        return
    outlines = PolyCollection(list(shapes[..., :2]), facecolors="none", edgecolors=colour, lw=0.35)
    axes.add_collection(outlines)
    axes.fill([], [], facecolor="none", edgecolor=colour, label=label)
