"""The documents that are edited: every frozen file, the gallery, and a problem of each task."""

import json
from pathlib import Path
from typing import Any

import numpy as np

import gpverify as gv

ROOT = Path(__file__).parents[2]

_LINE = {"targets": "derivative", "known": ["-x1"], "domain": [[-1.0, 1.0]]}
_PUSHED = _LINE | {"known": ["x1 + u"], "inputs": ["u"], "states": ["x1"], "units": {"x1": "m"}}
_DRIFT = {"system": {"model": "drift.json"}, "error": {"kind": "Band", "beta": 2.0}}
_STEPS = {"system": {"model": "steps.json"}}
_TRACK = {"reference": "sin(t)", "order": 1, "start": [0.0], "gain": 5.0, "timeout": 1}
_VERIFY = {"lyapunov": [[1.0]], "centre": [0.0], "inner": 0.1, "outer": 0.5, "timeout": 1}
PROBLEMS: dict[str, dict[str, Any]] = {
    "certify": {
        "system": _PUSHED,
        "controller": {"law": ["-2 * x1"], "input_limits": 3.0},
        "error": {"kind": "Band", "beta": 0, "disturbance": [0.01]},
        "certify": {"lyapunov": "linearisation", "avoid": ["x1 >= 0.8"], "timeout": 1},
    },
    "verify": {"system": _LINE, "verify": _VERIFY},
    "formula": {
        "system": {"model": "drift.json", "domain": [[-1.0, 1.0]], "equilibrium": [0.0]},
        "verify": {"lyapunov": "x1**2", "inner": 0.1, "outer": 0.5, "timeout": 1},
    },
    "synthesize": {
        "system": _PUSHED,
        "synthesize": {"input_limits": 2.0, "improve": False, "timeout": 1},
    },
    "plan": _STEPS | {"plan": {"method": "covering", "timeout": 1}},
    "bound": _STEPS | {"bound": {"centre": [0.0]}},
    "follow_data": _DRIFT | {"follow_data": {"input_limit": 3.0, "timeout": 1}},
    "stabilize_chain": _DRIFT | {"stabilize_chain": {"input_limit": 3.0, "timeout": 1}},
    "track": _DRIFT | {"track": _TRACK},
    "online": {
        "kernel": {"kind": "se", "variance": 1.0, "lengthscales": 1.0},
        "error": {"kind": "NoiseFree", "norm": 3.0},
        "track": _TRACK | {"dead_band": 0.1, "domain": [[-3.0, 3.0]]},
    },
}


def records() -> dict[str, Any]:
    paths = [*(ROOT / "tests" / "frozen").iterdir(), *(ROOT / "certificates").glob("*.cert")]
    return {path.name: json.loads(path.read_bytes()) for path in sorted(paths)}


def write_models(folder: Path) -> None:
    """Those that the problems name."""
    kernel, states = gv.kernels.SquaredExponential(1, 1), np.linspace(-3, 3, 6)
    drift = gv.GP(states, -0.5 * np.sin(states), kernel, noise_std=0.02)
    gv.System(drift, targets="derivative", domain=[(-3, 3)]).save(folder / "drift.json")
    steps = gv.GP([[0]], [[0]], kernel, noise_std=0)
    gv.System(steps, targets="next", domain=[(-5, 5)]).save(folder / "steps.json")


def toml_of(document: dict[str, Any]) -> str:
    return "".join(f"{json.dumps(key)} = {_inline(value)}\n" for key, value in document.items())


def _inline(value: Any) -> str:
    if isinstance(value, dict):
        pairs = (f"{json.dumps(key)} = {_inline(each)}" for key, each in value.items())
        return "{" + ", ".join(pairs) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_inline, value)) + "]"
    if value is None:
        return "1979-05-27"  # TOML has dates where JSON has null
    return repr(value) if isinstance(value, float) else json.dumps(value)


def model_of(record: dict[str, Any]) -> dict[str, Any]:
    return {"format": "gpverify model", "version": 1, "model": record["model"]}


def in_time(document: dict[str, Any]) -> dict[str, Any]:
    """A search that is given long is no hang, so each task keeps a short timeout."""
    for task in document.keys() & (PROBLEMS.keys() - {"bound"}):
        if isinstance(table := document[task], dict):
            timeout = table.setdefault("timeout", 1)
            table["timeout"] = min(timeout, 1) if isinstance(timeout, int | float) else timeout
    return document
