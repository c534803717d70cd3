"""Posteriors on many rows, against the 60-digit oracle and against a dense solve."""

import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.linalg import cho_factor, cho_solve

import gpverify as gv
from benchmarks.falsehoods.large import in_span
from benchmarks.oracle import ExactOutput, mp, precise
from gpverify import kernels
from gpverify.arithmetic import ArbBall, Boxes, FloatBall, TaylorModel
from gpverify.bounds.contradiction import smallest_norm
from gpverify.gp import Posterior, PosteriorEnclosure, large, neighbourhoods, streamed_sums
from gpverify.gp.model import with_planned
from gpverify.gp.spans import FeatureSpan, SiteSpan
from gpverify.gp.streamed_sums import sums_of

SMOOTH, DOMAIN = kernels.SquaredExponential(25, 3), [(-2, 2)] * 2
ROUGH = {"short": kernels.SquaredExponential(1, 0.4), "Matern": kernels.Matern(9, 6)}


def pendulum(rows, noise=0.02):
    random = np.random.default_rng(rows)
    X = random.uniform(-2, 2, (rows, 2))
    return X, np.c_[X[:, 1], -np.sin(X[:, 0]) - X[:, 1]] + random.normal(0, noise, X.shape)


@pytest.fixture(scope="module")
def system():
    return gv.System(gv.GP(*pendulum(20_000), SMOOTH, 0.02), targets="derivative", domain=DOMAIN)


@pytest.fixture
def few_rows_are_many(monkeypatch):
    monkeypatch.setattr(large, "MOST_POINTS", 2500)


@pytest.mark.parametrize("arithmetic", [FloatBall, ArbBall])
@pytest.mark.parametrize("kind", [kernels.SquaredExponential, kernels.Matern])
@settings(max_examples=12)
@given(seed=st.integers(0, 2**32), known=st.integers(0, 1), size=st.sampled_from([0.3, 1e-4]))
def test_a_coarse_span_is_still_enclosed(arithmetic, kind, seed, known, size):
    random = np.random.default_rng(seed)
    dimension, unit = int(random.integers(1, 3)), 10 ** random.uniform(-4, 4)
    inputs, noises = random.uniform(-1, 1, (16, dimension)), 10 ** random.uniform(-5, -2, 16)
    noises[:known] = 0
    targets = np.sin(2 * inputs).sum(1) + random.normal(0, noises**0.5)
    kernel = kind(10 ** random.uniform(0, 2), unit * random.uniform(0.7, 3, dimension))
    dense = Posterior(unit * inputs, targets, kernel, noises, 0.3, 0.2 / unit, known_rows=known)
    centre, t = unit * random.uniform(-1.2, 1.2, (1, dimension)), random.uniform(-1, 1, dimension)
    box, focus = (Boxes(centre - unit * radius, centre + unit * radius) for radius in (size, 1))
    point = precise(box.centres[0]) + precise(box.radii[0]) * precise(t)
    with pytest.MonkeyPatch.context() as patch, arithmetic.active():
        patch.setattr(neighbourhoods, "NEARBY_ROWS", 9)
        patch.setattr(neighbourhoods, "_ROWS_IN_A_TILE", 4)
        patch.setattr(neighbourhoods, "_SUMS", 3)
        patch.setattr(streamed_sums, "_PAIR_BLOCK", (3, 7))
        patch.setattr(large, "_BLOCK_ENTRIES", 64)
        posterior = in_span(dense, random)
        exact, sums = ExactOutput(posterior), sums_of(posterior, arithmetic)
        enclosure = PosteriorEnclosure(posterior, arithmetic, focus)
        state = TaylorModel.coordinates(box, arithmetic, 2)
        powers = arithmetic.exact(t[:, None]).monomials(enclosure.mean(state).basis)
        mean = enclosure.mean(state).coefficients[:, 0] @ powers
        assert mean.lower()[0] <= exact.mean(point) <= mean.upper()[0]
        assert (
            exact.std(point) <= (enclosure.above_std(state).coefficients[:, 0] @ powers).upper()[0]
        )
        low, high = enclosure.below_std_at(box.centres), enclosure.above_std_at(box.centres)
        assert low[0] <= exact.std(box.centres[0]) <= high[0]

        correction, spread = sums.mean_error
        allowed = correction * kernel.variance**0.5 + spread * exact.std(point)
        assert abs(exact.solved_mean(point) - exact.mean(point)) <= allowed
        assert sums.data_fit.lower() <= exact.whitened_targets @ exact.whitened_targets
        pivots = np.diag(exact.cholesky)[known:]
        assert sum(map(mp.log, pivots**2 / precise(noises[known:]))) <= sums.information

        step = precise(np.eye(dimension)[0]) * unit * mp.mpf(10) ** -15
        ends = point - step, point + step
        slope = exact.whitened(exact.sections(ends[1]) - exact.sections(ends[0]))
        prior = 2 * (kernel.variance - exact.covariance(*ends))
        assert mp.sqrt(prior - slope @ slope) / (2 * step[0]) <= enclosure.gradient_std(box)[0, 0]


