"""Kernels' values: in plain floats, with the rounding that they claim, and far from the origin."""

import numpy as np
import pytest

from benchmarks.oracle import covariance, precise
from gpverify import kernels
from gpverify.arithmetic import FloatBall
from gpverify.arithmetic.float_ball import LIBRARY_ULPS
from gpverify.errors import InputError

LENGTHS = [0.8, 1.7]
RADIAL = {
    "matern 3/2": kernels.Matern(2, LENGTHS, 1.5),
    "matern 5/2": kernels.Matern(2, LENGTHS, 2.5),
    "rational quadratic": kernels.RationalQuadratic(2, LENGTHS, 0.6),
}
KERNELS = RADIAL | {
    "se": kernels.SquaredExponential(2, LENGTHS),
    "periodic": kernels.Periodic(2, 0.9, [3, 2]),
    "sum": kernels.Matern(2, LENGTHS) + kernels.Constant(1),
}
POINTS, SITES = np.random.default_rng(0).uniform(-1, 1, (2, 4, 2))


@pytest.fixture(autouse=True)
def active():
    with FloatBall.active():
        yield


def matrix(kernel, points, sites):
    return np.array([[covariance(kernel, x, y) for y in precise(sites)] for x in precise(points)])


def assert_holds(kernel, points, sites):
    values = kernel.sections(sites, FloatBall).values(points).transpose()
    assert np.all(abs(values.middle - matrix(kernel, points, sites)) <= values.radius)
    return values


@pytest.mark.parametrize("shift", [0, 1e9])
@pytest.mark.parametrize("name", KERNELS)
def test_values_are_as_accurate_wherever_the_origin_lies(name, shift):
    kernel, points, sites = KERNELS[name], POINTS + shift, SITES + shift
    expected = pytest.approx(matrix(kernel, points, sites).astype(float), abs=1e-13)
    jets = kernel.jets(points, sites, 0, FloatBall)[0]
    assert kernel(points, sites) == expected
    assert jets.middle == expected
    assert max(jets.radius.max(), assert_holds(kernel, points, sites).radius.max()) < 1e-12


@pytest.mark.parametrize("name", RADIAL)
def test_each_way_to_a_radial_value_agrees(name):
    kernel = RADIAL[name]
    expected = pytest.approx(matrix(kernel, POINTS[:1], SITES)[0].astype(float))
    assert kernel.toward(POINTS[0], SITES.T, kernel.roughness(2)[:, None]) == expected
    assert kernel.falloff(FloatBall.exact(SITES) - POINTS[0]).middle == expected


def test_a_polynomial_kernel_is_a_power_of_the_offset_inner_product():
    kernel = kernels.Polynomial(2, 3, offset=0.5, lengthscales=2, centre=1)
    assert kernel(POINTS, SITES) == pytest.approx(2 * (0.5 + (POINTS - 1) @ (SITES - 1).T / 4) ** 3)


def test_a_distance_that_overflows_leaves_no_covariance():
    assert RADIAL["matern 5/2"](POINTS + 1e200, SITES).tolist() == [[0] * 4] * 4


@pytest.mark.parametrize("name", RADIAL)
def test_values_hold_far_from_the_first_site(name):
    assert_holds(RADIAL[name], POINTS, np.vstack([[1e7, 3e7], SITES]))


def test_values_hold_where_a_heavy_tail_outlasts_the_floats():
    assert_holds(kernels.RationalQuadratic(1, 1, 1e-3), POINTS + 1e152, SITES)


def test_values_hold_when_many_small_squares_are_lost_in_the_distance():
    point = np.r_[1.5, np.full(2000, 1.4e-8)][None]
    assert_holds(kernels.RationalQuadratic(1, 1, 50), point, 0 * point)


@pytest.mark.parametrize("name", RADIAL)
def test_values_hold_if_numpy_errs_by_as_much_as_is_assumed(name, monkeypatch):
    exp = np.exp
    monkeypatch.setattr(np, "exp", lambda x: exp(x) * (1 + LIBRARY_ULPS * 2.0**-52))
    assert_holds(RADIAL[name], SITES[:1], SITES[:1])


@pytest.mark.parametrize(
    ("build", "cause"),
    [
        (lambda: kernels.Constant(0), "variance must be positive"),
        (lambda: kernels.Matern(1, [1, 0]), "lengthscales must be positive"),
        (lambda: kernels.Matern(1, 1, active_dims=[-1]), "positions from 0 up"),
        (lambda: kernels.Matern(1, 1, active_dims=[0.5]), "positions from 0 up"),
        (lambda: kernels.RationalQuadratic(1, 1, 1e-101), "at least 1e-100"),
        (lambda: kernels.Periodic(1, 1, 1, active_dims=[2]).roughness(2), "only 2"),
        (lambda: kernels.Sum([]), "1 to 64"),
        (lambda: kernels.Product([kernels.Sum([kernels.Constant(1)] * 40)] * 2), "1 to 64"),
    ],
)
def test_a_malformed_kernel_names_its_cause(build, cause):
    with pytest.raises(InputError, match=cause):
        build()
