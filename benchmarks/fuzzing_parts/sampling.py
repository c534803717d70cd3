"""A test of a passed claim by sampling in plain floats. It uses no enclosure and no evidence."""

import itertools

import numpy as np

from gpverify.arrays import Array, Mask
from gpverify.bounds import Band
from gpverify.claims.chain import ChainClaim
from gpverify.claims.checker import Proof
from gpverify.claims.region import RegionClaim
from gpverify.claims.tube import TubeClaim
from gpverify.expressions.algebras import values_at
from gpverify.systems import System

_SAMPLES, _ROUNDING = 2000, 1e-7


def falsehood(proof: Proof) -> str | None:
    """What a sample contradicts, if anything."""
    with np.errstate(all="ignore"):
        if isinstance(claim := proof.claim, TubeClaim):
            return _of_tube(proof.system, claim)
        for region in proof.regions:
            if fault := _of_region(proof.system, region):
                return fault
        if isinstance(claim, ChainClaim):
            target = _within(claim.first, claim.first.inner)
            if not _holds(claim.second, claim.second.outer * (1 + _ROUNDING), target).all():
                return "the first target leaves the second region"
    return None


def _of_region(system: System, claim: RegionClaim) -> str | None:
    points, lyapunov = _within(claim, claim.outer), claim.lyapunov
    if not len(points):
        return None
    if not system.domain.contains(points).all():
        return "the region leaves the domain"
    if (values_at(claim.safe, points) < -_ROUNDING).any():
        return "the region holds an unsafe state"
    values = lyapunov(points)
    is_between = values >= claim.inner
    for motion in _motions(system, claim.band, points):
        if not np.isfinite(motion).all():
            continue
        if system.is_discrete:
            change = lyapunov(points + motion) - values
            if ((values + change)[~is_between] > claim.inner + _ROUNDING * claim.outer).any():
                return "a step leaves the target"
        else:
            change = (lyapunov.slopes(points) * motion).sum(1)
        if ((change + claim.decay * values)[is_between] > _ROUNDING * claim.outer).any():
            return "V does not decrease"
    return None


def _of_tube(system: System, claim: TubeClaim) -> str | None:
    for step, (box, after) in enumerate(zip(claim.roots(), claim.sets, strict=False)):
        points = _drawn(box.low, box.high)
        points = points[claim.sets[step - 1](points) <= 1] if step else points
        for motion in _motions(system, claim.band, points) if len(points) else ():
            if (after(points + motion) > 1 + _ROUNDING).any():
                return f"step {step + 1} misses its set"
    return None


def _motions(system: System, band: Band | None, points: Array) -> list[Array]:
    """At each corner of the band."""
    mean = system.motion(points)
    if band is None:
        return [mean]
    width = system.width(band, system.std(points))
    return [mean + width * signs for signs in itertools.product((-1, 1), repeat=system.dimension)]


def _within(claim: RegionClaim, level: float) -> Array:
    """Half of the points are drawn towards the centre, so that a small set gets some."""
    points, centre = _drawn(claim.root().low, claim.root().high), claim.lyapunov.minimum
    nearer = centre + (points - centre) * np.geomspace(1e-3, 1, _SAMPLES)[:, None]
    points = np.vstack([points, nearer])
    points = points[np.isfinite(points).all(1)]
    return points[_holds(claim, level, points)]


def _holds(claim: RegionClaim, level: float, points: Array) -> Mask:
    root = claim.root()
    inside = root.contains(points) & (claim.lyapunov(points) <= level)
    if claim.cells is None:
        return inside
    counts = np.array(claim.cells.counts)
    cells = ((points - root.low) / (root.high - root.low) * counts).astype(int)
    return inside & claim.cells.inside[tuple(np.clip(cells, 0, counts - 1).T)]


def _drawn(low: Array, high: Array) -> Array:
    shares = np.random.default_rng(0).random((_SAMPLES, low.shape[1]))
    return low * (1 - shares) + high * shares
