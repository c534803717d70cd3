"""The ledger of a proof by subdivision.

Its invariant: the condition holds at every point of the root box that is in no pending box. A box
leaves only when the condition's own bound settles it, or for its two halves. So whoever drives
the ledger can cost time, but not truth. Each change is one assignment, which makes Ctrl-C safe.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Generic, NamedTuple, Protocol, Self, TypeVar

import numpy as np

from gpverify.arithmetic import Boxes
from gpverify.arrays import Array, Indices
from gpverify.claims.split_tree import SplitTree, leaves_of
from gpverify.claims.workers import Workers
from gpverify.errors import InputError

_BATCH = 256
_MOST_SPARE = 2**13  # boxes that a check adds to one portion of the leaves
SHARE = 1024  # boxes that a worker bounds at once


class Undecided(NamedTuple):
    """The boxes of a batch that a condition could not settle, with hints about each."""

    positions: Indices
    scores: Array  # (boxes, axes): how much a cut across each axis should help
    ranks: Array  # boxes of low rank are refined first
    risks: Array  # an estimate of the bounded quantity at the centre; above zero is suspicious


class Condition(Protocol):
    """A statement about each point of a box."""

    @property
    def largest_batch(self) -> int: ...

    def undecided(self, boxes: Boxes) -> Undecided:
        """Every box that is not listed is proved to satisfy the condition."""


class Comparable(Condition, Protocol):
    def implies(self, other: Self) -> bool:
        """Whether `other` holds at each point where this does."""


Checked = TypeVar("Checked", bound=Condition)
Weakened = TypeVar("Weakened", bound=Comparable)


class _Batch(NamedTuple):
    rank: float
    boxes: Boxes
    nodes: Indices


@dataclass(frozen=True)
class _State:
    pending: list[_Batch]
    tree: SplitTree
    bounded: int


class Cover(Generic[Checked]):
    """Starts with `root` pending. The tree has a text only if that is a single box."""

    def __init__(self, condition: Checked, root: Boxes) -> None:
        self._condition, self._root = condition, root
        pending = _batches(root, np.arange(len(root)), np.full(len(root), -np.inf))
        self._state = _State(pending, SplitTree(len(root)), 0)

    @property
    def condition(self) -> Checked:
        return self._condition

    @property
    def root(self) -> Boxes:
        return self._root

    @property
    def tree(self) -> SplitTree:
        return self._state.tree

    @property
    def bounded(self) -> int:
        """How many boxes have been bounded so far."""
        return self._state.bounded

    @property
    def pending(self) -> list[Boxes]:
        return [batch.boxes for batch in self._state.pending]

    @property
    def is_complete(self) -> bool:
        return not self._state.pending

    @property
    def lowest_rank(self) -> float:
        return min((batch.rank for batch in self._state.pending), default=np.inf)

    def share_of(self, workers: Workers) -> int:
        """Boxes for each worker in a round. A long proof takes long rounds, which idle less."""
        rounds = 8 if workers.remote is None else 1  # in which to go over as many boxes again
        return SHARE * min(1 + self._state.tree.size // (rounds * SHARE * workers.count), 16)

    def weaken(self: Cover[Weakened], condition: Weakened) -> None:
        """Go on with a condition that the present one implies."""
        if not self._condition.implies(condition):
            raise ValueError("a cover can only go on with a weaker condition")
        self._condition = condition

    def refine(self, workers: Workers, share: int, least_children: int = 0) -> tuple[Boxes, Array]:
        """Bound the lowest-ranked boxes, about `share` for each worker, and halve those that fail.

        Halving repeats until there are `least_children`, since small batches waste time.
        Returns the boxes that failed, and their risks.
        """
        state = self._state
        sizes = np.cumsum([len(batch.nodes) for batch in state.pending])
        taken = int(np.searchsorted(sizes, share * workers.count)) + 1
        boxes = Boxes.join([batch.boxes for batch in state.pending[:taken]])
        nodes = np.concatenate([batch.nodes for batch in state.pending[:taken]])
        wanted = min(workers.count, 1 + len(nodes) // _BATCH)
        largest = min(self._condition.largest_batch, SHARE + _BATCH)
        count = min(wanted * math.ceil(len(nodes) / (wanted * largest)), len(nodes))
        parts = np.array_split(np.arange(len(nodes)), count)
        answers = workers.map(self._condition.undecided, [boxes[part] for part in parts])
        failed = np.concatenate([part[a.positions] for part, a in zip(parts, answers, strict=True)])
        _, scores, ranks, risks = (np.concatenate(field) for field in zip(*answers, strict=True))

        tree, children, child_nodes = state.tree, boxes[failed], nodes[failed]
        while len(children) and (tree is state.tree or len(children) < least_children):
            axes = scores.argmax(1)
            scores[np.arange(len(axes)), axes] /= 3
            tree, child_nodes = tree.split(child_nodes, axes)
            children, scores, ranks = children.bisect(axes), scores.repeat(2, 0), ranks.repeat(2)
        pending = state.pending[taken:] + _batches(children, child_nodes, ranks)
        pending.sort(key=lambda batch: batch.rank)
        self._state = _State(pending, tree, state.bounded + len(nodes))
        return boxes[failed], risks


def replayed(
    condition: Condition, root: Boxes, splits: str, workers: Workers
) -> Array | str | None:
    """None if the tree's leaves prove the condition. Else a suspect point, or the tree's fault.

    Half as many boxes again may be spent on leaves that fail.
    """
    try:
        portions = leaves_of(splits, root)
    except InputError as error:
        return str(error)
    spare = 0
    for leaves in portions:
        cover, spare = Cover(condition, leaves), max(spare, len(leaves) // 2 + 16)
        while not cover.is_complete:
            share = min(cover.share_of(workers), SHARE + cover.bounded)
            failed, risks = cover.refine(workers, share)
            is_spent = cover.bounded > len(leaves) + spare
            if len(failed) and (is_spent or cover.tree.size > len(leaves) + _MOST_SPARE):
                return np.asarray(failed.centres[risks.argmax()])
    return None


def _batches(boxes: Boxes, nodes: Indices, ranks: Array) -> list[_Batch]:
    order = np.argsort(ranks, kind="stable")
    groups = [order[start : start + _BATCH] for start in range(0, len(order), _BATCH)]
    return [_Batch(float(ranks[group[0]]), boxes[group], nodes[group]) for group in groups]
