"""Each rounding term by itself. The middle and the radius must hold the truth, with no help from
the slack in `upper`, and even if NumPy errs by as much as is assumed."""

import math
import operator
from fractions import Fraction

import numpy as np
import pytest
from flint import arb

from benchmarks.oracle import mp, precise
from gpverify.arithmetic import ArbBall, Boxes, FloatBall, Monomials, float_ball, taylor
from gpverify.errors import InputError

rational = np.frompyfunc(Fraction, 1, 1)
RANDOM = np.random.default_rng(0)
POINTS = RANDOM.uniform(0.1, 3, (2, 400))
HALF_ULP = Fraction(1, 2**53)


@pytest.fixture(autouse=True)
def active():
    with FloatBall.active():
        yield


def assert_holds(ball, truth):
    exact = precise if isinstance(np.ravel(truth)[0], mp.mpf) else rational
    assert np.all(abs(exact(ball.middle) - truth) <= exact(ball.radius))


def ends(middle, share):
    """A ball, and its two ends."""
    radius = middle * share
    return FloatBall(middle, radius), [rational(middle) + s * rational(radius) for s in (-1, 1)]


def in_digits(values):
    return np.array([mp.mpf(each.numerator) / each.denominator for each in values])


@pytest.mark.parametrize("share", [1e-30, 1e-9, 0.3, 1e20])
@pytest.mark.parametrize("operation", [operator.add, operator.mul])
def test_arithmetic(operation, share):
    (first, firsts), (second, seconds) = (ends(each, share) for each in POINTS)
    for one, other in zip(firsts, seconds, strict=True):
        assert_holds(operation(first, second), operation(one, other))
        assert_holds(operation(POINTS[1], first), operation(one, rational(POINTS[1])))
    assert_holds(POINTS[1] - first, rational(POINTS[1]) - firsts[0])


@pytest.mark.parametrize("share", [1e-30, 1e-9, 0.3, 1e20])
def test_ends_are_rounded_outward(share):
    ball, (low, high) = ends(POINTS[0], share)
    assert np.all((rational(ball.lower()) <= low) & (high <= rational(ball.upper())))
    assert np.all(high <= rational(ball.magnitude()))
    assert_holds(ball.widened(POINTS[1]), high + rational(POINTS[1]))


@pytest.mark.parametrize("share", [1e-30, 1e-9, 0.3])
def test_roots_and_reciprocals(share):
    ball, both = ends(POINTS[0], share)
    for end in both:
        assert_holds(ball.reciprocal(), 1 / end)
        assert_holds(ball.sqrt(), np.array(list(map(mp.sqrt, in_digits(end)))))
    assert FloatBall.exact(-1.0).sqrt().upper() < 1e-100


class Sloppy:
    """NumPy, with one function that is as wrong as it may be."""

    def __init__(self, name, sign):
        self.name, self.sign = name, sign

    def __getattr__(self, name):
        return self.erring if name == self.name else getattr(np, name)

    def erring(self, values):
        truths = [getattr(mp, self.name.replace("arc", "a"))(each) for each in precise(values)]
        nearest = np.array(truths, dtype=float)
        return nearest + self.sign * (float_ball.LIBRARY_ULPS - 1) * np.spacing(nearest)


@pytest.mark.parametrize("sign", [-1, 1])
@pytest.mark.parametrize("share", [1e-30, 1e-9, 1e-7])
@pytest.mark.parametrize("name", ["exp", "log", "log1p", "arctan", "tanh", "sin", "cos"])
def test_a_library_that_errs_as_far_as_assumed(monkeypatch, name, share, sign):
    monkeypatch.setattr(float_ball, "np", Sloppy(name, sign))
    middles = POINTS[0, :60] * (1e40 if name == "log" else 1)
    ball, both = ends(middles, share)
    for end in both:
        truth = list(map(getattr(mp, name.replace("arc", "a")), in_digits(end)))
        assert_holds(getattr(ball, name)(), np.array(truth))


@pytest.mark.parametrize("ulps", [1, 4])
@pytest.mark.parametrize("share", [0, 1e-20, 1])
def test_ends_that_are_off_are_covered(monkeypatch, ulps, share):
    monkeypatch.setattr(float_ball, "_SLACK", 1.0)
    for sign in (1, -1):
        far = sign * POINTS[0]
        near = far * share + (share == 1) * np.spacing(far)
        ball = FloatBall._between(np.minimum(near, far), np.maximum(near, far), ulps)
        for end in (near, far):
            for side in (-1, 1):
                assert_holds(ball, rational(end) * (1 + side * ulps * 2 * HALF_ULP))


def test_waves_are_tight_when_narrow_and_unknown_when_their_angle_is():
    assert FloatBall.exact(1.0).sin().radius < 1e-14
    for ball in (FloatBall(np.array(np.inf), np.array(3.0)), FloatBall.exact(0.0).widened(np.inf)):
        assert not np.isfinite(ball.sin().upper())
    with ArbBall.active():
        unknown = ArbBall([arb(0, math.inf)])
        assert np.isnan([unknown.sin().upper(), unknown.cos().upper()]).all()
        assert np.isnan((ArbBall.exact(-1e300) * 1e300).upper())


def test_pi():
    assert_holds(FloatBall.pi(), np.array(+mp.pi))


