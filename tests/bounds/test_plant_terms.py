"""Each term of the bounds on the plant, against closed forms and sixty-digit values."""

from fractions import Fraction

import numpy as np
import pytest
from flint import arb
from scipy.stats import chi2, norm

import gpverify as gv
from benchmarks import oracle
from benchmarks.oracle import mp
from gpverify import bounds
from gpverify.arithmetic import ArbBall, FloatBall
from gpverify.bounds import scalars
from gpverify.bounds.readings import online_terms

KERNEL = gv.kernels.SquaredExponential(4, 0.5)
INPUTS = np.array([-1, -0.3, 0.4, 1])
TARGETS = np.array([0.8, -0.5, 0.3, 1.1])
SIZES = np.random.default_rng(0).uniform(1, 2, (12, 2)).tolist()


def model(noise=0.1, targets=TARGETS):
    return gv.GP(INPUTS, targets, KERNEL, noise)


def assert_just_above(found, exact, share=1e-9):
    assert exact <= found <= exact * (1 + share)


def test_a_band_holds_another_only_if_every_size_does():
    band = bounds.Band([2, 3], [0.1, 0.2])
    assert band.holds(bounds.Band(2, 0.1), 2)
    assert not band.holds(bounds.Band(2.5, 0.1), 2)
    assert not band.holds(bounds.Band(2, 0.15), 2)


def test_a_bands_width_is_beta_sigma_plus_the_disturbance():
    gp = model()
    exact = 3 * oracle.ExactOutput(gp.outputs[0]).std([0.1]) + 0.25
    assert_just_above(bounds.Band(3, 0.25).width(gp, [0.1]).item(), exact)


@pytest.mark.parametrize(
    "bound",
    [
        bounds.Mixture(3, 0.2, 0.01, allowance=0.05),
        bounds.AbbasiYadkori(3, 0.2, 0.01, allowance=0.05),
        bounds.NoiseEnergy(3, 0.2, 0.01, allowance=0.05),
        bounds.BoundedNoise(3, 0.2, allowance=0.05),
    ],
    ids=lambda bound: type(bound).__name__,
)
def test_two_outputs_share_the_chance_of_failure(bound):
    gp = model(targets=np.c_[TARGETS, -TARGETS[::-1]])
    for output, beta in zip(gp.outputs, bound.beta(gp), strict=True):
        assert_just_above(beta, oracle.exact_beta(oracle.ExactOutput(output), bound, 2), 1e-8)


def test_known_points_are_no_measurements():
    gp = model(targets=0 * TARGETS).with_known([0], [0])
    expected = np.sqrt(9 + 4 * chi2.isf(0.01, 4))
    assert bounds.NoiseEnergy(3, 0.2, 0.01).beta(gp).item() == pytest.approx(expected)


def test_srinivas_bound_is_the_larger_of_the_printed_and_the_valid_one():
    """For a Matern kernel, the gain is Hadamard's."""
    gp = gv.GP(INPUTS, TARGETS, gv.kernels.Matern(4, 0.5, 2.5), 0.1).with_known([0], [0])
    printed = np.sqrt(2 * 200**2 + 300 * 2.5 * np.log(401) * np.log(500) ** 3)
    beta = bounds.Srinivas(200, 0.1, 0.01, allowance=1).beta(gp).item()
    assert beta == pytest.approx(printed + 20)
    sizes = {"norm": 200, "noise_std": 100, "delta": 0.01, "allowance": 1}
    valid = oracle.exact_beta(
        oracle.ExactOutput(model().outputs[0]), bounds.AbbasiYadkori(**sizes), 1
    )
    assert_just_above(bounds.Srinivas(**sizes).beta(model()).item(), valid)
    assert bounds.Srinivas(3, 0, 0.01).beta(model(0)).item() == pytest.approx(3)


def test_beta_and_the_offset_are_rounded_up():
    gp = gv.GP([0], [0], KERNEL, 1)
    for first, second in SIZES:
        band = bounds.NoiseFree(1e3 * first, allowance=first, disturbance=second / 7).band(gp)
        lasting = Fraction(first) + Fraction(second / 7)
        assert_just_above(Fraction(band.disturbance[0]), lasting)
        assert_just_above(Fraction(band.beta[0]) ** 2, Fraction(1e3 * first) ** 2 + lasting**2)


@pytest.mark.parametrize("noise", [0, 0.1])
def test_the_band_around_wrong_weights_holds_the_one_around_the_exact_mean(noise):
    gp, bound = model(noise), bounds.BoundedNoise(3, 0)
    (output,) = gp.outputs
    output.weights = output.weights + 1e-4 * np.array([1, -1, 0, 2])
    exact, band = oracle.ExactOutput(output), bound.deviation(gp, None, None, FloatBall).band
    beta = mp.sqrt(9 - exact.whitened_targets @ exact.whitened_targets)
    for point in np.r_[INPUTS, 0.1, 3][:, None]:
        shift = abs(exact.solved_mean(point) - exact.mean(point))
        assert shift <= (band.beta[0] - beta) * exact.std(point) + band.disturbance[0]


