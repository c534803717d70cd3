import hashlib
import html
import json
from dataclasses import replace
from pathlib import Path

import msgspec
import pytest

import gpverify as gv
from gpverify.errors import InputError, NotProvedError
from tests.helpers import learned

GALLERY = Path(__file__).parents[2] / "certificates"


@pytest.mark.parametrize("path", sorted(GALLERY.glob("*.cert")), ids=lambda path: path.stem)
def test_each_kind_of_certificate_gets_a_whole_report(tmp_path, path):
    certificate = gv.load(path)
    certificate.report(tmp_path / "a.html")
    (written,) = tmp_path.iterdir()
    assert written.stat().st_size < 2_000_000
    page = html.unescape(written.read_text(encoding="utf-8"))
    parts = {part.partition("</h2>")[0]: part for part in page.split("<h2>")}
    statement = certificate.statement
    lists = {
        "Proved": statement.proved,
        "Assumed": statement.assumed,
        "Merely sampled": statement.sampled,
    }
    for title, sentences in lists.items():
        assert all(f"<li>{each}</li>" in parts[title] for each in sentences or ["Nothing."])
    assert ("Proved for the plant" in page) == (certificate.subject == "plant")
    assert "data:image/png;base64," in page
    assert certificate.system.digest() in parts["The model"]
    assert hashlib.sha256(path.read_bytes()).hexdigest() in parts["To re-check"]
    assert f"gpverify check --exact {path.name}" in parts["To re-check"]


@pytest.fixture(scope="module")
def line():
    system = learned(lambda x: -0.5 * x, rows=5)
    return gv.certify(system, lyapunov="linearisation", error=gv.bounds.Band(2)).certificate


def test_the_hash_and_the_command_are_those_of_the_saved_file(tmp_path, line):
    line.save(path := tmp_path / "-my proof.cert")
    line.report(tmp_path / "a.json")
    report = json.loads((tmp_path / "a.json").read_text())
    assert report["certificate_sha256"] == hashlib.sha256(path.read_bytes()).hexdigest()
    assert report["command"] == "gpverify check --exact './-my proof.cert'"
    assert (report["title"], report["subject"]) == ("Proved for a band around the model", "band")


def test_a_tampered_certificate_gets_no_report(tmp_path, line):
    claim = msgspec.structs.replace(line.claim, band=gv.bounds.Band(2, 5))
    tampered = type(line)(replace(line.proof, claim=claim), None)
    with pytest.raises(NotProvedError, match="fails its check"):
        tampered.report(tmp_path / "a.md")
    assert not list(tmp_path.iterdir())


def test_a_report_replaces_no_model_and_needs_a_known_suffix(tmp_path, line):
    line.system.save(model := tmp_path / "model.json")
    before = model.read_bytes()
    with pytest.raises(InputError, match="is a model or a certificate"):
        line.report(model)
    with pytest.raises(InputError, match="print the HTML page"):
        line.report(tmp_path / "a.pdf")
    assert (model.read_bytes(), list(tmp_path.iterdir())) == (before, [model])
