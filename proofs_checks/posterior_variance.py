"""The variance needs no verified solve.

F(w) = |k_x - sum_i w_i k_i|^2 + w' noise w = k(x, x) + w' (A w - 2 c), with A = K + noise and
c = k(X, x). Its root, minimised over w, is a seminorm of k_x that is at most the norm (take w = 0).
"""

import sympy as sp


def test_any_weights_overshoot_the_variance_by_their_residual():
    """So F(w) is an upper bound, and as A >= noise, F(w) - r' noise^-1 r is a lower one."""
    prior, a, b, d = sp.symbols("prior a b d")
    matrix = sp.Matrix([[a, b], [b, d]])
    cross, weights = sp.Matrix(sp.symbols("c:2")), sp.Matrix(sp.symbols("w:2"))
    residual = matrix * weights - cross
    bound = prior + weights.dot(residual - cross)
    variance = prior - cross.dot(matrix.inv() * cross)
    assert sp.simplify(bound - variance - residual.dot(matrix.inv() * residual)) == 0


def test_a_tangent_lies_above_the_root():
    root, touch = sp.symbols("root touch", positive=True)
    assert (
        sp.simplify(root**2 / (2 * touch) + touch / 2 - root - (root - touch) ** 2 / (2 * touch))
        == 0
    )
