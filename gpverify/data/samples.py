"""Training samples from logs. No sample pairs rows across runs, files or gaps."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from gpverify.arrays import Array, finite_number, whole_number
from gpverify.data.runs import (
    Stretch,
    is_finer,
    resampled,
    unbroken,
    unsteadiness,
    unwrapped,
    wrapping,
)
from gpverify.data.tables import Table, key, read_table
from gpverify.errors import InputError

_RUN_NAMES = {"run", "episode", "trial", "trajectory", "rollout", "experiment"}


@dataclass(frozen=True)
class Samples:
    """One row for each sample. `changes` are derivatives, or the steps to the next states."""

    states: Array
    inputs: Array
    changes: Array
    visited: Array  # every state that was logged
    time_step: float | None
    is_resampled: bool
    relative_noise: Array | None  # of `changes`, where resampled logs may differ in quality
    units: dict[str, str]
    notes: list[str]  # what was done to the data, for the user
    paths: list[Array]  # the states of each unbroken stretch, one step apart


def read_samples(
    paths: Sequence[str | Path],
    states: Sequence[str],
    inputs: Sequence[str] = (),
    *,
    time: str | None = None,
    run: str | None = None,
    derivatives: Sequence[str] = (),
    step: float | None = None,
    thin: int = 1,
    unwrap: Sequence[str] = (),
) -> Samples:
    """Columns are named without regard to case. See `gpverify.fit_logs` for the arguments."""
    names = [*states, *inputs, *derivatives, *filter(None, [time, run])]
    if not paths or not states:
        raise InputError("give at least one file and one state")
    if len({key(name) for name in [*states, *inputs, *filter(None, [time, run])]}) < len(
        names
    ) - len(derivatives):
        raise InputError(f"a column is named twice in {names}")
    if step is not None and not finite_number(step, "step") > 0:
        raise InputError("step must be positive")
    if unknown := set(map(key, unwrap)) - set(map(key, states)):
        raise InputError(f"only states can be unwrapped, not {sorted(unknown)}")
    tables, stride = [read_table(path, names) for path in paths], whole_number(thin, "thin", 10**9)
    units = _units(tables, [*states, *inputs])
    if derivatives:
        if len(derivatives) != len(states) or step or unwrap:
            raise InputError("give one derivative for each state, and neither a step nor unwrap")
        rows = np.vstack([table.numbers([*states, *inputs, *derivatives]) for table in tables])
        at, pushes, rates = np.split(rows, [len(states), -len(states)], 1)
        return Samples(
            at[::stride], pushes[::stride], rates[::stride], at, None, False, None, units, [], []
        )
    if time is None and step is None:
        raise InputError("name the time column, or give the step between rows, or name derivatives")

    runs = [each for table in tables for each in _runs(table, states, inputs, time, run, step)]
    if not (stretches := [stretch for each in runs for stretch in unbroken(each)]):
        raise InputError("no two rows follow each other in time, so there is nothing to fit")
    notes = [
        f"Read {sum(len(t.lines) for t in tables)} rows in {len(stretches)} unbroken stretches."
    ]
    stretches = _without_wrapping(stretches, states, unwrap)
    visited = np.vstack([stretch.states for stretch in stretches])
    common = _common_step(stretches, step) * stride
    even, changed = zip(*(resampled(stretch, common) for stretch in stretches), strict=True)
    if any(changed):
        notes.append(
            f"Resampled {sum(changed)} of them to the step {common:.6g}, and "
            "weighted each sample by how steady its neighbours are."
        )
    return Samples(
        np.vstack([each.states[:-1] for each in even]),
        np.vstack([each.inputs[:-1] for each in even]),
        np.vstack([np.diff(each.states, axis=0) for each in even]),
        visited,
        common,
        any(changed),
        _relative_noise(even) if any(changed) else None,
        units,
        notes,
        [each.states for each in even],
    )


def _relative_noise(stretches: Sequence[Stretch]) -> Array:
    """Without this, one shaky log would make the fit chase its vibration in all the others."""
    variances = np.maximum(np.vstack([unsteadiness(each) for each in stretches]), 0)
    usual = np.median(variances, axis=0) + 1e-3 * variances.mean(0) + np.finfo(float).tiny
    return np.asarray(np.sqrt(variances / usual + 0.1))


def _units(tables: list[Table], names: list[str]) -> dict[str, str]:
    units = {}
    for name in names:
        given = sorted({table.units.get(key(name), "") for table in tables} - {""})
        if len(given) > 1:
            raise InputError(f"the files give {name} in different units: {given}")
        units[name] = "".join(given)
    return units


def _runs(
    table: Table,
    states: Sequence[str],
    inputs: Sequence[str],
    time: str | None,
    run: str | None,
    step: float | None,
) -> list[Stretch]:
    if run is None:
        for name in sorted(_RUN_NAMES & table.cells.keys()):
            if len(set(table.cells[name])) > 1:
                raise InputError(
                    f"{table.path} has a column {name!r}; name it as the run, "
                    "so that no sample spans two runs"
                )
    numbers, rows = (
        table.numbers([*states, *inputs, *filter(None, [time])]),
        np.arange(len(table.lines)),
    )
    times = numbers[:, -1] if time else rows * (step or 1.0)
    whole = Stretch(
        table.path,
        np.array(table.lines, np.intp),
        times,
        numbers[:, : len(states)],
        numbers[:, len(states) :][:, : len(inputs)],
    )
    labels = np.array([key(str(label)) for label in table.column(run)]) if run else 0 * rows
    if run and (labels == "").any():
        raise InputError(f"{table.path}, line {whole.lines[labels == ''][0]}: {run} is empty")
    return [whole[rows[labels == label]] for label in dict.fromkeys(labels.tolist())]


def _without_wrapping(
    stretches: list[Stretch], states: Sequence[str], unwrap: Sequence[str]
) -> list[Stretch]:
    for column, name in enumerate(states):
        jump = wrapping(stretches, column)
        if key(name) in map(key, unwrap):
            is_wide = max(np.ptp(stretch.states[:, column]) for stretch in stretches) > 7
            if jump or not is_wide:
                stretches = unwrapped(stretches, column, jump[0] if jump else 2 * np.pi)
        elif jump:
            raise InputError(
                f"{jump[1]}, line {jump[2]}: {name} jumps by a full turn, so it looks like a "
                f"wrapped angle. Unwrap it, with --unwrap {name} or unwrap=[{name!r}]"
            )
    return stretches


def _common_step(stretches: list[Stretch], wanted: float | None) -> float:
    """The coarsest that was logged, to four digits, since interpolation cannot add detail."""
    longest = max(len(stretch.times) for stretch in stretches)
    telling = [stretch for stretch in stretches if len(stretch.times) >= min(longest, 10)]
    coarsest = max(telling, key=lambda stretch: stretch.step)
    if wanted is not None and is_finer(wanted, coarsest):
        raise InputError(
            f"the step {wanted:g} is finer than the {coarsest.step:.4g} of {coarsest.path}"
        )
    return wanted or float(f"{np.ptp(coarsest.times) / (len(coarsest.times) - 1):.4g}")
