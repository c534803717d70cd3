"""What a region claim says, in sentences. They must claim no more than its check shows."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from gpverify.arithmetic import FloatBall
from gpverify.claims.assumptions import Assumptions, exact_rows
from gpverify.claims.surrogate import Squares
from gpverify.digits import full, listed, rounded_down, rounded_up, to_resolution, vector
from gpverify.lyapunov import Quadratic
from gpverify.systems import System

if TYPE_CHECKING:
    from gpverify.claims.region import RegionClaim


def sentences_of(
    claim: RegionClaim, system: System, assumptions: Assumptions, squares: Squares | None
) -> list[str]:
    """What is proved, one sentence each. The first says it all in brief."""
    target = f"V <= {full(claim.inner)}"
    labels = [system.structure.label(axis) for axis in range(system.dimension)]
    where = "and the region lies in the domain"
    if not claim.is_confined:
        where = "and the region and the target are taken within stored boxes in the domain"
    sentences = [
        f"{assumptions.about(system, claim.band)}, every trajectory that starts in "
        f"{name_of(claim)} stays in it and {fate_of(claim)}.",
        f"V(x) = {claim.lyapunov.formula(labels)}, {where}.",
    ]
    if claim.safe:
        conditions = " and ".join(f"{formula.text(system.states)} > 0" for formula in claim.safe)
        sentences.append(f"Throughout the region, {conditions}.")
    if equations := system.structure.equations():
        sentences.append(f"The dynamics are: {'; '.join(equations)}.")
    if assumptions.plant is not None and claim.band is not None:
        sentences.append(
            f"Under the same conditions, the plant is within {claim.band.formula()} of the "
            f"model's mean{exact_rows(system)} in the region. Every system in that band enters "
            f"{target} from the region, with no assumption."
        )
    if squares is not None:
        sentences.append("Sums of squares, in exact rationals, show that V decreases.")
        if squares.surrogate.motion is not None:
            sentences.append(
                "They are for a polynomial that stands in for the dynamics, whose remainder "
                "is bounded over boxes."
            )
    if claim.decay:
        sentences.append(f"Until {target}, V {_falls(claim.decay, system)}.")
    if claim.convergence is not None:
        metric = claim.convergence.metric
        is_own = isinstance(claim.lyapunov, Quadratic) and metric.matrix == claim.lyapunov.matrix
        sentences.append(
            f"From {target} on, (x - x*)' {'P' if is_own else metric.rows()} (x - x*) "
            f"{_falls(claim.convergence.rate, system)}, where x* is the exact equilibrium."
        )
    elif claim.equilibrium is not None:
        sentences.append(f"The mean has an equilibrium {_equilibrium_in_words(claim)}.")
    return sentences


def name_of(claim: RegionClaim) -> str:
    """The sublevel set may have other parts, of which nothing is claimed."""
    level = f"V <= {full(claim.outer)}"
    if claim.is_confined:
        return f"the region {level}"
    centre = vector(claim.lyapunov.minimum)
    return f"the region, which is the stored part of {level} around {centre},"


def fate_of(claim: RegionClaim) -> str:
    if claim.convergence is None:
        return f"enters the target V <= {full(claim.inner)} for good"
    return f"converges to the equilibrium {_equilibrium_in_words(claim)}"


def _equilibrium_in_words(claim: RegionClaim) -> str:
    box = claim.equilibrium_box()
    shown = to_resolution(box.centres[0], np.maximum(box.radii, 1e-7 * claim.root().radii)[0])
    distance = (FloatBall.exact(box.centres) - shown).widened(box.radii).magnitude().max()
    return f"at ({listed(shown)}), to within {rounded_up(distance, 1):g}"


def _falls(rate: float, system: System) -> str:
    if system.is_discrete:
        return f"loses at least the share {rounded_down(rate, 3)} of its value at each step"
    return f"falls at least as fast as exp(-{rounded_down(rate, 3)} t)"
