"""The commands for motions, for a model's own noise, and for more data."""

from pathlib import Path
from typing import Annotated, Literal

import typer

import gpverify as gv
from gpverify.cli.bound_flags import Bound, with_bound_flags
from gpverify.cli.options import (
    AsJson,
    Control,
    ModelPath,
    Near,
    ReportAs,
    SavedAs,
    intervals,
    names,
    numbers,
    output_option,
    require_writable,
)
from gpverify.cli.output import bad_input_exits, conclude, notes_shown


def stabilize(
    files: Annotated[list[Path], typer.Argument(help="Demonstrations: tables, or .npy arrays.")],
    output: Annotated[
        Path | None, output_option("Where to save the motion in its certificate.")
    ] = None,
    report: ReportAs = None,
    states: Annotated[str, typer.Option(help="The states' columns, as x,y.")] = "",
    time: Annotated[str | None, typer.Option(help="The time column.")] = None,
    run: Annotated[
        str | None, typer.Option(help="The column that tells demonstrations apart.")
    ] = None,
    lyapunov: Annotated[Literal["sos", "quadratic", "wsaqf"], typer.Option()] = "sos",
    degree: Annotated[int | None, typer.Option(help="Of the sum of squares.")] = None,
    goal: Annotated[
        list[str] | None, typer.Option(help="A goal, as 0,0. [default: estimated]")
    ] = None,
    goal_count: Annotated[int | None, typer.Option(help="How many goals to estimate.")] = None,
    region: Annotated[
        list[str] | None, typer.Option(help="The next goal's box, as -inf,0,-inf,inf.")
    ] = None,
    decay: Annotated[
        float | None, typer.Option(help="The share by which V falls each step.")
    ] = None,
    form: Annotated[
        Literal["deterministic", "stochastic", "scenario"], typer.Option()
    ] = "deterministic",
    kernel: Annotated[Literal["se", "matern52", "matern32"], typer.Option()] = "matern32",
    as_json: AsJson = False,
) -> None:
    """Learn a motion from demonstrations, with the proof that it converges."""
    from gpverify.data.demonstrations import read_demonstrations  # this loads NumPy

    with bad_input_exits(as_json), notes_shown():
        require_writable(output, *files, report=report)
        recording = read_demonstrations(files, names(states), time, run)
        for note in recording.notes:
            typer.echo(note, err=True)
        certificate = gv.stabilize(
            recording.paths,
            lyapunov,
            goal=[numbers("goal", each) for each in goal] if goal else None,
            goal_count=goal_count,
            regions=[intervals("region", each) for each in region or ()],
            degree=degree,
            decay=decay,
            form=form,
            kernel=kernel,
            states=names(states) or None,
            units=recording.units,
            time_step=recording.time_step,
        ).certificate
        conclude(gv.Result("proved", certificate.headline, certificate), output, as_json, report)


def bound(
    model: ModelPath,
    output: SavedAs = None,
    report: ReportAs = None,
    centre: Annotated[
        str | None, typer.Option(help="As 0,0. [default: the known equilibrium]")
    ] = None,
    method: Annotated[Literal["posterior", "lambert"], typer.Option()] = "posterior",
    as_json: AsJson = False,
) -> None:
    """Bound how far a model's own noise keeps it from a point, if its mean is cancelled."""
    with bad_input_exits(as_json):
        require_writable(output, model, report=report)
        point = numbers("centre", centre) if centre else None
        conclude(
            gv.ultimate_bound(gv.System.load(model), point, method=method), output, as_json, report
        )


@with_bound_flags
def plan(
    model: ModelPath,
    output: SavedAs = None,
    report: ReportAs = None,
    within: Annotated[
        str, typer.Option(help="The wanted target's half-widths, or its radius.")
    ] = "0",
    near: Near = None,
    lyapunov: Annotated[str, typer.Option(help="As for certify.")] = "linearisation",
    noise_std: Annotated[
        str | None, typer.Option(help="The measurements' noise. [default: the model's]")
    ] = None,
    error: Bound = None,
    control: Control = None,
    method: Annotated[Literal["greedy", "covering"], typer.Option()] = "greedy",
    most_points: Annotated[int, typer.Option(help="Give up beyond this many.")] = 2000,
    as_json: AsJson = False,
) -> None:
    """Say where to measure next, and prove that it would be enough.

    With --beta or --norm, that is for a target of the given size. Without, it is for `bound`.
    """
    with bad_input_exits(as_json):
        require_writable(output, model, report=report)
        system = gv.System.load(model)
        result = gv.plan_measurements(
            system.with_controller(control) if control else system,
            within=numbers("within", within),
            error=error,
            near=numbers("near", near) if near else None,
            lyapunov=lyapunov,
            noise_std=numbers("noise_std", noise_std) if noise_std else None,
            method=method,
            most_points=most_points,
        )
        conclude(result, output, as_json, report)
