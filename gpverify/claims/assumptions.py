"""Which systems a claim speaks of, and what it takes for granted."""

from typing import Literal

from gpverify.bounds import Band
from gpverify.digits import full, listed
from gpverify.records import Record
from gpverify.systems import System
from gpverify.systems.system import TARGETS

Subject = Literal["mean", "band"]


class Assumptions(Record, frozen=True):
    error: Band | None = None

    @property
    def subject(self) -> Subject:
        return "mean" if self.error is None else "band"

    def about(self, system: System) -> str:
        """The subject, as a noun phrase."""
        equation = TARGETS[system.targets]
        if self.error is None:
            return f"the model's mean, {equation.format('mean(x)')}"
        beta, disturbance = self.error.per_output(system.gp)
        width = f"{_factor(beta.tolist())} sigma(x)"
        if disturbance.any():
            width += f" + {_factor(disturbance.tolist())}"
        return f"every system {equation.format('f(x)')} with f within {width} of the model's mean"

    def listed(self, system: System) -> list[str]:
        """What a reader must accept, or must not conclude."""
        if self.error is None:
            return ["Nothing about the plant. The claim is about the model's mean, as stored."]
        return [
            "Nothing about the plant. No probability is claimed that the plant lies in the band."
        ]


def _factor(values: list[float]) -> str:
    return full(values[0]) if len(set(values)) == 1 else f"({listed(values)})"
