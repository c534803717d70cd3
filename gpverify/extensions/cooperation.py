"""Leader-follower control, in which each agent leads where its own GP is certain."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike
from scipy.integrate import solve_ivp

from gpverify.arrays import Array, finite_array, finite_number, finite_vector
from gpverify.errors import InputError
from gpverify.gp import GP


class Team:
    """Agents that keep a formation, and command their own velocities. Nothing is checked.

    `models[i]` is agent i's GP from time to its own position, and `offsets[i]` is its place in the
    formation. With w_i its share of the team's precision 1 / sum_j sigma_j^2, the law is

        v_i = w_i (dm_i/dt + gain (m_i - x_i)) + coupling sum_j w_j (x_j - o_j + o_i - x_i),

    for its mean m_i. Agents share only their positions and precisions. Unless the team is
    `adaptive`, all shares are equal.
    """

    def __init__(
        self,
        models: Sequence[GP],
        offsets: ArrayLike,
        *,
        gain: float,
        coupling: float,
        adaptive: bool = True,
    ) -> None:
        self.models = list(models) if isinstance(models, Sequence) else []
        if len(self.models) < 2 or not all(
            isinstance(m, GP) and m.input_count == 1 for m in models
        ):
            raise InputError("a team needs two or more models, each a gpverify.GP of time alone")
        self._shape = len(self.models), len(self.models[0].outputs)
        if any(len(model.outputs) != self._shape[1] for model in self.models):
            raise InputError("the agents' models must have the same number of outputs")
        self.offsets = self._placed(offsets, "offsets")
        self.gain, self.coupling = finite_number(gain, "gain"), finite_number(coupling, "coupling")
        if min(self.gain, self.coupling) <= 0:
            raise InputError("gain and coupling must be positive")
        self.adaptive = adaptive

    def roles(self, times: ArrayLike) -> Array:
        """Each agent's share of the lead, as (times, agents)."""
        variances = np.transpose([(model.std(times) ** 2).sum(1) + 1e-300 for model in self.models])
        shares = variances.min(1, keepdims=True) / variances if self.adaptive else 0 * variances + 1
        return np.asarray(shares / shares.sum(1, keepdims=True))

    def velocities(self, time: float, positions: ArrayLike) -> Array:
        """The commands, as (agents, coordinates)."""
        now, places = finite_number(time, "time"), self._placed(positions, "positions")
        (roles,), wanted = self.roles(now), []
        for model, place in zip(self.models, places, strict=True):
            step = 1e-4 / max(*(output.roughness[0] for output in model.outputs), 1e-12)
            before, at, after = model.mean([now - step, now, now + step])
            wanted.append((after - before) / (2 * step) + self.gain * (at - place))
        centred = places - self.offsets
        return np.asarray(roles[:, None] * wanted + self.coupling * (roles @ centred - centred))

    def simulate(self, starts: ArrayLike, times: ArrayLike) -> Array:
        """The positions at these rising times, as (times, agents, coordinates)."""
        grid = finite_vector(times, "times")
        if len(grid) < 2 or (np.diff(grid) <= 0).any():
            raise InputError("times must be two or more, and rise")
        first = self._placed(starts, "starts").ravel()
        size = max(abs(output.targets).max() for model in self.models for output in model.outputs)
        flow = solve_ivp(
            lambda time, flat: self.velocities(time, flat.reshape(self._shape)).ravel(),
            (grid[0], grid[-1]),
            first,
            method="LSODA",
            t_eval=grid,
            rtol=1e-5,
            atol=1e-7 * (size or 1),
            max_step=(grid[-1] - grid[0]) / 100,
        )
        if not flow.success:
            raise InputError(f"the run cannot go on: {flow.message}")
        return np.asarray(flow.y.T.reshape(-1, *self._shape))

    def __repr__(self) -> str:
        return f"<Team of {len(self.models)}: Nothing was checked.>"

    def _placed(self, given: ArrayLike, name: str) -> Array:
        places = finite_array(given, name)
        places = places[:, None] if places.ndim == 1 else places
        if places.shape != self._shape:
            raise InputError(f"{name} must be (agents, coordinates), which is {self._shape}")
        return places
