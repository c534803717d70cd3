"""Region claims pushed just past a point at which the oracle finds them false."""

import itertools

import numpy as np
from scipy.optimize import minimize

import gpverify as gv
from benchmarks import oracle
from benchmarks.falsehoods import Saved, Trial, past
from benchmarks.falsehoods.grey_boxes import grey_box
from gpverify.testing.stable_systems import random_system

_SECONDS = 0.2


def trials(random, folder, system=None):
    """Certify a random system, then overstate each part of the claim in turn."""
    system = system or random.choice([random_system, random_system, grey_box])(random)
    beta = float(random.choice([0, 0, 0.5, 2])) if system.model else 0.0
    band = gv.bounds.Band(beta) if beta else None
    certificate = gv.certify(
        system, lyapunov="linearisation", error=band, timeout=8 * _SECONDS, progress=False
    ).certificate
    if certificate is None:
        return
    claim, saved = certificate.claim, Saved(certificate, folder)
    yield Trial("check of a fresh certificate", True, saved.verdict())

    def verified(inner, outer, seconds=_SECONDS):
        levels = {"inner": inner, "outer": outer, "timeout": seconds, "progress": False}
        result = gv.verify(system, claim.lyapunov, error=band, **levels)
        if result.verdict == "refuted" and not truth.confirms(result, inner, outer):
            return "wrongly refuted"
        return result.verdict

    def edited(**fields):
        return saved.verdict("claim", **fields)

    truth = Truth(system, claim.lyapunov, beta, random)
    if (limit := truth.violation_near(claim.outer, upward=True)) and limit < truth.domain_level:
        yield Trial("outer level", True, verified(claim.inner, limit * 0.999, 10 * _SECONDS))
        outer = limit * past(random)
        yield Trial("outer level", False, verified(claim.inner, outer))
        box = claim.lyapunov.extent(outer).intervals()
        yield Trial("edited outer level", False, edited(outer=outer, box=box))
    if band and (limit := truth.violation_near(claim.inner, upward=False)):
        yield Trial("inner level", False, verified(limit / past(random), claim.outer))
        yield Trial("edited inner level", False, edited(inner=limit / past(random)))
    outer = truth.domain_level * past(random)
    yield Trial("domain", False, verified(claim.inner, outer))
    if claim.convergence is not None:
        yield Trial("edited decay", False, edited(decay=truth.slowest(claim.outer) * past(random)))
        rate = truth.linear_rate(certificate.equilibrium, claim.convergence.metric) * past(random)
        yield Trial("edited local rate", False, saved.verdict("claim", "convergence", rate=rate))
        beside = truth.box_beside_equilibrium(np.array(claim.equilibrium))
        yield Trial("edited equilibrium", False, edited(equilibrium=beside))


class Truth:
    """Floats find where a claim is tightest. The oracle then gives the value there."""

    def __init__(self, system, lyapunov, beta, random, disturbance=0.0):
        self.system, self.lyapunov, self.beta = system, lyapunov, beta
        self.disturbance = disturbance
        self.exact = oracle.ExactSystem(system)
        self.unwhiten = np.linalg.inv(np.linalg.cholesky(lyapunov.P))
        self.directions = random.normal(size=(300, system.dimension))
        inverse = oracle.mp.matrix(lyapunov.matrix) ** -1
        ends = oracle.precise(system.domain.intervals())
        room = abs(ends - oracle.precise(lyapunov.centre)[:, None]).min(1)
        self.domain_level = float(min(room[j] ** 2 / inverse[j, j] for j in range(len(room))))

    def confirms(self, result, inner, outer):
        """Whether the named condition really fails at the counterexample."""
        point = result.counterexample
        level = oracle.value(self.lyapunov, point)
        if result.condition == "domain":
            return level <= outer and not self.system.domain.contains(point[None])[0]
        change = self.exact.change(self.lyapunov, point, self.beta, self.disturbance)
        if result.condition == "target":
            return level <= inner < level + change
        return inner <= level <= outer and change >= 0

    def on_level(self, directions, level):
        directions = np.atleast_2d(directions)
        units = directions / np.linalg.norm(directions, axis=1, keepdims=True)
        return self.lyapunov.minimum + np.sqrt(level) * units @ self.unwhiten

    def change(self, points):
        std = self.system.std(points)
        signs = np.array(list(itertools.product([-1, 1], repeat=points.shape[1])))[:, None]
        motions = self.system.motion(points) + (self.beta * std + self.disturbance) * signs
        offsets, matrix = points - self.lyapunov.minimum, self.lyapunov.P
        if not self.system.is_discrete:
            return (2 * offsets @ matrix * motions).sum(-1).max(0)
        after = offsets + motions
        return (after @ matrix * after).sum(-1).max(0) - (offsets @ matrix * offsets).sum(-1)

    def worst_direction(self, level):
        start = self.directions[self.change(self.on_level(self.directions, level)).argmax()]
        scale = abs(self.change(self.on_level(self.directions, level))).max()
        return minimize(
            lambda direction: -self.change(self.on_level(direction, level))[0] / scale,
            start,
            method="Nelder-Mead",
            options={"maxfev": 120},
        ).x

    def violation_near(self, level, upward):
        """V at a confirmed violation, as near to the certified level as bisection gets."""
        direction = self.worst_direction(level)
        good, bad, found = level, level * (1.02 if upward else 0.98), None
        trial = bad
        for _ in range(30):
            point = self.on_level(direction, trial)[0]
            if self.exact.change(self.lyapunov, point, self.beta, self.disturbance) >= 0:
                bad, found = trial, float(oracle.value(self.lyapunov, point))
            elif found is None:
                return None
            else:
                good = trial
            trial = (good + bad) / 2
        return found

    def slowest(self, level):
        """-change / V at the worst point just inside a level."""
        point = self.on_level(self.worst_direction(level), level * (1 - 1e-9))[0]
        return float(-self.exact.change(self.lyapunov, point) / oracle.value(self.lyapunov, point))

    def jacobian(self, point):
        return oracle.mp.matrix(self.exact.jacobian(point).tolist())

    def equilibrium(self, start):
        point = oracle.precise(start)
        for _ in range(4):
            step = oracle.mp.lu_solve(self.jacobian(point), self.exact.motion(point).tolist())
            point = point - np.array(list(step))
        return point

    def linear_rate(self, start, metric):
        """No local rate can exceed the linearisation's."""
        jacobian, matrix = self.jacobian(self.equilibrium(start)), oracle.mp.matrix(metric.matrix)
        change = matrix * jacobian + jacobian.T * matrix
        change += jacobian.T * matrix * jacobian * self.system.is_discrete
        whiten = oracle.mp.cholesky(matrix) ** -1
        return float(min(oracle.mp.eigsy(-whiten * change * whiten.T, eigvals_only=True)))

    def box_beside_equilibrium(self, box):
        """The box, with one face moved to the first float past the equilibrium."""
        box[0, 0] = np.nextafter(float(self.equilibrium(box.mean(1))[0]), np.inf)
        return box.tolist()
