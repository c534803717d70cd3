"""Proofs about small symmetric matrices."""

import itertools

import numpy as np
from flint import fmpq, fmpq_mat

from gpverify.arithmetic.ball import Ball
from gpverify.arrays import Array


def rational(value: float) -> fmpq:
    """The exact value of a float."""
    return fmpq(*float(value).as_integer_ratio())


def rational_matrix(matrix: Array) -> fmpq_mat:
    return fmpq_mat([[rational(entry) for entry in row] for row in matrix])


def is_positive_definite(matrix: Array | fmpq_mat) -> bool:
    """Decide exactly, for a symmetric G: all coefficients of det(t I + G) must be positive."""
    exact = matrix if isinstance(matrix, fmpq_mat) else rational_matrix(matrix)
    return all(each > 0 for each in (-exact).charpoly().coeffs())


def negative_eigenvalues(matrix: Array) -> int:
    """Count them exactly, by Descartes' rule of signs, for a symmetric float matrix."""
    signs = [each > 0 for each in rational_matrix(-matrix).charpoly().coeffs() if each != 0]
    return sum(first != second for first, second in itertools.pairwise(signs))


def all_positive_definite(matrices: Ball) -> bool:
    """Whether x'Mx > 0 is proved for every x != 0 and every M in the ball.

    For any T, it is enough that T'(M + M')T is strictly diagonally dominant with a positive
    diagonal. T comes from a Cholesky factor in plain floats.
    """
    symmetric = matrices + matrices.transpose()
    try:
        whitening = np.linalg.inv(np.linalg.cholesky(symmetric.estimate()))
    except np.linalg.LinAlgError:
        return False
    deviation = whitening @ symmetric @ whitening.T - np.eye(len(whitening))
    return bool((matrices.exact(deviation.magnitude()).sum(1).upper() < 1).all())
