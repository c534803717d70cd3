"""Premises that the data, the model's record or the arguments rule out."""

import numpy as np
import pytest
from scipy.stats import chi2

import gpverify as gv
from gpverify import bounds
from gpverify.arithmetic import Boxes
from gpverify.bounds.contradiction import is_chained, logged_rows, smallest_norm
from gpverify.bounds.readings import online_terms
from gpverify.errors import ContradictionError, InputError
from gpverify.gp import Posterior
from gpverify.gp.model import Origin
from gpverify.gp.posterior import Approximation

KERNEL = gv.kernels.SquaredExponential(1, 1)
BOX = [(-1, 1)]
STATES = np.array([0.9, -0.2, 0.5, 0.45, -0.8, 0.1])


def single(target=0.0, noise=1.0, **origin):
    return gv.GP.from_outputs(gv.GP([0], [target], KERNEL, noise).outputs, Origin(**origin))


def sparse():
    output = Posterior([0], [0], KERNEL, 1, approximation=Approximation(np.ones((1, 1))))
    return gv.GP.from_outputs([output], Origin())


def logged(targets="next"):
    return gv.GP(STATES[:-1], STATES[1:] - STATES[:-1] * (targets == "delta"), KERNEL, 1)


@pytest.mark.parametrize("enough", [0, 1.2, 10])
@pytest.mark.parametrize("length", [0.5, 2])
def test_the_smallest_norm_for_one_row_is_its_target_less_the_noise(length, enough):
    """The model's own mean is 1.5 there, so it has the norm 1.5 and the residual 1.5."""
    found = smallest_norm(single(3).outputs[0], length, enough)
    assert found == pytest.approx(1.5 if (length, enough) == (2, 10) else 3 - length, rel=1e-4)


def test_noise_and_allowance_together_may_explain_a_target():
    assert bounds.AbbasiYadkori(1.01, 0, 0.5, allowance=2).beta(single(3)) > 0
    assert bounds.BoundedNoise(1.01, 1, allowance=1).beta(single(3)) > 0
    with pytest.raises(ContradictionError, match="smallest norm"):
        bounds.AbbasiYadkori(0.99, 0, 0.5, allowance=2).beta(single(3))


def test_a_norm_barely_below_the_interpolants_is_refused():
    with pytest.raises(ContradictionError) as refusal:
        bounds.NoiseFree(3 - 1e-7).beta(single(3, 0))
    assert refusal.value.smallest_norm == pytest.approx(3, rel=1e-12)


def test_a_target_must_be_a_plausible_draw_from_the_prior():
    most = np.sqrt(2) * (np.sqrt(chi2.isf(0.01, 1)) + 0.5)
    bound = bounds.Bayesian(0.01, BOX, allowance=0.5)
    assert bound.beta(single(0.99 * most)) > 0
    with pytest.raises(ContradictionError, match="no plausible draw"):
        bound.beta(single(1.01 * most))


@pytest.mark.parametrize("targets", ["next", "delta"])
def test_the_noise_of_a_log_cannot_be_put_on_its_targets_alone(targets):
    exact = {"state_error": 0, "disturbance": 0}
    for bound in bounds.RKHS(2, 1, 0.01, **exact), bounds.Bayesian(0.01, BOX, **exact):
        assert bound.beta(logged(targets), "derivative") > 0
        with pytest.raises(ContradictionError, match="logged states"):
            bound.beta(logged(targets), targets)
    assert logged_rows(logged(targets).with_known([0], [0]), targets) == 5


def test_only_rows_that_end_where_others_start_are_chained():
    starts, ends = STATES[:-1, None], STATES[1:, None]
    assert is_chained(starts, ends)
    assert not is_chained(starts, ends + 0.01)
    assert not is_chained(starts, starts)
    assert not is_chained(starts[:0], ends[:0])
    assert not is_chained(starts, np.r_[ends[:-1], [[np.nan]]])


