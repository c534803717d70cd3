"""Feedback linearisation with a learned model: tubes, triggers and the time between events.

The filtered error r = (p + a)^(n-1) e obeys r' = -k r + D, where D is all that the law does not
cancel. A trigger keeps |D| <= k max(margin |r|, band) + slack. Simulations here have fixed seeds.
"""

import itertools
import math

import mpmath as mp
import numpy as np
import pytest
import sympy as sp
from scipy.integrate import solve_ivp
from scipy.linalg import expm
from scipy.optimize import brentq

p, t, x = sp.symbols("p t x", real=True)
a, k, margin = sp.symbols("a k margin", positive=True)


def correlations(first, second):
    return np.exp(-(np.subtract.outer(first, second) ** 2) / 2)


def cascade(order, pole, gain, share):
    """For v_j = a^(n-1-j) (p + a)^j e, and a last state for the part of D that dies away."""
    matrix = sp.zeros(order + 1)
    for j in range(order - 1):
        matrix[j, j], matrix[j, j + 1] = -pole, pole
    matrix[order - 1, order - 1], matrix[order - 1, order] = -gain, gain * share
    matrix[order, order] = -(1 - share) * gain
    return matrix


def level(gain, share, band, slack):
    return max(band + slack / gain, slack / (gain * (1 - share)))


def path(rate, start, duration):
    """The times and the values of one state."""
    times = np.linspace(0, duration, 400)
    flow = solve_ivp(rate, (0, duration), [start], t_eval=times, rtol=1e-10, atol=1e-12)
    return times, flow.y[0]


def held_errors(gain, period, push, steps):
    """Of e' = u + push, where u = -gain e is held, at the samples."""
    errors = [0.0]
    for _ in range(steps):
        errors.append(errors[-1] + period * (push - gain * errors[-1]))
    return np.array(errors)


@pytest.mark.parametrize("order", [1, 2, 3, 4])
def test_the_error_is_a_cascade_of_lags(order):
    """With D = k margin v_n, and with p for the derivative."""
    lags = [a ** (order - 1 - j) * (p + a) ** j for j in range(order)]
    fading = (p + a) ** (order - 1) * (p + k) / (k * margin)
    states = sp.Matrix([*lags, fading])
    residual = (p * states - cascade(order, a, k, margin) * states)[:order, 0]
    assert residual.expand().is_zero_matrix


@pytest.mark.parametrize(("pole", "gain", "share"), [(1, 1, 0), (0.2, 7, 0.5), (9, 0.3, 0.9)])
def test_no_lag_outgrows_those_that_feed_it(pole, gain, share):
    """So the later states bound the curvature between two times, and the area after the last."""
    matrix = np.array(cascade(3, pole, gain, share), float)
    for time in np.geomspace(0.01, 30, 12):
        flow = expm(matrix * time)
        assert flow.min() > -1e-14
        assert flow.sum(1).max() < 1 + 1e-14
    areas = -np.linalg.solve(matrix[:3, :3], np.ones(3))
    assert areas.max() == pytest.approx(2 / pole + 1 / gain)


def test_a_constant_error_ends_outside_the_published_radius():
    """Against Theorem 5.2 and the radius in Corollary 5.5, for n = 2 and |D| = 1."""
    final = sp.limit(p / ((p + a) * (p + k) * p), p, 0)
    published = 1 / (k * sp.sqrt(1 + a**2))
    assert sp.expand((final / published) ** 2 - 1).is_positive
    assert sp.limit(final / published, a, 0) == sp.oo


def test_the_area_of_the_impulse_response_is_the_exact_gain():
    """For k = a = 1. The worst D takes the sign of the response, read backwards."""
    response = t * sp.exp(-t)
    slope = response.diff(t)
    assert sp.simplify(response.diff(t, 2) + 2 * slope + response) == 0
    assert (response.subs(t, 0), slope.subs(t, 0)) == (0, 1)
    assert sp.integrate(response, (t, 0, sp.oo)) == 1
    area = sp.integrate(slope, (t, 0, 1)) - sp.integrate(slope, (t, 1, sp.oo))
    driven = np.array([[0, 1, 0], [-1, -2, 1], [0, 0, 0]])
    assert (expm(driven) @ [-1, 0, 1])[1] == pytest.approx(float(area))


@pytest.mark.parametrize(
    ("share", "band", "slack"), [(0, 0.1, 0.2), (0.5, 0.3, 0.1), (0.5, 0.01, 0.4), (0.9, 0.2, 0)]
)
def test_the_filtered_error_stays_below_a_falling_curve(share, band, slack):
    """The worst D leads to the level itself, so no lower one would do."""
    gain, start = 3, 2
    floor = level(gain, share, band, slack)
    times, values = path(
        lambda _, r: gain * (np.maximum(share * abs(r), band) - r) + slack, start, 30
    )
    curve = floor + (start - floor) * np.exp(-(1 - share) * gain * times)
    assert (values <= curve + 1e-8).all()
    assert values[-1] == pytest.approx(floor)
    allowed = gain * np.maximum(share * curve, band) + slack
    assert (allowed <= gain * (floor + share * (curve - floor)) + 1e-12).all()


