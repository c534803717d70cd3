"""Linear programs by HiGHS, and semidefinite ones through CVXPY. An answer is only a proposal."""

import contextlib
import math
import time
import warnings
from collections.abc import Iterator
from contextvars import ContextVar
from functools import cache
from typing import Any

import highspy
import numpy as np

from gpverify.arrays import Array

_DEADLINE = ContextVar("deadline", default=math.inf)
_PRIMAL_SIMPLEX_AS_GIVEN = {"presolve": "off", "simplex_strategy": 4, "simplex_scale_strategy": 0}


class GrowingProgram:
    """Minimises cost' x over |x_i| <= reach. After more rows, it goes on from its last answer.

    The rows are dense and far outnumber the unknowns. So HiGHS gets the dual program, whose basis
    is small: each row is a column there, and x is the multipliers.
    """

    def __init__(self, cost: Array, reach: float) -> None:
        self._solver, count = highspy.Highs(), len(cost)
        self._solver.silent()
        for option in _PRIMAL_SIMPLEX_AS_GIVEN.items():
            self._solver.setOptionValue(*option)
        self._solver.addRows(count, -cost, -cost, 0, np.zeros(count), [], [])
        self._adds(np.vstack([np.eye(count), -np.eye(count)]), np.full(2 * count, reach))

    def optimum(self, matrix: Array, limits: Array) -> Array | None:
        """Under matrix x <= limits, whose first rows are those of the last call."""
        known = self._solver.getNumCol() - 2 * matrix.shape[1]
        if not self._adds(matrix[known:], limits[known:]):
            return None  # it would solve without them
        self._solver.run()
        is_solved = self._solver.getModelStatus() == highspy.HighsModelStatus.kOptimal
        return np.array(self._solver.getSolution().row_dual) if is_solved else None

    def _adds(self, matrix: Array, limits: Array) -> bool:
        rows, count = matrix.shape
        entries = np.arange(rows) * count, np.tile(np.arange(count), rows), matrix.ravel()
        bounds = np.zeros(rows), np.full(rows, np.inf)
        status = self._solver.addCols(rows, limits, *bounds, rows * count, *entries)
        return bool(status != highspy.HighsStatus.kError)


@contextlib.contextmanager
def solving_until(deadline: float) -> Iterator[None]:
    """Within it, `solved` gives up at the first iteration after this `time.monotonic()`."""
    token = _DEADLINE.set(min(deadline, _DEADLINE.get()))
    try:
        yield
    finally:
        _DEADLINE.reset(token)


def solved(problem: Any) -> bool:
    """Solve with MOSEK where it is licensed, and otherwise with Clarabel."""
    import cvxpy  # slow to import

    if (seconds := _DEADLINE.get() - time.monotonic()) <= 0:
        return False
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)  # about inaccuracy, which the checker judges
        try:
            problem.solve(solver=_solver(), **_time_limit(seconds))
        except cvxpy.SolverError:
            return False
    return problem.status in (cvxpy.OPTIMAL, cvxpy.OPTIMAL_INACCURATE)


def _time_limit(seconds: float) -> dict[str, Any]:
    if _solver() == "CLARABEL":
        return {"time_limit": seconds}
    return {"mosek_params": {"MSK_DPAR_OPTIMIZER_MAX_TIME": seconds}} if seconds < math.inf else {}


@cache
def _solver() -> str:
    import cvxpy

    if "MOSEK" in cvxpy.installed_solvers():
        with contextlib.suppress(Exception):  # it has its own errors for a missing licence
            cvxpy.Problem(cvxpy.Minimize(cvxpy.Variable(nonneg=True))).solve(solver="MOSEK")
            return "MOSEK"
    return "CLARABEL"
