"""The bound for a plant that is itself a draw from the prior."""

from typing import ClassVar

import numpy as np
from flint import arb

from gpverify.arithmetic import ArbBall, Boxes
from gpverify.arithmetic.boxes import Intervals
from gpverify.arrays import Array
from gpverify.bounds.contradiction import logged_rows
from gpverify.bounds.plant import (
    FIXED_BEFOREHAND,
    Output,
    PlantBound,
    require_chance,
    require_fixed_kernel,
)
from gpverify.bounds.scalars import gaussian_energy, root
from gpverify.errors import ContradictionError, InputError
from gpverify.gp import GP


class Bayesian(PlantBound, frozen=True, tag="Bayesian"):
    """beta = sqrt(2 ln(2 M / delta)) on a grid of M = cells^n boxes over `domain`.

    Half of delta pays for the Gaussian errors at the grid's centres, and half for the plant's
    Lipschitz constants. Within a cell, those constants and the ones of the mean and of sigma add
    an offset, which falls as 1 / cells. This is the corrected bound of Lederer et al. (2019).
    """

    delta: float
    domain: Intervals
    cells: int = 10**8

    bounds_slopes: ClassVar[bool] = False

    def __post_init__(self) -> None:
        super().__post_init__()
        self._store("delta", require_chance(self.delta))
        self._store("domain", Boxes.from_intervals(self.domain, "the domain").intervals())
        if not isinstance(self.cells, int) or not 1 <= self.cells <= 10**15:
            raise InputError(f"cells must be a whole number from 1 to 10**15, not {self.cells!r}")
        if any(self.state_error or ()):
            raise InputError("the Bayesian bound needs exact training inputs; use bounds.RKHS")

    @property
    def failure_chance(self) -> float:
        return self.delta

    def covers(self, box: Boxes) -> bool:
        return bool(self._box(box.dimension).encloses(box).all())

    def lipschitz(self, gp: GP) -> Array:
        """Bounds on |df_j / dx_i| over the domain, as (outputs, inputs). They cost delta / 2.

        By Borell's inequality, a Gaussian supremum exceeds its mean by t standard deviations
        with a chance of at most exp(-t^2 / 2).
        """
        box, slopes = self._box(gp.input_count), []
        with ArbBall.active():
            chance = arb(self.delta) / (2 * len(gp.outputs) * gp.input_count)
            for output in gp.outputs:
                means, stds = output.kernel.sample_slopes(box)
                slopes.append((means + stds * ArbBall(root(-2 * chance.log()))).upper())
        return np.array(slopes)

    def _bound(self, output: Output) -> tuple[arb, arb]:
        require_fixed_kernel(output.gp)
        sums, box = output.sums, self._box(output.gp.input_count)
        if logged_rows(output.gp, output.targets):
            raise ContradictionError(
                "the targets are logged states, so their noise is also in the inputs, and the "
                "Bayesian bound needs exact inputs. Use bounds.RKHS with state_error"
            )
        bias = output.weighted(output.bias)
        plausible = (
            root(gaussian_energy(len(sums.posterior.inputs), output.share(self.delta))) + bias
        )
        if plausible * plausible < (fit := sums.data_fit.lower().item()):
            raise ContradictionError(
                f"the data of output {output.index} are no plausible draw from the prior: "
                f"y' K^-1 y is {fit:.4g}, where at most {float(plausible) ** 2:.4g} is expected"
            )
        centres = arb(self.cells) ** box.dimension
        beta = root(2 * (2 * centres / output.share(self.delta)).log()) + bias
        radii = (ArbBall.exact(box.radii[0]) / float(self.cells)).upper()
        shift = sums.posterior.kernel.largest_shift(box, radii, ArbBall)
        of_plant = (ArbBall.exact(self.lipschitz(output.gp)[output.index]) @ radii).upper().item()
        mean_norm = sum(map(arb, sums.mean_error), arb(sums.mean_norm.item()))  # of the exact mean
        return beta, (beta + mean_norm) * shift + of_plant

    def _premises(self, gp: GP) -> list[str]:
        return [
            "f is a draw from the model's prior, and the probability is also over that draw. "
            f"The bound holds on the box {[list(ends) for ends in self.domain]}.",
            "The noise on the targets is independent and Gaussian, with the model's variance.",
            "Each input was chosen from the earlier rows alone, with no other knowledge of f.",
            *FIXED_BEFOREHAND,
        ]

    def _box(self, dimension: int) -> Boxes:
        return Boxes.from_intervals(self.domain, "the bound's domain", dimension)
