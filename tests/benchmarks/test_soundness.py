from dataclasses import replace

import pytest

from benchmarks.falsehoods import shapes, squares
from benchmarks.soundness import QUADRATIC, campaign
from gpverify.claims import equilibrium
from gpverify.claims.decrease import Decrease
from gpverify.claims.throughout import Throughout


def wrongly_proved(count, kinds):
    return {case.split(",")[0] for case in campaign(count, 1, kinds)["wrongly_proved"]}


@pytest.mark.parametrize(("count", "kinds"), [(80, QUADRATIC), (30, [shapes, squares])])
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
    assert wrongly_proved(16, [shapes]) >= {
        f"{kind}: {edit}outer level"
        for kind in ("polynomial", "kernel sum", "formula")
        for edit in ("", "edited ")
    } | {"box's face", "cells' face", "unsafe set", "chain"}


def test_the_campaign_catches_squares_that_are_checked_loosely(monkeypatch):
    strict = Decrease._remainder

    def lax(self, *arguments):
        cases, bounds = strict(self, *arguments)
        return cases, bounds - 0.1 * self.surrogate.slack

    monkeypatch.setattr(Decrease, "_remainder", lax)
    monkeypatch.setattr("gpverify.claims.squares.is_positive_definite", lambda _: True)
    kinds = wrongly_proved(8, [squares])
    assert kinds >= {"squares: outer level", "squares: slack", "global: double root"}
