"""Stabilised motions, and what a model's own noise does to them.

An exact row at the origin leaves a squared-exponential output a variance of at most
s (1 - exp(-|x|^2 / l^2)). Summed over the outputs, that is g(|x|^2) = S (1 - exp(-|x|^2 / l^2)).
Lambert's radius is the root of g's largest fixed point. Simulations here have fixed seeds.
"""

import mpmath as mp
import numpy as np
import pytest
import sympy as sp


def squared_radius(total, length=1):
    ratio = mp.mpf(total) / length**2
    return float(length**2 * (ratio + mp.lambertw(-ratio * mp.exp(-ratio))))


def correlations(first, second):
    return np.exp(-((first[:, None] - second) ** 2).sum(-1) / 2)


def variance(points, rows):
    """For a unit prior variance, a unit lengthscale and exact rows."""
    points, rows = np.atleast_2d(points), np.atleast_2d(rows)
    cross = correlations(rows, points)
    explained = (cross * np.linalg.solve(correlations(rows, rows), cross)).sum(0)
    return np.maximum(1 - explained, 0)


def normal_mean(polynomial, noise):
    """Over a standard normal `noise`."""
    terms = sp.Poly(polynomial, noise).terms()
    return sum(factor * sp.factorial2(power - 1) for (power,), factor in terms if power % 2 == 0)


def nearest_within(points, weights, levels):
    """The nearest points y with sum_j weights_j y_j^2 <= level, or the origin if there are none."""
    low, high = np.full(len(points), -40.0), np.full(len(points), 40.0)
    for _ in range(40):
        middle = (low + high) / 2
        fits = (points / (1 + np.exp(middle)[:, None] * weights)) ** 2 @ weights <= levels
        low, high = np.where(fits, low, middle), np.where(fits, middle, high)
    return points / (1 + np.exp(high)[:, None] * weights) * (levels > 0)[:, None]


def test_a_strict_decrease_does_not_imply_convergence():
    """Against Theorem 3.1, with V = x^2. A margin V+ <= (1 - decay) V rules this run out."""
    step = sp.Symbol("step", nonnegative=True)
    state = 1 + 2**-step
    values = state**2, state.subs(step, step + 1) ** 2
    assert sp.expand(values[0] - values[1]).is_positive
    assert sp.limit(state, step, sp.oo) == 1
    assert sp.limit(values[1] / values[0], step, sp.oo) == 1


def test_a_strict_decrease_has_no_least_correction_but_a_margin_has():
    """For V = x^2 and the mean 2 x, at x = 1. The published starting point, u = 0, is not in it."""
    u = sp.Symbol("u", real=True)
    assert sp.solveset((2 + u) ** 2 < 1, u, sp.S.Reals) == sp.Interval.open(-3, -1)
    with_margin = sp.solveset((2 + u) ** 2 <= sp.Rational(1, 4), u, sp.S.Reals)
    assert with_margin == sp.Interval(sp.Rational(-5, 2), sp.Rational(-3, 2))


def test_the_mean_of_a_polynomial_under_noise_is_a_finite_heat_series():
    x, std, w = sp.symbols("x std w")
    value = sp.Poly(sp.symbols("a:7"), x).as_expr()
    series = sum((std**2 / 2) ** k / sp.factorial(k) * value.diff(x, 2 * k) for k in range(4))
    assert sp.expand(normal_mean(value.subs(x, x + std * w), w) - series) == 0


def test_a_drift_condition_bounds_the_mean_at_every_step():
    """The bound level + (1 - decay)^k (V0 - level) solves the recursion with equality."""
    start, decay, offset, step = sp.symbols("start decay offset step", positive=True)
    bound = offset / decay + (1 - decay) ** step * (start - offset / decay)
    assert sp.simplify(bound.subs(step, step + 1) - (1 - decay) * bound - offset) == 0
    assert sp.simplify(bound.subs(step, 0) - start) == 0


def test_the_exit_chance_needs_the_offset_of_every_step():
    """V jumps from 0 to the level with the chance offset / level, and falls back at once.

    That has E V+ <= offset. The bound (V0 + offset T) / level is sharp as the offset vanishes.
    """
    chance = sp.Symbol("chance", positive=True)
    for steps in (2, 7):
        leaves = 1 - (1 - chance) ** steps
        assert sp.minimum(steps * chance - leaves, chance, sp.Interval(0, 1)) == 0
        assert sp.limit(leaves / chance, chance, 0) == steps


