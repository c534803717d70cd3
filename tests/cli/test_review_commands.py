import hashlib
import json
from pathlib import Path

import pytest

import gpverify as gv
from tests.cli.test_control_commands import answer, run


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, rate in (("good", "-x1"), ("other", "-2 * x1")):
        system = gv.System(known=[rate], targets="derivative", domain=[(-1, 1)])
        system.save(f"{name}.json")
        result = gv.verify(system, gv.lyapunov.Quadratic([[1]]), inner=0.1, outer=0.5)
        result.certificate.save(f"{name}.cert")
    document = json.loads(Path("good.cert").read_text())
    document["claim"]["outer"] = 4
    Path("false.cert").write_text(json.dumps(document))
    Path("broken.cert").write_text("{")


@pytest.mark.parametrize(
    ("names", "status"),
    [
        ("good other", 0),
        ("good false", 1),
        ("false good", 1),
        ("broken false good", 2),
        ("good false absent", 2),
    ],
)
def test_check_exits_with_the_worst_status_and_names_each_file(names, status):
    paths = [f"{name}.cert" for name in names.split()]
    found = answer(f"check {' '.join(paths)}", status)
    outcome = run(f"check {' '.join(paths)}")
    assert (found["all_proved"], outcome.exit_code) == (status == 0, status)
    for path, entry, line in zip(paths, found["results"], outcome.stdout.splitlines(), strict=True):
        word = {"good": "passed", "other": "passed", "false": "FAILED"}.get(path[:-5], "error")
        assert line.startswith(f"{path}: {word}: ")
        assert entry["file"] == path
        assert (entry.get("verdict") == "proved") == (word == "passed")
        assert ("error" in entry) == (word == "error")


def test_the_model_and_the_subject_are_asked_of_every_file():
    found = answer("check good.cert other.cert --model good.json", 1)
    assert [entry["condition"] for entry in found["results"]] == [None, "model"]
    found = answer("check good.cert other.cert --require plant", 1)
    assert [entry["condition"] for entry in found["results"]] == ["subject", "subject"]
    assert "absent" in answer("check good.cert other.cert --model absent.json", 2)["error"]


def test_a_report_names_its_certificate():
    assert answer("report good.cert")["written"] == ["good.html"]
    page = Path("good.html").read_text(encoding="utf-8")
    assert hashlib.sha256(Path("good.cert").read_bytes()).hexdigest() in page
    assert "gpverify check --exact good.cert" in page
    assert answer("inspect good.json")["description"]["SHA-256"] in page


@pytest.mark.parametrize(
    ("line", "status"),
    [
        ("false.cert", 1),
        ("false.cert -o a.md", 1),
        ("broken.cert", 2),
        ("good.cert -o a.pdf", 2),
        ("good.cert -o good.json", 2),
    ],
)
def test_a_report_that_fails_writes_nothing(line, status):
    before = {path: path.read_bytes() for path in Path().iterdir()}
    answer(f"report {line}", status)
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_certify_reports_on_the_file_that_it_saves():
    found = answer("certify good.json --lyapunov linearisation -o a.cert --report a.json")
    report = json.loads(Path("a.json").read_text())
    assert found["written"] == ["a.cert", "a.json"]
    assert report["certificate_sha256"] == hashlib.sha256(Path("a.cert").read_bytes()).hexdigest()
    assert report["command"] == "gpverify check --exact a.cert"
