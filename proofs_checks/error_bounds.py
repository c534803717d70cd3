"""The bounds on the plant, and counterexamples to the published forms that they replace.

Functions are written in two orthonormal features, f = theta' phi, which loses nothing: each
identity is one between quadratic forms in theta.
"""

import numpy as np
import pytest
import sympy as sp
from scipy.stats import norm

import gpverify as gv

ridge, noise = sp.symbols("lambda R", positive=True)
features = sp.Matrix([[2, 1], [1, 3]])  # one row for each data point
theta, targets = sp.Matrix(sp.symbols("theta:2")), sp.Matrix(sp.symbols("y:2"))
noisy_gram = features * features.T + ridge * sp.eye(2)
data_fit = targets.dot(noisy_gram.inv() * targets)
precision = sp.eye(2) + features.T * features / ridge
errors = targets - features * theta


def test_completing_the_square():
    """The last term is the posterior's squared norm, and sigma^2(x) = phi' precision^-1 phi.

    So Cauchy-Schwarz gives |f(x) - mean(x)| <= sigma(x) sqrt(|f|^2 + |errors|^2 / lambda - Q).
    """
    offset = theta - features.T * noisy_gram.inv() * targets
    assert (
        sp.simplify(
            theta.dot(theta)
            + errors.dot(errors) / ridge
            - data_fit
            - offset.dot(precision * offset)
        )
        == 0
    )


def test_any_weights_underestimate_the_data_fit():
    weights = sp.Matrix(sp.symbols("alpha:2"))
    residual = targets - noisy_gram * weights
    assert (
        sp.simplify(
            data_fit - weights.dot(targets + residual) - residual.dot(noisy_gram.inv() * residual)
        )
        == 0
    )


def test_the_variance_bounds_the_weights():
    """sigma^2 = |k_x - sum w_i k_i|^2 + lambda |w|^2: a bias u costs sigma |u| / sqrt(lambda)."""
    point = sp.Matrix(sp.symbols("phi:2"))
    weights = noisy_gram.inv() * features * point
    rest = point - features.T * weights
    assert (
        sp.simplify(
            point.dot(precision.inv() * point) - rest.dot(rest) - ridge * weights.dot(weights)
        )
        == 0
    )


def test_the_likelihood_ratio_is_a_supermartingale():
    """Its logarithm is t e - t^2 R^2 / 2 for a predictable t, which is what sub-Gaussian means."""
    error, gap = sp.symbols("epsilon d", real=True)
    tilt = -gap / noise**2
    assert (
        sp.expand(
            (error**2 - (error + gap) ** 2) / (2 * noise**2) - tilt * error + tilt**2 * noise**2 / 2
        )
        == 0
    )


def test_the_mixture_has_a_closed_form():
    """Over g ~ GP(0, R^2 k / lambda), the likelihood averages to exp(-D/2 - lambda Q / 2R^2).

    Ville's inequality then bounds |errors|^2 by lambda Q + R^2 (D + 2 L), for all N at once.
    """
    g, y = sp.symbols("g y", real=True)
    signal = sp.Symbol("s", positive=True)
    variance = noise**2 * signal / ridge
    exponent = sp.Poly(-((y - g) ** 2) / (2 * noise**2) - g**2 / (2 * variance), g)
    a, b, c = exponent.all_coeffs()
    assert sp.simplify(c - b**2 / (4 * a) + ridge * y**2 / (signal + ridge) / (2 * noise**2)) == 0
    assert sp.simplify(-2 * a * variance - (1 + signal / ridge)) == 0


def test_the_energy_of_sub_gaussian_noise():
    """E exp(t e^2) <= (1 - 2t)^(-1/2) <= exp(t + t^2 / (1 - 2t)), and this t leaves exp(-L)."""
    root_count, root_surprise = sp.symbols("n l", positive=True)
    tilt = root_surprise / (root_count + 2 * root_surprise)
    excess = 2 * root_count * root_surprise + 2 * root_surprise**2
    assert (
        sp.simplify(root_count**2 * tilt**2 / (1 - 2 * tilt) - tilt * excess + root_surprise**2)
        == 0
    )


def test_the_smallest_norm_is_the_dual_of_the_least_squares_problem():
    """For each t, |f|^2 >= Q(t) - |errors|^2 / t by the square above; one point attains it."""
    length, y, signal = sp.Rational(1, 2), 2, 3
    dual = y**2 / (signal + ridge) - length**2 / ridge
    (best,) = sp.solve(dual.diff(ridge), ridge)
    assert dual.subs(ridge, best) == (y - length) ** 2 / signal


def test_the_posters_multiplier_fails_on_a_single_point():
    assert 2 * norm.sf(np.sqrt(np.log(1 / 0.01 + 1))) == pytest.approx(0.032, abs=1e-3)


def test_chowdhury_gopalan_fails_with_the_usual_regulariser():
    """One point, f = 0 and lambda = R^2: the error over sigma is nearly standard normal."""
    beta = 0.05 * np.sqrt(2 * (np.log1p(1 / 0.05**2) / 2 + 1 + np.log(100)))
    assert 2 * norm.sf(beta * np.sqrt(1 + 0.05**2)) == pytest.approx(0.84, abs=0.01)


def test_srinivas_fails_if_the_norm_is_not_squared():
    """Far from the data the error is |f| sigma. The printed beta takes |f| = 200 for its square."""
    assert np.sqrt(2 * 200 + 300 * np.log(2) / 2 * np.log(100) ** 3) == pytest.approx(
        102.7, abs=0.1
    )
    gp = gv.GP([1e3], [0], gv.kernels.SquaredExponential(1, 1), 1)
    assert gv.bounds.Srinivas(200, 1, 0.01).beta(gp) > 200


def test_forgetting_rows_breaks_the_martingale_bounds():
    """With f = 0 and only the newest point kept, each update is a new chance to fail."""
    beta = np.sqrt(np.log(2) + 2 * np.log(100))
    assert 1 - (1 - 2 * norm.sf(beta * np.sqrt(2))) ** 100_000 == pytest.approx(0.58, abs=0.01)


def test_a_line_has_no_finite_norm():
    """Interpolating x at more and more points needs an ever larger norm. Hence the allowance."""
    from benchmarks.oracle import mp

    def norm_through(count):
        points = mp.linspace(-1, 1, count)
        gram = mp.matrix([[mp.exp(-((a - b) ** 2) / 2) for a in points] for b in points])
        return float(mp.sqrt(mp.fdot(points, mp.lu_solve(gram, points))))

    assert [norm_through(count) for count in (5, 11, 21)] == pytest.approx(
        [1.89, 3.19, 5.10], abs=0.01
    )
