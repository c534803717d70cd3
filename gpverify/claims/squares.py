"""Sums of squares, checked in exact rationals with no solver.

Polynomials are in a `Polynomial`'s scaled coordinates z.
"""

import re
from collections.abc import Sequence
from functools import cache, cached_property, reduce
from typing import Any

from flint import fmpq, fmpq_mat, fmpq_mpoly_ctx

from gpverify.arithmetic.matrices import is_positive_definite, rational
from gpverify.errors import InputError
from gpverify.expressions.calculus import Polynomials, bits_of
from gpverify.lyapunov import Polynomial
from gpverify.records import Record
from gpverify.systems import System

LARGEST_GRAM, HIGHEST_DEGREE = 150, 32
_MOST_GRAM_BITS = 20_000_000  # of all entries, over their common denominator
_RATIONAL = re.compile(r"-?[0-9]{1,1000}(/[1-9][0-9]{0,999})?")


class Gram(Record, frozen=True):
    """The polynomial m' G m, for the monomials m. `rows` is G's lower triangle, in rationals."""

    monomials: tuple[tuple[int, ...], ...]
    rows: tuple[tuple[str, ...], ...]

    def __post_init__(self) -> None:
        size = len(self.monomials)
        if not 1 <= size <= LARGEST_GRAM or list(map(len, self.rows)) != list(range(1, size + 1)):
            raise InputError(f"a Gram matrix is a lower triangle of 1 to {LARGEST_GRAM} rows")
        if not all(
            min(each, default=-1) >= 0 and sum(each) <= HIGHEST_DEGREE for each in self.monomials
        ):
            raise InputError(f"a Gram matrix's monomials have degrees from 0 to {HIGHEST_DEGREE}")
        if not all(_RATIONAL.fullmatch(entry) for row in self.rows for entry in row):
            raise InputError("a Gram matrix's entries must be rational numbers")

    @cached_property
    def matrix(self) -> fmpq_mat:
        size = len(self.rows)
        return fmpq_mat(
            [[fmpq(self.rows[max(i, j)][min(i, j)]) for j in range(size)] for i in range(size)]
        )

    def is_within_limit(self) -> bool:
        """Whether its definiteness can be decided in seconds."""
        most = min(_MOST_GRAM_BITS // len(self.rows) ** 2, 2**15)
        return bits_of(self.matrix.entries(), most) <= most

    def polynomial(self, ring: Any) -> Any:
        if any(len(each) != ring.nvars() for each in self.monomials):
            raise InputError("a Gram matrix's monomials have another number of variables")
        terms: dict[tuple[int, ...], fmpq] = {}
        for i, first in enumerate(self.monomials):
            for j, second in enumerate(self.monomials):
                exponent = tuple(map(sum, zip(first, second, strict=True)))
                terms[exponent] = terms.get(exponent, fmpq(0)) + self.matrix[i, j]
        return ring.from_dict(terms)

    def vanishes_only_at_zero(self) -> bool:
        """With a definite G, a power of each variable then also makes it grow without bound."""
        pure = {each.index(sum(each)) for each in self.monomials if sum(each) == max(each)}
        return all(map(sum, self.monomials)) and len(pure) == len(self.monomials[0])


def ring_of(lyapunov: Polynomial) -> Any:
    return fmpq_mpoly_ctx.get(("z", lyapunov.dimension), "lex")


def exactly(polynomial: Polynomial) -> Any:
    terms = zip(polynomial.basis.position, map(rational, polynomial.coefficients), strict=True)
    return ring_of(polynomial).from_dict(dict(terms))


def known_motion(system: System, lyapunov: Polynomial) -> list[Any]:
    """dx/dt or x+ - x of a system whose formulas are polynomials. Others raise `InputError`."""
    if system.model is not None:
        raise InputError("a learned model is no polynomial")
    ring = ring_of(lyapunov)
    frame = zip(ring.gens(), lyapunov.centre, lyapunov.scales, strict=True)
    states = [z * rational(scale) + rational(centre) for z, centre, scale in frame]
    algebra = Polynomials(ring)
    known, _ = system.structure.parts(system.structure.closed(states, algebra), algebra)
    return (
        [f - x for f, x in zip(known, states, strict=True)] if system.targets == "next" else known
    )


def change_along(lyapunov: Polynomial, motion: Sequence[Any], is_discrete: bool) -> Any:
    """dV/dt or V(x+) - V(x)."""
    value = exactly(lyapunov)
    steps = [each / rational(scale) for each, scale in zip(motion, lyapunov.scales, strict=True)]
    algebra = Polynomials(ring := ring_of(lyapunov), 2 * HIGHEST_DEGREE)
    if not is_discrete:
        slopes = map(value.derivative, range(len(steps)))
        return reduce(algebra.add, map(algebra.multiply, slopes, steps))

    @cache
    def moved(powers: tuple[int, ...]) -> Any:
        """This monomial at z + steps."""
        if not any(powers):
            return ring.constant(1)
        axis = powers.index(max(powers))
        lower = tuple(power - (index == axis) for index, power in enumerate(powers))
        return algebra.multiply(moved(lower), ring.gen(axis) + steps[axis])

    terms = (algebra.multiply(moved(powers), ring.constant(c)) for powers, c in value.terms())
    return reduce(algebra.add, terms, -value)


def is_nonnegative(polynomial: Any, constraints: Sequence[Any], grams: Sequence[Gram]) -> bool:
    """Whether polynomial = s_0 + sum_i s_i constraints_i, for the given sums of squares s.

    It is then not negative wherever no constraint is.
    """
    if len(grams) != 1 + len(constraints) or not all(gram.is_within_limit() for gram in grams):
        return False
    algebra = Polynomials(ring := polynomial.context(), 3 * HIGHEST_DEGREE)
    first, *others = (gram.polynomial(ring) for gram in grams)
    total = reduce(algebra.add, map(algebra.multiply, others, constraints), first)
    return bool(polynomial == total) and all(is_positive_definite(gram.matrix) for gram in grams)
