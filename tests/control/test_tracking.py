"""Proved controllers, run against plants that their claims admit."""

import re
from ast import literal_eval

import numpy as np
import pytest
import sympy

import gpverify as gv
from gpverify import bounds
from gpverify.control import examples
from gpverify.errors import InputError
from gpverify.kernels import Matern, SquaredExponential
from tests.control.loops import (
    KERNEL,
    F,
    assert_keeps_its_claim,
    drive,
    fixed_model,
    of_norm,
    proved,
    sine,
    tracked,
    unproved,
)

TRIGGERS = {
    "event": {},
    "event without margin": {"margin": 0},
    "measured": {"trigger": "measured", "budget": 1},
    "time": {"dead_band": None, "interval": 0.05},
    "adapted gain": {"dead_band": 0.05, "interval": 0.2},
}


@pytest.mark.parametrize("options", TRIGGERS.values(), ids=TRIGGERS)
def test_a_loaded_controller_keeps_its_claim(options, tmp_path):
    proved(**options).save(tmp_path / "a.cert")
    certificate = gv.load(tmp_path / "a.cert")
    path = assert_keeps_its_claim(certificate, duration=3)
    assert len(path.events) > 1
    assert (abs(path.states - sine(path.times))[-20:] <= certificate.tracking_bound).all()
    assert certificate.tracking_bound[0] < 0.1
    assert gv.check(tmp_path / "a.cert", exact=True).verdict == "proved"


def test_the_time_trigger_measures_at_each_interval():
    path = drive(unproved(**TRIGGERS["time"]), F, [0.5, 0], 0.5)
    assert path.events == pytest.approx(0.05 * np.arange(11))


@pytest.mark.parametrize(("state", "threshold"), [([0, 1], 5 * 0.1), ([0.3, 1], 5 * 0.5 * 0.6)])
def test_the_triggers_fire_at_their_thresholds(state, threshold):
    for factor in 0.999, 1.001:
        event = unproved(error=bounds.NoiseFree(factor * threshold))
        measured = unproved(trigger="measured")
        assert event.triggered(state, 0) == (factor > 1)
        assert measured.triggered(state, 0, [-factor * threshold]) == (factor > 1)


def test_the_law_cancels_the_model_and_places_the_poles():
    controller, state = unproved(g="2 + x1^2", dead_band=None, interval=1), np.array([0.4, -0.2])
    controller.triggered(state, 1)
    controller.observe(state, [0.7])
    demand = -np.sin(1) - [10, 7] @ (state - sine([1])[0]) - 0.7
    assert controller(state, 1) == pytest.approx([demand / 2.16])


@pytest.mark.parametrize(("filtered", "extra"), [(0.01, (3 / 0.05 - 5) * 0.01), (-1, -3)])
def test_an_adapted_gain_adds_at_most_the_bound_to_the_feedback(filtered, extra):
    controller = unproved(**TRIGGERS["adapted gain"])
    found = controller.input_for(np.array([0, 1 + filtered]), 0, np.zeros(1), np.array([3.0]))
    assert found == pytest.approx([-7 * filtered - extra])


@pytest.mark.parametrize("order", [1, 3, 4])
def test_other_orders(order):
    start = sine([0], order)[0] + 0.1
    certificate = proved(order=order, domain=[(-9, 9)] * order, start=start, period=2e-3)
    assert len(assert_keeps_its_claim(certificate, of_norm(2.999, order), 0.8).events) > 1


@pytest.mark.parametrize("trigger", ["event", "measured"])
@pytest.mark.parametrize("error", [bounds.BoundedNoise(3, 0.06), bounds.RKHS(3, 0.01, 0.01)])
def test_noisy_readings(error, trigger):
    random, certificate = np.random.default_rng(0), proved(error=error, trigger=trigger)
    assert_keeps_its_claim(certificate, noise=lambda: random.choice([-0.06, 0.06]))


