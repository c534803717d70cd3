"""Each premise of a held loop's claim, on loops whose limits are worked by hand."""

import dataclasses

import numpy as np
import pytest
from msgspec.structs import replace

from gpverify.arithmetic import FloatBall
from gpverify.bounds import Band, NoiseFree
from gpverify.claims.assumptions import Assumptions
from gpverify.claims.checker import Proof, conclude_held
from gpverify.claims.cover import Cover
from gpverify.claims.held import HeldEvidence
from gpverify.claims.held_conditions import FilterMargin, HeldDecrease
from gpverify.errors import InputError
from gpverify.lyapunov import Expression, Quadratic
from gpverify.notation.formulas import read_formula
from tests.claims.held_loops import held, with_model
from tests.claims.small_loops import ALONE, formulas, outcome

LIMITS = ((-1.0, 1.0),)
STEPS = formulas("u", targets="delta")
FILTERED = {"limits": LIMITS, "period": 0.1, "filter_margin": 0.3}


def in_region(claim, **fields):
    return replace(claim, region=replace(claim.region, **fields))


def completed(condition, root=None):
    cover = Cover(condition, root or condition.root)
    with FloatBall.active():
        while not cover.is_complete:
            assert cover.bounded < 2000
            cover.refine(ALONE, 256, 16)
    return cover


@pytest.mark.parametrize(
    ("limit", "loop", "condition"),
    [
        (0.5, lambda size: held(error=size), "decrease"),
        (0.5, lambda size: held(band=Band(0, size)), "decrease"),
        (1.5, lambda size: held(period=size), "decrease"),  # x0 (1 - s) then reaches -1/2
        (1, lambda size: held(largest_norm=1 / size), "decrease"),
        (0.25, lambda size: held(STEPS, "-x / 2", band=Band(0, size)), "decrease"),
        (0.15, lambda size: held(**FILTERED | {"period": size}), "filter"),  # 2 s u^2 < 0.3
        (0.1, lambda size: held(STEPS, error=size, limits=LIMITS, filter_margin=0.41), "filter"),
    ],
)
def test_a_claim_is_proved_almost_up_to_where_it_turns_false(limit, loop, condition):
    assert outcome(*loop(0.8 * limit)) == "proved"
    assert outcome(*loop(1.001 * limit)) == condition


@pytest.mark.parametrize("reach", [0, 1e-250, 1e250])
def test_the_reach_is_a_level_of_ordinary_size(reach):
    with pytest.raises(InputError, match="reach"):
        HeldEvidence(reach, ".")


@pytest.mark.parametrize("fields", [{"decay": 0.1}, {"equilibrium": ((-0.1, 0.1),)}])
def test_a_region_cannot_claim_what_a_held_loop_does_not_check(fields):
    with pytest.raises(InputError, match="no rate of decay"):
        in_region(held()[0], **fields)


@pytest.mark.parametrize(
    "parts",
    [
        {"level": 1.01},
        {"system": formulas("u").with_controller(["x"])},
        {"system": STEPS, "period": 0.1},
        {"law": "-x - mean"},
    ],
)
def test_the_law_must_be_one_for_the_system_and_the_region(parts):
    assert outcome(*held(**parts)) == "controller"


def test_the_law_must_have_the_regions_v():
    claim, case = held()
    assert outcome(in_region(claim, lyapunov=Quadratic([[0.5]])), case) == "controller"


def test_the_boxes_must_reach_the_outer_level():
    """The input holds only |x| < 0.9."""
    claim, case = held(formulas("x + u"), "-2 * x", limits=((-0.9, 0.9),))
    short = dataclasses.replace(case, evidence=replace(case.evidence, reach=0.5))
    assert (outcome(claim, case), outcome(claim, short)) == ("decrease", "controller")


