"""The commands. The numerical code loads only once one of them runs."""

import tempfile
from pathlib import Path
from typing import Annotated, Literal

import typer

import gpverify as gv
from gpverify.cli import control_commands, motion_commands, review_commands
from gpverify.cli.bound_flags import Bound, with_bound_flags
from gpverify.cli.options import (
    AsJson,
    CertificatePath,
    Control,
    ModelPath,
    Near,
    ReportAs,
    SavedAs,
    Scheduler,
    Workers,
    names,
    numbers,
    output_option,
    require_writable,
)
from gpverify.cli.output import bad_input_exits, conclude, describe, finish, notes_shown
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


@app.command()
def demo(
    output: Annotated[
        Path | None, output_option("A new folder for the model, the certificate and a report.")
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
        result = gv.certify(system, timeout=4)
        if result.certificate is None:
            finish(result, as_json, [])
        folder.mkdir(parents=True, exist_ok=True)
        result.certificate.save(saved)
        if output is not None:
            system.save(model)
            result.certificate.report(page)
        finish(gv.check(saved), as_json, [model, saved, page] if output else [], is_check=True)


@app.command()
def fit(
    tables: Annotated[list[Path], typer.Argument(help="Logs: text tables, .npy, .npz or .mat.")],
    states: Annotated[str, typer.Option(help="The states' columns, as angle,rate.")],
    output: Annotated[Path, output_option("Where to save the model.")],
    inputs: Annotated[str, typer.Option(help="The control inputs' columns.")] = "",
    time: Annotated[str | None, typer.Option(help="The time column.")] = None,
    run: Annotated[str | None, typer.Option(help="The column that tells runs apart.")] = None,
    derivatives: Annotated[str, typer.Option(help="Columns of dx/dt, one for each state.")] = "",
    step: Annotated[
        float | None, typer.Option(help="The model's time step. [default: the coarsest logged]")
    ] = None,
    thin: Annotated[int, typer.Option(min=1, help="Keep one row in so many.")] = 1,
    most_rows: Annotated[
        int | None, typer.Option(help="Keep at most this many samples. [default: all that fit]")
    ] = None,
    unwrap: Annotated[str, typer.Option(help="States that jump by full turns.")] = "",
    angles: Annotated[str, typer.Option(help="States to model by their sine and cosine.")] = "",
    known: Annotated[
        list[str] | None, typer.Option(help="Once for each state: what is known of its dx/dt.")
    ] = None,
    learned: Annotated[
        str, typer.Option(help="With --known: states to learn. [default: all]")
    ] = "",
    kernel: Annotated[Literal["se", "matern52", "matern32"], typer.Option()] = "se",
    holdout: Annotated[
        float | None, typer.Option(help="The share of rows to spend on hyperparameters alone.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Fit a model to logs. It records all that certify needs."""
    with bad_input_exits(as_json), notes_shown():
        require_writable(output, *tables, kind="model")
        system = gv.fit_logs(
            tables,
            names(states),
            names(inputs),
            time=time,
            run=run,
            derivatives=names(derivatives),
            step=step,
            thin=thin,
            most_rows=most_rows,
            unwrap=names(unwrap),
            angles=names(angles),
            known=known,
            learned=names(learned) or None,
            kernel=kernel,
            holdout=holdout,
        )
        system.save(output)
        describe(system, {}, as_json, [output])


@app.command()
@with_bound_flags
def certify(
    model: ModelPath,
    output: SavedAs = None,
    report: ReportAs = None,
    near: Near = None,
    lyapunov: Annotated[
        str,
        typer.Option(help="auto, linearisation, quadratic, polynomial, sos, bellman or a formula."),
    ] = "auto",
    avoid: Annotated[list[str] | None, typer.Option(help='Unsafe states, as "angle >= 1".')] = None,
    must_contain: Annotated[
        list[str] | None, typer.Option(help="A start that the region must hold.")
    ] = None,
    input_limit: Annotated[
        float | None, typer.Option(help="A size that no input may reach.")
    ] = None,
    error: Bound = None,
    control: Control = None,
    timeout: Annotated[float, typer.Option(help="Seconds before settling for less.")] = 30.0,
    workers: Workers = None,
    scheduler: Scheduler = None,
    as_json: AsJson = False,
) -> None:
    """Prove the largest region of attraction around an equilibrium.

    A size is one number for all states, or one for each, as 6,15.
    """
    with bad_input_exits(as_json):
        require_writable(output, model, report=report)
        system = gv.System.load(model)
        result = gv.certify(
            system.with_controller(control) if control else system,
            near=numbers("near", near) if near else None,
            error=error,
            lyapunov=lyapunov,
            avoid=avoid or (),
            input_limits=input_limit,
            must_contain=[numbers("must_contain", each) for each in must_contain or ()] or None,
            timeout=timeout,
            workers=workers,
            executor=scheduler,
        )
        conclude(result, output, as_json, report)


@app.command()
@with_bound_flags
def reach(
    model: ModelPath,
    start: Annotated[str, typer.Option(help="The first state, as 1,0.")],
    steps: Annotated[int, typer.Option(help="How many steps the tube has.")],
    within: Annotated[str, typer.Option(help="The start's half-widths.")] = "0",
    output: SavedAs = None,
    report: ReportAs = None,
    error: Bound = None,
    control: Control = None,
    timeout: Annotated[float, typer.Option(help="Seconds before giving up.")] = 60.0,
    as_json: AsJson = False,
) -> None:
    """Prove where a discrete-time model can be at each step."""
    from gpverify.arrays import one_each  # this loads NumPy

    with bad_input_exits(as_json):
        require_writable(output, model, report=report)
        system, centre = gv.System.load(model), numbers("start", start)
        radii = one_each(numbers("within", within), "--within", len(centre), "state")
        box = [(each - radius, each + radius) for each, radius in zip(centre, radii, strict=True)]
        system = system.with_controller(control) if control else system
        conclude(
            gv.reach(system, box, steps, error=error, timeout=timeout), output, as_json, report
        )


@app.command()
def run(
    problem: Annotated[Path, typer.Argument(help="A TOML file with a system, a bound and a task.")],
    output: SavedAs = None,
    report: ReportAs = None,
    as_json: AsJson = False,
) -> None:
    """Solve a problem file: grey boxes, any error bound, and any method."""
    from gpverify.cli.problem import Problem  # this loads NumPy

    with bad_input_exits(as_json), notes_shown():
        given = Problem(problem)
        require_writable(output, *given.sources, report=report)
        conclude(given.solve(), output, as_json, report)


@app.command()
def chain(
    first: CertificatePath,
    second: CertificatePath,
    output: Annotated[Path, output_option("Where to save the joined certificate.")],
    as_json: AsJson = False,
) -> None:
    """Join two certificates, where the first target lies in the second region."""
    with bad_input_exits(as_json):
        require_writable(output, first, second)
        conclude(gv.chain(gv.load(first), gv.load(second)), output, as_json)


for command in (
    motion_commands.stabilize,
    motion_commands.bound,
    motion_commands.plan,
    control_commands.track,
    control_commands.synthesize,
    control_commands.margins,
    review_commands.inspect,
    review_commands.check,
    review_commands.report,
):
    app.command()(command)
for registered in app.registered_commands:  # or else the list of commands cuts each line short
    registered.short_help = (registered.callback.__doc__ or "").splitlines()[0]
