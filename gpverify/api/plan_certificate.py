"""Certificates about measurements that are still to be made."""

from typing import Any

import numpy as np

from gpverify.api.certificate import Certificate
from gpverify.arrays import Array
from gpverify.claims.covering import CoveringClaim
from gpverify.claims.planned import PlannedClaim


class PlanCertificate(Certificate):
    """Measuring at `points` is enough for what the statement says."""

    @property
    def points(self) -> Array:
        """Inputs of the model, one in each row. One that repeats is measured that often."""
        assert isinstance(self.claim, PlannedClaim | CoveringClaim)
        return np.reshape(self.claim.points, (-1, self.system.gp.input_count))

    @property
    def count(self) -> int:
        return len(self.points)

    def numbers(self) -> dict[str, Any]:
        return {"count": self.count, "points": self.points.tolist()}
