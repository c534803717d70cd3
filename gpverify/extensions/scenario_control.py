"""Optimal control over functions drawn from the posterior, judged on fresh ones."""

from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import solve_triangular
from scipy.stats import binom

from gpverify.api.calls import require_system
from gpverify.arithmetic import Boxes
from gpverify.arrays import Array, finite_number, finite_vector, one_each, points_in, whole_number
from gpverify.errors import InputError
from gpverify.expressions import Formula
from gpverify.expressions.algebras import values_at
from gpverify.extensions.dynamic_programming import optimised
from gpverify.gp import Posterior
from gpverify.gp.large import span_of
from gpverify.gp.spans import SiteSpan
from gpverify.hints.factor import pivots_of
from gpverify.notation.constraints import safe_formulas
from gpverify.notation.feedback import limit_pairs
from gpverify.simulation.draws import Scenario
from gpverify.simulation.rollouts import rollouts
from gpverify.systems import System

_PENALTY, _CLEARANCE = 30.0, 0.01  # on a constraint, in shares of its spread over the domain
_SATURATION = 1e-3  # of that penalty: it only draws a clipped input back to its limit
_RIDGE = 1e-2  # the price of gains, which would otherwise be fitted to these very scenarios
_MOST_STACKED_STATES = 400


class ScenarioBound(NamedTuple):
    """With this `confidence`, at most the share `risk` of the posterior's functions make the run
    cost more than `cost` or break a constraint. It is about the model, and nothing is checked."""

    cost: float
    risk: float
    confidence: float
    failures: int  # the scenarios that broke a constraint


@dataclass(frozen=True, eq=False)
class _Task:
    system: System
    start: Array
    goal: Array
    state_weights: Array
    input_weights: Array
    limits: Boxes
    safe: tuple[Formula, ...]

    def inputs(self, wanted: Array) -> Array:
        """From shares of the limits."""
        return (self.limits.centres + self.limits.radii * wanted).clip(
            self.limits.low, self.limits.high
        )

    def residuals(self, following: Array, inputs: Array) -> Array:
        errors = (following - self.goal) * np.sqrt(self.state_weights)
        return np.hstack([errors, inputs * np.sqrt(self.input_weights)])

    def margins(self, states: Array) -> Array:
        """Positive within the domain and off the unsafe sets."""
        domain = self.system.domain
        return np.hstack([states - domain.low, domain.high - states, values_at(self.safe, states)])


class ScenarioPlan:
    """A law for each step: planned inputs with linear feedback, clipped to the limits."""

    def __init__(self, task: _Task, inputs: Array, path: Array, gains: Array, seed: int) -> None:
        self._task, self._inputs, self._gains, self._seed = task, inputs, gains, seed
        self.path = path
        """The states that the feedback steers towards, before each step."""

    def __call__(self, step: int, states: ArrayLike) -> Array:
        """The inputs, as (points, inputs)."""
        index = whole_number(step, "step", len(self.path) - 1, least=0)
        offsets = points_in(states, self.path.shape[1]) - self.path[index]
        return self._task.inputs(self._inputs[index] + offsets @ self._gains[index].T)

    def costs(self, runs: int, seed: int = 0) -> Array:
        """On exact draws from the posterior. A run that breaks a constraint costs infinity."""
        task, steps = self._task, len(self.path)
        random = np.random.default_rng([whole_number(seed, "seed", 2**53, least=0), self._seed, 1])
        starts = np.tile(task.start, (whole_number(runs, "runs", 10**6), 1))
        paths = rollouts(
            task.system,
            starts,
            steps,
            partial(Scenario, task.system.gp, random),
            self,
            may_diverge=True,
        )
        costs = np.zeros(len(starts))
        for step in range(steps):
            costs += (task.residuals(paths[:, step + 1], self(step, paths[:, step])) ** 2).sum(1)
            costs[~(task.margins(paths[:, step + 1]) > 0).all(1)] = np.inf
        return costs

    def bound(
        self, risk: float = 0.05, confidence: float = 0.999, *, runs: int = 2000, seed: int = 0
    ) -> ScenarioBound:
        """From an order statistic of fresh costs, which needs no convexity.

        Choose the arguments beforehand. If constraints break too often, the bound has a risk of 1.
        """
        if not (
            0 < finite_number(risk, "risk") < 1 and 0 < finite_number(confidence, "confidence") < 1
        ):
            raise InputError("risk and confidence must lie strictly between 0 and 1")
        count = whole_number(runs, "runs", 10**6)
        above = int((binom.cdf(np.arange(count), count, risk) <= 1 - confidence).sum()) - 1
        if above < 0:
            needed = np.ceil(np.log1p(-confidence) / np.log1p(-risk))
            raise InputError(f"this risk and confidence need at least {needed:.0f} runs")
        costs = np.sort(self.costs(count, seed))
        cost, failures = float(costs[-1 - above]), int(np.isinf(costs).sum())
        return ScenarioBound(cost, risk if cost < np.inf else 1.0, confidence, failures)

    def __repr__(self) -> str:
        return f"<ScenarioPlan of {len(self.path)} steps: Nothing was checked.>"


