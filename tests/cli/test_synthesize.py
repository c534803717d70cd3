import numpy as np
import pytest

import gpverify as gv
from gpverify.cli.output import BAD_INPUT
from tests.cli.test_control_commands import answer, run
from tests.control.test_synthesis import assert_holds, black_box
from tests.helpers import learned

TASK = "--beta 2 --period 0.02 --timeout inf -o a.cert"


@pytest.fixture(autouse=True)
def models(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    black_box().save("pushed.json")
    learned(lambda x: 0.5 * np.sin(x), rows=5, noise=0.02).save("drift.json")


@pytest.mark.parametrize(
    "line",
    [
        "pushed.json --input-limit 1",
        "pushed.json --input-limit 1 --method lqr",
        "drift.json --input-limit 3 --method follow-data --g 2+sin(x1)",
        "drift.json --input-limit 3 --method chain",
    ],
)
def test_each_method_writes_a_controller_that_holds(line):
    found = answer(f"synthesize {line} {TASK}")
    assert (found["verdict"], found["subject"], found["written"]) == ("proved", "band", ["a.cert"])
    assert found["has_filter"]
    assert answer("check a.cert")["outer"] == found["outer"]
    assert_holds(gv.load("a.cert"))


def test_the_options_of_lqr_reach_the_law():
    options = "--state-cost 16 --input-cost 2 --goal 0.2 --input-error 0.01"
    answer(f"synthesize pushed.json --input-limit 1 --method lqr {options} {TASK}")
    certificate = gv.load("a.cert")
    assert certificate.controller([0.3]) == pytest.approx([-0.2 - 0.1 * (1 + 9**0.5)], abs=0.01)
    assert (certificate.claim.input_error, certificate.controller.law.period) == ((0.01,), 0.02)
    assert answer("report a.cert")["written"] == ["a.html"]


def test_the_options_of_a_chain_reach_the_law():
    answer(f"synthesize drift.json --input-limit 3 --method chain --poles 3 --g 2 {TASK}")
    assert gv.load("a.cert").controller([1]) == pytest.approx(
        [-(0.5 * np.sin(1) + 3) / 2], abs=0.01
    )


def test_a_period_that_is_too_long_writes_nothing(tmp_path):
    outcome = run("synthesize pushed.json --input-limit 1 --period 5 --timeout inf -o a.cert")
    assert outcome.exit_code == 3
    assert "at this period" in " ".join(outcome.output.split())
    assert not (tmp_path / "a.cert").exists()


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("pushed.json --poles 2", "--poles does not go with --method enlarged"),
        ("pushed.json --method lqr --g 2", "--g does not go with --method lqr"),
        ("pushed.json --method lqr --degree 2", "--degree does not go with"),
        ("drift.json --method chain --goal 1", "--goal does not go with --method chain"),
        ("pushed.json --method chain", "with no inputs"),
        ("drift.json", "needs a system with inputs"),
        ("drift.json --method follow-data", "positive beta"),
        ("pushed.json --goal a", "goal"),
        ("missing.json", "missing.json"),
    ],
)
def test_bad_input_is_named(line, message):
    outcome = run(f"synthesize {line} --input-limit 1")
    assert outcome.exit_code == BAD_INPUT
    assert message in " ".join(outcome.output.split())
