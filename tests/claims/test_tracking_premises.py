"""Each premise of a tracking claim, for two first-order joints that go from 1/2 to 0.

With the dead band 0.1, a slack s leaves an error of 0.1 + s / 2. One period causes a slack of
about 0.004 at the start, and 0.002 in the limit.
"""

import pytest
from msgspec.structs import replace

import gpverify as gv
from gpverify.arithmetic import FloatBall
from gpverify.bounds import Band, BoundedNoise, NoiseFree
from gpverify.claims.assumptions import Assumptions
from gpverify.claims.case import Case
from gpverify.claims.tracking import (
    MOST_PIECES,
    Stage,
    TrackingClaim,
    TrackingEvidence,
    is_plant_of,
)
from gpverify.errors import InputError
from gpverify.kernels import Linear, SquaredExponential
from tests.claims.small_loops import even_tree, outcome
from tests.claims.tracking_laws import KERNEL, law_of, learning

IDENTITY, DOMAIN, PLANT = (("1", "0"), ("0", "1")), ((-1.0, 1.0),) * 2, NoiseFree(1)
CLAIM = TrackingClaim(None, (0.5, 0.5), (0, 0), (0, 0), None, (0.13, 0.13), (2.6, 2.6), 0.1)
WIDE = Stage((0.05, 0.05), (0.21, 0.21), (1.22, 1.22))
NARROW = replace(WIDE, slack=(0.003, 0.003))
MODEL = gv.GP([[0.0, 0.0]], [[0.0, 0.0]], SquaredExponential(0.01, 1), 0)
MODELLED = Stage((0.15, 0.15), (0.1, 0.1), (0.01, 0.01), ((-0.2, 0.6),) * 2, even_tree("0101"))


def plant_of(law, gp=None, domain=DOMAIN, targets="derivative", **fields):
    """The law's own system, but for these fields of its structure."""
    inputs, states = ["u", "v"][: law.joints], ["x", "y"][: law.joints]
    features = (states + inputs)[: gp.input_count] if gp else None
    parts = {"states": states, "inputs": inputs, "known": ["0"] * law.joints, "features": features}
    stored = gv.System(gp, targets=targets, domain=domain, **parts).stored()
    structure = replace(stored.structure, **{"known": law.known_dynamics()} | fields)
    return replace(stored, structure=structure).restored()


def checked(law, system, plant, stages, **fields):
    case = Case(system, Assumptions(plant), TrackingEvidence(stages, 10.0, 4), law)
    return outcome(replace(CLAIM, **fields), case)


def online(stages=(WIDE,), learns=(), plant=PLANT, domain=DOMAIN, **fields):
    law = law_of(learning(joints=2, **dict(learns)), period=1e-3, matrix=IDENTITY)
    return checked(law, plant_of(law, domain=domain), plant, stages, **fields)


def fixed(stage=MODELLED, plant=None, targets="derivative", **fields):
    law, own = law_of(period=1e-3, matrix=IDENTITY), {"band": Band(1, 1e-3), "dwell": None}
    return checked(law, plant_of(law, MODEL, targets=targets), plant, (stage,), **own | fields)


@pytest.mark.parametrize(
    ("parts", "expected"),
    [
        ({}, "proved"),
        ({"plant": None, "band": Band(1)}, "proved"),
        ({"domain": ((-1, 1), (-1, 0.499))}, "domain"),
        ({"domain": ((-1, 1), (-0.12, 1))}, "domain"),
        ({"start_error": (0, 0.501)}, "domain"),
        ({"stages": (replace(WIDE, slack=(0.05, 0.003)),)}, "slack"),
        ({"input_error": (0, 0.05)}, "slack"),
        ({"stages": (replace(WIDE, error=(0.21, 0.199)),)}, "model"),
        ({"stages": (replace(WIDE, size=(1.22, 1.199)),)}, "model"),
        ({"bound": (0.13, 0.124)}, "bound"),
        ({"largest_input": (2.6, 2.2)}, "input"),
        ({"dwell": 0.2}, "dwell"),
        ({"dwell": None}, "dwell"),
        ({"learns": {"band": (0.1, 0.05)}}, "dwell"),
        ({"learns": {"margin": 1.0}}, "controller"),
        ({"band": Band(1)}, "controller"),
        ({"plant": None}, "controller"),
        ({"plant": NoiseFree([1, 1.001])}, "controller"),
        ({"plant": BoundedNoise(1, [0, 1e-3])}, "controller"),
    ],
)
def test_each_joint_of_a_learning_law_must_meet_each_condition(parts, expected):
    assert online(**parts) == expected


