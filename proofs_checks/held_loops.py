"""Why the rules for sampled and held feedback give regions of attraction, and safe filters.

From a sample x0, the input is constant. While dx/dt is within `gap` of a guess a + b s, the state
is within s * gap of x0 + a s + b s^2 / 2. If the motion on that tube is strictly within the gap of
the guess, there is no first time at which it is not. If dV/dt < 0 on the tube wherever
inner <= V <= outer, then V crosses neither level upwards, however the samples fall.

The filter bounds dV/dt by a constant over the period. The next sample may come early, so V must be
below the level at every time within the period, and not only at its end.

The last tests are counterexamples to the published laws that follow the model's uncertainty, and
the statements that take their place.
"""

import itertools

import numpy as np
import sympy as sp
from scipy.integrate import quad, solve_ivp
from scipy.linalg import solve_continuous_lyapunov

x, y, a, b, start = sp.symbols("x y a b x0", real=True)
s, period, gap, gain = sp.symbols("s period gap gain", positive=True)
SIGNS = list(itertools.product((-1, 1), repeat=2))


def gradient(value):
    return sp.Matrix([value.diff(x), value.diff(y)])


def std(points, data, lengthscale, noise_variance):
    """Of a squared-exponential GP with a prior variance of 1."""

    def kernel(first, second):
        return np.exp(-((first[:, None] - second) ** 2).sum(2) / (2 * lengthscale**2))

    sections = kernel(data, np.atleast_2d(points))
    weights = np.linalg.solve(kernel(data, data) + noise_variance * np.eye(len(data)), sections)
    return np.sqrt(1 - (sections * weights).sum(0))


def test_a_motion_near_the_guess_stays_in_its_tube():
    time, surplus = sp.Symbol("t", real=True), sp.Symbol("surplus", nonnegative=True)
    centre = start + a * s + b * s**2 / 2
    for sign in (-1, 1):
        path = start + sp.integrate(a + b * time + sign * (gap - surplus * time**2), (time, 0, s))
        assert sp.expand(s * gap - sign * (path - centre)).is_nonnegative


def test_a_tube_that_reproduces_its_gap_holds_the_flow():
    """dx/dt = x^2 + d from 1, with |d| <= 0.1 and the guess 1 + 2 s. It grows with x and d."""
    times = np.linspace(0, 0.1, 101)
    centre, guess = 1 + times + times**2, 1 + 2 * times

    def needed(width):
        edges = [(centre + sign * times[-1] * width) ** 2 + sign * 0.1 for sign in (-1, 1)]
        return abs(np.array(edges) - guess).max()

    def excess(width, push):
        run = solve_ivp(lambda _, state: state**2 + push, (0, 0.1), [1], t_eval=times, rtol=1e-10)
        return (abs(run.y[0] - centre) - times * width).max()

    assert needed(0.2) < 0.2
    assert max(excess(needed(0.2), push) for push in (-0.1, 0.1)) <= 0
    assert needed(0.1) > 0.1
    assert excess(0.1, 0.1) > 0


def test_a_gap_that_is_only_met_does_not_hold_the_flow():
    """dx/dt = sqrt|x| is within a gap of zero of the guess zero, on the tube x = 0."""
    escape = s**2 / 4
    assert sp.simplify(escape.diff(s) - sp.sqrt(abs(escape))) == 0
    assert escape.subs(s, 0) == 0
    assert escape.is_positive


def test_a_decrease_at_the_sample_is_not_enough():
    """dx/dt = u, with u = -gain x0 held. V falls throughout only while gain * s < 1."""
    value = (start - gain * start * s) ** 2
    rate = value.diff(s).subs({start: 1, gain: 3000})
    assert sp.solveset(rate < 0, s, sp.S.Reals) == sp.Interval.open(-sp.oo, sp.Rational(1, 3000))
    assert value.subs({start: 1, gain: 3000, s: sp.Rational(1, 1000)}) == 4


