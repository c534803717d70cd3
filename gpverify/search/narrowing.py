"""Moving a cover's levels clear of trouble as it turns up. Settled boxes stay settled."""

from dataclasses import replace

import numpy as np

from gpverify.arithmetic import Boxes
from gpverify.arrays import Array
from gpverify.claims.cover import Cover
from gpverify.claims.decrease import Decrease
from gpverify.search.estimates import Estimator
from gpverify.search.levels import MARGIN, Gap, blocked_levels, gaps_between, widest

_FIRST_LOOK = 4096  # boxes bounded before rounding is suspected
_STATES_FOR_CLIMBING = 4
_ROOM_FOR_EACH_STATE = 1.08  # above three, on the target's level: a tight one takes all the time
_CLEAR_OF_BLUR = 2  # just past a blur, a proof is huge, and another machine may not repeat it
_PROBE_SIZES = (
    2.0**-5,
    2.0**-8,
    0.0,
)  # a box is cheaper to bound than a point, which needs finer sums
_WIDE_PROBES = MARGIN ** np.array([0, 1, -1, 4, -4, 16, -16, 64, -64, 256, -256])


class Narrowing:
    """Each step takes the centres of suspicious boxes, and returns False if no levels are left.

    With `prefers_lowest`, the levels next to the equilibrium are kept even if others are wider.
    """

    def __init__(self, cover: Cover[Decrease], estimator: Estimator, prefers_lowest: bool) -> None:
        self._cover, self._estimator, self._prefers_lowest = cover, estimator, prefers_lowest
        self._next_look, self._random = _FIRST_LOOK, np.random.default_rng(0)
        self.blurred_point: Array | None = None
        self.violations = np.zeros((0, estimator.system.dimension))

    def avoid_violations(self, centres: Array) -> bool:
        """Probe each suspect at its level, and just above and below.

        So the levels end at least `MARGIN` from any violation, which keeps the proof small, and
        at most `MARGIN` squared. The decay rate stays below what the suspects show.
        """
        probed = np.outer([1, MARGIN, 1 / MARGIN], self._within_levels(centres))
        points = self._estimator.moved_to(np.tile(centres, (3, 1)), probed.ravel())
        changes = self._estimator.change(points).reshape(probed.shape)
        probed = self._levels_of(points).reshape(probed.shape)
        self.violations = np.vstack([self.violations, points[~(changes.ravel() < 0)]])
        if not self._avoid(*blocked_levels(self._estimator.system, probed, changes)):
            return False
        if points.shape[1] >= _STATES_FOR_CLIMBING and not self._avoid_further(
            points[changes.ravel() >= 0]
        ):
            return False
        condition = self._cover.condition
        counts = (
            (changes < 0).all(0) & (condition.inner <= probed[0]) & (probed[0] <= condition.outer)
        )
        slowest = float((-changes[0, counts] / probed[0, counts]).min(initial=np.inf))
        if slowest < 1.5 * condition.decay:
            self._cover.weaken(replace(condition, decay=slowest / 2))
        return True

    def avoid_blur(self, centres: Array) -> bool:
        """Give up the levels of points that rounding keeps undecided. Looks ever more rarely."""
        if self._cover.bounded < self._next_look:
            return True
        condition = self._cover.condition
        levels = (
            np.outer(_WIDE_PROBES, self._within_levels(centres)).ravel().clip(max=condition.outer)
        )
        points = self._estimator.moved_to(np.tile(centres, (len(_WIDE_PROBES), 1)), levels)
        for radii in np.outer(_PROBE_SIZES, self._cover.root.radii):
            points = points[condition.undecided(Boxes(points - radii, points + radii)).positions]
            if not len(points):
                self._next_look = 2 * self._cover.bounded
                return True
        levels = self._levels_of(points)
        blurred = replace(condition, decay=0.0).undecided(Boxes(points, points)).positions
        if not len(blurred):
            self._cover.weaken(replace(condition, decay=condition.decay / 4))
            return True
        is_hidden = self._estimator.change(points[blurred]) < 0
        self.violations = np.vstack([self.violations, points[blurred[~is_hidden]]])
        if is_hidden.any():
            self.blurred_point = points[blurred[is_hidden][0]]
        reached = np.maximum(levels[blurred], condition.inner)
        return self._avoid(levels[blurred] / MARGIN, reached * _CLEAR_OF_BLUR)

    def _avoid_further(self, points: Array) -> bool:
        """Follow violations towards the middle levels by random steps. Boxes would only creep."""
        estimator, condition = self._estimator, self._cover.condition
        scales = self._cover.root.radii
        room = _ROOM_FOR_EACH_STATE ** (points.shape[1] - 3)
        middle = np.sqrt(condition.inner * condition.outer)
        for sign in (1, -1):
            found = points[sign * self._levels_of(points) < sign * middle]
            for size in np.geomspace(0.3, 0.03, 12) if len(found) else ():
                found = found[np.argsort(-sign * estimator.lyapunov(found))[:4]]
                starts = found.repeat(16, 0)
                steps = np.linalg.norm(
                    (starts - estimator.lyapunov.minimum) / scales, axis=1, keepdims=True
                ) * self._random.normal(0, size, starts.shape)
                levels = (
                    estimator.lyapunov(starts)
                    * (1 + size * self._random.random(len(starts))) ** sign
                )
                trials = estimator.moved_to(starts + steps * scales / 2, levels)
                changes, levels = estimator.change(trials), self._levels_of(trials)
                is_new = (changes >= 0) & (sign * levels < sign * middle)
                found = np.vstack([found, trials[is_new]])
            if len(found):
                levels = self._levels_of(found)
                lows, highs = blocked_levels(estimator.system, levels, estimator.change(found))
                if not self._avoid(lows, highs * (room if sign > 0 else 1)):
                    return False
        return True

    def _levels_of(self, points: Array) -> Array:
        """V, or infinity outside the support."""
        values, support = self._estimator.lyapunov(points), self._cover.condition.support
        return (
            values
            if support is None
            else np.where(support.misses(Boxes(points, points)), np.inf, values)
        )

    def _within_levels(self, centres: Array) -> Array:
        """V at the centres, clipped to the levels that the condition speaks of."""
        condition = self._cover.condition
        lowest = 0 if self._estimator.system.is_discrete else condition.inner
        return np.clip(self._estimator.lyapunov(centres), lowest, condition.outer)

    def _avoid(self, lows: Array, highs: Array) -> bool:
        condition = self._cover.condition
        gaps = gaps_between(lows, highs, Gap(condition.inner, condition.outer))
        lowest_serves = self._prefers_lowest and gaps and gaps[0].outer > 2 * gaps[0].inner
        if (gap := gaps[0] if lowest_serves else widest(gaps)) is not None:
            self._cover.weaken(replace(condition, inner=gap.inner, outer=gap.outer))
        return gap is not None
