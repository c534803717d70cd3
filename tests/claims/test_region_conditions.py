"""Region claims and chains on a line, each of which is wrong in one condition."""

import numpy as np
import pytest
from msgspec.structs import replace

from gpverify.arithmetic import Boxes, FloatBall
from gpverify.bounds import Band, BoundedNoise
from gpverify.claims.assumptions import Assumptions
from gpverify.claims.case import Case
from gpverify.claims.chain import ChainClaim, ChainEvidence
from gpverify.claims.cover import Cover
from gpverify.claims.equilibrium import Convergence
from gpverify.claims.region import RegionClaim, RegionEvidence
from gpverify.claims.support import Cells, Support
from gpverify.errors import InputError
from gpverify.expressions import Formula
from gpverify.lyapunov import Quadratic
from gpverify.notation.formulas import read_formula
from gpverify.systems import SystemEnclosure
from tests.claims.by_hand import box, even_tree, known, outcome, polynomial
from tests.claims.small_loops import ALONE
from tests.helpers import learned

STABLE, TREE, SQUARE = known("-x1"), even_tree(6), polynomial({(2,): 1})
CLAIM = RegionClaim(None, Quadratic(1), 0.25, 1, 0, [(-2, 2)])
EVIDENCE = RegionEvidence(TREE, TREE, TREE)
PLANT = BoundedNoise(norm=4, noise_bound=1e-3)


def claim(**fields):
    """With the checks of a new record."""
    return RegionClaim(**{name: getattr(CLAIM, name) for name in CLAIM.__struct_fields__} | fields)


def converging(reach, metric=1):
    metric = Quadratic(metric)
    convergence = Convergence(metric, 1, [(-reach, reach)] * metric.dimension)
    return {"equilibrium": [(-0.01, 0.01)], "convergence": convergence}


def safe(text):
    return {"safe": (read_formula(text, ["x1"]),)}


@pytest.fixture(scope="module")
def model():
    return learned(lambda x: -x, rows=11)


@pytest.mark.parametrize(
    ("fields", "result"),
    [
        ({}, "proved"),
        ({"decay": 1.99}, "proved"),
        ({"decay": 2.01}, "decay"),
        ({"box": [(-2, 3.1)]}, "domain"),
        ({"outer": 9.1}, "domain"),
        ({"box": [(-2, 0.99)]}, "fence"),
        ({"box": [(-0.99, 2)]}, "fence"),
        ({"cells": Cells((8,), (1, 6, 1))}, "proved"),
        ({"cells": Cells((8,), (1, 4, 3))}, "fence"),
        ({"box": [(1.5, 2)]}, "centre"),
        ({"lyapunov": polynomial({(2,): 1, (0,): 2})}, "centre"),
        (safe("1.01 - x1"), "proved"),
        (safe("0.99 - x1"), "fence"),
        (converging(0.51) | {"lyapunov": SQUARE}, "proved"),
        (converging(0.49) | {"lyapunov": SQUARE}, "core"),
        (converging(0.49), "core"),
        ({"equilibrium": [(0.01, 0.02)]}, "equilibrium"),
    ],
)
def test_each_condition_of_a_region_is_needed(fields, result):
    assert outcome(claim(**fields), STABLE, EVIDENCE) == result


def test_an_ellipsoid_in_its_boxes_needs_no_trees_for_them():
    assert outcome(claim(**converging(0.5)), STABLE, RegionEvidence(TREE)) == "proved"


def test_an_ellipsoid_that_leaves_the_domain_is_refuted():
    case = Case(STABLE, Assumptions(), EVIDENCE, None)
    assert 3 < abs(claim(outer=9.1).failure(case, FloatBall, ALONE).counterexample[0]) < 9.1**0.5


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"inner": -0.1}, "levels"),
        ({"inner": 1}, "levels"),
        ({"decay": -0.1}, "decay"),
        ({"safe": (Formula.variable(1),)}, "no state"),
        ({"safe": (Formula.variable(0),) * 10_001}, "nodes"),
        (converging(1, np.eye(2)), "dimension"),
        ({"cells": Cells((1, 1), (0, 1))}, "dimension"),
    ],
)
def test_a_senseless_region_is_refused(fields, cause):
    with pytest.raises(InputError, match=cause):
        claim(**fields)


def test_v_must_speak_of_every_state():
    with pytest.raises(InputError, match="function of 1 states"):
        outcome(CLAIM, known("-x1", "x2"), EVIDENCE)


