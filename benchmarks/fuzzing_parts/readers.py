"""What a user does with each kind of file. `in_full` adds the commands and a report."""

from pathlib import Path

from typer.testing import CliRunner

import gpverify as gv
from benchmarks.fuzzing_parts.sampling import falsehood
from benchmarks.fuzzing_parts.seeds import ROOT
from gpverify.cli.commands import app
from gpverify.cli.output import summary_of
from gpverify.cli.problem import Problem
from gpverify.report.description import description_of


def read_certificate(path: Path, in_full: bool) -> tuple[str, str]:
    if (certificate := (result := gv.check(path, workers=1)).certificate) is None:
        return "failed", result.reason
    summary_of(result)
    description_of(certificate.system)
    if fault := falsehood(certificate.proof):
        return "false claim", fault
    if in_full:
        str(gv.load(path))
        _command("check", path, "--json")
        _command("inspect", path)
        suffixes = ["html", "md", "tex", "json"]
        _command("report", path, "-o", f"report.{suffixes[path.stat().st_size % 4]}")
    return "passed", ""


def read_model(path: Path, in_full: bool) -> tuple[str, str]:
    description_of(system := gv.System.load(path))
    system.digest()
    if in_full:
        _command("inspect", path)
    return "passed", ""


def read_problem(path: Path, in_full: bool) -> tuple[str, str]:
    summary_of(result := Problem(path).solve())
    if in_full:
        _command("inspect", path)
    if result.certificate is None:
        return "failed", result.reason
    fault = falsehood(result.certificate.proof)
    return ("false claim", fault) if fault else ("passed", "")


def warm_up(in_full: bool) -> None:
    """Import in the parent what each child would import again."""
    for name in ("region-plant", "tracking", "held", "motion"):
        read_certificate(ROOT / "certificates" / f"{name}.cert", in_full and name == "held")


def _command(*words: object) -> None:
    """A command prints any `ValueError` as bad input, so one from a library is raised again."""
    ending = CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False).exception
    while ending is not None and not isinstance(ending, ValueError):
        ending = ending.__context__
    if ending is not None:
        raise ending
