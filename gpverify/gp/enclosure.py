"""Enclosures of one output's mean and standard deviation.

The weights cancel heavily, so a bound formed term by term is useless. The Taylor coefficients
are summed first, and the rest is bounded through the RKHS norm: for any g in the RKHS,
|g(x) - its Taylor polynomial| <= |g| * kernel.remainder. The standard deviation is a seminorm of
k_x that is at most its norm, so the same remainder serves it.

A box is expanded in the fewest features whose tail is below that remainder, since their cost does
not grow with the data. Where none do, it is expanded in the data themselves.
"""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any, cast

import numpy as np

from gpverify.arithmetic import Arithmetic, Ball, Boxes, FloatBall, TaylorModel
from gpverify.arrays import Array, Mask
from gpverify.gp.expansions import ORDER, Expansion, InData, InFeatures
from gpverify.gp.posterior import Posterior
from gpverify.gp.streamed_sums import sums_of

_MOST_FEATURES = 1200
_CELLS = 2**18
# By order: a tail this far below the prior's standard deviation is lost in rounding.
_NEGLIGIBLE = {1: 1e-7, ORDER: 1e-13}


class PosteriorEnclosure:
    """Sound everywhere, and fastest inside the box `focus`.

    With `is_fine`, the standard deviation starts from more features, for boxes that cannot shrink.
    """

    def __init__(
        self, posterior: Posterior, arithmetic: Arithmetic, focus: Boxes, is_fine: bool = False
    ) -> None:
        self._posterior, self._kernel = posterior, posterior.kernel
        self._arithmetic, self._focus = arithmetic, focus
        self._is_fine = is_fine
        self._sums = sums_of(posterior, arithmetic)
        self._rungs: dict[tuple[int, int], InFeatures | None] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return _kept, (self._posterior, self._arithmetic, self._focus, self._is_fine)

    def mean(self, inputs: TaylorModel) -> TaylorModel:
        mean, slopes = inputs.through(self._mean), self._posterior.prior_slopes
        return (
            mean + (slopes[None] @ inputs)[0] if slopes.any() else mean
        ) + self._posterior.prior_mean

    def above_std(self, inputs: TaylorModel) -> TaylorModel:
        """A model of a function that is at least the standard deviation."""
        return inputs.through(self._above_std)

    def mean_at(self, points: Array) -> Ball:
        values = self._sums.basis.values(points).transpose()
        return values @ self._posterior.weights + self._sums.prior_at(points)

    def mean_over(self, boxes: Boxes) -> Ball:
        """For boxes so small that they only hold rounding."""
        slopes = self.gradient(boxes).magnitude()
        drift = self._arithmetic.exact(slopes).inner(self._arithmetic.exact(boxes.radii.T))
        return self.mean_at(boxes.centres).widened(drift.upper())

    def below_std(self, boxes: Boxes) -> Array:
        """A lower bound over each box. It is tight only for very small ones."""
        drift = self._gained(self._kernel.remainder(boxes, 0, self._arithmetic))
        return np.fmax(
            (self._arithmetic.exact(self.below_std_at(boxes.centres)) - drift).lower(), 0
        )

    def above_std_at(self, points: Array) -> Array:
        variance = self._sums.jet_covariance(points, 0)[:, 0, 0] + self._posterior.extra_variance
        return variance.sqrt().upper()

    def below_std_at(self, points: Array) -> Array:
        variance = self._sums.variance_below(points) + self._posterior.extra_variance
        return np.fmax(variance.sqrt().lower(), 0)

    def gradient(self, boxes: Boxes) -> Ball:
        """The mean's gradient over each box, as (dimension, boxes)."""
        return self.gradient_model(boxes).range()

    def gradient_model(self, boxes: Boxes) -> TaylorModel:
        remainder = self._kernel.gradient_remainder(boxes, ORDER, self._arithmetic)
        slopes = TaylorModel.of_gradient(self._wider_series(boxes.centres), boxes, ORDER)
        return (
            slopes.widened(self._sums.times_norm(remainder)) + self._posterior.prior_slopes[:, None]
        )

    def gradient_std(self, boxes: Boxes) -> Array:
        """A bound on the standard deviation of each df/dx_j over each box, in the same shape."""
        covariances = self._sums.jet_covariance(boxes.centres, ORDER + 1)
        stds = covariances[:, *np.diag_indices(covariances.shape[-1])].sqrt().transpose()
        remainder = self._kernel.gradient_remainder(boxes, ORDER, self._arithmetic)
        return (
            TaylorModel.of_gradient(stds, boxes, ORDER).range() + self._gained(remainder)
        ).upper()

    def _mean(self, boxes: Boxes) -> TaylorModel:
        model, tails = self._expand(boxes, ORDER, lambda expansion: expansion.mean)
        return model.widened(self._sums.times_norm(tails))

    def _above_std(self, boxes: Boxes) -> TaylorModel:
        model, tails = self._expand(boxes, 1, lambda expansion: expansion.above_std)
        return model.widened(self._gained(tails))

    def _gained(self, norms: Array) -> Array:
        """From the norms of functionals to bounds on their standard deviations."""
        return (self._arithmetic.exact(norms) * self._sums.std_gain).upper()

    def _expand(
        self,
        boxes: Boxes,
        order: int,
        method: Callable[[Expansion], Callable[[Boxes, Array], TaylorModel]],
    ) -> tuple[TaylorModel, Array]:
        """Each box's model from the first expansion that is fine enough, and that one's tail."""
        remainder = self._kernel.remainder(boxes, order, self._arithmetic)
        remainder = self._gained(remainder) if order == 1 else remainder
        allowed = remainder + _NEGLIGIBLE[order] * np.sqrt(self._kernel.diagonal(boxes.centres))
        tails, waiting = np.zeros(len(boxes)), np.arange(len(boxes))
        groups, parts = [], []
        for features in self._ladder(order):
            tails[waiting] = features.tail(boxes[waiting])
            too_coarse = tails[waiting] > allowed[waiting]
            if len(group := waiting[~too_coarse]):
                part = method(features)(boxes[group], remainder[group]).coefficients
                if order == 1 and (is_blurred := _blurred(part[0], allowed[group])).any():
                    group, part = group[~is_blurred], part[:, ~is_blurred]
                groups.append(group)
                parts.append(part)
            if not len(waiting := waiting[too_coarse]):
                break
        rest = np.setdiff1d(np.arange(len(boxes)), np.concatenate([waiting[:0], *groups]), True)
        if len(rest):
            tails[rest] = 0
            groups.append(rest)
            parts.append(method(self._in_data)(boxes[rest], remainder[rest]).coefficients)
        joined = parts[0]
        if len(parts) > 1:
            joined = joined.concatenate(parts, -1)[:, np.argsort(np.concatenate(groups))]
        return TaylorModel(joined, boxes.dimension, ORDER, ORDER), tails

    def _ladder(self, order: int) -> Iterator[InFeatures]:
        """Features that serve the cells of ever finer grids over the focus."""
        if order == 1 and not self._sums.has_covariance:
            return
        for rung in (1, 0, 2) if self._is_fine and order == 1 else (0, 1, 2):
            if (order, rung) not in self._rungs:
                radii = self._focus.radii / (_CELLS ** (1 / self._focus.dimension) * 8**rung)
                tail = self._kernel.remainder(Boxes(-radii, radii), order, FloatBall).item()
                most = min(max(len(self._posterior.weights), 400), _MOST_FEATURES)
                features = self._sums.features(self._focus, tail, most)
                self._rungs[order, rung] = InFeatures(self._sums, features) if features else None
            if (expansion := self._rungs[order, rung]) is not None:
                yield expansion

    @cached_property
    def _in_data(self) -> InData:
        return InData(self._sums)

    @cached_property
    def _wider_series(self) -> Callable[[Array], Ball]:
        return self._sums.basis.series(self._posterior.weights, ORDER + 1)


def _kept(
    posterior: Posterior, arithmetic: Arithmetic, focus: Boxes, is_fine: bool
) -> PosteriorEnclosure:
    """A worker that is sent the same enclosure again goes on with its expansions."""
    if (key := (arithmetic, focus.intervals(), is_fine)) not in posterior.derived:
        posterior.derived[key] = PosteriorEnclosure(posterior, arithmetic, focus, is_fine)
    return cast(PosteriorEnclosure, posterior.derived[key])


def _blurred(std: Ball, remainder: Array) -> Mask:
    """Where rounding is what widens a standard deviation. Features can round worse than data."""
    return np.asarray(std.upper() > 1.01 * std.estimate() + 2 * remainder)