def plan_scenarios(
    system: System,
    start: ArrayLike,
    steps: int,
    *,
    input_limits: ArrayLike,
    goal: ArrayLike = 0.0,
    state_weights: ArrayLike = 1.0,
    input_weights: ArrayLike = 0.01,
    avoid: Any = (),
    scenarios: int = 32,
    seed: int = 0,
) -> ScenarioPlan:
    """Minimise the weighted squares of x - `goal` and u, over all steps and scenarios.

    The system is in discrete time, with inputs. Leaving its domain or entering a set in `avoid` is
    penalised. The scenarios choose the feedback gains too. `scenarios=0` plans on the mean alone.
    """
    require_system(system)
    size, count = system.dimension, len(system.structure.inputs)
    if not (system.is_discrete and count) or system.structure.controller:
        raise InputError("planning needs a discrete-time system with inputs, and no controller")
    if any(each.approximation or isinstance(span_of(each), SiteSpan) for each in system.gp.outputs):
        raise InputError(
            "scenarios are exact only for an exact model with independent outputs, which is dense "
            "or held in features"
        )
    task = _Task(
        system,
        finite_vector(start, "the start", size),
        one_each(goal, "goal", size, "state"),
        one_each(state_weights, "state_weights", size, "state"),
        one_each(input_weights, "input_weights", count, "input"),
        Boxes.from_intervals(limit_pairs(input_limits, count), "input_limits"),
        safe_formulas(system.structure, avoid, None),
    )
    if min(*task.state_weights, *task.input_weights) < 0 or not task.state_weights.any():
        raise InputError("no weight may be negative, and some state must have one")
    if not (task.margins(task.start[None]) >= 0).all():
        raise InputError("the start must lie in the domain, and off the sets to avoid")
    horizon, seed = whole_number(steps, "steps", 1000), whole_number(seed, "seed", 2**53, least=0)
    drawn = whole_number(scenarios, "scenarios", _MOST_STACKED_STATES // size, least=0)
    model, scales = _Model(task, np.random.default_rng([seed, 0])), system.domain.radii[0]
    first = task.start[None] / scales
    inputs, path, gains, cost = optimised(model.step, first, np.zeros((horizon, count)))
    if drawn:
        model.draw(drawn)
        ridge = np.sqrt(_RIDGE * cost / horizon) * (np.ptp(path[:, 0], axis=0) + 0.05)

        def closed(index: int, states: Array, laws: Array) -> tuple[Array, Array]:
            """The scenarios share a law, whose entries take the place of the inputs."""
            matrices = laws.reshape(*laws.shape[:-1], count, 1 + size)
            feedback = (matrices[..., 1:] @ (states - path[index])[..., None])[..., 0]
            following, residuals = model.step(index, states, matrices[..., 0] + feedback)
            sizes = (ridge * matrices[..., 1:]).reshape(*laws.shape[:-1], -1).repeat(drawn, -2)
            return following, np.concatenate([residuals, sizes], -1)

        tries = [
            optimised(closed, first.repeat(drawn, 0), laws.reshape(horizon, -1))
            for laws in np.multiply.outer([0, 1], np.dstack([inputs, gains]))
        ]
        laws = min(tries, key=lambda found: found[-1])[0].reshape(horizon, count, -1)
        inputs, gains = laws[..., 0], laws[..., 1:]
    return ScenarioPlan(task, inputs, path[:, 0] * scales, gains / scales, seed)


class _Model:
    """The mean, or smooth functions near the posterior's draws, in states scaled to the domain."""

    def __init__(self, task: _Task, random: np.random.Generator) -> None:
        self._task, self._random, domain = task, random, task.system.domain
        states, inputs = (
            random.uniform(b.low, b.high, (1000, b.dimension)) for b in (domain, task.limits)
        )
        sites = task.system.features(states, inputs)
        self._sites = sites[np.isfinite(sites).all(1)]
        self._spreads = np.nanstd(task.margins(states), axis=0) + 1e-300
        self._weight = _PENALTY * np.sqrt((task.residuals(states, inputs) ** 2).sum(1).mean())
        self._draws: list[tuple[Posterior, Array, Array, Array]] = []

    def draw(self, count: int) -> None:
        """Each is the posterior mean given a draw at the sites that matter most. They come in
        mirrored pairs, so that their average is the mean."""
        for output in self._task.system.gp.outputs:
            whitened = output.whitened(self._sites)
            covariance = output.kernel(self._sites, self._sites) - whitened.T @ whitened
            chosen, root = pivots_of(covariance, 150, 1e-7 * covariance.max())
            normals = self._random.normal(size=(len(chosen), -(-count // 2)))
            weights = solve_triangular(
                root, np.hstack([normals, -normals])[:, :count], lower=True, trans="T"
            )
            self._draws.append(
                (output, self._sites[chosen], weights, whitened[:, chosen] @ weights)
            )

    def step(self, index: int, scaled: Array, free: Array) -> tuple[Array, Array]:
        task, system, shape = self._task, self._task.system, scaled.shape[:-1]
        states = scaled.reshape(-1, scaled.shape[-1]) * system.domain.radii
        far = system.domain.scaled(10)  # a trial step may diverge
        states = np.nan_to_num(states).clip(far.low, far.high)
        wanted = np.broadcast_to(free, (*shape, free.shape[-1])).reshape(len(states), -1)
        inputs, excess = task.inputs(wanted), wanted - wanted.clip(-1, 1)
        following, points = states + system.motion(states, inputs), system.features(states, inputs)
        points = np.nan_to_num(points)  # where a formula has no value, neither has the next state
        for axis, (output, sites, weights, explained) in zip(
            system.uncertain_axes, self._draws, strict=False
        ):
            values = output.kernel(points, sites) @ weights - output.whitened(points).T @ explained
            following[:, axis] += np.einsum("...ss->...s", values.reshape(*shape, -1)).ravel()
        is_lost = ~np.isfinite(following).all(1, keepdims=True)
        following = np.where(is_lost, far.high, following)
        lack = np.fmax(_CLEARANCE - task.margins(following) / self._spreads, 0)
        residuals = np.hstack(
            [
                task.residuals(following, inputs),
                self._weight * lack,
                self._weight * _SATURATION * excess,
            ]
        )
        return (following / system.domain.radii).reshape(scaled.shape), residuals.reshape(
            *shape, -1
        )
