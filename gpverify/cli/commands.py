"""The commands. The numerical code loads only once one of them runs."""

import tempfile
from pathlib import Path
from typing import Annotated

import typer

import gpverify as gv
from gpverify.cli.output import bad_input_exits, finish
from gpverify.errors import InputError

app = typer.Typer(
    help="Prove stability for Gaussian-process models of dynamical systems.\n\n"
    "Exit status: 0 proved, 1 refuted or failed check, 2 bad input, 3 unknown.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)

DEMO_MODEL = Path(__file__).with_name("demo_model.json")

AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]
CertificatePath = Annotated[Path, typer.Argument(help="A certificate file.")]
Workers = Annotated[int | None, typer.Option(min=1, help="Threads. [default: one for each core]")]


def _output(description: str) -> object:
    return typer.Option("--output", "-o", help=description)


@app.command()
def demo(
    output: Annotated[
        Path | None, _output("A new folder for the model, the certificate and a report.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Certify a model of the reversed Van der Pol oscillator, and check the certificate."""
    with bad_input_exits(as_json), tempfile.TemporaryDirectory() as scratch:
        folder = output or Path(scratch)
        model, saved, page = (folder / f"vanderpol.{end}" for end in ("json", "cert", "html"))
        if taken := [path for path in (model, saved, page) if path.exists()]:
            raise InputError(f"{taken[0]} already exists; choose another folder")
        system = gv.System.load(DEMO_MODEL)
        result = gv.certify(system)
        if result.certificate is None:
            finish(result, as_json, [])
        folder.mkdir(parents=True, exist_ok=True)
        result.certificate.save(saved)
        if output is not None:
            system.save(model)
            result.certificate.report(page)
        finish(gv.check(saved), as_json, [model, saved, page] if output else [], is_check=True)


@app.command()
def certify(
    model: Annotated[Path, typer.Argument(help="A model file, as System.save writes it.")],
    output: Annotated[Path | None, _output("Where to save the certificate.")] = None,
    near: Annotated[str | None, typer.Option(help="A point near the equilibrium, as 3,0.")] = None,
    beta: Annotated[
        str | None, typer.Option(help="Certify every system within beta sigma of the mean.")
    ] = None,
    disturbance: Annotated[
        str | None, typer.Option(help="Widen the band by this much: one number, or one a state.")
    ] = None,
    timeout: Annotated[float, typer.Option(help="Seconds before settling for less.")] = 60.0,
    workers: Workers = None,
    as_json: AsJson = False,
) -> None:
    """Find an equilibrium and prove the largest region of attraction around it."""
    with bad_input_exits(as_json):
        _require_writable(output, model)
        band = gv.bounds.Band(
            _numbers(beta or "0", "--beta"), _numbers(disturbance or "0", "--disturbance")
        )
        result = gv.certify(
            gv.System.load(model),
            near=None if near is None else _numbers(near, "--near"),
            error=band,
            timeout=timeout,
            workers=workers,
        )
        written = []
        if result.certificate is not None and output is not None:
            result.certificate.save(output)
            written.append(output)
        finish(result, as_json, written)


@app.command()
def check(
    certificate: CertificatePath,
    exact: Annotated[bool, typer.Option("--exact", help="Use Arb in place of float64.")] = False,
    workers: Workers = None,
    as_json: AsJson = False,
) -> None:
    """Recompute a certificate's proof from its data."""
    with bad_input_exits(as_json):
        finish(gv.check(certificate, exact, workers=workers), as_json, [], is_check=True)


@app.command()
def report(
    certificate: CertificatePath,
    output: Annotated[
        Path | None, _output("The page to write. [default: the certificate's name, with .html]")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Check a certificate, and write it up as one HTML page."""
    with bad_input_exits(as_json):
        page = output or certificate.with_suffix(".html")
        _require_writable(page, certificate)
        result = gv.check(certificate)
        if result.certificate is not None:
            result.certificate.report(page)
        finish(result, as_json, [] if result.certificate is None else [page], is_check=True)


def _numbers(text: str, option: str) -> tuple[float, ...]:
    try:
        return tuple(float(part) for part in text.split(","))
    except ValueError:
        raise InputError(f"{option} takes numbers separated by commas, not {text!r}") from None


def _require_writable(output: Path | None, source: Path) -> None:
    """Fail before the work is done, not after."""
    if output is None:
        return
    if output.is_dir() or not output.parent.is_dir():
        raise InputError(f"cannot write {output}: give a file's name in a folder that exists")
    if output.exists() and output.samefile(source):
        raise InputError(f"writing {output} would overwrite the input; choose another name")
