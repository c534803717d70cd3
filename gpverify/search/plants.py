"""From what the user says about the error to the band that is then proved."""

from collections.abc import Callable
from dataclasses import dataclass

from msgspec.structs import replace

from gpverify.arithmetic import Boxes
from gpverify.arrays import Array, one_each
from gpverify.bounds import AnyPlantBound, Band
from gpverify.bounds.norm_bound import NormBound
from gpverify.bounds.plant import PlantBound
from gpverify.claims.assumptions import Assumptions, logged_targets
from gpverify.digits import rounded_up
from gpverify.errors import InputError
from gpverify.gp import GP
from gpverify.systems import System

_HEADROOM = 1.0005  # so that the band still holds the plant under another machine's rounding


@dataclass(frozen=True)
class Uncertainty:
    band: Band | None
    assumptions: Assumptions

    @classmethod
    def of(cls, system: System, error: Band | AnyPlantBound | None) -> "Uncertainty":
        if error is None:
            return cls(None, Assumptions())
        if isinstance(error, Band):
            system.band_sizes(error)
            return cls(error, Assumptions())
        if not isinstance(error, AnyPlantBound):
            raise InputError(f"error must come from gpverify.bounds, but is {error!r}")
        return cls(band_of(system, error), Assumptions(error))


def band_of(system: System, plant: PlantBound, gp: GP | None = None) -> Band:
    """`gp` stands in for the system's model."""
    inputs, targets = system.model_inputs(system.domain), logged_targets(system, plant)
    return band_over(gp or system.gp, plant, inputs, targets)


def band_over(gp: GP, plant: PlantBound, inputs: Boxes, targets: str = "derivative") -> Band:
    band = plant.band(gp, targets, inputs)
    beta, offset = (
        [rounded_up(_HEADROOM * v, 4) for v in part] for part in (band.beta, band.disturbance)
    )
    return Band(beta, offset)


def largest_norm(
    system: System, plant: NormBound, bears: Callable[[Band], bool], steps: int = 12
) -> Array | None:
    """The largest multiple of the assumed norms whose band passes a test, by bisection.

    None if even the assumed norms fail. An assumed norm of zero stays zero.
    """
    norms = one_each(plant.norm, "norm", len(system.gp.outputs), "output")

    def passes(factor: float) -> bool:
        larger = replace(plant, norm=tuple((factor * norms).tolist()))
        return bears(band_of(system, larger))

    if not passes(1):
        return None
    low, high = 1.0, 2.0
    while high < 1e9 and passes(high):
        low, high = high, 2 * high
    for _ in range(steps):
        middle = (low + high) / 2
        low, high = (middle, high) if passes(middle) else (low, middle)
    return low * norms
