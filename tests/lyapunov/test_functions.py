"""Each kind of V, off the origin, against 60-digit values."""

import itertools

import numpy as np
import pytest

from benchmarks import oracle
from benchmarks.oracle import precise
from gpverify.arithmetic import Boxes, FloatBall, TaylorModel
from gpverify.errors import InputError
from gpverify.expressions import Formula
from gpverify.kernels import Matern, SquaredExponential
from gpverify.lyapunov import Expression, KernelSum, Polynomial, Quadratic

RANDOM = np.random.default_rng(0)
CENTRE, STEP, WIDTH = np.array([0.3, -0.2]), np.array([0.2, -0.1]), np.array([0.3, 0.2])
KERNEL = SquaredExponential(2, [1, 1.5])
COEFFICIENTS, SITES = RANDOM.uniform(0, 1, 15), RANDOM.normal(size=(4, 2))
FUNCTIONS = {
    "quadratic": lambda: Quadratic([[2, 0.7], [0.7, 1]], CENTRE),
    "polynomial": lambda: Polynomial(4, COEFFICIENTS, CENTRE, [2, 3]),
    "kernel sum": lambda: KernelSum(KERNEL, SITES, [-1, -2, 0.5, -1], 3, CENTRE),
    "expression": lambda: Expression.of("x**2 + x*y + 2 - cos(y)", ["x", "y"], CENTRE),
}
SIGNS = np.array(list(itertools.product([-1.0, 1.0], repeat=2)))


@pytest.fixture(autouse=True)
def active():
    with FloatBall.active():
        yield


@pytest.fixture(params=FUNCTIONS)
def function(request):
    return FUNCTIONS[request.param]()


def state_around(point, radius):
    box = Boxes(np.array([point]) - radius, np.array([point]) + radius)
    corners = precise(box.centres) + precise(box.radii) * SIGNS
    return TaylorModel.coordinates(box, FloatBall, 2), corners


def assert_at_corners(model, truths):
    values = model.coefficients[..., 0] @ FloatBall.exact(SIGNS.T).monomials(model.basis)
    assert np.all((precise(values.lower()) <= truths) & (truths <= precise(values.upper())))
    assert np.all(values.upper() - values.lower() < 1e-3)


def rise(function, point, step):
    return oracle.value(function, point + step) - oracle.value(function, point)


def test_values_and_slopes_in_floats(function):
    points = np.array([[0.9, 0.4], [-0.5, 0.1]])
    assert function(points) == pytest.approx([float(oracle.value(function, x)) for x in points])
    slopes = np.array([oracle.gradient(function, x) for x in points], dtype=float)
    assert function.slopes(points) == pytest.approx(slopes)


def test_models_hold_the_value_the_gradient_and_the_change(function):
    state, corners = state_around([0.9, 0.4], 0.02)
    assert_at_corners(function.value(state), [oracle.value(function, x) for x in corners])
    slopes = np.array([oracle.gradient(function, x) for x in corners])
    assert_at_corners(function.gradient(state), slopes.T)
    changes = function.changes(state, state.zero() + STEP[:, None], None)
    assert_at_corners(changes[0], [rise(function, x, STEP) for x in corners])


@pytest.mark.parametrize("width", [WIDTH, WIDTH / 100])
def test_changes_bound_the_worst_disturbance(function, width):
    state, corners = state_around([0.9, 0.4], 1e-6)
    step, widths = (state.zero() + each[:, None] for each in (STEP, width))
    worst = max(rise(function, corners[0], STEP + sign * width) for sign in SIGNS)
    excess = function.changes(state, step, widths).upper().max() - worst
    assert 0 <= excess < (1e-5 if isinstance(function, Quadratic) else 20 * width @ width)


@pytest.mark.parametrize(
    ("build", "cause"),
    [
        (lambda: Expression(Formula.number(1.0), np.zeros(17)), "limited to 16"),
        (lambda: Expression(FUNCTIONS["expression"]().expression, [0]), "no state"),
        (lambda: Expression.of("abs(x)", ["x"]), "smooth"),
        (lambda: KernelSum(Matern(1, 1), [[0]], [1], 0, [0]), "squared-exponential"),
        (lambda: Polynomial(0, [1], [0], [1]), "degree 1 to"),
        (lambda: Polynomial(25, np.ones(26), [0], [1]), "degree 1 to"),
        (lambda: Polynomial(19, np.ones(1540), np.zeros(3), np.ones(3)), "1500 terms"),
        (lambda: Polynomial(1, np.ones(3), [0, 0], [1, 0]), "scales must be positive"),
    ],
)
def test_a_fault_is_named(build, cause):
    with pytest.raises(InputError, match=cause):
        build()
