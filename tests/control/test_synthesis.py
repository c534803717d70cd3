from functools import cache

import control
import numpy as np
import pytest
from msgspec import structs

import gpverify as gv
from gpverify.errors import AssumptionWarning, InputError

SE, BAND = gv.kernels.SquaredExponential, gv.bounds.Band(2)


def known(*formulas, targets="derivative", inputs=("u",), reach=3):
    """Formulas, plus a model whose mean is zero."""
    return gv.System(
        gv.GP([[0.0]], [[0.0] * len(formulas)], SE(1, 10), 0.1),
        targets=targets,
        domain=[(-reach, reach)] * len(formulas),
        inputs=inputs,
        known=list(formulas),
        features=["x1"],
    )


def black_box(targets="derivative"):
    """The motion is x + u, or a fifth of it in each step."""
    rows = np.stack(np.meshgrid(np.linspace(-2, 2, 7), np.linspace(-1.2, 1.2, 5)), -1)
    rows = rows.reshape(-1, 2)
    values = rows @ {"derivative": [1, 1], "delta": [0.2, 0.2], "next": [1.2, 0.2]}[targets]
    gp = gv.GP(rows, values[:, None], SE(4, 4), 1e-3)
    return gv.System(gp, targets=targets, domain=[(-2, 2)], inputs=["u"])


def grey_pendulum():
    """Only gravity is learned."""
    angles = np.linspace(-2, 2, 9)[:, None]
    return gv.System(
        gv.GP(angles, np.sin(angles), SE(1, 1.5), 3e-3),
        targets="derivative",
        domain=[(-2, 2)] * 2,
        inputs=["u"],
        known=["x2", "u - 0.5 * x2"],
        features=["x1"],
        learned=["x2"],
    )


def designed(system, **options):
    options = {"input_limits": 1, "timeout": None, "workers": 1} | options
    result = gv.control.synthesize(system, **options)
    assert result.verdict == "proved", result.reason
    return result.certificate


HELD = {"error": BAND, "period": 0.02}
DESIGNS = {
    "mean": lambda: designed(black_box()),
    "band": lambda: designed(black_box(), **HELD),
    "plant": lambda: designed(black_box(), error=gv.bounds.BoundedNoise(6, 1e-3), period=0.02),
    "delta": lambda: designed(black_box("delta"), error=BAND),
    "next": lambda: designed(black_box("next"), error=BAND),
    "asymmetric": lambda: designed(black_box(), input_limits=[(-1, 0.4)], **HELD),
    "goal": lambda: designed(black_box("delta"), goal=[0.3], error=BAND),
    "cubic": lambda: designed(grey_pendulum(), input_limits=0.6, degree=3, **HELD),
    "actuator": lambda: designed(black_box(), input_error=0.05, **HELD),
    "pendulum": lambda: designed(grey_pendulum(), input_limits=0.6, **HELD),
    "two inputs": lambda: designed(
        known(
            "1.2 * x1 + 0.1 * x2 + 0.3 * a", "1.1 * x2 + 0.2 * b", targets="next", inputs=["a", "b"]
        ),
        error=gv.bounds.Band(0, disturbance=0.005),
    ),
}


@cache
def design(name):
    return DESIGNS[name]()


def loaded(certificate, folder):
    certificate.save(folder / "a.cert")
    return gv.load(folder / "a.cert")


