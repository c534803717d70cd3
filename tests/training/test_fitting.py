import numpy as np
import pytest

import gpverify as gv

RANDOM = np.random.default_rng(0)
X = RANDOM.uniform(-2, 2, (300, 2))
TRUTH = np.c_[X[:, 1], -np.sin(2 * X[:, 0]) - X[:, 1]]
Y = TRUTH + RANDOM.normal(0, [0.01, 0.05], X.shape)


@pytest.fixture(scope="module")
def fitted():
    return gv.fit(X, Y)


def test_the_function_and_the_noise_are_recovered(fitted):
    assert abs(fitted.mean(X) - TRUTH).max() < 0.06
    noises = [np.sqrt(output.noise_variances[0]) for output in fitted.outputs]
    assert noises == pytest.approx([0.01, 0.05], rel=0.15)
    assert fitted.origin.tuned_on_data
    assert (
        gv.certify(
            gv.System(fitted, targets="derivative", domain=[(-2, 2)] * 2), lyapunov="linearisation"
        ).verdict
        == "proved"
    )


def test_units_do_not_matter(fitted):
    units = np.array([1e-5, 1e4])
    rescaled = gv.fit(X * units + [0, 1e6], Y / units)
    np.testing.assert_allclose(
        rescaled.mean(X * units + [0, 1e6]) * units, fitted.mean(X), atol=2e-3
    )


def test_noise_free_data_can_be_certified():
    system = gv.System(
        gv.fit(X[:120], X[:120] + 0.1 * TRUTH[:120]), targets="next", domain=[(-2, 2)] * 2
    )
    assert gv.certify(system, lyapunov="linearisation").certificate.equilibrium == pytest.approx(
        [0, 0], abs=0.01
    )


def test_a_given_noise_and_mean_are_kept():
    (output,) = gv.fit(X[:50], Y[:50, 0], noise_std=0.02, prior_mean=0).outputs
    assert (output.noise_variances[0], output.prior_mean) == (0.02**2, 0)


def test_bad_data_are_refused_before_training():
    with pytest.raises(ValueError, match="NaN"):
        gv.fit(X, Y * np.nan)


def test_many_rows_hold_out_the_first_by_default():
    random = np.random.default_rng(0)
    inputs = random.uniform(-2, 2, 12_000)
    targets = np.sin(inputs) + random.normal(0, 0.02, len(inputs))
    gp = gv.fit(inputs, targets, restarts=1)
    assert (gp.origin.held_out_rows, gp.origin.tuned_on_data) == (1500, False)
    assert len(gp.outputs[0].inputs) == 10_500
    assert gp.mean(inputs)[:, 0] == pytest.approx(np.sin(inputs), abs=0.005)
    with pytest.raises(gv.errors.InputError, match="holdout=0"):
        gv.fit(np.sort(inputs), targets)
