import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gpverify.arithmetic import Boxes, FloatBall, Monomials, TaylorModel
from gpverify.claims.level_bound import between_levels

seeds = st.integers(0, 2**32)


def setting(seed, size=1.0):
    """The coordinates of one random box, and points in it as t and as x."""
    random = np.random.default_rng(seed)
    centre, radii = random.normal(size=(1, 2)), size * random.uniform(0.01, 1, (1, 2))
    box = Boxes(centre - radii, centre + radii)
    t = np.clip(random.uniform(-1.3, 1.3, (2, 300)), -1, 1)
    return TaylorModel.coordinates(box, FloatBall, 2), t, box.centres.T + box.radii.T * t


def at(model, t):
    return model.coefficients[..., 0] @ FloatBall.exact(t).monomials(model.basis)


def formula(x):
    return (x[0] * x[1] - x[1] * 0.5) * (x[0] * x[0] + 0.3) + x[0]


def assert_holds(model, t, values):
    assert np.all(at(model, t).lower() <= values + 1e-12)
    assert np.all(values - 1e-12 <= at(model, t).upper())
    assert model.lower() <= values.min() + 1e-12
    assert values.max() - 1e-12 <= model.upper()
    assert model.range().lower() <= values.min() + 1e-12


@given(seeds)
def test_products_enclose_the_function(seed):
    state, t, x = setting(seed)
    assert_holds(formula(state), t, formula(x))


@given(seeds)
def test_composition_encloses_the_function(seed):
    state, t, x = setting(seed, size=0.3)
    inputs = TaylorModel.stack([state[0] * state[1], state[1] * state[1] - state[0]])
    model = inputs.through(lambda boxes: formula(TaylorModel.coordinates(boxes, FloatBall, 2)))
    assert_holds(model, t, formula([x[0] * x[1], x[1] ** 2 - x[0]]))


def test_the_remainder_is_of_third_order():
    widths = [formula(setting(1, size)[0]).constant.radius.item() for size in (1e-2, 1e-3)]
    assert widths[0] / widths[1] == pytest.approx(1000, rel=0.05)


def test_a_concave_parabola_is_bounded_at_its_vertex():
    x = TaylorModel.coordinates(Boxes(np.array([[-1.0]]), np.array([[1.0]])), FloatBall, 2)[0]
    assert (x - x * x).upper() == pytest.approx(0.25)


@given(seeds)
def test_absolute_value_and_root_are_bounded_from_above(seed):
    state, t, x = setting(seed)
    assert np.all(at(formula(state).above_absolute(), t).upper() >= abs(formula(x)) - 1e-12)
    assert np.all(at(state.dot(state).above_root(), t).upper() >= np.hypot(*x) - 1e-12)


@given(seeds, st.floats(0, 0.9))
def test_a_multiplier_bounds_the_part_between_the_levels(seed, share):
    state, _, x = setting(seed, size=0.2)
    levels = (x**2).sum(0)
    lowest, highest = np.quantile(levels, [share, share + 0.1])
    bound = between_levels(formula(state), state.dot(state), lowest, highest).upper()
    assert bound >= formula(x)[(lowest <= levels) & (levels <= highest)].max() - 1e-12


@given(st.floats(-1e300, 1e300), st.floats(0, 1e300))
def test_halves_cover_their_parent_exactly(low, width):
    box = Boxes(np.array([[low]]), np.array([[low + width]]))
    halves = box.bisect(np.array([0]))
    assert halves.low[0] == box.low
    assert halves.high[1] == box.high
    assert box.low <= halves.high[0] == halves.low[1] <= box.high


def test_a_set_of_monomials_needs_its_parents():
    with pytest.raises(ValueError, match="parent"):
        Monomials([(0, 0), (1, 1)])


def test_children_raise_each_leading_power():
    grown = Monomials([(0, 0), (1, 0), (0, 1)]).with_children()
    assert set(grown.position) == set(Monomials.up_to(2, 2).position)


@given(seeds)
def test_a_series_gives_its_gradient_and_its_truncation(seed):
    state, t, x = setting(seed)
    box, cubic = state.identity_of, Monomials.up_to(2, 3)
    factors, (a, b) = np.random.default_rng(seed).normal(size=2), x - state.identity_of.centres.T
    series = np.zeros((len(cubic), 1))
    series[cubic.find(np.array([[3, 0], [1, 1]])), 0] = factors
    gradient = TaylorModel.of_gradient(FloatBall.exact(series), box, 2)
    assert_holds(gradient[0], t, 3 * factors[0] * a**2 + factors[1] * b)
    assert_holds(gradient[1], t, factors[1] * a)
    whole = TaylorModel.from_series(FloatBall.exact(series), box, 3)
    assert_holds(whole.truncated(2), t, factors[0] * a**3 + factors[1] * a * b)
    assert_holds(state[0].truncated(2), t, x[0])
    assert state[0].truncated(2).degree == 2


@given(seeds)
def test_models_of_lower_degree_keep_their_values(seed):
    state, t, x = setting(seed)
    assert_holds(state[0] - state[1], t, x[0] - x[1])
    assert_holds(TaylorModel.stack([state[0], state[0] * state[1]])[0], t, x[0])


def test_a_remainder_can_be_parted_from_its_model():
    state, t, x = setting(0)
    bare, remainder = (state[0] + 5.0).widened(np.array([0.25])).parted()
    assert_holds(bare, t, x[0] + 5)
    assert remainder == pytest.approx(0.25)


def test_bounds_of_absolute_values_and_roots_touch():
    x = TaylorModel.coordinates(Boxes(np.array([[-1.0]]), np.array([[3.0]])), FloatBall, 2)[0]
    ends = np.array([[-1.0, 1.0]])
    assert at(x.above_absolute(), ends).upper() == pytest.approx([1, 3])
    assert at((-x).above_absolute(), ends).upper() == pytest.approx([1, 3])
    assert (x * x * -1.0 - 1.0).upper() == pytest.approx(-1)
    assert (x.zero(2) + 4.0).above_root().upper() == pytest.approx(2)
    assert 0 <= x.zero(2).above_root().upper() < 1e-20


def test_a_mixed_term_raises_the_bound():
    state = TaylorModel.coordinates(Boxes(-np.ones((1, 2)), np.ones((1, 2))), FloatBall, 4)
    assert (state[0] * state[0] * state[0] * -1.0).upper() >= 1
    assert (state[0] * state[0] * (state[0] * state[0])).upper() == pytest.approx(1)
    assert (state[0] * state[0] * -4.0 + state[1]).upper() == pytest.approx(1)
