import itertools

import numpy as np
import pytest

import gpverify as gv
from benchmarks.models import Problem
from gpverify import bounds

KERNEL = gv.kernels.SquaredExponential(1, 0.4)


def gain(kernel, points, noise):
    return np.linalg.slogdet(np.eye(len(points)) + kernel(points, points) / noise**2)[1] / 2


def test_the_realised_gain_is_just_above_the_determinants():
    inputs = np.random.default_rng(0).normal(size=(50, 1))
    realised = bounds.realised_information_gain(gv.GP(inputs, inputs, KERNEL, 0.01)).item()
    assert 0 < realised - gain(KERNEL, inputs, 0.01) < 1e-6


@pytest.mark.parametrize("count", [1, 2, 4])
@pytest.mark.parametrize("noise", [1e-3, 0.3, 3])
def test_the_best_design_on_a_grid_lies_between_the_bounds(count, noise):
    designs = itertools.combinations_with_replacement(np.linspace(0, 1, 13), count)
    best = max(gain(KERNEL, np.array(design)[:, None], noise) for design in designs)
    found = bounds.information_gain(KERNEL, [(0, 1)], count, noise)
    assert 0.9 * best <= found.lower <= gain(KERNEL, found.points, noise)
    assert best <= found.upper


@pytest.mark.parametrize("name", ["pendulum-30", "pendulum-100", "vanderpol-200", "vanderpol-1000"])
def test_the_bounds_are_within_a_fifth_of_each_other(name):
    problem = Problem.read(name)
    fields, gp = problem.fields, problem.system().gp
    for output, realised in zip(gp.outputs, bounds.realised_information_gain(gp), strict=True):
        found = bounds.information_gain(
            output.kernel, fields["domain"], len(output.inputs), fields["noise_std"]
        )
        assert realised < found.lower <= found.upper <= 1.2 * found.lower


def test_one_exact_neighbour_bounds_the_variance():
    gp = gv.GP([-0.1, 0.5, 1], [0, 0, 0], KERNEL, 0)
    assert bounds.variance_near_data(gp, [0.2]).item() == pytest.approx(0.4302, abs=1e-4)
    assert gp.std([0.2]).item() ** 2 == pytest.approx(0.1149, abs=1e-4)


def test_many_noisy_neighbours_bound_the_variance():
    random = np.random.default_rng(0)
    inputs, points = random.uniform(0, 1, (400, 2)), random.uniform(-0.5, 1.5, (50, 2))
    gp = gv.GP(inputs, inputs, gv.kernels.SquaredExponential(2, [0.5, 3]), 0.5).with_known(
        [1, 1], [0, 0]
    )
    assert (gp.std(points) ** 2 <= bounds.variance_near_data(gp, points)).all()
    assert bounds.variance_near_data(gp, [0.5, 0.5]).max() < 0.05


def test_the_learning_rate_holds_at_a_corner_and_falls_as_stated():
    rates = [bounds.learning_rate(KERNEL, [(0, 1)], count, 0.3, 0.01) for count in (300, 1e9, 1e12)]
    assert rates[1] / rates[2] == pytest.approx(1000 ** (2 / 3), rel=0.15)
    for seed in range(10):
        inputs = np.random.default_rng(seed).uniform(0, 1, 300)
        assert gv.GP(inputs, inputs, KERNEL, 0.3).std([0]).item() ** 2 < rates[0] < 0.1
