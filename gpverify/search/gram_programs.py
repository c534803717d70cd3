"""Sums of squares as semidefinite programs, and the rounding of their answers to exact ones."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from flint import fmpq
from scipy import sparse

from gpverify.arithmetic import Monomials
from gpverify.arrays import Array, Indices
from gpverify.claims.squares import LARGEST_GRAM, Gram, is_nonnegative
from gpverify.search.solvers import solved

Terms = dict[tuple[int, ...], float]


def terms_of(polynomial: Any) -> Terms:
    """A FLINT polynomial in floats."""
    return {tuple(map(int, exponent)): float(value) for exponent, value in polynomial.terms()}


def coefficients(terms: Terms, space: Monomials) -> Array:
    values = np.zeros(len(space))
    values[[space.position[exponent] for exponent in terms]] = list(terms.values())
    return values


def times(terms: Terms, exponents: Indices, space: Monomials) -> Any:
    """The matrix from the coefficients of these monomials to those of the product with `terms`."""
    distinct, which = np.unique(exponents, axis=0, return_inverse=True)
    rows = [space.find(distinct + exponent)[which.ravel()] for exponent in terms]
    columns = np.tile(np.arange(len(exponents)), len(terms))
    entries = np.repeat(list(terms.values()), len(exponents))
    return sparse.csr_array(
        (entries, (np.concatenate(rows), columns)), (len(space), len(exponents))
    )


def between(variables: int, lowest: int, highest: int) -> Indices:
    basis = Monomials.up_to(variables, highest)
    return basis.exponents[basis.degrees >= lowest]


class Square:
    """An unknown sum of squares of the given monomials."""

    def __init__(self, monomials: Indices) -> None:
        import cvxpy  # slow to import

        self.monomials, self.matrix = monomials, cvxpy.Variable((len(monomials),) * 2, PSD=True)
        self.pairs = (monomials[:, None] + monomials).reshape(-1, monomials.shape[1])

    def times(self, terms: Terms, space: Monomials, margin: Any = 0) -> Any:
        """The coefficients of its product with `terms`, with `margin` added to its diagonal."""
        flat = self.matrix.flatten(order="C") + margin * np.eye(len(self.monomials)).ravel()
        return times(terms, self.pairs, space) @ flat

    def terms(self) -> Terms:
        total: Terms = {}
        for exponent, value in zip(
            map(tuple, self.pairs.tolist()), np.ravel(self.matrix.value), strict=True
        ):
            total[exponent] = total.get(exponent, 0.0) + value
        return total


def sums_of_squares(
    polynomial: Any, constraints: Sequence[Any] = (), monomials: Indices | None = None
) -> tuple[Gram, ...] | None:
    """Gram matrices that the checker accepts for polynomial = s_0 + sum_i s_i constraints_i.

    The program makes their least eigenvalue as large as it can. Its answer is rounded, and s_0 is
    then projected onto the exact identity. `monomials` are those of s_0.
    """
    import cvxpy

    count = polynomial.context().nvars()
    degrees = [int(each.total_degree()) for each in constraints]
    half = (max([int(polynomial.total_degree()), *(degree + 4 for degree in degrees)]) + 1) // 2
    bases = [between(count, 0, half) if monomials is None else monomials]
    # Only the first constraint bounds the set, so only its multiplier may reach the top degree.
    bases += [
        between(count, 0, max((2 * half - degree) // 2 - (i > 0), 0))
        for i, degree in enumerate(degrees)
    ]
    if len(bases[0]) > LARGEST_GRAM:
        return None
    space, scale = (
        Monomials.up_to(count, 2 * half),
        2.0 ** np.ceil(np.log2(max(map(abs, terms_of(polynomial).values()), default=1))),
    )
    squares, margin = list(map(Square, bases)), cvxpy.Variable()
    factors = [{(0,) * count: 1.0}, *map(terms_of, constraints)]
    total = sum(
        square.times(factor, space, margin) for square, factor in zip(squares, factors, strict=True)
    )
    identity = total == coefficients(terms_of(polynomial), space) / scale
    if (
        not solved(cvxpy.Problem(cvxpy.Maximize(margin), [identity, margin <= 1]))
        or not margin.value > 0
    ):
        return None
    matrices = [
        _rounded(s.matrix.value + margin.value * np.eye(len(s.monomials)), scale) for s in squares
    ]
    grams = [_gram(basis, matrix) for basis, matrix in zip(bases, matrices, strict=True)]
    ring = polynomial.context()
    rest = polynomial - sum(
        g.polynomial(ring) * c for g, c in zip(grams, [1, *constraints], strict=True)
    )
    pairs = list(map(tuple, squares[0].pairs.tolist()))
    shares = Counter(pairs)
    mended = [
        entry + rest[pair] / shares[pair] for entry, pair in zip(matrices[0], pairs, strict=True)
    ]
    grams[0] = _gram(bases[0], mended)
    return tuple(grams) if is_nonnegative(polynomial, constraints, grams) else None


def _rounded(matrix: Array, scale: float) -> list[Any]:
    steps = np.rint((matrix + matrix.T).ravel() * 2.0**43)
    return [fmpq(int(step), 2**44) * fmpq(*float(scale).as_integer_ratio()) for step in steps]


def _gram(monomials: Indices, entries: list[Any]) -> Gram:
    size = len(monomials)
    rows = tuple(tuple(map(str, entries[i * size : i * size + i + 1])) for i in range(size))
    return Gram(tuple(map(tuple, monomials.tolist())), rows)