def test_random_noise_is_bounded_by_a_union_over_the_readings():
    law = unproved(error=bounds.RKHS(3, 0.01, 0.05), most_readings=1000).law
    exact = 0.01 * np.sqrt(2 * np.log(2 * 1000 / 0.05))
    assert exact <= law.learning.reading_error[0] < 1.001 * exact


@pytest.mark.parametrize("sign", [-1, 1])
def test_the_worst_actuator_and_start_come_close_to_the_tube(sign):
    options = {"error": bounds.NoiseFree(1e-6), "dead_band": None, "interval": 1, "period": 2e-3}
    certificate = proved(input_error=0.5, start_error=[0.1, 0.2], **options)
    start = [0.5 + 0.1 * sign, 0.2 * sign]
    path = assert_keeps_its_claim(
        certificate, lambda _: np.zeros(1), 1, start=start, push=lambda _: 0.5 * sign
    )
    low, high = certificate.tube(path.times[-1:])
    edge = (high if sign > 0 else low)[0, 0]
    assert path.states[-1, 0] - np.sin(1) == pytest.approx(edge, abs=0.02)


@pytest.mark.parametrize("name", ["allowance", "disturbance"])
def test_a_part_of_f_outside_the_kernels_space(name):
    certificate = proved(error=bounds.NoiseFree(3, **{name: 0.1}))
    assert certificate.tracking_bound[0] > proved().tracking_bound[0] + 0.099 / 10
    assert_keeps_its_claim(certificate, lambda x: F(x) + 0.1 * np.sign(np.sin(40 * x[0])))


def test_a_matern_kernel_and_a_known_g():
    kernel, site = Matern(1, 1.5, 1.5), np.array([[0.6, 0.2]])
    certificate = proved(kernel, g="1 + sin(x2 / 2) / 2", period=2e-3)
    assert_keeps_its_claim(
        certificate,
        lambda x: 2.999 * kernel(x[None], site)[0],
        0.6,
        g=lambda x: 1 + np.sin(x[1] / 2) / 2,
    )


def test_a_growing_reference_needs_a_horizon():
    time = sympy.Symbol("tau")
    with pytest.raises(InputError, match="give a horizon"):
        tracked(reference=time**2 / 4)
    certificate = proved(reference=time**2 / 4, horizon=1.5)
    assert_keeps_its_claim(certificate, wanted=lambda t: np.c_[t**2 / 4, t / 2])
    with pytest.raises(InputError, match="until the horizon"):
        certificate.tube([1.6])


@pytest.mark.parametrize(
    ("options", "looser"),
    [
        ({"dead_band": None}, lambda found: {"dead_band": 1.2 * found.dead_band}),
        (
            {"dead_band": None, "interval": 0.2},
            lambda found: {"dead_band": 1.2 * found.dead_band},
        ),
        (
            {"dead_band": None, "gain": None, "interval": 0.05},
            lambda found: {"gain": found.gain / 1.2},
        ),
    ],
    ids=["dead band", "adapted gain", "gain"],
)
def test_an_accuracy_is_met_with_little_to_spare(options, looser):
    certificate = proved(accuracy=0.06, **options)
    assert certificate.tracking_bound[0] <= 0.06
    assert proved(**options | looser(certificate)).tracking_bound[0] > 0.06
    assert_keeps_its_claim(certificate, duration=0.5)


@pytest.mark.parametrize("budget", [1, 3])
@pytest.mark.parametrize("forgetting", ["oldest", "entropy", "random"])
def test_a_budget_keeps_the_claim_and_the_newest_row(forgetting, budget):
    certificate = proved(budget=budget, forgetting=forgetting, dead_band=0.05)
    path = assert_keeps_its_claim(certificate)
    measured = path.states[np.isin(path.times, path.events)]
    (model,) = certificate.controller.models
    assert len(measured) > budget + 2
    assert len(model) == budget
    assert (model.inputs[-1] == measured[-1]).all()
    assert model.targets == pytest.approx(F(model.inputs))
    if forgetting == "oldest":
        assert (model.inputs == measured[-budget:]).all()


