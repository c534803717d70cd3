"""The flags that describe an error bound, which five commands share."""

import functools
import inspect
from collections.abc import Callable
from typing import Annotated, Any, TypeAlias

import typer

import gpverify as gv
from gpverify.cli.options import number_lists
from gpverify.cli.output import bad_input_exits
from gpverify.errors import InputError

Bound: TypeAlias = "gv.bounds.Band | gv.bounds.AnyPlantBound | None"
Command = Callable[..., None]

_FLAGS: dict[str, tuple[Any, str]] = {
    "beta": (str | None, "Certify every system within beta sigma of the mean."),
    "norm": (str | None, "Certify the plant, given this bound on its RKHS norm."),
    "noise_std": (str | None, "With --norm and --delta: the size of random noise."),
    "noise_bound": (str | None, "With --norm: the size of bounded noise, which may be 0."),
    "delta": (float | None, "With --norm: the chance of failure."),
    "allowance": (str | None, "With --norm: how far the plant may be from the RKHS."),
    "state_error": (str | None, "With --norm: the largest error in a logged state."),
    "kernel_fixed": (bool, "With --norm and --delta: the data did not choose the kernel."),
    "disturbance": (str | None, "The largest unknown input that acts on the system."),
}


def with_bound_flags(command: Command) -> Command:
    """Puts the flags in the place of the command's `error`, which then gets their bound.

    A flag that the command also declares counts towards the bound only where `--norm` needs it.
    """
    own = inspect.signature(command).parameters
    flags = [_flag(name) for name in _FLAGS if name not in own]

    @functools.wraps(command)
    def flagged(**options: Any) -> None:
        given = {flag.name: options.pop(flag.name) for flag in flags}
        if given["norm"] is not None and given["noise_bound"] is None:
            given |= {name: options[name] for name in _FLAGS.keys() & own}
        with bad_input_exits(options["as_json"]):
            error = _bound(**given)
        command(**options, error=error)

    parameters = [p for each in own.values() for p in (flags if each.name == "error" else [each])]
    flagged.__dict__["__signature__"] = inspect.Signature(parameters)
    flagged.__annotations__ = {each.name: each.annotation for each in parameters}
    return flagged


def _flag(name: str) -> inspect.Parameter:
    kind, meaning = _FLAGS[name]
    option = typer.Option(f"--{name.replace('_', '-')}", help=meaning)
    return inspect.Parameter(
        name,
        inspect.Parameter.POSITIONAL_OR_KEYWORD,
        default=False if kind is bool else None,
        annotation=Annotated[kind, option],
    )


def _bound(delta: float | None, kernel_fixed: bool, **texts: str | None) -> Bound:
    sizes = number_lists(**texts)
    if sizes.keys() <= {"beta", "disturbance"} and delta is None and not kernel_fixed:
        return gv.bounds.Band(**{"beta": 0} | sizes) if sizes else None
    named = sizes.keys() & {"beta", "norm", "noise_std", "noise_bound"}
    if named == {"norm", "noise_bound"} and delta is None:
        if kernel_fixed:
            raise InputError("--kernel-fixed is for random noise; --noise-bound holds without it")
        return gv.bounds.BoundedNoise(**sizes)
    if named == {"norm", "noise_std"} and delta is not None:
        return gv.bounds.RKHS(delta=delta, kernel_fixed=kernel_fixed, **sizes)
    raise InputError(
        "a claim about the plant needs --norm, --noise-std and --delta, and no --beta. "
        "For bounded noise, give --norm and --noise-bound"
    )
