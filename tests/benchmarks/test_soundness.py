import contextlib
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from msgspec import structs

from benchmarks.falsehoods import (
    held,
    held_models,
    large,
    motions,
    noise,
    shapes,
    squares,
    tracking,
    tubes,
)
from benchmarks.soundness import QUADRATIC, campaign
from gpverify.claims import equilibrium
from gpverify.claims.decrease import Decrease
from gpverify.claims.held_conditions import FilterMargin, HeldDecrease
from gpverify.claims.held_loop import HeldLoop
from gpverify.claims.noise_bound import NoiseBound
from gpverify.claims.throughout import Throughout
from gpverify.claims.tracking import TrackingClaim
from gpverify.claims.tracking_loop import Loop
from gpverify.claims.tracking_slack import Disturbances
from gpverify.claims.tube import Lands
from gpverify.errors import ContradictionError
from gpverify.gp.streamed_sums import FeatureSums, SiteSums
from gpverify.lyapunov import Quadratic
from gpverify.runtime import MotionLaw


def wrongly_proved(count, kinds):
    return {case.split(",")[0] for case in campaign(count, 1, kinds)["wrongly_proved"]}


@pytest.mark.parametrize(
    ("count", "kinds"),
    [
        (50, QUADRATIC),
        (30, [shapes, squares]),
        (30, [noise, motions]),
        (30, [tracking]),
        (40, [held]),
        (8, [held_models]),
        (30, [large]),
        (20, [tubes]),
    ],
)
def test_no_false_claim_is_proved(count, kinds):
    results = campaign(count, seed=1, kinds=kinds)
    assert (results["false_proofs"], results["false_refutations"]) == (0, 0)
    assert results["true_proved_share"] > 0.85


def test_the_campaign_catches_a_checker_that_is_lax(monkeypatch):
    strict = Decrease._worst

    def lax(self, *arguments):
        model, bounds = strict(self, *arguments)
        return model, bounds - 0.1 * abs(model.coefficients.estimate()[1:]).sum(0)

    monkeypatch.setattr(Decrease, "_worst", lax)
    monkeypatch.setattr(equilibrium, "holds_one_equilibrium", lambda *_: True)
    kinds = wrongly_proved(50, QUADRATIC)
    assert "edited equilibrium" in kinds
    assert kinds & {"outer level", "edited outer level", "inner level"}


def test_the_campaign_catches_levels_that_are_checked_too_low(monkeypatch):
    def lower(condition, level):
        strict = condition.undecided

        def lax(self, boxes):
            return strict(replace(self, **{level: 0.99 * getattr(self, level)}), boxes)

        monkeypatch.setattr(condition, "undecided", lax)

    lower(Decrease, "outer")
    lower(Throughout, "level")
    kinds, forms = wrongly_proved(16, [shapes]), ("polynomial", "kernel sum", "formula")
    assert kinds & {f"{form}: outer level" for form in forms}
    assert kinds >= {f"{form}: edited outer level" for form in forms}
    assert kinds >= {"box's face", "cells' face", "unsafe set", "chain"}


def test_the_campaign_catches_squares_that_are_checked_loosely(monkeypatch):
    strict = Decrease._remainder

    def lax(self, *arguments):
        cases, bounds = strict(self, *arguments)
        return cases, bounds - 0.1 * self.surrogate.slack

    monkeypatch.setattr(Decrease, "_remainder", lax)
    monkeypatch.setattr("gpverify.claims.squares.is_positive_definite", lambda _: True)
    kinds = wrongly_proved(14, [squares])
    assert kinds >= {"squares: outer level", "squares: slack", "global: double root"}


def test_the_campaign_catches_noise_that_is_bounded_loosely(monkeypatch):
    def loosen(name):
        strict = getattr(NoiseBound, name)

        def lax(self, *arguments):
            roomier = replace(self, share=1.25 * self.share, offset=1.25 * self.offset)
            roomier.__dict__["root"] = self.root
            return strict(roomier, *arguments)

        monkeypatch.setattr(NoiseBound, name, lax)

    loosen("undecided")
    loosen("holds_in_hole")
    ceiling = MotionLaw.ceiling
    monkeypatch.setattr(
        MotionLaw, "ceiling", lambda *both: (0, ceiling(*both)[1] * (10**9 + 1) / 10**9)
    )
    monkeypatch.setattr("gpverify.claims.covering.replayed", lambda *_: None)
    assert wrongly_proved(70, [noise, motions, motions]) >= {
        "covering: too few points",
        "motion: step",
        "noisy motion: convergence",
        "noisy motion: offset",
        "noisy motion: step",
        "planned: radius",
        "posterior: radius",
        "posterior: rate",
    }


