"""The commands that make controllers."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

import gpverify as gv
from gpverify.cli.bound_flags import Bound, with_bound_flags
from gpverify.cli.options import (
    AsJson,
    CertificatePath,
    ModelPath,
    ReportAs,
    SavedAs,
    intervals,
    names,
    number_lists,
    output_option,
    require_writable,
)
from gpverify.cli.output import bad_input_exits, conclude
from gpverify.errors import InputError


def _sizes(description: str) -> Any:
    return typer.Option(help=description)


@with_bound_flags
def track(
    reference: Annotated[list[str], typer.Option(help='The next joint\'s reference, as "sin(t)".')],
    order: Annotated[int, typer.Option(help="Which derivative the input drives.")],
    domain: Annotated[str, typer.Option(help="Low and high for each state, as -3,3,-3,3.")],
    start: Annotated[str, typer.Option(help="The state at time 0.")],
    output: SavedAs = None,
    report: ReportAs = None,
    model: Annotated[
        Path | None, typer.Option(help="A model file whose last outputs are f.")
    ] = None,
    kernel: Annotated[Literal["se", "matern52", "matern32"], typer.Option()] = "se",
    variance: Annotated[
        float | None, typer.Option(help="Learn f online, with this kernel.")
    ] = None,
    lengthscales: Annotated[str | None, _sizes("With --variance.")] = None,
    g: Annotated[list[str] | None, typer.Option(help="The next entry of g, row by row.")] = None,
    states: Annotated[str, typer.Option(help="Names. [default: the model's, or x1,x2,...]")] = "",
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
    error: Bound = None,
    as_json: AsJson = False,
) -> None:
    """Prove that a feedback-linearising controller follows a reference."""
    from gpverify.api.identity import last_outputs  # this loads NumPy
    from gpverify.training.fitting import kernel_named

    with bad_input_exits(as_json):
        require_writable(output, *filter(None, [model]), report=report)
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
        count = len(reference)
        learner: Any
        labels: dict[str, Any] = {}
        if model is not None and variance is None and lengthscales is None:
            if (kernel, budget, forgetting) != ("se", 800, "oldest"):
                raise InputError("--kernel, --budget and --forgetting do not go with --model")
            system = gv.System.load(model)
            learner, labels = (
                last_outputs(system, count),
                {"states": system.states, "units": system.structure.units},
            )
        elif model is None and variance is not None and lengthscales is not None:
            learner = kernel_named(kernel, variance, sizes.pop("lengthscales"))
        else:
            raise InputError("give either --model, or --variance and --lengthscales")
        if states:
            labels["states"] = names(states)
        result = gv.control.track(
            learner,
            reference=reference,
            order=order,
            domain=intervals("domain", domain),
            error=error,
            period=period,
            horizon=horizon,
            g=_rows(g, count),
            **labels,
            trigger=trigger,
            interval=interval,
            budget=budget,
            forgetting=forgetting,
            **sizes,
        )
        conclude(result, output, as_json, report)


@with_bound_flags
def synthesize(
    model: ModelPath,
    input_limit: Annotated[float, typer.Option(help="The size at which each input saturates.")],
    output: SavedAs = None,
    report: ReportAs = None,
    period: Annotated[float | None, typer.Option(help="Between samples. [default: ideal]")] = None,
    input_error: Annotated[str | None, _sizes("Of the actuator. [default: rounding alone]")] = None,
    goal: Annotated[str | None, _sizes("The state to hold. [default: the origin]")] = None,
    method: Annotated[
        Literal["enlarged", "lqr", "follow-data", "chain"],
        typer.Option(help="The last two take a model of f alone, and --g."),
    ] = "enlarged",
    degree: Annotated[int, typer.Option(help="Of the enlarged law.")] = 1,
    state_cost: Annotated[str | None, _sizes("The diagonal of LQR's Q. [default: 1]")] = None,
    input_cost: Annotated[str | None, _sizes("The diagonal of LQR's R. [default: 1]")] = None,
    g: Annotated[list[str] | None, typer.Option(help="The next entry of g, row by row.")] = None,
    poles: Annotated[str | None, _sizes("The chain's rates of decay. [default: 1]")] = None,
    error: Bound = None,
    timeout: Annotated[float, typer.Option(help="Seconds before settling for less.")] = 100.0,
    as_json: AsJson = False,
) -> None:
    """Design a stabilising controller, and prove its region of attraction."""
    from gpverify.api.identity import last_outputs  # this loads NumPy

    with bad_input_exits(as_json):
        require_writable(output, model, report=report)
        system = gv.System.load(model)
        options = number_lists(
            input_error=input_error,
            goal=goal,
            state_cost=state_cost,
            input_cost=input_cost,
            poles=poles,
        )
        own = {"follow-data": {"goal"}, "chain": {"poles"}}.get(
            method, {"goal", "state_cost", "input_cost"}
        )
        is_cancelling = method in ("follow-data", "chain")
        if stray := [
            *options.keys() - own - {"input_error"},
            *["g"] * bool(g and not is_cancelling),
            *["degree"] * (degree != 1 and method != "enlarged"),
        ]:
            raise InputError(f"--{stray[0].replace('_', '-')} does not go with --method {method}")
        options |= {"error": error, "period": period, "timeout": timeout}
        if not is_cancelling:
            options |= {"degree": degree, "improve": method == "enlarged"}
            conclude(
                gv.control.synthesize(system, input_limits=input_limit, **options),
                output,
                as_json,
                report,
            )
        count = 1 if method == "chain" else system.dimension
        design = gv.control.stabilize_chain if method == "chain" else gv.control.follow_data
        options |= {
            "domain": system.domain.intervals(),
            "states": system.states,
            "g": _rows(g, count),
        }
        conclude(
            design(last_outputs(system, count), input_limit=input_limit, **options),
            output,
            as_json,
            report,
        )


def margins(
    certificate: CertificatePath,
    output: Annotated[Path | None, output_option("Where to save the more reliable claim.")] = None,
    report: ReportAs = None,
    as_json: AsJson = False,
) -> None:
    """Prove a follow-data region at a low and a high gain, and under a wider error bound."""
    with bad_input_exits(as_json):
        require_writable(output, certificate, report=report)
        given = gv.load(certificate)
        low, high = gv.control.admissible_gains(given)
        result = gv.control.largest_reliability(given)
        reason = f"{result.reason} The given region is proved at the gains {low} and {high}."
        conclude(replace(result, reason=reason), output, as_json, report)


def _rows(entries: list[str] | None, count: int) -> list[list[str]] | None:
    return (
        [entries[row : row + count] for row in range(0, len(entries), count)] if entries else None
    )
