"""The tree of bisections whose leaves cover a box.

As text, the nodes are listed level by level: "." for a leaf, or the hexadecimal digit of the axis
that the node is cut across. A node's lower half comes before its upper half.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from gpverify.arithmetic import Boxes
from gpverify.arrays import Indices
from gpverify.errors import InputError

LEAF = "."
MOST_NODES = 20_000_000
DEEPEST = 4096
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


def replay(text: str, root: Boxes) -> tuple[SplitTree, Boxes, Indices]:
    """The tree that `text` describes, with its leaves' boxes and nodes."""
    if len(text) > MOST_NODES:
        raise InputError(f"the split tree is past the limit of {MOST_NODES} nodes")
    if not set(text) <= {LEAF, *(f"{axis:x}" for axis in range(root.dimension))}:
        raise InputError("the split tree holds a symbol that is neither a leaf nor an axis")
    symbols = np.frombuffer(text.encode(), dtype=np.uint8)
    tree, boxes, nodes = SplitTree(), root, np.zeros(1, dtype=np.intp)
    leaves, leaf_nodes = [], []
    while len(nodes):
        if tree.size > len(text):
            raise InputError("the split tree ends before its boxes are all accounted for")
        if len(tree.cuts) > DEEPEST:
            raise InputError(f"the split tree is past the limit of {DEEPEST} levels")
        is_leaf = symbols[nodes] == ord(LEAF)
        leaves.append(boxes[is_leaf])
        leaf_nodes.append(nodes[is_leaf])
        axes = np.searchsorted(_SYMBOLS[:-1], symbols[nodes[~is_leaf]])
        boxes = boxes[~is_leaf].bisect(axes)
        tree, nodes = tree.split(nodes[~is_leaf], axes)
    if tree.size != len(text):
        raise InputError("the split tree goes on after its last box")
    return tree, Boxes.join(leaves), np.concatenate(leaf_nodes)
