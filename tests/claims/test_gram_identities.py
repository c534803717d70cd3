"""The exact polynomials behind sums of squares, against SymPy and identities worked by hand."""

import math

import pytest
import sympy
from flint import fmpq, fmpq_mpoly_ctx

from gpverify.bounds import Band
from gpverify.claims.everywhere import GlobalClaim, GlobalEvidence
from gpverify.claims.region import RegionClaim, RegionEvidence
from gpverify.claims.squares import Gram, is_nonnegative, known_motion
from gpverify.claims.surrogate import Squares, Surrogate
from gpverify.errors import InputError
from gpverify.lyapunov import Quadratic
from tests.claims.by_hand import even_tree, known, outcome, polynomial, squares_of
from tests.helpers import learned

(Z,) = fmpq_mpoly_ctx.get(("z", 1), "lex").gens()
SQUARE = polynomial({(2,): 1})


def constant(value):
    return squares_of({(0,): value})


@pytest.mark.parametrize("targets", ["derivative", "next", "delta"])
@pytest.mark.parametrize("stands_in", [False, True])
def test_the_obligations_are_those_of_the_proof_rule(targets, stands_in):
    x, y = states = sympy.symbols("x1 x2")
    frame, half = {"centre": [1, -2], "scales": [2, 0.5]}, sympy.Rational(1, 2)
    u, v = (x - 1) / 2, (y + 2) * 2
    value, field = u**2 + 3 * u * v**2 - v + 5, [x * y - 3, x**2 + 2 * y]
    lyapunov = polynomial({(2, 0): 1, (1, 2): 3, (0, 1): -1, (0, 0): 5}, **frame)
    motion = [field[0] - x, field[1] - y] if targets == "next" else field
    surrogate = Surrogate(None, 0.5, 0)
    if stands_in:
        motion = [u * v, 2 - v]
        parts = polynomial({(1, 1): 1}, **frame), polynomial({(0, 0): 2, (0, 1): -1}, **frame)
        surrogate = Surrogate(parts, 0.5, 3)
    change = value.diff(x) * motion[0] + value.diff(y) * motion[1]
    if targets != "derivative":
        change = value.xreplace({x: x + motion[0], y: y + motion[1]}) - value
    worst = change + half + 3 * stands_in * value
    wanted = [[-worst - value / 4, 7 - value, value - 2], [2 - value - worst, 2 - value]]
    system = known(*field, targets=targets)
    found = surrogate.obligations(system, lyapunov, 2, 7, 0.25)
    assert len(found) == 1 + system.is_discrete
    for (first, others), expressions in zip(found, wanted, strict=False):
        for own, expression in zip([first, *others], expressions, strict=True):
            for point in [(3, 5), (-7, 2), (11, -13)]:
                truth = expression.xreplace(dict(zip(states, map(sympy.S, point), strict=True)))
                assert own(fmpq(point[0] - 1, 2), fmpq(2 * point[1] + 4)) == fmpq(truth.p, truth.q)


def test_a_model_is_not_taken_for_its_known_formulas():
    with pytest.raises(InputError, match="no polynomial"):
        known_motion(learned(lambda x: x, rows=3), SQUARE)


@pytest.mark.parametrize("motion", [(), (polynomial({(1,): -1}, centre=1),)])
def test_a_surrogate_must_share_the_coordinates_of_v(motion):
    with pytest.raises(InputError, match="coordinates"):
        Surrogate(motion, 1, 0).obligations(known("-x1"), SQUARE, 1, 2, 0)


@pytest.mark.parametrize(
    ("motion", "slack", "share"),
    [(None, 1, 1), ((), 0, 0), ((), math.inf, 0), ((), 1, -1), ((), 1, math.inf)],
)
def test_a_surrogate_with_senseless_sizes_is_refused(motion, slack, share):
    with pytest.raises(InputError, match="share"):
        Surrogate(motion, slack, share)


@pytest.mark.parametrize(
    ("monomials", "rows"),
    [
        ([], []),
        ([(0,)] * 151, [["1"] * count for count in range(1, 152)]),
        ([(0,)], [["1", "1"]]),
        ([(-1,)], [["1"]]),
        ([(33,)], [["1"]]),
        ([(0,)], [["1/0"]]),
    ],
)
def test_a_malformed_gram_matrix_is_refused(monomials, rows):
    with pytest.raises(InputError, match="Gram"):
        Gram(monomials, rows)


