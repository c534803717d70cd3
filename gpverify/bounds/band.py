"""A band around the mean whose width is given."""

import numpy as np
from numpy.typing import ArrayLike

from gpverify.arithmetic import Boxes, FloatBall
from gpverify.arrays import Array, one_each, points_in
from gpverify.digits import each
from gpverify.gp import GP, PosteriorEnclosure
from gpverify.gp.extremes import largest_std
from gpverify.records import Numbers, Record

_POINTS_AT_ONCE = 512


class Band(Record, frozen=True, tag="band", tag_field="kind"):
    """Every system with |f_j(x) - mean_j(x)| <= beta_j std_j(x) + disturbance_j, for all x and j.

    Each is one number for all outputs, or a list with one for each. A band claims no probability.
    """

    beta: Numbers
    disturbance: Numbers = (0.0,)

    def __post_init__(self) -> None:
        self._store_sizes("beta", "disturbance")

    def per_output(self, count: int) -> tuple[Array, Array]:
        """beta and the disturbance, each with one entry for each output."""
        return (
            one_each(self.beta, "beta", count, "output"),
            one_each(self.disturbance, "disturbance", count, "output"),
        )

    def holds(self, other: "Band", count: int) -> bool:
        """Whether every system in the other band is in this one."""
        return bool(np.all(np.array(self.per_output(count)) >= np.array(other.per_output(count))))

    def width(self, gp: GP, points: ArrayLike) -> Array:
        """An upper bound on the half-width at each point, as (points, outputs)."""
        rows = points_in(points, gp.input_count)
        stds = np.empty((len(rows), len(gp.outputs)))
        with FloatBall.active():
            for start in range(0, len(rows), _POINTS_AT_ONCE):
                chunk = rows[start : start + _POINTS_AT_ONCE]
                for index, output in enumerate(gp.outputs):
                    enclosure = PosteriorEnclosure(output, FloatBall, Boxes(chunk, chunk).hull())
                    stds[start : start + len(chunk), index] = enclosure.above_std_at(chunk)
            return self._above(gp, stds)

    def largest_width(self, gp: GP, box: ArrayLike, most_boxes: int = 20_000) -> Array:
        """An upper bound on each output's half-width over a box, within 1% if the boxes suffice."""
        within = Boxes.from_intervals(box, "the box", gp.input_count)
        stds = [largest_std(output, within, 0.01, most_boxes) for output in gp.outputs]
        return self._above(gp, np.array(stds))

    def formula(self) -> str:
        extra = f" + {each(self.disturbance)}" if any(self.disturbance) else ""
        return f"{each(self.beta)} sigma(x){extra}"

    def _above(self, gp: GP, stds: Array) -> Array:
        beta, disturbance = self.per_output(len(gp.outputs))
        return (FloatBall.exact(stds) * beta + disturbance).upper()
