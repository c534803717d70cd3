"""Linear programs by HiGHS, and semidefinite ones through CVXPY. An answer is only a proposal."""

import contextlib
import warnings
from functools import cache
from typing import Any

import highspy
import numpy as np

from gpverify.arrays import Array


class GrowingProgram:
    """Minimises cost' x over |x_i| <= reach. After more rows, it goes on from its last answer."""

    def __init__(self, cost: Array, reach: float) -> None:
        self._solver, count = highspy.Highs(), len(cost)
        self._solver.silent()
        self._solver.setOptionValue("presolve", "off")  # the rows are dense
        self._solver.addVars(count, np.full(count, -reach), np.full(count, reach))
        self._solver.changeColsCost(count, np.arange(count), cost)

    def optimum(self, matrix: Array, limits: Array) -> Array | None:
        """Under matrix x <= limits, whose first rows are those of the last call."""
        known = self._solver.getNumRow()
        rows, count = matrix[known:].shape
        entries = np.arange(rows) * count, np.tile(np.arange(count), rows), matrix[known:].ravel()
        self._solver.addRows(rows, np.full(rows, -np.inf), limits[known:], rows * count, *entries)
        self._solver.run()
        is_solved = self._solver.getModelStatus() == highspy.HighsModelStatus.kOptimal
        return np.array(self._solver.getSolution().col_value) if is_solved else None


def solved(problem: Any) -> bool:
    """Solve with MOSEK where it is licensed, and otherwise with Clarabel."""
    import cvxpy  # slow to import

    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)  # about inaccuracy, which the checker judges
        try:
            problem.solve(solver=_solver())
        except cvxpy.SolverError:
            return False
    return problem.status in (cvxpy.OPTIMAL, cvxpy.OPTIMAL_INACCURATE)


@cache
def _solver() -> str:
    import cvxpy

    if "MOSEK" in cvxpy.installed_solvers():
        with contextlib.suppress(Exception):  # it has its own errors for a missing licence
            cvxpy.Problem(cvxpy.Minimize(cvxpy.Variable(nonneg=True))).solve(solver="MOSEK")
            return "MOSEK"
    return "CLARABEL"
