import numpy as np
import pytest
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF

import gpverify as gv

KERNEL = gv.kernels.SquaredExponential(2, [1, 0.5])
X = np.random.default_rng(0).normal(size=(20, 2))
Y = np.sin(X)


def test_predictions_match_scikit_learn():
    peer = GaussianProcessRegressor(2 * RBF([1, 0.5]), alpha=0.01, optimizer=None).fit(X, Y)
    ours = gv.GP(X, Y, [KERNEL, KERNEL], 0.1).predict(X + 0.3)
    np.testing.assert_allclose(ours, peer.predict(X + 0.3, return_std=True), atol=1e-10)


def test_noise_may_differ_from_row_to_row_and_the_prior_mean_may_slope():
    noise, slopes = np.linspace(0.05, 0.5, 20), np.array([[1, 2], [3, 4]])
    peer = GaussianProcessRegressor(2 * RBF([1, 0.5]), alpha=noise**2, optimizer=None).fit(
        X, Y - X @ slopes.T - 7
    )
    ours = gv.GP(X, Y, KERNEL, noise, prior_mean=7, prior_slopes=slopes).mean(3 * X)
    np.testing.assert_allclose(ours, peer.predict(3 * X) + 3 * X @ slopes.T + 7, atol=1e-10)


def test_a_flat_list_is_one_point_or_one_column():
    assert gv.GP(X, Y, KERNEL, 0.1).predict([0, 1])[0].shape == (1, 2)
    line = gv.GP([0, 1, 2], [0, 1, 0], gv.kernels.SquaredExponential(1, 1), 0.1)
    assert line.predict([0, 1])[1].shape == (2, 1)


def test_later_changes_to_the_data_do_not_reach_the_model():
    inputs = X.copy()
    gp = gv.GP(inputs, Y, KERNEL, 0.1)
    before = gp.mean(X)
    inputs += 1
    np.testing.assert_array_equal(gp.mean(X), before)


def with_nan(array):
    return np.where(np.arange(len(array))[:, None] == 3, np.nan, array)


def system(**changes):
    arguments = {"targets": "next", "domain": [(-1, 1), (-1, 1)]} | changes
    return gv.System(gv.GP(X, Y, KERNEL, 0.1), **arguments)


@pytest.mark.parametrize(
    ("build", "cause"),
    [
        (lambda: gv.GP(with_nan(X), Y, KERNEL, 0.1), r"X\[3, 0\] is NaN"),
        (lambda: gv.GP(X, with_nan(Y), KERNEL, 0.1), r"Y\[3, 0\] is NaN"),
        (lambda: gv.GP(X, Y[1:], KERNEL, 0.1), "same number of rows"),
        (lambda: gv.GP(X, Y, [KERNEL], 0.1), "2 columns, but there are 1 kernels"),
        (lambda: gv.GP(np.c_[X, X], Y, KERNEL, 0.1), "lengthscales has 2 entries"),
        (lambda: gv.GP(X, Y, KERNEL, -0.1), "noise_std must not be negative"),
        (lambda: gv.GP(X, Y, RBF(), 0.1), "gpverify.kernels"),
        (lambda: gv.GP(X * 1j, Y, KERNEL, 0.1), "real numbers"),
        (lambda: gv.GP([], [], KERNEL, 0.1), "shape"),
        (lambda: gv.GP(np.zeros((5, 17)), np.zeros(5), KERNEL, 0.1), "limit is 16"),
        (lambda: gv.GP([[0, 0], [0, 0], [1, 1]], [0, 0.1, 0.5], KERNEL, 0), "rows 0 and 1.*noise"),
        (lambda: gv.GP(X * 1e-9, Y, KERNEL, 0), "singular.*noise_std"),
        (lambda: gv.kernels.SquaredExponential(1, [1, 0]), "positive"),
        (lambda: gv.kernels.SquaredExponential(np.inf, 1), "infinite"),
        (lambda: gv.lyapunov.Quadratic([[1, 2], [2, 1]]), "positive definite"),
        (lambda: gv.lyapunov.Quadratic([[1, 0.5], [0, 1]]), "symmetric"),
        (lambda: gv.lyapunov.Quadratic(np.eye(2), [0, 0, 0]), "centre"),
        (lambda: gv.bounds.Band(-1), "beta must not be negative"),
        (lambda: gv.bounds.Band(np.nan), "beta is NaN"),
        (lambda: system(domain=[(-1, 1), (1, 1)]), "domain is empty: on axis 1"),
        (lambda: system(domain=[(-1, 1)]), "2 .low, high. pairs"),
        (lambda: system(targets="velocity"), "targets must be one of"),
        (lambda: system(states=["a", "b\nProved:"]), "one line"),
        (lambda: gv.System(gv.GP(X, Y[:, 0], KERNEL, 0.1), targets="next", domain=[]), "1 outputs"),
    ],
)
def test_bad_input_names_its_cause(build, cause):
    with pytest.raises(gv.errors.InputError, match=cause):
        build()


def test_a_saved_model_comes_back_bit_for_bit(tmp_path):
    original = system(states=["angle", "rate"])
    original.save(tmp_path / "model.json")
    assert gv.System.load(tmp_path / "model.json").stored() == original.stored()
