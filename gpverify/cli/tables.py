"""A problem file's table as the arguments of a call."""

import difflib
import inspect
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import gpverify as gv
from gpverify.errors import InputError


def called(call: Callable[..., Any], table: str, options: dict[str, Any], *first: Any) -> Any:
    require_arguments(call, table, options, len(first))
    with typed(table):
        return call(*first, **options)


def require_arguments(
    call: Callable[..., Any], table: str, options: dict[str, Any], first: int, needed: bool = True
) -> None:
    parameters = list(inspect.signature(call).parameters.values())[first:]
    names = [each.name for each in parameters if each.kind is not each.VAR_KEYWORD]
    if "executor" in options:  # a cluster's answers are unpickled and believed
        raise InputError(f"[{table}] takes no executor: a file may not choose who runs its proof")
    if call is gv.control.track:
        names += list(inspect.signature(gv.control.unproved_tracker).parameters)[1:]
    require_among(options, names, f"[{table}] takes no")
    for each in parameters if needed else ():
        if each.default is each.empty and each.name in names and each.name not in options:
            raise InputError(f"[{table}] needs {each.name}")
    switches = {each.name for each in parameters if isinstance(each.default, bool)}
    for name, value in options.items():
        if name in switches and not isinstance(value, bool):
            raise InputError(f"{name} in [{table}] must be true or false")
        if name not in switches and _holds_a_switch(value):
            raise InputError(f"{name} in [{table}] must be more than true or false")


@contextmanager
def typed(table: str) -> Iterator[None]:
    try:
        yield
    except TypeError as error:
        raise InputError(f"[{table}] holds a value of the wrong type: {error}") from error


def require_among(given: Iterable[str], names: Iterable[str], fault: str) -> None:
    for name in sorted(set(given) - set(names)):
        close = difflib.get_close_matches(name, list(names), 1)
        hint = (
            f"did you mean {close[0]!r}?"
            if close
            else f"there are {', '.join(dict.fromkeys(names))}"
        )
        raise InputError(f"{fault} {name!r}; {hint}")


def _holds_a_switch(value: Any) -> bool:
    return isinstance(value, bool) or (isinstance(value, list) and any(map(_holds_a_switch, value)))
