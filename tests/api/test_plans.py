"""Plans for more data, tried by making the measurements."""

import numpy as np
import pytest

import gpverify as gv
from benchmarks.falsehoods.noise import exact_with_rows, squared
from gpverify.errors import InputError
from tests.helpers import learned
from tests.motion.examples import bare

NOISE, BAND = 0.02, gv.bounds.Band(4)


def sparse(targets="derivative", slope=-0.5):
    return learned(lambda x: slope * x, 2, targets, rows=4, noise=NOISE)


def measured(system, points, readings, noise):
    """A model that is fitted anew to the old rows and these."""
    outputs = system.gp.outputs
    gp = gv.GP(
        np.vstack([outputs[0].inputs, points]),
        np.vstack([np.column_stack([each.targets for each in outputs]), readings]),
        [each.kernel for each in outputs],
        np.r_[np.sqrt(outputs[0].noise_variances), np.full(len(points), noise)][:, None],
    )
    return gv.System(gp, targets=system.targets, domain=system.domain.intervals())


def test_a_few_greedy_points_do_the_work_of_a_cover():
    system = bare()
    greedy, cover = (
        gv.plan_measurements(system, method=method).certificate for method in ("greedy", "covering")
    )
    assert 2 <= greedy.count <= 4 < cover.count <= 93
    assert greedy.subject == cover.subject == "planned model"
    output = exact_with_rows(system.gp.outputs[0], greedy.points)
    rays = np.random.default_rng(0).normal(size=(100, 2))
    for point in rays * np.geomspace(1e-4, 3, 100)[:, None]:
        assert 2 * output.std(point) ** 2 < squared(point, [0, 0])
    after = measured(system, greedy.points, np.ones((greedy.count, 2)), 0)
    assert gv.ultimate_bound(after, [0, 0]).certificate.converges


def test_noisy_measurements_bring_the_bound_within_a_radius():
    system = bare(2, 2)
    plan = gv.plan_measurements(system, within=0.5, noise_std=0.2).certificate
    assert gv.ultimate_bound(system, method="lambert").certificate.radius > 1.9
    after = measured(system, plan.points, np.ones((plan.count, 2)), 0.2)
    assert gv.ultimate_bound(after, [0, 0]).certificate.radius <= 0.5


@pytest.mark.parametrize("method", ["greedy", "covering"])
def test_a_model_that_is_good_enough_needs_no_points(method):
    plan = gv.plan_measurements(bare(2, 0.3), method=method).certificate
    assert (plan.count, plan.points.shape) == (0, (0, 2))


@pytest.mark.parametrize(
    ("targets", "error"),
    [
        ("derivative", BAND),
        ("delta", BAND),
        ("derivative", gv.bounds.RKHS(3, NOISE, 0.01, kernel_fixed=True)),
        ("delta", gv.bounds.Mixture(3, NOISE, 0.01, state_error=0, disturbance=0)),
    ],
    ids=["flow, band", "steps, band", "flow, plant", "steps, plant"],
)
def test_making_the_measurements_gives_the_planned_region(targets, error):
    system = sparse(targets)
    plan = gv.plan_measurements(system, within=0.4, error=error).certificate
    then = plan.claim.then
    assert (np.sqrt(then.inner * np.diag(np.linalg.inv(then.lyapunov.P))) <= 0.4).all()
    assert system.domain.contains(plan.points).all()

    def verdict(model):
        levels = {"inner": then.inner, "outer": then.outer}
        return gv.verify(model, then.lyapunov, error=error, progress=False, **levels).verdict

    assert verdict(system) == "refuted"
    assert verdict(measured(system, plan.points, system.gp.mean(plan.points), NOISE)) == "proved"


def test_a_smaller_target_or_a_worse_sensor_takes_more_points():
    def count(within, noise):
        plan = gv.plan_measurements(line, within=within, error=BAND, noise_std=noise)
        return plan.certificate.count

    line = learned(lambda x: -0.5 * x, rows=4, noise=NOISE)
    assert 0 < count(0.3, NOISE) < min(count(0.1, NOISE), count(0.3, 4 * NOISE))


@pytest.mark.parametrize(
    ("system", "options", "cause"),
    [
        (bare(), {"most_points": 1}, "not be enough"),
        (
            sparse(),
            {"within": 0.01, "error": BAND, "most_points": 3},
            "3 more measurements would not be enough",
        ),
        (sparse(), {"within": 0.1, "error": gv.bounds.Band(1, 0.2)}, "More data cannot help"),
        (sparse(slope=0.5), {"within": 0.4, "error": BAND}, "it has no region"),
    ],
)
def test_a_hopeless_plan_says_why(system, options, cause):
    result = gv.plan_measurements(system, **options)
    assert (result.verdict, result.certificate) == ("unknown", None)
    assert cause in result.reason


@pytest.mark.parametrize(
    ("system", "options", "cause"),
    [
        (bare().gp, {}, "expected a gpverify.System"),
        (bare(), {"method": "grid"}, "method must be"),
        (bare(), {"most_points": 0}, "most_points"),
        (bare(), {"noise_std": -1}, "negative"),
        (bare(), {"noise_std": [1, 1, 1]}, "noise_std"),
        (bare(), {"within": -1}, "negative"),
        (bare(), {"within": np.nan}, "within"),
        (bare(), {"method": "covering", "within": 1}, "exact measurements"),
        (bare(), {"method": "covering", "noise_std": 0.1}, "exact measurements"),
        (sparse(), {}, "takes steps"),
        (sparse("delta"), {}, "give the centre"),
        (sparse(), {"error": BAND}, "positive within"),
        (sparse(), {"error": BAND, "within": [1, 1, 1]}, "within"),
    ],
)
def test_bad_input_is_named(system, options, cause):
    with pytest.raises(InputError, match=cause):
        gv.plan_measurements(system, **options)
