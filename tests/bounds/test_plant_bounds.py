import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.stats import chi2

import gpverify as gv
from benchmarks import oracle
from benchmarks.models import Problem
from gpverify import bounds
from gpverify.testing import RKHSFunction

KERNEL = gv.kernels.SquaredExponential(4, 0.7)
TRUTH = RKHSFunction(KERNEL, ((-0.5,), (0.6,)), (0.5, -0.4))
GRID = np.linspace(-1.5, 1.5, 200)


def sampled(noise=0.05, rows=25, model_noise=None, shift=0.0):
    random = np.random.default_rng(0)
    inputs = random.uniform(-1, 1, rows)
    targets = TRUTH(inputs) + shift + random.normal(0, noise, rows)
    return gv.GP(inputs, targets, KERNEL, noise if model_noise is None else model_noise)


def assert_holds(bound, gp, truth):
    assert (abs(truth - gp.mean(GRID)[:, 0]) <= bound.width(gp, GRID)[:, 0]).all()


@pytest.mark.parametrize(
    ("name", "kind", "expected"),
    [
        ("pendulum-100", bounds.Mixture, [9.43, 13.16]),
        ("pendulum-100", bounds.AbbasiYadkori, [13.13, 18.35]),
        ("pendulum-100", bounds.NoiseEnergy, [9.20, 10.52]),
        ("vanderpol-200", bounds.RKHS, [11.06, 14.62]),
        ("vanderpol-200", bounds.Srinivas, [5643, 11130]),
    ],
)
def test_independently_computed_values_are_reproduced(name, kind, expected):
    problem = Problem.read(name)
    norms = {"pendulum-100": [5.420, 7.605], "vanderpol-200": [5.553, 11.81]}[name]
    beta = kind(norms, problem.fields["noise_std"], delta=0.02).beta(problem.system().gp)
    assert beta == pytest.approx(expected, rel=2e-3)


@pytest.mark.parametrize(("noise", "model_noise"), [(0.05, 0.05), (0.05, 0.3), (1e-6, 1e-6)])
@pytest.mark.parametrize("kind", [bounds.Mixture, bounds.AbbasiYadkori, bounds.NoiseEnergy, None])
def test_beta_is_just_above_its_sixty_digit_value(kind, noise, model_noise):
    gp, allowance = sampled(noise, model_noise=model_noise), noise / 10
    bound = (
        kind(2, noise, 0.01, allowance=allowance)
        if kind
        else bounds.BoundedNoise(2, 3 * noise, allowance=allowance)
    )
    exact = oracle.exact_beta(oracle.ExactOutput(gp.outputs[0]), bound, 1)
    assert exact <= bound.beta(gp)[0] <= 1.03 * exact


@pytest.mark.parametrize("unit", [1e-6, 1e6])
def test_the_outputs_units_change_no_beta(unit):
    gp = sampled()
    (output,) = gp.outputs
    kernel = gv.kernels.SquaredExponential(4 * unit**2, 0.7)
    rescaled = gv.GP(output.inputs, unit * output.targets, kernel, 0.05 * unit)
    for kind in (bounds.Mixture, bounds.AbbasiYadkori, bounds.Srinivas, bounds.RKHS):
        assert kind(2, 0.05 * unit, 0.01).beta(rescaled) == pytest.approx(
            kind(2, 0.05, 0.01).beta(gp), rel=1e-8
        )


def test_the_noise_free_bound_is_attained():
    inputs = np.array([-1, -0.5, 0.1, 1.0])
    gp = gv.GP(inputs, TRUTH(inputs), KERNEL, 0)
    width = bounds.NoiseFree(2).width(gp, [0.6]).item()

    def norm_through(value):
        points, values = np.r_[inputs, 0.6][:, None], np.r_[TRUTH(inputs), value]
        return np.sqrt(values @ np.linalg.solve(KERNEL(points, points), values))

    assert norm_through(gp.mean([0.6]).item() + width) == pytest.approx(2, rel=1e-8)


def test_an_allowance_covers_a_function_outside_the_space():
    gp, sign = sampled(0, model_noise=0.01, shift=0.05), np.where(np.arange(200) % 2, 1, -1)
    assert_holds(bounds.NoiseFree(TRUTH.norm, allowance=0.05), gp, TRUTH(GRID) + 0.05 * sign)


def test_a_disturbance_may_bias_the_data_one_way_and_then_push_the_other():
    gp = sampled(0, model_noise=0.01, shift=0.05)
    assert_holds(bounds.NoiseFree(TRUTH.norm, disturbance=0.05), gp, TRUTH(GRID) - 0.05)


def test_a_state_error_covers_a_sensor_with_an_offset():
    inputs = np.linspace(-1, 1, 30)
    gp = gv.GP(inputs + 0.05, TRUTH(inputs), KERNEL, 0.01)
    assert_holds(bounds.NoiseFree(1.01 * TRUTH.norm, state_error=0.05), gp, TRUTH(GRID))
    with pytest.raises(AssertionError):
        assert_holds(bounds.NoiseFree(1.01 * TRUTH.norm), gp, TRUTH(GRID))


def test_a_state_error_also_blurs_the_targets_of_a_log():
    gp, bound = sampled(), bounds.Mixture(2, 0.05, 0.01, state_error=0.01, disturbance=0)
    plain, following, delta = (
        bound.beta(gp, targets)[0] for targets in ("derivative", "next", "delta")
    )
    assert [following - plain, delta - plain] == pytest.approx([1, 2])  # 0.01 sqrt(25) / 0.05 each


