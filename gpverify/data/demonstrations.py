"""Demonstrations from files."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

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

    Without states, a .npy file holds (samples, states) or (demonstrations, samples, states).
    """
    if states:
        samples = read_samples(files, states, time=time, run=run, step=None if time else 1.0)
        return Recording(
            samples.paths, samples.units, samples.time_step if time else None, samples.notes
        )
    paths: list[Array] = []
    for file in files:
        if file.suffix.lower() != ".npy" or time or run:
            raise InputError(f"name the columns of {file} that hold the states")
        try:
            array = np.load(file, allow_pickle=False)
        except (ValueError, EOFError) as error:
            raise FileFormatError(f"cannot read {file} as an array of numbers: {error}") from None
        numbers = finite_array(array, str(file))
        paths += list(numbers) if numbers.ndim == 3 else [numbers]
    return Recording(paths, {}, None, [])
