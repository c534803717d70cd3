"""Derivatives of a formula of the time, on a tape and over ranges, against SymPy and mpmath."""

import itertools
import math
from fractions import Fraction

import mpmath
import numpy as np
import pytest
import sympy

from gpverify.arithmetic import ArbBall, FloatBall
from gpverify.errors import InputError
from gpverify.expressions.ranges import Range, Ranges
from gpverify.expressions.series import derivatives_of
from gpverify.expressions.tape import Tape
from gpverify.notation.formulas import read_formula

ORDER, INF = 4, np.inf
FORMULAS = [
    "pi / 3",
    "t",
    "t**5 - 2 * t**2 + 1 / 3",
    "sin(2 * t) * cos(t)",
    "exp(-t**2)",
    "log(1 + t)",
    "sqrt(2 + sin(t))",
    "tan(t / 3)",
    "tanh(2 - t)",
    "atan(3 * t)",
    "1 / (1 + exp(-4 * (t - 1)))",
]
ENDS = [-INF, -1e308, -800, -2.5, -1e-200, 0, 5e-324, 1e-200, 0.1, 1.5, 720, 1e308, INF]
SPANS = [
    (low, high)
    for low, high in itertools.combinations_with_replacement(ENDS, 2)
    if low < INF and high > -INF
]


@pytest.fixture(autouse=True)
def precision():
    with mpmath.workprec(200):
        yield


def exact_derivatives(text):
    terms = [sympy.sympify(text)]
    for _ in range(ORDER):
        terms.append(terms[-1].diff("t"))
    function = sympy.lambdify("t", terms, "mpmath")
    return lambda time: function(mpmath.mpf(time))


def ranges_of(text, low, high, arithmetic=FloatBall):
    """As (derivatives, ends, spans)."""
    span = Range(np.array(low, float, ndmin=1), np.array(high, float, ndmin=1))
    with arithmetic.active():
        terms = derivatives_of(read_formula(text, ["t"]), span, ORDER, Ranges(arithmetic))
    return np.array([np.broadcast_arrays(*term, span.low)[:2] for term in terms])


def members(low, high):
    """Numbers between the ends, with one beyond all floats for an end that is infinite."""
    far = mpmath.mpf(10) ** 400
    inner = [each for each in (-np.pi / 2, -1, 0, 1, np.pi / 2) if low < each < high]
    return [mpmath.mpf(each) for each in (max(low, -far), min(high, far), *inner)]


def as_range(spans):
    return Range(*np.array(spans, float).T)


@pytest.mark.parametrize("text", FORMULAS)
def test_a_tape_gives_each_derivative(text):
    tape, exact = Tape(1), exact_derivatives(text)
    places = derivatives_of(read_formula(text, ["t"]), 0, ORDER, tape)
    for time in 0.0, 0.3, 1.0, 2.7:
        wanted = list(map(float, exact(time)))
        assert tape.run([time], places) == pytest.approx(wanted, rel=1e-11, abs=1e-12)


@pytest.mark.parametrize("arithmetic", [FloatBall, ArbBall])
@pytest.mark.parametrize("text", FORMULAS)
def test_ranges_hold_each_derivative_and_shrink_to_it(text, arithmetic):
    low = np.random.default_rng(0).uniform(0, 3, 8)
    high, exact = low + np.r_[0, 0, 1e-9, 1e-6, 1e-3, 0.1, 0.1, 0.3], exact_derivatives(text)
    found = ranges_of(text, low, high, arithmetic)
    for span in range(len(low)):
        for time in np.linspace(low[span], high[span], 5):
            for (least, most), value in zip(found[..., span], exact(time), strict=True):
                assert least <= value <= most
    assert found[:, 0, :2] == pytest.approx(found[:, 1, :2], rel=1e-9, abs=1e-9)