def test_entropy_keeps_the_rows_that_serve_the_reference():
    controller = unproved(reference="0", budget=2, forgetting="entropy")
    for row in [2.5, 2.5], [0.1, 0], [-2.5, 2], [2, -2.5], [-2.5, -2.5]:
        controller.observe(row, F(row))
    assert controller.models[0].inputs.tolist() == [[0.1, 0], [-2.5, -2.5]]


def links(state):
    """The arm's mass matrix and potential, from the positions of its links' centres."""
    first, both = state[0], state[0] + state[1]
    near, far = (np.array([-np.sin(angle), np.cos(angle)]) for angle in (first, both))
    moves = np.c_[0.15 * near, [0, 0]], np.c_[0.3 * near + 0.15 * far, 0.15 * far]
    mass = sum(1.5 * each.T @ each for each in moves) + np.array([[2, 1], [1, 1]])
    return mass, 1.5 * 9.81 * (0.45 * np.sin(first) + 0.15 * np.sin(both))


ARM = {
    "reference": ["pi / 6 * cos(t / 2)", "pi / 6 * cos(t)"],
    "gain": [4, 3],
    "pole": 10,
    "g": examples.arm.g,
    "domain": [(-3, 3)] * 4,
    "start": [0.5, 0.5, 0, 0],
    "period": 1e-3,
}


def test_the_arm_obeys_lagranges_equations():
    controller = unproved(**ARM)
    mass = np.linalg.inv(controller.input_matrix(np.zeros(4)))
    assert (mass[0, 1], np.linalg.det(mass)) == pytest.approx((1.10125, 1.2036), rel=1e-4)
    for state in np.random.default_rng(0).uniform(-2, 2, (5, 4)):
        rates, mass = state[2:], links(state)[0]
        ends = [(links(state + step), links(state - step)) for step in 1e-6 * np.eye(4)[:2]]
        slopes, weights = (np.array([(a[i] - b[i]) / 2e-6 for a, b in ends]) for i in (0, 1))
        forces = slopes @ rates @ rates / 2 - rates @ (slopes @ rates) - weights
        assert mass @ examples.arm.f(state) == pytest.approx(forces, abs=1e-7)
        assert mass @ controller.input_matrix(state) == pytest.approx(np.eye(2))


def test_two_coupled_joints_with_their_own_kernels():
    parts = of_norm(2.999, 4), of_norm(1.999, 4, seed=1, lengthscale=2)
    certificate = proved([KERNEL, SquaredExponential(1, 2)], error=bounds.NoiseFree([3, 2]), **ARM)
    assert_keeps_its_claim(
        certificate,
        lambda x: np.r_[parts[0](x), parts[1](x)],
        0.5,
        lambda t: np.pi / 6 * np.c_[np.cos(t / 2), np.cos(t), -np.sin(t / 2) / 2, -np.sin(t)],
        g=lambda x: np.linalg.inv(links(x)[0]),
    )
    for model, part in zip(certificate.controller.models, parts, strict=True):
        assert len(model) > 0
        assert model.targets == pytest.approx(part(model.inputs))


@pytest.mark.parametrize(
    ("error", "noise", "subject"),
    [
        (None, 0.01, "mean"),
        (bounds.Band(3), 0.01, "band"),
        (bounds.NoiseFree(3), 0, "plant"),
        (bounds.BoundedNoise(3, 0.01), 0.01, "plant"),
        (bounds.RKHS(3, 0.01, 0.01), 0.01, "plant"),
        (bounds.AbbasiYadkori(3, 0.01, 0.01), 0.01, "plant"),
        (bounds.Bayesian(0.01, [(-3, 3)] * 2), 0.01, "plant"),
    ],
    ids=lambda value: type(value).__name__,
)
def test_a_fixed_model_with_each_kind_of_bound(error, noise, subject, tmp_path):
    gp = fixed_model(noise)
    proved(gp, dead_band=None, error=error).save(tmp_path / "a.cert")
    certificate = gv.load(tmp_path / "a.cert")
    plant = {
        "mean": lambda x: gp.mean(x)[0],
        "band": lambda x: gp.mean(x)[0] + 3 * gp.std(x)[0],
        "plant": F,
    }[subject]
    assert len(assert_keeps_its_claim(certificate, plant, 0.5).events) == 0
    assert (certificate.subject, certificate.min_inter_event_time) == (subject, None)
    assert certificate.tracking_bound[0] < 0.05


