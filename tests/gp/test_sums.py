"""Each sum against its definition in 60 digits: tight with good hints, and sound with bad ones."""

import numpy as np
import pytest

from benchmarks.oracle import ExactOutput, mp, precise
from gpverify.arithmetic import Boxes, FloatBall, Monomials
from gpverify.gp import Posterior, data_sums, streamed_sums
from gpverify.gp.large import LargePosterior
from gpverify.gp.posterior import Approximation
from gpverify.gp.spans import FeatureSpan, SiteSpan
from gpverify.gp.streamed_sums import sums_of
from gpverify.kernels import SquaredExponential

KERNEL = SquaredExponential(2, 0.8)
X, Y = np.array([-0.9, -0.4, 0.1, 0.3, 1.0]), np.array([0.5, -0.2, 0.7, 1.1, 0.2])
NOISES = np.array([0.02, 0.05, 0.01, 0.2, 0.03])
ONE_EXACT = NOISES * [0, 1, 1, 1, 1]
POINTS = np.array([[-1.5], [-0.9], [0.0], [0.3], [0.7]])
SITES = SiteSpan((0, 2, 4))


def powers(degree):
    return FeatureSpan((0.0,), tuple(Monomials.up_to(1, degree).position))


@pytest.fixture(autouse=True)
def active():
    with FloatBall.active():
        yield


def model(span=None, noises=NOISES, **options):
    parts = X, Y, KERNEL, noises, 0.3, 0.2
    return LargePosterior(*parts, span=span) if span else Posterior(*parts, **options)


def both(posterior):
    return sums_of(posterior, FloatBall), ExactOutput(posterior)


def assert_just_above(bound, truth):
    assert np.all(precise(bound) >= truth)
    assert bound == pytest.approx(np.array(truth, dtype=float), rel=1e-5, abs=1e-9)


def variances(exact, points=POINTS):
    return np.array([exact.std(point) ** 2 for point in points])


def assert_variances_hold(sums, exact, points=POINTS):
    """What is unknown is NaN, and claims nothing."""
    truth = variances(exact, points)
    assert not (precise(sums.jet_covariance(points, 0).upper()[:, 0, 0]) < truth).any()
    assert not (precise(sums.variance_below(points).lower()) > truth).any()


def true_information(exact, first=0):
    pivots, noises = np.diag(exact.cholesky), exact.posterior.noise_variances
    return sum(mp.log(pivots[row] ** 2 / noises[row]) for row in range(first, len(noises)))


def true_distance(exact):
    weights, own = precise(exact.posterior.row_weights), exact.weights
    gram = np.array([exact.sections(row) for row in exact.inputs])
    fitted = np.array([exact.terms(row) @ own for row in exact.inputs])
    is_sites = isinstance(exact.posterior.span, SiteSpan)
    norm = own @ (fitted[list(exact.posterior.span.rows)] if is_sites else own)
    return mp.sqrt(weights @ gram @ weights - 2 * weights @ fitted + norm)


def scale_whitening(monkeypatch, scale):
    inverse = data_sums._inverse_factor
    monkeypatch.setattr(data_sums, "_inverse_factor", lambda each: scale * inverse(each))


@pytest.mark.parametrize("span", [None, SITES])
def test_the_data_fit_falls_short_by_the_error_of_the_row_weights(span):
    posterior = model(span)
    setattr(posterior, "row_weights" if span else "weights", posterior.row_weights + X)
    sums, exact = both(posterior)
    error = exact.whitened_targets - precise(posterior.row_weights) @ exact.cholesky
    assert_just_above(
        -sums.data_fit.lower(), error @ error - exact.whitened_targets @ exact.whitened_targets
    )


@pytest.mark.parametrize("noises", [NOISES, ONE_EXACT])
@pytest.mark.parametrize("span", [None, SITES, powers(2)])
def test_the_exact_mean_is_within_the_mean_error(span, noises):
    posterior = model(span, noises)
    if span is None:
        posterior.weights = posterior.weights + X / 10
    sums, exact = both(posterior)
    correction, spread = sums.mean_error
    for point in POINTS:
        allowed = correction * 2**0.5 + spread * exact.std(point)
        assert abs(exact.solved_mean(point) - exact.mean(point)) <= allowed


@pytest.mark.parametrize("scale", [1, 0.9, 2])
@pytest.mark.parametrize("residual", [[1, 0, 0, 0, 0], [0, 1, -1, 0, 2], [1, -1, -1, -1, -1]])
def test_a_residual_splits_into_an_interpolant_and_noise(monkeypatch, scale, residual):
    scale_whitening(monkeypatch, scale)
    sums, exact = both(model(noises=ONE_EXACT))
    norm, size = (each.upper().item() for each in sums.split(FloatBall.exact([residual])))
    rest = (residual - exact.sections(X[:1]) * residual[0] / 2)[1:]
    assert not norm < residual[0] / mp.sqrt(2)
    assert not size < mp.sqrt(sum(rest**2 / NOISES[1:]))
    assert scale == 2 or norm == pytest.approx(residual[0] / 2**0.5)


