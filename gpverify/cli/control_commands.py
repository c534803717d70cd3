"""The commands that make controllers."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer

import gpverify as gv
from gpverify.cli.options import (
    Allowance,
    AsJson,
    Beta,
    Delta,
    Disturbance,
    KernelFixed,
    Norm,
    SavedAs,
    StateError,
    error_bound,
    intervals,
    names,
    number_lists,
    require_writable,
)
from gpverify.cli.output import bad_input_exits, conclude
from gpverify.errors import InputError


def _sizes(description: str) -> Any:
    return typer.Option(help=description)


def track(
    reference: Annotated[list[str], typer.Option(help='The next joint\'s reference, as "sin(t)".')],
    order: Annotated[int, typer.Option(help="Which derivative the input drives.")],
    domain: Annotated[str, typer.Option(help="Low and high for each state, as -3,3,-3,3.")],
    start: Annotated[str, typer.Option(help="The state at time 0.")],
    output: SavedAs = None,
    model: Annotated[
        Path | None, typer.Option(help="A model file whose last outputs are f.")
    ] = None,
    kernel: Annotated[Literal["se", "matern52", "matern32"], typer.Option()] = "se",
    variance: Annotated[
        float | None, typer.Option(help="Learn f online, with this kernel.")
    ] = None,
    lengthscales: Annotated[str | None, _sizes("With --variance.")] = None,
    g: Annotated[list[str] | None, typer.Option(help="The next entry of g, row by row.")] = None,
    states: Annotated[str, typer.Option(help="Names. [default: x1,x2,...]")] = "",
    gain: Annotated[str | None, _sizes("On the filtered error.")] = None,
    pole: Annotated[str | None, _sizes("Of the error's filter. [default: 1]")] = None,
    dead_band: Annotated[str | None, _sizes("The filtered error that is good enough.")] = None,
    accuracy: Annotated[str | None, _sizes("In place of --gain or --dead-band.")] = None,
    period: Annotated[float | None, typer.Option(help="Between samples. [default: ideal]")] = None,
    input_error: Annotated[str | None, _sizes("Of the actuator. [default: rounding alone]")] = None,
    start_error: Annotated[str | None, _sizes("How far the start may be off.")] = None,
    horizon: Annotated[float | None, typer.Option(help="When the claim ends.")] = None,
    trigger: Annotated[Literal["event", "measured", "time"] | None, typer.Option()] = None,
    interval: Annotated[float | None, typer.Option(help="Measure this often.")] = None,
    budget: Annotated[int, typer.Option(help="The most rows of an online model.")] = 800,
    forgetting: Annotated[Literal["oldest", "entropy", "random"], typer.Option()] = "oldest",
    beta: Beta = None,
    norm: Norm = None,
    noise_std: Annotated[str | None, _sizes("With --norm and --delta: random noise.")] = None,
    noise_bound: Annotated[
        str | None, _sizes("With --norm: bounded noise, which may be 0.")
    ] = None,
    delta: Delta = None,
    allowance: Allowance = None,
    state_error: StateError = None,
    kernel_fixed: KernelFixed = False,
    disturbance: Disturbance = None,
    as_json: AsJson = False,
) -> None:
    """Prove that a feedback-linearising controller follows a reference."""
    from gpverify.training.fitting import kernel_named  # this loads NumPy

    with bad_input_exits(as_json):
        require_writable(output, *filter(None, [model]))
        lists = number_lists(
            beta=beta,
            norm=norm,
            noise_std=noise_std,
            noise_bound=noise_bound,
            allowance=allowance,
            state_error=state_error,
            disturbance=disturbance,
        )
        sizes = number_lists(
            start=start,
            gain=gain,
            pole=pole,
            dead_band=dead_band,
            accuracy=accuracy,
            input_error=input_error,
            start_error=start_error,
            lengthscales=lengthscales,
        )
        count, learner = len(reference), None
        if model is not None and variance is None and lengthscales is None:
            learner = _last_outputs(gv.System.load(model), count)
        elif model is None and variance is not None and lengthscales is not None:
            learner = kernel_named(kernel, variance, sizes.pop("lengthscales"))
        else:
            raise InputError("give either --model, or --variance and --lengthscales")
        result = gv.control.track(
            learner,
            reference=reference,
            order=order,
            domain=intervals("domain", domain),
            error=error_bound(lists, delta, kernel_fixed) if lists or delta else None,
            period=period,
            horizon=horizon,
            g=[g[row : row + count] for row in range(0, len(g), count)] if g else None,
            states=names(states) or None,
            trigger=trigger,
            interval=interval,
            budget=budget,
            forgetting=forgetting,
            **sizes,
        )
        conclude(result, output, as_json)


def _last_outputs(system: "gv.System", count: int) -> Any:
    if (
        system.targets != "derivative"
        or system.structure.inputs
        or not system.structure.is_black_box
    ):
        raise InputError("--model must be a plain model of dx/dt, with no inputs")
    return gv.GP.from_outputs(system.gp.outputs[-count:], system.gp.origin)
