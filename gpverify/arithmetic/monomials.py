"""Sets of monomials, and the tables that multiply polynomials over them."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterable
from functools import cache, cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gpverify.arrays import Array, Indices

Exponent = tuple[int, ...]


class Monomials:
    """Monomials sorted by degree, so that the constant and then the variables come first.

    Lowering an exponent's first non-zero entry gives its parent, which makes all exponents one
    tree. The set must hold the parent of each member.
    """

    def __init__(self, exponents: Iterable[Exponent]) -> None:
        ordered = sorted(exponents, key=lambda exponent: (-sum(exponent), exponent), reverse=True)
        self.position = {exponent: index for index, exponent in enumerate(ordered)}
        self.exponents: Indices = np.array(ordered, dtype=np.intp)
        self.degrees: Indices = self.exponents.sum(1)
        self.degree = int(self.degrees[-1])
        self.variables = self.exponents.shape[1]
        axes = (self.exponents > 0).argmax(1)
        parents = self.find((self.exponents - np.eye(self.variables, dtype=np.intp)[axes])[1:])
        if (parents < 0).any():
            raise ValueError("a set of monomials must hold each member's parent")
        self.parents, self.axes = parents, axes  # member i is parents[i - 1] times axes[i]
        starts = np.searchsorted(self.degrees, np.arange(1, self.degree + 2)).tolist()
        self._layers = [
            (slice(start, stop), parents[start - 1 : stop - 1], axes[start:stop])
            for start, stop in itertools.pairwise(starts)
        ]

    @staticmethod
    @cache
    def up_to(variables: int, degree: int) -> Monomials:
        """Every monomial of at most this degree. A lower degree's are a prefix of them."""
        choices = itertools.combinations_with_replacement(range(variables + 1), degree)
        return Monomials(tuple(map(choice.count, range(variables))) for choice in choices)

    def __len__(self) -> int:
        return len(self.exponents)

    def find(self, exponents: Indices) -> Indices:
        """The position of each row, or -1 where it is no member."""
        found = [self.position.get(tuple(row), -1) for row in exponents.tolist()]
        return np.array(found, dtype=np.intp)

    def evaluate(self, values: NDArray[Any], one: Any = 1.0) -> NDArray[Any]:
        """Each monomial of the variables along the first axis, by one product per degree."""
        result = np.empty((len(self), *values.shape[1:]), dtype=values.dtype)
        result[0] = one
        for layer, parents, axes in self._layers:
            np.multiply(result[parents], values[axes], out=result[layer])
        return result

    def with_children(self) -> Monomials:
        """This set and its members' children. Every other exponent descends from one of those."""
        grown = set(self.position)
        for exponent in self.position:
            for axis, power in enumerate(exponent):
                grown.add((*exponent[:axis], power + 1, *exponent[axis + 1 :]))
                if power:
                    break
        return Monomials(grown)

    @cached_property
    def factorials(self) -> Array:
        """a! for each exponent a, rounded to the nearest float."""
        return np.array([float(math.prod(map(math.factorial, a))) for a in self.position])


class ProductTable(NamedTuple):
    """The product of polynomials p and q has the coefficients `collect @ (p[left] * q[right])`."""

    left: Indices
    right: Indices
    collect: Array
    runs: list[tuple[slice, slice]]  # the same pairs: each degree of p, with a prefix of q


@cache
def product_table(variables: int, left_degree: int, right_degree: int, order: int) -> ProductTable:
    """The table for factors of these degrees, without the terms above `order`."""
    first, second = (Monomials.up_to(variables, degree) for degree in (left_degree, right_degree))
    result = Monomials.up_to(variables, min(order, left_degree + right_degree))
    left, right = np.nonzero(first.degrees[:, None] + second.degrees <= order)
    places = result.find(first.exponents[left] + second.exponents[right])
    runs = [
        (
            slice(*np.searchsorted(first.degrees, [degree, degree + 1])),
            slice(np.searchsorted(second.degrees, order - degree + 1)),
        )
        for degree in range(min(left_degree, order) + 1)
    ]
    return ProductTable(left, right, (np.arange(len(result))[:, None] == places) * 1.0, runs)
