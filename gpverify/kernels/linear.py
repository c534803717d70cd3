"""The constant and linear kernels, whose RKHS has finitely many dimensions."""

import numpy as np

from gpverify.arithmetic import Arithmetic, Ball, Boxes, Monomials
from gpverify.arrays import Array, finite_vector, one_each
from gpverify.kernels.kernel import ScaledKernel, SimpleKernel
from gpverify.records import Numbers, Positions


class Constant(SimpleKernel, frozen=True, tag="constant"):
    """k(x, x') = variance."""

    def __str__(self) -> str:
        return f"{self.variance:.4g}"

    def __call__(self, first: Array, second: Array) -> Array:
        return np.full((len(first), len(second)), self.variance)

    def roughness(self, count: int) -> Array:
        return np.zeros(count)

    def degree_in(self, column: int) -> float:
        return 0

    def jets(self, points: Array, sites: Array, order: int, arithmetic: Arithmetic) -> Ball:
        return _padded(
            arithmetic.exact(self(points, sites)[None]), len(Monomials.up_to(sites.shape[1], order))
        )

    def jet_covariance(self, points: Array, order: int, arithmetic: Arithmetic) -> Ball:
        matrices = np.zeros((len(points), *[len(Monomials.up_to(points.shape[1], order))] * 2))
        matrices[:, 0, 0] = self.variance
        return arithmetic.exact(matrices)

    def growth(self, boxes: Boxes, degree: int, arithmetic: Arithmetic) -> Ball:
        return _padded(arithmetic.exact(self.diagonal(boxes.low)[None]).sqrt(), degree + 1)

    def slope_growth(self, boxes: Boxes, degree: int, arithmetic: Arithmetic) -> Ball:
        return arithmetic.exact(np.zeros((degree + 1, boxes.dimension, len(boxes))))


class Linear(ScaledKernel, frozen=True, tag="linear"):
    """variance * sum_j (x_j - centre_j) (x'_j - centre_j) / lengthscales_j^2."""

    lengthscales: Numbers = (1.0,)
    centre: Numbers = (0.0,)
    active_dims: Positions | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self._store("centre", tuple(finite_vector(self.centre, "centre").tolist()))

    def degree_in(self, column: int) -> float:
        return min(super().degree_in(column), 1)

    def __str__(self) -> str:
        return self._described("linear")

    def __call__(self, first: Array, second: Array) -> Array:
        return self.variance * self._float_features(first) @ self._float_features(second).T

    def diagonal(self, points: Array) -> Array:
        return np.asarray(self.variance * (self._float_features(points) ** 2).sum(1))

    def roughness(self, count: int) -> Array:
        return 0 * self._float_rates(count) * self._centre(count)

    def jets(self, points: Array, sites: Array, order: int, arithmetic: Arithmetic) -> Ball:
        jets = self._feature_jets(points, order, arithmetic).transpose(1, 0, 2)
        at_sites = self._feature_jets(sites, 0, arithmetic)[:, 0].transpose()
        return jets @ (at_sites * self.variance)

    def jet_covariance(self, points: Array, order: int, arithmetic: Arithmetic) -> Ball:
        jets = self._feature_jets(points, order, arithmetic)
        return jets @ jets.transpose(0, 2, 1) * self.variance

    def growth(self, boxes: Boxes, degree: int, arithmetic: Arithmetic) -> Ball:
        offsets = arithmetic.exact(boxes.centres) - self._centre(boxes.dimension)
        reaches = np.stack([offsets.widened(boxes.radii).magnitude().T, boxes.radii.T], 1)
        scaled = self._rates(boxes.dimension, arithmetic)[:, None] * reaches
        return _padded((scaled.inner(scaled) * self.variance).sqrt(), degree + 1)

    def slope_growth(self, boxes: Boxes, degree: int, arithmetic: Arithmetic) -> Ball:
        stds = arithmetic.exact(np.full((1, 1, len(boxes)), self.variance)).sqrt()
        return _padded(stds * self._rates(boxes.dimension, arithmetic), degree + 1)

    def _centre(self, count: int) -> Array:
        centre, active = np.zeros(count), self._active(count)
        centre[active] = one_each(self.centre, "centre", len(active), "input")
        return centre

    def _float_features(self, points: Array) -> Array:
        return (points - self._centre(points.shape[1])) * self._float_rates(points.shape[1])

    def _feature_jets(self, points: Array, order: int, arithmetic: Arithmetic) -> Ball:
        """The Taylor coefficients of the scaled inputs, as (points, monomials, inputs)."""
        count = points.shape[1]
        offsets = (arithmetic.exact(points) - self._centre(count))[None]
        slopes = arithmetic.exact(np.eye(count)[:, None].repeat(len(points), 1))
        jets = _padded(offsets.concatenate([offsets, slopes]), len(Monomials.up_to(count, order)))
        return jets.transpose(1, 0, 2) * self._rates(count, arithmetic)[:, 0]


def _padded(first: Ball, length: int) -> Ball:
    """Cut the first axis to this length, or fill it with zeros."""
    zeros = first.exact(np.zeros((max(length - first.shape[0], 0), *first.shape[1:])))
    return first.concatenate([first[:length], zeros])
