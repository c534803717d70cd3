"""Why the checked conditions give a region of attraction.

The ring inner <= V <= outer is compact, and the worst change of V is continuous and negative on
it, so it is below some -e < 0. A trajectory therefore cannot rise through any level of the ring,
and leaves it downward in finite time. In continuous time it cannot come back. In discrete time
it could jump back, which the third condition rules out.

For convergence, the target T and the equilibrium x* lie in one box. On the segment from x* to x
the mean-value theorem gives motion(x) = A (x - x*) for some A in the box's Jacobian. A trajectory
stays in T, so the matrix inequality holds along all of it.
"""

import sympy as sp

p, q, r = sp.symbols("p q r")
P = sp.Matrix([[p, q], [q, r]])
x, step, push = (sp.Matrix(sp.symbols(f"{name}:2")) for name in "xsd")


def value(point):
    return point.dot(P * point)


def test_the_change_of_a_quadratic_under_a_disturbed_step():
    gradient = 2 * P * x
    expanded = step.dot(gradient + P * step) + push.dot(gradient + 2 * P * step) + value(push)
    assert sp.expand(value(x + step + push) - value(x) - expanded) == 0


def test_the_change_near_the_equilibrium_is_a_quadratic_form():
    jacobian = sp.Matrix(2, 2, sp.symbols("a:4"))
    form = 2 * P * jacobian + jacobian.T * P * jacobian
    assert sp.expand(value(x + jacobian * x) - value(x) - x.dot(form * x)) == 0


def test_an_ellipsoid_reaches_as_far_as_the_inverse_says():
    """Cauchy-Schwarz: (P^-1)_00 V(x) - x_0^2 is a square over det P."""
    assert (
        sp.simplify(P.inv()[0, 0] * value(x) - x[0] ** 2 - (q * x[0] + r * x[1]) ** 2 / P.det())
        == 0
    )


def test_a_parabola_is_bounded_with_any_positive_hint():
    t, slope, curvature = sp.symbols("t l q")
    hint = sp.Symbol("d", positive=True)
    slack = (curvature + hint) * t**2 + slope**2 / (4 * hint) - (slope * t + curvature * t**2)
    assert sp.simplify(slack - (2 * hint * t - slope) ** 2 / (4 * hint)) == 0


def test_decrease_alone_is_not_enough_in_discrete_time():
    """V = x^2 falls on 1/4 <= V <= 1 under this continuous map, yet 0 is thrown out to 4."""
    state = sp.Symbol("x", real=True)
    successor = sp.Max(0, 4 - 8 * abs(state))
    assert sp.solveset(4 - 8 * state > 0, state, sp.Interval(sp.Rational(1, 2), 1)) == sp.EmptySet
    assert successor.subs(state, 0) ** 2 > 1
