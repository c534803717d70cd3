"""What a claim needs from a Lyapunov function V."""

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from numpy.typing import ArrayLike

from gpverify.arithmetic import Boxes, TaylorModel
from gpverify.arrays import Array, finite_vector
from gpverify.records import Numbers, Record


class LyapunovFunction(Record, frozen=True, tag_field="kind"):
    """A continuously differentiable V, with a `centre` at or near its minimum.

    States, steps and widths are vectors of Taylor models.
    """

    if TYPE_CHECKING:

        @property
        def centre(self) -> Numbers: ...  # a field of each subclass

    @cached_property
    def minimum(self) -> Array:
        """The centre as an array."""
        return finite_vector(self.centre, "centre")

    @property
    def dimension(self) -> int:
        return len(self.centre)

    def __call__(self, points: ArrayLike) -> Array:
        """V in plain floats."""
        raise NotImplementedError

    def slopes(self, points: Array) -> Array:
        """The gradient in plain floats, as (points, states)."""
        raise NotImplementedError

    def formula(self, states: Sequence[str]) -> str:
        """V in words."""
        raise NotImplementedError

    def value(self, state: TaylorModel) -> TaylorModel:
        """V(x)."""
        raise NotImplementedError

    def gradient(self, state: TaylorModel) -> TaylorModel:
        """The vector of dV/dx_j."""
        raise NotImplementedError

    def changes(
        self, state: TaylorModel, step: TaylorModel, width: TaylorModel | None
    ) -> TaylorModel:
        """A vector of cases whose largest bounds V(x + step + d) - V(x), for all |d| <= width.

        By the mean-value theorem, d adds at most |grad V|' width, with the gradient taken nearby.
        """
        successor = state + step
        change = self.value(successor) - self.value(state)
        if width is not None:
            change = change + self.gradient(successor.widened(width.upper())).above_absolute().dot(
                width
            )
        return change[None]

    def lies_within(self, level: float, box: Boxes) -> bool:
        """Whether a formula shows that the box holds every x with V(x) <= level."""
        return False