@pytest.mark.parametrize(
    ("parts", "expected"),
    [
        ({}, "proved"),
        ({"plant": NoiseFree(0.9)}, "proved"),
        ({"plant": NoiseFree(1.01)}, "bound"),
        ({"stage": replace(MODELLED, box=((-0.2, 0.6), (-0.2, 0.499)))}, "model"),
        ({"stage": replace(MODELLED, error=(0.1, 0.06))}, "model"),  # sigma reaches 0.063
        ({"dwell": 0.1}, "dwell"),
        ({"targets": "delta"}, "controller"),
    ],
)
def test_a_fixed_model_must_be_good_along_the_whole_tube(parts, expected):
    assert fixed(**parts) == expected


def test_a_later_stage_holds_in_the_limit_only_if_the_claim_has_no_end():
    claimed = {"stages": (WIDE, NARROW), "bound": (0.102, 0.102)}
    assert online(**claimed) == "proved"
    assert online(**claimed, horizon=10.0) == "slack"
    assert online(**claimed, learns={"most_readings": 9}) == "slack"


def test_a_later_stage_holds_from_its_own_time_but_the_first_from_the_start():
    late = replace(NARROW, since=5.0)
    assert online((WIDE, late), horizon=10.0, bound=(0.102, 0.102)) == "proved"
    assert online((WIDE, late), horizon=5.0) == "controller"
    assert online((late,), horizon=10.0) == "slack"


def test_an_adapted_gain_has_no_timed_stages():
    claimed = {"learns": {"trigger": "time", "interval": 0.01}, "dwell": 0.009, "horizon": 10.0}
    claimed["largest_input"] = 3, 3
    assert online(**claimed) == "proved"
    assert online((WIDE, WIDE), **claimed) == "controller"


def test_rounding_in_the_clock_may_shorten_an_interval():
    claimed = {"learns": {"trigger": "time", "interval": 0.01}, "largest_input": (3, 3)}
    assert online(**claimed, dwell=0.01 * (1 - 1e-8)) == "proved"
    assert online(**claimed, dwell=0.01 * (1 - 1e-10)) == "dwell"


def test_the_system_must_be_the_laws_own_plant():
    law = law_of(matrix=IDENTITY)
    own = plant_of(law, MODEL).structure
    others = [
        {"inputs": ("u", "v", "w"), "units": ("",) * 5},
        {"known": own.known[::-1]},
        {"features": own.features[::-1]},
        {"learned": own.learned[::-1]},
        {"controller": own.features},
    ]
    assert is_plant_of(law, plant_of(law, MODEL))
    assert not any(is_plant_of(law, plant_of(law, MODEL, **fields)) for fields in others)


@pytest.mark.parametrize(("kernel", "expected"), [(Linear(1), "proved"), (KERNEL, "controller")])
def test_a_learned_g_needs_a_model_that_is_affine_in_the_input(kernel, expected):
    law, gp = law_of(matrix=None), gv.GP([[0.0, 0.0]], [[0.0]], kernel, 1, prior_slopes=[[0, 2.0]])
    stage = Stage([0.02], [0.01], [1.0], ((-1, 1), (-1.5, 1.5)), ".")
    sizes = {"start": [0.5], "start_error": [0], "input_error": [0], "largest_input": [1.1]}
    system = plant_of(law, gp, DOMAIN[:1])
    assert checked(law, system, None, (stage,), bound=[0.011], dwell=None, **sizes) == expected


def test_long_references_are_limited_to_fewer_pieces():
    law = law_of(learning(joints=2), reference="+".join(["sin(t)"] * 9), matrix=IDENTITY)
    evidence = TrackingEvidence((WIDE,), 10.0, MOST_PIECES)
    with pytest.raises(InputError, match="so many pieces"):
        CLAIM.disturbances(Case(plant_of(law), Assumptions(PLANT), evidence, law), FloatBall)


@pytest.mark.parametrize(
    "make",
    [
        lambda: replace(WIDE, since=-1.0),
        lambda: replace(CLAIM, horizon=0.0),
        lambda: replace(CLAIM, dwell=-1.0),
        lambda: TrackingEvidence((WIDE,), 0.0, 4),
        lambda: TrackingEvidence((WIDE,), 1e305, 4),
    ],
)
def test_a_time_out_of_range_is_refused(make):
    with pytest.raises(InputError, match=r"time|span"):
        make()
