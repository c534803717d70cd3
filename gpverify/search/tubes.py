"""Ellipsoids that hold each step's image, fitted to samples and grown until they are proved."""

import time

import numpy as np

from gpverify.arithmetic import Boxes, FloatBall
from gpverify.arithmetic.boxes import corner_signs
from gpverify.arrays import Array
from gpverify.bounds import Band
from gpverify.claims.case import Case
from gpverify.claims.checker import check
from gpverify.claims.outcome import Failure
from gpverify.claims.tube import Lands, TubeClaim, TubeEvidence
from gpverify.digits import counted
from gpverify.lyapunov import Quadratic
from gpverify.search.branching import Resources
from gpverify.search.estimates import shells
from gpverify.search.finding import Finding
from gpverify.search.placement import tree_for
from gpverify.search.plants import Uncertainty
from gpverify.systems import System, SystemEnclosure

_GROWTHS = (1.01, 1.04, 1.15, 1.5, 4.0)  # of the level that holds all samples
_LEAST_RADIUS = 1e-6  # of the domain's
_LEAST_ASPECT = 0.02  # a thinner ellipsoid needs too many boxes
_BOXES_FOR_EACH_STATE = 30_000


def prove_tube(
    system: System, start: Boxes, steps: int, uncertainty: Uncertainty, resources: Resources
) -> Finding:
    band, sets, trees = uncertainty.band, list[Quadratic](), list[str]()
    dynamics = SystemEnclosure(system, band, FloatBall, system.domain)
    most_boxes = _BOXES_FOR_EACH_STATE * system.dimension
    for step in range(steps):
        before = sets[-1] if sets else None
        root = start if before is None else before.extent(1.0)
        images = _images(system, band, _samples(start, before))
        if np.isnan(images).any():
            return _stopped("tube", "a formula has no value", step)
        if not system.domain.contains(images).all():
            return _stopped("domain", "it leaves the domain", step)
        fitted = _around(images, system.domain.radii[0])
        for growth in _GROWTHS:
            after = Quadratic(fitted.P / growth, fitted.minimum)
            if not system.domain.encloses(after.extent(1.0))[0]:
                return _stopped("domain", "its ellipsoid leaves the domain", step)
            condition = Lands(dynamics, before, after)
            if tree := tree_for(condition, root, resources.workers, most_boxes, resources.deadline):
                break
            if time.monotonic() > resources.deadline:
                return _stopped("tube", "the time limit was reached", step)
        else:
            return _stopped("tube", "no ellipsoid was proved", step)
        sets.append(after)
        trees.append(tree)
        resources.progress((step + 1) / steps, sum(map(len, trees)))
    claim = TubeClaim(band, start.intervals(), tuple(sets))
    case = Case(system, uncertainty.assumptions, TubeEvidence(tuple(trees)), None)
    return Finding(check(claim, case, FloatBall, resources.workers), boxes=sum(map(len, trees)))


def _stopped(condition: str, cause: str, steps: int) -> Finding:
    advice = f"Ask for {counted(steps, 'step')}, or take" if steps else "Take"
    reason = (
        f"The tube ends at step {steps + 1}, where {cause}. {advice} a smaller start or a "
        "narrower band."
    )
    return Finding(Failure(condition, reason))


def _samples(start: Boxes, before: Quadratic | None) -> Array:
    count = start.dimension
    if before is not None:
        return shells(before, np.array([1, 0.5, 0.1]), 24 * count**2).reshape(-1, count)
    offsets = np.random.default_rng(0).uniform(-1.5, 1.5, (100 * count, count)).clip(-1, 1)
    return np.asarray(start.centres + start.radii * np.vstack([offsets, corner_signs(count)]))


def _images(system: System, band: Band | None, points: Array) -> Array:
    images = points + system.motion(points)
    if band is None:
        return images
    pushes = corner_signs(system.dimension)[:, None] * system.width(band, system.std(points))
    return np.asarray((images + pushes).reshape(-1, system.dimension))


def _around(points: Array, scales: Array) -> Quadratic:
    """Nearly the least ellipsoid, by Titterington's reweighting of the points."""
    scaled, count = (points - points.mean(0)) / scales, points.shape[1]
    weights = np.full(len(points), 1 / len(points))
    for _ in range(60):
        centre = weights @ scaled
        spread = (scaled - centre).T * weights @ (scaled - centre)
        spread += (_LEAST_RADIUS**2 + _LEAST_ASPECT**2 * np.trace(spread)) / count * np.eye(count)
        inverse = np.linalg.inv(spread)
        distances = ((scaled - centre) @ inverse * (scaled - centre)).sum(1)
        weights *= 1 + distances
        weights /= weights.sum()
    matrix = (inverse + inverse.T) / (2 * max(distances.max(), 1) * np.outer(scales, scales))
    return Quadratic(matrix, points.mean(0) + centre * scales)
