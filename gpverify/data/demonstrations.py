"""Demonstrations from files."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from gpverify.arrays import Array, finite_array
from gpverify.data.samples import read_samples
from gpverify.errors import FileFormatError, InputError


class Recording(NamedTuple):
    paths: list[Array]
    units: dict[str, str]
    time_step: float | None
    notes: list[str]


def read_demonstrations(
    files: Sequence[Path], states: Sequence[str], time: str | None, run: str | None
) -> Recording:
    """Each file, run and unbroken stretch of time is one. Without a time, each row is one step.

    A .npy file may also hold (samples, states) or (demonstrations, samples, states), all columns.
    """
    arrays = [] if time or run or any(map(str.isdigit, states)) else list(map(_plain_array, files))
    if arrays and all(each is not None for each in arrays):
        tables = [finite_array(each, str(file)) for each, file in zip(arrays, files, strict=True)]
        return Recording(
            [path for each in tables for path in (each if each.ndim == 3 else [each])], {}, None, []
        )
    if not states:
        raise InputError("name the columns that hold the states")
    samples = read_samples(files, states, time=time, run=run, step=None if time else 1.0)
    return Recording(
        samples.paths, samples.units, samples.time_step if time else None, samples.notes
    )


def _plain_array(file: Path) -> Any:
    """None unless the file is an array without named columns."""
    if file.suffix.lower() != ".npy":
        return None
    try:
        array = np.load(file, allow_pickle=False)
    except (ValueError, EOFError) as error:
        raise FileFormatError(f"cannot read {file} as an array of numbers: {error}") from None
    return None if array.dtype.names else array