def test_an_ellipsoid_must_lie_in_its_box_and_discrete_time_needs_one():
    claim, case = held()
    written = Expression.of("x**2", ["x"])
    assert outcome(*held(lyapunov=written)) == "proved"
    for cut, its in [(in_region(claim, box=((-0.9, 2),)), case), held(STEPS, lyapunov=written)]:
        with FloatBall.active():
            assert "ellipsoid" in cut.check(its, FloatBall, ALONE).reason


def test_the_region_must_lie_in_the_domain_and_among_the_safe_states():
    claim, case = held()
    assert outcome(in_region(claim, box=((-2, 2.1),)), case) == "domain"
    assert outcome(in_region(claim, safe=(read_formula("0.99 - x", ["x"]),)), case) == "fence"


def test_a_filter_needs_a_period_in_continuous_time():
    assert outcome(*held(**FILTERED | {"period": None})) == "filter"


def test_a_plant_needs_a_band_that_holds_it_for_inputs_that_are_known():
    def plant(law="-x", norm=0.9, **fields):
        return outcome(
            *held(with_model(), law, band=Band(1, 1e-3), plant=NoiseFree(norm), **fields)
        )

    assert plant(limits=LIMITS) == plant("-x - mean") == "proved"
    assert plant() == plant(norm=1.01, limits=LIMITS) == "bound"


@pytest.fixture(scope="module")
def driven():
    claim, case = held(**FILTERED)
    loop = claim.loop(case, FloatBall)
    covers = completed(HeldDecrease(loop, 1.0, 0.25)), completed(FilterMargin(loop, 1.0, 0.3))
    return claim, case, *covers


def concluded(claim, case, cover, margins):
    with FloatBall.active():
        found = conclude_held(claim, case, cover, margins, ALONE)
    return "proved" if isinstance(found, Proof) else found.condition


def with_law(case, **fields):
    return dataclasses.replace(case, controller=replace(case.controller, **fields))


def test_complete_covers_prove_their_claim_and_weaker_ones(driven):
    claim, case, cover, margins = driven
    assert concluded(*driven) == "proved"
    assert concluded(in_region(claim, inner=0.5), case, cover, margins) == "proved"
    assert concluded(claim, with_law(case, filter_margin=None), cover, None) == "proved"


def test_covers_prove_nothing_about_another_loop(driven):
    claim, case, *covers = driven
    claims = [
        in_region(claim, inner=0.1),
        in_region(claim, band=Band(0, 1)),
        replace(claim, input_error=[1.0]),
    ]
    cases = [
        with_law(case, period=5.0),
        with_law(case, filter_margin=0.1),
        dataclasses.replace(case, system=formulas("-u")),
        dataclasses.replace(case, evidence=replace(case.evidence, reach=2.0)),
        dataclasses.replace(case, assumptions=Assumptions(None, NoiseFree(1))),
    ]
    assert {concluded(other, case, *covers) for other in claims} == {"evidence"}
    assert {concluded(claim, other, *covers) for other in cases} == {"evidence"}


def test_each_cover_must_be_there_whole(driven):
    claim, case, cover, margins = driven

    def unfinished(whole):
        condition = whole.condition
        return Cover(condition, whole.root), completed(condition, whole.root.scaled(0.5))

    pairs = [(each, margins) for each in unfinished(cover)]
    pairs += [(cover, each) for each in (*unfinished(margins), None)]
    assert {concluded(claim, case, *pair) for pair in pairs} == {"evidence"}


@pytest.mark.parametrize(
    "square", [Quadratic([[0.3]]), Quadratic([[400.0]]), Expression.of("0.3 * x^2", ["x"])]
)
def test_the_boxes_cover_the_region(square):
    claim, case = held(lyapunov=square)
    claim = in_region(claim, box=((-0.06, 0.06),)) if square([[1]]) > 1 else claim
    loop = claim.loop(case, FloatBall)
    assert (square(loop.states(np.r_[loop.root.low, loop.root.high])) >= 1).all()
