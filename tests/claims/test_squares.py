"""Sums of squares: what solvers get wrong, and certificates that were tampered with."""

import cvxpy
import numpy as np
import pytest
import sympy
from flint import fmpq, fmpq_mpoly_ctx

import gpverify as gv
from gpverify.claims.squares import Gram, is_nonnegative
from gpverify.claims.surrogate import Surrogate
from gpverify.search import solvers
from gpverify.search.gram_programs import sums_of_squares
from tests.helpers import learned, setting, times

X, Y = fmpq_mpoly_ctx.get(("z", 2), "lex").gens()
(Z,) = fmpq_mpoly_ctx.get(("z", 1), "lex").gens()


def cubic(targets="derivative", known="-x1 + x1^3"):
    return gv.System(known=[known], targets=targets, domain=[(-2, 2)])


@pytest.fixture(scope="module")
def regional():
    return gv.certify(learned(lambda x: -x + x**3), lyapunov="sos").certificate


@pytest.fixture(scope="module")
def everywhere():
    known = ["-x1 + x2 - x1^3", "-x1 - x2^3"]
    system = gv.System(known=known, targets="derivative", domain=[(-1, 1)] * 2)
    return gv.certify(system, lyapunov="sos").certificate


def test_a_polynomial_that_is_barely_negative_is_no_sum_of_squares():
    assert sums_of_squares((Z**2 - 1) ** 2 + fmpq(1, 10**4))
    assert sums_of_squares((Z**2 - 1) ** 2 - fmpq(1, 10**9)) is None


@pytest.mark.parametrize("lift", [0, fmpq(1, 1000)])
def test_the_motzkin_polynomial_is_no_sum_of_squares(lift):
    assert sums_of_squares(X**4 * Y**2 + X**2 * Y**4 - 3 * X**2 * Y**2 + 1 + lift) is None


def test_a_gram_matrix_must_be_definite_and_give_the_polynomial():
    def gram(corner):
        return Gram(((0,), (1,)), (("1",), ("1", corner)))

    tiny = fmpq(1, 10**40)
    assert is_nonnegative((1 + Z) ** 2 + tiny * Z**2, [], [gram(str(1 + tiny))])
    assert not is_nonnegative((1 + Z) ** 2 - tiny * Z**2, [], [gram(str(1 - tiny))])
    assert not is_nonnegative((1 + Z) ** 2 - tiny, [], [gram(str(1 + tiny))])


@pytest.mark.parametrize("scale", [1e-8, 1, 1e8])
def test_a_barely_unstable_map_is_never_proved(scale):
    known = ["1.001 * x1 + x2", "0.5 * x2"]
    system = gv.System(known=known, targets="next", domain=[(-9, 9)] * 2)
    lyapunov = gv.lyapunov.Quadratic(scale * np.array([[1, 2], [2, 9]]))
    assert gv.verify(system, lyapunov, inner=1e-3 * scale, outer=scale).verdict == "refuted"
    assert gv.certify(system, lyapunov="sos").verdict != "proved"


@pytest.mark.parametrize("lyapunov", ["x1^2 + x2^2", gv.lyapunov.Quadratic(np.eye(2))])
def test_a_level_that_other_tools_overstate(lyapunov):
    x1, x2 = sympy.symbols("x1 x2")
    bump = ((x1 + 2 * x2) ** 2 + (3 * x1 + 4 * x2) ** 2) * (
        (2 * x2 - x1) ** 2 + (4 * x2 - 3 * x1) ** 2
    )
    known = [(bump - 1) * bump.diff(x) for x in (x1, x2)]
    system = gv.System(known=known, targets="derivative", domain=[(-1, 1)] * 2)
    assert gv.verify(system, lyapunov, inner=0.01, outer=0.049).verdict == "proved"
    for outer in (0.0501, 0.07):
        assert gv.verify(system, lyapunov, inner=0.01, outer=outer).verdict == "refuted"


@pytest.mark.parametrize("lyapunov", ["x1^2", gv.lyapunov.Quadratic([[1]])])
def test_a_true_decrease_with_a_tiny_margin_is_not_refuted(lyapunov):
    system = cubic("next", "0.5 * x1 + 0.05")
    assert gv.verify(system, lyapunov, inner=0.1001**2, outer=1).verdict == "proved"


@pytest.mark.parametrize(
    "system", [cubic(), cubic("next", "0.5 * x1 + 0.5 * x1^3"), learned(lambda x: -x + x**3)]
)
def test_squares_prove_nearly_all_of_a_known_basin(system, tmp_path):
    certificate = gv.certify(system, lyapunov="sos").certificate
    assert certificate.region.contains([[-0.85], [0.85]]).all()
    assert not certificate.region.contains([[-1.001], [1.001]]).any()
    certificate.save(tmp_path / "sos.cert")
    assert "Sums of squares" in str(gv.check(tmp_path / "sos.cert", exact=True).certificate)


def test_squares_carry_a_band():
    system = learned(lambda x: -x + x**3)
    certificate = gv.certify(system, lyapunov="sos", error=gv.bounds.Band(3, 0.05)).certificate
    # With a push of 0.05, the equilibria move to 0.0501 and 0.974.
    assert certificate.target.contains([[0.0501]])[0]
    assert certificate.region.contains([[0.7], [0.975]]).tolist() == [True, False]


@pytest.mark.parametrize(
    "change",
    [
        setting("claim", "outer", times(1.3)),
        setting("claim", "inner", times(0.01)),
        setting("evidence", "squares", "surrogate", "slack", times(0.5)),
        setting("evidence", "squares", "grams", 0, 0, "rows", 0, 0, "1"),
        setting("evidence", "squares", "grams", []),
    ],
)
def test_edited_squares_fail(regional, edited, change):
    assert gv.check(edited(regional, change)).verdict != "proved"


def test_exact_formulas_may_not_claim_a_share_of_a_negative_function():
    with pytest.raises(gv.errors.InputError, match="no share"):
        Surrogate(None, 1 / 64, 5)


def test_a_global_claim_holds_beyond_the_domain(everywhere, edited, tmp_path):
    assert "from anywhere" in everywhere.headline
    assert everywhere.region.contains([[1e3, -1e3]])[0]
    assert gv.check(edited(everywhere, lambda _: None)).verdict == "proved"
    assert (
        gv.check(edited(everywhere, setting("claim", "lyapunov", "centre", 0, 1e-9))).verdict
        != "proved"
    )
    everywhere.report(tmp_path / "global.html")
    assert "from anywhere" in (tmp_path / "global.html").read_text()


def test_a_far_second_equilibrium_rules_out_a_global_claim():
    result = gv.certify(cubic(known="-x1 + 1e-12 * x1^3"), lyapunov="sos")
    assert not result.certificate.region.contains([[1e6]])[0]


def test_an_installed_mosek_without_a_licence_is_passed_over(monkeypatch):
    solve, tried = cvxpy.Problem.solve, []

    def unlicensed(problem, solver, **options):
        tried.append(solver)
        if solver == "MOSEK":
            raise RuntimeError("no licence")
        return solve(problem, solver=solver, **options)

    monkeypatch.setattr(cvxpy, "installed_solvers", lambda: ["MOSEK", "CLARABEL"])
    monkeypatch.setattr(cvxpy.Problem, "solve", unlicensed)
    solvers._solver.cache_clear()
    assert sums_of_squares(Z**2 + 1)
    assert tried == ["MOSEK", "CLARABEL"]
