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
