"""Unions of cells, against a comparison with each cell."""

import numpy as np
import pytest

import gpverify as gv
from gpverify.arithmetic import Boxes
from gpverify.claims.support import Cells, Support


@pytest.mark.parametrize("seed", range(4))
def test_boxes_that_end_on_faces_are_placed_rightly(seed):
    random = np.random.default_rng(seed)
    inside = random.random((8, 8)) < 0.2 + 0.25 * seed
    support = Support(Boxes.from_intervals([(0, 8)] * 2, "box", 2), Cells.of(inside))
    low = random.integers(-3, 18, (500, 2)) / 2
    boxes = Boxes(low, low + random.integers(0, 4, low.shape) / 2)
    corners = np.argwhere(np.ones((16, 16))) - 4
    touches = ((corners <= boxes.high[:, None]) & (boxes.low[:, None] <= corners + 1)).all(2)
    is_inside = np.pad(inside, 4).ravel()
    assert (support.misses(boxes) == ~(touches & is_inside).any(1)).all()
    assert (support.surrounds(boxes) == ~(touches & ~is_inside).any(1)).all()


@pytest.mark.parametrize(
    ("counts", "runs"), [((2, 2), (1, 2)), ((2,), (3, -1)), ((9999,) * 3, (0,))]
)
def test_malformed_grids_are_refused(counts, runs):
    with pytest.raises(gv.errors.InputError, match="grid"):
        Cells(counts, runs)
