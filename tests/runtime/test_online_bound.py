"""The online GP's error bound, with readings, kernels and sums as bad as it allows them to be."""

import numpy as np
import pytest
from scipy.linalg.blas import dsymv

from benchmarks.oracle import mp
from gpverify.errors import InputError
from gpverify.kernels import SquaredExponential
from gpverify.runtime import online_gp
from gpverify.runtime.online_gp import KERNEL_ERROR, OnlineGP

KERNEL = SquaredExponential(1, 1)


def filled(sites, noise=0.1):
    model = OnlineGP(KERNEL, 1, noise)
    for site in sites:
        model.add([site], site)
    return model


def test_without_rows_the_width_is_the_priors_rounded_up():
    for variance in range(2, 12):
        width = OnlineGP(SquaredExponential(variance, 1), 1, 1).estimate(np.zeros(1), 3, 0).width
        assert 3 * mp.sqrt(variance) <= width <= 3.000001 * mp.sqrt(variance)


def test_the_width_is_the_worst_case_for_the_posteriors_weights():
    sites, point = np.array([[-0.4], [0.5], [3]]), np.zeros((1, 1))
    gram, sections = KERNEL(sites, sites), KERNEL(sites, point)[:, 0]
    weights = np.linalg.solve(gram + 0.01 * np.eye(3), sections)
    worst = 3 * np.sqrt(1 + weights @ (gram @ weights - 2 * sections)) + 0.2 * abs(weights).sum()
    model = filled(sites[:, 0])
    assert model.estimate(point[0], 3, 0.2) == pytest.approx((weights @ sites[:, 0], worst))
    assert model.predict([0])[1] == pytest.approx(np.sqrt(1 - weights @ sections))


@pytest.mark.parametrize(("distance", "error"), [(1e-9, 0), (0.1, 0.2)])
def test_the_newest_row_alone_gives_its_worst_case(distance, error):
    worst = 3 * mp.sqrt(-2 * mp.expm1(-(mp.mpf(distance) ** 2) / 2)) + error
    width = filled([0], noise=1e3).estimate(np.array([distance]), 3, error).width
    assert worst <= width <= worst + 1e-6


@pytest.mark.parametrize("rows", [4, 40])
def test_the_width_holds_if_the_kernel_and_blas_err_as_far_as_they_may(rows, monkeypatch):
    """The rows with a weight lie at the point, so the norm is 1 minus the sum of the weights."""
    model = filled([0] * rows + [99])
    signs = np.zeros(len(model._gram))
    signs[:rows] = (-1) ** np.arange(rows)
    weights = 4 * signs
    weights[0] += 1 - 2.0**-10
    model._gram -= KERNEL_ERROR * np.outer(signs, signs)
    model._whitened = lambda _: (abs(signs) + KERNEL_ERROR * signs, None)
    model._factor.solved = lambda _: weights

    def rounded(scale, matrix, vector):
        return dsymv(scale, matrix, vector) - signs * rows * 2.0**-53 * (abs(matrix) @ abs(vector))

    monkeypatch.setattr(online_gp, "dsymv", rounded)
    assert 2.0**-10 <= model.estimate(np.zeros(1), 1, 0).width <= 1.01 * 2.0**-10


def test_rows_beyond_the_ends_and_the_limit_are_refused(monkeypatch):
    monkeypatch.setattr(online_gp, "MOST_ROWS", 2)
    with pytest.raises(InputError, match="at most 2 rows"):
        filled([0, 1, 2])
    with pytest.raises(InputError, match="the row"):
        filled([0, 1]).remove(2)
    with pytest.raises(InputError, match="no row to remove"):
        filled([]).remove()


@pytest.mark.parametrize("noise", [1e-200, 1e151])
def test_a_noise_level_whose_square_nears_the_ends_of_floats_is_refused(noise):
    with pytest.raises(InputError, match="noise_std"):
        filled([], noise)


def test_replacing_rows_takes_no_more_storage():
    model = filled([0, 1])
    held = model._gram.shape
    for site in 2, 3, 4:
        model.remove()
        model.add([site], 0)
    assert model._gram.shape == held