def refused(condition, model=KERNEL, **changes):
    result = tracked(model, **changes)
    assert (result.verdict, result.condition, result.certificate) == ("unknown", condition, None)
    return result.reason


def test_a_period_that_is_too_long_comes_with_one_that_will_do():
    reason = refused("period", period=0.1)
    assert proved(period=float(re.search(r"period of (\S+) would do", reason)[1])).gain == 5


def test_a_domain_that_is_too_small_comes_with_one_that_will_do():
    needed = literal_eval(re.search(r"\[\[.*\]\]", refused("domain", start=[2.9, 2]))[0])
    assert_keeps_its_claim(proved(start=[2.9, 2], domain=needed), duration=0.5)


def test_noise_that_fires_the_trigger_comes_with_a_dead_band_that_will_do():
    error = bounds.BoundedNoise(3, 0.6)
    band = re.search(r"dead band of about ([\d.]+)", refused("dwell", error=error))[1]
    assert proved(error=error, dead_band=float(band)).min_inter_event_time > 0


def test_an_accuracy_that_the_period_rules_out():
    assert "No dead band gives that" in refused("accuracy", dead_band=None, accuracy=1e-4)


def test_a_g_that_vanishes_in_the_tube():
    assert "invertible" in refused("input", g="x1")


FIXED = {"model": fixed_model(side=2), "dead_band": None}


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"gain": None}, "give a gain"),
        ({"gain": -1}, "gain"),
        ({"gain": [1, 2]}, "gain"),
        ({"pole": 0}, "poles from"),
        ({"accuracy": 0.1}, "in place of"),
        ({"accuracy": 0.1, "gain": None}, "leave the dead band out"),
        ({"accuracy": 0, "gain": None, "dead_band": None, "interval": 1}, "accuracy must be"),
        ({"dead_band": None}, "positive dead_band"),
        ({"margin": 1}, "margin below 1"),
        ({"margin": -0.1}, "between 0 and 1"),
        ({"trigger": "time"}, "positive interval"),
        ({"trigger": "event", "interval": 1}, "no interval"),
        ({"trigger": "often"}, "trigger must be one of"),
        ({"forgetting": "newest"}, "forgetting must be one of"),
        ({"budget": 0}, "budget"),
        ({"order": 7}, "order"),
        ({"period": 0}, "period must be positive"),
        ({"period": np.nan}, "period"),
        ({"horizon": -1}, "horizon"),
        ({"start": [0]}, "start"),
        ({"start_error": -1}, "start_error"),
        ({"input_error": -1}, "input_error"),
        ({"domain": [(-3, 3)]}, "domain"),
        ({"reference": "sin(x1)"}, "x1"),
        ({"reference": sympy.sympify("a * t")}, "only depend on the time"),
        ({"reference": "abs(t - 1)"}, "smooth"),
        ({"g": [["1", "0"]]}, "rows and columns of g"),
        ({"error": None}, "RKHS norm"),
        ({"error": bounds.Bayesian(0.01, [(-3, 3)] * 2)}, "serves a fixed model"),
        ({"error": bounds.NoiseFree(3, state_error=0.1)}, "exact states"),
        ({"model": gv.kernels.Linear(1)}, "needs a squared-exponential"),
        ({"model": SquaredExponential(1, (1, 1, 1))}, "lengthscales"),
        (FIXED | {"dead_band": 0.1}, "fixed model has no trigger"),
        (FIXED | {"accuracy": 0.1}, "in place of"),
    ],
)
def test_bad_input_is_named(changes, message):
    with pytest.raises(InputError, match=message):
        tracked(**changes)