def test_parts_that_a_region_does_not_check_are_refused():
    assert outcome(CLAIM, STABLE, RegionEvidence("0.")) == "evidence"
    assert outcome(CLAIM, STABLE, None) == "evidence"
    assert outcome(CLAIM, STABLE, EVIDENCE, None, PLANT) == "evidence"
    assert outcome(CLAIM, STABLE, EVIDENCE, controller=object()) == "evidence"


def test_a_plant_needs_a_band_that_holds_its_bound(model):
    needed = PLANT.band(model.gp, "derivative", CLAIM.root())
    for factor, result in [(1.01, "proved"), (0.99, "bound")]:
        band = Band(factor * needed.beta[0], 1e-6)
        assert outcome(claim(band=band), model, EVIDENCE, PLANT) == result
    assert outcome(CLAIM, model, EVIDENCE, PLANT) == "bound"


@pytest.mark.parametrize(
    ("covered", "rounds", "holds"),
    [
        ({}, 99, True),
        ({}, 1, False),
        ({"box": [(-1.5, 2)]}, 99, False),
        ({"band": None}, 99, False),
        ({"outer": 0.9}, 99, False),
    ],
)
def test_a_cover_proves_only_its_own_claim_and_only_when_complete(covered, rounds, holds):
    wanted = claim(band=Band(0, 0.45))
    own = replace(wanted, **covered)
    dynamics = SystemEnclosure(STABLE, own.band, FloatBall, own.root())
    cover = Cover(own.condition(dynamics), own.root())
    while rounds and not cover.is_complete:
        rounds -= 1
        cover.refine(ALONE, 100)
    assert (wanted.follows_from(cover, Assumptions(), EVIDENCE, ALONE) is None) == holds


@pytest.mark.parametrize(
    ("first", "second", "result"),
    [
        ({}, {}, "proved"),
        ({"decay": 3}, {}, "decay"),
        ({}, {"decay": 3}, "decay"),
        ({}, {"outer": 0.24}, "link"),
        ({"band": Band(0, 0.1)}, {"band": Band(0, 0.11)}, "proved"),
        ({"band": Band(0, 0.1)}, {"band": Band(0, 0.09)}, "subject"),
        ({"band": Band(0, 0.1)}, {}, "subject"),
    ],
)
def test_each_condition_of_a_chain_is_needed(first, second, result):
    chain = ChainClaim(claim(**first), claim(**{"inner": 0.1, "outer": 0.3} | second))
    assert outcome(chain, STABLE, ChainEvidence(EVIDENCE, EVIDENCE, TREE)) == result


def test_a_chain_does_not_lead_into_another_well_of_the_second_v():
    wells = polynomial({(4,): 1, (2,): -2, (0,): 1})
    shifted = polynomial({(4,): 1, (3,): 4, (2,): 4}, centre=1)
    assert shifted([[-1.1], [0.3]]) == pytest.approx(wells([[-1.1], [0.3]]))
    second = claim(lyapunov=shifted, inner=0.1, outer=0.8, box=[(0, 2)])
    for centre, result in [(1, "proved"), (-1, "link")]:
        first = claim(lyapunov=Quadratic(1, centre), inner=0.01, outer=0.25)
        evidence = ChainEvidence(EVIDENCE, EVIDENCE, TREE)
        assert outcome(ChainClaim(first, second), known("x1 - x1^3"), evidence) == result


@pytest.mark.parametrize(
    ("counts", "runs"),
    [((0,), (0,)), ((2000, 1997), (3_994_000,)), ((2,), (3, -1)), ((2,), (1,))],
)
def test_a_senseless_or_huge_grid_is_refused(counts, runs):
    with pytest.raises(InputError, match="grid"):
        Cells(counts, runs)


@pytest.mark.parametrize("cells", [None, Cells((2, 2), (0, 4))])
def test_a_support_surrounds_no_box_that_meets_a_face_or_is_no_number(cells):
    support = Support(box((0, 2), (0, 2)), cells)
    low = np.array([[0.5, 0.5], [0, 0.5], [0.5, 0.5], [np.nan, 0.5]])
    high = np.array([[1.5, 1.5], [1.5, 1.5], [1.5, 2], [1.5, 1.5]])
    assert support.surrounds(Boxes(low, high)).tolist() == [True, False, False, False]
    assert support == Support(box((0, 2), (0, 2)), cells)
    assert support not in (None, Support(box((0, 2), (0, 3)), cells))
