"""What the stored laws accept, and the motion guard's decisions."""

import numpy as np
import pytest
from msgspec.structs import replace

import gpverify as gv
from gpverify.errors import InputError
from gpverify.expressions import Formula
from gpverify.expressions.algebras import Floats
from gpverify.lyapunov import Quadratic, SquareSum
from gpverify.runtime import FeedbackLaw, MotionLaw, TrackingLaw
from gpverify.runtime.motion_law import MOST_GOALS
from gpverify.runtime.tracking_law import Learning

KERNEL = gv.kernels.SquaredExponential(1, 1)
ONE, variable = Formula.number(1.0), Formula.variable


def feedback(index=0, **fields):
    given = {"lyapunov": Quadratic([[1]]), "level": 1.0, "limits": None, "period": None}
    return FeedbackLaw(**{"formulas": (variable(index),)} | given | fields)


def well(*centre):
    return SquareSum(Quadratic(np.eye(len(centre)), centre), [1] * len(centre))


def learning(joints=1, **fields):
    sizes = {name: [1] * joints for name in ("norm", "reading_error", "dead_band")}
    return Learning(**{"kernels": (KERNEL,) * joints, "trigger": "event"} | sizes | fields)


def timed(joints=1, **fields):
    return learning(joints, **{"trigger": "time", "interval": 0.1} | fields)


def tracking(joints=1, **fields):
    given = {"references": (ONE,) * joints, "order": 2, "period": None}
    given |= {"gains": [1] * joints, "poles": [1] * joints}
    return TrackingLaw(**given | {"input_matrix": ((ONE,) * joints,) * joints} | fields)


def system(targets="derivative", **structure):
    gp = gv.GP([0], [0], KERNEL, 1)
    structure = {"features": ["x"]} | structure
    return gv.System(
        gp, targets=targets, domain=[(-1, 1)], states=["x"], inputs=["u"], known=["u"], **structure
    )


def test_a_feedback_law_knows_whether_it_names_slopes_or_means():
    assert [feedback(i).uses for i in range(3)] == [(False, False), (True, False), (False, True)]


def test_a_feedback_law_fits_only_its_own_kind_of_open_loop():
    assert feedback(2, period=0.1, largest_norm=1.0).fits(system())
    assert feedback().fits(system("next"))
    assert not feedback(3).fits(system())
    assert not feedback(2).fits(system(features=["u"]))
    assert not feedback(formulas=(ONE, ONE)).fits(system())
    assert not feedback(lyapunov=Quadratic(np.eye(2))).fits(system())
    assert not feedback().fits(system().with_controller(["-x"]))
    assert not feedback(period=0.1).fits(system("next"))


def test_the_guard_takes_the_first_proposal_that_decays_towards_the_same_goal():
    law = MotionLaw((well(0, 0), well(3, 0)), 0.75)
    ceiling = law.ceiling(np.array([1.0, 0]))
    too_slow, elsewhere = [np.nextafter(0.5, 1), 0], [3, 0]
    bad = [too_slow, elsewhere, [0, np.nan], [0], [0, 0, 0]]
    assert law.guarded(ceiling, [*bad, [0.5, 0], [0.1, 0]]).tolist() == [0.5, 0]
    assert law.guarded(ceiling, bad).tolist() == [0, 0]
    assert law.guarded(ceiling, [[0.5, 0], [0.25, 0]], np.array([0, 0.125]))[0] == 0.25


def test_only_a_dead_band_with_a_time_trigger_adapts_the_gain():
    assert timed().adapts_gain
    assert not timed(dead_band=0).adapts_gain
    assert not learning().adapts_gain


@pytest.mark.parametrize("order", [1, 2, 4])
def test_the_coefficients_are_those_of_the_poles(order):
    filters, feedbacks = tracking(order=order, gains=5, poles=3).coefficients
    assert filters[::-1, 0] == pytest.approx(np.poly([-3] * (order - 1)))
    assert feedbacks[:0:-1, 0] == pytest.approx(np.poly([-3] * (order - 1) + [-5])[1:-1])
    assert feedbacks[0, 0] == 5 * 3 ** (order - 1)


def test_the_known_dynamics_are_chains_of_integrators_and_g_u():
    law = tracking(2, input_matrix=((ONE, variable(0)), (variable(1), ONE)))
    values = list(np.array([2.0, 3, 5, 7, 11, 13])[:, None])
    found = [each.evaluate(values, Floats((1,))).item() for each in law.known_dynamics()]
    assert found == [5, 7, 11 + 2 * 13, 3 * 11 + 13]


REFUSED = [
    (lambda: feedback(filter_margin=-1.0, limits=((-1, 1),)), "must be positive"),
    (lambda: feedback(filter_margin=1.0), "needs limits"),
    (lambda: feedback(largest_norm=1.0, limits=((1, 2),)), "must hold zero"),
    (lambda: feedback(largest_norm=1.0, limits=((-2, -1),)), "must hold zero"),
    (lambda: MotionLaw((well(0),), 0), "decay"),
    (lambda: MotionLaw((well(0),), 1), "decay"),
    (lambda: MotionLaw((), 0.5), "goals"),
    (lambda: MotionLaw((well(0),) * (MOST_GOALS + 1), 0.5), "goals"),
    (lambda: MotionLaw((well(0), well(0, 0)), 0.5), "one dimension"),
    (lambda: MotionLaw((well(0), well(3)), 0.5, (((-1, 1),),)), "a region for each"),
    (lambda: learning(norm=[1, 1]), "each joint needs"),
    (lambda: learning(margin=-0.1), "margin"),
    (lambda: learning(margin=1.1), "margin"),
    (lambda: learning(lookahead=0), "lookahead"),
    (lambda: learning(interval=0.1), "no interval"),
    (lambda: learning(dead_band=0), "positive dead_band"),
    (lambda: learning(kernels=(gv.kernels.Linear(1),)), "needs a squared-exponential"),
    (lambda: timed(margin=0.5), "no margin"),
    (lambda: timed(interval=None), "positive interval"),
    (lambda: timed(interval=0), "positive interval"),
    (lambda: timed(2, dead_band=[0, 1]), "every joint"),
    (lambda: tracking(gains=[1, 1]), "as many"),
    (lambda: tracking(learning=learning(2)), "as many"),
    (lambda: replace(tracking(2), input_matrix=None, least_slope=1.0), "single joint"),
    (lambda: tracking(20, order=6), "there may be"),
    (lambda: tracking(gains=0), "gains and poles"),
    (lambda: tracking(poles=2e9), "gains and poles"),
    (lambda: tracking(references=(variable(1),)), "only name the time"),
    (lambda: tracking(input_matrix=((variable(2),),)), "only the states"),
    (lambda: tracking(period=0.0), "period"),
    (lambda: tracking(input_matrix=None, least_slope=0.0), "positive least slope"),
    (lambda: tracking(input_matrix=None, least_slope=1.0, learning=learning()), "fixed model"),
]


@pytest.mark.parametrize(("build", "cause"), REFUSED, ids=[each[1] for each in REFUSED])
def test_a_law_that_no_theorem_covers_is_refused(build, cause):
    with pytest.raises(InputError, match=cause):
        build()