def edge_of(certificate, count=6):
    """States just within the region's boundary, along rays from the goal."""
    goal = certificate.region.claim.lyapunov.minimum
    rays = np.random.default_rng(0).normal(size=(count // 2, len(goal)))
    rays = np.vstack([rays, -rays]) if len(goal) > 1 else np.array([[1.0], [-1.0]])
    rays /= np.linalg.norm(rays, axis=1, keepdims=True)
    low, high = np.zeros((len(rays), 1)), np.full((len(rays), 1), 10.0)
    for _ in range(24):
        middle = (low + high) / 2
        inside = certificate.region.contains(goal + middle * rays)[:, None]
        low, high = np.where(inside, middle, low), np.where(inside, high, middle)
    return goal + low * rays


def worst_step(certificate, states, inputs):
    """One period of the system in the band that raises V most, with the actuator's help."""
    system, claim = certificate.system, certificate.claim
    lyapunov, period = claim.region.lyapunov, certificate.controller.law.period or 0.02

    def motion(points, pushes):
        mean = system.motion(points, pushes)
        if claim.band is None:
            return mean
        signs = np.sign(lyapunov.slopes(points + mean * system.is_discrete))
        return mean + signs * system.width(claim.band, system.std(points, pushes))

    def step(pushes):
        if system.is_discrete:
            return states + motion(states, pushes)
        return states + period * motion(states + period / 2 * motion(states, pushes), pushes)

    first, second = (step(inputs + side * np.array(claim.input_error)) for side in (1, -1))
    return np.where((lyapunov(first) > lyapunov(second))[:, None], first, second)


def assert_holds(certificate, steps=2000):
    """Runs from the region's edge stay in it and within the limits, and settle in the target."""
    controller, states, settled = certificate.controller, edge_of(certificate), 0
    (low, high), lyapunov = np.array(controller.law.limits).T, controller.law.lyapunov
    arrived = np.zeros(len(states), bool)
    for _ in range(steps):
        inputs = np.array([controller(state) for state in states])
        assert ((low <= inputs) & (inputs <= high)).all()
        assert np.linalg.norm(inputs, axis=1).max() <= (controller.law.largest_norm or np.inf)
        states = worst_step(certificate, states, inputs)
        assert (lyapunov(states) <= certificate.region.level).all()
        assert (lyapunov(states)[arrived] <= certificate.target.level).all()
        arrived = lyapunov(states) <= certificate.target.level
        if (settled := settled + arrived.all()) > 20:
            break
    assert arrived.all()
    assert not controller.alarms


@pytest.mark.parametrize("name", DESIGNS)
def test_a_loaded_controller_brings_the_worst_system_to_the_target(name, tmp_path):
    certificate = loaded(design(name), tmp_path)
    assert certificate.target.volume < 0.25 * certificate.region.volume
    assert_holds(certificate)


@pytest.mark.parametrize(
    ("name", "goal", "room"),
    [(name, 0, 1) for name in ("mean", "band", "plant", "delta", "next")]
    + [("asymmetric", 0, 0.4), ("goal", 0.3, 0.7), ("actuator", 0, 0.95)],
)
def test_the_region_nearly_fills_what_the_input_can_hold(name, goal, room):
    """x + u can be turned back only while -x is within the limits."""
    low, high = design(name).region.bounds[0]
    assert (low + high) / 2 == pytest.approx(goal, abs=1e-9)
    assert 0.85 * room < (high - low) / 2 < room


def test_each_error_gives_its_subject():
    certificates = [design(name) for name in ("mean", "band", "plant")]
    assert [each.subject for each in certificates] == ["mean", "band", "plant"]
    assert [each.reliability for each in certificates] == [None, None, 1]


def test_enlarging_beats_lqr():
    plain = designed(grey_pendulum(), input_limits=0.6, improve=False, **HELD)
    assert design("pendulum").region.volume > 1.1 * plain.region.volume
    assert design("cubic").region.volume > 1.1 * plain.region.volume


def test_a_law_of_degree_3_is_a_cubic_along_a_line():
    inputs = [design("cubic").controller([0.02 * step, 0])[0] for step in range(-2, 3)]
    assert abs(np.diff(inputs, 4)).max() < 1e-12 < 1e-9 < abs(np.diff(inputs, 3)).min()


@pytest.mark.parametrize("targets", ["derivative", "delta", "next"])
def test_without_improving_the_law_is_lqr(targets):
    a, b = np.array([[0, 0.2], [0.1, -0.1]]), np.array([[0], [0.2]])
    extra = ["x1 + ", "x2 + "] if targets == "next" else ["", ""]
    system = known(f"{extra[0]}0.2 * x2", f"{extra[1]}0.1 * (x1 - x2) + 0.2 * u", targets=targets)
    q, r = np.array([[2, 0.5], [0.5, 1]]), 0.5
    certificate = designed(system, improve=False, state_cost=q, input_cost=r)
    gains, cost, _ = (
        control.lqr(a, b, q, r) if targets == "derivative" else control.dlqr(np.eye(2) + a, b, q, r)
    )
    found = np.array([certificate.controller(0.01 * axis) for axis in np.eye(2)]).T / -0.01
    assert found == pytest.approx(gains, rel=1e-4)
    shape = certificate.region.claim.lyapunov.P
    assert shape / shape[0, 0] == pytest.approx(cost / cost[0, 0], rel=1e-3)


def test_a_gain_of_3000_needs_more_than_1_khz():
    """Each sample multiplies x by 1 - 3000 * period."""
    task = {"input_limits": 1e4, "state_cost": 9e6, "improve": False, "timeout": None}
    assert gv.control.synthesize(known("u"), period=1e-3, **task).verdict == "unknown"
    fast = designed(known("u"), period=1e-4, **task)
    assert fast.controller([0.1]) == pytest.approx([-300], rel=1e-4)


@pytest.mark.parametrize("name", ["band", "next", "actuator", "pendulum", "two inputs"])
def test_the_filter_keeps_an_adversary_in_the_region(name, tmp_path):
    certificate = loaded(design(name), tmp_path)
    controller, lyapunov = certificate.controller, certificate.region.claim.lyapunov
    corners = 5.0 * np.array([[1, 1], [-1, -1], [1, -1], [-1, 1]])[:, : len(controller.law.limits)]
    states, highest, passed = 0.7 * edge_of(certificate, 4), 0, []
    wanted = corners[: len(states)]
    allowed = wanted.clip(*np.array(controller.law.limits).T)
    for _ in range(120):
        inputs = np.array(list(map(controller.filter, states, wanted)))
        passed += (inputs == allowed).all(1).tolist()
        states = worst_step(certificate, states, inputs)
        highest = max(highest, lyapunov(states).max() / certificate.region.level)
    assert 0.9 < highest <= 1
    assert 0 < np.mean(passed) < 1
    assert not controller.alarms


@pytest.mark.parametrize("name", ["band", "delta"])
def test_the_filter_passes_safe_inputs_and_replaces_those_that_are_no_numbers(name):
    controller = design(name).controller
    assert controller.filter([0.1], 0.3).tolist() == [0.3]
    for wanted in (np.nan, np.inf, -np.inf):
        assert controller.filter([0.1], [wanted]) == controller([0.1])
    with pytest.raises(InputError, match="the state"):
        controller.filter([np.nan], [0])
    with pytest.raises(InputError, match="the wanted input must have 1"):
        controller.filter([0.1], [0, 0])


def test_ideal_feedback_has_no_filter():
    with pytest.raises(InputError, match="no safety filter"):
        design("mean").controller.filter([0], [0])


def test_a_state_outside_the_region_raises_one_alarm(tmp_path, recwarn):
    controller = loaded(design("band"), tmp_path).controller
    controller([0.5])
    assert not controller.alarms
    assert controller([1.5]).tolist() == [-1]
    assert controller.filter([-1.5], [0]).tolist() == [1]
    assert list(controller.alarms) == ["region"]
    assert "1.5" in controller.alarms["region"]
    assert [(each.category, each.filename) for each in recwarn] == [(AssumptionWarning, __file__)]


@pytest.mark.parametrize("name", ["mean", "band", "delta"])
def test_the_controller_closes_a_python_control_loop(name):
    certificate, step = design(name), {"mean": 0, "band": 0.02, "delta": True}[name]
    plant = control.ss(1.2, 0.2, 1, 0, True) if name == "delta" else control.ss(1, 1, 1, 0)
    plant = control.ss(plant.sample(step) if name == "band" else plant, inputs="u", outputs="x1")
    block = certificate.controller.to_control()
    assert block.dt == step
    loop = control.interconnect([plant, block], inplist=[], outlist=["x1"])
    times = np.arange(500) * (step or 0.02)
    path = np.ravel(control.input_output_response(loop, times, 0, [0.8]).states)
    assert path[0] == path.max() == 0.8
    assert abs(path[-1]) < 0.01


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"input_limits": [(1, -1)]}, "input_limits"),
        ({"input_limits": -1}, "input_limits"),
        ({"input_limits": [(-1, 1)] * 2}, "input_limits"),
        ({"input_limits": np.inf}, "input_limits"),
        ({"period": 0}, "period must be positive"),
        ({"period": np.nan}, "period"),
        ({"goal": [5]}, "inside the domain"),
        ({"goal": [0, 0]}, "the goal"),
        ({"goal": [2]}, "no input within the limits"),
        ({"degree": 0}, "degree"),
        ({"degree": 4}, "degree"),
        ({"state_cost": -1}, "state_cost must be symmetric and positive definite"),
        ({"input_cost": np.eye(2)}, "input_cost"),
        ({"input_error": -0.1}, "input_error"),
        ({"error": 3}, "error"),
        ({"system": "model.json"}, "expected a gpverify.System"),
        ({"system": known("-x1", inputs=())}, "needs a system with inputs"),
        ({"system": known("u", targets="next"), "period": 0.1}, "leave period out"),
        ({"system": known("x1", "u")}, "stabili"),
    ],
)
def test_bad_input_is_named(options, message):
    with pytest.raises(InputError, match=message):
        gv.control.synthesize(**{"system": known("x1 + u"), "input_limits": 1} | options)


