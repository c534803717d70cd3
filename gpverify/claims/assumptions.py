"""Which systems a claim speaks of, and what it takes for granted."""

from decimal import Decimal, localcontext
from typing import Literal

from gpverify.arithmetic import ArbBall, Arithmetic, Boxes
from gpverify.bounds import AnyPlantBound, Band, NoiseFree
from gpverify.bounds.contradiction import is_chained
from gpverify.bounds.plant import Deviation, PlantBound, is_rough
from gpverify.claims.outcome import Failure
from gpverify.digits import each, full
from gpverify.errors import ContradictionError, InputError
from gpverify.gp import GP
from gpverify.records import Record
from gpverify.systems import System
from gpverify.systems.system import TARGETS

Rank = Literal["mean", "band", "plant"]
"""The subjects of which each says more about a system than the one before."""
Subject = Rank | Literal["motion", "stochastic model", "planned model"]


class Assumptions(Record, frozen=True):
    """A claim is proved for the mean or a band. `plant` is the bound that puts the plant in it."""

    plant: AnyPlantBound | None = None
    second_plant: AnyPlantBound | None = None  # for a chain whose second claim has another bound

    def in_turn(self) -> tuple["Assumptions", "Assumptions"]:
        """Those of a chain's two claims."""
        return Assumptions(self.plant), Assumptions(self.second_plant or self.plant)

    def subject(self, band: Band | None) -> Subject:
        return "mean" if band is None else "band" if self.plant is None else "plant"

    def deviation(
        self, system: System, band: Band | None, box: Boxes, arithmetic: Arithmetic
    ) -> Deviation | Failure | None:
        """Confirm that the plant lies in the band over a box of states."""
        if self.plant is None:
            return None
        try:
            gp, targets = system.gp, logged_targets(system, self.plant)
        except InputError as error:
            return Failure("bound", f"The plant is not shown to lie in the band: {error}.")
        return self.deviation_over(gp, targets, band, system.model_inputs(box), arithmetic)

    def deviation_over(
        self, gp: GP, targets: str, band: Band | None, inputs: Boxes, arithmetic: Arithmetic
    ) -> Deviation | Failure | None:
        """The same over a box of the model's inputs. Arb gets a second try."""
        if self.plant is None:
            return None
        if band is None:
            return Failure("bound", "A bound on the plant needs a band around the model.")
        attempts: list[Arithmetic] = [arithmetic, ArbBall]
        for attempt in attempts:
            try:
                deviation = self.plant.deviation(gp, targets, inputs, attempt)
                if band.holds(deviation.band, len(gp.outputs)):
                    return deviation
                reason = f"the assumptions only give {deviation.band.formula()}"
            except InputError as error:
                reason = str(error)
            if not is_rough(gp):
                break
        return Failure("bound", f"The plant is not shown to lie in the band: {reason}.")

    def about(self, system: System, band: Band | None) -> str:
        """How a statement opens."""
        closed = ", in closed loop with the stated controller" * bool(system.structure.controller)
        return self._whose(system, band) + closed

    def _whose(self, system: System, band: Band | None) -> str:
        equation = TARGETS[system.targets]
        if system.model is None:
            within = (
                "" if band is None else f", with a disturbance of at most {each(band.disturbance)}"
            )
            return f"For the known dynamics {equation.format('f(x)')}{within}"
        if band is None and system.structure.known is not None:
            return f"For the model's mean with its known formulas, {equation.format('f(x)')}"
        if band is None:
            return f"For the model's mean, {equation.format('mean(x)')}"
        if self.plant is None:
            return (
                f"For every system {equation.format('f(x)')} with f within {band.formula()} "
                f"of the model's mean{exact_rows(system)}"
            )
        return f"For the plant {equation.format('f(x)')}, {self.condition()}"

    def condition(self) -> str:
        """What a claim about the plant rests on."""
        chances = [each.failure_chance for each in (self.plant, self.second_plant) if each]
        if not any(chances):
            return "under the listed assumptions"
        with localcontext(prec=400):
            confidence = 1 - sum(Decimal(full(chance)) for chance in chances)
            return f"under the listed assumptions and with probability at least {confidence}"

    def of_system(self, system: System, band: Band | None) -> list[str]:
        """What a reader must accept of the dynamics, or must not conclude."""
        structure = system.structure
        if system.model is None:
            sentences = ["Nothing about a plant. The claim is about the formulas, as stored."]
        elif band is None:
            sentences = ["Nothing about the plant. The claim is about the model's mean, as stored."]
        elif self.plant is None:
            sentences = [
                "Nothing about the plant. The claim covers it only if it lies in the band."
            ]
        else:
            sentences = self.plant.premises(system.gp)
            if self.second_plant is not None:
                further = self.second_plant.premises(system.gp)
                sentences += [f"Second step: {each}" for each in further]
            if not structure.is_black_box:
                sentences.insert(
                    0,
                    "The plant is exactly the known formulas plus a function of the model's "
                    "features. In the other assumptions, f is that function.",
                )
        return sentences

    def listed(self, system: System, band: Band | None) -> list[str]:
        """The same, and of a controller that is part of the system."""
        sentences = self.of_system(system, band)
        if system.structure.inputs:
            sentences.append(
                "The controller is ideal: it sees the exact state, and acts without error "
                + (
                    "in the same step."
                    if system.is_discrete
                    else "as ideal continuous feedback, with no sampling."
                )
            )
        return sentences


def exact_rows(system: System) -> str:
    """A band widens only the learned states, and a sentence about it must say so."""
    others = [name for axis, name in enumerate(system.states) if axis not in system.uncertain_axes]
    return f" (and equal to it for {', '.join(others)})" if others else ""


def logged_targets(system: System, plant: PlantBound) -> str:
    """The system's targets, unless its formulas hide from the bound that the data are a log."""
    if system.structure.is_black_box:
        return system.targets
    if any(plant.state_error or ()):
        raise InputError(
            "state_error cannot be traced through known formulas or features. For a claim about "
            "the plant from inexact states, fit a plain model of the states and inputs"
        )
    claims_calm = plant.disturbance is not None and not any(plant.disturbance)
    if claims_calm and not isinstance(plant, NoiseFree) and is_chained(*system.logged_steps()):
        raise ContradictionError(
            "the targets are logged states, so their noise is a sensor's error or a disturbance, "
            "but both are stated to be zero"
        )
    return system.targets
