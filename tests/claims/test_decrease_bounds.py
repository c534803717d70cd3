"""The bounds on V's change, against the change itself at the corners of the band.

On tiny boxes they must decide exactly as the truth does. On wide ones they must be sound.
"""

import itertools
from dataclasses import replace

import numpy as np
import pytest

from gpverify.arithmetic import Boxes, FloatBall, TaylorModel
from gpverify.bounds import Band
from gpverify.claims.decrease import Decrease
from gpverify.claims.level_bound import between_levels, sharp_upper
from gpverify.claims.support import Support
from gpverify.claims.surrogate import Surrogate
from gpverify.lyapunov import Quadratic
from gpverify.systems import SystemEnclosure
from tests.claims.by_hand import box, known, polynomial

INNER, OUTER, DECAY, PUSH, REACH = 0.4, 2.0, 0.3, 0.08, 1.1
FORMULAS = ["-0.5 * x1 + 0.7 * x2 + 0.2 * x1^3", "0.2 - 0.2 * x2 + 0.3 * x1 * x2", "-x3", "-x4"]
KINDS = list(itertools.product([("derivative", 2), ("delta", 2), ("derivative", 4)], [0, PUSH]))


def condition(system, push=0, lyapunov=None, **fields):
    dynamics = SystemEnclosure(system, Band(0, push) if push else None, FloatBall, system.domain)
    lyapunov = lyapunov or Quadratic(np.eye(system.dimension))
    return Decrease(dynamics, lyapunov, **{"inner": INNER, "outer": OUTER} | fields)


def example(kind, push):
    targets, count = kind
    support = Support(box(*[(-REACH, REACH)] * count), None)
    return condition(known(*FORMULAS[:count], targets=targets), push, decay=DECAY, support=support)


def truth(system, push, points):
    """V, its worst change, and whether some step leaves the support."""
    signs = np.array(list(itertools.product([-1, 1], repeat=system.dimension)))
    motions, value = system.motion(points) + push * signs[:, None], (points**2).sum(1)
    changes = (2 * points * motions + system.is_discrete * motions**2).sum(2)
    return value, changes.max(0), (abs(points + motions) >= REACH).any((0, 2))


def holds(system, push, points):
    value, change, leaves = truth(system, push, points)
    fails = (value >= INNER) & (change + DECAY * value >= 0)
    if system.is_discrete:
        fails |= leaves | (value <= INNER) & (value + change >= INNER)
    return ~fails | (value > OUTER) | (abs(points) > REACH).any(1)


def settled(decrease, boxes):
    return ~np.isin(np.arange(len(boxes)), decrease.undecided(boxes).positions)


def scattered(count, dimension):
    scales = np.array([1.25, 1.25, 0.3, 0.3])[:dimension]
    return np.random.default_rng(0).uniform(-1, 1, (count, dimension)) * scales


@pytest.mark.parametrize(("kind", "push"), KINDS)
def test_a_tiny_box_is_settled_just_where_the_condition_holds(kind, push):
    decrease, points = example(kind, push), scattered(1500, kind[1])
    found = settled(decrease, Boxes(points - 1e-9, points + 1e-9))
    assert (found == holds(decrease.dynamics.system, push, points)).all()


@pytest.mark.parametrize(("kind", "push"), KINDS)
def test_the_condition_holds_throughout_each_settled_box(kind, push):
    decrease, centres = example(kind, push), scattered(400, kind[1])
    random = np.random.default_rng(1)
    radii = random.uniform(0, 0.3, centres.shape)
    found = settled(decrease, Boxes(centres - radii, centres + radii))
    points = centres + radii * random.uniform(-2, 2, (30, *centres.shape)).clip(-1, 1)
    assert found.mean() > 0.2
    assert holds(decrease.dynamics.system, push, points[:, found].reshape(-1, kind[1])).all()


@pytest.mark.parametrize(("kind", "push"), KINDS[:4])
def test_a_point_is_a_counterexample_just_where_an_inequality_fails(kind, push):
    decrease, points = example(kind, push), scattered(1500, 2)
    system = decrease.dynamics.system
    value, change, _ = truth(system, push, points)
    names = np.select(
        [
            (abs(points) > REACH).any(1) | (value > OUTER),
            value < INNER,
            change > 0,
            change + DECAY * value > 0,
        ],
        [
            "",
            np.where(system.is_discrete & (value + change > INNER), "target", ""),
            "decrease",
            "decay",
        ],
        "",
    )
    places = [abs(points).max(1) > REACH, value > OUTER, value < INNER, change > 0]
    groups = np.column_stack([names, *places, value + change > INNER])
    for group in np.unique(groups, axis=0):
        for index in np.flatnonzero((groups == group).all(1))[:5]:
            failure = decrease.violation(points[index])
            assert (failure.condition if failure else "") == names[index]


def test_a_reported_rise_is_rounded_down():
    assert "at least 1.23." in condition(known("0.61999")).violation(np.ones(1)).reason


