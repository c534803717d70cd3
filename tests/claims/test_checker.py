"""Edited certificates."""

import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

import gpverify as gv
from gpverify.arithmetic import FloatBall
from gpverify.claims.assumptions import Assumptions
from gpverify.claims.checker import conclude
from gpverify.claims.cover import Cover
from gpverify.claims.workers import started
from gpverify.systems import SystemEnclosure
from tests.helpers import learned, setting, times

FROZEN = Path(__file__).parents[1] / "frozen"


def larger_region(document):
    document["claim"]["outer"] *= 1.01
    document["claim"]["box"] = times(1.02)(document["claim"]["box"])


def reversed_time(document):
    for output in document["model"]["gp"]["outputs"]:
        output["weights"], output["targets"] = times(-1)([output["weights"], output["targets"]])


FALSE_FOR_BOTH = {
    "outer level": setting("claim", "outer", times(1.2)),
    "outer level and box": larger_region,
    "smaller V": setting("claim", "lyapunov", "matrix", times(0.9)),
    "another V": setting("claim", "lyapunov", "matrix", [[1.5, 0], [0, 1.5]]),
    "smaller domain": setting("model", "domain", times(0.4)),
    "smaller box": setting("claim", "box", times(0.5)),
    "other targets": setting("model", "targets", "delta"),
    "reversed time": reversed_time,
    "faster decay": setting("claim", "decay", 0.01),
    "moved equilibrium": setting("claim", "equilibrium", times(1.1)),
    "wider band": setting("claim", "band", {"kind": "band", "beta": [3.3]}),
    "no inner level": setting("claim", "inner", 0),
    "no evidence": setting("evidence", "splits", ""),
    "one leaf": setting("evidence", "splits", "."),
    "half the evidence": setting("evidence", "splits", lambda text: text[: len(text) // 2]),
    "a leaf too few": setting("evidence", "splits", lambda text: text[:-1]),
    "a leaf too many": setting("evidence", "splits", lambda text: text + "."),
    "an axis too high": setting("evidence", "splits", lambda text: "2" + text[1:]),
}


@pytest.mark.parametrize("subject", ["mean_certificate", "band_certificate"])
@pytest.mark.parametrize("edit", FALSE_FOR_BOTH)
def test_a_false_or_unsupported_claim_fails(request, edited, subject, edit):
    path = edited(request.getfixturevalue(subject), FALSE_FOR_BOTH[edit])
    result = gv.check(path)
    assert result.verdict != "proved"
    assert result.certificate is None
    with pytest.raises(gv.errors.NotProvedError):
        gv.load(path)


@pytest.mark.parametrize("exact", [False, True])
def test_overstated_convergence_fails(edited, mean_certificate, band_certificate, exact):
    faster = setting("claim", "convergence", "rate", times(1.3))
    assert gv.check(edited(mean_certificate, faster), exact).condition == "convergence"
    convergence = {
        "metric": {"kind": "quadratic", "matrix": band_certificate.claim.lyapunov.matrix},
        "rate": 1e-3,
        "box": band_certificate.claim.lyapunov.extent(band_certificate.claim.inner).intervals(),
    }
    to_a_point = setting("claim", "convergence", convergence)
    assert gv.check(edited(band_certificate, to_a_point), exact).condition == "convergence"


def test_a_weaker_claim_still_checks(edited, band_certificate):
    assert (
        gv.check(edited(band_certificate, setting("claim", "outer", times(0.5)))).verdict
        == "proved"
    )


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (setting("claim", "lyapunov", "matrix", [[1, 2], [2, 1]]), "positive definite"),
        (setting("claim", "lyapunov", {"kind": "quadratic", "matrix": [[1]]}), "box must be 1"),
        (setting("claim", "outer", float("nan")), "outer is NaN"),
        (setting("claim", "outer", "2"), "claim.outer"),
        (setting("claim", "inner", 100), "inner < outer"),
        (setting("claim", "decay", -1), "decay"),
        (setting("claim", "kind", "magic"), "claim.kind"),
        (setting("claim", "proved", True), "unknown field"),
        (setting("claim", "band", "beta", [-3]), "negative"),
        (setting("model", "domain", [[1, 1], [0, 1]]), "domain is empty"),
        (setting("model", "gp", "outputs", 0, "weights", lambda w: w[1:]), "weights"),
        (setting("model", "gp", "outputs", 0, "targets", times(1.01)), "do not belong"),
        (setting("model", "gp", "outputs", 0, "table", -1), "table"),
        (setting("version", 99), "version 99"),
        (setting("format", "gpverify model"), "is a 'gpverify model' file"),
    ],
)
def test_a_malformed_file_names_its_cause(edited, band_certificate, edit, cause):
    with pytest.raises(gv.errors.InputError, match=cause):
        gv.check(edited(band_certificate, edit))


