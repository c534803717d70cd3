"""How a tracking error answers its start and a disturbance D, for (p + a)^(n-1) (p + k) e = D.

With v_j = a^(n-1-j) (p + a)^j e, that is a cascade of first-order lags, which ends in the filtered
error r = v_(n-1). One more state v_n stands for a part k margin v_n of D that dies away:

    v_j' = a (v_(j+1) - v_j),    r' = k (margin v_n - r) + D,    v_n' = -(1 - margin) k v_n.

No response is negative, and the largest of |v_j|, ..., |v_n| never rises. That bounds everything
after the last time of a grid. v'' follows the same flow, which bounds the curvature in between.
"""

import math
from functools import cached_property

import numpy as np
from flint import arb, arb_mat

from gpverify.arithmetic import ArbBall, Arithmetic, Ball
from gpverify.arrays import Array
from gpverify.expressions.ranges import Range

_GROWTH = 1.02  # of each time of the grid over the last


def grid_for(fastest: float, slowest: float, order: int) -> Array:
    """From zero until the slowest rate has left nothing."""
    first, last = 0.02 / fastest, (25 + 3 * order) / slowest
    count = math.ceil(math.log(last / first) / math.log(_GROWTH))
    return np.append(0.0, first * np.cumprod(np.full(count, _GROWTH)))


class ErrorFilter:
    """Results have a row for each piece of the grid, and the last piece never ends.

    Their columns are e and its derivatives up to the n-th, which is without D itself.
    """

    def __init__(
        self,
        order: int,
        gain: float,
        pole: float,
        margin: float,
        times: Array,
        arithmetic: Arithmetic,
    ) -> None:
        self._order, self._arithmetic = order, arithmetic
        with ArbBall.active():
            rate, lag = arb(gain), arb(pole)
            matrix = arb_mat(order + 1, order + 1)
            for j in range(order - 1):
                matrix[j, j], matrix[j, j + 1] = -lag, lag
            matrix[order - 1, order - 1], matrix[order - 1, order] = -rate, rate * margin
            matrix[order, order] = rate * margin - rate
            rows = [arb_mat([[lag ** (1 - order), *[0] * order]])]
            for _ in range(order):
                rows.append(rows[-1] * matrix)
            into = [
                [math.comb(j, i) * lag ** (order - 1 - i) for i in range(order)]
                for j in range(order)
            ]
            self._flows = self._ball([(matrix * time).exp().tolist() for time in times.tolist()])
            self._outputs = self._ball([row.entries() for row in rows])
            self._twice = self._ball((matrix * matrix).tolist())
            self._into = self._ball([*into, [arb(0)] * order])
            self._delay = self._ball((order - 1) / lag + 1 / rate)
        self._steps = (arithmetic.exact(times[1:]) - times[:-1])[:, None]

    def cascade(self, errors: Ball) -> Ball:
        """v, from e and its derivatives."""
        return (self._into @ errors[:, None])[:, 0]

    def free(self, start: Ball) -> Range:
        """From this v, with no further disturbance."""
        return self._span(self._outputs, start)

    def spread(self, state: int) -> Array:
        """How far any v that stays below the free response to that unit state can move them."""
        return self._span(self._arithmetic.exact(self._outputs.magnitude()), self._unit(state)).high

    @cached_property
    def fading(self) -> Array:
        """How far any v with no entry above 1 in size can move them, from each piece on."""
        sizes, ones = self._arithmetic.exact(self._outputs.magnitude()), np.ones(self._order + 1)
        highs = self._span(sizes, self._arithmetic.exact(ones)).high
        return np.maximum.accumulate(highs[::-1])[::-1]

    @cached_property
    def gains(self) -> Array:
        """How far |D| <= 1 can have moved them: the integral of the impulse response's size."""
        exact = self._arithmetic.exact
        values, bends, last = self._sampled(self._outputs, self._unit(self._order - 1))
        sizes = exact(values.magnitude())
        areas = (sizes[1:] + sizes[:-1]) * self._steps * 0.5 + bends * self._steps / 12.0
        areas = areas.concatenate([areas, (self._ceilings * self._delay * last.max())[None]])
        totals = np.cumsum(areas.upper(), 0)
        return (exact(totals) * (1 + len(totals) * 2.0**-52)).upper()

    @property
    def ceilings(self) -> Array:
        """How far |r| <= 1 can move them."""
        return self._ceilings.upper()

    @cached_property
    def _ceilings(self) -> Ball:
        return self._arithmetic.exact(self._outputs.magnitude()[:, : self._order]).sum(1)

    def _span(self, outputs: Ball, start: Ball) -> Range:
        values, bends, last = self._sampled(outputs, start)
        (low, high), end = Range.of(values), self._arithmetic.exact(outputs.magnitude()) @ last
        return Range(
            np.vstack([(np.minimum(low[1:], low[:-1]) - bends * 0.125).lower(), -end.upper()]),
            np.vstack([(np.maximum(high[1:], high[:-1]) + bends * 0.125).upper(), end.upper()]),
        )

    def _sampled(self, outputs: Ball, start: Ball) -> tuple[Ball, Ball, Array]:
        """The values at the times, step^2 times the curvatures, and the last ceilings on v."""
        states, bent = (
            (self._flows @ each)[..., 0] for each in (start[:, None], self._twice @ start[:, None])
        )
        tops, bends = (
            np.maximum.accumulate(each.magnitude()[:, ::-1], 1)[:, ::-1] for each in (states, bent)
        )
        curvatures = self._arithmetic.exact(bends[:-1]) @ outputs.magnitude().T
        return states @ outputs.transpose(), curvatures * self._steps * self._steps, tops[-1]

    def _unit(self, state: int) -> Ball:
        return self._arithmetic.exact(np.eye(self._order + 1)[state])

    def _ball(self, entries: object) -> Ball:
        return self._arithmetic.enclosing(ArbBall(entries))
