"""Coverings, ultimate bounds and what follows from a drift, against mpmath and fractions."""

import itertools
import math
from fractions import Fraction

import numpy as np
import pytest
from flint import fmpq

import gpverify as gv
from benchmarks.oracle import mp
from gpverify.arithmetic import ArbBall, Boxes, FloatBall
from gpverify.claims.covering import Covered, CoveringClaim, CoveringEvidence
from gpverify.claims.drift import Drift
from gpverify.claims.noise_bound import NoiseEvidence
from gpverify.claims.ultimate_bound import UltimateBoundClaim
from gpverify.errors import InputError
from tests.claims.by_hand import even_tree, outcome

SHARES = np.linspace(0.1, 0.9, 12).tolist()


def noisy(variance, lengthscale=1.0):
    """With one exact row, at 1. At a lengthscale of 1, sigma^2 = variance (1 - exp(-d^2))."""
    gp = gv.GP([[1.0]], [[0.0]], gv.kernels.SquaredExponential(variance, lengthscale), 0)
    return gv.System(gp, targets="next", domain=[(-3, 3)])


@pytest.mark.parametrize(
    ("steps", "holds"),
    [
        ([[0.6, 0], [0, -0.79]], True),
        ([[0.6, 0], [0, -0.81]], False),
        ([[0.1, 0], [0.1, 0]], False),
        ([[0.1, 0.1], [0, 0.1]], False),
        ([[0.1, 0], [0, 0]], False),
        ([[0.1, 0]], False),
        (np.zeros((0, 1)), False),
    ],
)
def test_the_first_points_lie_one_on_each_axis_and_within_the_core(steps, holds):
    rows = 5 + np.insert(np.array(steps), 0, 0, axis=0)
    assert Covered(rows, 1, 1, 4, FloatBall).has_axes() == holds


def test_a_box_is_covered_just_if_it_is_in_the_core_or_a_patch_or_beyond_the_ball():
    random = np.random.default_rng(0)
    rows, centres = 5 + random.uniform(-1, 1, (6, 2)), 5 + random.uniform(-2, 2, (2000, 2))
    radii = random.uniform(0, 0.2, centres.shape)
    gaps = abs(centres - rows[:, None])
    farthest = ((gaps + radii) ** 2).sum(2)
    wanted = (farthest[0] < 0.5) | (((gaps[0] - radii).clip(0) ** 2).sum(1) > 3)
    wanted |= farthest[(gaps**2).sum(2).argmin(0), np.arange(len(centres))] < 0.2
    found = Covered(rows, 0.5, 0.2, 3, FloatBall).undecided(Boxes(centres - radii, centres + radii))
    assert found.positions.tolist() == np.flatnonzero(~wanted).tolist()


def test_the_radii_of_a_covering_are_rounded_to_the_safe_side():
    for variance in np.linspace(1.1, 9, 12):
        found, total = (
            CoveringClaim((1.0,), ()).condition(noisy(variance), FloatBall),
            mp.mpf(variance),
        )
        core = 1 / (3 * total)
        patch, ball = -mp.log(1 - core / total), total + mp.lambertw(-total * mp.exp(-total))
        for gap in (core - found.core, patch - found.patch, found.ball - ball):
            assert 0 <= gap < 1e-13


@pytest.mark.parametrize(("variance", "lengthscale"), [(1, 1e-80), (1e301, 1e150)])
def test_radii_beyond_floats_are_refused(variance, lengthscale):
    with pytest.raises(InputError, match="range of floats"):
        CoveringClaim((1.0,), ()).condition(noisy(variance, lengthscale), FloatBall)


@pytest.mark.parametrize(
    ("variance", "centre", "steps", "result"),
    [
        (1, 1.0, [], "proved"),
        (1, 0.0, [], "noise"),
        (2, 1.0, [0.4, 0.8, 1.2, -0.5, -1], "proved"),
        (2, 1.0, [0.8, 0.4, 1.2, -0.5, -1], "cover"),
        (2, 1.0, [0.4, 0.8, 1.2, -0.5, -0.9], "cover"),
    ],
)
def test_each_condition_of_a_covering_is_needed(variance, centre, steps, result):
    """At a variance of 2, the radii are 0.408 for the core, 0.295 for a patch and 1.262 in all."""
    claim = CoveringClaim((centre,), tuple((centre + step,) for step in steps))
    assert outcome(claim, noisy(variance), CoveringEvidence(even_tree(8))) == result


@pytest.mark.parametrize("evidence", [None, NoiseEvidence(even_tree(8))])
@pytest.mark.parametrize(("factor", "result"), [(1.05, "proved"), (0.999, "noise")])
def test_an_ultimate_bound_holds_down_to_the_tangent_of_the_variance(evidence, factor, result):
    """2 (1 - exp(-m)) - m / 4 is largest at m = ln 8."""
    radius = math.sqrt((1.75 - math.log(8) / 4) / 0.75)
    assert outcome(UltimateBoundClaim(1, factor * radius, 0.25), noisy(2), evidence) == result


def test_the_closed_form_needs_an_exact_row_and_evidence_needs_a_decay():
    assert outcome(UltimateBoundClaim(1, 0, 1), noisy(0.5), None) == "proved"
    assert outcome(UltimateBoundClaim(0, 0, 1), noisy(0.5), None) == "noise"
    evidence = NoiseEvidence(even_tree(9), [(0.99, 1.01)])
    assert outcome(UltimateBoundClaim(1, 0, 0.9), noisy(0.5), evidence) == "proved"
    assert outcome(UltimateBoundClaim(1, 0, 1), noisy(0.5), evidence) == "noise"


@pytest.mark.parametrize(("radius", "share"), [(-1, 0.5), (1, 0), (1, 1.5)])
def test_a_senseless_ultimate_bound_is_refused(radius, share):
    with pytest.raises(InputError, match="share"):
        UltimateBoundClaim(0, radius, share)


def test_the_offset_that_boxes_show_is_not_above_the_claims():
    system = noisy(2)
    for share in SHARES:
        with ArbBall.active():
            offset = UltimateBoundClaim(1, 0.7, share).condition(system, ArbBall).offset
        assert 0 <= (1 - Fraction(share)) * Fraction(0.7) ** 2 - Fraction(offset) < 1e-14


def test_the_figures_of_an_ultimate_bound_follow_its_recursion_and_are_rounded_up():
    start = np.array([1.25])
    for share, steps in itertools.product(SHARES, [0, 1, 7]):
        drift = UltimateBoundClaim(1, 0.7, share).drift(None)
        offset, square = (1 - Fraction(share)) * Fraction(0.7) ** 2, Fraction(1, 16)
        chance = (square + steps * offset) / 9
        for _ in range(steps):
            square = Fraction(share) * square + offset
        assert drift.radius == 0.7
        assert 0 <= Fraction(drift.mean_square(start, steps)) - square < 1e-13
        assert 0 <= Fraction(drift.exit_chance(start, steps, fmpq(3))) - chance < 1e-13


def test_the_radius_of_a_drift_is_rounded_up():
    def radius(offset):
        return Drift(np.zeros(1), None, fmpq(1, 2), fmpq(offset), fmpq(3)).radius

    for offset in range(1, 20):
        assert 0 <= Fraction(radius(offset)) ** 2 - Fraction(2 * offset, 3) < 1e-13
    assert radius(10**700) == math.inf
