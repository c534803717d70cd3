"""What the claims about a guarded motion ask of its law and its model."""

from fractions import Fraction

import numpy as np
import pytest

import gpverify as gv
from gpverify.arithmetic import ArbBall
from gpverify.claims.assumptions import Assumptions
from gpverify.claims.case import Case
from gpverify.claims.motion import MotionClaim
from gpverify.claims.noise_bound import NoiseEvidence, noisy_model
from gpverify.claims.noisy_motion import NoisyMotionClaim
from gpverify.errors import InputError
from gpverify.gp.posterior import Approximation, Posterior
from gpverify.lyapunov import Quadratic, SquareSum
from gpverify.runtime import MotionLaw
from tests.claims.small_loops import even_tree, formulas, outcome
from tests.motion.examples import bare

KERNEL, MODEL = gv.kernels.SquaredExponential(1, 1), bare(1)


def well(goal=0.0, steepness=1.0, **parts):
    return SquareSum(Quadratic([[steepness]], [goal]), [1.0], **parts)


LAW = MotionLaw((well(), well(1.0)), 0.5)


def motion(law=LAW, system=MODEL, goals=((0.0,), (1.0,)), decay=0.5):
    return outcome(MotionClaim(goals, decay), Case(system, Assumptions(), None, law))


def noisy(offset=0.2, form="stochastic", decay=0.5, **parts):
    law, evidence = MotionLaw((well(**parts),), 0.5, form=form), NoiseEvidence(even_tree("00000"))
    claim = NoisyMotionClaim((0.0,), decay, offset)
    return outcome(claim, Case(MODEL, Assumptions(), evidence, law))


@pytest.mark.parametrize(
    ("parts", "expected"),
    [
        ({}, "proved"),
        ({"decay": 0.25}, "proved"),
        ({"decay": 0.501}, "decay"),
        ({"decay": 0.0}, "decay"),
        ({"goals": ((0.0,), (1.001,))}, "goal"),
        ({"law": MotionLaw(LAW.wells, 0.5, (((-1, 1),), ((1, 2),)))}, "goal"),
        ({"law": MotionLaw(LAW.wells, 0.5, form="stochastic")}, "controller"),
        ({"law": MotionLaw((well(), well(1.0, 1e-305)), 0.5)}, "controller"),
        ({"system": formulas("x", inputs=())}, "controller"),
        ({"system": formulas("u", targets="next")}, "controller"),
        ({"system": bare(2)}, "controller"),
    ],
)
def test_a_motion_is_claimed_only_as_its_guard_enforces_it(parts, expected):
    assert motion(**parts) == expected


def test_the_offset_must_cover_the_noise_at_the_goal():
    """1 - exp(-x^2) - x^2 / 2 is largest where x^2 = log 2."""
    least = (1 - np.log(2)) / 2
    assert (noisy(1.05 * least), noisy(0.999 * least)) == ("proved", "noise")
    with pytest.raises(InputError, match="offset"):
        noisy(-1e-9)


def test_a_noisy_motion_needs_a_guard_that_takes_the_mean_of_v():
    assert noisy(form="deterministic") == noisy(ramps=((9.0,),)) == "controller"
    assert noisy(decay=0.501) == "decay"


@pytest.mark.parametrize("decay", [0.1, 0.2, 0.3, 1e-20])
def test_the_share_that_the_decay_leaves_is_rounded_down(decay):
    with ArbBall.active():
        share = NoisyMotionClaim((0.0,), decay, 0.0).condition(MODEL, LAW, ArbBall).share
    assert 0 <= 1 - Fraction(decay) - Fraction(share) < 1e-15


def test_only_an_exact_model_of_the_steps_has_noise_of_its_own():
    wider = Posterior([[0.0]], [0.0], KERNEL, 1, approximation=Approximation(np.ones((1, 1)), 1))
    systems = [
        (None, {"known": ["x1"]}),
        (MODEL.gp, {"known": ["x1"]}),
        (MODEL.gp, {"targets": "derivative"}),
        (gv.GP([[0.0, 0.0]], [[0.0]], KERNEL, 0), {"inputs": ["u"]}),
        (gv.GP.from_outputs([wider], MODEL.gp.origin), {}),
    ]
    assert noisy_model(MODEL) is MODEL.gp
    for gp, parts in systems:
        system = gv.System(gp, domain=[(-1, 1)], **{"targets": "next"} | parts)
        with pytest.raises(InputError, match="a stochastic model"):
            noisy_model(system)
