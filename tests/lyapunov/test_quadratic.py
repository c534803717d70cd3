"""A quadratic's matrix, and its sublevel sets, against closed forms."""

import math

import numpy as np
import pytest

from gpverify.arithmetic import Boxes
from gpverify.errors import InputError
from gpverify.lyapunov import Quadratic

# The inverse is [[1, -1], [-1, 4]], so V <= 1 reaches 1 and 2 from the centre, but for rounding.
TILTED = Quadratic(np.array([[4, 1], [1, 1]]) / 3, [5, -7])
UPRIGHT = Quadratic(np.diag([1, 0.25]), [5, -7])


def box(*intervals):
    return Boxes.from_intervals(intervals, "box")


@pytest.mark.parametrize(
    ("matrix", "cause"),
    [
        (np.eye(2, 3), "square"),
        (np.eye(17), "at most 16"),
        ([[1, 1e-6], [0, 1]], "symmetric"),
        ([[1, 1], [1, 1]], "positive definite"),
    ],
)
def test_a_bad_matrix_is_refused(matrix, cause):
    with pytest.raises(InputError, match=cause):
        Quadratic(matrix)


def test_slight_asymmetry_is_averaged_out():
    matrix = Quadratic([[1, 0.5 + 2**-40], [0.5 - 2**-40, 1]]).matrix
    assert matrix == ((1, 0.5), (0.5, 1))


def test_a_sublevel_set_may_touch_the_faces_but_not_cross_one():
    ends = np.array([[4.0, 6], [-9, -5]])
    assert UPRIGHT.lies_within(1, box(*ends))
    for axis, side in np.ndindex(2, 2):
        tighter = ends.copy()
        tighter[axis, side] = np.nextafter(ends[axis, side], ends[axis].mean())
        assert not UPRIGHT.lies_within(1, box(*tighter))


def test_a_box_far_from_the_centre_holds_no_sublevel_set():
    assert not UPRIGHT.lies_within(1, box((10, 20), (-9, -5)))


def test_the_extent_is_the_least_box():
    extent = TILTED.extent(4)
    assert TILTED.lies_within(4, extent)
    assert np.array(extent.intervals()) == pytest.approx(np.array([[3, 7], [-11, -3]]))


def test_the_outermost_points_are_just_inside_and_reach_the_faces():
    points = TILTED.outermost(4)
    assert np.all(TILTED(points) < 4 - 1e-12)
    assert np.r_[points.min(0), points.max(0)] == pytest.approx([3, -11, 7, -3])


def test_the_volume_is_that_of_an_ellipsoid():
    assert Quadratic(np.diag([1, 4, 9])).volume(4) == pytest.approx(4 / 3 * math.pi * 2 * 1 * 2 / 3)


def test_the_least_eigenvalue_has_three_digits():
    assert Quadratic([[2, 0.7654], [0.7654, 2]]).least_eigenvalue == 1.23


@pytest.mark.parametrize("guess", [-1, 0, 1.3])
def test_a_wrong_eigenvalue_gives_way_to_the_trace(monkeypatch, guess):
    monkeypatch.setattr(np.linalg, "eigvalsh", lambda matrix: [guess])
    assert Quadratic(np.diag([1, 2])).least_eigenvalue == 0.666
