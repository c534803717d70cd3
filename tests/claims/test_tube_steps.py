"""Tubes of x+ = x / 2 + d, whose reachable sets are intervals that are worked by hand."""

import numpy as np
import pytest

import gpverify as gv
from gpverify.bounds import Band, NoiseFree
from gpverify.claims.assumptions import Assumptions
from gpverify.claims.case import Case
from gpverify.claims.tube import MOST_STEPS, TubeClaim, TubeEvidence, start_box
from gpverify.errors import InputError
from gpverify.lyapunov import Quadratic
from tests.claims.small_loops import even_tree, formulas, outcome

HALVING = formulas("x / 2", targets="next", inputs=())
START, BAND, TREE = ((0.5, 1.0),), Band(0, 0.1), even_tree("0000")
FIRST, SECOND = (0.14, 0.61), (-0.04, 0.415)  # each is 0.01 wider than what the one before reaches


def around(low, high):
    return Quadratic([[4 / (high - low) ** 2]], [(low + high) / 2])


def tube(*intervals, system=HALVING, band=BAND, trees=None, plant=None):
    claim = TubeClaim(band, START, tuple(around(*each) for each in intervals))
    evidence = TubeEvidence(trees or (TREE,) * len(intervals))
    return outcome(claim, Case(system, Assumptions(plant), evidence, None))


def test_sets_just_around_the_reachable_ones_are_proved():
    assert tube(FIRST, SECOND) == "proved"
    assert tube((0.249, 0.501), band=None) == "proved"


@pytest.mark.parametrize(
    "sets",
    [[(0.151, 0.61)], [(0.14, 0.599)], [FIRST, (-0.029, 0.415)], [FIRST, (-0.04, 0.404)]],
)
def test_a_set_that_misses_a_reachable_state_is_refused(sets):
    assert tube(*sets) == "tube"


@pytest.mark.parametrize("domain", [(-0.03, 2), (-2, 0.99)])
def test_the_start_and_each_set_must_lie_in_the_domain(domain):
    assert tube(FIRST, SECOND, system=HALVING.with_domain([domain])) == "domain"


@pytest.mark.parametrize("trees", [(TREE,), (TREE,) * 3, (TREE, "0.")])
def test_each_step_needs_one_whole_tree(trees):
    assert tube(FIRST, SECOND, trees=trees) == "evidence"


def test_a_rate_is_not_taken_for_a_step():
    assert tube(FIRST, system=formulas("-x / 2", targets="delta", inputs=())) == "proved"
    assert tube(FIRST, system=formulas("-x / 2", inputs=())) == "evidence"


def test_the_band_must_hold_the_plant():
    kernel = gv.kernels.SquaredExponential(0.0025, 1)
    gp = gv.GP([[0.0]], [[0.0]], kernel, 0, prior_slopes=[[0.5]])
    system = gv.System(gp, targets="next", domain=[(-2, 2)])
    for norm, expected in [(0.9, "proved"), (1.01, "bound")]:
        plant = NoiseFree(norm, state_error=0, disturbance=0)
        assert tube(FIRST, system=system, band=Band(1, 1e-3), plant=plant) == expected


def test_each_set_must_be_one_of_the_systems_states():
    claim = TubeClaim(BAND, START, (around(*FIRST), Quadratic(np.eye(2))))
    with pytest.raises(InputError, match="function of 2 states"):
        outcome(claim, Case(HALVING, Assumptions(), TubeEvidence((TREE,) * 2), None))


@pytest.mark.parametrize("steps", [0, MOST_STEPS + 1])
def test_the_number_of_steps_is_limited(steps):
    with pytest.raises(InputError, match="steps"):
        TubeClaim(BAND, START, (around(*FIRST),) * steps)


@pytest.mark.parametrize("start", [[(0, 1)], [(0, 1), (1, 0)]])
def test_the_start_needs_an_interval_on_each_axis(start):
    assert start_box([(0, 1), (1, 1)], 2).intervals() == ((0, 1), (1, 1))
    with pytest.raises(InputError, match="the start"):
        start_box(start, 2)