@pytest.mark.parametrize("disturbance", [0, 0.05])
def test_known_dynamics_need_no_model(disturbance):
    system = gv.System(targets="derivative", domain=[(-2, 2)], inputs=["u"], known=["x1 + u"])
    certificate = designed(system, error=gv.bounds.Band(0, disturbance), period=0.02)
    assert 0.8 < certificate.region.bounds[0][1] < 1 - disturbance  # beyond, u = -1 is too weak
    assert certificate.target.bounds[0][1] > disturbance / 3


@pytest.mark.parametrize("period", [0.05, 0.1])
def test_a_proof_at_a_long_period_passes_its_check(period, tmp_path):
    designed(grey_pendulum(), error=BAND, period=period, improve=False).save(tmp_path / "a.cert")
    assert gv.check(tmp_path / "a.cert").verdict == "proved"


def test_a_claim_allows_for_rounding_even_if_the_actuator_is_exact():
    assert 0 < designed(black_box(), input_error=0).claim.input_error[0] < 1e-12


def test_a_norm_limit_cannot_scale_an_input_out_of_its_box():
    law = designed(black_box(), **HELD).proof.controller
    with pytest.raises(InputError, match="must hold zero"):
        structs.replace(law, limits=((0.9, 1.1),), largest_norm=2.0)
