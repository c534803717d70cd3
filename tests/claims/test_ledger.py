"""Trees and covers lose no part of their root, and make up only so much evidence."""

import itertools
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

import numpy as np
import pytest

from gpverify.arithmetic import Boxes
from gpverify.claims import cover as covers
from gpverify.claims import split_tree
from gpverify.claims.cover import Cover, Undecided, replayed
from gpverify.claims.split_tree import leaves_of
from gpverify.claims.workers import Workers, worker_count
from gpverify.errors import InputError
from tests.claims.by_hand import box, even_tree
from tests.claims.small_loops import ALONE

LINE, SQUARE = box((0, 1)), box((0, 1), (0, 1))


@dataclass
class Small:
    """Settles the boxes up to a volume, unless they hold the flaw, and keeps a record."""

    volume: float
    flaw: float = np.nan
    largest_batch: int = 300
    settled: list = field(default_factory=list)
    batches: list = field(default_factory=list)

    def undecided(self, boxes):
        sides = boxes.high - boxes.low
        fails = (sides.prod(1) > self.volume) | boxes.contains(np.array([[self.flaw]]))
        self.settled.append(boxes[~fails])
        self.batches.append(len(boxes))
        ranks = np.sin(1e3 * boxes.centres.sum(1))[fails]
        return Undecided(np.flatnonzero(fails), sides[fails], ranks, ranks)

    def implies(self, other):
        return self.volume <= other.volume


def corners(parts):
    return sorted(np.hstack([(whole := Boxes.join(list(parts))).low, whole.high]).tolist())


def read_plainly(text):
    """The leaves in the unit square, one node at a time, or None if the text is no tree."""
    queue, leaves = [[0.0, 0.0, 1.0, 1.0]], []
    for symbol in text:
        if not queue:
            return None
        lower = queue.pop(0)
        if symbol == ".":
            leaves.append(lower)
        else:
            upper, axis = list(lower), int(symbol)
            lower[2 + axis] = upper[axis] = (lower[axis] + lower[2 + axis]) / 2
            queue += [lower, upper]
    return None if queue else sorted(leaves)


def test_every_short_text_is_read_as_its_tree_or_refused():
    for length in range(8):
        for text in map("".join, itertools.product("01.", repeat=length)):
            if (leaves := read_plainly(text)) is None:
                with pytest.raises(InputError, match="split tree"):
                    leaves_of(text, SQUARE)
            else:
                assert corners(leaves_of(text, SQUARE)) == leaves


@pytest.mark.parametrize("text", ["2..", "x", "0. ", "\u00e9"])
def test_other_symbols_are_refused(text):
    assert "symbol" in replayed(Small(1), SQUARE, text, ALONE)


def test_a_tree_may_reach_its_limits_but_not_pass_them(monkeypatch):
    monkeypatch.setattr(split_tree, "MOST_NODES", 9)
    monkeypatch.setattr(split_tree, "DEEPEST", 3)
    assert replayed(Small(1), LINE, "0000.....", ALONE) is None
    assert "9 nodes" in replayed(Small(1), LINE, "00000......", ALONE)
    assert "3 levels" in replayed(Small(1), LINE, "00.0.0...", ALONE)


def test_each_portion_of_a_tree_is_bounded(monkeypatch):
    monkeypatch.setattr(split_tree, "_PORTION", 500)
    text, condition = even_tree(10, 2), Small(1)
    assert max(map(len, leaves_of(text, SQUARE))) <= 512
    assert replayed(condition, SQUARE, text, ALONE) is None
    assert corners(condition.settled) == read_plainly(text)
    for flaw in (0.01, 0.99):
        assert replayed(Small(1, flaw), SQUARE, text, ALONE) == pytest.approx([flaw] * 2, abs=0.05)


@pytest.mark.parametrize(("share", "least_children"), [(1, 0), (600, 0), (300, 8)])
def test_the_settled_and_the_pending_boxes_always_tile_the_root(share, least_children):
    cover = Cover(condition := Small(2**-11), SQUARE)
    for _ in range(40):
        cover.refine(ALONE, share, least_children)
        assert corners(condition.settled + cover.pending) == read_plainly(cover.tree.text())
        if cover.is_complete:
            break
    assert cover.is_complete
    assert cover.bounded == sum(condition.batches)
    assert max(condition.batches) <= condition.largest_batch
    assert (cover.bounded == 2**12 - 1) == (least_children == 0)


@pytest.mark.parametrize(("depth", "needed", "holds"), [(0, 3, True), (0, 6, False), (7, 9, False)])
def test_missing_levels_are_made_up_only_for_a_tiny_tree(depth, needed, holds):
    assert (replayed(Small(2.0**-needed), LINE, even_tree(depth), ALONE) is None) == holds


def test_a_few_leaves_that_fail_are_split_within_the_spare_boxes(monkeypatch):
    def with_coarse_leaves(count):
        return "0" * 255 + "." * count + "0" * (256 - count) + ".." * (256 - count)

    condition = Small(2**-9)
    assert replayed(condition, LINE, with_coarse_leaves(80), ALONE) is None
    monkeypatch.setattr(covers, "_MOST_SPARE", 100)
    assert replayed(condition, LINE, with_coarse_leaves(40), ALONE) is None
    assert replayed(condition, LINE, with_coarse_leaves(80), ALONE) is not None


def test_a_cover_goes_on_only_with_a_weaker_condition():
    cover = Cover(Small(0.5), LINE)
    cover.weaken(Small(1))
    with pytest.raises(ValueError, match="weaker"):
        cover.weaken(Small(0.5))


def test_answers_keep_their_order_whoever_gives_them():
    class Forgetful:
        def answers(self, function, tasks, _count):
            return {2: function(tasks[2])}

    with ThreadPoolExecutor(2) as pool:
        for threads, remote in itertools.product([None, pool], [None, Forgetful()]):
            assert Workers(2, threads, remote).map(abs, [-1, -2, -3, -4]) == [1, 2, 3, 4]


@pytest.mark.parametrize("count", [0, 1.5])
def test_workers_are_counted_in_whole_numbers(count):
    with pytest.raises(InputError, match="workers"):
        worker_count(count)
