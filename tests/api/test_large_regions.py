"""Regions of functions that are not quadratic, constraints and chains."""

import numpy as np
import pytest
import sympy
from typer.testing import CliRunner

import gpverify as gv
from benchmarks import regions
from gpverify.api.sets import SublevelSet
from gpverify.arithmetic import Boxes, FloatBall
from gpverify.claims.assumptions import Assumptions
from gpverify.claims.region import RegionClaim
from gpverify.cli.commands import app
from gpverify.search.landscape import Landscape
from gpverify.search.rounds import most_promising
from gpverify.search.task import Constraints, Task
from gpverify.systems import SystemEnclosure
from tests.helpers import learned, setting, simulate, times

VAN_DER_POL = regions.known("van der pol 1")
STARTS = np.random.default_rng(0).uniform([-2.5, -3.5], [2.5, 3.5], (4000, 2))
WELLS = gv.System(known=["x1 - x1^3"], targets="derivative", domain=[(-2, 2)])


@pytest.fixture(scope="module")
def large():
    return gv.certify(VAN_DER_POL).certificate


def test_the_default_proves_nearly_the_whole_basin_and_no_more(large):
    inside, converges = large.region.contains(STARTS), regions.basin(VAN_DER_POL, STARTS)
    assert not (inside & ~converges).any()
    assert inside.sum() > 0.98 * converges.sum()
    assert large.basin_volume == pytest.approx(35 * converges.mean(), rel=0.05)
    path = simulate(VAN_DER_POL.motion, STARTS[inside][:200], False, 60)
    assert abs(path[-1]).max() < 1e-3


def test_the_bounds_of_a_small_slanted_set_in_four_states_hold_it_closely():
    slanted = gv.lyapunov.Expression.of("30 * (a + b + c + d)^2 + a^2 + b^2 + c^2 + d^2", "abcd")
    claim = RegionClaim(None, slanted, 0.0, 1.0, 0.0, ((-2.0, 2.0),) * 4)
    ratios = SublevelSet(claim, 1e-4).bounds * [-1, 1] / np.sqrt(1e-4 * (1 - 30 / 121))
    assert ((ratios >= 1) & (ratios < 1.05)).all()


def test_the_bounds_of_a_curved_region_hold_it_closely(large):
    low, high = large.region.bounds.T
    points = np.random.default_rng(0).uniform(1.1 * low, 1.1 * high, (500_000, 2))
    points = points[abs(2 * (points - low) / (high - low) - 1).max(1) > 0.97]
    inside = points[large.region.contains(points)]
    assert np.all((low <= inside.min(0)) & (inside.max(0) <= high))
    assert np.ptp(inside, axis=0) == pytest.approx(high - low, rel=0.01)


def test_a_polynomial_certificate_is_checked_in_arb_and_reported(large, tmp_path):
    large.save(tmp_path / "large.cert")
    large.report(tmp_path / "large.html")
    assert "the stored part of V" in gv.check(tmp_path / "large.cert", exact=True).reason
    assert "stored polynomial" in (tmp_path / "large.html").read_text()


@pytest.mark.parametrize(
    "change",
    [
        setting("claim", "outer", times(1.5)),
        setting(
            "claim", "cells", "runs", lambda runs: [runs[0] + 900, *runs[1:-1], runs[-1] - 900]
        ),
        setting("claim", "lyapunov", "scales", times(1.02)),
        setting("evidence", "fence", "."),
        setting("claim", "convergence", "box", times(0.01)),
    ],
)
def test_edited_polynomial_certificates_fail(large, edited, change):
    assert gv.check(edited(large, change)).verdict != "proved"


def test_the_best_quadratic_is_no_smaller_than_the_linearisations():
    system = regions.known("two machines")
    plain, best = (gv.certify(system, lyapunov=each) for each in ("linearisation", "quadratic"))
    assert isinstance(best.certificate.claim.lyapunov, gv.lyapunov.Quadratic)
    assert best.certificate.region.volume >= plain.certificate.region.volume


def test_a_discounted_cost_proves_most_of_a_maps_basin(edited):
    system = learned(lambda x: 0.2 * (x**3 - x), targets="delta")
    certificate = gv.certify(system, lyapunov="bellman").certificate
    assert certificate.region.contains([[-0.85], [0.85]]).all()
    assert not certificate.region.contains([[-1.001], [1.001], [50]]).any()
    assert gv.check(edited(certificate, lambda _: None)).verdict == "proved"


def test_a_double_wells_far_component_is_not_in_the_region():
    x = sympy.Symbol("x1")
    certificate = gv.certify(WELLS, near=[1], lyapunov=(x**2 - 1) ** 2).certificate
    assert certificate.region.contains([[0.3], [1.3]]).all()
    assert not certificate.region.contains([[-1], [-0.9], [0]]).any()
    assert "stored part" in certificate.headline


def test_a_level_that_joins_two_wells_is_not_proved():
    assert gv.verify(WELLS, "(x1^2 - 1)^2", inner=0.01, outer=1.001, timeout=5).verdict != "proved"


@pytest.mark.parametrize("lyapunov", ["linearisation", "auto"])
def test_the_region_keeps_off_an_unsafe_set(lyapunov, edited):
    certificate = gv.certify(
        VAN_DER_POL, lyapunov=lyapunov, avoid="(x1 - 1)^2 + x2^2 <= 0.09", timeout=8
    ).certificate
    inside = STARTS[certificate.region.contains(STARTS)]
    assert len(inside) > 100
    assert (
        np.linalg.norm(simulate(VAN_DER_POL.motion, inside, False, 10) - [1, 0], axis=2).min() > 0.3
    )
    assert "Throughout the region" in str(certificate)
    assert gv.check(edited(certificate, setting("claim", "outer", times(1.2)))).verdict != "proved"


