"""A posterior on too many rows for their kernel matrix, in plain floats."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import cho_solve, eigh, solve_triangular
from scipy.linalg.lapack import dtpqrt

from gpverify.arrays import Array, finite_vector
from gpverify.errors import InputError
from gpverify.gp.neighbourhoods import Neighbourhoods
from gpverify.gp.posterior import MOST_POINTS, Posterior, require_kernel
from gpverify.gp.spans import FeatureSpan, SiteSpan, Span, require_rows_for_sites
from gpverify.hints.span_choice import features_for, sites_for
from gpverify.kernels import AnyKernel
from gpverify.threads import spread

_FEW_ROWS = 2500
_MOST_EXACT_ROWS = 500
_BLOCK_ENTRIES = 2**17


class LargePosterior(Posterior):
    """mean(x) = prior_mean + prior_slopes' x + sum_j weights_j b_j(x), for the b_j of `span`.

    The weights minimise the exact mean's own cost, |g|^2 + sum_i (y_i - g(x_i))^2 / noise_i, within
    the span. The variance is that of the exact posterior, which `std` overestimates on sites.
    """

    def __init__(self, *parts: Any, span: Span, **options: Any) -> None:
        self.span = span
        super().__init__(*parts, **options)

    def _settle(self, weights: ArrayLike | None) -> None:
        self.span.require_fit(self.kernel, self.inputs)
        if weights is None:
            self.weights = finite_vector(
                solve_triangular(self.factor, self._triangle[:-1, -1], check_finite=False),
                "weights",
            )
        else:
            self.weights = finite_vector(weights, "weights", len(self.span))

    @cached_property
    def padded_noises(self) -> Array:
        self._refuse_repeated_exact_rows()
        return _padded(self.noise_variances)

    @property
    def largest_term(self) -> float:
        return float(super().largest_term ** (0.5 if isinstance(self.span, FeatureSpan) else 1))

    def blocks(self, least_rows: int = 1) -> list[slice]:
        """Runs of rows on which the span's values stay in the cache."""
        size = max(_BLOCK_ENTRIES // len(self.span), least_rows)
        return [slice(start, start + size) for start in range(0, len(self.inputs), size)]

    @cached_property
    def factor(self) -> Array:
        """An upper triangular R, with R'R the posterior precision of the weights."""
        return self._triangle[:-1, :-1].copy("F")

    @cached_property
    def row_weights(self) -> Array:
        """The residuals over their noise, after one more step of refinement."""
        targets = self.centred_targets

        def over(rows: slice) -> tuple[Array, Array]:
            values = self.values(self.inputs[rows])
            residuals = targets[rows] - self.weights @ values
            return residuals, values @ (residuals / self.padded_noises[rows])

        parts, pulls = zip(*spread(over, self.blocks()), strict=True)
        residuals, slopes = (
            np.concatenate(parts),
            sum(pulls) - self._root @ self.weights @ self._root,
        )
        step = cho_solve((self.factor, False), slopes, check_finite=False)
        return np.asarray((residuals - self._summed(self.inputs, step)) / self.padded_noises)

    @cached_property
    def neighbourhoods(self) -> Neighbourhoods:
        return Neighbourhoods(self)

    def mean(self, points: Array) -> Array:
        return self.prior(points) + self._summed(points, self.weights)

    def std(self, points: Array) -> Array:
        if isinstance(self.span, FeatureSpan):
            return np.concatenate([self._feature_std(chunk) for chunk in self.chunks(points)])
        return self.neighbourhoods.std(points)

    def whitened(self, points: Array) -> Array:
        gains, directions = self._spectrum
        values = solve_triangular(self._root, self.values(points), trans="T", check_finite=False)
        return np.asarray((directions * np.sqrt(gains / (1 + gains))).T @ values)

    def fits(self) -> tuple[Array, Array]:
        """With the rows scaled to unit noise, K is at most its part in the span plus the loss."""
        gains, directions = self._spectrum
        loss = sum(
            self._missed(self.inputs[b]) @ (1 / self.padded_noises[b]) for b in self.blocks()
        )
        ridges = np.geomspace(1e-6, 1e8 * (1 + gains[-1]), 2000)
        raised = ridges + loss + 64 * np.finfo(float).eps * gains[-1]
        shares = 1 - (raised[:, None] - 1) ** 2 / (raised[:, None] * (raised[:, None] + gains))
        fits = shares @ (self._root @ self.weights @ directions) ** 2
        fits += self.row_weights**2 @ self.padded_noises / raised
        return ridges * self.padded_noises.min(), fits

    def with_rows(self, inputs: Array, *parts: Any, **options: Any) -> Posterior:
        """Features must reach the further rows too, and those that are added get no weight."""
        span, weights = self.span, self.weights
        if isinstance(span, FeatureSpan):
            precisions = 1 / _padded(parts[2])
            choice = features_for(self.kernel, inputs, precisions, (span.origin, span.exponents))
            if choice is None:
                raise InputError("the further rows lie too far outside the data of a large model")
            wider = FeatureSpan(*choice)
            known = dict(zip(span.exponents, weights, strict=True))
            span, weights = wider, np.array([known.get(each, 0.0) for each in wider.exponents])
        return LargePosterior(inputs, *parts, span=span, weights=weights, **options)

    @property
    def values(self) -> Callable[[Array], Array]:
        """From points to the span's functions there, as (functions, points)."""
        if (values := self.derived.get("values")) is None:
            values = self.derived["values"] = self.span.in_floats(self.kernel, self.inputs)
        return values

    @cached_property
    def _root(self) -> Array:
        return self.span.root(self.kernel, self.inputs)

    @cached_property
    def _triangle(self) -> Array:
        """Of the least-squares problem with its targets, by one QR factorisation in a stream."""
        size, targets = len(self.span), self.centred_targets
        triangle = np.asfortranarray(np.pad(self._root, (0, 1)))
        for rows in self.blocks(min(2 * size, 4096)):
            block = np.vstack([self.values(self.inputs[rows]), targets[rows]])
            block /= np.sqrt(self.padded_noises[rows])
            panel = min(size, 16 + size // 32)
            triangle = dtpqrt(0, panel, triangle, block.T, overwrite_a=True, overwrite_b=True)[0]
        return np.triu(triangle)

    def _summed(self, points: Array, weights: Array) -> Array:
        return np.concatenate([weights @ self.values(chunk) for chunk in self.chunks(points)])

    def chunks(self, points: Array) -> list[Array]:
        count = 1 + len(points) * len(self.span) // _BLOCK_ENTRIES
        return np.array_split(points, count) if count > 1 else [points]

    def _missed(self, points: Array) -> Array:
        """The prior variance that lies outside the span."""
        values = self.values(points)
        if not isinstance(self.span, FeatureSpan):
            values = solve_triangular(self._root, values, trans="T", check_finite=False)
        prior = self.kernel.diagonal(points)
        return np.asarray(np.maximum(prior * (1 - 1e-14) - (values * values).sum(0), 0))

    def _feature_std(self, points: Array) -> Array:
        parts = solve_triangular(self.factor, self.values(points), trans="T", check_finite=False)
        return np.asarray(np.sqrt(np.einsum("ij,ij->j", parts, parts) + self._missed(points)))

    @cached_property
    def _spectrum(self) -> tuple[Array, Array]:
        """The precision that the data add, in orthonormal coordinates of the span."""
        half = solve_triangular(self._root, self.factor.T, trans="T", check_finite=False)
        values, directions = eigh(half @ half.T, driver="evd")
        return np.maximum(values - 1, 0), directions


def span_of(posterior: Posterior) -> Span | None:
    return posterior.span if isinstance(posterior, LargePosterior) else None


def conditioned(
    inputs: Array,
    targets: Array,
    kernel: AnyKernel,
    noise_variances: Array,
    *prior: Any,
    known_rows: int = 0,
) -> Posterior:
    """The posterior of these rows, in the form that suits its size."""
    if (span := _span_for(kernel, inputs, noise_variances)) is None:
        return Posterior(inputs, targets, kernel, noise_variances, *prior, known_rows=known_rows)
    parts = inputs, targets, kernel, noise_variances, *prior
    return LargePosterior(*parts, span=span, known_rows=known_rows)


def _span_for(kernel: AnyKernel, inputs: Array, noise_variances: Array) -> Span | None:
    """None where the kernel matrix can still be formed, and no span does better."""
    is_small, is_exact = len(inputs) <= MOST_POINTS, (noise_variances == 0).sum() > _MOST_EXACT_ROWS
    if len(inputs) <= _FEW_ROWS or (is_small and is_exact):
        return None
    require_kernel(kernel, inputs)
    precisions = 1 / _padded(noise_variances)
    if (choice := features_for(kernel, inputs, precisions)) is not None:
        return FeatureSpan(*choice)
    if is_small:
        return None
    require_rows_for_sites(len(inputs), kernel)
    return SiteSpan(sites_for(kernel, inputs, precisions))


def _padded(noise_variances: Array) -> Array:
    """With a tiny one for each exact row. That lowers no variance."""
    is_exact = noise_variances == 0
    if is_exact.sum() > min(_MOST_EXACT_ROWS, len(is_exact) - 1):
        raise InputError(
            f"a model of many rows needs noise on all but {_MOST_EXACT_ROWS} of them, and on "
            "one at least. Give a positive noise_std"
        )
    tiny = 1e-4 * noise_variances[~is_exact].min() / len(is_exact)
    return np.where(is_exact, tiny, noise_variances)
