"""A posterior whose mean is held in a span. The rows are scaled to unit noise throughout.

In a finite-dimensional RKHS, a function is a vector f, its norm is |f|, and the rows read A f. The
posterior's precision is I + A'A. Any mean m may be stored, and any row weights a may be guessed.
"""

import numpy as np
import pytest
import sympy as sp

ROWS = sp.Matrix(2, 3, sp.symbols("A:6"))
MEAN, GUESS, TARGETS = (sp.Matrix(sp.symbols(names)) for names in ("m:3", "a:2", "y:2"))
GAP = ROWS.T * GUESS - MEAN  # its norm is the `distance`
RESIDUAL = TARGETS - ROWS * MEAN - GUESS


def test_the_exact_mean_is_the_stored_one_plus_two_terms():
    """(I + A'A) (exact - m) = gap + A'e. In the inverse's norm, that is within |gap| + |e|."""
    precision = sp.eye(3) + ROWS.T * ROWS
    assert (ROWS.T * TARGETS - precision * MEAN - GAP - ROWS.T * RESIDUAL).expand().is_zero_matrix


def test_the_fit_of_the_data_from_below():
    """The left side is at most y' (A A' + I)^-1 y, for any a."""
    dual = 2 * GUESS.dot(TARGETS) - GUESS.dot((ROWS * ROWS.T + sp.eye(2)) * GUESS)
    assert sp.expand(dual - GUESS.dot(2 * RESIDUAL + GUESS) - MEAN.dot(MEAN) + GAP.dot(GAP)) == 0


def test_what_the_features_miss_acts_as_noise():
    """With v^2 <= loss |f beyond|^2 and c = sqrt(loss) + loss, each part keeps 1 / (1 + c)."""
    u, v = sp.symbols("u v")
    c, root = sp.symbols("c root", positive=True)
    surplus = (u + v) ** 2 - u**2 / (1 + c) + v**2 / c
    assert sp.simplify(surplus - (c * u + (1 + c) * v) ** 2 / (c * (1 + c))) == 0
    kept = 1 - root**2 / (root + root**2)
    assert sp.simplify(kept - 1 / (1 + root + root**2)).is_nonnegative


@pytest.mark.parametrize("seed", range(20))
def test_the_bounds_on_the_covariance_and_the_information(seed):
    random = np.random.default_rng(seed)
    within, beyond = (
        random.normal(size=(12, 3)),
        random.normal(0, 10 ** random.uniform(-3, 0), (12, 5)),
    )
    rows, loss = np.hstack([within, beyond]), (beyond**2).sum()
    covariance, own = (np.linalg.inv(np.eye(a.shape[1]) + a.T @ a) for a in (rows, within))
    above, below = np.eye(8), np.zeros((8, 8))
    above[:3, :3] = below[:3, :3] = own
    assert np.linalg.eigvalsh((1 + loss**0.5 + loss) * above - covariance)[0] > -1e-12
    assert np.linalg.eigvalsh(covariance - below)[0] > -1e-12

    def information(part):
        return np.linalg.slogdet(np.eye(len(part)) + part @ part.T)[1]

    assert information(rows) <= information(within) + loss
    assert information(rows) <= information(rows[:5]) + information(rows[5:])


def test_the_features_own_variance_is_no_upper_bound():
    """One row reads f_1 + f_2, and only f_1 is a feature."""
    row = sp.Matrix([[1, 1]])
    assert (sp.eye(2) + row.T * row).inv()[0, 0] > sp.Rational(1, 2)
