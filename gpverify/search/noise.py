"""Finding the bounds on a model's own noise, and their evidence."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from flint import arb
from msgspec import structs

from gpverify.arithmetic import FloatBall
from gpverify.arithmetic.matrices import rational
from gpverify.arrays import Array
from gpverify.bounds.lambert import Envelope, precisely
from gpverify.bounds.scalars import above
from gpverify.claims.assumptions import Assumptions
from gpverify.claims.case import Case
from gpverify.claims.checker import Proof, check
from gpverify.claims.noise_bound import NoiseBound, NoiseEvidence, is_exact_row
from gpverify.claims.noisy_motion import NoisyMotionClaim
from gpverify.claims.outcome import Failure
from gpverify.claims.ultimate_bound import UltimateBoundClaim
from gpverify.claims.workers import Workers
from gpverify.digits import rounded_up
from gpverify.kernels import SquaredExponential
from gpverify.runtime import MotionLaw
from gpverify.search.estimates import shells
from gpverify.search.placement import tree_for
from gpverify.systems import System

_ROOM = (1.005, 1.05, 1.3, 2.0)  # how far above the sampled value a proof is tried, in turn
_UNBOUNDED = Failure("noise", "No bound on the model's noise was proved within the limit on boxes.")


def samples_for(bound: NoiseBound, levels: int = 60) -> Array:
    """States from near the centre out to where the prior variance will do."""
    assert bound.root is not None
    top = bound.quadratic(np.diag(bound.root.radii[0]) + bound.quadratic.minimum).min()
    radii = np.r_[np.geomspace(1e-3, 0.1, levels // 3, endpoint=False), np.linspace(0.1, 1, levels)]
    count = bound.quadratic.dimension
    return shells(bound.quadratic, top * radii**2, min(16 * 2**count, 512)).reshape(-1, count)


def _sampled(bound: NoiseBound) -> tuple[Array, Array]:
    """The cost and the quadratic at the samples, and at the centre."""
    points = np.vstack([samples_for(bound), bound.quadratic.minimum])
    variances = bound.gp.std(points) ** 2
    variances[-1] *= not is_exact_row(bound.gp, points[-1])
    costs = (
        variances @ bound.cost.linear + bound.cost.higher(FloatBall.exact(variances.T)).estimate()
    )
    return costs, bound.quadratic(points)


def evidence_for(
    bound: NoiseBound, workers: Workers, deadline: float = math.inf
) -> NoiseEvidence | None:
    if bound.root is None:
        return NoiseEvidence(".")
    holes = (replace(bound, hole=bound.root.scaled(2.0**-power)) for power in range(1, 24))
    settled = next((each for each in holes if each.holds_in_hole()), bound)
    if settled.hole is None and not bound.offset:
        return None
    splits = tree_for(settled, bound.root, workers, 100_000, deadline)
    hole = None if settled.hole is None else settled.hole.intervals()
    return None if splits is None else NoiseEvidence(splits, hole)


def _first_proved(
    claims: Iterator[NoisyMotionClaim | UltimateBoundClaim],
    condition: Callable[[Any], NoiseBound],
    case: Case[None, Any],
    workers: Workers,
) -> Proof | Failure:
    for claim in claims:
        if evidence := evidence_for(condition(claim), workers):
            return check(
                claim,
                Case(case.system, case.assumptions, evidence, case.controller),
                FloatBall,
                workers,
            )
    return _UNBOUNDED


def prove_noisy_motion(system: System, law: MotionLaw, workers: Workers) -> Proof | Failure:
    """With the least offset that can be shown, which is zero if the noise dies out at the goal."""
    claim = NoisyMotionClaim(tuple(law.goals[0].tolist()), law.decay, 0.0)
    bound = claim.condition(system, law, FloatBall)
    costs, values = _sampled(bound)
    need = float((costs - bound.share * values).max())
    offsets = [0.0] if need <= 0 else []
    offsets += [
        room * max(need, 0) + (room - 1) * 1e-2 * costs.max() * (need <= 0) for room in _ROOM
    ]
    prior = bound.quadratic(np.diag(bound.root.radii[0]) + law.goals[0]).max() if bound.root else 0
    claims = (
        structs.replace(claim, offset=rounded_up(each, 4)) for each in [*offsets, 1.01 * prior]
    )
    case = Case(system, Assumptions(), None, law)
    return _first_proved(claims, lambda each: each.condition(system, law, FloatBall), case, workers)


def lambert_claim(system: System, centre: Array) -> UltimateBoundClaim:
    """The tangent to the envelope at its fixed point."""
    envelope = Envelope.of(system.gp)
    with precisely():
        share = max(above(envelope.slope(envelope.fixed_point())), 1e-12)
        if envelope.is_contracting:
            return UltimateBoundClaim(centre, 0.0, min(share, 1.0))
        share = min(share, 1 - 1e-15)
        radius = above((envelope.excess(rational(share)) / (1 - arb(share))).sqrt())
    return UltimateBoundClaim(centre, radius, share)


def prove_posterior_bound(system: System, centre: Array, workers: Workers) -> Proof | Failure:
    """The line above the sampled variances that meets the diagonal first, or else Lambert's."""
    costs, squares = _sampled(UltimateBoundClaim(centre, 0.0, 0.25).condition(system, FloatBall))

    def claims() -> Iterator[UltimateBoundClaim]:
        if not costs[-1] and (steepest := (costs[:-1] / squares[:-1]).max()) < 1:
            for share in (1.05 * steepest, np.sqrt(steepest)):
                if (share := rounded_up(max(share, 1e-3), 3)) < 1:
                    yield UltimateBoundClaim(centre, 0.0, share)
        shares = np.linspace(0.005, 0.995, 199).round(3)
        for room in _ROOM:
            offsets = (room * costs - shares[:, None] * squares).max(1)
            radii = np.sqrt(np.maximum(offsets, 1e-6 * costs.max()) / (1 - shares))
            yield UltimateBoundClaim(
                centre, rounded_up(radii.min(), 4), float(shares[radii.argmin()])
            )

    case = Case(system, Assumptions(), None, None)
    is_gaussian = all(isinstance(each.kernel, SquaredExponential) for each in system.gp.outputs)
    closed = lambert_claim(system, centre) if is_gaussian and not costs[-1] else None
    tighter = (each for each in claims() if closed is None or each.radius < closed.radius)
    found = _first_proved(tighter, lambda each: each.condition(system, FloatBall), case, workers)
    return (
        check(closed, case, FloatBall, workers) if closed and isinstance(found, Failure) else found
    )
