from functools import cache

import numpy as np
import pytest
from scipy.integrate import quad

import gpverify as gv
from gpverify.arithmetic import Boxes
from gpverify.errors import InputError
from gpverify.expressions import Formula
from gpverify.expressions.algebras import values_at
from gpverify.expressions.matrices import solution
from gpverify.search.cheapest_paths import CheapestPaths
from tests.control.test_synthesis import BAND, SE, assert_holds, edge_of, loaded
from tests.helpers import learned


def model(states):
    return learned(lambda x: 0.5 * np.sin(x[:, ::-1]), states, rows=5, noise=0.02).gp


def followed(states=1, **options):
    task = {"domain": [(-2, 2)] * states, "error": BAND, "input_limit": 3, "period": 0.02}
    result = gv.control.follow_data(model(states), timeout=None, **task | options)
    assert result.verdict == "proved", result.reason
    return result.certificate


ROUND = {"lyapunov": gv.lyapunov.Quadratic(np.eye(1)), "gain": 0.5}
DESIGNS = {
    "one state": followed,
    "two states": lambda: followed(2),
    "g": lambda: followed(g="2 + sin(x1)"),
    "goal": lambda: followed(goal=[0.5]),
    "quadratic": lambda: followed(**ROUND),
    "plant": lambda: followed(error=gv.bounds.NoiseEnergy(1.5, 0.02, 0.1), **ROUND),
    "matrix": lambda: followed(
        2, g=[["2 + sin(x2)", 1], [0, 1]], lyapunov=gv.lyapunov.Quadratic(np.eye(2)), gain=0.5
    ),
}


@cache
def design(name):
    return DESIGNS[name]()


@pytest.mark.parametrize("name", DESIGNS)
def test_following_the_data_brings_the_worst_system_to_the_target(name, tmp_path):
    certificate = loaded(design(name), tmp_path)
    assert certificate.region.volume > 0.15 * 4**certificate.system.dimension
    assert certificate.target.volume < 0.2 * certificate.region.volume
    assert certificate.target.contains([0.5 * (name == "goal")] * certificate.system.dimension)
    assert_holds(certificate)


def test_the_law_cancels_the_mean_through_g():
    controller, gp = design("matrix").controller, model(2)
    for state in np.random.default_rng(0).uniform(-0.8, 0.8, (10, 2)):
        pushed = np.array([[2 + np.sin(state[1]), 1], [0, 1]]) @ controller(state)
        assert gp.mean(state[None])[0] + pushed == pytest.approx(-state)


def test_the_limit_on_the_norm_ends_the_region():
    certificate = followed(input_limit=1, **ROUND)
    (edge,) = edge_of(certificate)[:1]
    assert 0.97 < edge[0] + model(1).mean(edge[None]).item() < 1


@pytest.mark.parametrize("count", [1, 2, 3, 4])
def test_formulas_are_solved_as_numpy_solves_numbers(count):
    random = np.random.default_rng(count)
    matrix = random.choice([0.0, 1.0, -0.7], (count, count)) + 3 * np.eye(count)[::-1]
    rights = random.normal(size=(5, count))
    formulas = solution(
        [list(map(Formula.number, row)) for row in matrix.tolist()],
        list(map(Formula.variable, range(count))),
    )
    assert values_at(formulas, rights) == pytest.approx(np.linalg.solve(matrix, rights.T).T)


@pytest.mark.parametrize(("count", "tolerance"), [(1, 0.01), (2, 0.03), (3, 0.15)])
def test_cheapest_paths_to_a_single_row_are_straight(count, tolerance):
    """Sigma grows with the radius alone, so V is its integral along a ray."""
    gp = gv.GP(np.zeros((1, count)), np.zeros((1, 1)), SE(1, 1), 0.1)
    paths = CheapestPaths(gp, Boxes.from_intervals([(-2, 2)] * count, "box"), np.zeros(count))
    rays = np.random.default_rng(0).normal(size=(20, count))
    rays /= np.linalg.norm(rays, axis=1, keepdims=True)
    for radius in (1, 1.8):
        exact = quad(lambda r: np.sqrt(1 - np.exp(-(r**2)) / 1.01), 0, radius)[0]
        assert paths(radius * rays) == pytest.approx(exact, rel=tolerance)
        assert ((paths.directions(radius * rays) * rays).sum(1) > 0.9).all()


def true_gains(certificate, beta):
    """For V = x^2, the law -mean - 2 gain x must outdo the band and keep below the limit of 3."""
    outer = certificate.region.level
    radii = np.linspace(max(certificate.target.level, 0.01 * outer) ** 0.5, outer**0.5, 500)
    states, gp = np.r_[radii, -radii][:, None], model(1)
    least = beta * gp.std(states) / (2 * abs(states))
    return least.max(), ((3 - np.sign(states) * gp.mean(states)) / (2 * abs(states))).min()


