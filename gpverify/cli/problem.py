"""Problem files. Each table of the TOML holds the arguments of one call, as plain data."""

import difflib
import inspect
import re
import tomllib
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, get_args

import numpy as np

import gpverify as gv
from gpverify.api.identity import last_outputs
from gpverify.data.tables import read_table
from gpverify.errors import FileFormatError, InputError
from gpverify.training.fitting import kernel_named

LARGEST_PROBLEM = 2**20  # bytes
DEEPEST = 16
_LONG_KEY = re.compile(  # the parser's time and memory grow as the square of a key's parts
    rb"""(?:\.[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+){%d}""" % DEEPEST
)

_OF_A_SYSTEM: dict[str, Callable[..., Any]] = {
    "certify": gv.certify,
    "verify": gv.verify,
    "synthesize": gv.control.synthesize,
    "plan": gv.plan_measurements,
    "bound": gv.ultimate_bound,
}
_OF_A_DRIFT: dict[str, Callable[..., Any]] = {
    "follow_data": gv.control.follow_data,
    "stabilize_chain": gv.control.stabilize_chain,
    "track": gv.control.track,
}
_TASKS = _OF_A_SYSTEM | _OF_A_DRIFT
_TABLES = ("system", "logs", "kernel", "identify", "controller", "error", *_TASKS)
_BOUNDS = {each.__name__: each for each in (gv.bounds.Band, *get_args(gv.bounds.AnyPlantBound))}


class Problem:
    def __init__(self, path: Path) -> None:
        with open(path, "rb") as file:
            content = file.read(LARGEST_PROBLEM + 1)
        if len(content) > LARGEST_PROBLEM:
            raise FileFormatError(f"{path} is past the limit of 1 MiB for a problem file")
        if _LONG_KEY.search(content):
            raise FileFormatError(f"{path} has a dotted key of more than {DEEPEST} parts")
        try:
            self._tables = tomllib.loads(content.decode("utf-8-sig"))
        except UnicodeDecodeError:
            raise FileFormatError(f"{path} must be saved as UTF-8") from None
        except (ValueError, RecursionError) as error:
            raise FileFormatError(f"{path} is not valid TOML: {error}") from None
        if _is_deeper(self._tables, DEEPEST):
            raise FileFormatError(f"{path} nests tables and lists more than {DEEPEST} deep")
        self._path = path
        for name, table in self._tables.items():
            if not isinstance(table, dict):
                raise InputError(f"{name} must stand in a table, such as [system]")
        _require_among(self._tables, _TABLES, "a problem file has no table")

    @property
    def sources(self) -> list[Path]:
        """This file, and those that it names."""
        keys = [("system", "model"), ("logs", "files"), ("identify", "file")]
        return [self._path, *(file for each in keys for file in self._files(*each))]

    def system(self) -> "gv.System":
        """With its known equilibrium and its controller."""
        options = dict(self._tables.get("system", {}))
        rest, models = options.pop("equilibrium", None), self._files("system", "model")
        options.pop("model", None)
        if "logs" in self._tables:
            if options or models:
                raise InputError("with [logs], [system] takes only equilibrium")
            columns = {key: value for key, value in self._tables["logs"].items() if key != "files"}
            if not (logs := self._files("logs", "files")):
                raise InputError("[logs] needs files")
            system = _called(gv.fit_logs, "logs", columns, logs)
        elif models:
            system = _revised(gv.System.load(models[0]), options)
        elif options:
            system = _called(gv.System, "system", options, None)
        elif "kernel" in self._tables:
            raise InputError("this problem learns online, so it has no model")
        else:
            raise InputError("a problem file needs a [system] or [logs] table")
        if "controller" in self._tables:
            options = dict(self._tables["controller"])
            if "law" not in options:
                raise InputError(
                    "[controller] needs law: a formula for each input, or a gain matrix"
                )
            system = _called(system.with_controller, "controller", options, options.pop("law"))
        checked: gv.System = system if rest is None else system.with_equilibrium(rest)
        return checked

    def solve(self) -> "gv.Result[Any]":
        task, *others = [name for name in self._tables if name in _TASKS] or ["certify"]
        if others:
            raise InputError(
                f"a problem file has one task, but this has [{task}] and [{others[0]}]"
            )
        options = dict(self._tables.get(task, {}))
        if "error" in options:
            raise InputError(f"give the error bound as a table [error], not within [{task}]")
        if "error" in self._tables or task in ("follow_data", "stabilize_chain"):
            options["error"] = self._error()
        if isinstance(matrix := options.get("lyapunov"), list):
            options["lyapunov"] = gv.lyapunov.Quadratic(matrix, options.pop("centre", None))
        models = self._tables.keys() & {"system", "logs", "controller", "kernel", "identify"}
        for name in models & {"kernel", "identify"}:
            if task != "track" or len(models) > 1:
                raise InputError(f"[{name}] is for [track], in place of a model")
        if "identify" in self._tables:
            columns = {key: each for key, each in self._tables["identify"].items() if key != "file"}
            if not (logs := self._files("identify", "file")):
                raise InputError("[identify] needs file")
            subject = _called(_identified, "identify", columns, logs[0])
            options = {"states": columns["states"]} | options
        elif "kernel" in self._tables:
            kernel = dict(self._tables["kernel"])
            subject = _called(kernel_named, "kernel", kernel, kernel.pop("kind", "se"))
        else:
            subject = system = self.system()
            if task in _OF_A_DRIFT:
                counts = {"track": np.size(options.get("reference", "")), "stabilize_chain": 1}
                subject = last_outputs(system, counts.get(task, system.dimension))
                options = {"domain": system.domain.intervals(), "states": system.states} | options
                if task == "track":
                    options = {"units": system.structure.units} | options
        result: gv.Result[Any] = _called(_TASKS[task], task, options, subject)
        return result

    def has_bound_of(self, certificate: "gv.Certificate") -> bool:
        """Whether the claim is under this file's error bound, if the file has one."""
        if not isinstance(error := self._error(), gv.bounds.Band):
            return error in (None, certificate.proof.assumptions.plant)
        band = getattr(getattr(certificate.claim, "then", certificate.claim), "band", None)
        return band == error or not any(error.beta + error.disturbance)

    def _error(self) -> Any:
        if "error" not in self._tables:
            return None
        options = dict(self._tables["error"])
        if not isinstance(kind := options.pop("kind", None), str):
            raise InputError(f"[error] needs kind, which is one of {list(_BOUNDS)}")
        _require_among([kind], _BOUNDS, "there is no error bound")
        return _called(_BOUNDS[kind], "error", options)

    def _files(self, table: str, key: str) -> list[Path]:
        """They are found from the problem file's folder."""
        if (given := self._tables.get(table, {}).get(key)) is None:
            return []
        names = given if isinstance(given, list) and key == "files" else [given]
        if not all(isinstance(name, str) and "\0" not in name for name in names):
            raise InputError(f"{key} in [{table}] must name a file")
        return [self._path.parent / name for name in names]