def test_round_coordinates_cover_the_level():
    """With z'L'PLz >= 0.98 |z|^2, the cube of radius 1.02 sqrt(level) holds it. Radius 1 fails."""
    matrix = sp.Matrix([[1, 2], [2, 5]])
    frame = matrix.inv().cholesky() * sp.Matrix([[sp.Rational(991, 1000), 0], [0, 1]])
    rounded = sp.simplify(frame.T * matrix * frame)
    assert (rounded - sp.Rational(98, 100) * sp.eye(2)).is_positive_definite
    assert 1 < rounded.inv()[0, 0] < 1 / sp.Rational(98, 100) < sp.Rational(102, 100) ** 2


def test_the_worst_rate_in_a_band_is_at_the_signs_of_the_gradient():
    widths = sp.Matrix(sp.symbols("w:2", positive=True))
    sizes = sp.symbols("g:2", positive=True)
    for signs in SIGNS:
        slopes = sp.Matrix(sizes).multiply_elementwise(sp.Matrix(signs))
        rates = [slopes.dot(widths.multiply_elementwise(sp.Matrix(each))) for each in SIGNS]
        assert sp.Max(*rates) == slopes.applyfunc(abs).dot(widths)


def test_the_worst_step_in_a_band_is_at_a_corner():
    """V's change is convex in the deviation, and the gradient's signs may miss the worst corner."""
    matrix = sp.Matrix([[1, 2], [2, 5]])
    state, step, push = (sp.Matrix(sp.symbols(f"{name}:2")) for name in "xsd")
    slopes, after = 2 * matrix * state, state + step + push
    change = after.dot(matrix * after) - state.dot(matrix * state)
    cases = step.dot(slopes + matrix * step) + push.dot(slopes + 2 * matrix * step + matrix * push)
    assert sp.expand(change - cases) == 0
    assert sp.hessian(change, list(push)).is_positive_definite
    at = dict(zip([*state, *step], [sp.Rational(7, 10), -sp.Rational(3, 10), 0, 0], strict=True))
    worst = max(SIGNS, key=lambda signs: change.subs(at).subs(zip(push, signs, strict=True)))
    assert list(worst) != list(slopes.subs(at).applyfunc(sp.sign))


def test_a_target_that_keeps_its_states_is_a_condition_of_its_own():
    """x+ = x / 2 + 3 max(1 - 4 x^2, 0) lowers V = x^2 on 1/4 <= V <= 4, yet leaves from 0."""
    step = x / 2 + 3 * sp.Max(1 - 4 * x**2, 0)
    ring = [sign * sp.Rational(tenths, 10) for sign in (-1, 1) for tenths in range(5, 21)]
    assert all((step**2 - x**2).subs(x, each) < 0 for each in ring)
    assert (step**2).subs(x, 0) > 4


def test_the_filter_bounds_v_at_every_time_within_the_period():
    """dV/dt < rate gives V(s) < V + s rate, which is at most V + period max(rate, 0)."""
    rest, size = sp.symbols("rest size", nonnegative=True)
    for rate in (size, -size):
        assert sp.expand((s + rest) * sp.Max(rate, 0) - s * rate).is_nonnegative


def test_the_filter_needs_its_margin_even_for_the_mean():
    """dx/dt = u from x0 = 0, where the gradient of V = x^2 is zero, so any input would pass."""
    value = (a * s) ** 2
    margin = value.diff(s).subs(s, period)
    assert value.diff(s).subs(s, 0) == 0
    assert sp.factor((period * margin - value).subs(period, s + gap)).is_nonnegative
    assert value.subs({a: 20, s: sp.Rational(1, 10)}) > 1


def test_shortening_an_input_keeps_it_in_its_limits_only_if_they_hold_zero():
    """The margin is proved within the limits alone, so the filter must test its final input."""
    wanted = sp.Matrix([1, 10])
    shortened = 2 * wanted / wanted.norm()
    assert all(0 < after < before for after, before in zip(shortened, wanted, strict=True))
    assert shortened[0] not in sp.Interval(sp.Rational(9, 10), sp.Rational(11, 10))


def test_a_gain_above_the_norm_of_beta_makes_v_fall():
    """For dx/dt = -gain grad V + d with |d_j| <= beta_j sigma_j, and |grad V| >= |sigma|."""
    slopes, betas, stds = (sp.Matrix(sp.symbols(f"{name}:2", positive=True)) for name in "gbs")
    widths = betas.multiply_elementwise(stds)
    cross = slopes[0] * widths[1] - slopes[1] * widths[0]
    ceiling = slopes.dot(slopes) * betas.dot(betas) * stds.dot(stds)
    assert sp.expand(ceiling - slopes.dot(widths) ** 2 - cross**2).is_positive


