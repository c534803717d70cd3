"""The feedback law and its safety filter, on loops that can be worked by hand. V is |x|^2."""

from fractions import Fraction

import numpy as np
import pytest

import gpverify as gv
from gpverify.errors import AssumptionWarning, InputError
from gpverify.lyapunov import Quadratic
from gpverify.notation.formulas import read_formula
from gpverify.runtime.feedback_law import FILTER_ROOM, FeedbackLaw
from gpverify.runtime.regulator import Regulator

HALF = gv.GP([0], [0], gv.kernels.SquaredExponential(1, 1), 1, prior_slopes=[[0.5]])
OWN = -0.125  # the input of the default law


def regulator(targets="derivative", law=OWN, misses=None, **fields):
    """The model's mean is x / 2, and the input adds to it."""
    system = gv.System(
        HALF,
        targets=targets,
        domain=[(-2, 2)],
        states=["x"],
        inputs=["u"],
        known=["u"],
        features=["x"],
    )
    given = {"limits": ((-8, 9),), "filter_margin": 0.25}
    given |= {"period": 0.5 if targets == "derivative" else None} | fields
    formulas = (read_formula(law, ["x", "slope", "mean"]),)
    return Regulator(FeedbackLaw(formulas, Quadratic([[1]]), 1.0, **given), system, misses)


def planar(known, **fields):
    names = {"states": ["x", "y"], "inputs": ["u", "v"]}
    system = gv.System(targets="next", domain=[(-2, 2)] * 2, known=known, **names)
    formulas, limits = (read_formula(OWN, []),) * 2, ((-1e3, 1e3),) * 2
    law = FeedbackLaw(
        formulas, Quadratic(np.eye(2)), 1.0, limits, None, filter_margin=0.25, **fields
    )
    return Regulator(law, system, None)


@pytest.mark.parametrize(
    ("law", "expected"), [("3*x + 5*slope - 7*mean", 9.75), ("mean", 0.25), ("99*x", 10)]
)
def test_the_law_sees_the_state_the_scaled_slope_and_the_mean(law, expected):
    assert regulator(law=law, gain=2.0, limits=((-10, 10),))([0.5]).item() == expected


@pytest.mark.parametrize(
    ("targets", "boundary"),
    [
        ("derivative", lambda level: 2 * (level - 0.25) - 0.25 - 0.25),
        ("next", lambda level: np.sqrt(level - 0.25) - 0.25),
        ("delta", lambda level: np.sqrt(level - 0.25) - 0.75),
    ],
)
def test_the_filter_passes_inputs_until_just_below_the_level(targets, boundary):
    """At x = 1/2, V and the mean are 1/4, and the slope is 1."""
    inside, outside = (boundary(1 - share * FILTER_ROOM) for share in (1.1, 0.9))
    assert regulator(targets).filter([0.5], inside) == inside
    assert regulator(targets).filter([0.5], outside) == OWN


def test_an_input_is_brought_within_its_limits():
    assert regulator().filter([0.5], -99) == -8
    assert regulator().filter([-0.1], 99) == 9
    assert regulator().filter([0.5], np.nan) == OWN


def test_only_a_long_input_is_shortened_and_never_ends_above_the_norm():
    guard = planar(["u / 100", "v / 100"], largest_norm=1.0)
    assert guard.filter([0, 0], [0.3, 0.4]).tolist() == [0.3, 0.4]
    for wanted in np.random.default_rng(0).uniform(1, 9, (20, 2)):
        passed = guard.filter([0, 0], wanted)
        assert passed == pytest.approx(wanted / np.linalg.norm(wanted))
        assert sum(Fraction(each) ** 2 for each in passed) <= 1


def test_an_input_under_which_one_state_overflows_does_not_pass():
    assert planar(["exp(u)", "v"]).filter([0, 0], [800, 0]).tolist() == [OWN, OWN]


@pytest.mark.parametrize(("state", "misses"), [(1.01, None), (0.5, lambda _: np.array([True]))])
def test_outside_the_region_there_is_an_alarm_and_nothing_passes(state, misses):
    guard = regulator("next", misses=misses)
    with pytest.warns(AssumptionWarning, match="outside the region"):
        assert guard.filter([state], -0.5) == OWN


@pytest.mark.parametrize(
    ("fields", "wanted", "cause"),
    [({"filter_margin": None}, 0, "no safety filter"), ({}, [0, 0], "1 real"), ({}, 1j, "1 real")],
)
def test_a_filter_that_cannot_decide_says_why(fields, wanted, cause):
    with pytest.raises(InputError, match=cause):
        regulator(**fields).filter([0], wanted)