def test_a_bayesian_bound_covers_boxes_only_if_it_holds_them_all():
    low = np.array([[-1.0], [0.0]])
    assert bounds.Bayesian(0.1, BOX).covers(Boxes(low, low + 1))
    assert not bounds.Bayesian(0.1, BOX).covers(Boxes(low, low + 1.5))


CALM = {"state_error": 0, "disturbance": 0}
HUGE = {"allowance": 1e308, "disturbance": 1e308}
REFUSED = [
    (lambda: bounds.Bayesian(0.1, BOX, cells=2.5), "cells"),
    (lambda: bounds.Bayesian(0.1, BOX, cells=0), "cells"),
    (lambda: bounds.Bayesian(0.1, BOX, cells=10**15 + 1), "cells"),
    (lambda: bounds.Bayesian(0.1, BOX).beta(single(tuned_on_data=True)), "fixed beforehand"),
    (lambda: bounds.Mixture(1, 1, 0.1).beta(single(tuned_on_data=True)), "fixed beforehand"),
    (lambda: bounds.Mixture(1, 1, 0.1).beta(single(noise=0)), "interpolates"),
    (lambda: bounds.BoundedNoise(1, 1).beta(single(noise=0)), "interpolates"),
    (lambda: bounds.BoundedNoise(1, 1e308).beta(single(noise=1e-3)), "the bound is not finite"),
    (lambda: bounds.NoiseFree(1, **HUGE).beta(single(noise=1e3)), "the bound is not finite"),
    (lambda: bounds.NoiseFree(1, state_error=0).beta(single(), "next"), "needs both"),
    (lambda: bounds.NoiseFree(1, disturbance=0).beta(single(log="raw")), "needs both"),
    (lambda: bounds.RKHS(1, 1, 0.1, **CALM).beta(single(log="resampled")), "resampled"),
    (lambda: bounds.NoiseFree(1).beta(single().outputs[0]), "expected a gpverify.GP"),
    (lambda: bounds.NoiseFree(1).beta(sparse()), "sparse"),
    (lambda: bounds.realised_information_gain(sparse()), "sparse"),
    (lambda: bounds.variance_near_data(sparse(), [0]), "sparse"),
    (lambda: bounds.information_gain(KERNEL, BOX, 2, -1), "noise_std must be positive"),
    (lambda: bounds.learning_rate(KERNEL, BOX, 9, 1, 0.1, density=0), "density"),
    (lambda: bounds.learning_rate(KERNEL, BOX, 9, 1, 0.1, density=1.1), "density"),
    (lambda: bounds.learning_rate(KERNEL, BOX, 9, -1, 0.1), "noise_std"),
    (lambda: bounds.lambert_radius(2, 1, -1), "must be positive"),
    (lambda: bounds.covering_requirement(1, 3000, 1).points, "more than"),
    (lambda: bounds.covering_requirement(1, 1e6, 1).points, "more than"),
    (lambda: online_terms(bounds.Bayesian(0.1, BOX), 1, 9), "does not survive forgetting"),
    (lambda: online_terms(bounds.NoiseFree(1, state_error=0.1), 1, 9), "exact states"),
    (lambda: online_terms(bounds.RKHS(1, 1, 0.1), 1, None), "give most_readings"),
]


@pytest.mark.parametrize(("call", "cause"), REFUSED, ids=[each[1] for each in REFUSED])
def test_a_premise_that_does_not_fit_is_named(call, cause):
    with pytest.raises(InputError, match=cause):
        call()


def test_unchained_rows_end_in_logged_states_only_if_the_origin_says_so():
    trials = gv.GP(STATES, STATES + 3, KERNEL, 1)
    assert logged_rows(trials, "next") == 0
    assert logged_rows(gv.GP.from_outputs(trials.outputs, Origin(log="raw")), "next") == 6
    assert logged_rows(gv.GP(STATES, np.c_[STATES, STATES], KERNEL, 1), "next") == 0
    rows = np.c_[STATES, STATES]
    outputs = [gv.GP(rows[:n], STATES[1 : n + 1], KERNEL, 1).outputs[0] for n in (4, 5)]
    assert logged_rows(gv.GP.from_outputs(outputs, Origin()), "next") == 0
