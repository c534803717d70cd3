"""From LQR to a saturated feedback and an ellipsoid that are larger together.

The ellipsoid is x = goal + L z for |z| <= 1, and the law is a polynomial in z. Each round maximises
ln det L within a trust region, such that V = |z|^2 falls at a working set of z. That set then gains
the worst of many samples.
"""

import time
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import solve_continuous_are, solve_discrete_are
from scipy.optimize import minimize

from gpverify.arithmetic import Boxes, Monomials
from gpverify.arrays import Array, Indices
from gpverify.bounds import Band
from gpverify.digits import to_resolution
from gpverify.errors import InputError
from gpverify.expressions import Formula
from gpverify.lyapunov import Quadratic
from gpverify.search.linear import shortened
from gpverify.systems import System

_ROUNDS, _SAMPLES, _WORKING, _TRUST = 60, 3000, 120, 0.25
_TARGET = 0.2  # the share of the region's radius outside which V should fall despite the band
_RATE = {1: 0.02, 2: 0.02, 3: 0.04}  # how fast V must fall, as a share of LQR's pace; more above


class Design(NamedTuple):
    """u = feedforward + gains . (the monomials of frame^-1 (x - goal)), and V = |that|^2."""

    frame: Array
    gains: Array  # (inputs, monomials)


@dataclass(frozen=True)
class Setting:
    system: System
    band: Band | None
    goal: Array
    feedforward: Array
    limits: Boxes
    period: float | None
    basis: Monomials

    def lyapunov(self, design: Design) -> Quadratic:
        inverse = np.linalg.inv(design.frame)
        return Quadratic(shortened(inverse.T @ inverse), self.goal)

    def formulas(self, design: Design) -> tuple[Formula, ...]:
        """As polynomials in the offsets from the goal."""
        count, reach = len(self.goal), np.linalg.norm(design.frame, axis=1)
        offsets = (
            np.random.default_rng(0).normal(size=(4 * len(self.basis), count)) @ design.frame.T
        )
        wanted = (
            self.basis.evaluate(np.linalg.solve(design.frame, offsets.T))[1:].T @ design.gains.T
        )
        scales = self.basis.evaluate(reach)[1:, None]
        coefficients = (
            np.linalg.lstsq(self.basis.evaluate(offsets.T)[1:].T / scales.T, wanted)[0] / scales
        )
        shifted = [
            Formula.variable(j) + Formula.number(-float(c)) if c else Formula.variable(j)
            for j, c in enumerate(self.goal)
        ]
        laws = []
        for row, constant, size in zip(
            coefficients.T, self.feedforward, self.limits.radii[0], strict=True
        ):
            rounded = to_resolution(np.r_[constant, row], 1e-7 * size / np.r_[1, scales[:, 0]])
            terms = [
                Formula(
                    "product",
                    (Formula.number(value), *(shifted[j] for j in np.repeat(range(count), powers))),
                )
                for value, powers in zip(rounded.tolist(), self.basis.exponents, strict=True)
                if value
            ]
            laws.append(Formula("sum", tuple(terms)) if terms else Formula.number(0.0))
        return tuple(laws)


def linearised(system: System, goal: Array, inputs: Array, limits: Boxes) -> tuple[Array, Array]:
    """A and B of the mean's motion, by central differences."""
    count, steps = len(goal), np.diag(1e-3 * np.r_[system.domain.radii[0], limits.radii[0]])
    ends = [
        system.motion(*np.hsplit(np.r_[goal, inputs] + side * steps, [count])) for side in (1, -1)
    ]
    slopes = (ends[0] - ends[1]).T / (2 * np.diag(steps))
    return slopes[:, :count], slopes[:, count:]


def resting_input(system: System, goal: Array, limits: Boxes) -> Array:
    """The one at which the mean moves least at the goal."""
    inputs = np.clip(np.zeros(limits.dimension), limits.low[0], limits.high[0])
    for _ in range(8):
        pushes = linearised(system, goal, inputs, limits)[1] / system.domain.radii.T
        inputs = (
            inputs
            - np.linalg.lstsq(
                pushes, system.motion(goal, inputs[None])[0] / system.domain.radii[0]
            )[0]
        )
        inputs = np.clip(inputs, limits.low[0], limits.high[0])
    if not ((limits.low < inputs) & (inputs < limits.high)).all():
        raise InputError("no input within the limits holds the mean at rest at the goal")
    return inputs


def lqr(setting: Setting, state_cost: Array, input_cost: Array) -> tuple[Design, float]:
    """With its Riccati V, and the pace of its middle pole."""
    system = setting.system
    drift, pushes = linearised(system, setting.goal, setting.feedforward, setting.limits)
    try:
        if system.is_discrete:
            step = drift + np.eye(len(drift))
            riccati = solve_discrete_are(step, pushes, state_cost, input_cost)
            gains = np.linalg.solve(
                input_cost + pushes.T @ riccati @ pushes, pushes.T @ riccati @ step
            )
        else:
            riccati = solve_continuous_are(drift, pushes, state_cost, input_cost)
            gains = np.linalg.solve(input_cost, pushes.T @ riccati)
        frame = np.linalg.cholesky(np.linalg.inv(riccati))
    except np.linalg.LinAlgError:
        raise InputError(
            "the inputs cannot stabilise the mean's linearisation at the goal"
        ) from None
    higher = len(setting.basis) - 1 - len(frame)
    pace = np.exp(np.log(abs(np.linalg.eigvals(drift - pushes @ gains)) + 1e-300).mean())
    return Design(frame, np.pad(-gains @ frame, ((0, 0), (0, higher)))), float(pace)