def dense_solution(X, y, kernel, points):
    factor = cho_factor(kernel(X, X) + 0.02**2 * np.eye(len(X)))
    sections = kernel(points, X)
    variances = kernel.variance - (sections * cho_solve(factor, sections.T).T).sum(1)
    information = 2 * np.log(np.diag(factor[0]) / 0.02).sum()
    return sections @ cho_solve(factor, y), np.sqrt(variances), information


def test_features_give_the_exact_posterior_within_the_data_and_beyond():
    (X, Y), points = pendulum(3000), np.random.default_rng(0).uniform(-6, 6, (300, 2))
    gp = gv.GP(X, Y[:, 1], SMOOTH, 0.02)
    assert isinstance(gp.outputs[0].span, FeatureSpan)
    mean, std, information = dense_solution(X, Y[:, 1], SMOOTH, points)
    assert (abs(gp.mean(points)[:, 0] - mean) < 1e-3 * std).all()
    assert gp.std(points)[:, 0] == pytest.approx(std, rel=1e-3)
    assert gv.bounds.Band(1).width(gp, points)[:, 0] == pytest.approx(std, rel=0.01)
    assert 2 * gv.bounds.realised_information_gain(gp)[0] == pytest.approx(information, abs=1e-3)
    explained = (gp.outputs[0].whitened(points) ** 2).sum(0)
    assert np.sqrt(25 - explained) == pytest.approx(std, rel=1e-3)


@pytest.mark.parametrize("name", ROUGH)
def test_sites_come_close_to_the_exact_posterior(few_rows_are_many, name):
    (X, Y), points = pendulum(3000), np.random.default_rng(0).uniform(-2, 2, (100, 2))
    gp = gv.GP(X, Y[:, 1], ROUGH[name], 0.02)
    assert isinstance(gp.outputs[0].span, SiteSpan)
    mean, std, _ = dense_solution(X, Y[:, 1], ROUGH[name], points)
    assert (abs(gp.mean(points)[:, 0] - mean) < 0.1 * std).all()
    assert gp.std(points)[:, 0] / std == pytest.approx(1.1, abs=0.101)


def test_a_linear_kernel_gets_a_site_for_each_input(few_rows_are_many):
    X, Y = pendulum(3000)
    gp = gv.GP(X, Y[:, 1], kernels.Linear(1), 0.5)
    assert gp.mean(np.eye(2))[:, 0] == pytest.approx(np.linalg.lstsq(X, Y[:, 1])[0], abs=1e-3)


def test_sites_reach_rows_that_stand_alone(few_rows_are_many):
    X, Y = pendulum(3000)
    X, y = np.vstack([X / 4, [[9, 9]]]), np.r_[Y[:, 0], 2.0]
    assert gv.GP(X, y, ROUGH["short"], 0.02).mean([9, 9]) == pytest.approx(2, abs=0.01)


@pytest.mark.parametrize(
    "error", [None, gv.bounds.Band(3), gv.bounds.RKHS(8, 0.02, 0.01, kernel_fixed=True)]
)
def test_each_subject_is_certified_and_checked_from_its_file(system, error, tmp_path):
    certificate = gv.certify(system, lyapunov="linearisation", error=error).certificate
    assert certificate.region.contains([[1, 0]]).all()
    assert not certificate.target.contains([[0.1, 0]]).any()
    certificate.save(tmp_path / "a.cert")
    gv.load(tmp_path / "a.cert").save(tmp_path / "b.cert")
    assert (tmp_path / "a.cert").read_bytes() == (tmp_path / "b.cert").read_bytes()


def test_a_band_on_sites_is_proved_and_refuted(few_rows_are_many, tmp_path):
    gp = gv.GP(*pendulum(2600), kernels.Matern(9, 12), 0.02)
    system = gv.System(gp, targets="derivative", domain=DOMAIN)
    lyapunov = gv.lyapunov.Quadratic([[1.5, 0.5], [0.5, 1]])
    result = gv.verify(system, lyapunov, inner=0.02, outer=0.3, error=gv.bounds.Band(3))
    result.certificate.save(tmp_path / "a.cert")
    assert gv.check(tmp_path / "a.cert").verdict == "proved"
    assert "exact posterior mean of all 2,600 rows" in str(result.certificate)
    wide = gv.verify(system, lyapunov, inner=0.02, outer=0.3, error=gv.bounds.Band(300))
    assert wide.verdict == "refuted"


