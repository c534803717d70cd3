import numpy as np
import pytest

import gpverify as gv
from gpverify.control import identify, simulate
from gpverify.errors import InputError
from gpverify.kernels import SquaredExponential
from tests.control.loops import KERNEL, assert_keeps_its_claim, of_norm, proved, tracked

F, BUMPS = of_norm(2, 1), of_norm(0.5, 1, seed=5)
GRID = np.linspace(-1.5, 1.5, 61)[:, None]
KNOWN = {"prior_g": 2, "noise_std": 1e-3, "kernels": [KERNEL, KERNEL]}
SCALAR = {"order": 1, "domain": [(-2, 2)], "start": [0.2], "dead_band": None}


def g(states):
    return 2 + BUMPS(states)


def identified(states, inputs, noise=0.0, **options):
    errors = noise * np.random.default_rng(1).normal(size=len(inputs))
    return identify(states, inputs, F(states) + g(states) * inputs + errors, **options)


@pytest.fixture(scope="module")
def rows():
    return np.linspace(-2, 2, 30)[:, None], np.random.default_rng(0).uniform(-3, 3, 30)


@pytest.fixture(scope="module")
def model(rows):
    return identified(*rows, **KNOWN)


def test_the_estimates_are_the_posteriors_of_f_and_of_g(rows):
    states, inputs = rows
    of_g, readings = SquaredExponential(0.5, 2), F(states) + g(states) * inputs
    model = identify(states, inputs, readings, prior_g=2, noise_std=0.1, kernels=[KERNEL, of_g])
    gram = KERNEL(states, states) + np.outer(inputs, inputs) * of_g(states, states)
    for found, prior, variance, sections in [
        (model.f(GRID), 0, 1, KERNEL(states, GRID)),
        (model.g(GRID), 2, 0.5, inputs[:, None] * of_g(states, GRID)),
    ]:
        weights = np.linalg.solve(gram + 0.01 * np.eye(30), sections)
        assert found[0] == pytest.approx(prior + (readings - 2 * inputs) @ weights, abs=1e-8)
        assert found[1] == pytest.approx(np.sqrt(variance - (weights * sections).sum(0)), abs=1e-8)


def test_fitted_kernels_separate_f_from_g(rows):
    model = identified(*rows, noise=0.005, prior_g=1.5)
    assert model.f(GRID)[0] == pytest.approx(F(GRID), abs=0.03)
    assert model.g(GRID)[0] == pytest.approx(g(GRID), abs=0.03)


def test_one_feedback_law_cannot_separate_them_until_open_loop_rows_are_added(rows):
    states, inputs = rows[0], 2 + np.sin(rows[0][:, 0])
    closed = identified(states, inputs, **KNOWN)
    both = identified(np.r_[states, states[::3]], np.r_[inputs, np.zeros(10)], **KNOWN)
    for part, truth in ("f", F(GRID)), ("g", g(GRID)):
        (rough, doubt), (fine, _) = getattr(closed, part)(GRID), getattr(both, part)(GRID)
        assert abs(fine - truth).max() < 0.01 < 0.1 < abs(rough - truth).max()
        assert (abs(rough - truth) < 2.1 * doubt).all()


def test_the_least_g_is_a_tight_lower_bound(model):
    least = model.g(np.linspace(-1.5, 1.5, 3001)[:, None])[0].min()
    assert least - 0.03 < model.least_g([(-1.5, 1.5)]) <= least


def test_positive_readings_and_a_positive_prior_can_give_a_negative_g():
    states, readings = [[0], [0.2]] * 2, [0, 0, 1.5, 0.5]
    model = identify(states, [0, 0, 1, 1], readings, **KNOWN | {"noise_std": 1e-5})
    assert model.g([[1.01]])[0] == pytest.approx([-1.69], abs=0.005)
    assert -1.75 < model.least_g([(-2, 2)]) <= model.g([[1.01]])[0][0]
    result = tracked(model, error=None, **SCALAR)
    assert (result.verdict, result.condition) == ("unknown", "model")
    assert "estimate of g falls to -1.69" in result.reason
    controller = gv.control.unproved_tracker(
        model, reference="0", order=1, domain=[(-2, 2)], gain=1
    )
    assert controller([1.01], 0) == pytest.approx([-1.01 / model.floor], rel=1e-4)


def test_a_controller_with_a_learned_g_keeps_its_claim(model, tmp_path):
    proved(model, error=gv.bounds.NoiseFree(2.07), **SCALAR).save(tmp_path / "a.cert")
    certificate = gv.load(tmp_path / "a.cert")
    assert_keeps_its_claim(certificate, F, 0.6, g=g)
    assert certificate.tracking_bound[0] < 0.02
    assert "with g learned" in str(certificate)
    with pytest.raises(InputError, match="give the plant's own"):
        simulate(certificate.controller, F, [0.2], 1)
    with pytest.raises(InputError, match="brings its own g"):
        tracked(model, g="1", **SCALAR)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"prior_g": -1}, "change the input's sign"),
        ({"inputs": [1]}, "inputs"),
        ({"measured": [1, np.nan]}, "measured"),
        ({"noise_std": None}, "come with noise_std"),
        ({"kernels": [KERNEL]}, "two plain kernels"),
        ({"kernels": [KERNEL, SquaredExponential(1, 1, active_dims=(1,))]}, "only look at"),
    ],
)
def test_bad_input_is_named(changes, message):
    with pytest.raises(InputError, match=message):
        identify(**{"states": [[0], [1]], "inputs": [1, 2], "measured": [1, 2]} | KNOWN | changes)
