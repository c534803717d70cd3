"""From logs to a system that is ready to certify."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from msgspec.structs import replace

from gpverify.arrays import finite_array, whole_number
from gpverify.data import read_samples
from gpverify.data.tables import name_and_unit
from gpverify.errors import InputError, TooManyRowsError
from gpverify.expressions import Formula
from gpverify.expressions.algebras import values_at
from gpverify.gp import GP
from gpverify.gp.model import MOST_NUMBERS
from gpverify.gp.posterior import MOST_POINTS
from gpverify.notation.structures import read_formulas
from gpverify.systems import System
from gpverify.training import fit

_log = logging.getLogger("gpverify")


def fit_logs(
    paths: str | Path | Sequence[str | Path],
    states: Sequence[str],
    inputs: Sequence[str] = (),
    *,
    time: str | None = None,
    run: str | None = None,
    derivatives: Sequence[str] = (),
    step: float | None = None,
    thin: int = 1,
    most_rows: int | None = None,
    unwrap: Sequence[str] = (),
    angles: Sequence[str] = (),
    known: Any = None,
    learned: Sequence[str] | None = None,
    kernel: str = "se",
    holdout: float | None = None,
) -> System:
    """Fit a model to tables in text, .npy, .npz or .mat files. Its domain is the logged range.

    The arguments name columns. With `derivatives`, one for each state, the model is of dx/dt.
    Otherwise it is of the change over one `step`, which is the coarsest in the `time` columns
    unless it is given. `thin` keeps one row in so many. Of more than `most_rows` samples, that
    many are kept, evenly spread. Without it all are, or 10,000 if the kernel allows no more.
    The states in `unwrap` lose their jumps by full turns. The model
    sees those in `angles`, in radians, through their sine and cosine.

    `known` has a formula for what is known of each state's dx/dt, and the model learns the rest,
    for the states in `learned` or for all. A model of steps takes `known` times its time step.
    """
    files = [paths] if isinstance(paths, str | Path) else list(paths)
    if any(isinstance(names, str) for names in (states, inputs, derivatives, unwrap, angles)):
        raise InputError("states, inputs, derivatives, unwrap and angles must be lists of names")
    if unknown := set(angles) - set(states):
        raise InputError(f"only states can be angles, not {sorted(unknown)}")
    names, units = _plain_names([*states, *inputs])
    formulas = None if known is None else read_formulas(known, names)
    plain_states = names[: len(states)]
    if learned is not None:
        learned = [dict(zip(states, plain_states, strict=True)).get(each, each) for each in learned]
    if formulas is not None and len(formulas) != len(states):
        raise InputError(f"known needs a formula for each of the {len(states)} states; 0 will do")
    if learned is not None and (
        formulas is None or not learned or not set(learned) <= set(plain_states)
    ):
        raise InputError("learned goes with known, and is a list of the states' names")
    turning = [*unwrap, *(() if derivatives else angles)]
    samples = read_samples(
        files,
        states,
        inputs,
        time=time,
        run=run,
        derivatives=derivatives,
        step=step,
        thin=thin,
        unwrap=turning,
    )
    count = len(samples.states)
    most = count if most_rows is None else whole_number(most_rows, "most_rows", MOST_NUMBERS)
    for note in samples.notes:
        _log.info(note)
    if count < 2:
        raise InputError("the logs give fewer than two samples")
    for name, spread in zip(states, np.ptp(samples.visited, axis=0), strict=True):
        if not spread:
            raise InputError(f"the state {name} never changes, so it has no range to certify")

    features = []
    for index, name in enumerate([*states, *inputs]):
        variable = Formula.variable(index)
        features += (
            [Formula(f, (variable,)) for f in ("sin", "cos")] if name in angles else [variable]
        )
    variables, targets = np.hstack([samples.states, samples.inputs]), samples.changes
    if formulas is not None:
        if not derivatives:
            if samples.time_step is None:
                raise InputError("known is a rate, so it needs a time column or derivatives")
            span = Formula.number(float(samples.time_step))
            formulas = tuple(Formula("product", (span, each)) for each in formulas)
        targets = finite_array(targets - values_at(formulas, variables), "known, at the samples")
    rows, targets = (
        values_at(features, variables),
        targets[:, [*map(plain_states.index, learned or plain_states)]],
    )

    def fitted(most: int) -> GP:
        kept = np.unique(np.linspace(0, count - 1, min(count, most)).round().astype(int))
        if len(kept) < count:
            _log.info(f"Kept {len(kept)} of {count} samples, evenly spread.")
        relative = 1.0 if samples.relative_noise is None else samples.relative_noise[kept]
        return fit(
            rows[kept], targets[kept], relative_noise=relative, kernel=kernel, holdout=holdout or 0
        )

    try:
        gp = fitted(most)
    except TooManyRowsError:
        if most_rows is not None:
            raise
        gp = fitted(MOST_POINTS)
    origin = replace(
        gp.origin,
        source="gpverify.fit of " + ", ".join(ascii(Path(file).name)[1:-1] for file in files),
        log="resampled" if samples.is_resampled else "raw",
    )
    return System(
        GP.from_outputs(gp.outputs, origin),
        targets="derivative" if derivatives else "delta",
        domain=np.column_stack([samples.visited.min(0), samples.visited.max(0)]),
        states=plain_states,
        inputs=names[len(states) :],
        units=[
            samples.units[each] or unit
            for each, unit in zip([*states, *inputs], units, strict=True)
        ],
        known=formulas,
        features=features,
        learned=learned,
        time_step=samples.time_step,
    )


def _plain_names(columns: list[str]) -> tuple[list[str], list[str]]:
    """A heading such as "angle [rad]" becomes a name and a unit, unless two would clash."""
    parts = [name_and_unit(str(each)) for each in columns]
    names = [name for name, _ in parts]
    pairs = [
        part if part[0].isidentifier() and names.count(part[0]) == 1 else (column, "")
        for column, part in zip(columns, parts, strict=True)
    ]
    return [name for name, _ in pairs], [unit for _, unit in pairs]
