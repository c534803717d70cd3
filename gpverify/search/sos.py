"""Regions whose decrease is shown by sums of squares, and global claims for polynomial dynamics."""

import bisect
import math
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.optimize import linprog

from gpverify.arithmetic import FloatBall, Monomials
from gpverify.arrays import Array, Indices, Mask
from gpverify.claims.assumptions import Assumptions
from gpverify.claims.case import Case
from gpverify.claims.checker import Proof, check
from gpverify.claims.everywhere import GlobalClaim, GlobalEvidence
from gpverify.claims.outcome import Failure
from gpverify.claims.squares import change_along, exactly, known_motion
from gpverify.claims.surrogate import Squares, Surrogate
from gpverify.claims.workers import Workers
from gpverify.digits import rounded_down, rounded_up
from gpverify.errors import InputError
from gpverify.lyapunov import Polynomial
from gpverify.search.alternation import alternated, change_matrix, with_coefficients
from gpverify.search.branching import Resources
from gpverify.search.estimates import Estimator
from gpverify.search.finding import Finding
from gpverify.search.gram_programs import Square, between, sums_of_squares, times
from gpverify.search.landscape import Landscape
from gpverify.search.levels import Gap
from gpverify.search.proving import prove
from gpverify.search.solvers import solved, solving_until
from gpverify.search.task import Task

_LARGEST_GRAM = 45  # beyond it, one program takes seconds
_CLOSE_FIT = 0.02  # of the linear rate times the distance to the equilibrium