def test_a_repeated_key_is_refused(edited, mean_certificate):
    path = edited(mean_certificate, lambda _: None)
    path.write_text(path.read_text().replace('"outer"', '"outer": 1000, "outer"'))
    with pytest.raises(gv.errors.FileFormatError, match="twice"):
        gv.check(path)


@pytest.mark.parametrize("exact", [False, True])
def test_an_overflow_exempts_no_box(edited, exact):
    stable = gv.verify(
        learned(lambda x: -x, reach=5), gv.lyapunov.Quadratic(1), inner=0.01, outer=0.9
    )

    def unstable_and_huge(document):
        reversed_time(document)
        document["claim"] |= {"inner": 1e305, "outer": 9e306, "box": [[-1, 5]], "equilibrium": None}
        document["claim"]["lyapunov"]["matrix"] = [[1e307]]
        document["evidence"]["splits"] = "."

    assert gv.check(edited(stable.certificate, unstable_and_huge), exact).verdict != "proved"


def test_the_statement_prints_what_was_checked():
    near = learned(lambda x: -x, reach=0.3)
    (output,) = near.gp.outputs
    gp = gv.GP(output.inputs + 101325.4, output.targets, output.kernel, 1e-3)
    system = gv.System(gp, targets="derivative", domain=[(101325.1, 101325.7)])
    assert (
        "equilibrium at (101325.4), to within"
        in gv.certify(system, lyapunov="linearisation").reason
    )
    lyapunov, band = gv.lyapunov.Quadratic(1.0000004, 101325.4), gv.bounds.Band(2.9999996)
    text = str(
        gv.verify(system, lyapunov, inner=0.01000005, outer=0.01000009, error=band).certificate
    )
    for number in ("1.0000004", "(101325.4)", "2.9999996", "0.01000005", "0.01000009"):
        assert number in text


def test_a_truncated_file_says_so(mean_certificate, tmp_path):
    path = tmp_path / "a.cert"
    mean_certificate.save(path)
    path.write_bytes(path.read_bytes()[:-200])
    with pytest.raises(gv.errors.FileFormatError, match="truncated"):
        gv.check(path)


def test_a_loaded_certificate_saves_to_the_same_bytes(mean_certificate, tmp_path):
    mean_certificate.save(tmp_path / "a.cert")
    gv.load(tmp_path / "a.cert").save(tmp_path / "b.cert")
    assert (tmp_path / "a.cert").read_bytes() == (tmp_path / "b.cert").read_bytes()


@pytest.mark.parametrize("path", sorted(FROZEN.glob("*.cert")), ids=lambda path: path.name)
def test_frozen_certificates_still_check(path):
    assert gv.check(path).verdict == "proved"


def test_the_frozen_certificates_hold_each_kind_of_claim():
    region, squares, everywhere, chain = (
        json.loads((FROZEN / f"v1-{name}.cert").read_text())
        for name in ("polynomial", "squares", "global", "chain")
    )
    assert region["claim"]["lyapunov"]["kind"] == "polynomial"
    assert all([region["claim"]["cells"], region["claim"]["safe"], region["evidence"]["fence"]])
    assert squares["evidence"]["squares"]["surrogate"]["motion"]
    assert (everywhere["claim"]["kind"], chain["claim"]["kind"]) == ("global", "chain")


def test_the_frozen_model_still_opens():
    system = gv.System.load(FROZEN / "v1-model.json")
    assert gv.certify(system, lyapunov="linearisation").verdict == "proved"


def test_a_search_cannot_skip_the_ledger(vanderpol, band_certificate):
    claim = band_certificate.claim
    condition = claim.condition(SystemEnclosure(vanderpol, None, FloatBall, claim.root()))
    cover = Cover(condition, claim.root())
    with started(1) as workers:
        outcome = conclude(claim, Assumptions(), cover, band_certificate.proof.evidence, workers)
    assert outcome.condition == "evidence"
    for stronger in ({"outer": 2 * claim.outer}, {"inner": claim.inner / 2}, {"decay": 1}):
        with pytest.raises(ValueError, match="weaker"):
            cover.weaken(replace(condition, **stronger))


def test_the_checker_loads_no_search_or_solver():
    script = "import sys, gpverify.claims.checker; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"gpverify.search", "torch", "sympy", "cvxpy", "scipy.optimize"} & set(loaded)


def test_a_chain_has_both_of_its_regions():
    proof = gv.load(Path(__file__).parents[2] / "certificates" / "chain.cert").proof
    assert proof.regions == [proof.claim.first, proof.claim.second]
