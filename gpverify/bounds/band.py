"""A band around the mean whose width the user chooses."""

from typing import TYPE_CHECKING

import msgspec
from numpy.typing import ArrayLike

from gpverify.arrays import Array, finite_vector, one_each
from gpverify.errors import InputError
from gpverify.gp import GP
from gpverify.records import Record


class Band(Record, frozen=True, tag="band", tag_field="kind"):
    """Every system with |f_j(x) - mean_j(x)| <= beta_j std_j(x) + disturbance_j, for all x and j.

    Each is one number for all outputs, or a list with one for each. A band claims no probability.
    """

    beta: tuple[float, ...]
    disturbance: tuple[float, ...] = (0.0,)

    if TYPE_CHECKING:

        def __init__(self, beta: ArrayLike, disturbance: ArrayLike = 0.0) -> None: ...

    def __post_init__(self) -> None:
        for name in ("beta", "disturbance"):
            values = finite_vector(getattr(self, name), name)
            if (values < 0).any():
                raise InputError(f"{name} must not be negative, but it is {values.tolist()}")
            msgspec.structs.force_setattr(self, name, tuple(values.tolist()))

    def per_output(self, gp: GP) -> tuple[Array, Array]:
        """beta and the disturbance, each with one entry for each output."""
        count = len(gp.outputs)
        return (
            one_each(self.beta, "beta", count, "output"),
            one_each(self.disturbance, "disturbance", count, "output"),
        )

    def width(self, gp: GP, points: ArrayLike) -> Array:
        """The half-width in plain floats, as (points, outputs)."""
        beta, disturbance = self.per_output(gp)
        return beta * gp.std(points) + disturbance
