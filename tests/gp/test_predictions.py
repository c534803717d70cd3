"""Plain-float predictions against 60-digit values, and models that gain rows or are stored."""

from fractions import Fraction
from functools import partial

import numpy as np
import pytest

from benchmarks.oracle import ExactOutput
from gpverify.gp import GP, Origin, Posterior
from gpverify.gp.large import LargePosterior
from gpverify.gp.model import with_planned
from gpverify.gp.posterior import Approximation
from gpverify.gp.spans import FeatureSpan, SiteSpan
from gpverify.gp.stored import StoredGP
from gpverify.kernels import SquaredExponential

KERNEL = SquaredExponential(2, 0.8)
X, Y = np.array([-0.9, -0.4, 0.1, 0.3, 1.0]), np.array([0.5, -0.2, 0.7, 1.1, 0.2])
PARTS = X, Y, KERNEL, [0.02, 0.05, 0.01, 0.2, 0.03], 0.3, 0.2
POINTS = np.array([[-1.5], [-0.9], [0.0], [0.7]])
MODELS = {
    "dense": lambda: Posterior(*PARTS),
    "sparse": lambda: Posterior(*PARTS, approximation=Approximation(np.outer([1, 3], X), 0.05)),
    "features": lambda: LargePosterior(
        *PARTS, span=FeatureSpan((0.0,), tuple((power,) for power in range(16)))
    ),
    "sites": lambda: LargePosterior(*PARTS, span=SiteSpan(tuple(range(5)))),
}


@pytest.mark.parametrize("name", MODELS)
def test_predictions_are_those_of_the_data(name):
    exact = ExactOutput(posterior := MODELS[name]())
    assert posterior.mean(POINTS) == pytest.approx(
        [float(exact.solved_mean(x)) for x in POINTS], 1e-4
    )
    assert posterior.std(POINTS) == pytest.approx([float(exact.std(x)) for x in POINTS], 1e-4)


@pytest.mark.parametrize("name", ["dense", "features", "sites"])
def test_row_weights_and_whitened_sections_are_those_of_a_solve(name):
    posterior, sections = MODELS[name](), KERNEL(X[:, None], POINTS)
    inverse = np.linalg.inv(KERNEL(X[:, None], X[:, None]) + np.diag(PARTS[3]))
    assert posterior.row_weights == pytest.approx(inverse @ (Y - 0.3 - 0.2 * X), 1e-6)
    whitened = posterior.whitened(POINTS)
    assert whitened.T @ whitened == pytest.approx(sections.T @ inverse @ sections, abs=1e-4)


def test_far_from_the_features_the_deviation_is_the_priors():
    assert MODELS["features"]().std(np.array([[30.0]])) == pytest.approx(2**0.5)


@pytest.mark.parametrize("name", MODELS)
def test_a_stored_model_keeps_its_noise_and_its_variance(name):
    gp = GP.from_outputs([MODELS[name]()], Origin())
    restored = StoredGP.of(gp).restored()
    assert restored.outputs[0].noise_variances.tolist() == PARTS[3]
    np.testing.assert_array_equal(restored.predict(POINTS), gp.predict(POINTS))


def test_known_rows_add_up_and_leave_no_deviation():
    gp, known = GP(X, Y, KERNEL, 0.1), np.linspace(2, 9, 12)
    gp = gp.with_known(known[:5], np.ones(5)).with_known(known[5:], np.ones(7))
    assert gp.outputs[0].known_rows == 12
    assert gp.mean(known) == pytest.approx(1)
    assert gp.std(known) == pytest.approx(0, abs=1e-6)


@pytest.mark.parametrize("kind", [Posterior, partial(LargePosterior, span=SiteSpan((0,)))])
def test_rounding_makes_no_variance_negative(kind):
    rows = np.linspace(0, 20, 50)[:, None]
    posterior = kind(rows, np.zeros(50), KERNEL, np.r_[0.1, np.zeros(49)])
    assert posterior.std(rows[1:]) == pytest.approx(0, abs=1e-6)


def test_planned_rows_keep_the_mean_and_are_never_too_precise():
    gp = GP(X, Y, KERNEL, 0.1)
    for noise in np.linspace(0.1, 0.9, 9):
        planned = with_planned(gp, [0.5], noise)
        assert Fraction(planned.outputs[0].noise_variances[-1]) >= Fraction(noise) ** 2
        assert planned.mean(POINTS) == pytest.approx(gp.mean(POINTS))


@pytest.mark.parametrize(
    ("outputs", "noise", "expected"),
    [
        (1, [1, 2], [[1, 4]]),
        (2, [1, 2], [[1, 1], [4, 4]]),
        (3, [1, 2, 3], [[1, 1], [4, 4], [9, 9]]),
    ],
)
def test_a_flat_noise_list_is_for_the_outputs_if_it_can_be(outputs, noise, expected):
    gp = GP([0, 1], np.zeros((2, outputs)), KERNEL, noise)
    assert [each.noise_variances.tolist() for each in gp.outputs] == expected
