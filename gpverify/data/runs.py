"""Unbroken stretches of a log, and putting them on one time step."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.ndimage import uniform_filter1d
from scipy.signal import savgol_filter

from gpverify.arrays import Array, Indices
from gpverify.errors import InputError

_GAP = 1.5  # a step this many times the usual one is a gap
_NEIGHBOURS = 25  # steps over which unsteadiness is averaged
_EVEN = 0.01  # steps this close to each other count as equal


@dataclass(frozen=True)
class Stretch:
    """Consecutive samples. Row i's input acts until row i + 1."""

    path: Path
    lines: Indices
    times: Array
    states: Array
    inputs: Array

    def __getitem__(self, rows: Indices | slice) -> "Stretch":
        return Stretch(
            self.path, self.lines[rows], self.times[rows], self.states[rows], self.inputs[rows]
        )

    @property
    def step(self) -> float:
        return float(np.median(np.diff(self.times)))

    def is_even(self, step: float) -> bool:
        return bool((abs(np.diff(self.times) / step - 1) <= _EVEN).all())


def unbroken(run: Stretch) -> list[Stretch]:
    """Cut a run wherever its time starts again or jumps ahead."""
    steps = np.diff(run.times)
    if (steps == 0).any():
        line = run.lines[1:][steps == 0][0]
        raise InputError(
            f"{run.path}, line {line}: the time repeats. Remove the duplicate, save the time with "
            "more digits, or name the column that tells the runs apart"
        )
    if (steps < 0).sum() > max(len(steps) / 4, 1):
        raise InputError(f"the times in {run.path} are out of order; sort the rows of each run")
    if not (steps > 0).any():
        return []
    is_gap = steps > _GAP * np.median(steps[steps > 0])
    if is_gap.sum() > max(len(steps) / 5, 1):
        raise InputError(
            f"the time steps in {run.path} are too uneven to tell gaps from samples: they range "
            f"from {steps[steps > 0].min():.3g} to {steps.max():.3g}. Log each rate as its own run"
        )
    pieces = np.split(np.arange(len(run.times)), np.flatnonzero(is_gap | (steps < 0)) + 1)
    return [run[rows] for rows in pieces if len(rows) > 1]


def is_finer(step: float, stretch: Stretch) -> bool:
    return step < stretch.step * (1 - _EVEN)


def resampled(stretch: Stretch, step: float) -> tuple[Stretch, bool]:
    """On the given step, and whether the rows are no longer the measured ones.

    States are interpolated by a cubic spline, and inputs are averaged over each new step. Where
    rows are skipped, local cubics over two new steps first remove what would alias.
    """
    stride = max(round(step / stretch.step), 1)
    thinned = stretch[::stride]
    if thinned.is_even(step) and (stride == 1 or not stretch.inputs.size):
        return thinned, False
    times = stretch.times[0] + step * np.arange(1 + int(np.ptp(stretch.times) / step + 1e-9))
    impulses = np.cumsum(np.diff(stretch.times)[:, None] * stretch.inputs[:-1], 0)
    inputs = np.zeros((len(times), stretch.inputs.shape[1]))
    for column, impulse in enumerate(impulses.T):
        inputs[:-1, column] = np.diff(np.interp(times, stretch.times, np.r_[0, impulse])) / step
    curve = CubicSpline(stretch.times, stretch.states)
    if 1 < stride < len(stretch.times) / 2:
        fine = np.linspace(stretch.times[0], stretch.times[-1], len(stretch.times))
        curve = CubicSpline(fine, savgol_filter(curve(fine), 2 * stride + 1, 3, axis=0))
    states = curve(times)
    return Stretch(stretch.path, np.zeros(len(times), np.intp), times, states, inputs), True


def unsteadiness(stretch: Stretch) -> Array:
    """For each step and state, the local mean square of the second differences."""
    changes = np.diff(stretch.states, axis=0)
    squares = np.diff(changes, axis=0, prepend=changes[1:2] if len(changes) > 1 else 0) ** 2
    return np.asarray(uniform_filter1d(squares, _NEIGHBOURS, axis=0))


def wrapping(stretches: list[Stretch], column: int) -> tuple[float, Path, int] | None:
    """The period, the file and the line at which a state jumps by a full turn, if it does."""
    for period in (2 * np.pi, 360.0):
        for stretch in stretches:
            angles = stretch.states[:, column]
            jumps = abs(np.diff(angles)) > 0.65 * period
            is_smooth = abs(np.diff(np.unwrap(angles, period=period))).max() < 0.35 * period
            if np.ptp(angles) <= 1.001 * period and jumps.any() and is_smooth:
                return period, stretch.path, int(stretch.lines[1:][jumps][0])
    return None


def unwrapped(stretches: list[Stretch], column: int, period: float) -> list[Stretch]:
    """Each stretch also moves by whole turns, to lie nearest to the first."""
    angles = [np.unwrap(stretch.states[:, column], period=period) for stretch in stretches]
    result = []
    for stretch, turned in zip(stretches, angles, strict=True):
        states = stretch.states.copy()
        states[:, column] = turned - period * round((turned.mean() - angles[0].mean()) / period)
        result.append(replace(stretch, states=states))
    return result