@pytest.mark.parametrize("scale", [1, 0.9])
def test_the_whitening_reports_its_own_error(monkeypatch, scale):
    scale_whitening(monkeypatch, scale)
    assert both(model())[0].whitening[1].upper() == pytest.approx((1 - scale**2) * 5**0.5, abs=1e-6)


def test_information_follows_the_chain_rule():
    sums, exact = both(model(noises=ONE_EXACT))
    assert_just_above(sums.information, true_information(exact, 1))
    assert_just_above(sums.information_after(3), true_information(exact, 3))


@pytest.mark.parametrize("span", [SITES, powers(25)])
def test_a_span_that_misses_no_row_gives_the_information_and_the_variance(span):
    sums, exact = both(model(span))
    assert_just_above(sums.information, true_information(exact))
    assert_just_above(sums.jet_covariance(POINTS, 0).upper()[:, 0, 0], variances(exact))


@pytest.mark.parametrize("degree", [0, 1, 3])
def test_what_features_miss_still_counts_as_information(degree):
    sums, exact = both(model(powers(degree)))
    assert sums.information >= true_information(exact)


def test_a_spread_lengthens_the_functional_that_it_reads():
    spread = np.array([[1.0, 0.5, 0, -2, 0]])
    sums, exact = both(model(approximation=Approximation(spread)))
    gram = np.array([exact.sections(row) for row in exact.inputs])
    assert_just_above(sums.std_gain, mp.sqrt(1 + spread[0] @ gram @ spread[0]))


@pytest.mark.parametrize("extra", [None, Approximation(np.outer([0.1, 0.3], X))])
def test_dense_variances_are_tight_from_both_sides(extra):
    sums, exact = both(model(approximation=extra))
    assert_just_above(sums.jet_covariance(POINTS, 0).upper()[:, 0, 0], variances(exact))
    assert_just_above(-sums.variance_below(POINTS).lower(), -variances(exact))


@pytest.mark.parametrize("noises", [NOISES, ONE_EXACT])
def test_dense_variances_hold_after_a_bad_solve(noises):
    posterior = model(noises=noises)
    posterior.cholesky = 1.1 * posterior.cholesky
    assert_variances_hold(*both(posterior))


@pytest.mark.parametrize("span", [None, powers(25)])
def test_coordinates_in_features_give_the_mean_and_the_variance(span):
    sums, exact = both(model(span))
    features = sums.features(Boxes.from_intervals([(-3, 3)], "box"), 1e-12, 400)
    values = features.values(POINTS)
    means = (sums.coordinates(features) @ values + sums.prior_at(POINTS)).estimate()
    assert means == pytest.approx([float(exact.solved_mean(point)) for point in POINTS])
    found = (sums.covariance(features) @ values).inner(values).estimate()
    assert found == pytest.approx(variances(exact).astype(float), rel=1e-5)


@pytest.mark.parametrize("span", [SITES, powers(1)])
def test_a_long_distance_is_summed_over_all_pairs(monkeypatch, span):
    monkeypatch.setattr(streamed_sums, "_PAIR_BLOCK", (2, 3))
    sums, exact = both(model(span))
    assert_just_above(sums.distance, true_distance(exact))


@pytest.mark.parametrize(("degree", "shift"), [(1, 0), (25, 0.1)], ids=["beyond", "within"])
def test_one_pass_bounds_the_distance(monkeypatch, degree, shift):
    monkeypatch.setattr(streamed_sums, "MOST_ROWS_FOR_PAIRS", 0)
    posterior = model(powers(degree))
    posterior.row_weights = posterior.row_weights + shift
    sums, exact = both(posterior)
    assert sums.distance >= true_distance(exact) > 0.1


@pytest.mark.parametrize("loss", [0.01, 1, 100])
def test_what_features_miss_acts_as_further_noise(loss):
    """One feature and one row. Across the origin, the omitted features have the opposite sign."""
    posterior = LargePosterior([1e-3], [0], SquaredExponential(1, 1), 1e-6 / loss, span=powers(0))
    assert_variances_hold(*both(posterior), np.array([[-3e-3], [-1e-3], [0], [1e-3]]))


@pytest.mark.parametrize("scale", [0.5, 0.8, 1, 1.2])
def test_feature_variances_hold_with_a_bad_factor(scale):
    posterior = LargePosterior([0, 0], [0, 0], KERNEL, 0.1, span=powers(0))
    posterior.factor = scale * posterior.factor
    assert_variances_hold(*both(posterior))


def test_fine_features_bound_the_variance_tightly_from_below():
    sums, exact = both(model(powers(25)))
    assert_just_above(-sums.variance_below(POINTS).lower(), -variances(exact))


@pytest.mark.parametrize("noises", [NOISES, 100 * NOISES, ONE_EXACT])
@pytest.mark.parametrize("span", [SITES, powers(2), powers(25)])
def test_variances_hold_in_any_span(span, noises):
    assert_variances_hold(*both(model(span, noises)))
