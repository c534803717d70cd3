"""A GP that gains and loses rows in real time, with an error bound that trusts no solve.

For any weights w, a function of RKHS norm B whose readings y are each within e of it has

    |f(x) - w'y| <= B |k_x - sum_i w_i k_i| + e |w|_1.

That holds for any rows, however they were chosen or forgotten. The norm is recomputed from the
kernel matrix itself, so a factor that has drifted can only make the bound wider.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg.blas import dasum, dsymv

from gpverify.arithmetic.boxes import MOST_AXES
from gpverify.arrays import Array, finite_number, finite_vector, whole_number
from gpverify.errors import InputError
from gpverify.hints.factor import BLOCK, Factor
from gpverify.kernels import AnyKernel
from gpverify.kernels.radial import RadialKernel
from gpverify.threads import one_blas_thread

MOST_ROWS = 5000
_ULP = 2.0**-52
KERNEL_ERROR = 64 * _ULP  # of `RadialKernel.toward`, as a share of the variance


class Estimate(NamedTuple):
    """f(x) lies within `width` of `mean`."""

    mean: float
    width: float


class OnlineGP:
    """One output with a zero prior mean. Rows are numbered from the oldest.

    An update takes time in proportion to the square of the number of rows.
    """

    def __init__(self, kernel: AnyKernel, inputs: int, noise_std: float) -> None:
        self.kernel, count = radial(kernel), whole_number(inputs, "inputs", MOST_AXES)
        self._rates = self.kernel.roughness(count)[:, None]
        if not 1e-150 <= finite_number(noise_std, "noise_std") <= 1e150:
            raise InputError("an online GP needs a positive noise_std, from 1e-150 to 1e150")
        self.noise_variance = float(noise_std) ** 2
        # A row keeps its slot in the arrays below. `_slots` lists them in the factor's order.
        self._factor, self._slots = Factor(), np.arange(BLOCK)
        self._sites, self._readings = np.zeros((count, BLOCK)), np.zeros(BLOCK)
        self._gram = np.zeros((BLOCK, BLOCK), order="F")

    def __len__(self) -> int:
        return self._factor.size

    @property
    def inputs(self) -> Array:
        return self._sites.T[self._slots[: len(self)]]

    @property
    def targets(self) -> Array:
        return self._readings[self._slots[: len(self)]]

    def add(self, point: ArrayLike, reading: float) -> None:
        site, value = (
            finite_vector(point, "the point", len(self._rates)),
            finite_number(reading, "the reading"),
        )
        if len(self) == MOST_ROWS:
            raise InputError(f"an online GP holds at most {MOST_ROWS} rows")
        whitened, prior = self._whitened(site)[1], self.kernel.variance
        self._factor.append(
            whitened, math.sqrt(max(prior - float(whitened @ whitened), 0) + self.noise_variance)
        )
        if (more := self._factor.room - len(self._slots)) > 0:
            self._slots = np.r_[self._slots, len(self._slots) + np.arange(more)]
            self._sites, self._readings = (
                np.pad(self._sites, ((0, 0), (0, more))),
                np.pad(self._readings, (0, more)),
            )
            self._gram = np.asfortranarray(np.pad(self._gram, (0, more)))
        slot = self._slots[len(self) - 1]
        self._sites[:, slot], self._readings[slot] = site, value
        self._gram[slot] = self._gram[:, slot] = self.kernel.toward(site, self._sites, self._rates)

    def remove(self, row: int = 0) -> None:
        if not len(self):
            raise InputError("there is no row to remove")
        index = whole_number(row, "the row", len(self) - 1, least=0)
        self._slots[index : len(self)] = np.roll(self._slots[index : len(self)], -1)
        with one_blas_thread():  # its threads can stall for far longer than this takes
            self._factor.remove(index)

    def predict(self, point: ArrayLike) -> tuple[float, float]:
        """The posterior mean and standard deviation, in plain floats."""
        whitened = self._whitened(finite_vector(point, "the point", len(self._rates)))[1]
        mean = self._factor.solved(whitened)[: len(self)] @ self.targets
        return float(mean), math.sqrt(max(self.kernel.variance - float(whitened @ whitened), 0))

    def estimate(self, point: Array, norm: float, reading_error: float) -> Estimate:
        """The narrowest of three: by the posterior's weights, by the newest row, and by none.

        Each sum has at most N terms, so with the kernel's own error the squared norm is off by at
        most (KERNEL_ERROR + (2 N + 4) ulp) variance (1 + |w|_1)^2. A NaN is never the narrowest.
        """
        prior, size = self.kernel.variance, len(self)
        best = Estimate(0.0, norm * math.sqrt(prior))
        if size:
            sections, whitened = self._whitened(np.asarray(point, dtype=float))
            newest, weights = self._slots[size - 1], np.zeros(len(sections))
            weights[self._slots[:size]] = self._factor.solved(whitened)[:size]
            total, rounding = dasum(weights), (2 * size + 4) * _ULP
            square = prior + weights @ (dsymv(1.0, self._gram, weights) - 2 * sections)
            square += (KERNEL_ERROR + rounding) * prior * (1 + total) * (1 + total)
            slack = total * (reading_error + rounding * abs(self.targets).max())
            gap = 2 * (prior - sections[newest]) + 4 * KERNEL_ERROR * prior
            for each in (
                Estimate(float(self._readings[newest]), norm * math.sqrt(gap) + reading_error),
                Estimate(float(weights @ self._readings), float(norm * np.sqrt(square) + slack)),
            ):
                best = each if each.width < best.width else best
        return Estimate(best.mean, best.width * (1 + 1e-11))

    def _whitened(self, point: Array) -> tuple[Array, Array]:
        """k(x) by slot, and R^-T k(x) by row."""
        sections = self.kernel.toward(point, self._sites, self._rates)
        ordered = sections[self._slots]
        ordered[len(self) :] = 0
        return sections, self._factor.whitened(ordered)


def radial(kernel: AnyKernel) -> RadialKernel:
    if not isinstance(kernel, RadialKernel):
        raise InputError(
            "online learning needs a squared-exponential, Matern or rational quadratic kernel, "
            f"not {kernel!r}"
        )
    return kernel
