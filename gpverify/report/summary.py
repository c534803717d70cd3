"""The plain sentence that opens a report, in the user's names and units."""

from collections.abc import Iterable

import numpy as np

from gpverify.arrays import Array
from gpverify.claims.checker import Proof
from gpverify.claims.held import HeldClaim, timing_of
from gpverify.claims.region import RegionClaim
from gpverify.digits import to_resolution
from gpverify.lyapunov import Quadratic
from gpverify.search.regions import hull_of, volume_of
from gpverify.systems import System


def summary_of(proof: Proof) -> str:
    system, regions, under = proof.system, proof.regions, ""
    if isinstance(proof.claim, HeldClaim):
        regions, under = [proof.claim.region], f", under the stored controller{timing_of(proof)}"
    if not regions:
        labels = list(map(system.structure.label, range(system.dimension)))
        if labels == [f"x{axis + 1}" for axis in range(system.dimension)]:
            return proof.statement()[0]
        states = "state is" if system.dimension == 1 else "states are"
        return f"{proof.statement()[0].removesuffix('.')}; the {states} {_joined(labels)}."
    first, last = regions[0], regions[-1]
    if last.convergence is None:
        fate = f"ends for good in the target ({_shape(system, last, last.inner)})"
    else:
        fate = (
            f"converges to the equilibrium near {named(system, last.equilibrium_box().centres[0])}"
        )
    return (
        f"{proof.assumptions.about(system, first.band)}{under}, every run that starts in the "
        f"region ({_shape(system, first, first.outer)}) stays in it and {fate}."
    )


def named(system: System, point: Array) -> str:
    """A state, to the precision that its domain calls for."""
    values = to_resolution(point, 1e-4 * system.domain.radii[0])
    return _joined(
        f"{name} = {value:.12g} {unit}".rstrip()
        for name, value, unit in zip(system.states, values, system.structure.units, strict=False)
    )


def _shape(system: System, claim: RegionClaim, level: float) -> str:
    hull = hull_of(claim, level)
    steps = 0.01 * hull.radii[0] + 1e-12 * system.domain.radii[0]
    ends = (to_resolution(each[0], steps) for each in (hull.low, hull.high))
    spans = _joined(
        f"{name} from {low:.12g} to {high:.12g} {unit}".rstrip()
        for name, low, high, unit in zip(system.states, *ends, system.structure.units, strict=False)
    )
    if system.dimension == 1:
        return f"roughly {spans}"
    shape = "a curved set"
    if isinstance(claim.lyapunov, Quadratic):
        shape = "an ellipse" if system.dimension == 2 else "an ellipsoid"
    share = min(100 * volume_of(claim, level) / ((2 * hull.radii).prod() or np.inf), 100)
    return f"{shape} that fills about {float(f'{share:.2g}'):g}% of the box with roughly {spans}"


def _joined(parts: Iterable[str]) -> str:
    *others, last = parts
    return f"{', '.join(others)} and {last}" if others else last
