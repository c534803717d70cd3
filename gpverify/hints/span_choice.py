"""Choosing a span for many rows.

A span's *loss* is sum_i t(x_i) / noise_variance_i, where t(x) is the prior variance that it misses.
"""

import numpy as np
from scipy.linalg import solve_triangular

from gpverify.arithmetic import Boxes, FloatBall, Monomials
from gpverify.arithmetic.monomials import Exponent
from gpverify.arrays import Array, Indices
from gpverify.errors import TooManyRowsError
from gpverify.hints.factor import pivots_of
from gpverify.kernels import AnyKernel, SquaredExponential

MOST_FEATURES, MOST_SITES = 2000, 4000
MOST_ROWS_FOR_PAIRS = 200_000  # a sum over all pairs of rows then takes minutes
RESOLUTION = 2e-13  # the share of the prior variance below which sites cannot be told apart
_WORK = 4e11  # rows times functions squared: about twenty seconds on one core
_POOL = 12_000
_CANDIDATES, _SITES_IN_A_ROUND = 600, 150
_LOSS_PER_SITE, _WORST_LOSS_PER_SITE = 0.03, 10.0


FeatureChoice = tuple[tuple[float, ...], tuple[Exponent, ...]]
"""An origin, and the exponents of features about it."""


def features_for(
    kernel: AnyKernel, inputs: Array, precisions: Array, kept: FeatureChoice | None = None
) -> FeatureChoice | None:
    """The fewest, with those `kept`, whose loss is negligible, if they are few beside the rows.

    The proved remainder of the mean is about sqrt(rows * loss) sigma. Where features cannot make
    that small, a sum over pairs of rows can, and the loss need only be far below 1.
    """
    if not isinstance(kernel, SquaredExponential):
        return None
    rows, box = len(inputs), Boxes(inputs, inputs).hull()
    most = int(min(rows / 6, 2 * (_WORK / rows) ** 0.5, MOST_FEATURES))
    origin, held = (np.array(kept[0]), kept[1]) if kept else (box.centres[0], ())
    most = max(most, min(4 * len(held), MOST_FEATURES))
    radii = np.maximum(box.high - origin, origin - box.low)[0]
    points, masses = _summary(inputs - origin, precisions)
    tail, passable = float(precisions.sum() ** -0.5), None
    while (exponents := kernel.exponents_within(radii, tail, most)) is not None:
        exponents = Monomials({*exponents.position, *held})
        span = tuple(origin.tolist()), tuple(exponents.position)
        with FloatBall.active():
            features = kernel.features_about(0 * origin, exponents, FloatBall)
            loss = features.tail(Boxes(points, points)) ** 2 @ masses
        if rows * loss < 0.1:
            return span
        if loss < 1e-4 and (rows * loss < 4 or (passable is None and rows <= MOST_ROWS_FOR_PAIRS)):
            passable = span
        tail /= float(np.clip((rows * loss / 0.1) ** 0.25, 2, 10))
    return passable


def sites_for(kernel: AnyKernel, inputs: Array, precisions: Array) -> tuple[int, ...]:
    """By a Cholesky factorisation whose pivots are drawn in rounds, where the loss is largest."""
    ranges = np.ptp(inputs, axis=0)  # a linear kernel has no roughness, but varies over them
    rates = np.maximum(kernel.roughness(len(ranges)), 0.1 / np.where(ranges > 0, ranges, 1))
    pool, masses = _thinned(inputs * rates, precisions)
    points, random = inputs[pool], np.random.default_rng(0)
    most = int(np.clip((_WORK / len(inputs)) ** 0.5, MOST_SITES / 2, MOST_SITES))
    missed, factor = kernel.diagonal(points), np.zeros((most, len(pool)))
    floor, chosen = RESOLUTION * missed.max(), pool[:0]
    while (size := len(chosen)) < most and missed.max() > floor:
        if size and missed @ masses < _LOSS_PER_SITE * (size if size > 1000 else 1):
            break
        drawn = np.argsort(-missed * masses * random.exponential(size=len(pool)))[:_CANDIDATES]
        drawn = np.union1d(drawn, missed.argmax())
        known = factor[:size, drawn]
        left = kernel(points[drawn], points[drawn]) - known.T @ known
        room = min(_SITES_IN_A_ROUND, most - size)
        kept, root = pivots_of(left, room, max(floor, 0.01 * missed.max()))
        if not (count := len(kept)):
            break
        covariances = kernel(points[drawn[kept]], points) - known[:, kept].T @ factor[:size]
        new = solve_triangular(root, covariances, lower=True, check_finite=False)
        factor[size : size + count], chosen = new, np.r_[chosen, pool[drawn[kept]]]
        missed = np.maximum(missed - np.einsum("ij,ij->j", new, new), 0)
    if not missed @ masses < _WORST_LOSS_PER_SITE * len(chosen):
        raise TooManyRowsError(
            f"{len(chosen)} sites do not resolve the posterior of {len(inputs)} rows with this "
            f"little noise and so rough a kernel ({kernel}). Keep at most 10000 rows, or those "
            "near the states of interest"
        )
    return tuple(chosen.tolist())


def _summary(offsets: Array, precisions: Array) -> tuple[Array, Array]:
    """Rows and masses for estimating a weighted sum. Far and precise rows stand for themselves."""
    reach = (abs(offsets) / np.maximum(abs(offsets).max(0), 1e-300)).sum(1)
    few = min(250, len(offsets) // 3)
    special = np.union1d(*(np.argpartition(-size, few)[:few] for size in (reach, precisions)))
    others = np.delete(np.arange(len(offsets)), special)
    drawn = np.random.default_rng(0).choice(others, 1000)
    masses = np.r_[precisions[special], precisions[drawn] * len(others) / len(drawn)]
    return offsets[np.r_[special, drawn]], masses


def _thinned(scaled: Array, precisions: Array) -> tuple[Indices, Array]:
    """A row from each occupied cell of a grid, and each cell's total precision."""
    offsets = scaled - scaled.min(0)
    codes = np.random.default_rng(0).integers(2**62, size=scaled.shape[1])
    coarse, fine, best = 0.0, 40.0, np.zeros(len(scaled), dtype=np.intp)
    for _ in range(12):
        halvings = (coarse + fine) / 2
        steps = (offsets * (2**halvings / (offsets.max() or 1))).astype(np.int64)
        cells = np.unique(steps @ codes, return_inverse=True)[1]
        coarse, fine, best = (
            (halvings, fine, cells) if cells.max() < _POOL else (coarse, halvings, best)
        )
    return np.unique(best, return_index=True)[1], np.bincount(best, precisions) * 1.0
