"""Loops on which the printed results of Chapter 5 of Umlauft's thesis fail."""

import numpy as np
import pytest

import gpverify as gv
from gpverify.bounds import Band, BoundedNoise, NoiseFree
from gpverify.control import simulate
from gpverify.errors import InputError
from gpverify.kernels import SquaredExponential
from tests.control.loops import (
    KERNEL,
    assert_in_tube,
    assert_keeps_its_claim,
    drive,
    proved,
    tracked,
    unproved,
)

SCALAR = {"reference": "0", "order": 1, "gain": 1, "domain": [(-9, 9)]}


def nothing(_):
    return np.zeros(1)


def at_rest(times):
    return np.zeros((len(times), 1))


def test_theorem_5_1_a_vanishing_g_defeats_a_high_gain():
    """With f = 1, g = exp(-x^2) and a law that takes g to be 1, the state escapes from 3."""
    options = SCALAR | {"gain": 100, "period": 1e-4, "dead_band": None, "interval": 1e-2}
    certificate = proved(SquaredExponential(1, 100), start=[3], **options)
    assert "with g = [1]" in str(certificate)
    with pytest.warns(gv.errors.AssumptionWarning, match="left the tube"):
        drive(certificate.controller, lambda _: np.ones(1), [3], 0.01, g=lambda x: np.exp(-(x**2)))

    rows = np.random.default_rng(0).uniform([-4, -2], [4, 2], (40, 2))
    readings = 1 + np.exp(-(rows[:, 0] ** 2)) * rows[:, 1]
    model = gv.control.identify(*rows.T, readings, prior_g=1, noise_std=1e-3, kernels=[KERNEL] * 2)
    result = tracked(model, start=[3], error=None, **options | {"interval": None})
    assert (result.verdict, result.condition) == ("unknown", "model")
    assert "estimate of g falls" in result.reason


@pytest.mark.parametrize("pole", [1, 0.001])
def test_theorem_5_2_a_constant_model_error_beats_the_printed_radius(pole):
    gp = gv.GP([[0, 1e3]], [0], SquaredExponential(1, (1e5, 10)), 0.1)
    options = {"reference": "0", "start": [0, 0], "domain": [(-2e3, 2e3)] * 2, "period": None}
    certificate = proved(gp, gain=1, pole=pole, dead_band=None, error=Band(1), **options)
    assert 1 / np.hypot(1, pole) < 1 / pole <= certificate.tracking_bound[0] < 1.05 / pole
    run = simulate(certificate.controller, lambda _: 1, [0, 0], 8 / pole, step=0.2 / pole**0.5)
    assert run.errors[-1, 0] > 0.99 / pole
    assert_in_tube(certificate, run.times, run.errors)


THESIS = {"model": SquaredExponential(5, 5**0.5), "gain": 1, "pole": 1, "domain": [(-9, 9)] * 2}


@pytest.mark.parametrize("filtered", [0.1, 1e-3, 1e-5])
def test_theorem_5_3_events_stay_apart_however_small_the_error_is(filtered):
    options = THESIS | {"error": NoiseFree(7), "start": [0, 1 + filtered], "period": None}
    with pytest.raises(InputError, match="positive dead_band"):
        tracked(dead_band=0, **options)
    certificate = proved(dead_band=0.05, **options)
    run = simulate(certificate.controller, nothing, options["start"], 0.3)
    assert 0.003 < certificate.min_inter_event_time <= np.diff(run.events).min() < 0.01
    assert_in_tube(certificate, run.times, run.errors)


def test_corollary_5_5_an_error_with_no_filtered_part_does_not_trigger_for_ever():
    options = THESIS | {"error": BoundedNoise(7, 0.05), "start": [1, 0]}
    path = assert_keeps_its_claim(
        proved(dead_band=0.3, **options), nothing, noise=lambda: np.array([0.05])
    )
    assert 1 < len(path.events) < 20
    result = tracked(dead_band=0.04, **options)
    assert (result.verdict, result.condition) == ("unknown", "dwell")
    assert "noise alone can fire the trigger" in result.reason


def test_corollary_5_4_without_a_margin_the_state_stalls_short_of_the_trigger():
    def f(x):
        return (2 - x) * np.exp(-((x - 1) ** 2) / 2)

    options = SCALAR | {"error": NoiseFree(1.415), "trigger": "measured", "budget": 1}
    options |= {"dead_band": 0.05, "period": 0.01}
    stalled = drive(unproved(margin=1, **options), f, [2], 4)
    assert len(stalled.events) == 0
    assert stalled.states[-1] == pytest.approx([1], abs=0.01)
    with pytest.raises(InputError, match="near the trigger for ever"):
        tracked(margin=1, start=[2], **options)
    path = assert_keeps_its_claim(proved(start=[2], **options), f, 6, at_rest)
    assert abs(path.states[-1]) < 0.1


def test_a_gain_of_3000_is_stable_in_theory_but_not_at_one_kilohertz():
    options = SCALAR | {"gain": 3000, "start": [0.1]}
    assert proved(period=None, **options).tracking_bound < 0.11
    result = tracked(period=1e-3, **options)
    assert (result.verdict, result.condition) == ("unknown", "period")
    path = drive(unproved(period=1e-3, **options), nothing, [0.1], 0.01)
    assert path.states[:, 0] == pytest.approx(0.1 * (-2.0) ** np.arange(11))
