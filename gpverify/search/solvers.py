"""Semidefinite programs, through CVXPY. A solver's answer is only ever a proposal."""

import contextlib
import warnings
from functools import cache
from typing import Any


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