def test_an_exact_row_leaves_a_concave_envelope_with_a_closed_form_tangent():
    """So the line share m + S - share l^2 (1 + ln(S / (share l^2))) lies above g."""
    total, length, squared, share = sp.symbols("total length squared share", positive=True)
    envelope = total - (total * sp.exp(-squared / (2 * length**2))) ** 2 / total
    assert envelope.diff(squared, 2).is_negative
    assert envelope.diff(squared).subs(squared, 0) == total / length**2
    (touch,) = sp.solve(envelope.diff(squared) - share, squared)
    reach = share * length**2
    excess = total - reach * (1 + sp.log(total / reach))
    assert sp.simplify((envelope - share * squared).subs(squared, touch) - excess) == 0


@pytest.mark.parametrize(("total", "length"), [(2, 1), (1.1, 1), (50, 3), (0.5, 1)])
def test_lamberts_radius_is_where_the_envelope_settles(total, length):
    """With the mean cancelled, Jensen's inequality gives E |x+|^2 <= g(E |x|^2)."""
    squared = float(total)
    for _ in range(1000):
        squared = -total * np.expm1(-squared / length**2)
    assert squared == pytest.approx(squared_radius(total, length), abs=1e-12)


def test_lamberts_ball_bounds_the_mean_square_but_holds_no_trajectory():
    """Against Theorem 3.2: two outputs of unit variance and lengthscale, the mean cancelled.

    From anywhere with |x| >= 1, the next state lies outside the ball with a chance above 1/4.
    """
    ball, random = squared_radius(2), np.random.default_rng(0)
    assert np.exp(-ball / (2 * variance([1.0, 0.0], [0.0, 0.0]).item())) > 0.25
    squares, late = np.ones(2000), []
    for step in range(3000):
        squares = -np.expm1(-squares) * random.chisquare(2, len(squares))
        if step >= 2000:
            late.append(squares)
    outside = np.array(late) > ball
    assert np.mean(late) < ball
    assert [half.mean() for half in np.split(outside, 2)] == pytest.approx([0.05] * 2, abs=0.005)
    assert outside.any(0).mean() > 0.99


def test_a_contracting_envelope_is_not_enough_for_another_v():
    """Against Theorem 3.2: S = 2/3 < l^2 and V = x1^2 + 100 x2^2, with (0, 3) mapped to (300, 0).

    The least correction moves V into x1, where |x| is large, and the noise puts it back into x2.
    """
    weights, rows = np.array([1.0, 100.0]), np.array([[0.0, 0.0], [0.0, 3.0]])
    fitted = np.linalg.solve(correlations(rows, rows), [[0.0, 0.0], [300.0, 0.0]])

    def final_distance(follows_mean):
        random = np.random.default_rng(0)
        states = random.normal(size=(200, 2)) * 1e-3
        for _ in range(150):
            variances = variance(states, rows) / 3
            room = 0.98 * states**2 @ weights - variances * weights.sum()
            means = nearest_within(correlations(states, rows) @ fitted, weights, room)
            noise = np.sqrt(variances)[:, None] * random.normal(size=states.shape)
            states = means * follows_mean + noise
        return np.median(np.linalg.norm(states, axis=1))

    assert final_distance(follows_mean=True) > 0.3
    assert final_distance(follows_mean=False) < 1e-6


def test_lamberts_radius_does_not_hold_for_the_least_correction():
    """With the mean 2 x, V = |x|^2 and a decay of 0.02, E |x|^2 settles near 2.7, not below 1.6."""
    random, states, late = np.random.default_rng(0), np.ones((2000, 2)), []
    for step in range(1500):
        squares = (states**2).sum(1, keepdims=True)
        variances = -np.expm1(-squares)
        kept = np.sqrt(np.maximum(0.98 - 2 * variances / squares, 0))
        states = kept * states + np.sqrt(variances) * random.normal(size=states.shape)
        if step >= 1000:
            late.append(squares.mean())
    assert np.mean(late) == pytest.approx(2.7, abs=0.2)
    assert squared_radius(2) == pytest.approx(1.594, abs=1e-3)


