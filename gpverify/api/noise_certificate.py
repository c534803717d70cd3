"""Certificates about a model that its own noise drives."""

from typing import Any

from numpy.typing import ArrayLike

from gpverify.api.certificate import Certificate
from gpverify.arithmetic.matrices import rational
from gpverify.arrays import Array, finite_number, finite_vector, whole_number
from gpverify.claims.drift import Drift
from gpverify.claims.noisy_motion import NoisyMotionClaim
from gpverify.claims.ultimate_bound import UltimateBoundClaim
from gpverify.errors import InputError


class NoiseCertificate(Certificate):
    """Bounds on the distance from `equilibrium`. Each is rounded up."""

    @property
    def equilibrium(self) -> Array:
        return self._drift.centre

    @property
    def radius(self) -> float:
        """Of the root-mean-square distance, in the long run."""
        return self._drift.radius

    @property
    def converges(self) -> bool:
        """Whether trajectories are proved to converge, almost surely and in mean square."""
        return not self._drift.offset

    def mean_square(self, start: ArrayLike, steps: int) -> float:
        """Of the expected squared distance after that many steps."""
        return self._drift.mean_square(*self._run(start, steps))

    def exit_probability(self, start: ArrayLike, distance: float, steps: int) -> float:
        """Of the chance of being that far away at any of that many steps."""
        if not finite_number(distance, "distance") > 0:
            raise InputError("distance must be positive")
        return self._drift.exit_chance(*self._run(start, steps), rational(distance))

    def numbers(self) -> dict[str, Any]:
        centre = self.equilibrium.tolist()
        return {"equilibrium": centre, "radius": self.radius, "converges": self.converges}

    @property
    def _drift(self) -> Drift:
        assert isinstance(self.claim, NoisyMotionClaim | UltimateBoundClaim)
        return self.claim.drift(self.proof)

    def _run(self, start: ArrayLike, steps: int) -> tuple[Array, int]:
        point = finite_vector(start, "the start", self.system.dimension)
        return point, whole_number(steps, "steps", 2**53, least=0)
