"""A feedback-linearising law, as a certificate stores it."""

import math
from functools import cached_property
from typing import Literal

import numpy as np
from flint import fmpq

from gpverify.arithmetic.boxes import MOST_AXES
from gpverify.arithmetic.matrices import rational
from gpverify.arrays import finite_number, whole_number
from gpverify.errors import InputError
from gpverify.expressions import Formula
from gpverify.kernels import AnyKernel
from gpverify.records import Numbers, Record
from gpverify.runtime.online_gp import MOST_ROWS, radial

Trigger = Literal["event", "measured", "time"]
Forgetting = Literal["oldest", "entropy", "random"]
HIGHEST_ORDER = 6
EARLY = 1e-9  # the share by which rounding in a clock may shorten or lengthen an interval


class Learning(Record, frozen=True):
    """Each joint's f is learned as the loop runs, and a measurement serves all joints.

    The controller takes f to have at most the RKHS `norm`, and each reading to be within
    `reading_error` of it. From those it bounds its own error. It measures

    - "event": when that bound reaches gain * max(margin |r|, dead_band);
    - "measured": when the error of a fresh reading, plus `reading_error`, reaches that;
    - "time": once `interval` has passed. A dead band then raises the gain to bound / dead_band,
      as far as that adds no more than the bound to the feedback.
    """

    kernels: tuple[AnyKernel, ...]
    norm: Numbers
    reading_error: Numbers
    trigger: Trigger
    dead_band: Numbers
    margin: float = 0.0
    interval: float | None = None
    most_readings: int | None = None  # for how many `reading_error` is meant to hold
    budget: int = 800
    forgetting: Forgetting = "oldest"
    lookahead: float = math.pi  # for "entropy": the seconds of the reference to prepare for

    def __post_init__(self) -> None:
        self._store_sizes("norm", "reading_error", "dead_band")
        self._store("kernels", tuple(map(radial, self.kernels)))
        whole_number(self.budget, "budget", MOST_ROWS - 1)
        if self.most_readings is not None:
            whole_number(self.most_readings, "most_readings", 2**53)
        if (
            len(
                {
                    len(each)
                    for each in (self.kernels, self.norm, self.reading_error, self.dead_band)
                }
            )
            > 1
        ):
            raise InputError("each joint needs a kernel, a norm, a reading error and a dead band")
        if not (
            0 <= finite_number(self.margin, "margin") <= 1
            and finite_number(self.lookahead, "lookahead") > 0
        ):
            raise InputError("margin must lie between 0 and 1, and lookahead must be positive")
        if self.trigger != "time":
            if self.interval is not None or min(self.dead_band) == 0:
                raise InputError(
                    "a trigger on the error needs a positive dead_band, and no interval"
                )
        elif (
            self.margin or self.interval is None or not finite_number(self.interval, "interval") > 0
        ):
            raise InputError("a trigger on the time needs a positive interval, and no margin")
        elif any(self.dead_band) and not all(self.dead_band):
            raise InputError("either every joint's gain adapts to a dead band, or none")

    @property
    def adapts_gain(self) -> bool:
        return self.trigger == "time" and any(self.dead_band)


class TrackingLaw(Record, frozen=True, tag="tracking", tag_field="kind"):
    """For joints q with q^(order) = f(x) + G(x) u, and x = (q, q', ...), joint by joint.

    It solves mean(x) + G(x) u = reference^(order) - K e, where e = x - the reference's state and
    K holds the coefficients of (p + pole)^(order - 1) (p + gain). G is `input_matrix`. Without
    one, the model is of f + g u, and the law uses its slope in u, but at least `least_slope`.
    """

    references: tuple[Formula, ...]  # of the time
    order: int
    gains: Numbers
    poles: Numbers
    period: float | None
    input_matrix: tuple[tuple[Formula, ...], ...] | None
    least_slope: float | None = None
    learning: Learning | None = None

    def __post_init__(self) -> None:
        self._store_sizes("gains", "poles")
        count, size = self.joints, self.joints * whole_number(self.order, "order", HIGHEST_ORDER)
        lengths = {len(self.gains), len(self.poles), *map(len, self.input_matrix or ())}
        lengths |= {1 if self.input_matrix is None else len(self.input_matrix)}
        if lengths | {len(self.learning.kernels) if self.learning else count} != {count}:
            raise InputError(
                f"for {count} references, gains, poles, kernels and the rows and columns of g must "
                "be as many. A learned g needs a single joint"
            )
        if size > MOST_AXES or not all(1e-9 <= rate <= 1e9 for rate in self.gains + self.poles):
            raise InputError(
                f"there may be {MOST_AXES} states, and gains and poles from 1e-9 to 1e9"
            )
        entries = [entry for row in self.input_matrix or () for entry in row]
        if any(
            max(f.variables, default=0) >= most
            for most, fs in [(1, self.references), (size, entries)]
            for f in fs
        ):
            raise InputError("a reference may only name the time, and g only the states")
        if self.period is not None and not finite_number(self.period, "period") > 0:
            raise InputError("period must be positive")
        if self.input_matrix is None and (
            self.learning or not finite_number(self.least_slope, "least_slope") > 0
        ):
            raise InputError("a learned g needs a fixed model, and a positive least slope")
        for kernel in self.learning.kernels if self.learning else ():
            kernel.roughness(size)

    @property
    def joints(self) -> int:
        return len(self.references)

    @property
    def margin(self) -> float:
        return self.learning.margin if self.learning else 0.0

    @cached_property
    def coefficients(self) -> tuple[np.ndarray, np.ndarray]:
        """Those of r, and K, each as (order, joints) and rounded to the nearest float."""
        filters, feedbacks = [], []
        for gain, pole in zip(map(rational, self.gains), map(rational, self.poles), strict=True):
            last = self.order - 1
            terms = [math.comb(last, i) * pole ** (last - i) for i in range(self.order)]
            filters.append(list(map(float, terms)))
            feedbacks.append(
                [float(gain * a + b) for a, b in zip(terms, [fmpq(0), *terms], strict=False)]
            )
        return np.transpose(filters), np.transpose(feedbacks)

    def known_dynamics(self) -> tuple[Formula, ...]:
        """The chains of integrators and G u, in the states and then the inputs."""
        size, zero = self.joints * self.order, Formula.number(0.0)
        pushes = [
            Formula(
                "sum",
                tuple(
                    Formula("product", (entry, Formula.variable(size + i)))
                    for i, entry in enumerate(row)
                ),
            )
            for row in self.input_matrix or ()
        ]
        return (*map(Formula.variable, range(self.joints, size)), *(pushes or [zero]))
