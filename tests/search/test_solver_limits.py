import time
from types import SimpleNamespace

import cvxpy
import numpy as np
import pytest

from gpverify.search import solvers
from gpverify.search.solvers import GrowingProgram, solved, solving_until


def least_eigenvalue():
    matrix = cvxpy.Variable((3, 3), PSD=True)
    cost = cvxpy.trace(np.diag([1.0, 2, 3]) @ matrix)
    return cvxpy.Problem(cvxpy.Minimize(cost), [cvxpy.trace(matrix) == 1])


def test_no_program_starts_after_the_deadline_which_ends_with_its_block():
    problem = least_eigenvalue()
    with solving_until(time.monotonic()), solving_until(np.inf):
        assert not solved(problem)
    assert problem.status is None
    assert solved(problem)


def test_the_solver_is_given_the_time_that_is_left(monkeypatch):
    monkeypatch.setattr(solvers, "time", SimpleNamespace(monotonic=lambda: 0.0))
    monkeypatch.setattr(solvers, "_solver", lambda: "CLARABEL")
    problem = least_eigenvalue()
    with solving_until(1e-9):
        assert not solved(problem)
    assert problem.status == cvxpy.USER_LIMIT


def test_rows_that_the_solver_rejects_are_not_left_out():
    program = GrowingProgram(np.array([-1.0]), 30.0)
    assert program.optimum(np.array([[2.0]]), np.ones(1)) == pytest.approx([0.5])
    assert program.optimum(np.array([[2.0], [1e16]]), np.ones(2)) is None
