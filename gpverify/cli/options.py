"""From the texts on a command line to the values that the calls take."""

from pathlib import Path
from typing import Any

import gpverify as gv
from gpverify.errors import InputError


def names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]


def number_lists(**options: str | None) -> dict[str, Any]:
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


def error_bound(
    lists: dict[str, Any], delta: float | None, kernel_fixed: bool
) -> "gv.bounds.Band | gv.bounds.RKHS":
    if lists.keys() <= {"beta", "disturbance"} and delta is None and not kernel_fixed:
        return gv.bounds.Band(**{"beta": 0} | lists)
    if "beta" in lists or delta is None or not {"norm", "noise_std"} <= lists.keys():
        raise InputError(
            "a claim about the plant needs --norm, --noise-std and --delta, and no --beta"
        )
    return gv.bounds.RKHS(delta=delta, kernel_fixed=kernel_fixed, **lists)


def require_writable(output: Path | None, *sources: Path) -> None:
    """Fail before the work is done, not after."""
    if output is None:
        return
    if output.is_dir() or not output.parent.is_dir():
        raise InputError(f"cannot write {output}: give a file's name in a folder that exists")
    if output.exists() and any(map(output.samefile, sources)):
        raise InputError(f"writing {output} would overwrite the input; choose another name")
