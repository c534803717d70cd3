"""From a bound on what disturbs a tracking loop to where its state can be, and back.

With D all that the law does not cancel, each joint obeys r' = -k r + D. Suppose that
|D| <= k max(margin |r|, dead band) + slack. Then |r| stays below a curve that falls, at the rate
(1 - margin) k, to the level R = max(dead band + slack / k, slack / (k (1 - margin))). So |D| is at
most k R, plus k margin times that curve's height above R.

An adapted gain gives the same curve. Above R, the last sample's |r| is above the dead band b, as
the slack holds k times the change of r. The feedback then exceeds the model's error by k (|r| - b).

That confines the state, and so bounds the slack that one period can cause. If this is less than
the slack supposed, there is no first time at which the supposition fails.

If a slack that is smaller by d holds from time T on, the errors are those for that slack, plus the
response to d before T. That leaves each state of the filter at most d / (k (1 - margin)) at T, and
then dies away freely.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from gpverify.arithmetic import Arithmetic, Ball, Boxes
from gpverify.arrays import Array
from gpverify.bounds.error_filter import ErrorFilter, grid_for
from gpverify.errors import InputError
from gpverify.expressions.ranges import Range, Ranges
from gpverify.expressions.series import derivatives_of
from gpverify.runtime.tracker import Tube
from gpverify.runtime.tracking_law import EARLY, TrackingLaw


class Reach(NamedTuple):
    """Over some span of time, for the derivatives 0 to n, each as (1 + order, joints)."""

    states: Range
    errors: Array  # sizes
    jerks: Array  # the size of each reference's derivative n + 1

    @property
    def box(self) -> Boxes:
        return Boxes(self.states.low[:-1].reshape(1, -1), self.states.high[:-1].reshape(1, -1))

    @property
    def speeds(self) -> Array:
        return self.states.size()[1:].ravel()


@dataclass(frozen=True, eq=False)
class Loop:
    """The references are bounded on `pieces` even parts of [0, end], and then once for all time,
    unless `end` is the horizon. Its arithmetic must be active."""

    law: TrackingLaw
    start: Ball  # (order, joints)
    end: float
    pieces: int
    is_endless: bool
    arithmetic: Arithmetic

    @cached_property
    def times(self) -> Array:
        law = self.law
        rates = [gain * (1 - law.margin) for gain in law.gains] + list(law.poles) * (law.order > 1)
        return grid_for(max(*law.gains, *rates), min(rates), law.order)

    def levels(self, slack: Array) -> Ball:
        """R, for each joint."""
        law, exact = self.law, self.arithmetic.exact
        share = exact(slack) / np.array(law.gains)
        bands = exact(law.learning.dead_band if law.learning else 0.0) * (1 + EARLY)
        return exact(
            np.maximum((share + bands).upper(), (share / (1.0 - exact(law.margin))).upper())
        )

    def tube(self, errors: Range) -> Tube:
        return Tube(self.times, *(end[:, :-1].reshape(len(end), -1) for end in errors))

    def whole(self, slack: Array, model_error: Array) -> Reach:
        """At any time."""
        return self.after(self.errors(slack, model_error), 0.0)

    def after(self, errors: Range, since: float) -> Reach:
        """At all the times on which a slack from `since` on can depend."""
        law, (edges, wanted) = self.law, self._references
        memory = (law.period or 0) + ((law.learning and law.learning.interval) or 0)
        kept = edges[1:] >= min(0.999 * since - 2 * memory, edges[-1])
        piece = np.searchsorted(self.times, edges[:-1][kept], "right") - 1
        return self._reach(
            Range(*(end[kept] for end in wanted)), Range(*(end[piece] for end in errors))
        )

    def narrowed(self, errors: Range, first: Array, slack: Array, since: float) -> Range:
        """Those errors, given that the slack is `first` before `since` and `slack` from then on.

        The gain must not adapt.
        """
        law, exact = self.law, self.arithmetic.exact
        surplus = exact(np.maximum((exact(first) - slack).upper(), 0))
        height = surplus / ((1.0 - exact(law.margin)) * np.array(law.gains))
        piece = np.searchsorted(self.times, (exact(self.times) - since).lower(), "right") - 1
        extra = exact(np.stack([each.fading[piece] for each in self._filters], -1)) * height
        own, is_later = self.errors(slack, 0 * slack), (piece >= 0)[:, None, None]
        return Range(
            np.where(is_later, np.fmax(errors.low, (own.low - extra).lower()), errors.low),
            np.where(is_later, np.fmin(errors.high, (own.high + extra).upper()), errors.high),
        )

    def ultimate(self, slack: Array, model_error: Array) -> Reach:
        """In the limit, if the slack holds from some time on."""
        lasting = self._lasting(slack, model_error)[-1:].upper()
        wanted = self._references[1]
        kept = slice(-1, None) if self.is_endless else slice(None)
        return self._reach(Range(wanted.low[kept], wanted.high[kept]), Range(-lasting, lasting))

    def reference_sizes(self) -> Array:
        """Of each derivative, at any time."""
        return np.asarray(self._references[1].size().max(0))

    def holding(self, reach: Reach) -> Ball:
        """How much the reference and the feedback can change within a period.

        The trigger also looks at r as it was at the last sample.
        """
        law, exact = self.law, self.arithmetic.exact
        filters, feedback = (exact(each) * (1 + EARLY) for each in law.coefficients)
        stale = exact(law.gains) * law.margin
        return (((feedback + filters * stale) * reach.errors[1:]).sum() + reach.jerks) * self.period

    @property
    def period(self) -> Ball:
        return self.arithmetic.exact(self.law.period or 0.0) * (1 + 2 * EARLY)

    def errors(self, slack: Array, model_error: Array) -> Range:
        """As (pieces of `times`, 1 + order, joints)."""
        exact, levels = self.arithmetic.exact, self.levels(slack)
        free, spread, filtered = self._responses
        excess = np.maximum((filtered - levels).upper(), 0)
        width = exact(spread) * excess + self._lasting(slack, model_error)
        return Range((free.low - width).lower(), (free.high + width).upper())

    def _lasting(self, slack: Array, model_error: Array) -> Ball:
        """The part of the errors that does not die away."""
        law, exact, levels = self.law, self.arithmetic.exact, self.levels(slack)
        is_last = exact(np.eye(law.order + 1)[:, -1:])
        if law.learning and law.learning.adapts_gain:
            ceilings = np.stack([each.ceilings for each in self._filters], -1)[None]
            return exact(ceilings) * levels + (exact(model_error) * 2.0 + slack) * is_last
        gains = exact(np.stack([each.gains for each in self._filters], -1))
        return (gains + is_last) * levels * exact(law.gains)

    def _reach(self, wanted: Range, errors: Range) -> Reach:
        states = Ranges(self.arithmetic).add(Range(wanted.low[:, :-1], wanted.high[:, :-1]), errors)
        hull = Range(states.low.min(0), states.high.max(0))
        return Reach(hull, errors.size().max(0), wanted.size()[:, -1].max(0))

    @cached_property
    def _filters(self) -> list[ErrorFilter]:
        law = self.law
        made = {
            rates: ErrorFilter(law.order, *rates, law.margin, self.times, self.arithmetic)
            for rates in set(zip(law.gains, law.poles, strict=True))
        }
        return [made[rates] for rates in zip(law.gains, law.poles, strict=True)]

    @cached_property
    def _responses(self) -> tuple[Range, Array, Array]:
        """To the start, and to a unit height of the curve. Then the size of r at the start.

        With an adapted gain, nothing is known of r but its size.
        """
        law = self.law
        low, high = (end[0, : law.order] for end in self._derivatives(np.zeros(1), np.zeros(1)))
        errors = self.start - self.arithmetic.between(low, high)
        fading = law.order - bool(law.learning and law.learning.adapts_gain)
        starts = [each.cascade(errors[:, joint]) for joint, each in enumerate(self._filters)]
        known = (np.arange(law.order + 1) < fading).astype(float)
        free = [each.free(start * known) for each, start in zip(self._filters, starts, strict=True)]
        return (
            Range(*np.stack(free, -1)),
            np.stack([each.spread(fading) for each in self._filters], -1),
            np.array([start.magnitude()[law.order - 1] for start in starts]),
        )

    @cached_property
    def _references(self) -> tuple[Array, Range]:
        """Edges in time that include `times`, and the derivatives between them."""
        edges = np.union1d(np.linspace(0, self.end, self.pieces + 1), self.times)
        edges = (
            np.r_[edges, np.inf] if self.is_endless else np.r_[edges[edges < self.end], self.end]
        )
        wanted = self._derivatives(edges[:-1], edges[1:])
        for piece in np.flatnonzero(~np.isfinite(wanted.size()).all((1, 2))):
            advice = "; give a horizon" if edges[piece + 1] == np.inf else ""
            raise InputError(
                f"the reference and its first {self.law.order + 1} derivatives are not shown to be "
                f"bounded from time {edges[piece]:.4g} on{advice}"
            )
        return edges, wanted

    def _derivatives(self, starts: Array, ends: Array) -> Range:
        """As (spans, 2 + order, joints)."""
        algebra, order = Ranges(self.arithmetic), self.law.order + 1
        table = [
            [
                np.broadcast_arrays(*term, starts)[:2]
                for term in derivatives_of(each, Range(starts, ends), order, algebra)
            ]
            for each in self.law.references
        ]
        return Range(*np.transpose(table, (2, 3, 1, 0)))
