"""The options that commands share, and the values that the calls take from their texts."""

from pathlib import Path
from typing import Annotated, Any

import typer

from gpverify import files
from gpverify.errors import InputError

Near = Annotated[str | None, typer.Option(help="A point near the equilibrium, as 3,0.")]
Control = Annotated[
    list[str] | None,
    typer.Option(help='A law for the next input, as "clip(-3*angle - rate, -1, 1)".'),
]
CertificatePath = Annotated[Path, typer.Argument(help="A certificate file.")]
Workers = Annotated[int | None, typer.Option(min=1, help="Threads. [default: one for each core]")]
Scheduler = Annotated[
    str | None,
    typer.Option(metavar="ADDRESS", help="Bound the boxes on this Dask scheduler's cluster."),
]
ReportAs = Annotated[
    Path | None, typer.Option(help="Write a report, whatever the verdict: .html, .md, .tex, .json.")
]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]


def _no_problem_file(path: Path) -> Path:
    if path.suffix.lower() == ".toml":
        raise typer.BadParameter(f"a problem file names its own task; use: gpverify run {path}")
    return path


ModelPath = Annotated[
    Path, typer.Argument(help="A model file, from fit or System.save.", callback=_no_problem_file)
]


def output_option(description: str) -> object:
    return typer.Option("--output", "-o", help=description)


SavedAs = Annotated[Path | None, output_option("Where to save the certificate.")]


def names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]


def numbers(name: str, text: str) -> list[float]:
    try:
        return [float(part) for part in text.split(",")]
    except ValueError:
        flag = name.replace("_", "-")
        raise InputError(f"--{flag} takes numbers separated by commas, not {text!r}") from None


def intervals(name: str, text: str) -> list[list[float]]:
    ends = numbers(name, text)
    return [ends[start : start + 2] for start in range(0, len(ends), 2)]


def number_lists(**options: str | None) -> dict[str, Any]:
    """The options that were given, as lists of numbers."""
    return {name: numbers(name, text) for name, text in options.items() if text is not None}


def require_writable(
    output: Path | None, *sources: Path, report: Path | None = None, kind: str = "certificate"
) -> None:
    """Fail before the work is done, not after."""
    if report is not None:
        from gpverify.report.formats import suffix_of  # this loads NumPy

        suffix_of(report)
        require_writable(report, *sources, kind="report")
        if output is not None and output.resolve() == report.resolve():
            raise InputError(f"the certificate and the report cannot both be {report}")
    if output is None:
        return
    if output.is_dir() or not output.parent.is_dir():
        raise InputError(f"cannot write {output}: give a file's name in a folder that exists")
    if output.exists() and any(map(output.samefile, sources)):
        raise InputError(f"writing {output} would overwrite the input; choose another name")
    if output.suffix.lower() == ".toml" or files.record_at(output) not in (
        None,
        f"gpverify {kind}",
    ):
        raise InputError(
            f"{output} is the name of another kind of file, not a {kind}; choose another"
        )
