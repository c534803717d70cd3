"""Problem files. Each table of the TOML holds the arguments of one call, as plain data."""

import re
import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import Any, get_args

import numpy as np

import gpverify as gv
from gpverify.api.identity import last_outputs
from gpverify.claims.planned import PlannedClaim
from gpverify.cli.demands import unmet
from gpverify.cli.tables import called, require_among, require_arguments, typed
from gpverify.data.tables import read_table
from gpverify.errors import FileFormatError, InputError
from gpverify.search.planning import foreseen_band
from gpverify.training.fitting import kernel_named

LARGEST_PROBLEM = 2**20  # bytes
DEEPEST = 16
_LONG_KEY = re.compile(  # the parser's time and memory grow as the square of a key's parts
    rb"""(?:\.[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+){%d}""" % DEEPEST
)

_OF_A_SYSTEM: dict[str, Callable[..., Any]] = {
    "certify": gv.certify,
    "verify": gv.verify,
    "reach": gv.reach,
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
        require_among(self._tables, _TABLES, "a problem file has no table")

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
            system = called(gv.fit_logs, "logs", columns, logs)
        elif models:
            system = _revised(gv.System.load(models[0]), options)
        elif options:
            system = called(gv.System, "system", options, None)
        elif "kernel" in self._tables:
            raise InputError("this problem learns online, so it has no model")
        elif "identify" in self._tables:
            raise InputError("this problem identifies f and g as it runs, so it has no model")
        else:
            raise InputError("a problem file needs a [system] or [logs] table")
        if "controller" in self._tables:
            options = dict(self._tables["controller"])
            if "law" not in options:
                raise InputError(
                    "[controller] needs law: a formula for each input, or a gain matrix"
                )
            system = called(system.with_controller, "controller", options, options.pop("law"))
        checked: gv.System = system if rest is None else system.with_equilibrium(rest)
        return checked

    def solve(self) -> "gv.Result[Any]":
        task, options = self._task()
        if "error" in self._tables or task in ("follow_data", "stabilize_chain"):
            options["error"] = self._error()
        models = self._tables.keys() & {"system", "logs", "controller", "kernel", "identify"}
        for name in models & {"kernel", "identify"}:
            if task != "track" or len(models) > 1:
                raise InputError(f"[{name}] is for [track], in place of a model")
        if "identify" in self._tables:
            columns = {key: each for key, each in self._tables["identify"].items() if key != "file"}
            if not (logs := self._files("identify", "file")):
                raise InputError("[identify] needs file")
            subject = called(_identified, "identify", columns, logs[0])
            options = {"states": columns["states"]} | options
        elif "kernel" in self._tables:
            kernel = dict(self._tables["kernel"])
            subject = called(kernel_named, "kernel", kernel, kernel.pop("kind", "se"))
        else:
            subject = system = self.system()
            if task in _OF_A_DRIFT:
                counts = {"track": np.size(options.get("reference", "")), "stabilize_chain": 1}
                subject = last_outputs(system, counts.get(task, system.dimension))
                options = {"domain": system.domain.intervals(), "states": system.states} | options
                if task == "track":
                    options = {"units": system.structure.units} | options
        result: gv.Result[Any] = called(_TASKS[task], task, options, subject)
        return result

    def shortfall_of(self, certificate: "gv.Certificate", system: "gv.System") -> str | None:
        """What this file asks for and a certificate about its system lacks."""
        if not self._has_bound_of(certificate):
            return "the error bound"
        task, options = self._task()
        require_arguments(_TASKS[task], task, options, 1, needed=False)
        with typed(task):
            given = {"domain": system.domain.intervals(), "error": self._error()}
            return unmet(certificate, task, given | options)

    def _task(self) -> tuple[str, dict[str, Any]]:
        task, *others = [name for name in self._tables if name in _TASKS] or ["certify"]
        if others:
            raise InputError(
                f"a problem file has one task, but this has [{task}] and [{others[0]}]"
            )
        options = dict(self._tables.get(task, {}))
        if "error" in options:
            raise InputError(f"give the error bound as a table [error], not within [{task}]")
        if isinstance(matrix := options.get("lyapunov"), list):
            options["lyapunov"] = gv.lyapunov.Quadratic(matrix, options.pop("centre", None))
        return task, options

    def _has_bound_of(self, certificate: "gv.Certificate") -> bool:
        """Whether the claim is under this file's error bound, if the file has one."""
        error, claim = self._error(), certificate.claim
        if error is not None and isinstance(claim, PlannedClaim):
            planned = claim.afterwards(certificate.proof).system
            error = foreseen_band(certificate.system, planned, error)
        if not isinstance(error, gv.bounds.Band):
            return error in (None, certificate.proof.assumptions.plant)
        band = getattr(getattr(claim, "then", claim), "band", None)
        return band == error or not any(error.beta + error.disturbance)

    def _error(self) -> Any:
        if "error" not in self._tables:
            return None
        options = dict(self._tables["error"])
        if not isinstance(kind := options.pop("kind", None), str):
            raise InputError(f"[error] needs kind, which is one of {list(_BOUNDS)}")
        require_among([kind], _BOUNDS, "there is no error bound")
        return called(_BOUNDS[kind], "error", options)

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
    return called(gv.System, "system", options, system.gp)  # type: ignore[no-any-return]


def _is_deeper(value: Any, levels: int) -> bool:
    if not isinstance(value, dict | list):
        return False
    parts = value.values() if isinstance(value, dict) else value
    return not levels or any(_is_deeper(each, levels - 1) for each in parts)
