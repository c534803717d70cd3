"""Small matrices of formulas."""

from collections.abc import Sequence
from functools import reduce

from gpverify.errors import InputError
from gpverify.expressions.formula import Formula

Matrix = Sequence[Sequence[Formula]]
_ZERO, _ONE = Formula.number(0.0), Formula.number(1.0)


def times(matrix: Matrix, vector: Sequence[Formula]) -> list[Formula]:
    return [_sum(list(map(_product, row, vector))) for row in matrix]


def solution(matrix: Matrix, right: Sequence[Formula]) -> tuple[Formula, ...]:
    """Of matrix x = right, by Cramer's rule."""
    if (whole := _determinant(matrix)) == _ZERO:
        raise InputError("g must be invertible")
    inverse = _ONE if whole == _ONE else Formula("reciprocal", (whole,))
    replaced = (
        [[*row[:j], each, *row[j + 1 :]] for row, each in zip(matrix, right, strict=True)]
        for j in range(len(right))
    )
    return tuple(_product(_determinant(each), inverse) for each in replaced)


def _determinant(matrix: Matrix) -> Formula:
    if not matrix:
        return _ONE
    terms = [
        _product(row[0], _determinant([other[1:] for other in [*matrix[:i], *matrix[i + 1 :]]]))
        for i, row in enumerate(matrix)
    ]
    return _sum([-term if index % 2 else term for index, term in enumerate(terms) if term != _ZERO])


def _product(first: Formula, second: Formula) -> Formula:
    if _ZERO in (first, second):
        return _ZERO
    return second if first == _ONE else first if second == _ONE else first * second


def _sum(terms: list[Formula]) -> Formula:
    kept = [term for term in terms if term != _ZERO]
    return reduce(Formula.__add__, kept) if kept else _ZERO
