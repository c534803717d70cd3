import json
import subprocess
import sys

import pytest
from typer.testing import CliRunner

import gpverify as gv
from gpverify.cli.commands import DEMO_MODEL, app
from tests.helpers import LINEARISATION


def run(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


def answer(*arguments, status=0):
    outcome = run(*arguments, "--json")
    assert outcome.exit_code == status
    return json.loads(outcome.stdout)


def test_the_demo_writes_nothing_unless_asked(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert "passed its check" in run("demo").stdout
    assert not list(tmp_path.iterdir())
    assert len(answer("demo", "-o", "out")["written"]) == 3
    assert "already exists" in answer("demo", "-o", "out", status=2)["error"]


def test_from_a_model_to_a_report(tmp_path):
    saved = tmp_path / "a.cert"
    found = answer(
        "certify", DEMO_MODEL, *LINEARISATION, "-o", saved, "--beta", "3,2", "--near", "-0.1,0"
    )
    assert (found["verdict"], found["subject"]) == ("proved", "band")
    assert answer("check", saved, "--exact")["outer"] == found["outer"]
    assert answer("report", saved)["written"] == [str(tmp_path / "a.html")]


def test_unknown_exits_with_3_and_writes_nothing(tmp_path):
    assert (
        answer("certify", DEMO_MODEL, "--beta", 1000, "-o", tmp_path / "a.cert", status=3)[
            "verdict"
        ]
        == "unknown"
    )
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("command", ["check", "report"])
def test_a_failed_check_exits_with_1(edited, mean_certificate, command):
    path = edited(mean_certificate, lambda document: document["claim"].update(outer=2.2))
    assert answer(command, path, status=1)["verdict"] != "proved"
    assert not path.with_suffix(".html").exists()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["check", "absent.cert"], "absent.cert"),
        (["check", DEMO_MODEL], "'gpverify model' file"),
        (["check", __file__], "JSON"),
        (["certify", DEMO_MODEL, "--near", "here"], "--near"),
        (["certify", DEMO_MODEL, "--near", "1,2,3"], "near"),
        (["certify", DEMO_MODEL, "-o", "absent/a.cert"], "folder that exists"),
    ],
)
def test_bad_input_exits_with_2(arguments, cause):
    assert cause in answer(*arguments, status=2)["error"]


def test_the_input_is_never_overwritten(tmp_path, vanderpol):
    vanderpol.save(model := tmp_path / "model.json")
    assert "overwrite" in answer("certify", model, "-o", model, status=2)["error"]
    assert gv.System.load(model).stored() == vanderpol.stored()


def test_help_loads_no_numerical_library():
    command = [sys.executable, "-X", "importtime", "-m", "gpverify", "--help"]
    outcome = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "certify" in outcome.stdout
    assert "numpy" not in outcome.stderr


def test_requiring_the_plant_fails_a_certificate_about_the_model(tmp_path):
    saved, plant = tmp_path / "a.cert", ["--norm", "6,15", "--noise-std", 0.02, "--delta", 0.01]
    for options, status in [([], 1), (["--beta", 3], 1), ([*plant, "--allowance", 3e-4], 0)]:
        answer("certify", DEMO_MODEL, *LINEARISATION, "-o", saved, *options)
        assert (
            "not about the plant"
            in answer("check", saved, "--require", "plant", status=status)["reason"]
        ) == status
    assert "--delta" in answer("certify", DEMO_MODEL, *plant[:4], status=2)["error"]
    assert (
        "fixed beforehand"
        in answer("certify", DEMO_MODEL, *plant, "--kernel-fixed", status=2)["error"]
    )
