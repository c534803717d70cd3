"""Random spirals with a bounded basin, and the means to overstate claims about them."""

import numpy as np
from scipy.optimize import brentq, minimize_scalar

import gpverify as gv
from benchmarks import oracle
from gpverify.arithmetic import FloatBall
from gpverify.claims.assumptions import Assumptions
from gpverify.claims.case import Case
from gpverify.claims.checker import Proof, check
from gpverify.claims.cover import SHARE, Cover
from gpverify.claims.workers import started

DOMAIN = [(-2.0, 2.0)] * 2
_RADII, _ANGLES = np.linspace(0.3, 1.9, 33), np.linspace(0, 2 * np.pi, 90, endpoint=False)
_ROUNDS, _MOST_BOXES = 14, 4000


def past(random):
    return 1 + 10 ** random.uniform(-13, -3)


def spiral(random, targets):
    """The terms of each state's motion, by exponent. It turns outward near the unit circle."""
    pace = 1.0 if targets == "derivative" else 0.125
    turn, wide, tall = (pace * random.uniform([-0.5, 0.7, 0.7], [0.5, 1.3, 1.3])).tolist()
    return [
        {(1, 0): -pace, (0, 1): turn, (3, 0): wide, (1, 2): tall},
        {(0, 1): -pace, (1, 0): -turn, (2, 1): wide, (0, 3): tall},
    ]


def formula(terms):
    return " + ".join(f"({factor!r}) * x1^{i} * x2^{j}" for (i, j), factor in terms.items())


def polynomial(terms):
    degree = max(map(sum, terms))
    coefficients = [terms.get(each, 0.0) for each in oracle.exponents(2, degree)]
    return gv.lyapunov.Polynomial(degree, coefficients, (0, 0), (1, 1))


def bowl(random, degree=4):
    """A convex polynomial, so that each of its sublevel sets has one part."""
    terms = {(2, 0): 1.0, (1, 1): random.uniform(-0.3, 0.3), (0, 2): random.uniform(0.8, 1.3)}
    if degree == 4:
        terms |= {(4, 0): random.uniform(0.1, 0.5), (0, 4): random.uniform(0.1, 0.5)}
    return polynomial(terms)


def change(lyapunov, points, motions, is_discrete):
    if is_discrete:
        return lyapunov(points + motions) - lyapunov(points)
    return (lyapunov.slopes(points) * motions).sum(1)


def lowest_level(lyapunov, excess, exact_excess):
    """V at a point where the oracle finds a positive excess, about as low as V is at any such.

    V must grow along rays from the origin. Floats find the point, from `excess` of many points.
    """

    def crossing(angle):
        ray = np.array([[np.cos(angle), np.sin(angle)]])
        first = (excess(_RADII[:, None] * ray) > 0).argmax()
        if first == 0:
            return _RADII[-1] * ray
        ends = _RADII[first - 1 : first + 1]
        return ray * brentq(lambda radius: excess(radius * ray)[0], *ends, xtol=1e-15)

    rays = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)])
    grid = (np.linspace(_RADII[0], _RADII[-1], 200)[:, None, None] * rays).reshape(-1, 2)
    start = _ANGLES[np.where(excess(grid) > 0, lyapunov(grid), np.inf).argmin() % len(rays)]
    angle = minimize_scalar(
        lambda angle: lyapunov(crossing(angle))[0],
        bounds=(start - 0.3, start + 0.3),
        options={"xatol": 1e-7, "maxiter": 20},
    ).x
    for point in crossing(angle) * (1 + np.geomspace(1e-14, 1e-8, 4))[:, None]:
        if exact_excess(point) > 0:
            return float(oracle.value(lyapunov, point))
    return None


def first_violation(system, lyapunov, disturbance=0.0):
    """The level at which V stops falling."""
    corners = disturbance * np.array([[1, 1], [1, -1], [-1, 1], [-1, -1]])
    exact = oracle.ExactSystem(system)

    def worst(points):
        motions = (system.motion(points) + corners[:, None]).reshape(-1, 2)
        changes = change(lyapunov, np.tile(points, (4, 1)), motions, system.is_discrete)
        return changes.reshape(4, -1).max(0)

    return lowest_level(lyapunov, worst, lambda at: exact.change(lyapunov, at, 0, disturbance))


def tree(condition, root):
    """Fresh evidence. A search would discard a tree that is unfinished; here the checker judges."""
    cover = Cover(condition, root)
    with FloatBall.active(), started(1) as workers:
        for _ in range(_ROUNDS):
            if not cover.is_complete and cover.bounded < _MOST_BOXES:
                cover.refine(workers, SHARE, 64)
    return cover.tree.text()


def verdict(system, claim, *evidence):
    """Proved, if the checker accepts any of the evidence."""
    with FloatBall.active(), started(1) as workers:
        outcomes = [
            check(claim, Case(system, Assumptions(), e, None), FloatBall, workers) for e in evidence
        ]
    if any(isinstance(each, Proof) for each in outcomes):
        return "proved"
    return "refuted" if any(each.verdict == "refuted" for each in outcomes) else "unknown"
