"""Names and units are the user's text, and stay text in every format."""

import base64
import json
import shutil
import subprocess
from html.parser import HTMLParser

import numpy as np
import pytest
from markdown_it import MarkdownIt
from matplotlib.text import Text

import gpverify as gv
from gpverify.report.formats import write_report

NAMES = ["<script> a_b% $x$", r"=1+1 \input{x}"]
UNITS = ["[a](b) | *c*", "{{7*7}} $^$"]
LABELS = [*NAMES, *UNITS]


class Page(HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.tags, self.pictures, self.text = [], [], ""
        self.feed(source)
        self.close()

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        if tag == "img":
            self.pictures.append(dict(attributes)["src"])

    def handle_data(self, text):
        self.text += text


def assert_is_text(source):
    page = Page(source)
    assert not {"script", "a", "em", "s"} & set(page.tags)
    assert all(label in page.text for label in LABELS)
    return page


@pytest.fixture(scope="module", params=["proved", "refuted", "unknown"])
def result(request):
    rates = {"proved": -1, "refuted": 1, "unknown": -1}[request.param] * np.eye(2)
    rows = np.array([[1.0, 0], [0, 1], [-1, 0], [0, -1]])
    gp = gv.GP(rows, rows @ rates, gv.kernels.SquaredExponential(4, 2), 0.01)
    system = gv.System(gp, targets="derivative", domain=[(-1, 1)] * 2, states=NAMES, units=UNITS)
    timeout = 1e-9 if request.param == "unknown" else None
    found = gv.verify(
        system, gv.lyapunov.Quadratic(np.eye(2)), inner=0.01, outer=0.8, timeout=timeout
    )
    assert found.verdict == request.param
    return found


@pytest.fixture(scope="module")
def document(result):
    """Drawn once for all the formats."""
    if result.certificate is None:
        return result._document()
    return result.certificate._document(result.certificate._figures())


def test_html(tmp_path, document):
    write_report(tmp_path / "a.html", document)
    page = assert_is_text((tmp_path / "a.html").read_text(encoding="utf-8"))
    assert document.summary in page.text


def test_markdown(tmp_path, document):
    write_report(tmp_path / "a.md", document)
    source = (tmp_path / "a.md").read_text(encoding="utf-8")
    page = assert_is_text(MarkdownIt("commonmark").enable("table").render(source))
    lists = [sentence for sentences in document.lists.values() for sentence in sentences]
    for text in [document.summary, *lists, *document.theorem, *document.model.values()]:
        assert text in page.text
    assert "$x$" not in source  # GitHub would set it as mathematics
    assert [(tmp_path / each).read_bytes() for each in page.pictures] == [
        picture.png for picture in document.pictures
    ]


def test_latex(tmp_path, document):
    write_report(tmp_path / "a.tex", document)
    assert r"\input" not in (tmp_path / "a.tex").read_text(encoding="utf-8")
    if not (shutil.which("pdflatex") and shutil.which("pdftotext")):
        pytest.skip("needs pdflatex and pdftotext")
    for command in ("pdflatex -no-shell-escape -interaction=nonstopmode a.tex", "pdftotext a.pdf"):
        ran = subprocess.run(command.split(), cwd=tmp_path, capture_output=True, timeout=120)
        assert ran.returncode == 0, ran.stdout
    text = "".join((tmp_path / "a.txt").read_text(encoding="utf-8").split())
    for label in " ".join(LABELS).split():
        assert label in text


def test_json(tmp_path, result, document):
    write_report(tmp_path / "a.json", document)
    report = json.loads((tmp_path / "a.json").read_text(encoding="utf-8"))
    assert report["verdict"] == result.verdict
    assert (report["certificate_sha256"] is None) == (result.verdict != "proved")
    assert all(label in " ".join(report["model"].values()) for label in LABELS)
    assert base64.b64decode(report["pictures"][0]["png"]).startswith(b"\x89PNG")


def test_the_notebook_display(result, document):
    source = result._repr_html_()
    page = Page(source)
    assert not {"script", "a", "em"} & set(page.tags)
    assert "mathjax_ignore" in source
    assert f"{document.title}. {document.summary}" in page.text
    assert all(each in page.text for sentences in document.lists.values() for each in sentences)


def test_the_picture(result):
    figure = result.plot()
    for label in LABELS:
        texts = [text for text in figure.findobj(Text) if label in text.get_text()]
        assert texts
        assert not any(text.get_parse_math() for text in texts)