def test_a_known_equilibrium_lets_the_plant_converge(system):
    error = gv.bounds.RKHS(8, 0.02, 0.01, kernel_fixed=True)
    result = gv.certify(system.with_equilibrium([0, 0]), lyapunov="linearisation", error=error)
    assert result.certificate.claim.convergence is not None


@pytest.mark.parametrize(("point", "noise"), [([2.2, 2.2], 1e-3), ([4, -4], 0)])
def test_planned_rows_keep_the_mean_and_lower_the_variance(system, point, noise):
    gp, points = system.gp.with_known([0, 0], [0, 0]), [point, [0, 1]]
    planned = with_planned(gp, [point], noise)
    assert planned.mean(points) == pytest.approx(gp.mean(points), abs=1e-12)
    there, inside = gv.bounds.Band(1).width(planned, points)
    assert (there < 1e-3).all()
    assert (gp.std(points)[0] > 2e-3).all()
    assert (inside < 1.01 * gp.std(points)[1]).all()


def test_the_data_contradict_the_same_norms_as_in_a_dense_model():
    X, Y = pendulum(2600)
    streamed, dense = gv.GP(X, Y[:, 1], SMOOTH, 0.02), Posterior(X, Y[:, 1], SMOOTH, 0.02**2)
    for length in (1.03, 1.5):
        least = smallest_norm(dense, length)
        assert least > 1
        assert smallest_norm(streamed.outputs[0], length) == pytest.approx(least, rel=0.01)
    with pytest.raises(gv.errors.ContradictionError):
        gv.bounds.RKHS(1, 0.02, 0.01).beta(streamed)


FAR_SPAN = {"kind": "features", "origin": [1000, 1000], "exponents": [[0, 0]]}


def changed(part, **fields):
    return lambda output: output[part].update(fields)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda output: output["weights"].reverse(), "do not belong"),
        (lambda output: output.update(prior_mean=1.0), "do not belong"),
        (lambda output: output["weights"].pop(), "weights must be"),
        (lambda output: output["span"]["exponents"].reverse(), "out of order"),
        (lambda output: output["span"]["exponents"].pop(1), "downward closed"),
        (changed("span", exponents=[[0, 0], [-1, 0]]), "downward closed"),
        (changed("span", origin=[0]), "origin"),
        (changed("span", exponents=[]), "number 1 to"),
        (lambda output: output.update(span=FAR_SPAN, weights=[0.0]), "do not belong"),
        (changed("kernel", kind="Matern"), "squared exponential"),
        (changed("targets", rows=7), "no table"),
        (lambda output: output.update(span={"kind": "sites", "rows": [20_000]}), "model's rows"),
        (lambda output: output.pop("span"), "limits"),
    ],
)
def test_an_edited_file_names_its_fault(system, tmp_path, change, cause):
    system.save(path := tmp_path / "model.json")
    document = json.loads(path.read_text())
    change(document["model"]["gp"]["outputs"][0])
    path.write_text(json.dumps(document))
    with pytest.raises(ValueError, match=cause):
        gv.System.load(path)


@pytest.mark.parametrize(
    ("rows", "kernel", "noise", "cause"),
    [
        (200_001, ROUGH["Matern"], 0.02, "Above 200000"),
        (10_001, SMOOTH, 0, "positive noise_std"),
        (4_000_001, SMOOTH, 0.02, "so that a certificate can hold them"),
    ],
)
def test_limits_are_named(rows, kernel, noise, cause):
    with pytest.raises(gv.errors.InputError, match=cause):
        gv.GP(*pendulum(rows), kernel, noise)


def test_a_posterior_that_the_sites_cannot_resolve_is_refused(few_rows_are_many, monkeypatch):
    monkeypatch.setattr("gpverify.hints.span_choice.MOST_SITES", 80)
    with pytest.raises(gv.errors.TooManyRowsError, match="80 sites do not resolve"):
        gv.GP(*pendulum(3000), ROUGH["short"], 0.02)


def test_an_exact_check_says_that_the_distance_from_the_exact_mean_rests_on_floats():
    frozen = Path(__file__).parents[1] / "frozen" / "v1-spans.cert"
    assumed = gv.check(frozen, exact=True).certificate.statement.assumed
    assert assumed[-1].startswith("For the distance from the exact posterior mean alone: IEEE")
