"""In a claim with an end, a later stage holds from a stated time on and narrows the tube."""

import sys

import numpy as np
import pytest
from scipy.linalg import expm

import gpverify as gv
from gpverify.arithmetic import FloatBall
from gpverify.claims.tracking_loop import Loop
from gpverify.kernels import SquaredExponential
from tests.helpers import setting, times


def certified(start=(5.0,), **options):
    defaults = {"gain": 2, "period": 0.01, "dead_band": 0.01, "horizon": 40.0}
    return gv.control.track(
        SquaredExponential(1, 1),
        reference="0",
        order=len(start),
        start=start,
        domain=[(-1e3, 1e3)] * len(start),
        error=gv.bounds.NoiseFree(0.1),
        **defaults | options,
    ).certificate


@pytest.fixture(scope="module")
def staged():
    return certified()


def stage(index, name, new):
    return setting("evidence", "stages", index, name, new)


@pytest.mark.parametrize("exact", [False, True])
def test_an_honest_file_passes(staged, tmp_path, exact):
    staged.save(path := tmp_path / "staged.cert")
    assert gv.check(path, exact=exact).verdict == "proved"


def test_stages_narrow_the_bound(staged):
    assert staged.tracking_bound < 0.1 * certified(horizon=1.0).tracking_bound


@pytest.mark.parametrize(
    "change",
    [
        stage(1, "since", 0),
        stage(1, "since", times(0.5)),
        stage(-1, "since", times(0.2)),
        stage(1, "slack", times(0.9)),
        stage(-1, "slack", times(0.9)),
        stage(-1, "slack", [100]),
        stage(-1, "since", 1e300),
        stage(-1, "since", sys.float_info.max),
        setting("claim", "horizon", 1),
        setting("claim", "bound", times(0.99)),
    ],
)
def test_an_edit_fails_the_check(staged, edited, change):
    assert gv.check(edited(staged, change)).verdict == "unknown"


@pytest.mark.parametrize("since", [-1, float("nan"), float("inf")])
def test_a_stage_must_begin_at_a_time(staged, edited, since):
    with pytest.raises(gv.errors.FileFormatError):
        gv.check(edited(staged, stage(1, "since", since)))


@pytest.mark.parametrize("margin", [0, 0.5])
@pytest.mark.parametrize("order", [1, 2, 3])
def test_the_worst_disturbance_keeps_to_the_narrowed_tube(order, margin):
    """Each run is the bang-bang D for one derivative at one time, as large as r then allows."""
    gain, pole, band, first, later, since, step = 2, 3, 0.01, 1.0, 0.05, 4, 0.005
    start = np.full(order, 0.1)
    law = certified(start, pole=pole, margin=margin, period=1e-4, horizon=0.01).controller.law
    with FloatBall.active():
        loop = Loop(law, FloatBall.exact(start[:, None]), 10.0, 8, False, FloatBall)
        wide = loop.errors(np.array([first]), np.zeros(1))
        low, high = loop.narrowed(wide, np.array([first]), np.array([later]), since)
    assert (high[-1] < 0.1 * wide.high[-1]).all()

    matrix = np.eye(order + 1, k=1)
    matrix[order - 1, :order] = -np.poly([-pole] * (order - 1) + [-gain])[:0:-1]
    outputs, filters = matrix[:order], np.atleast_1d(np.poly([-pole] * (order - 1)))[::-1]
    flow = expm(matrix * step)[:order]
    responses = [flow[:, -1]]
    for _ in range(1600):
        responses.append(flow[:, :-1] @ responses[-1])
    responses = np.c_[responses, responses @ outputs[-1, :-1]]
    targets, columns = (each.ravel() for each in np.mgrid[790:1600:30, : order + 1])
    states = np.tile(start, (len(targets), 1))
    for index in range(1600):
        slack = first if index * step < since else later
        size = gain * np.maximum(margin * abs(states @ filters), band) + slack
        lags = targets - 1 - index
        signs = np.where(lags < 0, 1, np.sign(responses[np.maximum(lags, 0), columns]))
        driven = np.c_[states, 0.99 * size * signs]  # held, while |r| may fall
        errors = np.c_[states, driven @ outputs[-1]]
        piece = np.searchsorted(loop.times, index * step, "right") - 1
        assert ((low[piece, :, 0] <= errors) & (errors <= high[piece, :, 0])).all()
        states = driven @ flow.T


def test_a_stage_after_the_horizon_is_refused(staged, edited):
    last = staged.proof.evidence.stages[-1].since
    assert "after the horizon" in gv.check(edited(staged, setting("claim", "horizon", last))).reason
