"""The enclosures of a held loop between two samples, against solutions in closed form."""

import numpy as np
import pytest

from gpverify.arithmetic import Boxes, FloatBall
from gpverify.bounds import Band
from gpverify.claims.held_conditions import FilterMargin, HeldDecrease
from gpverify.errors import InputError
from gpverify.lyapunov import Quadratic
from tests.claims.held_loops import held, with_model
from tests.claims.small_loops import formulas

ROUND = Quadratic(np.eye(2))


@pytest.fixture(autouse=True)
def active():
    with FloatBall.active():
        yield


def loop_of(*parts, **fields):
    claim, case = held(*parts, **fields)
    return claim.loop(case, FloatBall)


def point(*coordinates):
    return Boxes(np.array([coordinates], float), np.array([coordinates], float))


def passage_from(loop, *start):
    state, every = loop.variables(point(*start))
    return loop.passage(state, loop.inputs(state), every[-1])


def ends_at(model, shares):
    """Of a model of one state, at these shares of the period."""
    powers = model.basis.evaluate(np.array([0 * shares, 2 * shares - 1]))
    values = powers.T @ model.coefficients[0, :, 0]
    return values.lower(), values.upper()


def test_the_visited_inputs_reach_beyond_the_limits_by_their_error():
    visited = loop_of(limits=((-1.0, 3.0),), error=0.25).visited
    assert np.array(visited.intervals()) == pytest.approx(np.array([(-2, 2), (-1.25, 3.25)]))


def test_v_is_the_squared_length_of_the_round_coordinates():
    lyapunov = Quadratic([[2, 1], [1, 3]], [0.5, -0.25])
    loop, points = loop_of(formulas("y", "u"), lyapunov=lyapunov), np.array([[1, 0], [0.3, -0.7]])
    states = loop.variables(Boxes(points, points))[0].upper().T
    assert lyapunov(states) == pytest.approx((points**2).sum(1))
    assert loop.states(points) == pytest.approx(states)


def test_coordinates_whose_cube_misses_part_of_the_level_are_refused(monkeypatch):
    factor = np.linalg.cholesky
    monkeypatch.setattr(np.linalg, "cholesky", lambda matrix: 0.995 * factor(matrix))
    assert loop_of().states(loop_of().root.high) > 1
    monkeypatch.setattr(np.linalg, "cholesky", lambda matrix: 0.97 * factor(matrix))
    with pytest.raises(InputError, match="ill-conditioned"):
        loop_of().variables(point(0))


def test_a_law_reads_the_slopes_and_the_mean():
    loop = loop_of(with_model(), "slope_x - 10 * mean", gain=3.0)
    inputs = loop.inputs(loop.variables(point(0.5))[0])
    assert inputs.upper().item() == pytest.approx(3 - 1.25)


def test_the_width_is_the_bands():
    width = passage_from(loop_of(with_model(), band=Band(2, 0.05)), 1).width
    assert width.upper().item() == pytest.approx(0.2 * np.sqrt(1 - np.exp(-1)) + 0.05, rel=1e-3)


@pytest.mark.parametrize(
    ("start", "push", "error", "room"),
    [(1, 0, 0, 0.03), (0, 0.1, 0, 0.02), (0, 0, 0.1, 0.02), (-1, 0.1, 0.05, 0.06)],
)
def test_the_passage_holds_every_flow_and_little_more(start, push, error, room):
    """dx/dt = x + u + d, with u = x0 held. The constant errors of either sign are the worst."""
    band, shares = Band(0, push) if push else None, np.linspace(0, 1, 11)
    loop = loop_of(formulas("x + u"), "x", band=band, error=error, period=0.2)
    passage, growth = passage_from(loop, start), np.expm1(0.2 * shares)
    low, high = ends_at(passage.state, shares)
    assert passage.is_enclosed.all()
    for sign in (-1, 1):
        flow = start + (2 * start + sign * (push + error)) * growth
        assert np.all((low <= flow) & (flow <= high))
    assert high[-1] - low[-1] < 2 * (push + error) * growth[-1] + room


@pytest.mark.parametrize(("law", "band"), [("1", None), ("0", Band(0, 1))])
def test_a_sample_that_rounding_makes_late_is_covered(law, band):
    passage = passage_from(loop_of(law=law, band=band, period=0.5), 0)
    assert 0.5 * (1 + 0.9e-9) < passage.state.upper().item() < 0.5001


def test_a_passage_is_not_enclosed_if_one_state_escapes():
    """y = 1 / (1 - s) from 1."""
    for period, is_enclosed in [(0.05, True), (1.01, False)]:
        loop = loop_of(formulas("u", "y**2"), lyapunov=ROUND, period=period)
        assert passage_from(loop, 0, 1).is_enclosed.item() == is_enclosed


def test_a_passage_is_not_enclosed_if_one_rate_has_no_value():
    loop = loop_of(formulas("u", "log(y)"), lyapunov=ROUND)
    assert [passage_from(loop, 0, y).is_enclosed.item() for y in (1, -1)] == [True, False]


@pytest.mark.parametrize(("period", "undecided"), [(0.05, 0), (1.01, 1)])
def test_no_level_or_margin_is_enough_for_a_state_that_escapes(period, undecided):
    loop = loop_of(formulas("x**2 + u"), "0", period=period, limits=((-1.0, 1.0),))
    assert len(HeldDecrease(loop, 1e61, 1e60).undecided(point(1)).positions) == undecided
    assert len(FilterMargin(loop, 1e61, 1e60).undecided(point(1, 0)).positions) == undecided


def test_a_decrease_implies_only_those_between_its_levels_for_its_own_loop():
    loop = loop_of()
    shown = HeldDecrease(loop, outer=4, inner=1)
    assert shown.implies(HeldDecrease(loop, outer=3, inner=2))
    for other in [(loop_of(), 3, 2), (loop, 5, 2), (loop, 3, 0.5), (loop, 2, 3)]:
        assert not shown.implies(HeldDecrease(*other))
