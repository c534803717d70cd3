"""Bounds on a model's own noise, against closed forms, the oracle and samples."""

import numpy as np
import pytest

import gpverify as gv
from benchmarks import oracle
from benchmarks.falsehoods.noise import exact_with_rows, small_model, squared, total_variance
from gpverify.errors import InputError
from gpverify.kernels import Linear, Matern, SquaredExponential
from tests.motion.examples import bare

HANDWRITING = 2, 88.3054, 23.7266**0.5


def with_data(kernel=None, targets="next", is_known=True):
    rows = np.array([[0.6, 0], [-0.6, 0.1], [0, 0.7], [0.1, -0.6]])
    gp = gv.GP(rows, rows / 2, kernel or SquaredExponential(1, 1), 1.2)
    system = gv.System(gp, targets=targets, domain=[(-5, 5)] * 2)
    return system.with_equilibrium([0, 0]) if is_known else system


@pytest.mark.parametrize(("sizes", "radius"), [((2, 1, 1), 1.26239), (HANDWRITING, 13.28559)])
def test_lamberts_radius_has_the_published_values(sizes, radius):
    assert gv.bounds.lambert_radius(*sizes) == pytest.approx(radius, abs=5e-6)
    certificate = gv.ultimate_bound(bare(*sizes), method="lambert").certificate
    assert certificate.radius == pytest.approx(radius, abs=5e-6)


@pytest.mark.parametrize("ratio", [1 + 1e-12, 1.001, 3, 1e3, 1e12])
@pytest.mark.parametrize("unit", [2.0**-20, 1, 2.0**30])
def test_lamberts_radius_is_the_fixed_point_rounded_up(ratio, unit):
    def rise(radius):
        square = (oracle.mp.mpf(radius) / unit) ** 2
        return -ratio * oracle.mp.expm1(-square) - square

    radius = gv.bounds.lambert_radius(1, ratio * unit**2, unit)
    assert rise(radius) <= 0 < rise(radius * (1 - 1e-14))


@pytest.mark.parametrize("variance", [1 / 3, 0.5])
def test_little_variance_needs_neither_a_ball_nor_more_rows(variance):
    assert gv.bounds.lambert_radius(2, variance, 1) == 0
    covering = gv.bounds.covering_requirement(2, variance, 1)
    assert (covering.count, covering.points.shape) == (0, (0, 2))
    for method in ("lambert", "posterior"):
        certificate = gv.ultimate_bound(bare(2, variance), method=method).certificate
        assert (certificate.converges, certificate.radius) == (True, 0)


@pytest.mark.parametrize(("sizes", "count"), [((2, 1, 1), 93), (HANDWRITING, 5074)])
def test_the_covering_count_has_the_corrected_values(sizes, count):
    covering = gv.bounds.covering_requirement(*sizes)
    assert covering.count == count
    assert 2 < len(covering.points) <= count


@pytest.mark.parametrize("states", [1, 2])
def test_a_cover_leaves_less_variance_than_squared_distance(states):
    points = gv.bounds.covering_requirement(states, 2 / states, 1).points
    output = exact_with_rows(bare(states, 2 / states).gp.outputs[0], points)
    rays = np.random.default_rng(0).normal(size=(20, states))
    for point in rays * np.geomspace(1e-4, 3, 20)[:, None]:
        assert states * output.std(point) ** 2 < squared(point, np.zeros(states))


def test_data_make_the_posterior_bound_tighter_than_lamberts():
    closed, posterior = (
        gv.ultimate_bound(with_data(), method=method).certificate.radius
        for method in ("lambert", "posterior")
    )
    assert closed == pytest.approx(1.26239, abs=1e-5)
    assert 0 < posterior < 0.95 * closed
    assert gv.ultimate_bound(bare()).certificate.radius <= closed


@pytest.mark.parametrize("seed", [2, 3, 8, 9])
def test_the_proved_line_lies_above_the_oracles_variances(seed):
    random = np.random.default_rng(seed)
    system, centre, unit = small_model(random, 5)
    claim = gv.ultimate_bound(system).certificate.claim
    offsets = random.normal(size=(40, len(centre))) * np.geomspace(1e-3, 4, 40)[:, None]
    for point in centre + unit * offsets:
        line = claim.share * squared(point, centre) + (1 - claim.share) * claim.radius**2
        assert total_variance(system.gp.outputs, point) <= line


def test_a_model_without_an_exact_row_has_only_the_posterior_bound():
    system = with_data(is_known=False)
    assert gv.ultimate_bound(system, [0, 0]).certificate.radius >= np.linalg.norm(
        system.std([0, 0])
    )
    assert "row without noise" in gv.ultimate_bound(system, [0, 0], method="lambert").reason


@pytest.mark.parametrize("method", ["lambert", "posterior"])
def test_samples_keep_to_the_bounds_but_leave_the_ball(method):
    system, start, random = with_data(), [1.0, -1.0], np.random.default_rng(0)
    certificate = gv.ultimate_bound(system, method=method).certificate
    states = [np.tile(start, (4000, 1))]
    for _ in range(10):
        states.append(system.std(states[-1]) * random.normal(size=(4000, 2)))
    distances = np.linalg.norm(states, axis=2)
    for steps, each in enumerate(distances):
        assert np.mean(each**2) <= certificate.mean_square(start, steps) * (1 + 1e-12)
    assert certificate.mean_square(start, 0) == pytest.approx(2)
    assert certificate.mean_square(start, 10**9) == pytest.approx(certificate.radius**2)
    exits = (distances[:3].max(0) >= 2.5).mean()
    assert 0 < exits <= certificate.exit_probability(start, 2.5, 2) < 1
    assert certificate.exit_probability(start, 1, 0) == 1
    assert (distances[-1] > certificate.radius).any()


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: gv.ultimate_bound(bare().gp), "expected a gpverify.System"),
        (lambda: gv.ultimate_bound(bare(), method="exact"), "method must be"),
        (lambda: gv.ultimate_bound(bare(), [0, 0, 0]), "the centre"),
        (lambda: gv.ultimate_bound(with_data(is_known=False)), "give the centre"),
        (lambda: gv.ultimate_bound(with_data(targets="derivative")), "takes steps"),
        (lambda: gv.ultimate_bound(with_data(Matern(1, 1)), method="lambert"), "squared-exp"),
        (lambda: gv.ultimate_bound(with_data(Matern(1, 1) + Linear(1, 1))), "falls with distance"),
        (lambda: gv.bounds.lambert_radius(0, 1, 1), "states"),
        (lambda: gv.bounds.lambert_radius(2, -1, 1), "positive"),
        (lambda: gv.bounds.covering_requirement(2, 1, np.inf), "lengthscale"),
        (lambda: gv.bounds.covering_requirement(6, 100, 1).points, "greedy design"),
    ],
)
def test_bad_input_is_named(call, cause):
    with pytest.raises(InputError, match=cause):
        call()


def test_bad_questions_to_a_certificate_are_named():
    certificate = gv.ultimate_bound(bare(), method="lambert").certificate
    with pytest.raises(InputError, match="distance"):
        certificate.exit_probability([0, 0], 0, 1)
    with pytest.raises(InputError, match="steps"):
        certificate.mean_square([0, 0], -1)
    with pytest.raises(InputError, match="the start"):
        certificate.mean_square([0], 1)
