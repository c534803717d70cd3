"""Inputs on which a command could say more than was proved, or lose a file."""

import hashlib
import json
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

import gpverify as gv
from gpverify.cli.commands import app
from gpverify.report.document import Document
from gpverify.report.formats import write_report

KERNEL = gv.kernels.SquaredExponential(4, 2)
ROWS = np.random.default_rng(0).uniform(-2, 2, (25, 2))
DECAY = '[system]\ntargets = "derivative"\ndomain = [[-1, 1]]\nknown = ["-x1"]\n'


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(line):
    return CliRunner().invoke(app, line.split(), catch_exceptions=False)


def report_of(result):
    result.report("a.json")
    return json.loads(Path("a.json").read_text(encoding="utf-8"))


def test_a_model_that_is_no_chain_of_integrators_is_not_taken_for_one():
    for name, first in [("chain", ROWS[:, 1]), ("other", 5 * ROWS[:, 0])]:
        gp = gv.GP(ROWS, np.c_[first, 0.3 * np.sin(ROWS[:, 0])], KERNEL, 0.02)
        gv.System(gp, targets="derivative", domain=[(-2, 2)] * 2).save(f"{name}.json")
    assert run("synthesize chain.json --method chain --input-limit 5 -o a.cert").exit_code == 0
    assert run("check a.cert --model chain.json").exit_code == 0
    assert run("check a.cert --model other.json").exit_code == 1
    assert "rate of x1" in run("synthesize other.json --method chain --input-limit 5").stderr


def test_an_added_input_term_makes_another_model():
    gp = gv.GP(ROWS / 2, ROWS[:, :1] / 4, KERNEL, 0.01)
    parts = {"targets": "derivative", "domain": [(-1, 1)], "inputs": ["u"]}
    grey = gv.System(gp, known=["u"], **parts)
    gv.control.synthesize(grey, input_limits=1, improve=False).certificate.save("a.cert")
    assert gv.check("a.cert", model=grey).verdict == "proved"
    assert gv.check("a.cert", model=gv.System(gp, **parts)).condition == "model"
    closed = gv.certify(grey.with_controller("-2 * x1"), lyapunov="linearisation")
    assert "known formulas, dx/dt = f(x), in closed loop" in report_of(closed)["summary"]


def test_a_tightened_problem_fails_the_old_certificate():
    for name, size in [("a", 0.01), ("b", 0.5)]:
        Path(f"{name}.toml").write_text(
            f'{DECAY}[error]\nkind = "Band"\nbeta = 0\ndisturbance = {size}'
        )
    assert run("run a.toml -o a.cert").exit_code == 0
    assert run("check a.cert --model a.toml").exit_code == 0
    assert "not have the error bound" in run("check a.cert --model b.toml").stdout


@pytest.mark.parametrize("target", ["other.toml", "model.json"])
def test_a_certificate_replaces_no_other_kind_of_file(target):
    for name in ("a.toml", "other.toml"):
        Path(name).write_text(DECAY)
    gv.System(known=["-x1"], targets="derivative", domain=[(-1, 1)]).save("model.json")
    before = Path(target).read_bytes()
    assert run(f"run a.toml -o {target}").exit_code == 2
    assert Path(target).read_bytes() == before


def test_the_hash_is_that_of_the_file_as_it_is():
    Path("a.toml").write_text(DECAY)
    run("run a.toml -o a.cert")
    Path("a.cert").write_text(json.dumps(json.loads(Path("a.cert").read_text()), indent=1))
    digest = hashlib.sha256(Path("a.cert").read_bytes()).hexdigest()
    assert report_of(gv.check("a.cert"))["certificate_sha256"] == digest


@pytest.mark.parametrize(
    ("known", "inner", "remark"),
    [
        (["x2", "-x1 - 0.001 * x2"], 0.1, "may be slow"),
        (
            ["x2 + x1 * (0.01 - x1^2 - x2^2)", "-x1 + x2 * (0.01 - x1^2 - x2^2)"],
            0.5,
            "V that fails",
        ),
    ],
)
def test_a_slow_or_circling_run_is_not_called_unstable(known, inner, remark):
    system = gv.System(known=known, targets="derivative", domain=[(-2, 2)] * 2)
    result = gv.verify(system, gv.lyapunov.Quadratic(np.diag([1, 4])), inner=inner, outer=2)
    assert remark in report_of(result)["sampled"][0]


def test_a_target_over_half_of_the_region_is_proved():
    system = gv.System(known=["-x1"], targets="derivative", domain=[(-1, 1)])
    result = gv.certify(system, lyapunov="linearisation", error=gv.bounds.Band(0, 0.8))
    assert 0.8 < result.certificate.target.bounds[0][1] < 1


def test_a_heading_typed_in_full_gives_a_name_and_a_unit():
    line = np.linspace(-1, 1, 20)
    np.savetxt("a.csv", np.c_[line, -line], delimiter=",", header="Depth (mm),rate", comments="")
    structure = gv.fit_logs("a.csv", ["Depth (mm)"], derivatives=["rate"]).structure
    assert (structure.states, structure.units) == (("Depth",), ("mm",))


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdfLaTeX")
def test_any_letter_compiles():
    codes = [*range(0x21, 0x500), *range(0x2000, 0x2300), 0x4E2D]
    letters = [chr(code) for code in codes if chr(code).isprintable()]
    system = gv.System(
        known=["-x1"], units=[" ".join(letters)], targets="derivative", domain=[(-1, 1)]
    )
    document = Document(verdict="unknown", title="Letters", summary=system.structure.label(0))
    write_report("a.tex", document)
    done = subprocess.run(
        ["pdflatex", "-halt-on-error", "a.tex"], capture_output=True, text=True, errors="replace"
    )
    assert done.returncode == 0, done.stdout
