"""The bounds on the information gain, and on the variance near data."""

import sympy as sp


def test_the_log_determinant_is_concave_so_its_tangent_lies_above():
    """Along A + t B its second derivative is -tr (A^-1 B)^2, here with A scaled to the identity."""
    t, a, b, c = sp.symbols("t a b c", real=True)
    direction = sp.Matrix([[a, b], [b, c]])
    value = sp.log((sp.eye(2) + t * direction).det())
    assert sp.simplify(value.diff(t).subs(t, 0) - direction.trace()) == 0
    assert sp.expand(value.diff(t, 2).subs(t, 0) + a**2 + 2 * b**2 + c**2) == 0


def test_the_determinant_is_the_product_of_conditional_variances():
    a, b, c, weight = sp.symbols("a b c w", positive=True)
    predicted = c - 2 * weight * b + weight**2 * a
    assert (
        sp.simplify(predicted - sp.Matrix([[a, b], [b, c]]).det() / a - a * (weight - b / a) ** 2)
        == 0
    )


def test_the_best_multiple_of_an_average_gives_the_bound_near_data():
    """The average has a variance of at most s + lambda / m, and a covariance of at least k(r)."""
    signal, covariance, noise, multiple = sp.symbols("s k v t", positive=True)
    error = signal - 2 * multiple * covariance + multiple**2 * (signal + noise)
    (best,) = sp.solve(error.diff(multiple), multiple)
    assert sp.simplify(error.subs(multiple, best) - signal + covariance**2 / (signal + noise)) == 0


def test_a_function_is_bounded_by_its_average_and_its_variation():
    """u(x) is its average plus the integral of u' against a weight in [-1, 1]. Axis by axis, this
    bounds a draw's largest slope by averages of Gaussian derivatives."""
    x, t = sp.symbols("x t")
    u = sp.Poly(sp.symbols("c:5"), t).as_expr()
    weighted = sp.integrate(t * u.diff(t), (t, 0, x)) + sp.integrate((t - 1) * u.diff(t), (t, x, 1))
    assert sp.expand(u.subs(t, x) - sp.integrate(u, (t, 0, 1)) - weighted) == 0
