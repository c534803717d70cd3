"""Which systems a claim speaks of, and what it takes for granted."""

from decimal import Decimal, localcontext
from typing import Literal

from gpverify.arithmetic import ArbBall, Arithmetic, Boxes
from gpverify.bounds import AnyPlantBound, Band
from gpverify.bounds.plant import Deviation, is_rough
from gpverify.claims.outcome import Failure
from gpverify.digits import full
from gpverify.errors import InputError
from gpverify.records import Record
from gpverify.systems import System
from gpverify.systems.system import TARGETS

Subject = Literal["mean", "band", "plant"]


class Assumptions(Record, frozen=True):
    """A claim is proved for the mean or a band. `plant` is the bound that puts the plant in it."""

    plant: AnyPlantBound | None = None

    def subject(self, band: Band | None) -> Subject:
        return "mean" if band is None else "band" if self.plant is None else "plant"

    def deviation(
        self, system: System, band: Band | None, box: Boxes, arithmetic: Arithmetic
    ) -> Deviation | Failure | None:
        """Confirm that the plant lies in the band over the box. Arb gets a second try."""
        if self.plant is None:
            return None
        if band is None or not self.plant.covers(box):
            return Failure("bound", "The bound on the plant does not cover the region.")
        attempts: list[Arithmetic] = [arithmetic, ArbBall]
        for attempt in attempts:
            try:
                deviation = self.plant.deviation(system.gp, system.targets, attempt)
                if band.holds(deviation.band, system.gp):
                    return deviation
                reason = f"the assumptions only give {deviation.band.formula()}"
            except InputError as error:
                reason = str(error)
            if not is_rough(system.gp):
                break
        return Failure("bound", f"The plant is not shown to lie in the band: {reason}.")

    def about(self, system: System, band: Band | None) -> str:
        """How a statement opens."""
        equation = TARGETS[system.targets]
        if band is None:
            return f"For the model's mean, {equation.format('mean(x)')}"
        if self.plant is None:
            return (
                f"For every system {equation.format('f(x)')} with f within {band.formula()} "
                "of the model's mean"
            )
        opening = f"For the plant {equation.format('f(x)')}, under the listed assumptions"
        if not (chance := self.plant.failure_chance):
            return opening
        with localcontext(prec=400):
            return f"{opening} and with probability at least {1 - Decimal(full(chance))}"

    def listed(self, system: System, band: Band | None) -> list[str]:
        """What a reader must accept, or must not conclude."""
        if band is None:
            return ["Nothing about the plant. The claim is about the model's mean, as stored."]
        if self.plant is None:
            return ["Nothing about the plant. No probability is claimed that it lies in the band."]
        return self.plant.premises(system.gp)