def test_a_state_error_counts_the_steepest_slope_beyond_the_data():
    """With k = (x x')^2, the function x^2 has norm 1, and moves by 1.25 from 1 to 1.5."""
    linear = gv.kernels.Linear(1, 1)
    gp = gv.GP([1], [0], linear * linear, 1)
    assert bounds.AbbasiYadkori(2, 0, 0.5, state_error=0.5).beta(gp).item() >= 2 + 2 * 1.25


@pytest.mark.parametrize(("targets", "readings"), [("derivative", 0), ("next", 1), ("delta", 2)])
def test_a_state_error_moves_the_function_the_prior_mean_and_the_logged_target(targets, readings):
    gp = gv.GP([[0, 0]], [[0, 0]], KERNEL, 1, prior_slopes=[[3, -5], [0, 0]])
    bound = bounds.AbbasiYadkori(2, 0, 0.5, state_error=[0.01, 0.1], disturbance=0.25)
    moved = 2 * 4 * 0.11 + np.array([0.53, 0]) + readings * np.array([0.01, 0.1])
    assert bound.beta(gp, targets) == pytest.approx(2 + 0.25 + moved)


def test_the_bayesian_bound_on_a_coarse_grid():
    """Cells reach 0.1 from their centres, over which k_x moves by at most 0.1 * 2 / 0.5."""
    gp, bound = model(), bounds.Bayesian(0.01, [(-1, 1)], cells=10, allowance=0.05)
    band, weights = bound.band(gp), gp.outputs[0].weights
    beta = np.sqrt(2 * np.log(2 * 10 / 0.01)) + 0.05 * 2 / 0.1
    mean_norm = np.sqrt(weights @ KERNEL(INPUTS[:, None], INPUTS[:, None]) @ weights)
    offset = (beta + mean_norm) * 0.4 + bound.lipschitz(gp).item() * 0.1 + 0.05
    assert [*band.beta, *band.disturbance] == pytest.approx([beta, offset])


def test_the_bayesian_bound_pays_for_every_cell_and_output():
    gp = gv.GP([[0, 0]], [[0, 0, 0]], KERNEL, 1)
    beta = bounds.Bayesian(0.03, [(-1, 1)] * 2, cells=10).beta(gp)
    assert beta == pytest.approx([np.sqrt(2 * np.log(2 * 100 / 0.01))] * 3)


def test_the_lipschitz_constant_holds_at_a_point_and_over_many_lengthscales():
    """The slope has the std 4, and crosses the level 4 t at Rice's rate."""
    narrow = bounds.Bayesian(1e-6, [(0, 1e-9)]).lipschitz(model()).item()
    assert 2 * norm.sf(narrow / 4) <= 1e-6 / 2
    level = bounds.Bayesian(0.5, [(0, 100)]).lipschitz(model()).item() / 4
    assert 100 * np.sqrt(3) / 0.5 / np.pi * np.exp(-(level**2) / 2) <= 0.5 / 2


def test_single_numbers_are_rounded_outward():
    with ArbBall.active():
        for divisor in 3, 5, 7, 11:
            value = arb(1) / divisor
            assert scalars.below(value) < Fraction(1, divisor) < scalars.above(value)
        assert (scalars.below(arb("nan")), scalars.above(arb("nan"))) == (-np.inf, np.inf)


@pytest.mark.parametrize("count", [1, 30, 5000])
@pytest.mark.parametrize("chance", [1e-30, 0.01, 0.6])
def test_the_energies_are_above_the_quantile_even_if_scipy_errs(count, chance, monkeypatch):
    quantile = chi2.isf(chance, count)
    with ArbBall.active():
        assert_just_above(float(scalars.gaussian_energy(count, arb(chance))), quantile, 1e-8)
        assert quantile < scalars.subgaussian_energy(count, arb(chance))
        monkeypatch.setattr(scalars, "chdtri", lambda *_: 0.999 * quantile)
        assert quantile < scalars.gaussian_energy(count, arb(chance))


def test_a_reading_is_off_by_its_noise_the_allowance_and_the_disturbance():
    lasting = {"allowance": [0.25, 0], "disturbance": 0.5}
    terms = online_terms(bounds.BoundedNoise([3, 4], 2, **lasting), 2, None)
    assert np.array(terms) == pytest.approx(np.array([[3, 4], [0.75, 0.5], [2.75, 2.5]]))
    assert np.ravel(online_terms(bounds.Band(3, 0.5), 1, None)) == pytest.approx([3, 0.5, 0.5])
    reach = online_terms(bounds.RKHS(3, 0.1, 0.01), 2, 1000).reading_error / 0.1
    assert (2 * 1000 * 2 * np.exp(-(reach**2) / 2)) == pytest.approx([0.01] * 2)
