import json
from pathlib import Path

import pytest
from typer.testing import CliRunner

import gpverify as gv
from gpverify.cli.commands import app
from tests.control.loops import assert_keeps_its_claim, fixed_model, proved
from tests.helpers import learned

LOOP = "track --reference sin(t) --order 2 --domain -3,3,-3,3 --start 0.5,0 --pole 2 --period 0.005"
KERNEL = "--variance 1 --lengthscales 1"
EXACT = "--norm 3 --noise-bound 0"
ONLINE = f"{LOOP} {KERNEL} {EXACT} --gain 5 --dead-band 0.1"


def run(line):
    return CliRunner().invoke(app, line.split(), catch_exceptions=False)


def answer(line, status=0):
    outcome = run(f"{line} --json")
    assert outcome.exit_code == status, outcome.output
    return json.loads(outcome.stdout)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_from_a_kernel_to_a_controller_and_its_report():
    found = answer(f"{ONLINE} -o a.cert")
    assert (found["verdict"], found["subject"], found["written"]) == ("proved", "plant", ["a.cert"])
    assert proved().numbers().items() <= found.items()
    assert_keeps_its_claim(gv.load("a.cert"), duration=0.5)
    assert answer("check a.cert --exact")["tracking_bound"] == found["tracking_bound"]
    assert answer("report a.cert")["written"] == ["a.html"]
    assert "follow sin(t)" in run(ONLINE).stdout


def test_each_option_reaches_the_certificate():
    answer(
        f"{LOOP} --kernel matern52 --variance 2 --lengthscales 2,3 --norm 2 --noise-std 0.01 "
        "--delta 0.05 --gain 5 --dead-band 0.2 --trigger measured --budget 7 --forgetting entropy "
        "--states q,v --g 2+sin(q) --horizon 4 --input-error 0.01 --start-error 0.02 -o a.cert"
    )
    proved(
        gv.kernels.Matern(2, (2, 3), 2.5),
        error=gv.bounds.RKHS(2, 0.01, 0.05),
        dead_band=0.2,
        trigger="measured",
        budget=7,
        forgetting="entropy",
        states=["q", "v"],
        g="2 + sin(q)",
        horizon=4,
        input_error=0.01,
        start_error=0.02,
    ).save("b.cert")
    assert json.loads(Path("a.cert").read_text()) == json.loads(Path("b.cert").read_text())


def test_an_accuracy_sets_the_gain():
    found = answer(f"{LOOP} {KERNEL} --beta 3 --interval 0.05 --accuracy 0.04")
    assert found["subject"] == "band"
    assert 0.037 < found["tracking_bound"][0] <= 0.04


def test_g_is_read_row_by_row():
    answer(
        f"track --reference sin(t) --reference 1 --order 1 --domain -3,3,-3,3 --start 0,1 {KERNEL} "
        f"{EXACT} --gain 5,4 --dead-band 0.1 --g 2 --g 1 --g 0 --g 3 -o a.cert"
    )
    certificate = gv.load("a.cert")
    assert certificate.gain.tolist() == [5, 4]
    assert certificate.controller.input_matrix(certificate.gain).tolist() == [[2, 1], [0, 3]]


def test_a_model_file_gives_its_last_output():
    last = fixed_model()
    first = fixed_model(f=lambda rows: rows[:, 1])
    gp = gv.GP.from_outputs([*first.outputs, *last.outputs], last.origin)
    gv.System(gp, targets="derivative", domain=[(-3, 3)] * 2).save("model.json")
    found = answer(f"{LOOP} --model model.json {EXACT} --gain 5 -o a.cert")
    assert (found["min_inter_event_time"], found["dead_band"]) == (None, None)
    assert_keeps_its_claim(gv.load("a.cert"), duration=0.5)


def test_a_failure_names_its_condition_and_writes_nothing():
    found = answer(f"{ONLINE} --period 0.1 -o a.cert", status=3)
    assert (found["verdict"], found["condition"]) == ("unknown", "period")
    assert "would do" in found["reason"]
    assert not Path("a.cert").exists()


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (f"{LOOP} --gain 5", "give either --model"),
        (f"{ONLINE} --model steps.json", "give either --model"),
        (f"{LOOP} --gain 5 --model steps.json", "plain model of dx/dt"),
        (f"{LOOP} --gain 5 --model absent.json", "absent.json"),
        (f"{LOOP} --gain 5 --model steps.json --budget 5", "do not go with --model"),
        (f"{LOOP} {KERNEL} {EXACT} --dead-band 0.1", "give a gain"),
        (f"{LOOP} {KERNEL} --gain 5 --dead-band 0.1", "RKHS norm"),
        (f"{ONLINE} --gain five", "gain"),
        (f"{ONLINE} --domain -3,3,-3", "domain"),
        (f"{ONLINE} --g 1 --g 2", "rows and columns of g"),
        (f"{ONLINE} --g speed", "speed"),
        (f"{ONLINE} -o absent/a.cert", "absent"),
    ],
)
def test_bad_input_is_named(line, message):
    learned(lambda x: -0.5 * x, 2, "delta", rows=2).save("steps.json")
    outcome = run(line)
    assert outcome.exit_code == 2
    assert message in outcome.stderr