def _identified(
    path: Path,
    states: list[str],
    input: str,
    measured: str,
    prior_g: float,
    noise_std: float | None = None,
) -> "gv.control.AffineModel":
    """`states`, `input` and `measured` name columns."""
    if not (
        isinstance(states, list)
        and all(isinstance(each, str) for each in [*states, input, measured])
    ):
        raise InputError(
            "in [identify], states is a list of columns, and input and measured are one each"
        )
    names = [*states, input, measured]
    rows = read_table(path, names).numbers(names)
    return gv.control.identify(
        rows[:, :-2], rows[:, -2], rows[:, -1], prior_g=prior_g, noise_std=noise_std
    )


def _revised(system: "gv.System", options: dict[str, Any]) -> "gv.System":
    """A saved system, on another domain; or else its GP alone, in a system that is given whole."""
    if options.keys() <= {"domain"}:
        return system.with_domain(options["domain"]) if options else system
    return _called(gv.System, "system", options, system.gp)  # type: ignore[no-any-return]


def _called(call: Callable[..., Any], table: str, options: dict[str, Any], *first: Any) -> Any:
    parameters = list(inspect.signature(call).parameters.values())[len(first) :]
    names = [each.name for each in parameters if each.kind is not each.VAR_KEYWORD]
    if "executor" in options:  # a cluster's answers are unpickled and believed
        raise InputError(f"[{table}] takes no executor: a file may not choose who runs its proof")
    if call is gv.control.track:
        names += list(inspect.signature(gv.control.unproved_tracker).parameters)[1:]
    _require_among(options, names, f"[{table}] takes no")
    for each in parameters:
        if each.default is each.empty and each.name in names and each.name not in options:
            raise InputError(f"[{table}] needs {each.name}")
    switches = {each.name for each in parameters if isinstance(each.default, bool)}
    for name, value in options.items():
        if name in switches and not isinstance(value, bool):
            raise InputError(f"{name} in [{table}] must be true or false")
        if name not in switches and _holds_a_switch(value):
            raise InputError(f"{name} in [{table}] must be more than true or false")
    try:
        return call(*first, **options)
    except TypeError as error:
        raise InputError(f"[{table}] holds a value of the wrong type: {error}") from error


def _require_among(given: Iterable[str], names: Iterable[str], fault: str) -> None:
    for name in sorted(set(given) - set(names)):
        close = difflib.get_close_matches(name, list(names), 1)
        hint = (
            f"did you mean {close[0]!r}?"
            if close
            else f"there are {', '.join(dict.fromkeys(names))}"
        )
        raise InputError(f"{fault} {name!r}; {hint}")


def _is_deeper(value: Any, levels: int) -> bool:
    if not isinstance(value, dict | list):
        return False
    parts = value.values() if isinstance(value, dict) else value
    return not levels or any(_is_deeper(each, levels - 1) for each in parts)


def _holds_a_switch(value: Any) -> bool:
    return isinstance(value, bool) or (isinstance(value, list) and any(map(_holds_a_switch, value)))