@pytest.mark.parametrize("count", [1, 4])
@pytest.mark.parametrize(("cubic", "is_true"), [(0.5, True), (4.1, False)])
def test_a_rise_that_only_the_remainder_holds_is_not_missed(count, cubic, is_true):
    system = known(f"{cubic} * (x1 - 1)^3 - 0.5", *["0"] * (count - 1))
    boxes = box((0.5, 1.5), *[(0, 0.01)] * (count - 1))
    assert settled(condition(system, inner=0.1, outer=3), boxes)[0] == is_true


@pytest.mark.parametrize(("push", "wanted"), [(0, [1, 1, 0]), (0.05, [1, 0, 0])])
def test_a_step_that_lowers_v_must_also_land_in_the_support(push, wanted):
    support, points = Support(box((-0.9, 2)), None), np.array([[1], [1.1], [1.2]])
    decrease = condition(known("-0.8 * x1", targets="next"), push, support=support)
    assert settled(decrease, Boxes(points, points + 1e-3)).tolist() == wanted


def test_a_rise_that_is_linear_in_many_states_is_not_missed():
    assert not settled(condition(known(*["1"] * 4)), box(*[(0.5, 0.6)] * 4))[0]


def test_the_target_must_lie_where_the_dynamics_have_values():
    decrease = condition(known("-sqrt(x1)"))
    assert settled(decrease, Boxes.join([box((0.1, 0.2)), box((-0.1, 0.2))])).tolist() == [1, 0]


@pytest.mark.parametrize("targets", ["derivative", "delta"])
@pytest.mark.parametrize("push", [0, 2e-4])
def test_a_surrogate_is_accepted_just_where_its_remainder_is_small(targets, push):
    system, slack, share = known("-0.5 * x1 + 0.001 * cos(5 * x1)", targets=targets), 2e-4, 6e-4
    surrogate = Surrogate((polynomial({(1,): -0.5}),), slack, share)
    decrease = condition(system, push, polynomial({(2,): 1}), inner=0, surrogate=surrogate)
    points = np.linspace(-1.4, 1.4, 300)[:, None]
    value, change, _ = truth(system, push, points)
    excess = change + (0.75 if system.is_discrete else 1) * value - slack - share * value
    found = settled(decrease, Boxes(points - 1e-9, points + 1e-9))
    assert not found[excess >= 0].any()
    assert found[excess < -1e-5].all()


@pytest.mark.parametrize(("formula", "push"), [("0.3", 0), ("0", 0.3)])
def test_a_surrogate_that_lands_where_v_is_flat_still_pays_for_its_error(formula, push):
    for slack, is_true in [(0.089, False), (0.2, True)]:
        surrogate = Surrogate((polynomial({(1,): -1}),), slack, 0)
        system = known(formula, targets="next")
        decrease = condition(system, push, polynomial({(2,): 1}), surrogate=surrogate)
        assert settled(decrease, box((1, 1.001)))[0] == is_true


def test_a_condition_implies_only_what_is_weaker():
    decrease = condition(known("-x1"), decay=DECAY)
    assert decrease.implies(replace(decrease, inner=0.5, outer=1, decay=0))
    others = [{"inner": 0.3}, {"outer": 3}, {"decay": 1}, {"lyapunov": Quadratic(2)}]
    assert not any(decrease.implies(replace(decrease, **each)) for each in others)


@pytest.mark.parametrize("rising", [{"decay": -1.0}, {"decay": 3.0, "inner": -1.0}])
def test_a_condition_under_which_v_may_rise_keeps_no_higher_target(rising):
    decrease = condition(known("-x1", targets="delta"), **rising)
    assert not decrease.implies(replace(decrease, inner=0.5))


@pytest.mark.parametrize("degree", [1, 2])
def test_bounds_between_levels_hold_there_and_heed_the_levels(degree):
    random, count = np.random.default_rng(0), 60
    boxes = Boxes(np.full((count, 2), 0.5), np.full((count, 2), 1.5))
    terms = random.normal(size=(3 * degree, count))
    t, s = np.reshape(np.meshgrid(*[np.linspace(-1, 1, 81)] * 2), (2, -1))
    levels = (1 + t / 2) ** 2 + (1 + s / 2) ** 2
    samples = np.array([t**0, t, s, t * t, t * s, s * s])[: len(terms)].T @ terms
    highest = samples[(levels >= 1.8) & (levels <= 2.2)].max(0)
    with FloatBall.active():
        value = Quadratic(np.eye(2)).value(TaylorModel.coordinates(boxes, FloatBall, 2))
        function = TaylorModel(FloatBall.exact(terms), 2, degree, 2)
        bounds = [between_levels(function, value, 1.8, 2.2).upper()]
        if degree == 2:
            bounds.append(sharp_upper(function, value, 1.8, 2.2))
    for bound in bounds:
        assert (bound >= highest).all()
        assert (bound < samples.max(0)).any()
