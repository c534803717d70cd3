"""What a claim needs from a Lyapunov function V."""

from typing import Protocol

from gpverify.arithmetic import Boxes, TaylorModel
from gpverify.arrays import Array


class LyapunovFunction(Protocol):
    """A continuously differentiable V >= 0. States, steps and widths are vectors of models."""

    @property
    def dimension(self) -> int: ...

    def value(self, state: TaylorModel) -> TaylorModel:
        """V(x)."""

    def gradient(self, state: TaylorModel) -> TaylorModel:
        """The vector of dV/dx_j."""

    def changes(
        self, state: TaylorModel, step: TaylorModel, width: TaylorModel | None
    ) -> TaylorModel:
        """A vector of cases whose largest is the largest V(x + step + d) - V(x), |d| <= width."""

    def lies_within(self, level: float, box: Boxes) -> bool:
        """Whether the box holds every x with V(x) <= level."""

    def extent(self, level: float) -> Boxes:
        """A box that holds every x with V(x) <= level."""

    def outermost(self, level: float) -> Array:
        """Points with V just below the level that lie near each face of the extent. A hint."""
