import numpy as np
import pytest
from scipy.optimize import check_grad, lsq_linear
from scipy.stats import norm

import gpverify as gv
from benchmarks.extension_parts import imitation, prediction
from gpverify.extensions import CoefficientModel, Team, Variability, latent, plan_scenarios
from gpverify.gp import Origin, Posterior
from gpverify.gp.posterior import Approximation
from gpverify.kernels import Constant


def test_each_agent_leads_its_own_half():
    roles = imitation.half_informed(True).roles([5, 15])
    assert roles == pytest.approx(np.eye(2), abs=0.01)
    assert imitation.roles()["adaptive_over_constant"] < 0.5


def test_stiffness_peaks_in_the_passage_and_keeps_to_its_limits():
    model, phases = Variability(imitation.through_a_passage(0.4, 5)), np.linspace(0, 1, 101)
    sizes = np.linalg.eigvalsh(model.stiffness(phases, 200, 1000))
    assert model.mean(phases)[sizes[:, 0].argmax(), 0] == pytest.approx(0.4, abs=0.05)
    assert (sizes.min(), sizes.max()) == pytest.approx((200, 1000), rel=0.02)


def test_the_wishart_process_recovers_a_turning_covariance():
    way, normals = np.linspace(0, 1, 60), np.random.default_rng(0).normal(size=(300, 2))
    axes = np.array([[np.cos(way), np.sin(way)], [-0.3 * np.sin(way), 0.3 * np.cos(way)]]) / 200
    model = Variability([np.c_[way, np.einsum("k,kip->pi", each, axes)] for each in normals])
    truth = axes[..., 45].T @ np.cov(normals.T) @ axes[..., 45]
    assert model.covariance(way[45])[0, 1:, 1:] == pytest.approx(truth, abs=0.05 * truth.max())


@pytest.mark.parametrize("name", ["Wishart", "beta", "dirichlet"])
def test_the_likelihoods_have_their_own_slopes(monkeypatch, name):
    optimise, errors = latent.minimize, []

    def watched(cost, start, **options):
        point = np.random.default_rng(0).normal(0, 0.3, len(start))
        error = check_grad(lambda x: cost(x)[0], lambda x: cost(x)[1], point, epsilon=1e-7)
        errors.append(error / np.linalg.norm(cost(point)[1]))
        return optimise(cost, start, **options)

    monkeypatch.setattr(latent, "minimize", watched)
    if name == "Wishart":
        Variability(imitation.through_a_passage(0.5, 0))
    else:
        CoefficientModel(imitation.spread_runs(name)[:10], name, lengthscale=1)
    assert max(errors) < 0.01


def test_coefficients_recover_the_spread_and_converge():
    found = imitation.coefficients(20)
    assert found["spread_error"] < 0.25
    assert found["coefficient_runs_converge"]


def test_coefficients_converge_although_the_data_barely_move():
    model = CoefficientModel([np.full(10, 5.0) - 1e-9 * np.arange(10)], goal=[2])
    mean, std = model.moments([5.0])
    assert (mean - 2) ** 2 + std**2 < 9 * (1 - 1e-4)


def linear(noise_std):
    """x+ = x + u + c, where c is normal and the same at every step."""
    gp = gv.GP([[0]], [0], Constant(1), noise_std)
    parts = {"known": ["u"], "features": ["x"], "states": ["x"], "inputs": ["u"]}
    return gv.System(gp, targets="delta", domain=[(-5, 5)], **parts)


def test_a_plan_on_a_linear_mean_is_the_least_squares_solution():
    plan = plan_scenarios(linear(0.1), 2, 5, input_limits=0.8, input_weights=0.5, scenarios=0)
    matrix = np.vstack([np.tril(np.ones((5, 5))), 0.5**0.5 * np.eye(5)])
    best = lsq_linear(matrix, np.r_[np.full(5, -2), np.zeros(5)], (-0.8, 0.8)).x
    assert [plan(step, plan.path[step]).item() for step in range(5)] == pytest.approx(
        best, abs=0.03
    )


def test_the_bound_fails_no_more_often_than_its_confidence_allows():
    """In one step from the goal the cost is c^2, so the true risk of each bound is known."""
    plan = plan_scenarios(linear(0.1), 0, 1, input_limits=1, scenarios=0)
    costs = [plan.bound(0.1, 0.8, runs=60, seed=seed).cost for seed in range(300)]
    risks = 2 * norm.sf(np.sqrt(costs) * 101**0.5)
    assert 0.05 < np.mean(risks > 0.1) < 0.2


