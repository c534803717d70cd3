"""The tree of bisections whose leaves cover a box.

As text, the nodes are listed level by level: "." for a leaf, or the hexadecimal digit of the axis
that the node is cut across. A node's lower half comes before its upper half.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from gpverify.arithmetic import Boxes
from gpverify.arrays import Indices
from gpverify.errors import InputError

LEAF = "."
MOST_NODES = 20_000_000
DEEPEST = 4096
_STRIDE, _PORTION = 256, 2**22  # nodes in a step of the walk; leaves times axes in a portion
_SYMBOLS = np.frombuffer(b"0123456789abcdef.", dtype=np.uint8)  # the leaf is at index -1


@dataclass(frozen=True)
class SplitTree:
    """Nodes are numbered as they are made. Each entry of `cuts` is some nodes and their axes."""

    size: int = 1
    cuts: tuple[tuple[Indices, Indices], ...] = ()

    def split(self, nodes: Indices, axes: Indices) -> tuple[SplitTree, Indices]:
        """The larger tree, and the new nodes in the order of `Boxes.bisect`."""
        grown = SplitTree(self.size + 2 * len(nodes), (*self.cuts, (nodes, axes)))
        return grown, np.arange(self.size, grown.size)

    def text(self) -> str:
        axis_of, first_child = np.full(self.size, -1), np.zeros(self.size, dtype=np.intp)
        made = 1
        for nodes, axes in self.cuts:
            axis_of[nodes], first_child[nodes] = axes, made + 2 * np.arange(len(nodes))
            made += 2 * len(nodes)
        level, levels = np.zeros(1, dtype=np.intp), []
        while len(level):
            levels.append(axis_of[level])
            level = (first_child[level[levels[-1] >= 0], None] + np.arange(2)).ravel()
        return bytes(_SYMBOLS[np.concatenate(levels)]).decode()


def leaves_of(text: str, root: Boxes) -> Iterator[Boxes]:
    """The leaves' boxes, in portions. A faulty text is refused at once."""
    return _walked(root, *_parsed(text, root.dimension))


def _walked(root: Boxes, axes: Indices, first_child: Indices) -> Iterator[Boxes]:
    """Depth first, so that few boxes are held at a time."""
    waiting, found, count = [(root, np.zeros(1, dtype=np.intp))], [], 0
    while waiting:
        boxes, nodes = waiting.pop()
        is_cut = axes[nodes] >= 0
        found.append(boxes[~is_cut])
        count += len(found[-1])
        halves = boxes[is_cut].bisect(axes[nodes[is_cut]])
        children = (first_child[nodes[is_cut], None] + np.arange(2)).ravel()
        for part in (slice(_STRIDE, None), slice(_STRIDE)):
            if len(children[part]):
                waiting.append((halves[part], children[part]))
        if count * root.dimension >= _PORTION or not waiting:
            portion, found, count = Boxes.join(found), [], 0
            yield portion


def _parsed(text: str, dimension: int) -> tuple[Indices, Indices]:
    """Each node's axis, or -1 for a leaf, and the place of a cut node's lower half."""
    if len(text) > MOST_NODES:
        raise InputError(f"the split tree is past the limit of {MOST_NODES} nodes")
    if not set(text) <= {LEAF, *(f"{axis:x}" for axis in range(dimension))}:
        raise InputError("the split tree holds a symbol that is neither a leaf nor an axis")
    axis_of = np.full(128, -1, dtype=np.int8)
    axis_of[_SYMBOLS[:-1]] = range(16)
    axes = axis_of[np.frombuffer(text.encode(), dtype=np.uint8)]
    first_child = 2 * np.cumsum(axes >= 0, dtype=np.int32) - 1
    end = 1  # of the levels so far
    for _ in range(DEEPEST + 1):
        if end > len(text):
            raise InputError("the split tree ends before its boxes are all accounted for")
        if (following := first_child[end - 1] + 2) == end:
            break
        end = following
    else:
        raise InputError(f"the split tree is past the limit of {DEEPEST} levels")
    if end != len(text):
        raise InputError("the split tree goes on after its last box")
    return axes.astype(np.intp), first_child.astype(np.intp)
