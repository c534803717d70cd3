"""What disturbs a tracking loop within one period, given where its state can be."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from gpverify.arithmetic import Arithmetic, Ball, Boxes
from gpverify.arrays import Array
from gpverify.claims.tracking_loop import Loop, Reach
from gpverify.claims.tracking_model import with_input
from gpverify.expressions.algebras import Sloped, sloped_states
from gpverify.gp import GP
from gpverify.gp.streamed_sums import sums_of
from gpverify.runtime.online_gp import KERNEL_ERROR
from gpverify.runtime.tracking_law import EARLY, Learning, TrackingLaw

_CUTS = 12  # bisections of the states that G depends on
_FINEST = 64  # the most parts of one axis


@dataclass(frozen=True, eq=False)
class Disturbances:
    """`lasting` is how far f may be from the function that an online model learns."""

    loop: Loop
    gp: GP | None
    lasting: Array
    input_error: Array

    def slack(self, reach: Reach, error: Array, size: Array) -> Array:
        """`error` bounds the model's error, and `size` its mean, or the input if g is learned."""
        loop, law, exact = self.loop, self.loop.law, self.loop.arithmetic.exact
        steps, total = (loop.period * reach.speeds).upper(), loop.holding(reach)
        if law.input_matrix is not None:
            inputs, sizes, slopes = self._through_matrix(reach, size)
            changes = (exact(slopes) * steps).sum(2)  # of each entry
            total = total + (changes * inputs + exact(sizes) * self.input_error).sum(1)
        if (learning := law.learning) is None:
            return (total + self._mean_change(reach.box, steps, size) + error).upper()
        if learning.trigger == "time" and not learning.adapts_gain:
            total = total + error
        return (
            total + self._shifts(learning, steps) * np.array(learning.norm) + self.lasting
        ).upper()

    def largest_input(self, reach: Reach, size: Array) -> Array:
        """Of those that the law gives, with their error."""
        inputs = (
            size if self.loop.law.input_matrix is None else self._through_matrix(reach, size)[0]
        )
        return (self.loop.arithmetic.exact(inputs) + self.input_error).upper()

    def online_model(self, reach: Reach) -> tuple[Array, Array]:
        """The most that an online model's error can be at a sample, and then its mean."""
        learning, loop, exact = self.loop.law.learning, self.loop, self.loop.arithmetic.exact
        assert learning is not None
        priors = self._priors(learning).sqrt() * np.array(learning.norm)
        error = (priors * (1 + EARLY)).upper()
        if learning.interval is not None:
            error = np.minimum(
                error, self.width_after(reach, loop.period + learning.interval).upper()
            )
        else:
            filtered = (exact(loop.law.coefficients[0]) * reach.errors[:-1]).sum() * learning.margin
            allowed = exact(np.maximum(filtered.upper(), learning.dead_band)) * exact(
                loop.law.gains
            )
            error = np.minimum(error, (allowed * (1 + 4 * EARLY)).upper())
        return error, (priors + exact(error)).upper()

    def width_after(self, reach: Reach, time: Ball) -> Ball:
        """The online bound, that long after a measurement. The newest row alone ensures it."""
        learning = self.loop.law.learning
        assert learning is not None
        rounding = (self._priors(learning) * (8 * KERNEL_ERROR)).sqrt()
        distances = self._shifts(learning, (time * reach.speeds).upper()) + rounding
        return (distances * np.array(learning.norm) + np.array(learning.reading_error)) * (
            1 + EARLY
        )

    def trigger_room(self, reach: Reach, time: float) -> Array:
        """Positive for each joint that cannot trigger within that time of a measurement."""
        law, exact = self.loop.law, self.loop.arithmetic.exact
        assert law.learning is not None
        doubt = exact(law.learning.reading_error) * (2.0 * (law.learning.trigger == "measured"))
        tested = (self.width_after(reach, exact(time)) + doubt) * (1 + EARLY)
        allowed: Ball = exact(law.gains) * np.array(law.learning.dead_band)
        return (allowed - tested).lower()

    def _priors(self, learning: Learning) -> Ball:
        arithmetic, law = self.loop.arithmetic, self.loop.law
        nowhere = arithmetic.exact(np.zeros((1, law.order * law.joints)))
        return arithmetic.concatenate([kernel.falloff(nowhere) for kernel in learning.kernels])

    def _shifts(self, learning: Learning, steps: Array) -> Ball:
        """|k_x - k_x'|, for states that are at most these steps apart."""
        arithmetic, around = self.loop.arithmetic, Boxes(-steps[None], steps[None])
        return arithmetic.exact(
            [each.remainder(around, 0, arithmetic).item() for each in learning.kernels]
        )

    def _mean_change(self, box: Boxes, steps: Array, size: Array) -> Ball:
        assert self.gp is not None
        arithmetic = self.loop.arithmetic
        if self.loop.law.input_matrix is None:
            box = with_input(box, size, self.input_error, arithmetic)
            steps = np.r_[steps, self.input_error]
        return arithmetic.stack(
            [
                arithmetic.exact(abs(output.prior_slopes)) @ steps
                + sums_of(output, arithmetic).times_norm(
                    np.array(output.kernel.largest_shift(box, steps, arithmetic))
                )
                for output in self.gp.outputs
            ]
        )

    def _through_matrix(self, reach: Reach, size: Array) -> tuple[Array, Array, Array]:
        """The sizes of the inputs, of G's entries and of their slopes.

        For any Y, the solution of G u = v has |u| <= |Y| |v| + |I - Y G| |u|.
        """
        arithmetic, exact = self.loop.arithmetic, self.loop.arithmetic.exact
        values, slopes = _matrix_over(self.loop.law, reach.box, arithmetic)
        matrices = values.transpose(2, 0, 1)
        guess = np.linalg.pinv(np.nan_to_num(matrices.estimate(), posinf=0, neginf=0))
        defect = exact((exact(guess) @ matrices - np.eye(len(size))).magnitude()).sum(2).upper()
        first = (exact(abs(guess)) * (exact(size) + reach.states.size()[-1])).sum(2).upper()
        room = np.maximum((1.0 - exact(defect.max(1))).lower(), 0)
        inputs = (exact(defect) * (exact(first.max(1)) / room)[:, None] + first).upper()
        return (
            inputs.max(0),
            values.magnitude().max(-1),
            slopes.magnitude().max(-1),
        )


def _matrix_over(law: TrackingLaw, box: Boxes, arithmetic: Arithmetic) -> tuple[Ball, Ball]:
    """G as (rows, columns, cells), and its slopes as (rows, columns, states, cells)."""
    assert law.input_matrix is not None
    entries = [entry for row in law.input_matrix for entry in row]
    used = sorted(frozenset().union(*(entry.variables for entry in entries)))
    for axis in (used * _FINEST.bit_length())[:_CUTS]:
        box = box.bisect(np.full(len(box), axis))
    states, algebra = sloped_states(box, arithmetic)
    found = Sloped.stack([entry.evaluate(states, algebra) for entry in entries])
    shape = law.joints, law.joints
    return found.value.reshape(*shape, -1), found.slopes.reshape(*shape, box.dimension, -1)
