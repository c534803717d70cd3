"""Our operations against the test vectors of IEEE 1788, whose answers are the tightest floats."""

import math
import operator
import re
from fractions import Fraction

import numpy as np
import pytest

from gpverify.arithmetic import ArbBall, Boxes, FloatBall
from gpverify.expressions.algebras import sloped_states
from gpverify.expressions.ranges import Range, Ranges
from gpverify.notation.formulas import read_formula

ON_BALLS = {
    "neg": operator.neg,
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "div": operator.truediv,
    "sqr": lambda x: x * x,
    "fma": lambda x, y, z: x * y + z,
    "recip": operator.methodcaller("reciprocal"),
    "atan": operator.methodcaller("arctan"),
} | {name: operator.methodcaller(name) for name in ("sqrt", "exp", "log", "sin", "cos", "tanh")}
AS_FORMULAS = {
    "neg": "-x",
    "add": "x + y",
    "sub": "x - y",
    "mul": "x * y",
    "div": "x / y",
    "sqr": "x^2",
    "fma": "x * y + z",
    "recip": "1 / x",
    "pown": "x^{}",
    "pow": "x^y",
    "min": "min(x, y)",
    "max": "max(x, y)",
} | {f: f"{f}(x)" for f in ("sqrt", "exp", "log", "sin", "cos", "tan", "atan", "tanh", "abs")}

both = pytest.mark.parametrize("arithmetic", [FloatBall, ArbBall])


def number(text):
    return float.fromhex(text) if "x" in text.lower() else float(text)


def interval(text):
    return (-math.inf, math.inf) if text == "entire" else tuple(map(number, text.split(",")))


@pytest.fixture(scope="module")
def vectors(shared_data):
    """For an operation, its cases as (intervals, whole numbers, answer). None is empty."""
    text = (shared_data / "itf1788" / "libieeep1788_elem.itl").read_text()

    def cases(name):
        for given, answer in re.findall(rf"^\s*{name} ([^=_]*)= \[([^]]*)\];", text, re.M):
            if not re.search("empty|nai", given):
                operands = list(map(interval, re.findall(r"\[([^]]*)\]", given)))
                exponent = given.rpartition("]")[2].split()
                yield operands, exponent, None if answer == "empty" else interval(answer)

    return cases


def judged(low, high, answer):
    """Whether anything is claimed. A claim must hold the answer, and there must be one."""
    if np.isnan([low, high]).any() or (low, high) == (-math.inf, math.inf):
        return False
    assert answer is not None
    assert low <= answer[0]
    assert answer[1] <= high
    return True


def ball_of(ends, arithmetic):
    return arithmetic.exact([ends[0]]) if ends[0] == ends[1] else arithmetic.between(*np.c_[ends].T)


def is_plain(operands, answer):
    """Whether all is of moderate size, with no operand at a pole or an edge of a domain."""
    ends = [end for each in operands for end in each]
    return answer and all(1e-3 < end < 1e3 for end in ends) and max(map(abs, answer)) < 1e6


@both
@pytest.mark.parametrize("name", ON_BALLS)
def test_balls(vectors, arithmetic, name):
    decided = 0
    with arithmetic.active():
        for operands, _, answer in vectors(name):
            found = ON_BALLS[name](*(ball_of(each, arithmetic) for each in operands))
            is_decided = judged(found.lower().item(), found.upper().item(), answer)
            assert is_decided or not is_plain(operands, answer)
            decided += is_decided
    assert decided >= 2


@both
@pytest.mark.parametrize("name", AS_FORMULAS)
def test_formulas_by_their_ends(vectors, arithmetic, name):
    decided = 0
    with arithmetic.active():
        for operands, exponent, answer in vectors(name):
            formula = read_formula(AS_FORMULAS[name].format(*exponent), "xyz")
            found = formula.evaluate([Range(*np.array(x)) for x in operands], Ranges(arithmetic))
            decided += judged(*found, answer)
    assert decided >= 2


@both
@pytest.mark.parametrize("name", AS_FORMULAS)
def test_formulas_over_boxes(vectors, arithmetic, name):
    decided = 0
    with arithmetic.active():
        for operands, exponent, answer in vectors(name):
            if np.isfinite(operands).all():
                formula = read_formula(AS_FORMULAS[name].format(*exponent), "xyz")
                box = Boxes(*np.transpose(operands)[:, None])
                found = formula.evaluate(*sloped_states(box, arithmetic)).value
                decided += judged(found.lower().item(), found.upper().item(), answer)
    assert decided >= 2


@both
def test_reductions(shared_data, arithmetic):
    text = (shared_data / "itf1788" / "libieeep1788_reduction.itl").read_text()
    cases = re.findall(r"(?:sum|dot)_nearest (.*) = (.*);", text)
    assert len(cases) == 9
    for given, answer in cases:
        lists = [np.array(interval(each)) for each in re.findall(r"\{(.*?)\}", given)]
        with arithmetic.active():
            first = arithmetic.exact(lists[0])
            for found in (
                [first @ lists[1], first.inner(first.exact(lists[1]))]
                if lists[1:]
                else [first.sum()]
            ):
                if math.isnan(number(answer)):
                    assert not np.isfinite(found.upper())
                else:
                    assert Fraction(found.lower().item()) <= number(answer) <= found.upper()