def test_known_points_are_conditioned_on_exactly():
    gp = sampled().with_known([0.2], TRUTH([0.2]))
    assert gp.mean([0.2]).item() == pytest.approx(TRUTH([0.2]).item(), abs=1e-11)
    for kind in (bounds.Mixture, bounds.NoiseEnergy):
        assert kind(2, 0.05, 0.01).width(gp, [0.2]).item() < 1e-5
        assert_holds(kind(2, 0.05, 0.01), gp, TRUTH(GRID))


def test_a_norm_that_the_data_contradict_is_refused_with_the_smallest_that_fits():
    gp = sampled(rows=8)
    with pytest.raises(gv.errors.ContradictionError, match="smallest norm") as refusal:
        bounds.RKHS(0.1, 0.05, 0.01).beta(gp)
    (output,) = gp.outputs
    root = np.linalg.cholesky(KERNEL(output.inputs, output.inputs) + 1e-13 * np.eye(8))
    room = {
        "type": "ineq",
        "fun": lambda v: chi2.isf(0.01, 8) - np.sum((root @ v - output.targets) ** 2) / 0.05**2,
    }
    least = np.sqrt(minimize(lambda v: v @ v, np.zeros(8), constraints=room).fun)
    assert refusal.value.smallest_norm == pytest.approx(least, rel=1e-3)
    assert bounds.RKHS(1.01 * least, 0.05, 0.01).beta(gp) > 0


@pytest.mark.parametrize(
    "bound",
    [
        bounds.RKHS(5, 0.01, 0.01),
        bounds.Mixture(5, 0.01, 0.01),
        bounds.BoundedNoise(5, 0.01),
        bounds.NoiseFree(5),
        bounds.Bayesian(0.01, [(-1, 1)]),
    ],
)
def test_understated_noise_is_refused(bound):
    with pytest.raises(gv.errors.ContradictionError):
        bound.beta(sampled(0.05, model_noise=0.01))


def test_a_fitted_kernel_voids_the_sharper_bounds_unless_rows_were_held_out():
    (output,) = sampled(rows=80).outputs
    fitted, held = (gv.fit(output.inputs, output.targets, holdout=h) for h in (None, 0.25))
    default = bounds.RKHS(5, 0.05, 0.01)
    assert isinstance(default.chosen(fitted), bounds.NoiseEnergy)
    assert isinstance(default.chosen(sampled()), bounds.NoiseEnergy)
    for bound in (
        bounds.RKHS(5, 0.05, 0.01, kernel_fixed=True),
        bounds.Srinivas(5, 0.05, 0.01),
        bounds.Bayesian(0.01, [(-1, 1)]),
    ):
        with pytest.raises(ValueError, match="fixed beforehand"):
            bound.beta(fitted)
    assert default.beta(held) == bounds.Mixture(5, 0.05, 0.01).beta(held)
    np.testing.assert_array_equal(held.outputs[0].inputs, output.inputs[20:])
    other = gv.fit(
        output.inputs, np.r_[output.targets[:20], -3 * output.targets[20:]], holdout=20
    ).outputs[0]
    assert (other.kernel, other.prior_mean) == (held.outputs[0].kernel, held.outputs[0].prior_mean)


def test_the_lipschitz_constants_hold_for_draws_from_the_prior():
    values, vectors = np.linalg.eigh(KERNEL(GRID[:, None], GRID[:, None]))
    draws = (
        vectors * np.sqrt(np.maximum(values, 0)) @ np.random.default_rng(0).normal(size=(200, 500))
    )
    steepest = abs(np.diff(draws, axis=0)).max() / (GRID[1] - GRID[0])
    assert (
        steepest < bounds.Bayesian(0.01, [(-1.5, 1.5)]).lipschitz(sampled()).item() < 5 * steepest
    )


def test_the_largest_width_over_a_box_is_tight():
    gp, bound = sampled(), bounds.RKHS(2, 0.05, 0.01, allowance=1e-3)
    sampled_largest = bound.width(gp, np.linspace(-0.8, 0.9, 2000)).max()
    assert (
        sampled_largest <= bound.largest_width(gp, [(-0.8, 0.9)]).item() <= 1.011 * sampled_largest
    )


@pytest.mark.parametrize(
    ("build", "cause"),
    [
        (lambda: bounds.RKHS(-1, 0.1, 0.01), "norm must not be negative"),
        (lambda: bounds.RKHS(1, np.nan, 0.01), "noise_std is NaN"),
        (lambda: bounds.RKHS(1, 0.1, 1), "delta"),
        (lambda: bounds.RKHS(1, 0.1, 0), "delta"),
        (lambda: bounds.RKHS(1, 0.1, 0.1, kernel_fixed="no"), "True or False"),
        (lambda: bounds.RKHS(1, 0.1, 0.1, allowance=-1), "allowance"),
        (lambda: bounds.RKHS(1, 0.1, 0.1, allowance_ramp=0), "allowance_ramp"),
        (lambda: bounds.RKHS([1, 2], 0.1, 0.1).beta(sampled()), "norm has 2 entries"),
        (lambda: bounds.RKHS(9, 0.1, 0.1).beta(sampled(0, rows=4)), "interpolates"),
        (lambda: bounds.NoiseFree(9, allowance=0.1).beta(sampled(0, rows=4)), "interpolates"),
        (lambda: bounds.Bayesian(0.1, [(0, 1)], state_error=0.1), "exact training inputs"),
        (lambda: bounds.RKHS(9, 0.1, 0.1).beta(sampled(), "Delta"), "targets must be"),
        (lambda: bounds.Bayesian(0.1, [(0, 1)]).width(sampled(), [2]), "domain must hold"),
        (lambda: gv.fit(GRID, GRID, holdout=1.5), "holdout"),
    ],
)
def test_bad_input_names_its_cause(build, cause):
    with pytest.raises(gv.errors.InputError, match=cause):
        build()