def test_the_splits_that_bound_the_noise_near_an_exact_row():
    """(a + b)^2 <= (1 + t) a^2 + (1 + 1/t) b^2, and (sum_i b_i)^2 <= n sum_i b_i^2."""
    a, b, c, t = sp.symbols("a b c t", positive=True)
    gap = (1 + t) * a**2 + (1 + 1 / t) * b**2 - (a + b) ** 2
    assert sp.expand(gap - (t * a - b) ** 2 / t) == 0
    gap = 3 * (a**2 + b**2 + c**2) - (a + b + c) ** 2
    assert sp.expand(gap - (a - b) ** 2 - (b - c) ** 2 - (a - c) ** 2) == 0


def test_a_row_tells_nothing_in_the_directions_orthogonal_to_it():
    """Given f(0), f(x) and f(a) have the covariance k(x, 0) k(0, a) (exp(x'a) - 1)."""
    x, a = sp.Matrix(sp.symbols("x:3")), sp.Matrix(sp.symbols("a:3"))

    def kernel(gap):
        return sp.exp(-gap.dot(gap) / 2)

    ratio = kernel(x - a) / (kernel(x) * kernel(a))
    assert sp.simplify(ratio - sp.exp(x.dot(a))) == 0


def test_a_squared_radius_used_as_a_radius_makes_the_count_depend_on_the_units():
    """Against Theorem 3.3: (1 + 2 radius / r)^n + 1 points, where r is really a squared length.

    For any r above 1e-4 l^2, that asks for at most three points in four dimensions when l = 1e6.
    Three points leave a normal coordinate z, with z+ about 3 z w near zero, and ln |z| then grows.
    """

    def count(length):
        radius = np.sqrt(squared_radius(4 * (3 * length) ** 2, length))
        return (1 + 2 * radius / (1e-4 * length**2)) ** 4 + 1

    assert count(1e6) < 3
    assert count(1) > 1e16
    rows = np.vstack([np.zeros(4), 0.3 * np.eye(4)[:3]])
    assert variance([0.1, -0.2, 0.3, 0.05], rows).item() >= -np.expm1(-(0.05**2))
    mean_log = mp.quad(lambda w: 2 * mp.log(w) * mp.npdf(w), [0, 1, mp.inf])
    assert float(mp.log(3) + mean_log) == pytest.approx(0.463, abs=1e-3)


def test_one_further_row_does_not_settle_a_ball_in_two_dimensions():
    """Against Theorem 3.3: at |x| = 0.2 the sum must be below 0.04. The worst case is sideways."""
    points, rows = [[0.2, 0.0], [-0.2, 0.0], [0.0, 0.2]], [[0.0, 0.0], [0.3, 0.0]]
    assert 2 * variance(points, rows) == pytest.approx([0.0004, 0.0092, 0.0784], abs=5e-5)
    assert (2 * variance(points, [*rows, [0.0, 0.3]]) < 0.04).all()


def test_the_core_radius_follows_from_the_second_derivative_of_the_kernel():
    """Rows at 0 and h_i e_i leave sigma <= |second derivative| |x| (|x| + |h|) / 2."""
    total, length, gap = sp.symbols("total length gap", positive=True)
    bend = (total * sp.exp(-(gap**2) / (2 * length**2))).diff(gap, 4).subs(gap, 0)
    (core,) = sp.solve(bend * ((gap + gap) / 2) ** 2 - 1, gap)
    assert sp.simplify(core**2 - length**4 / (3 * total)) == 0


@pytest.mark.parametrize("states", [1, 2, 3])
def test_a_row_on_each_axis_settles_the_core(states):
    total, random = 4.0, np.random.default_rng(states)
    core = np.sqrt(1 / (3 * total))
    rows = np.vstack([np.zeros(states), np.eye(states) * core / np.sqrt(states)])
    ways, sizes = random.normal(size=(2000, states)), random.uniform(0.01, 1, 2000) * core
    points = ways * (sizes / np.linalg.norm(ways, axis=1))[:, None]
    sums = total * variance(points, rows)
    assert (sums <= 3 * total * (sizes * (sizes + core) / 2) ** 2).all()
    assert 1 / 3 < (sums / sizes**2).max() < 1
