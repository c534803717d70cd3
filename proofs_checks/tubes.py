"""Reachable tubes, and the two probability statements of the extensions.

A tube follows by induction: if each set is mapped into the next, step k lies in the k-th set.
"""

import sympy as sp
from scipy.stats import beta, binom


def test_a_corner_of_the_band_is_its_worst_point():
    """Along any segment, a quadratic lies below its chord by t (1 - t) d' P d."""
    a, b, c, t = sp.symbols("a b c t")
    matrix, first, second = (
        sp.Matrix([[a, b], [b, c]]),
        *(sp.Matrix(sp.symbols(n)) for n in ("u:2", "v:2")),
    )

    def value(point):
        return point.dot(matrix * point)

    chord = t * value(first) + (1 - t) * value(second)
    gap = chord - value(t * first + (1 - t) * second)
    assert sp.expand(gap - t * (1 - t) * value(first - second)) == 0


def test_boxes_would_blow_up_on_a_stable_rotation():
    """A box's half-widths grow by |A|, where an ellipsoid's shrink with A."""
    turn = sp.Rational(9, 10) * sp.Matrix([[3, -4], [4, 3]]) / 5
    assert max(map(abs, turn.eigenvals())) < 1 < max(turn.applyfunc(abs).eigenvals())


def test_an_order_statistic_bounds_the_risk():
    """The chance of exceeding a cost with k of n above it is at most Beta(k + 1, n - k)."""
    for runs, above, risk in [(2000, 70, 0.05), (135, 0, 0.05), (50, 9, 0.3)]:
        assert abs(beta.sf(risk, above + 1, runs - above) - binom.cdf(above, runs, risk)) < 1e-12


def test_a_beta_coefficient_contracts_in_mean_square():
    """With the mean m and the concentration c, E (2 b - 1)^2 = 1 - 4 m (1 - m) c / (c + 1)."""
    mean, concentration = sp.symbols("m c", positive=True)
    square = (2 * mean - 1) ** 2 + 4 * mean * (1 - mean) / (concentration + 1)
    loss = 4 * mean * (1 - mean) * concentration / (concentration + 1)
    assert sp.simplify(square - 1 + loss) == 0
