"""The code in the README and the manual runs, page by page."""

import re
import runpy
import shlex
from pathlib import Path

import pytest
from typer.testing import CliRunner

from benchmarks.mutant_parts.edits import TRUSTED
from gpverify.cli.commands import app

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "certificates" / "README.md", *sorted(ROOT.glob("docs/*.md"))]
WITH_THEIR_OWN_FILES = {"tutorial.md", "reports.md", "problems.md"}


def anchors(page):
    titles = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_the_code_runs_and_the_links_lead_somewhere(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text, names = page.read_text(encoding="utf-8"), {}
    for language, block in re.findall(r"```(\w+)\n(.*?)```", text, re.DOTALL):
        if language == "python":
            exec(compile(block, str(page), "exec"), names)
        elif language == "toml":
            Path(block.split()[1]).write_text(block, encoding="utf-8")
        elif language == "sh" and page.name in WITH_THEIR_OWN_FILES:
            for line in block.splitlines():
                result = CliRunner().invoke(app, shlex.split(line)[1:], catch_exceptions=False)
                assert result.exit_code == 0, result.output
    for link, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", text):
        target = page.parent / link if link else page
        assert target.exists()
        assert not anchor or anchor in anchors(target)


def test_the_reference_is_up_to_date():
    for name, page in runpy.run_path(str(ROOT / "docs" / "reference.py"))["PAGES"].items():
        assert (ROOT / "docs" / name).read_text(encoding="utf-8") == page(), "run: make reference"


def test_the_trusted_code_has_the_stated_size():
    package = ROOT / "gpverify"
    paths = [
        *package.glob("[!_]*.py"),
        *(p for name in TRUSTED for p in package.glob(f"{name}/*.py")),
    ]
    lines = sum(len(path.read_bytes().splitlines()) for path in paths)
    stated = re.search(
        r"trusted code is ([\d,]+)", (ROOT / "docs" / "method.md").read_text("utf-8")
    )
    assert lines == pytest.approx(int(stated[1].replace(",", "")), abs=100)
