"""The rational quadratic kernel."""

from typing import Any

from gpverify.arithmetic.ball import apply
from gpverify.errors import InputError
from gpverify.kernels.radial import RadialKernel
from gpverify.records import Positions


class RationalQuadratic(RadialKernel, frozen=True, tag="rational quadratic"):
    """variance * (1 + r^2 / (2 alpha))^-alpha, with r the distance in lengthscales."""

    alpha: float = 1.0
    active_dims: Positions | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self._store_positive("alpha")
        if self.alpha < 1e-100:  # or else r^2 / alpha could overflow
            raise InputError(f"alpha must be at least 1e-100, not {self.alpha}")

    def __str__(self) -> str:
        return self._described(f"rational quadratic with alpha {self.alpha:.4g} ")

    def _profile(self, squared: Any, order: int) -> list[Any]:
        excess = squared * 0.5 / self.alpha
        values = [apply("exp", apply("log1p", excess) * -self.alpha)]
        for step in range(order):
            lowered = values[-1] * -0.5 / (excess + 1.0)
            values.append(lowered + lowered * float(step) / self.alpha if step else lowered)
        return values