@pytest.mark.parametrize(("share", "band"), [(0, 0.1), (0.5, 0.3), (0.5, 0.01), (0.9, 0.2)])
def test_a_slack_that_drops_leaves_a_surplus_that_dies_away(share, band):
    """Add w' = -(1 - margin) k w + d, with d only until T, to the curve for the later slack.

    As max(margin (c + w), band) <= max(margin c, band) + margin w, |r| stays below that sum, and
    D exceeds its bound for the later slack by at most k margin w + d. So w is the cascade's v_n.
    """
    gain, first, later, since = 3, 0.9, 0.1, 4
    rate, floor = (1 - share) * gain, level(gain, share, band, later)

    def worst(slack, start):
        return path(
            lambda _, r: gain * (np.maximum(share * abs(r), band) - r) + slack, start, since
        )

    times, values = worst(later, worst(first, 2)[1][-1])
    curve = floor + (2 - floor) * np.exp(-rate * (since + times))
    assert (values <= curve + (first - later) / rate * np.exp(-rate * times) + 1e-8).all()
    assert (values > curve + 0.4 * (first - later) / rate * np.exp(-rate * times)).any()


@pytest.mark.parametrize("order", [1, 2, 3, 4])
def test_a_surplus_fills_every_lag_to_the_same_height(order):
    """d drives both r and v_n. No response is negative, so from rest no state passes it."""
    surplus = sp.Symbol("surplus", positive=True)
    heights = sp.ones(order + 1, 1) * surplus / (k * (1 - margin))
    pushes = sp.Matrix([0] * (order - 1) + [surplus] * 2)
    assert sp.simplify(cascade(order, a, k, margin) * heights + pushes).is_zero_matrix


def test_an_adapted_gain_leaves_no_more_than_the_dead_band_allows():
    """The extra feedback is clipped to the bound w. Outside the band, w less that is below k b."""
    gain, band = 2, 0.1
    width, filtered = np.meshgrid(np.linspace(0, 5, 101), np.linspace(0, 3, 301))
    left = width - np.minimum(np.maximum(width / band - gain, 0) * filtered, width)
    assert left[filtered >= band].max() == pytest.approx(gain * band)
    assert left[filtered < band].max() > 10 * gain * band


@pytest.mark.parametrize("product", [0.01, 0.2, 0.45])
def test_a_slack_that_covers_one_period_bounds_a_held_loop(product):
    """For n = 1 and k = 1, the speed is at most 2 slack, so slack > 1 + 2 k T slack must hold."""
    slack, random = 1 / (1 - 2 * product), np.random.default_rng(0)
    for pushes in [np.ones(900), *random.choice([-1.0, 1.0], (10, 900))]:
        error, held = 0.0, 0.0
        for step, push in enumerate(pushes):
            held = error if step % 3 == 0 else held
            error += product / 3 * (push - held)
            assert max(abs(push + error - held), abs(error)) <= slack


def test_a_gain_that_is_stable_on_paper_diverges_when_held():
    """The published bound, 1 / gain, falls with the gain. Here the period is a millisecond."""
    assert abs(held_errors(400, 1e-3, 1, 60)).max() == pytest.approx(1 / 400)
    assert abs(held_errors(3000, 1e-3, 1, 60)).max() > 1e10


def test_the_published_time_between_events_has_no_real_constant():
    """Against Theorem 5.3, whose c_1 is the root of this, with a for beta times a slope."""
    assert sp.factor(4 * a * k - (a + k) ** 2) == -((a - k) ** 2)


def test_without_a_dead_band_events_come_arbitrarily_fast():
    """Against Theorem 5.3. With f = 0 and n = k = 1, sigma grows as the reference sin t moves."""

    def first_event(start, band):
        def excess(time):
            filtered = start * math.exp(-time)
            moved = math.sin(time) + filtered - start
            return 7 * math.sqrt(-math.expm1(-(moved**2))) - max(filtered, band)

        return brentq(excess, 0, 0.5, xtol=1e-15)

    for start in (1e-2, 1e-4, 1e-6):
        assert first_event(start, 0) == pytest.approx(start / 7, rel=0.02)
        assert 1 <= first_event(start, 0.05) / (0.05 / (7 * (1 + start))) < 1.03


def test_a_dead_band_on_the_error_itself_does_not_quiet_the_trigger():
    """Against Corollary 5.5, for k = a = 1. A noisy reading leaves sigma > 0, and r can be 0."""
    noise = sp.Symbol("noise", positive=True)
    left = sp.factor(1 - 1 / (1 + noise**2))
    error = x * sp.exp(-t)
    filtered = error + error.diff(t)
    assert (left - filtered**2).is_positive
    assert sp.limit((error**2 + error.diff(t) ** 2).subs(t, 0), x, sp.oo) == sp.oo


