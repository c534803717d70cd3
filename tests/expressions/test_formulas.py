import numpy as np
import pytest
import sympy as sp

import gpverify as gv
from benchmarks.oracle import mp, precise
from gpverify.arithmetic import ArbBall, Boxes, FloatBall
from gpverify.notation.formulas import read_formula
from gpverify.systems import SystemEnclosure

x, y = sp.symbols("x y")
EXPRESSIONS = [
    sp.sin(x + sp.pi / 3) * sp.cos(2 * y) - sp.E,
    sp.exp(-x * y) / (3 + x**2) - x**5,
    sp.log(4 + x) * sp.sqrt(5 + y) + (3 + x) ** sp.Rational(-3, 2) + (4 + x) ** y,
    sp.tan(x / 2) + sp.tanh(30 * y) - sp.atan(100 * x),
    sp.Abs(x - y) + sp.Max(x, y, 0.2) * sp.Min(x * y, -0.1),
    -((-x - 0.25) ** 3) / 7 + sp.Integer(2),
]


@pytest.mark.parametrize("arithmetic", [FloatBall, ArbBall])
@pytest.mark.parametrize("size", [0.6, 0.02, 1e-6])
@pytest.mark.parametrize("expression", EXPRESSIONS, ids=str)
def test_models_and_slopes_enclose_sympys_values(expression, size, arithmetic):
    system = gv.System(
        known=[expression, x], states=[x, y], targets="derivative", domain=[(-2, 2)] * 2
    )
    rational = sp.nsimplify(expression, rational=True)

    def exact(*point):
        return mp.mpf(
            str(
                rational.subs(dict(zip((x, y), map(sp.Float, map(str, point)), strict=True))).evalf(
                    50
                )
            )
        )

    random = np.random.default_rng(0)
    centres = np.vstack([random.uniform(-1, 1, (8, 2)), [[0, 0], [0.2, 0.2]]])
    boxes, t = Boxes(centres - size, centres + size), np.clip(random.uniform(-2, 2, (2, 6)), -1, 1)
    with arithmetic.active():
        dynamics = SystemEnclosure(system, None, arithmetic, system.domain)
        model, slopes = (
            dynamics.motion(dynamics.states(boxes))[0][0],
            dynamics.jacobian(boxes)[:, 0],
        )
        values = model.coefficients.transpose() @ arithmetic.exact(t).monomials(model.basis)
        changes = (slopes * boxes.radii) @ t
    for box, (centre, radii) in enumerate(
        zip(precise(boxes.centres), precise(boxes.radii), strict=True)
    ):
        for index, step in enumerate(precise(t.T)):
            truth = exact(*(centre + radii * step))
            assert values.lower()[box, index] <= truth <= values.upper()[box, index]
            assert (
                changes.lower()[box, index] <= truth - exact(*centre) <= changes.upper()[box, index]
            )
    if size < 1e-3:
        assert np.max((values.upper() - values.lower())[:8]) < 1e-11
    assert system.motion(centres)[:, 0] == pytest.approx(
        [float(exact(*c)) for c in precise(centres)]
    )


@pytest.mark.parametrize("expression", EXPRESSIONS, ids=str)
def test_a_printed_formula_reads_back_as_the_same_function(expression):
    text = read_formula(expression, ["x", "y"]).text(["x", "y"])
    for other in (sp.sympify(text), sp.sympify(read_formula(text, ["x", "y"]).text(["x", "y"]))):
        assert abs((other - expression).subs({x: 0.37, y: -0.81}).evalf()) < 1e-14


@pytest.mark.parametrize(
    "known",
    [
        "-x + 0 * sqrt(x)",
        "-x + 0 * log(x + 0.5)",
        "-x * (x - 0.7) / (x - 0.7)",
        "-x + 0 * sin(1 / (x - 0.7))",
        "-x + 0 * min(tan(2 * x), 1)",
    ],
)
def test_nothing_is_proved_where_a_formula_is_undefined(known):
    system = gv.System(known=[known], states=["x"], targets="derivative", domain=[(-1, 1)])
    assert (
        gv.verify(system, gv.lyapunov.Quadratic(1), inner=0.01, outer=1, timeout=0.5).verdict
        == "unknown"
    )


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("__import__('os').getcwd()", "cannot use"),
        ("x.real", "cannot use"),
        ("z + 1", "only names here"),
        ("sin(x, y)", "2 arguments"),
        ("x +", "cannot read"),
        ("1e999", "infinite"),
        ("(" * 150 + "x" + " + 1) * x" * 150, "limited|cannot read"),
        ("x + " * 9000 + "x", "limited"),
        (sp.floor(x), "cannot use floor"),
        (sp.I * x, "ImaginaryUnit"),
        (lambda x: x, "SymPy expression"),
    ],
)
def test_what_is_no_formula_is_refused(source, cause):
    with pytest.raises(gv.errors.InputError, match=cause):
        read_formula(source, ["x", "y"])


def test_a_flow_must_exist_in_the_target_too():
    system = gv.System(known=["-1 / x1"], targets="derivative", domain=[(-1, 1)])
    assert (
        gv.verify(system, gv.lyapunov.Quadratic(1), inner=0.1, outer=1, timeout=0.5).verdict
        == "unknown"
    )


def test_look_alike_letters_are_not_confused():
    micro, mu = "\N{MICRO SIGN}", "\N{GREEK SMALL LETTER MU}"
    assert read_formula(f"2 * {micro}", ["x", micro]).variables == {1}
    with pytest.raises(ValueError, match="same letter"):
        read_formula(f"2 * {micro}", [mu, micro])
