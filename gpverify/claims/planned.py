"""The claim that another claim will hold, once more measurements are made."""

from dataclasses import replace
from typing import Any

from gpverify.arithmetic import Arithmetic
from gpverify.claims.assumptions import Subject
from gpverify.claims.case import BaseClaim, Case
from gpverify.claims.noise_bound import NoiseEvidence
from gpverify.claims.outcome import Failure
from gpverify.claims.region import RegionClaim, RegionEvidence
from gpverify.claims.ultimate_bound import UltimateBoundClaim
from gpverify.claims.workers import Workers
from gpverify.digits import counted, each
from gpverify.gp.model import with_planned
from gpverify.records import Numbers

PlannedCase = Case[Any, None]


class PlannedClaim(BaseClaim, frozen=True, tag="planned"):
    """`then` holds for the model with further rows at `points`, if they leave its mean as it is.

    The points are inputs of the GP. The variance does not depend on what is measured there.
    """

    points: tuple[Numbers, ...]
    noise_std: Numbers
    then: RegionClaim | UltimateBoundClaim

    evidence_kind = RegionEvidence | NoiseEvidence | None

    def __post_init__(self) -> None:
        self._store_sizes("noise_std")

    def afterwards(self, case: PlannedCase) -> PlannedCase:
        planned = with_planned(case.system.gp, self.points, self.noise_std)
        return replace(case, system=case.system.with_model(planned))

    def check(self, case: PlannedCase, arithmetic: Arithmetic, workers: Workers) -> Failure | None:
        return self.then.failure(self.afterwards(case), arithmetic, workers)

    def subject(self, case: PlannedCase) -> Subject:
        return "planned model"

    def statement(self, case: PlannedCase) -> list[str]:
        first, *rest = self.then.statement(self.afterwards(case))
        noise = (
            f"with a noise std of {each(self.noise_std)}"
            if any(self.noise_std)
            else "without noise"
        )
        kept = ", if they leave the mean as it is" * isinstance(self.then, RegionClaim)
        return [
            f"After {counted(len(self.points), 'more measurement')} {noise} at the stored points"
            f"{kept}: {first[0].lower()}{first[1:]}",
            "All that follows is about the model with those rows.",
            *rest,
        ]

    def assumed(self, case: PlannedCase) -> list[str]:
        return [
            "The measurements have not been made, so nothing is claimed for the present model. "
            "The kernels stay as they are. Once the data are in, certify again.",
            *self.then.assumed(self.afterwards(case)),
        ]
