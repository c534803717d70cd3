"""Each algebra holds a formula's true value, and is as tight as its order promises."""

import itertools
from functools import partial

import numpy as np
import pytest

from benchmarks.oracle import FUNCTIONS as EXACT
from benchmarks.oracle import evaluate, mp, precise
from gpverify.arithmetic import ArbBall, Boxes, FloatBall, TaylorModel
from gpverify.expressions.algebras import Models, Sloped, sloped_states, values_at
from gpverify.expressions.formula import FUNCTIONS, Formula
from gpverify.expressions.functions import derivatives
from gpverify.notation.formulas import read_formula

TEXTS = [
    "pi / 3",
    "x * y + x - 2",
    "sin(x) * exp(y)",
    "tanh(9 * x) + 1 / (4 + y)",
    "abs(x - y)",
    "max(3 * x, 2 * x + y)",
    "min(x * y, -x)",
    "clip(x + y, -0.3, 0.4)",
]
CENTRES = np.random.default_rng(0).uniform(-1, 1, (12, 2))
STEPS = np.array(list(itertools.product([-1.0, 0.25, 1.0], repeat=2)))
each_formula = pytest.mark.parametrize("text", TEXTS)
each_size = pytest.mark.parametrize("size", [0.5, 1e-4])


@pytest.fixture(autouse=True)
def active():
    with ArbBall.active():
        yield


def formula(text):
    return read_formula(text, ["x", "y"])


def truths(text, boxes, steps):
    """As (boxes, steps)."""
    points = precise(boxes.centres)[:, None] + precise(boxes.radii)[:, None] * steps
    return np.apply_along_axis(partial(evaluate, formula(text)), 2, points)


def holds(ball, truth):
    return np.all((ball.lower() <= truth) & (truth <= ball.upper()))


def modelled(text, boxes, arithmetic=FloatBall):
    state = TaylorModel.coordinates(boxes, arithmetic, 2)
    return formula(text).evaluate([state[0], state[1]], Models(state[0].zero()))


def at_steps(model, steps):
    powers = model.coefficients.exact(steps.T).monomials(model.basis)
    return model.coefficients.transpose() @ powers


def sloped(text, boxes, arithmetic=FloatBall):
    return formula(text).evaluate(*sloped_states(boxes, arithmetic))


@pytest.mark.parametrize("name", FUNCTIONS)
def test_each_function_has_its_first_three_derivatives(name):
    expected = mp.diffs(EXACT.get(name) or getattr(mp, name), mp.mpf(0.7), 3)
    found = itertools.islice(derivatives(name, FloatBall.exact(0.7)), 4)
    for ball, truth in zip(found, expected, strict=True):
        assert holds(ball, truth)
        assert ball.radius < 1e-12


@each_formula
def test_floats_give_the_value(text):
    expected = truths(text, Boxes(CENTRES, CENTRES), np.zeros((1, 2))).astype(float)
    assert values_at([formula(text)], CENTRES) == pytest.approx(expected)


@each_size
@each_formula
def test_slopes_hold_every_value_and_every_change(text, size):
    boxes = Boxes(CENTRES - size, CENTRES + size)
    found, truth = sloped(text, boxes), truths(text, boxes, STEPS)
    assert found.value.shape == (len(boxes),)
    ends = Sloped.stack([found]).boxes()
    assert np.all((ends.low <= truth) & (truth <= ends.high))
    for start, step in enumerate(STEPS):
        changes = (found.slopes.transpose() * boxes.radii) @ (STEPS - step).T
        assert holds(changes, truth - truth[:, [start]])
    if size < 0.1:
        assert max(found.value.radius.max(), found.slopes.radius.max()) < 200 * size


def test_the_slope_at_a_corner_lies_between_those_of_its_sides():
    slope = sloped("max(3 * x, 2 * x)", Boxes(-np.ones((1, 2)), np.ones((1, 2)))).slopes[0, 0]
    assert [slope.lower(), slope.upper()] == pytest.approx([2, 3], rel=1e-6)


@pytest.mark.parametrize("arithmetic", [FloatBall, ArbBall])
@pytest.mark.parametrize(
    "text", ["log(x)", "max(log(x), 9)", "max(9, log(x))", "atan(log(x))", "y + sqrt(x)"]
)
def test_where_there_is_no_value_there_is_no_slope_and_no_model(text, arithmetic):
    boxes = Boxes(np.array([[-2.0, 0], [-1, 0]]), np.array([[-1.0, 1], [2, 1]]))
    value, slopes = sloped(text, boxes, arithmetic)
    for unknown in value, slopes, modelled(text, boxes, arithmetic):
        assert not np.isfinite([unknown.lower(), unknown.upper()]).any()


@each_size
@each_formula
def test_models_hold_every_value_to_the_third_order(text, size):
    boxes = Boxes(CENTRES - size, CENTRES + size)
    values = at_steps(modelled(text, boxes), STEPS)
    assert holds(values, truths(text, boxes, STEPS))
    if size < 0.1:
        assert values.radius.max() < 300 * size**3


def test_a_model_is_no_wider_than_the_functions_range():
    model = modelled("exp(x)", Boxes(np.full((1, 2), -1.5), np.full((1, 2), 1.5)))
    assert np.r_[model.lower(), model.upper()] == pytest.approx(np.exp([-1.5, 1.5]), rel=1e-5)


def test_the_model_of_a_corner_reaches_from_the_corner_to_its_chord():
    model = modelled("max(x, 0)", Boxes(np.full((1, 2), -1.0), np.full((1, 2), 3.0)))
    at_corner = at_steps(model, np.array([[-0.5, 0]]))[0, 0]
    assert [at_corner.lower(), at_corner.upper()] == pytest.approx([0, 0.75], abs=1e-6)


@pytest.mark.parametrize("text", ["max(x + y, 0)", "max(0, x + y)"])
def test_the_model_of_a_corner_holds_however_the_chords_slope_is_rounded(text):
    random = np.random.default_rng(0)
    boxes = Boxes(-random.uniform(0, 1e-12, (150, 2)), random.uniform(1, 2, (150, 2)) * [1, 0])
    values = at_steps(modelled(text, boxes, ArbBall), STEPS[:1])
    assert holds(values, truths(text, boxes, STEPS[:1]))


def test_a_constant_beyond_all_floats_leaves_the_slopes_true():
    huge = Formula("max", (Formula.variable(0), Formula("number", value=str(10**350))))
    slopes = huge.evaluate(*sloped_states(Boxes(CENTRES, CENTRES + 1), FloatBall)).slopes
    assert not ((slopes.lower() > 0) | (slopes.upper() < 0)).any()