def prove_by_squares(landscape: Landscape, resources: Resources, deadline: float) -> Finding:
    """The alternation ends at `deadline`, which leaves time for the proof."""
    task, system = landscape.task, landscape.task.system
    reach = abs(landscape.points[landscape.in_basin] - landscape.home.minimum).max(0)
    frame = _frame(2, landscape.home.minimum, 2.0 ** np.round(np.log2(reach)))
    exact = None if task.band else _exact_motion(task, frame)
    fitted = None if exact else _fitted_motion(landscape, frame)
    motion = exact or [exactly(each) for each in fitted or ()]
    degree = max(int(each.total_degree()) for each in motion)

    def gram_size(own: int) -> int:
        top = max(own * degree if system.is_discrete else own + degree - 1, own + 4)
        return math.comb(system.dimension + (top + 1) // 2, system.dimension)

    own = max((each for each in (4, 6, 8) if gram_size(each) <= _LARGEST_GRAM), default=2)
    resting = [each - each(*[0] * system.dimension) for each in motion]
    with solving_until(deadline):
        lyapunov = alternated(
            landscape, _frame(own, frame.minimum, frame.scales), resting, deadline
        )
    if lyapunov is None or (judged := landscape.judged(lyapunov)) is None:
        return Finding(
            Failure("decrease", "The alternation found no V. Raise the timeout, or try another V.")
        )
    candidate, inside = judged
    slack, share = _remainder(landscape, lyapunov, fitted, inside) if fitted else (0.0, 0.0)

    def by_squares(gap: Gap) -> tuple[Gap, Squares] | None:
        surrogate = Surrogate(
            fitted, rounded_up(slack + 1e-4 * landscape.rate * gap.inner, 3), share
        )

        def attempt(inner: float, outer: float) -> tuple[Gap, Squares] | None:
            obligations = surrogate.obligations(system, lyapunov, inner, outer, 0.0)
            grams = [found for each in obligations if (found := sums_of_squares(*each))]
            return (
                (Gap(inner, outer), Squares(surrogate, tuple(grams)))
                if len(grams) == len(obligations)
                else None
            )

        inners = [
            rounded_up(gap.inner * 2**step)
            for step in range(40)
            if gap.inner * 2**step < gap.outer / 2
        ]
        first = bisect.bisect_left(
            inners, True, key=lambda inner: bool(attempt(inner, 0.6 * gap.outer))
        )
        outers = [rounded_down(gap.outer * (1 - 0.005 * step**2)) for step in range(9)]
        tries = (attempt(inner, outer) for outer in outers for inner in inners[first : first + 2])
        return next(filter(None, tries), None)

    return prove(
        task,
        replace(candidate, gap=Gap(candidate.gap.inner, min(candidate.gap.outer, 1.05))),
        resources,
        by_squares,
    )


def prove_globally(task: Task, workers: Workers) -> Proof | None:
    """For polynomial formulas that vanish exactly at the equilibrium, if a V of low degree does."""
    system = task.system
    centre = np.round(task.equilibrium.centres[0] * 2**20) / 2**20 + 0.0
    for degree in (2, 4):
        frame = _frame(degree, centre, np.ones(system.dimension))
        motion = None if task.band or task.constraints.safe else _exact_motion(task, frame)
        if not motion or any(each(*[0] * system.dimension) != 0 for each in motion):
            return None
        if (found := _global_function(frame, motion, system.is_discrete)) is None:
            continue
        values, bases = found
        for bits in (4, 10, 24):  # coarse rounding restores the cancellations that must be exact
            lyapunov = with_coefficients(
                frame, np.round(values / abs(values).max() * 2**bits) / 2**bits
            )
            change = change_along(lyapunov, motion, system.is_discrete)
            grams = [
                sums_of_squares(p, (), basis)
                for p, basis in zip((exactly(lyapunov), -change), bases, strict=True)
            ]
            if grams[0] and grams[1]:
                evidence = GlobalEvidence(grams[0][0], grams[1][0])
                outcome = check(
                    GlobalClaim(lyapunov),
                    Case(system, Assumptions(), evidence, None),
                    FloatBall,
                    workers,
                )
                if isinstance(outcome, Proof):
                    return outcome
    return None


def _global_function(
    frame: Polynomial, motion: list[Any], is_discrete: bool
) -> tuple[Array, list[Indices]] | None:
    """V's coefficients, and the monomials of its squares and its change's.

    A monomial whose square cannot appear would make a Gram matrix singular, so it is dropped.
    """
    import cvxpy  # slow to import

    count, one = frame.dimension, {(0,) * frame.dimension: 1.0}
    changes, space = change_matrix(frame, motion, is_discrete)
    bases = [between(count, 1, degree // 2) for degree in (frame.degree, space.degree)]
    while all(0 < len(basis) <= _LARGEST_GRAM for basis in bases):
        unknown, squares = cvxpy.Variable(changes.shape[1]), list(map(Square, bases))
        conditions = [
            squares[0].times(one, space)
            == times(one, frame.basis.exponents[count + 1 :], space) @ unknown,
            squares[1].times(one, space) == -changes @ unknown,
            cvxpy.trace(squares[0].matrix) == 1,
        ]
        if not solved(cvxpy.Problem(cvxpy.Minimize(0), conditions)):
            return None
        used = [np.diag(square.matrix.value) > 1e-6 for square in squares]
        if all(map(np.all, used)):
            return np.array(unknown.value), bases
        bases = [basis[kept] for basis, kept in zip(bases, used, strict=True)]
    return None


def _frame(degree: int, centre: Array, scales: Array) -> Polynomial:
    return Polynomial(degree, np.zeros(len(Monomials.up_to(len(centre), degree))), centre, scales)


def _exact_motion(task: Task, frame: Polynomial) -> list[Any] | None:
    try:
        return known_motion(task.system, frame)
    except InputError:
        return None


def _fitted_motion(landscape: Landscape, frame: Polynomial) -> tuple[Polynomial, ...]:
    """The lowest odd degree that fits closely over the basin. Errors count by relative size."""
    points, motions = landscape.points[landscape.in_basin], landscape.motions[landscape.in_basin]
    scaled = (points - frame.minimum) / frame.scales
    weights = 1 / (np.linalg.norm(scaled, axis=1, keepdims=True) + 1e-2)
    highest = 3 if landscape.task.system.is_discrete or frame.dimension > 2 else 7
    for degree in range(1, highest + 1, 2):
        rows = Monomials.up_to(frame.dimension, degree).evaluate(scaled.T).T
        fit = np.linalg.lstsq(rows * weights, motions * weights)[0]
        if (abs(rows @ fit - motions) / frame.scales * weights).max() < _CLOSE_FIT * landscape.rate:
            break
    return tuple(Polynomial(degree, column, frame.centre, frame.scales) for column in fit.T)


def _remainder(
    landscape: Landscape, lyapunov: Polynomial, fitted: tuple[Polynomial, ...], inside: Mask
) -> tuple[float, float]:
    """A slack and a share of V that cover, with room, what the surrogate misses at the samples."""
    points, values = landscape.points[inside], lyapunov(landscape.points[inside])
    stand_in = np.column_stack([each(points) for each in fitted])
    own = Estimator(landscape.task.system, lyapunov).change_for(points, stand_in, None)
    missed = abs(landscape.changes(lyapunov)[inside] - own)
    unit = float(missed.max()) + 1e-300
    worst = np.argsort(-missed / (values + 0.01))[:3000]
    rows = -np.column_stack([np.ones(len(worst)), values[worst]])
    slack, share = unit * np.asarray(linprog([1, 0.03], rows, -missed[worst] / unit).x)
    share = max(share, float(((missed - slack) / (values + 1e-300)).max()))
    return 1.3 * slack + 1e-5 * landscape.rate, rounded_up(1.3 * share + 2e-3 * landscape.rate, 3)
