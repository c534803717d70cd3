import json

import numpy as np
import pytest
from numpy.polynomial.hermite_e import hermegauss
from typer.testing import CliRunner

import gpverify as gv
from benchmarks.extension_parts.prediction import band_runs, pendulum
from benchmarks.models import Problem
from gpverify.cli.commands import app
from gpverify.extensions import matched_moments, simulate
from gpverify.kernels import Matern, SquaredExponential

SYSTEM, BAND, BOX = pendulum(), gv.bounds.Band(3), [(1.3, 1.7), (-0.2, 0.2)]


@pytest.fixture(scope="module")
def tube():
    return simulate(SYSTEM, BOX, 20, "robust", error=BAND).certificate


def skewed():
    random = np.random.default_rng(0)
    states = random.uniform(-2, 2, (25, 2))
    kernels = [SquaredExponential(2, [1, 3]), SquaredExponential(0.5, 1.5, active_dims=[1])]
    gp = gv.GP(states, np.cos(states), kernels, 0.05, [0.2, -1], [[0.5, 0.3], [-0.4, 0.1]])
    return gv.System(gp, targets="next", domain=[(-2, 2)] * 2)


def cancelling():
    gp = Problem.read("vanderpol-200").system().gp
    return gv.System(gp, targets="delta", domain=[(-2, 2)] * 2)


@pytest.mark.parametrize("make", [pendulum, skewed, cancelling])
@pytest.mark.parametrize(
    "root", [[[0, 0], [0, 0]], [[1e-3, 0], [2e-3, 0]], [[0.6, 0], [-0.3, 0.4]]]
)
def test_matched_moments_are_those_of_a_fine_quadrature(make, root):
    system, centre, (nodes, weights) = make(), np.array([0.7, -0.4]), hermegauss(50)
    points = centre + np.stack(np.meshgrid(nodes, nodes), -1).reshape(-1, 2) @ np.transpose(root)
    weights = np.outer(weights, weights).ravel() / weights.sum() ** 2
    images = points + system.motion(points)
    offsets = images - weights @ images
    truth = offsets.T * weights @ offsets + np.diag(weights @ system.std(points) ** 2)
    mean, covariance = matched_moments(system, centre, root @ np.transpose(root))
    assert mean == pytest.approx(weights @ images, abs=1e-6)
    assert covariance == pytest.approx(truth, abs=1e-3 * truth.max())


def test_a_tube_holds_the_plants_of_its_band_and_stays_narrow(tube):
    runs = band_runs(SYSTEM, tube, 600)
    assert all(tube.contains(step, states).all() for step, states in enumerate(runs))
    assert (np.ptp(tube.bounds[-1], axis=1) < 2 * np.ptp(runs[-1], axis=0)).all()
    assert not tube.contains(20, tube.bounds[-1].T).any()


def test_a_tube_is_checked_reported_and_refused_once_edited(tube, edited, tmp_path):
    tube.report(tmp_path / "a.html")
    assert "for 20 steps" in (tmp_path / "a.html").read_text()
    for change in (
        lambda file: file["claim"]["sets"].reverse(),
        lambda file: file["evidence"]["splits"].pop(),
        lambda file: file["model"].update(targets="derivative"),
        lambda file: file["claim"]["band"].update(beta=[3.5]),
    ):
        assert gv.check(edited(tube, change)).verdict == "unknown"


def test_a_tube_of_the_plant_needs_its_whole_band(edited):
    error = gv.bounds.RKHS(4, 0.01, 0.01, state_error=0, disturbance=0)
    certificate = gv.reach(SYSTEM, [1, 0], 3, error=error).certificate
    assert certificate.subject == "plant"
    assert gv.check(edited(certificate, lambda _: None), exact=True).verdict == "proved"
    narrow = edited(certificate, lambda file: file["claim"]["band"].update(beta=[3]))
    assert gv.check(narrow).condition == "bound"


def test_an_unstable_tube_says_where_it_ends():
    system = gv.System(known=["2 * x1"], targets="next", domain=[(-10, 10)])
    result = gv.reach(system, [(0.9, 1)], 9)
    assert (result.verdict, result.condition) == ("unknown", "domain")
    assert "Ask for 3 steps" in result.reason
    certificate = gv.reach(system, [(0.9, 1)], 3).certificate
    assert certificate.bounds[-1, 0] == pytest.approx([7.2, 8], abs=0.02)
    assert certificate.plot().axes


def test_the_command(tmp_path):
    SYSTEM.save(model := tmp_path / "model.json")
    flags = ["--start", "-1,0", "--within", "0.1", "--steps", "2", "--beta", "2", "--json"]
    answer = json.loads(CliRunner().invoke(app, ["reach", str(model), *flags]).stdout)
    assert (answer["verdict"], answer["subject"], answer["steps"]) == ("proved", "band", 2)


def test_only_a_scenario_keeps_to_one_function():
    """f is nearly an unknown constant, so its errors add up; independent ones partly cancel."""
    gp = gv.GP([[0]], [0], SquaredExponential(1, 1e3), noise_std=0.1)
    system = gv.System(gp, targets="delta", domain=[(-9, 9)])
    for reading, growth in [("scenario", 100), ("stochastic", 10), ("belief", 10)]:
        variances = simulate(system, 0, 10, reading, runs=4000).covariances[:, 0, 0]
        assert variances[-1] == pytest.approx(growth / 101, rel=0.1)
    assert "Nothing was checked" in repr(simulate(system, 0, 1))


def test_the_deterministic_reading_is_the_mean():
    first = np.array([1.0, 0.5]) + SYSTEM.gp.mean([1, 0.5])
    assert simulate(SYSTEM, [1, 0.5], 2).centres[2] == pytest.approx(
        (first + SYSTEM.gp.mean(first))[0]
    )


ROUGH = gv.System(gv.GP([[0]], [0], Matern(1, 1), 0.1), targets="next", domain=[(-1, 1)])


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: simulate(SYSTEM, [0, 0], 3, "robust"), "needs error="),
        (lambda: simulate(SYSTEM, [0, 0], 3, error=BAND), "no other takes it"),
        (lambda: simulate(SYSTEM, [0, 0], 3, covariance=1), "takes no covariance"),
        (
            lambda: simulate(SYSTEM, [0, 0], 3, "belief", covariance=[[1, 2], [2, 1]]),
            "semidefinite",
        ),
        (lambda: simulate(SYSTEM, [0, 0], 3, "fuzzy"), "must be one of"),
        (lambda: simulate(ROUGH, 0, 3, "belief"), "squared exponential"),
        (lambda: simulate(Problem.read("pendulum-30").system(), [0, 0], 3), "discrete time"),
        (lambda: gv.reach(SYSTEM, [(1, 0), (0, 1)], 3), "low, high"),
        (lambda: gv.reach(SYSTEM, [9, 0], 3), "in the domain"),
        (lambda: gv.reach(SYSTEM, [0, 0], 1001), "from 1 to 1000"),
    ],
)
def test_bad_input_names_its_cause(call, cause):
    with pytest.raises(gv.errors.InputError, match=cause):
        call()