def test_without_a_margin_the_error_can_near_the_trigger_for_ever():
    """Against Corollary 5.4, for n = k = 1. The reading at the start, 2, is zero."""
    drift = (2 - x) * sp.exp(-((x - 1) ** 2) / 2)
    assert drift.subs(x, 2) == 0
    assert (drift - x).subs(x, 1) == 0
    f = sp.lambdify(x, drift)
    states = path(lambda _, state: f(state) - state, 2, 8)[1]
    assert states[-1] == pytest.approx(1, abs=1e-5)
    assert (abs(f(states)) < states).all()
    assert (abs(f(states)) > 0.99 * states).any()  # a margin would have fired


def test_any_weights_give_an_error_bound_that_some_plant_attains():
    """|f(x) - w'y| <= B |k_x - sum_i w_i k_i| + e |w|_1, whichever rows were kept."""
    random, norm, noise = np.random.default_rng(1), 3, 0.1
    sites, weights = random.uniform(-3, 3, 6), random.normal(size=5)
    gram, residual = correlations(sites, sites), np.r_[1, -weights]
    bound = norm * math.sqrt(residual @ gram @ residual) + noise * abs(weights).sum()

    def error(coefficients, noises):
        values = gram @ coefficients * norm / math.sqrt(coefficients @ gram @ coefficients)
        return abs(values[0] - weights @ (values[1:] + noises))

    assert error(residual, -noise * np.sign(weights)) == pytest.approx(bound)
    for _ in range(300):
        assert error(random.normal(size=6), random.choice([-noise, noise], 5)) < bound


@pytest.mark.parametrize(
    "profile",
    [
        sp.exp(-(x**2) / 2),
        (1 + x**2 / 4) ** -2,
        (1 + sp.sqrt(3) * x) * sp.exp(-sp.sqrt(3) * x),
        (1 + sp.sqrt(5) * x + 5 * x**2 / 3) * sp.exp(-sp.sqrt(5) * x),
    ],
)
def test_the_newest_row_bounds_the_error_by_the_distance_moved(profile):
    """|k_x - k_x'|^2 is at most the curvature at zero times r^2. That gives the dwell time."""
    curvature = -profile.diff(x, 2).subs(x, 0)
    share = sp.lambdify(x, 2 * (1 - profile) / (curvature * x**2), "mpmath")
    with mp.workdps(40):
        shares = [share(mp.mpf(distance)) for distance in np.geomspace(1e-6, 50, 60)]
    assert 0.9999 < max(shares) < 1


@pytest.mark.parametrize("count", [1, 10**3, 10**7])
def test_a_union_bounds_a_stated_number_of_readings_but_not_all(count):
    delta = mp.mpf("0.01")
    chance = mp.erfc(mp.sqrt(mp.log(2 * count / delta)))  # beyond sqrt(2 ln(2 M / delta))
    assert count * chance < delta
    assert (1 - chance) ** (10**5 * count) < 1e-20


def test_an_approximate_inverse_bounds_the_input():
    """G u = v gives |u| <= |Y| |v| + |I - Y G| |u|, for any Y."""
    random, ratios = np.random.default_rng(2), []
    for _ in range(50):
        matrix, sizes = np.eye(3) + random.uniform(-0.2, 0.2, (3, 3)), random.uniform(0.5, 2, 3)
        guess = np.linalg.inv(matrix) + random.uniform(-0.05, 0.05, (3, 3))
        first, defect = abs(guess) @ sizes, abs(np.eye(3) - guess @ matrix).sum(1)
        bound = first + defect * first.max() / (1 - defect.max())
        for signs in itertools.product([-1, 1], repeat=3):
            ratios.append((abs(np.linalg.solve(matrix, signs * sizes)) / bound).max())
    assert 0.9 < max(ratios) <= 1


@pytest.mark.parametrize("gain", [1, 100, 10**4])
def test_no_gain_bounds_every_start_when_g_fades(gain):
    """Against Theorem 5.1, with f = 1, g = exp(-x^2), and the estimates 0 and 1."""
    rate = 1 - gain * x * sp.exp(-(x**2))
    beyond = sp.Symbol("beyond", nonnegative=True)
    assert sp.expand(sp.simplify(rate.diff(x) * sp.exp(x**2)).subs(x, 4 + beyond)).is_positive
    assert rate.subs(x, 4) > 0.99  # and it only rises from there on


def test_positive_readings_and_a_positive_prior_can_give_a_negative_estimate_of_g():
    """So the estimate's sign is proved for each model, over its tube."""
    sites, readings, prior = np.array([0, 0.2]), np.array([1.5, 0.5]), 2
    weights = np.linalg.solve(correlations(sites, sites), readings - prior)
    assert prior + correlations(1.01, sites) @ weights == pytest.approx(-1.69, abs=0.005)


@pytest.mark.parametrize(("degree", "is_at_an_end"), [(1, True), (2, False)])
def test_sigma_is_largest_at_an_end_of_the_inputs_if_the_model_is_affine(degree, is_at_an_end):
    """At one state, with readings at both ends of the inputs."""
    features = np.vander(np.linspace(-1, 1, 41), degree + 1)
    rows = features[[0, -1]]
    posterior = np.linalg.inv(np.eye(degree + 1) + rows.T @ rows / 0.01)
    variances = ((features @ posterior) * features).sum(1)
    assert (variances.argmax() in (0, 40)) == is_at_an_end