def test_the_input_keeps_within_its_limits():
    plant = gv.System(known=["x1 + u"], inputs=["u"], targets="derivative", domain=[(-2, 2)])
    region = gv.certify(
        plant.with_controller(["-4 * x1"]), input_limits=[(-2, 1)]
    ).certificate.region
    assert region.contains([[-0.24], [0.24]]).all()
    assert not region.contains([[-0.2501], [0.5001]]).any()


def test_given_starts_are_held_or_named():
    assert gv.certify(VAN_DER_POL, must_contain=[[1.5, 1.5]]).certificate.region.contains(
        [[1.5, 1.5]]
    )[0]
    result = gv.certify(WELLS, near=[1], must_contain=[[-0.5]])
    assert (result.verdict, "(-0.5)" in result.reason) == ("unknown", True)


def test_a_chain_joins_a_large_region_to_convergence(edited, tmp_path):
    system = gv.System(known=["-x1 + x1^3"], targets="derivative", domain=[(-2, 2)])
    wide = gv.verify(system, "x1^4", inner=0.01, outer=0.9).certificate
    local = gv.certify(system, lyapunov="linearisation", avoid="x1 >= 0.4").certificate
    joined = gv.chain(wide, local).certificate
    assert "converges" in joined.headline
    assert joined.region.contains([[0.95]])[0]
    assert gv.check(edited(joined, lambda _: None)).verdict == "proved"
    assert gv.check(edited(joined, setting("claim", "first", "inner", 0.03))).verdict != "proved"
    narrow = gv.certify(system, lyapunov="linearisation", avoid="x1 >= 0.316").certificate
    assert "second region" in gv.chain(wide, narrow).reason
    with pytest.raises(gv.errors.InputError, match="same system"):
        gv.chain(wide, gv.certify(WELLS, near=[1], lyapunov="linearisation").certificate)


def test_a_chain_lists_and_adds_up_the_assumptions_of_both_steps():
    inputs, kernel = np.linspace(-1.5, 1.5, 25)[:, None], gv.kernels.SquaredExponential(1, 1)
    outputs = kernel(inputs, np.array([[-1.0]])) - kernel(inputs, np.array([[1.0]]))
    system = gv.System(
        gv.GP(inputs, outputs, kernel, 1e-3), targets="derivative", domain=[(-1.4, 1.4)]
    )

    def step(allowance, inner, outer):
        error = gv.bounds.RKHS(norm=1.5, noise_std=1e-3, delta=0.01, allowance=allowance)
        return gv.verify(system, "x1^2", inner=inner, outer=outer, error=error).certificate

    text = " ".join(str(gv.chain(step(0.002, 0.25, 1), step(0, 1e-3, 0.5)).certificate).split())
    assert "probability at least 0.98" in text
    assert "Second step: There is no allowance" in text


def test_the_commands_take_constraints_and_chain(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    VAN_DER_POL.save("model.json")
    for line in (
        "certify model.json --lyapunov polynomial --must-contain 1.5,1.5 -o wide.cert",
        "certify model.json --lyapunov linearisation --avoid x1>=0.5 -o local.cert",
        "chain wide.cert local.cert -o both.cert",
    ):
        outcome = CliRunner().invoke(app, line.split(), catch_exceptions=False)
        assert outcome.exit_code == 0
    assert "Second step" in outcome.stdout
    assert gv.load("both.cert").region.contains([[1.5, 1.5]])[0]


def test_a_change_that_is_flat_along_one_axis_is_decided():
    known = ["-x1 + x2 - x1^3", "-x1 - x2^3"]
    system = gv.System(known=known, targets="derivative", domain=[(-1, 1)] * 2)
    assert gv.verify(system, "x1^2 + x2^2", inner=0.2, outer=0.9).verdict == "proved"


@pytest.mark.parametrize(
    ("avoid", "low", "cause"), [("x1 <= 0.1", -1, "is unsafe"), ((), 0, "domain's edge")]
)
def test_a_misplaced_equilibrium_is_named(avoid, low, cause):
    system = gv.System(known=["-x1"], targets="derivative", domain=[(low, 1)])
    assert cause in gv.certify(system, avoid=avoid).reason


@pytest.mark.parametrize(("lyapunov", "verdict"), [("auto", "proved"), ("sos", "unknown")])
def test_a_basin_that_no_sample_meets(lyapunov, verdict):
    result = gv.certify(VAN_DER_POL, lyapunov=lyapunov, avoid="x1^2 + x2^2 >= 1e-5")
    assert result.verdict == verdict


def test_a_candidate_is_judged_by_the_region_that_its_level_leaves():
    """V = 1 - exp(-9 x^2) is within 0.2% of its largest value beyond x = 0.83."""
    line = gv.System(known=["-x1"], targets="derivative", domain=[(-1, 1)])
    rest = Boxes(np.zeros((1, 1)), np.zeros((1, 1)))
    task = Task(line, None, Assumptions(), Constraints((), np.zeros((0, 1))), rest)
    flat = gv.lyapunov.Expression.of("1 - exp(-9 * x1^2)", ["x1"])
    with FloatBall.active():
        start = most_promising(task, [gv.lyapunov.Quadratic([[1.0]])])
        dynamics = SystemEnclosure(line, None, FloatBall, line.domain)
        candidate, _ = Landscape(task, dynamics, start).judged(flat)
    assert candidate.volume == pytest.approx(2 * 0.83, rel=0.01)
