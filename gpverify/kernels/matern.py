"""Matern kernels of smoothness 3/2 and 5/2."""

import math
from typing import Any

from gpverify.arithmetic import Ball
from gpverify.arithmetic.ball import apply
from gpverify.errors import InputError
from gpverify.kernels.radial import RadialKernel
from gpverify.records import Positions


class Matern(RadialKernel, frozen=True, tag="Matern"):
    """variance * (1 + u) exp(-u) for nu = 1.5, and variance * (1 + u + u^2 / 3) exp(-u) for 2.5.

    Here u = sqrt(2 nu) r, with r the distance in lengthscales.
    """

    nu: float = 2.5
    active_dims: Positions | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self._store_positive("nu")
        if self.nu == 0.5:
            raise InputError(
                "Matern 1/2 is refused: its mean has a kink at every data point and its sigma is "
                "not Lipschitz, so no Taylor enclosure converges. Train with nu = 1.5 or 2.5"
            )
        if self.nu not in (1.5, 2.5):
            raise InputError(f"a Matern kernel's nu must be 1.5 or 2.5, not {self.nu}")

    def __str__(self) -> str:
        return self._described(f"Matern {2 * self.nu:.0f}/2")

    @property
    def derivatives(self) -> int:
        return int(self.nu)

    def _profile(self, squared: Any, order: int) -> list[Any]:
        stretched = squared * (2 * self.nu)
        distance = apply("sqrt", stretched)
        decay = apply("exp", -distance)
        once = (distance + 1.0) * decay
        if self.nu == 1.5:
            return [once, decay * -1.5] if order else [once]
        values = [once + stretched * decay / 3.0]
        return [*values, once * -5.0 / 6.0, decay * 25.0 / 12.0][: order + 1] if order else values

    def _roughest(self, reach: Ball, derivatives_taken: int) -> Ball:
        """Along a line, the spectrum lies below that of m times integrated Brownian motion.

        With its diffusion q, the squared remainder is at most q r^(2m + 1) / ((2m + 1) m!^2).
        """
        times, rate = self.derivatives - derivatives_taken, reach.exact(2 * self.nu).sqrt()
        diffusion = rate * 12.0 if self.nu == 1.5 else rate * 400.0 / 3.0
        squared = diffusion / float((2 * times + 1) * math.factorial(times) ** 2)
        for _ in range(2 * times + 1):
            squared = reach * squared
        return squared.sqrt()[None]
