"""The commands of a reviewer: describe, check and report."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

import gpverify as gv
from gpverify import files
from gpverify.cli.options import (
    AsJson,
    CertificatePath,
    Scheduler,
    Workers,
    output_option,
    require_writable,
)
from gpverify.cli.output import (
    BAD_INPUT,
    FAILED,
    PROVED,
    bad_input_exits,
    describe,
    finish,
    notes_shown,
    summary_of,
)

if TYPE_CHECKING:
    from gpverify.cli.problem import Problem


def inspect(
    file: Annotated[Path, typer.Argument(help="A model file, a problem file or a certificate.")],
    as_json: AsJson = False,
) -> None:
    """Describe a model with its equilibria, or a certificate with its check."""
    with bad_input_exits(as_json):
        if file.suffix.lower() != ".toml" and files.format_of(file) == "gpverify certificate":
            result = gv.check(file)
            if result.certificate is None:
                finish(result, as_json, [], is_check=True)
            describe(result.certificate.system, {"Proved": result.reason}, as_json, [])
            return
        system = _read(file)[0]
        is_closed = system.structure.controller or not system.structure.inputs
        found = {"Equilibria": repr(gv.equilibria(system, timeout=3))} if is_closed else {}
        describe(system, found, as_json, [])


def check(
    certificates: Annotated[list[Path], typer.Argument(help="Certificate files.")],
    exact: Annotated[bool, typer.Option("--exact", help="Use Arb in place of float64.")] = False,
    require: Annotated[
        Literal["mean", "band", "plant"] | None,
        typer.Option(help="Fail a certificate about a lesser subject."),
    ] = None,
    model: Annotated[
        Path | None, typer.Option(help="Fail one that is not about this model or problem file.")
    ] = None,
    workers: Workers = None,
    scheduler: Scheduler = None,
    as_json: AsJson = False,
) -> None:
    """Recompute each certificate's proof from its data. The status is that of the worst."""
    with bad_input_exits(as_json):
        system, problem = (None, None) if model is None else _read(model)

        def checked(path: Path) -> "gv.Result[gv.Certificate]":
            result = gv.check(
                path, exact, require=require, model=system, workers=workers, executor=scheduler
            )
            given = result.certificate
            if problem and system and given and (lack := problem.shortfall_of(given, system)):
                reason = f"The certificate does not have {lack} in {model}."
                return gv.Result("unknown", reason, condition="model")
            return result

        if len(certificates) == 1:
            finish(checked(certificates[0]), as_json, [], is_check=True)
    status, entries = PROVED, []
    for path in certificates:
        try:
            result = checked(path)
        except (ValueError, OSError) as error:
            status, entry, line = BAD_INPUT, {"error": str(error)}, f"error: {error}"
        else:
            has_passed = result.verdict == "proved"
            status, entry = (
                max(status, PROVED if has_passed else FAILED),
                summary_of(result) if as_json else {},
            )
            line = f"{'passed' if has_passed else 'FAILED'}: {result.reason}"
        entries.append({"file": str(path)} | entry)
        if not as_json:
            typer.echo(f"{path}: {line}")
    if as_json:
        typer.echo(json.dumps({"all_proved": status == PROVED, "results": entries}))
    raise typer.Exit(status)


def report(
    certificate: CertificatePath,
    output: Annotated[
        Path | None,
        output_option("An .html, .md, .tex or .json file. [default: the same name, with .html]"),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Check a certificate, and write it up for a reviewer."""
    from gpverify.api.certificate import write_checked  # this loads NumPy

    with bad_input_exits(as_json):
        page = output or certificate.with_suffix(".html")
        require_writable(None, certificate, report=page)
        result = gv.check(certificate)
        if result.certificate is not None:
            write_checked(result.certificate, page)
        finish(result, as_json, [] if result.certificate is None else [page], is_check=True)


def _read(path: Path) -> "tuple[gv.System, Problem | None]":
    if path.suffix.lower() != ".toml":
        return gv.System.load(path), None
    from gpverify.cli.problem import Problem

    with notes_shown():
        return (problem := Problem(path)).system(), problem
