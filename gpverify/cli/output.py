"""What the commands print, and their exit statuses."""

from __future__ import annotations

import json
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

import typer

if TYPE_CHECKING:
    from gpverify.api.result import Result
    from gpverify.systems import System

PROVED, FAILED, BAD_INPUT, UNKNOWN = range(4)
_STATUS = {"proved": PROVED, "refuted": FAILED, "unknown": UNKNOWN}


@contextmanager
def bad_input_exits(as_json: bool) -> Iterator[None]:
    try:
        yield
    except (ValueError, OSError, ModuleNotFoundError, MemoryError) as error:
        cause = f"out of memory. {error}" if isinstance(error, MemoryError) else str(error)
        if as_json:
            typer.echo(json.dumps({"error": cause}))
        typer.echo(f"error: {cause}", err=True)
        raise typer.Exit(BAD_INPUT) from None


@contextmanager
def notes_shown() -> Iterator[None]:
    """Print what is done to the user's data, apart from the result."""
    logger, handler = logging.getLogger("gpverify"), logging.StreamHandler()
    logger.setLevel(logging.INFO)
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)


def describe(system: System, findings: dict[str, str], as_json: bool, written: list[Path]) -> None:
    from gpverify.report.description import description_of  # this loads NumPy

    topics = description_of(system) | findings
    if as_json:
        fields = {
            "targets": system.targets,
            "time_step": system.time_step,
            "states": system.states,
            "inputs": system.structure.inputs,
            "domain": system.domain.intervals(),
        }
        typer.echo(json.dumps(fields | {"description": topics, "written": list(map(str, written))}))
        return
    for topic, text in topics.items():
        typer.echo(f"{topic + ':':12} {text}")
    for path in written:
        typer.echo(f"Wrote {path}")


def conclude(
    result: Result[Any], output: Path | None, as_json: bool, report: Path | None = None
) -> NoReturn:
    """Save the certificate and the report, where there is one and a place for it, and finish."""
    written = []
    if result.certificate is not None and output is not None:
        result.certificate.save(output)
        written.append(output)
    if report is not None:
        result.report(report)
        written.append(report)
    finish(result, as_json, written)


def finish(
    result: Result[Any], as_json: bool, written: list[Path], is_check: bool = False
) -> NoReturn:
    """Print the result and exit. A check that does not prove its claim has failed."""
    if as_json:
        typer.echo(json.dumps(summary_of(result) | {"written": list(map(str, written))}))
    else:
        if result.certificate is None:
            typer.echo(f"{'Check failed' if is_check else result.verdict.title()}: {result.reason}")
        else:
            typer.echo(result.certificate.statement)
            for point in result.certificate.numbers().get("points", ()):
                typer.echo(f"Measure at {', '.join(map(repr, point))}")
            if note := result.reason.removeprefix(result.certificate.headline).strip():
                typer.echo(f"Note: {note}")
            if is_check:
                typer.echo("The certificate passed its check.")
        for path in written:
            typer.echo(f"Wrote {path}")
    status = _STATUS[result.verdict]
    raise typer.Exit(FAILED if is_check and status != PROVED else status)


def summary_of(result: Result[Any]) -> dict[str, Any]:
    summary: dict[str, Any] = {
        "verdict": result.verdict,
        "reason": result.reason,
        "condition": result.condition,
        "counterexample": None if result.counterexample is None else result.counterexample.tolist(),
    }
    if (certificate := result.certificate) is None:
        return summary
    described = {"subject": certificate.subject, "statement": asdict(certificate.statement)}
    return summary | dict(certificate.numbers()) | described
