"""The periodic kernel of one input."""

import math

import numpy as np
from scipy.spatial.distance import cdist

from gpverify.arithmetic import Arithmetic, Ball, Boxes, Monomials
from gpverify.arrays import Array
from gpverify.errors import InputError
from gpverify.kernels.kernel import SimpleKernel, columns


class PeriodicInput(SimpleKernel, frozen=True, tag="periodic"):
    """variance * exp(-2 sin^2(pi d / period) / lengthscale^2), with d the gap in input `column`."""

    lengthscale: float
    period: float
    column: int

    def __post_init__(self) -> None:
        self._store_positive("variance", "lengthscale", "period")
        self._store("column", columns(self.column)[0])

    def __str__(self) -> str:
        sizes = f"variance {self.variance:.4g}, lengthscale {self.lengthscale:.4g}"
        return f"periodic({sizes}, period {self.period:.6g}, on input {self.column})"

    def __call__(self, first: Array, second: Array) -> Array:
        angles = [
            (each[:, self.column] - second[0, self.column]) * (2 * np.pi / self.period)
            for each in (first, second)
        ]
        circle = [np.column_stack([np.cos(each), np.sin(each)]) for each in angles]
        matrix: Array = cdist(circle[0], circle[1], "sqeuclidean")  # 4 sin^2 of half the angle
        matrix *= -0.5 / self.lengthscale**2
        return np.asarray(self.variance * np.exp(matrix, out=matrix))

    def roughness(self, count: int) -> Array:
        if self.column >= count:
            raise InputError(f"a kernel names input {self.column}, but there are only {count}")
        return self._own(count) * (2 * np.pi / self.period / min(self.lengthscale, 1))

    def jets(self, points: Array, sites: Array, order: int, arithmetic: Arithmetic) -> Ball:
        powers, is_own = self._powers(points.shape[1], order)
        series = self._series(points[:, self.column], sites[:, self.column], order, arithmetic)
        zero = arithmetic.exact(np.zeros((1, len(points), len(sites))))
        return series.concatenate([series, zero])[np.where(is_own, powers, -1)]

    def jet_covariance(self, points: Array, order: int, arithmetic: Arithmetic) -> Ball:
        """(-1)^b (a + b)! / (a! b!) times the kernel's coefficient of degree a + b."""
        powers, is_own = self._powers(points.shape[1], order)
        factors = [[(-1.0) ** b * math.comb(a + b, a) for b in powers] for a in powers]
        at_zero = self._series(np.zeros(1), np.zeros(1), 2 * order, arithmetic)[:, 0, 0]
        matrix = at_zero[np.add.outer(powers, powers)] * (np.outer(is_own, is_own) * factors)
        return matrix[None][np.zeros(len(points), dtype=np.intp)]

    def growth(self, boxes: Boxes, degree: int, arithmetic: Arithmetic) -> Ball:
        return self._growth(boxes, degree, 0, arithmetic)

    def slope_growth(self, boxes: Boxes, degree: int, arithmetic: Arithmetic) -> Ball:
        return (
            self._growth(boxes, degree, 1, arithmetic)[:, None]
            * self._own(boxes.dimension)[:, None]
        )

    def _growth(self, boxes: Boxes, degree: int, taken: int, arithmetic: Arithmetic) -> Ball:
        """The i-th derivative of k_x has the squared norm |k^(2i)(0)|, wherever x is."""
        even = slice(2 * taken, None, 2)
        at_zero = self._series(np.zeros(1), np.zeros(1), 2 * (degree + taken), arithmetic)[even, 0]
        squares = (
            arithmetic.exact(at_zero.magnitude())
            * Monomials.up_to(1, 2 * (degree + taken)).factorials[even, None]
        )
        powers = Monomials.up_to(1, degree)
        steps = arithmetic.exact(boxes.radii[None, :, self.column]).monomials(powers)
        return steps * (squares.sqrt() / powers.factorials[:, None])

    def _series(self, points: Array, sites: Array, order: int, arithmetic: Arithmetic) -> Ball:
        """The Taylor coefficients of exp(u), from n e_n = sum_k k u_k e_(n - k).

        u is (cos(a - b) - 1) / lengthscale^2, and the cosine is an inner product of unit vectors.
        """
        rate = arithmetic.pi() * 2.0 / self.period
        sharpness = (arithmetic.exact(self.lengthscale) * self.lengthscale).reciprocal()
        own, other = ((arithmetic.exact(each) - sites[0]) * rate for each in (points, sites))
        circle = arithmetic.stack([other.cos(), other.sin()])
        turning = arithmetic.stack([own.cos(), own.sin()]).transpose() * sharpness
        terms, slopes = [(turning @ circle - sharpness).exp() * self.variance], []
        for degree in range(1, order + 1):
            turning = turning[:, ::-1] * (rate * np.array([-1.0, 1.0]) / float(max(degree - 1, 1)))
            slopes.append(turning @ circle)
            total = arithmetic.stack(slopes).inner(arithmetic.stack(terms[::-1]))
            terms.append(total / float(degree) if degree > 1 else total)
        return arithmetic.stack(terms)

    def _own(self, count: int) -> Array:
        return np.asarray(np.arange(count) == self.column, dtype=float)

    def _powers(self, count: int, order: int) -> tuple[list[int], Array]:
        """Each monomial's power of this input, and 1 if it has no other input."""
        orders = Monomials.up_to(count, order)
        powers = orders.exponents[:, self.column]
        return powers.tolist(), (powers == orders.degrees).astype(float)
