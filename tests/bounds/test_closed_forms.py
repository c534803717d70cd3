"""Information gains, variances and Lambert's radius, against their definitions."""

import math
from fractions import Fraction

import numpy as np
import pytest
from flint import arb, fmpq
from scipy.spatial import KDTree
from scipy.stats import binom, poisson

import gpverify as gv
from benchmarks.oracle import mp
from gpverify import bounds
from gpverify.arithmetic import ArbBall, Boxes, FloatBall
from gpverify.bounds import information, lambert, variance
from gpverify.errors import InputError, RoundingModeError
from gpverify.gp import Posterior
from gpverify.gp.data_sums import DataSums
from gpverify.kernels import Matern, SquaredExponential

KERNEL = SquaredExponential(2, 0.5)
LARGE = np.geomspace(1e20, 1e30, 8).tolist()  # the logarithm's ulp is then above all other slack


@pytest.mark.parametrize("dimension", [1, 2])
def test_the_closed_form_gain_is_the_best_over_all_degrees(dimension):
    count, ratio, degrees = 200, 2 / 0.01, np.arange(1, 200)
    features = np.array([math.comb(p - 1 + dimension, dimension) for p in degrees])
    gains = features * np.log1p(count * ratio / features)
    gains += count * ratio * poisson.sf(degrees - 1, dimension)
    box = Boxes.from_intervals([(0, 1)] * dimension, "the box")
    with ArbBall.active():
        found = information.closed_form_gain(KERNEL, box, count, arb(0.01))
    assert float(found) == pytest.approx(gains.min() / 2)


def test_the_gain_of_one_measurement_is_enclosed_to_the_last_bit(monkeypatch):
    monkeypatch.setattr(information, "largest_std", lambda *_: 1e30)
    for signal in LARGE:
        found = bounds.information_gain(SquaredExponential(signal, 1), [(0, 1)], 1, 1)
        assert found.lower <= mp.log1p(signal) / 2 <= found.upper <= found.lower * (1 + 1e-9)


def test_the_tangent_is_tight_where_all_points_are_alike():
    found = bounds.information_gain(Matern(1, 1e3, 2.5), [(0, 1)], 20, 0.5)
    assert found.lower <= found.upper <= 1.06 * found.lower
    assert found.upper >= np.log(1 + 20 / 0.25) / 2


def test_merged_repeats_never_tell_more_than_their_rows(monkeypatch):
    designs = []
    monkeypatch.setattr(information, "greedy_design", lambda _, __, n, ___: np.zeros((n, 1)))
    monkeypatch.setattr(information, "largest_std", lambda each, *_: designs.append(each) or 2.0)
    for count in 3, 5, 7:
        bounds.information_gain(KERNEL, [(0, 1)], count, 1)
        assert Fraction(designs[-1].noise_variances.item()) * count >= 1


@pytest.mark.parametrize(("scale", "loss"), [(1.001, 1e-4), (1.1, 0.1), (2, np.inf)])
def test_the_lower_gain_holds_with_a_wrong_factor(scale, loss):
    design = Posterior([0, 0.3, 1], [0, 0, 0], KERNEL, 0.01)
    exact = np.linalg.slogdet(np.eye(3) + KERNEL(design.inputs, design.inputs) / 0.01)[1] / 2
    design.cholesky = scale * design.cholesky
    with FloatBall.active(), ArbBall.active():
        assert exact - loss <= information._gain_below(DataSums(design, FloatBall)) <= exact


def test_the_variance_at_an_offset_from_repeated_rows_is_attained():
    gp = gv.GP([1, 1, 1], [0, 0, 0], KERNEL, 0.7)
    assert bounds.variance_near_data(gp, [1.2]) == pytest.approx(gp.std([1.2]) ** 2)


def test_a_covariance_of_unknown_sign_explains_nothing():
    with FloatBall.active():
        assert variance._least(KERNEL, 1, np.array([-1.0]), FloatBall.exact([0.0])) >= 2


@pytest.mark.parametrize("count", [10, 1000])
def test_the_learning_rate_holds_where_only_the_number_of_rows_matters(count):
    """Half of the draws may miss the box. The m that do not leave the variance 2 / (1 + 2 m)."""
    rate = bounds.learning_rate(SquaredExponential(2, 1e9), [(0, 1)], count, 1, 0.01, 0.5)
    assert 2 / (1 + 2 * binom.ppf(0.01, count, 0.5)) <= rate < 20.1 / count


def envelope(total, squared):
    return total * (1 - mp.exp(-squared))


@pytest.mark.parametrize("total", [1.5, 2, 3, 5, 8, 13, 21])
def test_lamberts_radius_is_just_above_the_fixed_point(total):
    exact = mp.sqrt(mp.findroot(lambda m: envelope(total, m) - m, total))
    assert exact <= bounds.lambert_radius(2, total / 2, 1) <= exact * (1 + 1e-15)


@pytest.mark.parametrize("share", [fmpq(1, 3), fmpq(4)])
def test_the_excess_is_the_most_by_which_the_envelope_passes_a_line(share):
    squared = np.linspace(0, 30, 30001)
    largest = (9 * (1 - np.exp(-squared / 4)) - float(share) * squared).max()
    with lambert.precisely():
        assert float(lambert.Envelope.given(3, 3, 2).excess(share)) == pytest.approx(largest)


def test_the_envelope_needs_every_kernel_to_be_squared_exponential():
    with pytest.raises(InputError, match="for each output"):
        lambert.Envelope.of(gv.GP([[0, 0]], [[0, 0]], [KERNEL, Matern(1, 1, 2.5)], 0))


def test_the_envelope_is_not_used_in_another_rounding_mode(monkeypatch):
    def refuse():
        raise RoundingModeError

    monkeypatch.setattr(lambert, "require_default_mode", refuse)
    with pytest.raises(RoundingModeError):
        bounds.lambert_radius(2, 1, 1)


def test_the_count_of_a_cover_is_the_one_worked_by_hand():
    """The ball has the radius 1.26239 and a patch 0.29498, and 2 + (1 + 2 * 4.2796)^2 = 93.4."""
    assert bounds.covering_requirement(2, 1, 1).count == 93


@pytest.mark.parametrize("states", [1, 2])
@pytest.mark.parametrize("total", [1.3, 1.7, 2, 2.4, 3])
def test_every_state_of_the_ball_beyond_the_core_is_near_a_point(states, total):
    core, radius = 1 / (3 * total), bounds.lambert_radius(states, total / states, 1)
    angles = np.linspace(0, 2 * np.pi, 181)
    directions = np.c_[np.cos(angles), np.sin(angles)] if states == 2 else np.array([[-1], [1]])
    ring = (np.linspace(np.sqrt(core), radius, 30)[:, None, None] * directions).reshape(-1, states)
    points = bounds.covering_requirement(states, total / states, 1).points
    distances = KDTree(np.r_[points, np.zeros((1, states))]).query(ring)[0]
    assert total * (1 - np.exp(-(distances.max() ** 2))) < core
    assert np.linalg.norm(points[:states].sum(0)) ** 2 <= core