def enlarged(setting: Setting, start: Design, pace: float, deadline: float) -> Design | None:
    """The largest design on which no sample is at fault, if one is found."""
    count, random = len(setting.goal), np.random.default_rng(0)
    rate, design, best = _RATE.get(count, 0.06) * pace, start, None
    working, trust = np.zeros((0, count)), _TRUST
    for _ in range(_ROUNDS):
        rays = random.normal(size=(_SAMPLES, count))
        radii = np.clip(random.uniform(0, 1.5, (_SAMPLES, 1)), _TARGET, 1)
        nearby = np.tile(working, (4, 1)) * (
            1 + 0.05 * random.normal(size=(4 * len(working), count))
        )
        nearby *= (
            np.clip(sizes := np.linalg.norm(nearby, axis=1, keepdims=True), _TARGET, 1) / sizes
        )
        points = np.vstack(
            [working, nearby, radii * rays / np.linalg.norm(rays, axis=1, keepdims=True)]
        )
        widths = _widths(setting, design, points)
        falls = _falls(setting, design, points, widths) / rate
        gain = (
            np.inf
            if best is None
            else np.linalg.slogdet(design.frame)[1] - np.linalg.slogdet(best.frame)[1]
        )
        if falls.min() > 0.5 and _room(setting, design).min() > -1e-3:
            best = design if gain > 0 else best
            if gain < 2e-3:
                break
            trust = min(1.4 * trust, _TRUST)
        elif falls.min() < -3:
            trust = max(0.7 * trust, 0.03)
        if time.monotonic() > deadline:
            break
        chosen = _spread_worst(points, falls)
        working = points[chosen]
        design = _improved(setting, design, working, widths[chosen], rate, trust)
    return best


def _spread_worst(points: Array, falls: Array) -> Indices:
    """The worst of each cell of a coarse grid, and of those the worst."""
    order = np.argsort(falls)
    cells = np.round(points[order] * {1: 30, 2: 12}.get(points.shape[1], 3))
    return order[np.sort(np.unique(cells, axis=0, return_index=True)[1])][
        : _WORKING * max(points.shape[1] - 2, 1)
    ]


def _improved(
    setting: Setting, design: Design, points: Array, widths: Array, rate: float, trust: float
) -> Design:
    count = len(design.frame)
    lower, size = (
        np.tril_indices(count),
        setting.limits.radii.T + abs(design.gains).max(1, keepdims=True),
    )

    def changed(change: Array) -> Design:
        stretch = np.eye(count)
        stretch[lower] += change[: len(lower[0])]
        return Design(
            design.frame @ stretch,
            design.gains + size * change[len(lower[0]) : -1].reshape(design.gains.shape),
        )

    def room(change: Array) -> Array:
        trial = changed(change)
        return np.append(
            _falls(setting, trial, points, widths) / rate - 1 + change[-1],
            30 * _room(setting, trial),
        )

    def cost(change: Array) -> float:
        """The last unknown is a slack, so that a start at fault can still move."""
        gains = changed(change).gains / setting.limits.radii.T
        return float(
            0.5 * change[-1] + 2e-3 * (gains**2).sum() - np.linalg.slogdet(changed(change).frame)[1]
        )

    start = np.zeros(len(lower[0]) + design.gains.size + 1)
    start[-1] = max(-room(start)[: len(points)].min(), 0)
    bounds = [(-trust, trust)] * (len(start) - 1) + [(0, np.inf)]
    options: Any = {"maxiter": 8, "eps": 1e-5, "ftol": 1e-4}
    constraints: Any = {"type": "ineq", "fun": room}
    return changed(
        minimize(
            cost,
            start,
            method="SLSQP",
            bounds=bounds,
            constraints=constraints,
            options=options,
        ).x
    )


def _loop(setting: Setting, design: Design, points: Array) -> tuple[Array, Array]:
    inputs = setting.feedforward + (design.gains @ setting.basis.evaluate(points.T)[1:]).T
    return setting.goal + points @ design.frame.T, inputs.clip(
        setting.limits.low, setting.limits.high
    )


def _widths(setting: Setting, design: Design, points: Array) -> Array:
    system = setting.system
    return (
        0 * points
        if setting.band is None
        else system.width(setting.band, system.std(*_loop(setting, design, points)))
    )


def _falls(setting: Setting, design: Design, points: Array, widths: Array) -> Array:
    """Minus V's change over 2 V, at the worse end of the period."""
    (states, inputs), inverse = _loop(setting, design, points), np.linalg.inv(design.frame)
    motion = np.nan_to_num(setting.system.motion(states, inputs), nan=1e9)
    moved = motion @ inverse.T

    def rise(at: Array, along: Array) -> Array:
        return np.asarray((at * along).sum(1) + (abs(at @ inverse) * widths).sum(1))

    if setting.system.is_discrete:
        worst = rise(points + moved, moved) - (moved**2).sum(1) / 2
    else:
        worst = rise(points, moved)
    if setting.period:
        later = np.nan_to_num(
            setting.system.motion(states + setting.period * motion, inputs), nan=1e9
        )
        worst = np.maximum(worst, rise(points + setting.period * moved, later @ inverse.T))
    return np.asarray(-worst / (points**2).sum(1))


def _room(setting: Setting, design: Design) -> Array:
    """The share of the way to the domain's edge that the ellipsoid leaves, on each axis."""
    domain = setting.system.domain
    return np.asarray(
        1
        - np.linalg.norm(design.frame, axis=1)
        / np.minimum(domain.high - setting.goal, setting.goal - domain.low)[0]
    )
