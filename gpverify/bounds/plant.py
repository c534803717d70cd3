"""What all bounds on the real plant share: the terms for allowances, disturbances and rounding.

Row i's target is g(x_i) + noise_i + u_i, where g is the function that the bound is about and u_i
is at most the `bias`. The posterior mean is linear in the targets with weights w, and
sum_i noise_variance_i w_i^2 <= sigma^2. So u moves it by at most sigma * bias * root_precision.
The stored weights' residual enters in the same way.
"""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from flint import arb
from numpy.typing import ArrayLike

from gpverify.arithmetic import ArbBall, Arithmetic, Boxes, FloatBall
from gpverify.arrays import Array, finite_number, one_each
from gpverify.bounds.band import Band
from gpverify.bounds.scalars import above
from gpverify.digits import each
from gpverify.errors import InputError
from gpverify.gp import GP
from gpverify.gp.data_sums import DataSums
from gpverify.records import Numbers, Record

_READINGS_PER_TARGET = {"next": 1, "delta": 2}  # how many logged states make up one target
_MOST_ROWS_FOR_ARB = 1500


@dataclass(frozen=True)
class Output:
    """One output of a model, as a bound sees it."""

    gp: GP
    targets: str | None
    index: int
    sums: DataSums
    bias: arb  # of each row, apart from what an error in its input causes
    input_shift: arb  # how far, in the RKHS, an error in the input can move k_x

    @property
    def rows(self) -> int:
        """How many rows are measurements, as opposed to known points."""
        return len(self.sums.posterior.inputs) - self.sums.posterior.known_rows

    def pick(self, values: Numbers, name: str) -> arb:
        return arb(one_each(values, name, len(self.gp.outputs), "output")[self.index].item())

    def share(self, delta: float) -> arb:
        """This output's part of the total chance of failure."""
        return arb(delta) / len(self.gp.outputs)

    def weighted(self, each_row: arb) -> arb:
        """A bound on sqrt(sum u_i^2 / noise_variance_i), if no |u_i| exceeds the given size."""
        self._require_room_for(each_row)
        return each_row * self.sums.root_precision.item()

    def per_noise(self, size: arb) -> arb:
        """size / sqrt(least noise variance), which makes a size of noise free of units."""
        self._require_room_for(size)
        variances = self.sums.posterior.noise_variances[self.sums.is_noisy]
        return size / arb(variances.min().item()).sqrt() if len(variances) else arb(0)

    def _require_room_for(self, error: arb) -> None:
        if not error.is_zero() and self.sums.is_noisy.sum() < self.rows:
            raise InputError(
                "the model interpolates its data, but this bound allows errors in them; "
                "build the model with a positive noise_std"
            )


@dataclass(frozen=True)
class Deviation:
    """The plant lies in `band`. Its RKHS part lies within beta sigma of the mean plus a function
    of norm at most `corrections`, which repairs the mean's rounding on exact rows."""

    band: Band
    corrections: Array


