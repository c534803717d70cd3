"""The commands. The numerical code loads only once one of them runs."""

import tempfile
from pathlib import Path
from typing import Annotated, Any, Literal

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
    """Certify a shipped model, and check the certificate."""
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
    norm: Annotated[
        str | None, typer.Option(help="Certify the plant, given this bound on its RKHS norm.")
    ] = None,
    noise_std: Annotated[str | None, typer.Option(help="With --norm: the targets' noise.")] = None,
    delta: Annotated[float | None, typer.Option(help="With --norm: the chance of failure.")] = None,
    allowance: Annotated[
        str | None, typer.Option(help="With --norm: how far the plant may be from the RKHS.")
    ] = None,
    state_error: Annotated[
        str | None, typer.Option(help="With --norm: the largest error in a logged state.")
    ] = None,
    kernel_fixed: Annotated[
        bool,
        typer.Option("--kernel-fixed", help="With --norm: the data did not choose the kernel."),
    ] = False,
    disturbance: Annotated[
        str | None, typer.Option(help="The largest unknown input that acts on the system.")
    ] = None,
    timeout: Annotated[float, typer.Option(help="Seconds before settling for less.")] = 60.0,
    workers: Workers = None,
    as_json: AsJson = False,
) -> None:
    """Prove the largest region of attraction around an equilibrium.

    A size is one number for all states, or one for each, as 6,15.
    """
    with bad_input_exits(as_json):
        _require_writable(output, model)
        lists = _number_lists(
            beta=beta,
            norm=norm,
            noise_std=noise_std,
            allowance=allowance,
            state_error=state_error,
            disturbance=disturbance,
        )
        result = gv.certify(
            gv.System.load(model),
            near=_number_lists(near=near).get("near"),
            error=_error(lists, delta, kernel_fixed),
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
    require: Annotated[
        Literal["mean", "band", "plant"] | None,
        typer.Option(help="Fail a certificate about a lesser subject."),
    ] = None,
    workers: Workers = None,
    as_json: AsJson = False,
) -> None:
    """Recompute a certificate's proof from its data."""
    with bad_input_exits(as_json):
        finish(
            gv.check(certificate, exact, require=require, workers=workers),
            as_json,
            [],
            is_check=True,
        )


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


def _number_lists(**options: str | None) -> dict[str, Any]:
    """The options that were given, as lists of numbers."""
    lists = {}
    for name, text in options.items():
        try:
            if text is not None:
                lists[name] = [float(part) for part in text.split(",")]
        except ValueError:
            flag = name.replace("_", "-")
            raise InputError(f"--{flag} takes numbers separated by commas, not {text!r}") from None
    return lists


def _error(
    lists: dict[str, Any], delta: float | None, kernel_fixed: bool
) -> "gv.bounds.Band | gv.bounds.RKHS":
    if lists.keys() <= {"beta", "disturbance"} and delta is None and not kernel_fixed:
        return gv.bounds.Band(**{"beta": 0} | lists)
    if "beta" in lists or delta is None or not {"norm", "noise_std"} <= lists.keys():
        raise InputError(
            "a claim about the plant needs --norm, --noise-std and --delta, and no --beta"
        )
    return gv.bounds.RKHS(delta=delta, kernel_fixed=kernel_fixed, **lists)


def _require_writable(output: Path | None, source: Path) -> None:
    """Fail before the work is done, not after."""
    if output is None:
        return
    if output.is_dir() or not output.parent.is_dir():
        raise InputError(f"cannot write {output}: give a file's name in a folder that exists")
    if output.exists() and output.samefile(source):
        raise InputError(f"writing {output} would overwrite the input; choose another name")
