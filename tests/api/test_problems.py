"""The shipped problems' claims, and the same claims moved to either side of their limits."""

import pytest

import gpverify as gv
from benchmarks import oracle
from benchmarks.models import CLAIMS, NAMES, TWO_STATES, Problem

each_claim = pytest.mark.parametrize("claim", CLAIMS)
with_a_limit = pytest.mark.parametrize("name", [*TWO_STATES, "cubic3-400"])


@each_claim
@pytest.mark.parametrize("name", NAMES[:-1])
def test_the_claim_is_proved_and_checks(name, claim, tmp_path):
    Problem.read(name).verify(claim).certificate.save(tmp_path / "a.cert")
    assert gv.check(tmp_path / "a.cert").verdict == "proved"


@each_claim
@pytest.mark.parametrize("name", TWO_STATES[:3])
def test_the_certificate_checks_in_arb(name, claim, tmp_path):
    Problem.read(name).verify(claim).certificate.save(tmp_path / "a.cert")
    result = gv.check(tmp_path / "a.cert", exact=True)
    assert result.verdict == "proved"
    assert "IEEE" not in str(result.certificate.statement)


@each_claim
@with_a_limit
def test_the_verdict_turns_at_the_limit(name, claim):
    problem = Problem.read(name)
    levels = problem.fields["claims"][claim]
    assert problem.verify(claim, 0.999 * levels["sampled_limit"]).verdict == "proved"
    result = problem.verify(claim, 1.002 * levels["sampled_limit"])
    assert (result.verdict, result.condition) == ("refuted", "decrease")
    level = oracle.value(problem.lyapunov(), result.counterexample)
    assert levels["inner"] <= level <= 1.002 * levels["sampled_limit"]
    if name.startswith("pendulum"):  # small enough to factorise in 60 digits
        exact = oracle.ExactSystem(problem.system())
        assert exact.change(problem.lyapunov(), result.counterexample, levels["beta"]) >= 0


@each_claim
@with_a_limit
def test_certify_comes_within_half_a_percent_of_the_limit(name, claim, tmp_path):
    problem = Problem.read(name)
    result = gv.certify(problem.system(), lyapunov=problem.lyapunov(), error=problem.band(claim))
    limit = problem.fields["claims"][claim]["sampled_limit"]
    assert 0.995 * limit <= result.certificate.claim.outer < limit
    assert (result.certificate.claim.convergence is not None) == (claim == "mean")
    result.certificate.save(tmp_path / "a.cert")
    assert gv.check(tmp_path / "a.cert").verdict == "proved"
