"""What all bounds on the real plant share: the terms for allowances, disturbances and rounding.

Row i's target is g(x_i) + noise_i + u_i, where g is the function that the bound is about and u_i
is at most the `bias`. The posterior mean is linear in the targets with weights w, and
sum_i noise_variance_i w_i^2 <= sigma^2. So u moves it by at most sigma * bias * root_precision.
The distance of the stored mean from the exact one enters in the same way.
"""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from flint import arb
from numpy.typing import ArrayLike

from gpverify.arithmetic import ArbBall, Arithmetic, Boxes, FloatBall
from gpverify.arrays import Array, finite_number, one_each, points_in
from gpverify.bounds.band import Band
from gpverify.bounds.scalars import above
from gpverify.digits import each, full, listed
from gpverify.errors import InputError
from gpverify.gp import GP
from gpverify.gp.streamed_sums import sums_of
from gpverify.gp.sums import Sums
from gpverify.records import Numbers, Record

_READINGS_PER_TARGET = {"next": 1, "delta": 2}  # how many logged states make up one target
_MOST_ROWS_FOR_ARB = 1500


@dataclass(frozen=True)
class Output:
    """One output of a model, as a bound sees it."""

    gp: GP
    targets: str | None
    index: int
    sums: Sums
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
        return self.band(gp, targets).per_output(len(gp.outputs))[0]

    def width(self, gp: GP, points: ArrayLike, targets: str | None = None) -> Array:
        """The bound on the error at each point, as (points, outputs)."""
        rows = points_in(points, require_exact(gp).input_count)
        return self.band(gp, targets, Boxes(rows, rows).hull()).width(gp, rows)

    def largest_width(self, gp: GP, box: ArrayLike, targets: str | None = None) -> Array:
        """The bound on each output's error over a whole box."""
        within = Boxes.from_intervals(box, "the box", require_exact(gp).input_count)
        return self.band(gp, targets, within).largest_width(gp, box)

    def band(self, gp: GP, targets: str | None = None, box: Boxes | None = None) -> Band:
        """The band that holds the plant on a box of the model's inputs.

        Arb takes over where float64's rounding would widen it.
        """
        return self.deviation(
            gp, targets, box, ArbBall if is_rough(require_exact(gp)) else FloatBall
        ).band

    def deviation(
        self, gp: GP, targets: str | None, box: Boxes | None, arithmetic: Arithmetic
    ) -> Deviation:
        """Without a box, only beta is of use: the offset is for the data's own box."""
        self._require_fitting_premises(require_exact(gp), targets, box)
        betas, offsets, corrections = [], [], []
        with arithmetic.active(), ArbBall.active():
            for index in range(len(gp.outputs)):
                output = self._output(gp, targets, index, arithmetic)
                beta, offset = self._bound(output)
                correction, rounding = output.sums.mean_error
                posterior = gp.outputs[index]
                largest_std = posterior.kernel.largest_std(box or posterior.data_box, arithmetic)
                offset += self._lasting(gp, index) + arb(correction) * largest_std
                betas.append(above(beta + rounding))
                offsets.append(above(offset))
                corrections.append(correction)
        if not np.isfinite(betas + offsets).all():
            raise InputError(
                "the bound is not finite. Either a size is far too large, or the kernel matrix is "
                "too ill-conditioned: then build the model with a larger noise_std"
            )
        return Deviation(Band(betas, offsets), np.array(corrections))

    def covers(self, box: Boxes) -> bool:
        """Whether the bound holds on all of this box of the domain."""
        return True

    def premises(self, gp: GP) -> list[str]:
        """What the bound takes for granted, one sentence each."""
        first, *others = self._premises(gp)
        sentences = ["The plant's dynamics f do not change with time.", first]
        if any(self.allowance):
            sentences.append(
                f"f need only be within {each(self.allowance)} of such a function, wherever the "
                "data were taken and the model is used."
            )
        else:
            sentences.append("There is no allowance: that holds of f itself.")
        sentences += self._known_premises(gp) + others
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

    def _known_premises(self, gp: GP) -> list[str]:
        sentences = []
        for index, output in enumerate(gp.outputs):
            known = zip(output.inputs[: output.known_rows], output.targets, strict=False)
            if values := [f"{full(value)} at ({listed(point)})" for point, value in known]:
                sentences.append(f"Output {index} is known to be exactly {'; '.join(values)}.")
        if sentences and any(self.allowance):
            sentences.append("The allowance is zero at each known point z.")
            if self.allowance_ramp is not None:
                sentences.append(
                    f"It is at most {each(self.allowance)} sum_j |x_j - z_j| / r_j, with "
                    f"r = {each(self.allowance_ramp)}."
                )
        return sentences

    def _bound(self, output: Output) -> tuple[arb, arb]:
        """beta and an offset, for the error of the exact posterior mean, with the bias counted."""
        raise NotImplementedError

    def _premises(self, gp: GP) -> list[str]:
        raise NotImplementedError

    def _require_fitting_premises(self, gp: GP, targets: str | None, box: Boxes | None) -> None:
        if targets not in (None, "derivative", *_READINGS_PER_TARGET):
            raise InputError(f"targets must be 'derivative', 'next' or 'delta', not {targets!r}")
        is_logged = targets in _READINGS_PER_TARGET or gp.origin.log is not None
        if is_logged and None in (self.state_error, self.disturbance):
            raise InputError(
                "a claim about the plant from a log, or from next or delta targets, needs both "
                "state_error= (the largest error in a logged state) and disturbance= (the largest "
                "process noise). A noisy sensor can make an unstable plant look stable; type 0 "
                "only if it is true"
            )
        if gp.origin.log == "resampled" and self.failure_chance:
            raise InputError(
                "the data were resampled, so their noise is neither independent nor unbiased; "
                "use bounds.BoundedNoise"
            )
        if box is not None and not self.covers(box):
            raise InputError("the bound's domain must hold all the inputs at which it is used")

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
            reach = arithmetic.exact(posterior.inputs).widened(errors)
            around = Boxes(reach.lower(), reach.upper()).hull()
            shift = arb(posterior.kernel.largest_shift(around, errors, arithmetic))
            bias += (arithmetic.exact(abs(posterior.prior_slopes)) @ errors).upper().item()
            if targets in _READINGS_PER_TARGET:
                bias += (
                    arb((errors[index] if len(errors) >= len(gp.outputs) else errors.max()).item())
                    * _READINGS_PER_TARGET[targets]
                )
        return Output(gp, targets, index, sums_of(posterior, arithmetic), bias, shift)


def require_chance(delta: float) -> float:
    if not 0 < (chance := finite_number(delta, "delta")) < 1:
        raise InputError(f"delta must lie strictly between 0 and 1, but it is {delta}")
    return chance


FIXED_BEFOREHAND = (
    "The kernel, the prior mean, the model's noise level, any known points and this bound with its "
    "sizes were fixed before the rows were measured, or independently of their noise.",
    "Whether a row is in the model was settled before its noise was drawn. No row was forgotten "
    "later, not even for its age.",
)


def require_exact(gp: GP) -> GP:
    if not isinstance(gp, GP):
        raise InputError(f"expected a gpverify.GP, not a {type(gp).__name__}")
    if any(output.approximation for output in gp.outputs):
        raise InputError(
            "no bound on the plant is known for a sparse model or for correlated outputs. Certify "
            "its mean or a Band, or train an exact model with independent outputs"
        )
    return gp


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
        for sums in (sums_of(output, FloatBall) for output in gp.outputs):
            correction, rounding = sums.mean_error
            doubt = sums.data_fit.upper() - sums.data_fit.lower()
            if not (correction < 1e-6 and rounding < 0.1 and doubt < 2):
                return True
    return False
