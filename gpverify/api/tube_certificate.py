"""A proved reachable tube, as users handle it."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from gpverify.api.certificate import Certificate
from gpverify.arithmetic import Boxes, FloatBall, TaylorModel
from gpverify.arrays import Array, Mask, points_in, whole_number
from gpverify.claims.tube import TubeClaim
from gpverify.lyapunov import Quadratic


class TubeCertificate(Certificate):
    """After k steps from the start, the state is where `sets[k - 1]` is at most 1."""

    @property
    def sets(self) -> tuple[Quadratic, ...]:
        """The ellipsoids, as quadratics."""
        return self._claim.sets

    @property
    def bounds(self) -> Array:
        """Boxes around the start and each step, as (1 + steps, states, low and high)."""
        return np.array([box.intervals() for box in self._claim.roots()])

    def contains(self, step: int, points: ArrayLike) -> Mask:
        """Whether each point is in the tube at this step, or in the start at step 0."""
        rows = points_in(points, self.system.dimension)
        if not (index := whole_number(step, "step", len(self.sets), least=0)):
            return self._claim.roots()[0].contains(rows)
        with FloatBall.active():
            states = TaylorModel.coordinates(Boxes(rows, rows), FloatBall, 2)
            return np.asarray(self.sets[index - 1].value(states).upper() <= 1)

    def numbers(self) -> dict[str, Any]:
        return {"steps": len(self.sets), "last_box": self.bounds[-1].tolist()}

    @property
    def _claim(self) -> TubeClaim:
        assert isinstance(self.claim, TubeClaim)
        return self.claim