class PlantBound(Record, frozen=True, kw_only=True, tag_field="kind"):
    """|f_j(x) - mean_j(x)| <= beta_j sigma_j(x) + offset_j for the real plant f, at all x at once.

    - `allowance`: the plant may differ by this much from a function that meets the assumptions.
    - `allowance_ramp`: that difference falls to zero at each known point z. It is at most
      allowance * sum_j |x_j - z_j| / allowance_ramp_j.
    - `disturbance`: an unknown input of this size acts on the plant, then and now.
    - `state_error`: no logged state is further than this from the true one.

    The last two have no default in discrete time, where the data come from a log.
    """

    allowance: Numbers = (0.0,)
    allowance_ramp: Numbers | None = None
    disturbance: Numbers | None = None
    state_error: Numbers | None = None

    bounds_slopes: ClassVar[bool] = True  # whether beta also holds for the plant's derivatives

    def __post_init__(self) -> None:
        optional = ("allowance_ramp", "disturbance", "state_error")
        self._store_sizes("allowance", *(n for n in optional if getattr(self, n) is not None))
        if 0 in (self.allowance_ramp or ()):
            raise InputError("allowance_ramp must be positive")

    @property
    def failure_chance(self) -> float:
        """The chance, over all outputs, that the bound fails although its premises hold."""
        return 0.0

    def beta(self, gp: GP, targets: str | None = None) -> Array:
        """One for each output. With `targets`, `state_error` also blurs the targets of a log."""
        return self.band(gp, targets).per_output(gp)[0]

    def width(self, gp: GP, points: ArrayLike, targets: str | None = None) -> Array:
        """The bound on the error at each point, as (points, outputs)."""
        return self.band(gp, targets).width(gp, points)

    def largest_width(self, gp: GP, box: ArrayLike, targets: str | None = None) -> Array:
        """The bound on each output's error over a whole box."""
        return self.band(gp, targets).largest_width(gp, box)

    def band(self, gp: GP, targets: str | None = None) -> Band:
        """The band that holds the plant. Arb takes over where float64's rounding would widen it."""
        if not isinstance(gp, GP):
            raise InputError(f"expected a gpverify.GP, not a {type(gp).__name__}")
        return self.deviation(gp, targets, ArbBall if is_rough(gp) else FloatBall).band

    def deviation(self, gp: GP, targets: str | None, arithmetic: Arithmetic) -> Deviation:
        if targets in _READINGS_PER_TARGET and None in (self.state_error, self.disturbance):
            raise InputError(
                f"a claim about the plant from {targets!r} targets needs both state_error= (the "
                "largest error in a logged state) and disturbance= (the largest process noise). "
                "A noisy sensor can make an unstable plant look stable; type 0 only if it is true"
            )
        betas, offsets, corrections = [], [], []
        with arithmetic.active(), ArbBall.active():
            for index in range(len(gp.outputs)):
                output = self._output(gp, targets, index, arithmetic)
                beta, offset = self._bound(output)
                correction, rounding = (
                    b.upper().item() for b in output.sums.split(output.sums.residual[None])
                )
                if output.sums.is_noisy.all():
                    correction = 0.0
                largest_std = gp.outputs[index].kernel.largest_std(arithmetic).item()
                offset += self._lasting(gp, index) + arb(correction) * largest_std
                betas.append(above(beta + rounding))
                offsets.append(above(offset))
                corrections.append(correction)
        if not np.isfinite(betas + offsets).all():
            raise InputError(
                "the kernel matrix is too ill-conditioned to bound its rounding; build the model "
                "with a larger noise_std, which need not be the true noise"
            )
        return Deviation(Band(betas, offsets), np.array(corrections))

    def covers(self, box: Boxes) -> bool:
        """Whether the bound holds on all of this box of the domain."""
        return True

    def premises(self, gp: GP) -> list[str]:
        """What the bound takes for granted, one sentence each."""
        sentences = ["The plant's dynamics f do not change with time.", *self._premises(gp)]
        if any(self.allowance):
            sentences.append(
                f"f need only be within {each(self.allowance)} of such a function, on the domain "
                "and wherever the data were taken."
            )
        if any(output.known_rows for output in gp.outputs):
            sentences.append(
                "At the model's known points, that function and f take the given values."
            )
            if any(self.allowance) and self.allowance_ramp is not None:
                sentences.append(
                    f"They differ by at most {each(self.allowance)} sum_j |x_j - z_j| / r_j, with "
                    f"r = {each(self.allowance_ramp)}, for each known point z."
                )
        state_error, disturbance = self.state_error or (0,), self.disturbance or (0,)
        return [
            *sentences,
            f"No logged state is off by more than {each(state_error)}."
            if any(state_error)
            else "The training inputs are the true states, without error.",
            f"A disturbance of at most {each(disturbance)} adds to f, in the data and in use."
            if any(disturbance)
            else "No disturbance acts on the plant.",
        ]

    def _bound(self, output: Output) -> tuple[arb, arb]:
        """beta and an offset, for the error of the exact posterior mean, with the bias counted."""
        raise NotImplementedError

    def _premises(self, gp: GP) -> list[str]:
        raise NotImplementedError

    def _lasting(self, gp: GP, index: int) -> arb:
        """What separates the plant from the function g at any time."""
        sizes = {"allowance": self.allowance, "disturbance": self.disturbance or 0.0}
        return sum(
            (
                arb(one_each(size, name, len(gp.outputs), "output")[index].item())
                for name, size in sizes.items()
            ),
            arb(0),
        )

    def _output(self, gp: GP, targets: str | None, index: int, arithmetic: Arithmetic) -> Output:
        posterior = gp.outputs[index]
        errors = one_each(self.state_error or 0.0, "state_error", gp.input_count, "input")
        bias, shift = self._lasting(gp, index), arb(0)
        if errors.any():
            shift = arb(posterior.kernel.largest_shift(errors, arithmetic).item())
            if targets in _READINGS_PER_TARGET:
                bias += arb(errors[index].item()) * _READINGS_PER_TARGET[targets]
        return Output(gp, targets, index, DataSums.of(posterior, arithmetic), bias, shift)


def require_chance(delta: float) -> float:
    if not 0 < (chance := finite_number(delta, "delta")) < 1:
        raise InputError(f"delta must lie strictly between 0 and 1, but it is {delta}")
    return chance


FIXED_KERNEL = (
    "The kernel, the prior mean and the model's noise level were fixed without these rows, and no "
    "row was dropped for its value."
)


def require_fixed_kernel(gp: GP) -> None:
    if gp.origin.tuned_on_data:
        raise InputError(
            "this bound needs a kernel that was fixed beforehand, but the model's record shows "
            "that these data chose it. Use bounds.RKHS without kernel_fixed, or fit(holdout=...)"
        )


def is_rough(gp: GP) -> bool:
    """Whether float64's rounding adds noticeably to a beta of about 10, and Arb is affordable."""
    if max(len(output.inputs) for output in gp.outputs) > _MOST_ROWS_FOR_ARB:
        return False
    with FloatBall.active():
        for sums in (DataSums.of(output, FloatBall) for output in gp.outputs):
            correction, rounding = sums.split(sums.residual[None])
            doubt = sums.data_fit.upper() - sums.data_fit.lower()
            if not (correction.upper() < 1e-6 and rounding.upper() < 0.1 and doubt < 2):
                return True
    return False
