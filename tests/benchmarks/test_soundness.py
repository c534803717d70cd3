from benchmarks.soundness import campaign
from gpverify.claims import region
from gpverify.claims.decrease import Decrease


def test_no_false_claim_is_proved():
    results = campaign(80, seed=1)
    assert (results["false_proofs"], results["false_refutations"]) == (0, 0)
    assert results["true_proved_share"] > 0.85


def test_the_campaign_catches_a_checker_that_is_lax(monkeypatch):
    strict = Decrease._worst

    def lax(self, *arguments):
        model, bounds = strict(self, *arguments)
        return model, bounds - 0.1 * abs(model.coefficients.estimate()[1:]).sum(0)

    monkeypatch.setattr(Decrease, "_worst", lax)
    monkeypatch.setattr(region, "holds_one_equilibrium", lambda *_: True)
    kinds = {case.split(",")[0] for case in campaign(50, seed=1)["wrongly_proved"]}
    assert "edited equilibrium" in kinds
    assert kinds & {"outer level", "edited outer level", "inner level"}
