"""A stabilised motion as it runs: the model proposes, and the law's guard decides."""

import itertools
import math
from collections.abc import Iterator

import numpy as np
from flint import arb
from numpy.typing import ArrayLike

from gpverify.arrays import (
    Array,
    finite_array,
    finite_number,
    finite_vector,
    points_in,
    whole_number,
)
from gpverify.errors import InputError
from gpverify.motion.correction import Corrector
from gpverify.runtime import MotionLaw
from gpverify.simulation.draws import Draws, Scenario
from gpverify.systems import System

MOST_STEPS = 10**7
_ARRIVED = 1e-4  # of the domain's longest edge


class StableMotion:
    """x+ = the point nearest to the model's mean at which V has fallen, plus any noise."""

    def __init__(self, system: System, law: MotionLaw) -> None:
        self.system, self.law = system, law
        self._correctors = [Corrector(well, law.form != "deterministic") for well in law.wells]
        self._is_plain = system.structure.is_black_box and not system.structure.inputs
        self.reset()

    @property
    def goals(self) -> Array:
        """As (goals, states)."""
        return self.law.goals.copy()

    def goal_of(self, state: ArrayLike) -> Array:
        """The goal that a state belongs to."""
        return np.array(self.law.goals[self.law.owner(self._state(state))[0]])

    def reset(self, seed: int | None = None) -> None:
        """Start the noise of `step` anew. A scenario forgets what it has drawn."""
        self._draws = self._fresh_draws(seed)

    def mean(self, state: ArrayLike) -> Array:
        """Where the model alone would go."""
        return self._mean(self._state(state))

    def step(self, state: ArrayLike) -> Array:
        """The next state. A table of states gives a table."""
        if (given := finite_array(state, "the state")).ndim < 2:
            return self._step(self._state(given), self._draws)
        rows = points_in(given, self.system.dimension)
        return np.reshape([self._step(row, self._draws) for row in rows], rows.shape)

    __call__ = step

    def simulate(
        self,
        start: ArrayLike,
        steps: int | None = None,
        *,
        tolerance: float | None = None,
        seed: int | None = None,
    ) -> Array:
        """The states from `start` on, as (1 + steps, states), with noise of their own.

        Without `steps`, the run ends within `tolerance` of its goal, which by default is 1e-4 of
        the domain's longest edge. Noise may keep it away, so then it also ends after 20 / decay
        steps. With both, it ends at whichever comes first.
        """
        path, draws = [self._state(start)], self._fresh_draws(seed)
        if tolerance is None and steps is None:
            tolerance = _ARRIVED * 2 * float(self.system.domain.radii.max())
        near = -1.0 if tolerance is None else finite_number(tolerance, "tolerance")
        if tolerance is not None and near < 0:
            raise InputError("tolerance must not be negative")
        if steps is None:
            steps = MOST_STEPS if draws is None else min(math.ceil(20 / self.law.decay), MOST_STEPS)
        goal = self.goal_of(start)
        for _ in range(whole_number(steps, "steps", MOST_STEPS, least=0)):
            if math.dist(path[-1], goal) <= near:
                break
            path.append(self._step(path[-1], draws))
        return np.array(path)

    def _step(self, state: Array, draws: Draws | None) -> Array:
        with np.errstate(all="ignore"):
            ceiling, wanted, variances = self.law.ceiling(state), self._mean(state), None
            if draws is not None:
                (shift,), (variances,) = draws.at(state[None])
                wanted += shift
            level = float(arb(ceiling[1]))  # which gives infinity for an overflow
            proposals = self._proposals(state, ceiling[0], wanted, level, variances)
            point = self.law.guarded(ceiling, proposals, variances)
            return point if draws is None else point + draws.noise()[0]

    def _proposals(
        self, state: Array, goal: int, wanted: Array, level: float, variances: Array | None
    ) -> Iterator[Array]:
        """Where the mean is of no use, or leaves the goal's region, straight for the goal."""
        corrector, way = self._correctors[goal], self.law.goals[goal] - state
        if len(self._correctors) == 1:
            yield from corrector.proposals(wanted, level, variances)
        else:
            yield from itertools.islice(corrector.proposals(wanted, level, variances), 2)
            share = min(math.dist(wanted, state) / (math.hypot(*way) or 1.0), 1.0)
            yield from corrector.proposals(state + share * way, level, variances)
        yield from (state + share * way for share in (0.1, 0.5, 0.9))

    def _mean(self, state: Array) -> Array:
        if not self._is_plain:
            return np.asarray(state + self.system.motion(state[None])[0])
        values = np.array([output.mean(state[None])[0] for output in self.system.gp.outputs])
        return values + state if self.system.targets == "delta" else values

    def _fresh_draws(self, seed: int | None) -> Draws | None:
        kind = {"stochastic": Draws, "scenario": Scenario}.get(self.law.form)
        return kind and kind(
            self.system.gp, seed if seed is None else whole_number(seed, "seed", 2**53, least=0)
        )

    def _state(self, state: ArrayLike) -> Array:
        return finite_vector(state, "the state", self.system.dimension)
