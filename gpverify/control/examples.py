"""Two plants from Umlauft's thesis on safe learning control, as q'' = f(x) + g(x) u."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from gpverify.arrays import Array


class Plant(NamedTuple):
    """`g` is a matrix of formulas in x1, x2, ..., as `track` takes it."""

    f: Callable[[Array], Array]
    g: list[list[str]]


def _pendulum(state: Array) -> Array:
    return np.array([1 - np.sin(state[0]) + 0.5 / (1 + np.exp(-state[1] / 10))])


# Two links of 0.3 m and 1.5 kg, with their centres halfway and inertias of 1 kg m^2. The mass
# matrix is [[first + 2 c, second + c], [second + c, second]], with c = coupling * cos(x2).
_FIRST, _SECOND, _COUPLING = 2.2025, 1.03375, 0.0675
_WEIGHTS = 9.81 * 1.5 * np.array([0.45, 0.15])


def _arm(state: Array) -> Array:
    shoulder, elbow, shoulder_rate, elbow_rate = state
    cross = _COUPLING * np.cos(elbow)
    mass = [[_FIRST + 2 * cross, _SECOND + cross], [_SECOND + cross, _SECOND]]
    spin = [-elbow_rate * (2 * shoulder_rate + elbow_rate), shoulder_rate**2]
    near, far = _WEIGHTS * np.cos([shoulder, shoulder + elbow])
    return -np.linalg.solve(mass, _COUPLING * np.sin(elbow) * np.array(spin) + [near + far, far])


def _inverse_mass() -> list[list[str]]:
    cross = f"{_COUPLING}*cos(x2)"
    determinant = f"({_SECOND}*({_FIRST} - {_SECOND}) - ({cross})^2)"
    off = f"-({_SECOND} + {cross})/{determinant}"
    return [[f"{_SECOND}/{determinant}", off], [off, f"({_FIRST} + 2*{cross})/{determinant}"]]


pendulum = Plant(_pendulum, [["1 + sin(x2/2)/2"]])
"""x = (angle, rate)."""

arm = Plant(_arm, _inverse_mass())
"""Two joints under gravity, with x = (q1, q2, q1', q2') and torques as inputs."""
