import numpy as np
import pytest

from gpverify.arithmetic import Boxes
from gpverify.arithmetic.boxes import corner_signs
from gpverify.errors import InputError

UNIT = Boxes.from_intervals([(1, 3), (1, 3)], "a box")


@pytest.mark.parametrize(
    ("intervals", "cause"), [([(0, 1, 2)], "pairs"), ([(0, 1), (2, 2)], "empty: on axis 1")]
)
def test_a_box_needs_an_interior(intervals, cause):
    with pytest.raises(InputError, match=cause):
        Boxes.from_intervals(intervals, "a box")


def test_one_face_is_enough_to_leave_a_box():
    points = np.array([[1, 3], [np.nextafter(1, 0), 2], [2, np.nextafter(3, 4)]])
    assert UNIT.contains(points).tolist() == [True, False, False]


def test_intersections():
    others = Boxes(np.array([[2.0, 0.0], [0.0, 4.0]]), np.array([[5.0, 2.0], [2.0, 5.0]]))
    shared = UNIT.intersection(others)
    assert shared[:1].intervals() == ((2, 3), (1, 2))
    assert shared.has_points().tolist() == [True, False]


def test_scaling_keeps_the_centre():
    assert np.allclose(UNIT.scaled(2).intervals(), [(0, 4), (0, 4)])


def test_corners_are_limited():
    assert len(np.unique(corner_signs(3), axis=0)) == 8
    with pytest.raises(InputError, match="limited to 10"):
        corner_signs(11)
