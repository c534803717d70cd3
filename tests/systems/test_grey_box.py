import control
import numpy as np
import pytest
import sympy as sp

import gpverify as gv
from tests.helpers import learned, on_level, setting, simulate

angle, rate, torque = sp.symbols("angle rate torque")
NOMINAL = [rate, 19.62 * sp.sin(angle) - 2 * rate + 26.67 * torque]
KERNEL = gv.kernels.SquaredExponential(4, [2, 2, 6])
GAIN, RICCATI, _ = control.lqr([[0, 1], [19.62, -2]], [[0], [26.67]], np.eye(2), 1)


def features(x):
    return np.c_[np.sin(x[:, 0]), np.cos(x[:, 0]), x[:, 1]]


def residual(x):
    """A heavier bob and more friction than the nominal model has. Its RKHS norm is below 1.5."""
    centres = np.array([[1, 0.5, 0], [-1, 0.5, 0], [0, 1, 4], [0, 1, -4]])
    return KERNEL(features(x), centres) @ [0.4, -0.4, -0.4, 0.4]


@pytest.fixture(scope="module")
def open_loop():
    random = np.random.default_rng(0)
    states = random.uniform([-np.pi, -8], [np.pi, 8], (300, 2))
    gp = gv.GP(features(states), residual(states) + random.normal(0, 0.05, 300), KERNEL, 0.05)
    return gv.System(
        gp,
        targets="derivative",
        domain=[(-np.pi, np.pi), (-8, 8)],
        states=[angle, rate],
        inputs=[torque],
        units={angle: "rad", rate: "rad/s"},
        known=NOMINAL,
        features=[sp.sin(angle), sp.cos(angle), rate],
        learned=[rate],
    )


def true_plant(x):
    push = np.clip(-x @ GAIN[0], -0.5, 0.5)
    return np.c_[x[:, 1], 19.62 * np.sin(x[:, 0]) - 2 * x[:, 1] + 26.67 * push + residual(x)]


def test_a_saturated_lqr_holds_the_real_pendulum_upright(open_loop, edited):
    system = open_loop.with_controller(GAIN, input_limits=0.5)
    certificate = gv.certify(
        system, lyapunov="linearisation", error=gv.bounds.RKHS(3, 0.05, 0.01)
    ).certificate
    starts = on_level(certificate.claim.lyapunov, 0.9999 * certificate.claim.outer)
    assert abs(system.control(starts)).max() == 0.5
    path = simulate(true_plant, starts, False, 8)
    assert certificate.region.contains(path.reshape(-1, 2)).all()
    assert certificate.target.contains(path[-1]).all()
    for words in ("For the plant", "angle [rad]", "torque = clip(", "ideal continuous feedback"):
        assert words in str(certificate)
    assert (
        gv.check(edited(certificate, lambda _: None), exact=True, require="plant").verdict
        == "proved"
    )
    weaker = setting("model", "structure", "controller", 0, "args", 2, "value", "49/100")
    assert gv.check(edited(certificate, weaker)).verdict != "proved"


def test_with_its_equilibrium_known_the_real_pendulum_converges(open_loop, tmp_path):
    system = open_loop.with_controller(GAIN, input_limits=0.5).with_equilibrium([0, 0])
    certificate = gv.certify(
        system, lyapunov="linearisation", error=gv.bounds.RKHS(3, 0.05, 0.01)
    ).certificate
    assert certificate.claim.convergence is not None
    certificate.save(tmp_path / "a.cert")
    assert gv.check(tmp_path / "a.cert").verdict == "proved"
    pushed = system.with_controller(GAIN, feedforward=1e-9)
    assert not len(pushed.known_equilibria())


def test_each_way_to_give_a_controller_is_the_same_law(open_loop):
    points = np.random.default_rng(0).normal(size=(20, 2))
    expected = np.clip(0.1 - (points - [0.2, 0]) @ [[3], [1]], -1, 2)
    linear = {"setpoint": [0.2, 0], "feedforward": 0.1, "input_limits": [(-1, 2)]}
    for system in [
        open_loop.with_controller([3, 1], **linear),
        open_loop.with_controller(control.ss([], [], [], [[3, 1]]), **linear),
        open_loop.with_controller(0.7 - 3 * angle - rate, input_limits=[(-1, 2)]),
        open_loop.with_controller("clip(0.7 - 3*angle - rate, -1, 2)"),
    ]:
        np.testing.assert_allclose(system.control(points), expected)
        np.testing.assert_allclose(system.motion(points), open_loop.motion(points, expected))


@pytest.mark.parametrize(("targets", "step"), [("derivative", 0), ("delta", True), ("next", True)])
def test_a_controllers_own_states_join_the_loop(targets, step):
    known = "x + 0.1*u + 0.05" if targets == "next" else "0.1*u + 0.05"
    plant = gv.System(known=[known], states=["x"], inputs=["u"], targets=targets, domain=[(-2, 2)])
    integral = control.ss(1.0 if step else 0.0, 1, 0.5, 4, step)
    system = plant.with_controller(integral, controller_domain=[(-3, 3)])
    assert gv.certify(system, lyapunov="linearisation").certificate.equilibrium == pytest.approx(
        [0, 1], abs=1e-9
    )
    with pytest.raises(ValueError, match="time step"):
        plant.with_controller(
            control.ss(1, 1, 1, 1, 0 if step else 0.1), controller_domain=[(-3, 3)]
        )