def test_an_identity_must_be_exact_and_its_squares_definite():
    def gram(corner):
        return Gram(((0,), (1,)), (("1",), ("-1", corner)))

    assert is_nonnegative(1 - 2 * Z + 2 * Z**2, [], [gram("2")])
    assert not is_nonnegative(1 - 3 * Z + 2 * Z**2, [], [gram("2")])
    assert not is_nonnegative(1 - 2 * Z + Z**2 / 2, [], [gram("1/2")])
    assert is_nonnegative(1 + 2 * Z, [Z], [constant(1), constant(2)])
    assert not is_nonnegative(1 - 2 * Z, [Z], [constant(1), constant(-2)])
    assert not is_nonnegative(Z**0, [], [constant(1), constant(2)])
    with pytest.raises(InputError, match="variables"):
        is_nonnegative(Z**2, [], [squares_of({(1, 0): 1})])


def test_a_gram_matrix_with_too_many_digits_is_not_decided():
    weights = {(power,): fmpq(1, 10**999 + power) for power in range(16)}
    total = sum(weight * Z ** (2 * power) for (power,), weight in weights.items())
    assert not is_nonnegative(total, [], [squares_of(weights)])


@pytest.mark.parametrize(
    ("monomials", "holds"),
    [
        ([(2, 0), (1, 1), (0, 1)], True),
        ([(1, 0), (0, 1), (0, 0)], False),
        ([(1, 0), (1, 1)], False),
        ([(1, 0), (2, 0)], False),
    ],
)
def test_squares_vanish_only_at_zero_with_a_power_of_each_state(monomials, holds):
    assert squares_of(dict.fromkeys(monomials, 1)).vanishes_only_at_zero() == holds


@pytest.mark.parametrize(
    ("formulas", "fall", "result"),
    [
        (["-x1", "-x2"], {(1, 0): 2, (0, 1): 2}, "proved"),
        (["-x1", "x2"], {(1, 0): 2, (0, 1): 2}, "decrease"),
        (["-x1", "0"], {(1, 0): 2}, "decrease"),
        (["-x1", "0.001 - x2"], {(1, 0): 2, (0, 1): 2}, "decrease"),
        (["-x1", "-x2", "x3"], {(1, 0): 2, (0, 1): 2}, "evidence"),
        (["-x1"], {(1, 0): 2, (0, 1): 2}, "evidence"),
    ],
)
def test_a_global_claim_needs_every_state_to_fall(formulas, fall, result):
    claim = GlobalClaim(polynomial({(2, 0): 1, (0, 2): 1}))
    evidence = GlobalEvidence(squares_of({(1, 0): 1, (0, 1): 1}), squares_of(fall))
    assert outcome(claim, known(*formulas), evidence) == result


# For V = z^2 along -z: 2 V - 1/8 = (1/4 + V) + (1 - V) / 4 + 5 (V - 1/2) / 4.
FALLS = (squares_of({(0,): "1/4", (1,): 1}), constant("1/4"), constant("5/4"))


@pytest.mark.parametrize(
    ("formula", "lyapunov", "band", "grams", "result"),
    [
        ("-x1", SQUARE, None, (FALLS,), "proved"),
        ("x1", SQUARE, None, (FALLS,), "decrease"),
        ("x1", SQUARE, None, (), "decrease"),
        ("x1", Quadratic(1), None, (FALLS,), "decrease"),
        ("sin(x1)", SQUARE, None, (FALLS,), "decrease"),
        ("-x1", SQUARE, Band(0, 2), (FALLS,), "decrease"),
    ],
)
def test_squares_speak_only_of_their_own_polynomials(formula, lyapunov, band, grams, result):
    claim = RegionClaim(band, lyapunov, 0.5, 1, 0, [(-2, 2)])
    squares = Squares(Surrogate(None, 0.125, 0), grams)
    assert outcome(claim, known(formula), RegionEvidence(".", even_tree(4), "", squares)) == result
