"""Derivatives, exact expansions and solutions of formulas, and the limits on their size."""

from fractions import Fraction
from functools import reduce

import pytest
from flint import fmpq, fmpq_mpoly_ctx

from benchmarks.oracle import evaluate, mp
from gpverify.errors import InputError
from gpverify.expressions.calculus import Polynomials, bits_of, derivative
from gpverify.expressions.formula import DEEPEST, FUNCTIONS, MOST_NODES, Formula
from gpverify.expressions.matrices import solution
from gpverify.notation.formulas import read_formula

X, Y = Formula.variable(0), Formula.variable(1)
POINT = mp.mpf(0.3), mp.mpf(0.8)
RING = fmpq_mpoly_ctx.get(("x", "y"))
ONE, (x, y) = RING.constant(1), RING.gens()


def formula(text):
    return read_formula(text, ["x", "y"])


def polynomial(terms, coefficient=1):
    return RING.from_dict({(power, 0): coefficient for power in range(terms)})


def work_of(operation, first, second):
    algebra = Polynomials(RING)
    before = algebra.work
    getattr(algebra, operation)(first, second)
    return before - algebra.work


@pytest.mark.parametrize(
    "whole",
    [Formula(name, (X * Y + X,)) for name in FUNCTIONS]
    + [Formula("power", (X + Y,), index=index) for index in (1, 2, 5)],
    ids=lambda each: each.text("xy"),
)
def test_a_derivative_is_the_slope(whole):
    for variable, orders in enumerate([(1, 0), (0, 1)]):
        slope = mp.diff(lambda *point: evaluate(whole, point), POINT, orders)
        assert abs(evaluate(derivative(whole, variable), POINT) - slope) < 1e-40


@pytest.mark.parametrize("text", ["abs(x)", "y + max(x, 1)", "sin(min(x, y))", "clip(x, 0, 1)"])
def test_a_corner_has_no_derivative(text):
    with pytest.raises(InputError, match="must be smooth"):
        derivative(formula(text), 0)


def test_a_long_products_derivative_is_refused_before_it_is_built():
    with pytest.raises(InputError, match="derivative is limited"):
        derivative(Formula("product", (X,) * 101), 0)


def test_a_polynomial_is_expanded_exactly():
    found = formula("(x + y / 4)**2 - 0.1").evaluate([x, y], Polynomials(RING))
    assert found == x * x + x * y / 2 + y * y / 16 - fmpq(1, 10)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("pi * x", "not rational"),
        ("sin(x)", "no polynomial"),
        ("abs(x)", "no polynomial"),
        ("x**13 * y**12", "degree is limited"),
    ],
)
def test_what_is_no_small_polynomial_is_not_expanded(text, cause):
    with pytest.raises(InputError, match=cause):
        formula(text).evaluate([x, y], Polynomials(RING))


def test_bits_count_the_numerator_and_the_common_denominator():
    assert bits_of([fmpq(255, 7), fmpq(1, 9)], 100) == 8 + 6


def test_work_grows_with_terms_pairs_and_digits():
    several, least = polynomial(9), work_of("add", ONE, ONE)
    assert 0 < work_of("add", 0 * ONE, 0 * ONE) < least < work_of("add", ONE, ONE * 2**999)
    assert least < work_of("add", several, ONE) == work_of("add", ONE, several)
    assert work_of("add", several, several) < work_of("multiply", several, several)


@pytest.mark.parametrize(
    ("work", "factor"),
    [(1, ONE), (10**30, ONE * 2**40_000), (10**30, polynomial(400, 2**10_000))],
    ids=["no work left", "long numbers", "a large product"],
)
def test_an_expansion_that_is_too_large_is_refused(work, factor):
    with pytest.raises(InputError, match="too many terms or digits"):
        Polynomials(RING, 1000, work).multiply(factor, factor)


def test_a_solution_solves_its_equations():
    matrix = [list(map(formula, row.split())) for row in ("x 1 0", "2 y x", "y 0 3")]
    right = list(map(formula, ["1", "x", "0"]))
    found = [evaluate(each, POINT) for each in solution(matrix, right)]
    for row, wanted in zip(matrix, right, strict=True):
        left = mp.fdot([evaluate(each, POINT) for each in row], found)
        assert abs(left - evaluate(wanted, POINT)) < 1e-50
    with pytest.raises(InputError, match="invertible"):
        solution([[X, Y], [formula("0")] * 2], [X, Y])


def test_a_formulas_size_counts_its_leaves_and_operations():
    assert Formula("sin", (X + Y,)).size == 4
    assert Formula("power", (X,), index=5).size == 1 + 4


@pytest.mark.parametrize(
    ("build", "cause"),
    [
        (lambda: Formula("sin", (X, Y)), "cannot hold"),
        (lambda: Formula("eval", (X,)), "cannot hold"),
        (lambda: Formula("sum"), "cannot hold"),
        (lambda: Formula("number"), "rational"),
        (lambda: Formula("number", value="1/0"), "rational"),
        (lambda: Formula("pi", value="3"), "rational"),
        (lambda: Formula.number(Fraction(10**400)), "rational"),
        (lambda: Formula.variable(-1), "index"),
        (lambda: Formula("power", (X,), index=0), "index"),
        (lambda: Formula("power", (X,), index=65), "index"),
        (lambda: Formula("sum", (X,) * MOST_NODES), "limited"),
        (lambda: reduce(lambda inner, _: Formula("sin", (inner,)), range(DEEPEST), X), "limited"),
    ],
)
def test_a_malformed_formula_names_its_cause(build, cause):
    with pytest.raises(InputError, match=cause):
        build()