@pytest.mark.parametrize("name", ["quadratic", "plant"])
def test_admissible_gains_are_just_within_the_true_ones(name):
    least, most = true_gains(design(name), design(name).claim.band.beta[0])
    low, high = gv.control.admissible_gains(design(name))
    assert least < low < 1.3 * least
    assert 0.9 * most < high < most


def test_the_widest_band_is_just_within_the_true_one(tmp_path):
    before = design("quadratic")
    after = loaded(gv.control.largest_reliability(before).certificate, tmp_path)
    per_beta, most = true_gains(before, 1)
    assert 0.7 * most / per_beta < after.claim.band.beta[0] < most / per_beta
    assert after.region.level == before.region.level
    assert_holds(after)


def test_the_largest_reliability_of_a_plant_is_above_the_given_one(tmp_path):
    before = design("plant")
    after = loaded(gv.control.largest_reliability(before).certificate, tmp_path)
    assert (after.subject, after.region.level) == ("plant", before.region.level)
    assert before.reliability == 0.9 < after.reliability < 1
    least, most = true_gains(before, after.claim.band.beta[0])
    assert least < after.controller.law.gain < most


def chain_model(order):
    rows = np.random.default_rng(0).uniform(-1, 1, (8 * order, order))
    return gv.GP(rows, 0.5 * np.sin(rows[:, :1]), SE(0.25, 3), 1e-3)


@cache
def chain(order):
    result = gv.control.stabilize_chain(
        chain_model(order),
        domain=[(-1, 1)] * order,
        error=BAND,
        input_limit=10,
        poles=[1, 2, 1.5][:order],
        g="2 + cos(x1)",
        period=0.02 if order < 3 else None,
        timeout=None,
    )
    assert result.verdict == "proved", result.reason
    return result.certificate


@pytest.mark.parametrize("order", [1, 2, 3])
def test_a_chain_has_the_given_poles_and_holds(order):
    certificate = chain(order)
    rates = [
        chain_model(order).mean(x[None]).item() + (2 + np.cos(x[0])) * certificate.controller(x)[0]
        for x in 0.1 * np.eye(order)
    ]
    closed = np.vstack([np.eye(order, k=1)[:-1], np.array(rates) / 0.1])
    assert np.sort(-np.linalg.eigvals(closed)) == pytest.approx(sorted([1, 2, 1.5][:order]))
    assert certificate.region.bounds.max() > 0.95
    assert_holds(certificate)


@pytest.mark.parametrize(
    "certificate",
    [lambda: design("one state"), lambda: design("two states"), lambda: chain(3)],
    ids=["1", "2", "3"],
)
def test_the_report_has_the_figure_and_the_statement(certificate, tmp_path):
    made = certificate()
    made.report(tmp_path / "a.html")
    page = (tmp_path / "a.html").read_text()
    assert "<svg" in page or "data:image" in page
    assert "under the stored controller" in page
    assert any("x1" in axes.get_xlabel() for axes in made.plot().axes)


def test_too_weak_an_input_is_explained():
    result = gv.control.follow_data(
        model(1), domain=[(-2, 2)], error=BAND, input_limit=1e-3, timeout=None
    )
    assert result.verdict == "unknown"
    assert "larger input than the limit" in result.reason


@pytest.mark.parametrize(
    ("call", "options", "message"),
    [
        ("follow_data", {"gp": "model.json"}, "expected a gpverify.GP"),
        ("follow_data", {"gp": chain_model(2), "domain": [(-1, 1)] * 2}, "an output for each"),
        ("follow_data", {"domain": [(-1, 1)] * 2}, "the domain"),
        ("follow_data", {"error": None}, "positive beta"),
        ("follow_data", {"input_limit": 0}, "input_limit must be positive"),
        ("follow_data", {"gain": -1}, "gain must be positive"),
        ("follow_data", {"g": 0}, "g must be invertible"),
        ("follow_data", {"g": [[1, 0], [0, 1]]}, "rows and columns of g"),
        ("follow_data", {"g": "speed"}, "speed"),
        ("follow_data", {"lyapunov": "x1**2"}, "lyapunov must come from"),
        ("follow_data", {"states": ["a", "b"]}, "states must have 1 names"),
        ("stabilize_chain", {"poles": -1}, "must be positive"),
        ("stabilize_chain", {"poles": [1, 2]}, "poles"),
        ("stabilize_chain", {"domain": [(1, 2)]}, "inside the domain"),
        ("stabilize_chain", {"gp": model(2), "domain": [(-1, 1)] * 2}, "one output"),
    ],
)
def test_bad_input_is_named(call, options, message):
    task = {"gp": model(1), "domain": [(-2, 2)], "error": BAND, "input_limit": 3}
    with pytest.raises(InputError, match=message):
        getattr(gv.control, call)(**task | options)


@pytest.mark.parametrize("call", ["admissible_gains", "largest_reliability"])
def test_margins_need_a_law_that_follows_the_data(call):
    for other in (chain(1), None):
        with pytest.raises(InputError, match="from follow_data"):
            getattr(gv.control, call)(other)
