"""The periodic kernel of one input."""

import math

import numpy as np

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
        gaps = np.subtract.outer(first[:, self.column], second[:, self.column])
        sines = np.sin(gaps * (np.pi / self.period))
        return np.asarray(self.variance * np.exp(sines * sines * (-2 / self.lengthscale**2)))

    def roughness(self, count: int) -> Array:
        if self.column >= count:
            raise InputError(f"a kernel names input {self.column}, but there are only {count}")
        return self._own(count) * (2 * np.pi / self.period / min(self.lengthscale, 1))

    def jets(self, points: Array, sites: Array, order: int, arithmetic: Arithmetic) -> Ball:
        gaps = arithmetic.exact(points[:, self.column, None]) - sites[:, self.column]
        powers, is_own = self._powers(points.shape[1], order)
        return self._series(gaps, order)[powers] * is_own[:, None, None]

    def jet_covariance(self, points: Array, order: int, arithmetic: Arithmetic) -> Ball:
        """(-1)^b (a + b)! / (a! b!) times the kernel's coefficient of degree a + b."""
        powers, is_own = self._powers(points.shape[1], order)
        factors = [[(-1.0) ** b * math.comb(a + b, a) for b in powers] for a in powers]
        at_zero = self._series(arithmetic.exact(np.zeros(1)), 2 * order)[:, 0]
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
        at_zero = self._series(arithmetic.exact(np.zeros(1)), 2 * (degree + taken))[even]
        squares = (
            arithmetic.exact(at_zero.magnitude())
            * Monomials.up_to(1, 2 * (degree + taken)).factorials[even, None]
        )
        powers = Monomials.up_to(1, degree)
        steps = arithmetic.exact(boxes.radii[None, :, self.column]).monomials(powers)
        return steps * (squares.sqrt() / powers.factorials[:, None])

    def _series(self, gaps: Ball, order: int) -> Ball:
        """The Taylor coefficients of exp(u), from n e_n = sum_k k u_k e_(n - k)."""
        rate = gaps.pi() * 2.0 / self.period
        sharpness = (gaps.exact(self.lengthscale) * self.lengthscale).reciprocal()
        angles = gaps * rate
        wave = [angles.cos()]
        terms = [((wave[0] - 1.0) * sharpness).exp() * self.variance]
        slopes, factor = [], sharpness
        for degree in range(1, order + 1):
            wave.append(-angles.sin() if degree == 1 else -wave[-2])
            factor = factor * rate / float(max(degree - 1, 1))
            slopes.append(wave[-1] * factor)
            terms.append(gaps.stack(slopes).inner(gaps.stack(terms[::-1])) / float(degree))
        return gaps.stack(terms)

    def _own(self, count: int) -> Array:
        return np.asarray(np.arange(count) == self.column, dtype=float)

    def _powers(self, count: int, order: int) -> tuple[list[int], Array]:
        """Each monomial's power of this input, and 1 if it has no other input."""
        orders = Monomials.up_to(count, order)
        powers = orders.exponents[:, self.column]
        return powers.tolist(), (powers == orders.degrees).astype(float)