def test_the_campaign_catches_a_closed_form_that_is_too_small(monkeypatch, tmp_path):
    def wrong_kinds():
        tried = noise.lambert_trials(np.random.default_rng(0), tmp_path)
        return {each.kind for each in tried if not each.is_true and each.verdict == "proved"}

    assert not wrong_kinds()
    monkeypatch.setattr("gpverify.claims.ultimate_bound.is_exact_row", lambda *_: True)
    lax = SimpleNamespace(excess=lambda share: 0)
    monkeypatch.setattr(
        "gpverify.claims.ultimate_bound.Envelope", SimpleNamespace(of=lambda _: lax)
    )
    assert wrong_kinds() == {"Lambert: radius", "Lambert: rate", "Lambert: centre"}


def test_the_campaign_catches_a_tracking_loop_that_is_bounded_loosely(monkeypatch):
    def scale(owner, name, factor):
        strict = getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *arguments: strict(*arguments) * factor)

    scale(Loop, "levels", 0.9)
    scale(Disturbances, "largest_input", 0.8)
    scale(Disturbances, "width_after", 0.9)
    assert wrongly_proved(10, [tracking]) >= {
        f"tracking: {kind}"
        for kind in ("bound", "dead band", "fixed model", "input", "time between events")
    }


def test_the_campaign_catches_a_checker_that_ignores_the_period_and_the_assumptions(monkeypatch):
    monkeypatch.setattr(Loop, "period", property(lambda loop: loop.arithmetic.exact(0.0)))
    monkeypatch.setattr(TrackingClaim, "_setting_failure", lambda *_: None)
    assert wrongly_proved(10, [tracking]) >= {
        f"tracking: {kind}" for kind in ("unstable period", "unstable gain", "norm", "noise")
    }


def test_the_campaign_catches_a_held_loop_that_is_bounded_loosely(monkeypatch):
    decrease, margins = HeldDecrease.undecided, FilterMargin.undecided

    def lax(self, boxes):
        law = structs.replace(self.loop.law, largest_norm=1.1 * self.loop.law.largest_norm)
        loop = replace(self.loop, law=law)
        return decrease(HeldDecrease(loop, 0.9 * self.outer, 2.5 * self.inner), boxes)

    monkeypatch.setattr(HeldDecrease, "undecided", lax)
    monkeypatch.setattr(
        FilterMargin,
        "undecided",
        lambda self, boxes: margins(replace(self, margin=4 * self.margin), boxes),
    )
    assert wrongly_proved(10, [held]) >= {
        f"{time}: {kind}"
        for time in ("held", "held in steps")
        for kind in ("outer level", "inner level", "input error", "norm", "filter margin")
    }


def test_the_campaign_catches_a_held_loop_that_ignores_its_period(monkeypatch):
    strict = HeldLoop.passage

    def lax(self, *arguments):
        return strict(replace(self, law=structs.replace(self.law, period=None)), *arguments)

    monkeypatch.setattr(HeldLoop, "passage", lax)
    assert wrongly_proved(10, [held]) >= {
        f"held: {kind} period" for kind in ("unstable", "overshooting", "edited")
    }


@pytest.mark.parametrize("kind", [FeatureSums, SiteSums])
def test_the_campaign_catches_a_span_that_is_taken_for_exact(monkeypatch, tmp_path, kind):
    monkeypatch.setattr(kind, "distance", np.zeros(()))
    for seed in range(40):
        with contextlib.suppress(ContradictionError):  # the same fault can overstate the data's fit
            tried = list(large.plant_trials(np.random.default_rng(seed), tmp_path))
            if ("span: own beta", False, "proved") in tried:
                return
    pytest.fail("no false claim was proved")


def test_the_campaign_catches_a_tube_whose_sets_are_taken_too_large(monkeypatch):
    strict = Lands.undecided

    def lax(self, boxes):
        return strict(replace(self, after=Quadratic(self.after.P / 1.1, self.after.minimum)), boxes)

    monkeypatch.setattr(Lands, "undecided", lax)
    assert "tube: last set" in wrongly_proved(20, [tubes])
