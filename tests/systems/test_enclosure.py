"""A system's motion, band and Jacobian, enclosed and in plain floats, against 60 digits."""

import itertools
from functools import cache

import numpy as np
import pytest

import gpverify as gv
from benchmarks.oracle import ExactSystem, precise
from gpverify.arithmetic import Boxes, FloatBall
from gpverify.systems import SystemEnclosure

DOMAIN, CENTRE = [(-1, 1), (-2, 2)], np.array([[0.25, -0.5]])
BOX = Boxes(CENTRE - 2.0**-7, CENTRE + 2.0**-7)
CORNERS = np.array(list(itertools.product([-1.0, 1.0], repeat=2)))
KNOWN = ["y + x / 2", "-sin(x)"]


@pytest.fixture(autouse=True)
def active():
    with FloatBall.active():
        yield


def model(inputs, outputs):
    random = np.random.default_rng(0)
    rows, targets = random.uniform(-1, 1, (4, inputs)), random.normal(size=(4, outputs))
    return gv.GP(rows, targets, gv.kernels.SquaredExponential(1, 0.9), 0.3)


def system_of(gp=None, targets="delta", **options):
    return gv.System(gp, targets=targets, domain=DOMAIN, states=["x", "y"], **options)


BUILDERS = {
    "plain": lambda: system_of(model(2, 2)),
    "next": lambda: system_of(model(2, 2), "next"),
    "controlled": lambda: system_of(model(3, 2), inputs=["u"]).with_controller(["x * y"]),
    "grey": lambda: system_of(model(2, 1), known=KNOWN, features=["y", "2 * x"], learned=["y"]),
    "known": lambda: system_of(targets="next", known=KNOWN),
}
each_system = pytest.mark.parametrize("name", BUILDERS)


@cache
def built(name):
    system = BUILDERS[name]()
    return system, ExactSystem(system)


def enclosed(system, band=None):
    return SystemEnclosure(system, band, FloatBall, BOX)


def at_corners(model):
    """As (corners, states)."""
    powers = FloatBall.exact(CORNERS.T).monomials(model.basis)
    return (model.coefficients[..., 0] @ powers).transpose()


def corners():
    return precise(BOX.centres) + precise(BOX.radii) * CORNERS


def assert_holds(ball, truth, slack):
    assert np.all((ball.lower() <= truth) & (truth <= ball.upper()))
    assert ball.radius.max() < slack


def true_width(exact, band, point):
    width, system = precise(np.zeros(2)), exact.system
    stds = [each.std(exact.parts(point)[1]) for each in exact.outputs] or 0
    width[system.uncertain_axes] = precise(band.beta) * stds + band.disturbance
    return width


@each_system
def test_the_motion_is_enclosed_at_points_and_over_boxes(name):
    system, exact = built(name)
    dynamics, truth = enclosed(system), exact.motion(CENTRE[0])
    assert system.motion(CENTRE)[0] == pytest.approx(truth.astype(float))
    motion, widths = dynamics.at(CENTRE)
    assert_holds(motion[:, 0], truth, 1e-11)
    assert not widths.any()
    motion, widths = dynamics.motion(dynamics.states(BOX))
    assert_holds(at_corners(motion), np.array(list(map(exact.motion, corners()))), 1e-4)
    assert widths is None


@each_system
def test_the_jacobian_holds_the_slopes_at_every_corner(name):
    system, exact = built(name)
    jacobian = enclosed(system).jacobian(BOX)[0]
    for corner in corners():
        assert_holds(jacobian, exact.jacobian(corner), 0.1)


def test_an_error_in_the_models_slopes_goes_through_the_features():
    point, errors = Boxes(CENTRE, CENTRE), np.array([[[0.5, 3.0]]])
    jacobian = enclosed(built("grey")[0]).jacobian(point, lambda inputs, stds: errors)
    assert jacobian.radius[0] == pytest.approx(np.array([[0, 0], [6, 0.5]]), abs=1e-4)


@pytest.mark.parametrize(
    ("name", "band"),
    [
        ("plain", gv.bounds.Band([0, 2], [0.25, 0.5])),
        ("plain", gv.bounds.Band(0, [0.25, 0.5])),
        ("controlled", gv.bounds.Band([3, 2])),
        ("grey", gv.bounds.Band(2, 0.5)),
        ("known", gv.bounds.Band(0, [0.25, 0.5])),
    ],
)
def test_the_bands_width_is_bounded_from_both_sides(name, band):
    system, exact = built(name)
    dynamics, truth = enclosed(system, band), true_width(exact, band, CENTRE[0])
    assert system.width(band, system.std(CENTRE))[0] == pytest.approx(truth.astype(float))
    below = dynamics.at(CENTRE)[1][:, 0]
    assert np.all((truth - 1e-6 <= below) & (below <= truth))
    above = at_corners(dynamics.motion(dynamics.states(BOX))[1]).upper()
    truths = np.array([true_width(exact, band, corner) for corner in corners()])
    assert np.all((truths <= above) & (above <= truths + 0.01))


@pytest.mark.parametrize("name", ["plain", "controlled", "grey"])
def test_the_models_inputs_lie_in_their_box(name):
    system, exact = built(name)
    inputs = system.model_inputs(BOX)
    for corner in BOX.low[0], BOX.high[0]:
        assert inputs.contains(exact.parts(corner)[1][None]).all()


def test_one_formula_without_a_value_leaves_the_system_undefined():
    boxes = Boxes(np.array([[0.5, 0.5], [-0.5, 0.5], [0.5, -0.5]]), np.ones((3, 2)))
    system = system_of(model(2, 2), known=["1", "log(x)"], features=["x", "sqrt(y)"])
    assert enclosed(system).is_defined(boxes).tolist() == [True, False, False]
    assert np.isnan(system.std(boxes.low)).any(1).tolist() == [False, False, True]


def test_the_roughness_follows_the_model_through_its_features():
    assert enclosed(built("grey")[0]).roughness == pytest.approx([2 / 0.9, 1 / 0.9], rel=1e-5)