@pytest.mark.parametrize(
    "text", ["sin(t) * cos(3 * t)", "exp(-t)", "tanh(t)", "atan(t)", "1 / (1 + t)", FORMULAS[-1]]
)
def test_a_bounded_formula_is_bounded_for_all_time(text):
    found, exact = ranges_of(text, 2, INF)[..., 0], exact_derivatives(text)
    assert np.isfinite(found[:2]).all()
    for time in 2, 2.5, 7, 40, 1e3:
        for (least, most), value in zip(found, exact(time), strict=True):
            assert least <= value <= most


@pytest.mark.parametrize("text", ["t", "t * sin(t)", "exp(t)", "log(t)", "sqrt(t)", "tan(t)"])
def test_an_unbounded_formula_is_not(text):
    assert not np.isfinite(ranges_of(text, 2, INF)[0, 1, 0])


@pytest.mark.parametrize("name", ["add", "multiply", "maximum"])
def test_operations_on_ranges_with_extreme_ends(name):
    exact = {"add": mpmath.fadd, "multiply": mpmath.fmul, "maximum": lambda *x, **_: max(x)}[name]
    chosen = np.random.default_rng(0).integers(len(SPANS), size=(2, 600))
    first, second = np.array(SPANS)[chosen]
    with FloatBall.active():
        found = getattr(Ranges(FloatBall), name)(as_range(first), as_range(second))
    for one, other, low, high in zip(first, second, *found, strict=True):
        for pair in itertools.product(members(*one)[:2], members(*other)[:2]):
            assert low <= exact(*pair, exact=True) <= high, (one, other)


@pytest.mark.parametrize("arithmetic", [FloatBall, ArbBall])
@pytest.mark.parametrize("name", ["exp", "log", "sqrt", "sin", "cos", "tanh", "atan", "reciprocal"])
def test_functions_of_ranges_with_extreme_ends(name, arithmetic):
    exact = (lambda value: 1 / value) if name == "reciprocal" else getattr(mpmath, name)
    with arithmetic.active():
        found = Ranges(arithmetic).function(name, as_range(SPANS))
    for (start, end), low, high in zip(SPANS, *found, strict=True):
        if start <= 0 and (name in ("log", "sqrt") or (name == "reciprocal" and end >= 0)):
            assert np.isnan([low, high]).all()
        else:
            assert all(low <= exact(each) <= high for each in members(start, end)), (start, end)


@pytest.mark.parametrize(
    "text", ["0 * log(t)", "sin(1 / t)", "tanh(sqrt(t))", "exp(log(t))", "atan(tan(2 * t))"]
)
def test_no_operation_hides_that_a_formula_is_undefined(text):
    assert np.isnan(ranges_of(text, -1, 1)[0]).all()


@pytest.mark.parametrize("value", [Fraction(1, 3), Fraction(-1, 10), Fraction(1, 10**330)])
def test_a_constant_that_is_no_float_lies_strictly_inside_its_range(value):
    with FloatBall.active():
        low, high = Ranges(FloatBall).constant(value)
    assert Fraction(float(low)) < value < Fraction(float(high))


def taped(text, *values):
    tape = Tape(2)
    return tape.run(values, [read_formula(text, ["x", "y"]).evaluate(tape.variables, tape)])[0]


def test_a_tape_of_several_variables():
    found = taped("max(x, y) - abs(x * y) + min(x, 2) / clip(y, 1, 2)", -3.0, 5.0)
    assert found == 5 - 15 - 3 / 2
    assert taped("1 / (1 + exp(x))", 1e4, 0.0) == 0


@pytest.mark.parametrize("text", ["log(x)", "sqrt(x)", "1 / y"])
def test_a_tape_gives_nan_where_a_formula_is_undefined(text):
    assert math.isnan(taped(text, -1.0, 0.0))


def test_a_tape_computes_nothing_twice():
    tape = Tape(1)
    assert tape.function("sin", 0) == tape.function("sin", 0) != tape.function("cos", 0)


@pytest.mark.parametrize("text", ["abs(t)", "max(t, 1)", "clip(t, 0, 1)"])
def test_a_corner_has_no_derivatives(text):
    with pytest.raises(InputError, match="must be smooth"):
        derivatives_of(read_formula(text, ["t"]), 0, 2, Tape(1))
