"""Bounds on norms in the RKHS, against the norms of finite differences in 60 digits.

A functional is a list of (weight, point), and its squared norm is the kernel's quadratic form.
"""

import itertools

import numpy as np
import pytest

from benchmarks.oracle import covariance, mp, precise
from gpverify import kernels
from gpverify.arithmetic import ArbBall, Boxes, FloatBall, Monomials
from tests.kernels.examples import LENGTHS, RADIAL

KERNELS = RADIAL | {
    "periodic": kernels.Periodic(2, 0.9, 3),
    "linear": kernels.Linear(2, LENGTHS, [-0.1, -1]),
    "constant": kernels.Constant(2),
    "sum": kernels.SquaredExponential(2, LENGTHS) + kernels.Linear(3),
    "product": kernels.Periodic(2, 0.9, [3, 2]),
}
CENTRE, AXES, STEP = np.array([[0.25, -0.5]]), np.eye(2), mp.mpf(2) ** -30
each_kernel = pytest.mark.parametrize("name", KERNELS)


@pytest.fixture(autouse=True)
def active():
    with ArbBall.active():
        yield


def at(point, *directions):
    """The derivative along each of the directions in turn."""
    functional = [(1, precise(point))]
    for direction in directions:
        functional = [
            (sign * weight / (2 * STEP), point + precise(direction) * sign * STEP)
            for weight, point in functional
            for sign in (1, -1)
        ]
    return functional


def less(first, second):
    return first + [(-weight, point) for weight, point in second]


def inner(kernel, first, second):
    return mp.fsum(a * b * covariance(kernel, x, y) for a, x in first for b, y in second)


def norm(kernel, functional):
    return float(mp.sqrt(abs(inner(kernel, functional, functional))))


def assert_attained(bound, truth):
    assert truth - 1e-10 <= bound <= 1.05 * truth + 1e-10


@each_kernel
@pytest.mark.parametrize("axis", [0, 1])
@pytest.mark.parametrize("taken", [0, 1])
def test_each_row_is_what_is_left_along_a_short_edge(name, axis, taken):
    kernel, step, slope = KERNELS[name], AXES[axis] / 128, [AXES[axis]] * taken
    box, end = Boxes(CENTRE - step, CENTRE + step), CENTRE[0] + step
    if taken:
        rows = kernel.slope_growth(box, 2, FloatBall)[:, axis, 0].upper()
        remainder = kernel.gradient_remainder(box, 1, FloatBall)[axis, 0]
    else:
        rows = kernel.growth(box, 2, FloatBall)[:, 0].upper()
        remainder = kernel.remainder(box, 1, FloatBall)[0]
    whole = at(end, *slope)
    change = less(whole, at(CENTRE[0], *slope))
    has_tangent = not (taken and name == "matern 3/2")
    bend = less(change, at(CENTRE[0], *slope, step)) if has_tangent else change
    largest = max(norm(kernel, whole), norm(kernel, at(CENTRE[0] - step, *slope)))
    truths = largest, norm(kernel, change), norm(kernel, bend)
    for bound, truth in zip([*rows, remainder], [*truths, truths[-1]], strict=True):
        assert_attained(bound, truth)


@each_kernel
def test_the_largest_std_and_shift_are_attained(name):
    kernel, box = KERNELS[name], Boxes(CENTRE - AXES[0], CENTRE + AXES[0])
    assert_attained(kernel.largest_std(box, ArbBall), norm(kernel, at(box.high[0])))
    shift = less(at(CENTRE[0]), at(CENTRE[0] + AXES[0] / 128))
    assert_attained(kernel.largest_shift(box, AXES[0] / 128, ArbBall), norm(kernel, shift))


@each_kernel
def test_jets_and_their_covariances_are_inner_products(name):
    kernel, site = KERNELS[name], np.array([[1.0, 0.2]])
    orders = Monomials.up_to(2, 1 if name == "matern 3/2" else 2)
    terms = [at(CENTRE[0], *np.repeat(AXES, exponent, 0)) for exponent in orders.exponents]
    jets = kernel.jets(CENTRE, site, orders.degree, FloatBall).middle[:, 0, 0]
    expected = [float(inner(kernel, term, at(site[0]))) for term in terms]
    assert jets * orders.factorials == pytest.approx(expected, abs=1e-12)
    found = kernel.jet_covariance(CENTRE, orders.degree, FloatBall).middle[0]
    found = found * np.outer(orders.factorials, orders.factorials)
    for i, j in itertools.combinations_with_replacement(range(len(terms)), 2):
        expected = float(inner(kernel, terms[i], terms[j]))
        assert [found[i, j], found[j, i]] == pytest.approx([expected] * 2, rel=1e-7, abs=1e-7)


def test_a_draws_mean_slope_sums_its_mixed_derivatives_times_the_edges():
    kernel, edges = KERNELS["se"], np.diag([0.5, 3.0])
    means, stds = kernel.sample_slopes(Boxes(np.zeros((1, 2)), edges.sum(0)[None]))

    def std(*directions):
        orders = np.count_nonzero(directions, 0).tolist()
        variance = mp.diff(
            lambda *x: covariance(kernel, np.array(x), precise([0, 0])),
            (0, 0),
            [2 * each for each in orders],
        )
        return float(mp.sqrt(abs(variance))) * np.sum(directions, 1).prod()

    for axis, unit in enumerate(AXES):
        total = sum(std(unit, *edges[list(chosen)]) for chosen in [(), (0,), (1,), (0, 1)])
        assert [means.upper()[axis], stds.upper()[axis]] == pytest.approx([total, std(unit)])


def test_the_variance_beyond_a_degree_is_a_poisson_tail():
    box, mean = Boxes(-np.array([[0.8, 3.4]]), np.array([[0.8, 3.4]])), 1 + 4
    beyond = 1 - np.exp(-mean) * (1 + mean + mean**2 / 2)
    assert float(KERNELS["se"].variance_beyond(box, 3)) == pytest.approx(2 * beyond)
