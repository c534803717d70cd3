"""Sums of squares, checked in exact rationals with no solver.

Polynomials are in a `Polynomial`'s scaled coordinates z.
"""

import re
from collections.abc import Sequence
from functools import cached_property
from typing import Any

from flint import fmpq, fmpq_mat, fmpq_mpoly_ctx

from gpverify.arithmetic.matrices import is_positive_definite, rational
from gpverify.errors import InputError
from gpverify.expressions.calculus import Polynomials
from gpverify.lyapunov import Polynomial
from gpverify.records import Record
from gpverify.systems import System

LARGEST_GRAM, HIGHEST_DEGREE = 150, 32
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
        pure = {each.index(sum(each)) for each in self.monomials if 0 < sum(each) == max(each)}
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
    known, _ = system.structure.parts(
        system.structure.closed(states, Polynomials(ring)), Polynomials(ring)
    )
    return (
        [f - x for f, x in zip(known, states, strict=True)] if system.targets == "next" else known
    )


def change_along(lyapunov: Polynomial, motion: Sequence[Any], is_discrete: bool) -> Any:
    """dV/dt or V(x+) - V(x)."""
    value = exactly(lyapunov)
    steps = [each / rational(scale) for each, scale in zip(motion, lyapunov.scales, strict=True)]
    if not is_discrete:
        return sum(value.derivative(axis) * step for axis, step in enumerate(steps))
    if value.total_degree() * max(step.total_degree() for step in steps) > 2 * HIGHEST_DEGREE:
        raise InputError(f"V(x+) would have a degree above {2 * HIGHEST_DEGREE}")
    return (
        value.compose(*(z + step for z, step in zip(ring_of(lyapunov).gens(), steps, strict=True)))
        - value
    )


def is_nonnegative(polynomial: Any, constraints: Sequence[Any], grams: Sequence[Gram]) -> bool:
    """Whether polynomial = s_0 + sum_i s_i constraints_i, for the given sums of squares s.

    It is then not negative wherever no constraint is.
    """
    if len(grams) != 1 + len(constraints) or not all(is_positive_definite(g.matrix) for g in grams):
        return False
    squares = [gram.polynomial(polynomial.context()) for gram in grams]
    return bool(polynomial == sum(s * g for s, g in zip(squares, [1, *constraints], strict=True)))
