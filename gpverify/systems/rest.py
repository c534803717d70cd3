"""Equilibria that are known exactly, as opposed to enclosed."""

from collections.abc import Sequence

import numpy as np

from gpverify.arithmetic import ArbBall, Boxes
from gpverify.arrays import Array
from gpverify.expressions.structure import Structure
from gpverify.gp import GP


def row_for_rest(structure: Structure, targets: str, point: Array) -> tuple[Array, Array] | None:
    """The model's input at a state, and the output that means rest, if floats give both exactly."""
    with ArbBall.active():
        known, features = structure.over(Boxes(point[None], point[None]), ArbBall)
        needed = ArbBall.exact(point * (targets == "next")) - known.value[:, 0]
        row = ArbBall.concatenate([features.value[:, 0], needed])
        if not all(entry.is_zero() for entry in (row - row.estimate()).entries):
            return None
    inputs, outputs = np.split(row.estimate(), [-len(point)])
    learned = list(structure.learned)
    return None if np.delete(outputs, learned).any() else (inputs[None], outputs[None, learned])


def is_known_rest(gp: GP, structure: Structure, targets: str, point: Sequence[float]) -> bool:
    row = row_for_rest(structure, targets, np.array(point))
    return row is not None and all(
        ((output.inputs == row[0]).all(1) & (output.targets == value))[: output.known_rows].any()
        for output, value in zip(gp.outputs, row[1][0], strict=True)
    )