def test_the_published_gain_exceeds_the_input_limit():
    """Theorems 4.1 and 4.2 add epsilon to the largest admissible gain. It must be taken away."""
    limit, reach, mean, slope, epsilon = sp.symbols("u rho mu sigma epsilon", positive=True)
    needed, most = (mean + gain * slope) / reach, (limit * reach - mean) / slope
    assert sp.expand(needed.subs(gain, most + epsilon) - limit).is_positive
    assert sp.expand(needed.subs(gain, most - epsilon) - limit).is_negative
    numbers = {limit: 24, reach: 1, mean: 7, slope: 1, epsilon: 2}
    assert needed.subs(gain, most + epsilon).subs(numbers) == 26


def test_a_falling_v_does_not_keep_the_state_in_the_domain():
    """Theorems 4.1 and 4.2 start anywhere in the domain. Only a sublevel set in it is invariant."""
    value = x**2 + 4 * x * y + 5 * y**2
    assert sp.hessian(value, (x, y)).is_positive_definite
    assert -gradient(value)[0].subs({x: 1, y: -1}) > 0
    on_faces = [value.subs(x, 1), value.subs(y, 1).subs(x, y)]
    level = min(sp.minimum(each, y, sp.Interval(-1, 1)) for each in on_faces)
    assert level == 1 / max((sp.hessian(value, (x, y)) / 2).inv().diagonal())
    assert level < value.subs({x: 1, y: -1})


def test_the_cheapest_paths_have_no_differentiable_value():
    """Theorem 4.3 takes |grad V| = |sigma|. With data on a circle through the goal, V is higher at
    the centre than anywhere on the circle. So it has a maximum inside, although sigma > 0."""
    centre = np.array([2.0, 0.0])

    def circle(angles):
        return centre + 2 * np.column_stack([-np.cos(angles), np.sin(angles)])

    data = circle(np.linspace(0, 2 * np.pi, 40, endpoint=False))

    def cost(points):
        return np.sqrt(2) * std(points, data, 0.5, 1e-4)

    along = 2 * np.pi * cost(circle(np.linspace(0, np.pi, 2000))).max()
    ring = circle(np.linspace(0, np.pi / 20, 20)) - centre  # the data repeat after this angle
    across = quad(lambda radius: cost(centre + ring * radius / 2).min(), 0, 2, epsabs=1e-3)[0]
    assert along < 0.1 < 2.3 < across
    assert min(cost(centre + ring * share).min() for share in np.linspace(0, 1, 50)) > 0.005


def test_no_v_has_the_last_slope_that_the_published_chain_needs():
    """Theorem 4.4 assumes sigma <= |dV/dx_n|. That slope vanishes on a curve through the goal."""
    value = a * x**2 + 2 * b * x * y + gain * y**2
    (valley,) = sp.solve(value.diff(y), y)
    point = np.array([1, valley.subs({x: 1, b: sp.Rational(1, 2), gain: 1})], dtype=float)
    assert point[1] == -0.5
    assert 0.844 < std(point, np.zeros((1, 2)), 1, 0).item() < 0.845


def test_the_chain_that_cancels_the_mean_has_a_quadratic_v():
    """With g u = -mean - c'x and A'P + PA = -W, dV/dt = -x'Wx + 2 x'P e_n (f - mean)."""
    closed = sp.Matrix([[0, 1], [-1, -2]])
    solved = solve_continuous_lyapunov(np.array(closed.T, dtype=float), -np.eye(2))
    matrix, state = sp.Matrix(solved.round(9)).applyfunc(sp.nsimplify), sp.Matrix([x, y])
    plant, mean, effect = sp.symbols("f mean g", nonzero=True)
    push = (-mean - x - 2 * y) / effect
    rate = gradient(state.dot(matrix * state)).dot(sp.Matrix([y, plant + effect * push]))
    assert matrix.is_positive_definite
    assert sp.expand(rate + x**2 + y**2 - 2 * (matrix * state)[1] * (plant - mean)) == 0