def test_a_model_with_inputs_is_closed_by_a_gain():
    rows = np.random.default_rng(0).uniform(-2, 2, (80, 2))
    gp = gv.GP(rows, rows[:, 0] + rows[:, 1], gv.kernels.SquaredExponential(25, 5), 1e-3)
    system = gv.System(gp, targets="derivative", domain=[(-2, 2)], inputs=["u"])
    with pytest.raises(ValueError, match="no controller"):
        gv.certify(system, lyapunov="linearisation")
    bounds = gv.certify(
        system.with_controller(3, input_limits=1), lyapunov="linearisation"
    ).certificate.region.bounds
    assert bounds[0] == pytest.approx([-1, 1], abs=0.005)


def test_known_dynamics_alone_are_certified_and_reported(tmp_path):
    system = gv.System(
        known=["-x2", "x1 + (x1^2 - 1) * x2"], targets="derivative", domain=[(-3, 3)] * 2
    )
    lyapunov = gv.lyapunov.Quadratic([[1.5, -0.5], [-0.5, 1]])
    certificate = gv.certify(system, lyapunov=lyapunov).certificate
    assert 0.995 * 2.3045 < certificate.claim.outer < 2.3045  # the textbook's level
    certificate.report(tmp_path / "a.html")
    disturbed = gv.certify(
        system, lyapunov="linearisation", error=gv.bounds.Band(0, 0.01)
    ).certificate
    assert "disturbance of at most 0.01" in disturbed.headline
    with pytest.raises(ValueError, match="no sigma"):
        gv.certify(system, lyapunov="linearisation", error=gv.bounds.Band(3))


def test_all_equilibria_are_found_and_classified():
    system = gv.System(
        known=["x1 - x1^3", "sin(3 * x2)"], targets="derivative", domain=[(-2, 2), (-1.5, 0.5)]
    )
    census = gv.equilibria(system)
    assert census.is_complete
    kinds = {tuple(np.round(each.point, 3) + 0.0): each.kind for each in census.found}
    assert kinds == {
        (x1, x2): {0: "stable", 1: "saddle", 2: "unstable"}[(x1 == 0) + (x2 == 0)]
        for x1 in (-1, 0, 1)
        for x2 in (-1.047, 0)
    }


def test_equilibria_of_a_learned_map_and_close_pairs():
    census = gv.equilibria(learned(lambda x: 1.5 * np.tanh(x), targets="next"))
    assert ([each.kind for each in census.found], census.is_complete) == (
        ["stable", "unstable", "stable"],
        True,
    )
    pair = gv.equilibria(
        gv.System(known=["(x1 - 0.3)^2 - 1e-10"], targets="derivative", domain=[(-1, 1)])
    )
    assert ([each.kind for each in pair.found], pair.is_complete) == (["stable", "unstable"], True)


def test_what_cannot_be_decided_is_not_called_complete_or_stable():
    double = gv.equilibria(gv.System(known=["x1^2"], targets="derivative", domain=[(-1, 2)]))
    assert not double.is_complete
    assert abs(double.undecided).max() < 1e-3
    centre = gv.System(known=["x2", "-x1"], targets="derivative", domain=[(-1, 2)] * 2)
    assert [each.kind for each in gv.equilibria(centre).found] == ["undecided"]


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"known": ["x1"]}, "known must have 2"),
        ({"known": ["x1", "speed"]}, "'speed'"),
        ({"learned": None}, "learned="),
        ({"learned": ["x3"]}, "x3"),
        ({"features": ["x1", "x2"]}, "1 inputs"),
        ({"units": {"x9": "m"}}, "x9"),
        (
            {"states": ["a", "a"], "known": [0, 0], "features": ["a"], "learned": ["a"]},
            "names of their own",
        ),
    ],
)
def test_a_mismatched_structure_names_its_cause(changes, cause):
    arguments = {"known": ["x2", "0"], "features": ["x1"], "learned": ["x2"]} | changes
    with pytest.raises(gv.errors.InputError, match=cause):
        gv.System(learned(lambda x: -x).gp, targets="derivative", domain=[(-1, 1)] * 2, **arguments)


def test_a_band_names_the_states_that_it_leaves_exact(open_loop):
    result = gv.certify(
        open_loop.with_controller(GAIN), lyapunov="linearisation", error=gv.bounds.Band(1, 0.01)
    )
    assert "(and equal to it for angle)" in result.reason


def test_known_dynamics_do_not_hide_a_noisy_log():
    readings = np.random.default_rng(0).normal(0, 0.4, 200)
    gp = gv.GP(readings[:-1], np.diff(readings), gv.kernels.SquaredExponential(4, 3), 0.55)
    system = gv.System(gp, targets="next", domain=[(-1, 1)], known=["x1"])
    with pytest.raises(gv.errors.ContradictionError, match="logged states"):
        gv.certify(
            system,
            lyapunov="linearisation",
            error=gv.bounds.RKHS(3, 0.55, 0.05, state_error=0, disturbance=0),
        )


@pytest.mark.parametrize("law", ["-x1 / (1 + x1^2)", "clip(-x1, 0, 1)"])
def test_a_plant_claim_through_a_controller_prints(law):
    rows = np.random.default_rng(0).uniform(-2, 2, (100, 2))
    gp = gv.GP(rows, rows[:, 1] - rows[:, 0], gv.kernels.SquaredExponential(25, 5), 1e-3)
    system = gv.System(gp, targets="derivative", domain=[(-2, 2)], inputs=["u"]).with_controller(
        law
    )
    certificate = gv.certify(
        system.with_equilibrium([0]), lyapunov="linearisation", error=gv.bounds.RKHS(3, 1e-3, 0.01)
    ).certificate
    assert "half-width is at most" in str(certificate)