def test_a_plan_that_breaks_its_constraint_has_no_bound():
    plan = plan_scenarios(linear(1), 0, 1, input_limits=0.1, avoid="x >= 0.1", scenarios=4)
    assert plan.bound()[:2] == (np.inf, 1)


def test_scenarios_beat_the_mean():
    found = prediction.scenarios(1)
    assert found["scenario_bound_holds"]
    assert found["scenario_over_mean"] < 0.9


def test_a_tracked_path_stays_closer_and_keeps_its_certificate(tmp_path):
    paths = imitation.curves()["corner"]
    row = imitation.tracking_ratio(paths, starts=5)
    assert row["ratio"] < 0.7
    assert row["tracking_arrives"]
    motion = gv.extensions.track_paths(paths, goal=[0, 0])
    motion.certificate.save(tmp_path / "a.cert")
    run = gv.load(tmp_path / "a.cert").controller.simulate([50, -80])
    assert (run == motion.simulate([50, -80])).all()
    assert abs(run[-1]).max() < 1e-3


MODELS, WAY = imitation.half_informed(True).models, np.linspace(0, 1, 9)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: Team(MODELS[:1], [[0, 0]], gain=1, coupling=1), "two or more"),
        (lambda: Team(MODELS, [0, 1], gain=1, coupling=1), "agents, coordinates"),
        (lambda: Team(MODELS, np.eye(2), gain=0, coupling=1), "positive"),
        (lambda: Variability([np.c_[WAY, WAY]] * 3), "that differ"),
        (
            lambda: Variability(imitation.through_a_passage(0.5, 0)).stiffness(0.5, 9, 1),
            "least <= most",
        ),
        (lambda: CoefficientModel([1 + WAY]), "Check the goal"),
        (lambda: CoefficientModel([-WAY], "dirichlet"), "below the goal"),
        (lambda: plan_scenarios(prediction.pendulum(), [0, 0], 3, input_limits=1), "with inputs"),
        (lambda: plan_scenarios(linear(1), 0, 1, input_limits=1).bound(runs=9), "at least 135"),
    ],
)
def test_bad_input_names_its_cause(call, cause):
    with pytest.raises(gv.errors.InputError, match=cause):
        call()


def test_few_steps_do_not_shrink_the_spread():
    runs = np.cumprod(np.random.default_rng(0).uniform(0.7, 1, (8, 25, 3)), 1)
    stds = CoefficientModel(list(runs)).moments([[0.5] * 3, [0.2] * 3])[1] / [[0.5], [0.2]]
    assert stds == pytest.approx(0.3 / 12**0.5, rel=0.25)


def test_a_run_without_a_value_counts_as_a_failure():
    gp = gv.GP([[0]], [0], Constant(1), 0.5)
    parts = {"known": ["u - 0.3 * sqrt(x)"], "features": ["sqrt(x)"], "inputs": ["u"]}
    system = gv.System(gp, targets="delta", domain=[(-3, 3)], states=["x"], **parts)
    costs = plan_scenarios(system, 1, 4, input_limits=3, goal=0.02, scenarios=4).costs(200)
    assert 0 < np.isinf(costs).mean() < 1


def test_plans_refuse_what_their_bound_would_not_cover():
    with pytest.raises(gv.errors.InputError, match="off the sets to avoid"):
        plan_scenarios(linear(1), 1, 2, input_limits=1, avoid="x >= 0.5")
    extra = Approximation(np.ones((1, 1)))
    gp = gv.GP.from_outputs([Posterior([0], [0], Constant(1), 0.1, approximation=extra)], Origin())
    parts = {"targets": "delta", "domain": [(-3, 3)], "states": ["x"]}
    driven = gv.System(gp, known=["u"], features=["x"], inputs=["u"], **parts)
    with pytest.raises(gv.errors.InputError, match="exact model"):
        plan_scenarios(driven, 0, 1, input_limits=1)
    with pytest.raises(gv.errors.InputError, match="exact model"):
        gv.extensions.simulate(gv.System(gp, **parts), 0, 1, "scenario")