@pytest.mark.parametrize("terms", [2, 200, 300, 64_000])
def test_sums_allow_for_the_worst_order(terms):
    """No order is prescribed, so a term may be rounded once for each that follows in its sum."""
    row, blocks = FloatBall.exact(np.ones((1, terms))), math.ceil(terms / 64)
    in_blocks = terms if terms <= 256 else 64 + blocks - 1
    for total, roundings in [
        (row.sum(1), terms - 1),
        (row[0].inner(row[0]), terms),
        (row @ np.ones((terms, 1)), in_blocks),
        (np.ones((1, terms)) @ row.transpose(), in_blocks),
        (row @ np.ones(terms), 1 + math.ceil(math.log2(terms))),
    ]:
        assert total.middle.item() == terms
        assert total.radius.item() >= roundings * HALF_ULP * terms


def test_a_sum_that_the_slack_does_not_cover_is_refused():
    zeros = np.broadcast_to(0.0, 2**26 + 1)
    with pytest.raises(InputError, match="past the limit"):
        FloatBall(zeros, zeros).inner(FloatBall(zeros, zeros))


@pytest.mark.parametrize("share", [1e-30, 1e-9])
def test_high_powers(share):
    basis, (ball, both) = Monomials.up_to(1, 60), ends(POINTS[:1, :60], share)
    found = ball.monomials(basis)
    for end in both:
        assert_holds(found, end ** basis.exponents.astype(object))
    assert np.all(found.radius < 1e-6 * found.middle)
    # Both sides of (|m| + r)^a - |m|^a are rounded once for each factor.
    assert np.all(found.radius[-1] >= (60 * (share + 2.0**-50) + 60 * 2.0**-52) * found.middle[-1])


@pytest.mark.parametrize("arithmetic", [FloatBall, ArbBall])
@pytest.mark.parametrize(
    ("values", "exponent"), [([1e150, 1e-110], (2, 3)), ([1e-110, 1e-110], (2, 1))]
)
def test_a_power_that_underflows_on_the_way(arithmetic, values, exponent):
    basis = Monomials([(0, 0), (0, 1), (0, 2), (0, 3), (1, 3), (2, 3), (1, 1), (2, 1)])
    truth = math.prod(map(pow, map(Fraction, values), exponent))
    ball, place = arithmetic.exact(np.c_[values]), basis.position[exponent]
    assert not ball.monomials(basis)[place].upper().item() < truth
    sizes = 1e300 * np.eye(len(basis))[place]
    assert not ball.majorant(basis, sizes).item() < Fraction(1e300) * truth


@pytest.mark.parametrize("size", [1, 1e-300])
def test_a_majorant_is_rounded_up(size):
    basis, sizes = Monomials.up_to(1, 3), size * np.array([1.0, 0.01, 0.01, 0.01])
    for points in POINTS[:1] * 1e-30, POINTS[:1]:
        for weights in sizes, sizes * [0, 1, 0, 0]:
            truth = rational(weights) @ rational(points) ** basis.exponents.astype(object)
            assert np.all(rational(FloatBall.exact(points).majorant(basis, weights)) >= truth)


def test_conversions_keep_the_truth():
    ball = FloatBall.between(POINTS[0], POINTS.sum(0))
    assert_holds(ball, rational(POINTS[0]))
    assert_holds(ball, rational(POINTS.sum(0)))
    assert np.all(ball.radius < 0.501 * POINTS[1])
    with ArbBall.active():
        third = FloatBall.enclosing(ArbBall.exact(1.0) / 3.0)
    assert_holds(third, np.array(Fraction(1, 3)))
    assert third.radius < 1e-16


def test_a_centre_and_its_radii_cover_the_box():
    low = np.c_[np.r_[-POINTS[0] * 1e-20, -POINTS[0], POINTS[0]]]
    boxes = Boxes(
        low, np.c_[np.r_[POINTS[1], POINTS[1] * 1e-20, POINTS[0] + 3 * np.spacing(POINTS[0])]]
    )
    centres, radii = rational(boxes.centres), rational(boxes.radii)
    assert np.all((centres - radii <= rational(low)) & (rational(boxes.high) <= centres + radii))
    assert np.all(boxes.radii < 0.7 * (boxes.high - low))


def test_the_shares_of_a_mixed_term_are_rounded_up():
    _, shares = taylor._parabola_tables(2, 7)
    assert all(total == 0 or total >= 1 for total in rational(shares).sum(0))


class Term:
    """Counts the roundings that the worst term of a sum has met."""

    def __init__(self, roundings=0):
        self.roundings = roundings

    def __mul__(self, other):
        return Term(1)

    def __add__(self, other):
        return Term(1 + max(self.roundings, other.roundings))


@pytest.mark.parametrize("terms", [3, 200, 3000])
@pytest.mark.parametrize("columns", [(), (2,)])
def test_no_term_of_a_product_is_rounded_more_often_than_is_allowed_for(terms, columns):
    left, right = np.full((1, terms), Term()), np.full((terms, *columns), Term())
    product = float_ball._blocked_matmul(left, right)
    assert product.shape == (1, *columns)
    assert product.flat[0].roundings <= float_ball._blocked_depth(terms)


@pytest.mark.parametrize("name", ["arctan", "tanh"])
def test_a_bounded_function_of_an_unbounded_ball_is_unknown(name):
    assert np.isnan(ArbBall([arb(0, math.inf)]).increasing(name).upper()).all()


def test_truncation_moves_the_higher_terms_into_the_remainder():
    line = taylor.TaylorModel.coordinates(Boxes(-np.ones((1, 1)), np.ones((1, 1))), FloatBall, 3)
    cut = (line * line * line).truncated(2)
    assert cut.degree == 2
    assert cut.constant.upper() >= 1
