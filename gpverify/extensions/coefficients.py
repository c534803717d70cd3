"""Stochastic models x+ = A(x) x, whose random coefficients make every run converge."""

from functools import partial
from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import digamma, expit, gammaln, softmax

from gpverify.arrays import Array, Mask, finite_number, finite_vector, points_in, whole_number
from gpverify.errors import InputError
from gpverify.extensions.latent import LatentFunctions
from gpverify.kernels import SquaredExponential
from gpverify.motion.demonstrations import Demonstrations
from gpverify.simulation.rollouts import MOST_STATES

Family = Literal["beta", "dirichlet"]
_LEAST_SHARE = 1e-4
_VARIANCES = (1e-3, 0.03, 0.5, 4.0)  # of the hidden functions
_MOST_OUTSIDE = 0.2  # the share of steps that may lie outside the family
_MOST_ROWS, _HIGHEST_CONCENTRATION = 20_000, 1e7


class CoefficientModel:
    """Learned from runs that end at `goal`, or at zero. Below, x is measured from it.

    - "beta": x+_j = (2 b_j - 1) x_j, with each b_j Beta distributed.
    - "dirichlet": x+ = d |x|_1, where d and a lost share are Dirichlet. No state may be negative.

    The distributions vary with the state, over `lengthscale` times the runs' extent. Every mean
    share is at least 1e-4 and every concentration at least 1. So |x|^2, or |x|_1, loses a fixed
    share in expectation at each step, and runs converge almost surely. That holds by construction:
    nothing is checked.
    """

    def __init__(
        self,
        runs: Any,
        family: Family = "beta",
        *,
        goal: ArrayLike | None = None,
        lengthscale: float = 0.2,
    ) -> None:
        if family not in get_args(Family):
            raise InputError(f"family must be one of {list(get_args(Family))}, not {family!r}")
        shown = Demonstrations.read(runs, may_jump=True)
        self.family, count = family, shown.states.shape[1]
        self.goal = np.zeros(count) if goal is None else finite_vector(goal, "the goal", count)
        before = self._offsets(np.vstack([path[:-1] for path in shown.paths]))
        after = self._offsets(np.vstack([path[1:] for path in shown.paths]))
        kept = np.random.default_rng(0).permutation(len(before))[:_MOST_ROWS]
        kernel = SquaredExponential(1, finite_number(lengthscale, "lengthscale") * shown.spans)
        with np.errstate(all="ignore"):
            observed = self._shares(before[kept], after[kept])
        self._parts = [_Shares(kernel, before[kept], shares) for shares in observed]

    def moments(self, states: ArrayLike) -> tuple[Array, Array]:
        """The next state's mean and standard deviation, each as (points, states)."""
        offsets = self._offsets(states)
        weights = self._weights(offsets)
        totals = weights.sum(2, keepdims=True)
        means = weights / totals
        centres = self._next(offsets, means)
        spreads = self._next(offsets, means + np.sqrt(means * (1 - means) / (totals + 1))) - centres
        return self.goal + centres, abs(spreads)

    def simulate(self, start: ArrayLike, steps: int, *, runs: int = 1, seed: int = 0) -> Array:
        """Sampled runs, as (runs, 1 + steps, states)."""
        count, first = (
            whole_number(steps, "steps", 10**6),
            finite_vector(start, "the start", len(self.goal)),
        )
        total = whole_number(runs, "runs", MOST_STATES // (count * len(first)))
        random = np.random.default_rng(whole_number(seed, "seed", 2**53, least=0))
        path = [self._offsets(np.tile(first, (total, 1)))]
        for _ in range(count):
            draws = random.gamma(self._weights(path[-1])) + 1e-300
            path.append(self._next(path[-1], draws / draws.sum(2, keepdims=True)))
        return np.asarray(self.goal + np.stack(path, 1))

    def __repr__(self) -> str:
        return f"<CoefficientModel, {self.family}: Nothing was checked.>"

    def _offsets(self, states: ArrayLike) -> Array:
        offsets = points_in(states, len(self.goal)) - self.goal
        if self.family == "dirichlet" and (offsets < 0).any():
            raise InputError('with "dirichlet", no state may be below the goal; "beta" allows that')
        return offsets

    def _shares(self, before: Array, after: Array) -> Array:
        """As (distributions, steps, parts). `_next` is the inverse."""
        if self.family == "beta":
            return np.stack([1 + after / before, 1 - after / before], 2).swapaxes(0, 1) / 2
        shares = after / before.sum(1, keepdims=True)
        return np.column_stack([shares, 1 - shares.sum(1)])[None]

    def _next(self, offsets: Array, shares: Array) -> Array:
        if self.family == "beta":
            return (2 * shares[..., 0].T - 1) * offsets
        return np.asarray(shares[0, :, :-1] * offsets.sum(1, keepdims=True))

    def _weights(self, offsets: Array) -> Array:
        return np.array([part.weights(offsets) for part in self._parts])


class _Shares:
    """A Dirichlet distribution whose mean's logits and whose log concentration are GPs."""

    def __init__(self, kernel: SquaredExponential, points: Array, shares: Array) -> None:
        is_known = np.isfinite(shares).all(1)
        points, shares = points[is_known], shares[is_known]
        if not len(shares):
            raise InputError("a state never leaves the goal, so it has no coefficient; drop it")
        is_inside = (shares >= 0).all(1)
        if is_inside.sum() < 4 or 1 - is_inside.mean() > _MOST_OUTSIDE:
            raise InputError(
                f"only {is_inside.sum()} of {len(shares)} steps keep their distance from the goal "
                "or shorten it, as this family must. Check the goal, or use gpverify.stabilize"
            )
        points, shares = points[is_inside], shares[is_inside].clip(1e-9)
        logs, means = np.log(shares), shares.mean(0)
        concentration = (means * (1 - means)).sum() / (shares.var(0).sum() + 1e-7)

        def fitted(rows: Mask, scale: float) -> LatentFunctions:
            return LatentFunctions(kernel * scale, points[rows], priors, partial(_loss, logs[rows]))

        def held_out(scale: float) -> float:
            folds = np.arange(len(points)) % 2 == np.arange(2)[:, None]
            return sum(_loss(logs[~f], fitted(f, scale)(points[~f]))[0] for f in folds)

        # On few steps, a flexible mean would pass through them and leave no spread.
        priors = np.log([*means, concentration])
        self._functions = fitted(np.ones(len(points), bool), min(_VARIANCES, key=held_out))

    def weights(self, points: Array) -> Array:
        return _parameters(self._functions(points))[0]


def _loss(logs: Array, values: Array) -> tuple[float, Array]:
    """-ln likelihood of shares with these logarithms, and its slopes in the hidden values."""
    weights, free = _parameters(values)
    totals = weights.sum(1, keepdims=True)
    slopes = digamma(weights) - digamma(totals) - logs
    of_logits = free * (slopes - (free * slopes).sum(1, keepdims=True))
    of_logits *= totals * (1 - _LEAST_SHARE * free.shape[1])
    of_total = (slopes * weights / totals).sum(1, keepdims=True) * (totals - 1)
    of_total *= 1 - (totals - 1) / _HIGHEST_CONCENTRATION
    value = (gammaln(weights) - (weights - 1) * logs).sum() - gammaln(totals).sum()
    return float(value), np.hstack([of_logits, of_total])


def _parameters(values: Array) -> tuple[Array, Array]:
    """The Dirichlet weights, which always meet the constraints, and the unconstrained mean."""
    free = softmax(values[:, :-1], axis=1)
    means = _LEAST_SHARE + (1 - _LEAST_SHARE * free.shape[1]) * free
    totals = 1 + _HIGHEST_CONCENTRATION * expit(values[:, -1:] - np.log(_HIGHEST_CONCENTRATION))
    return means * totals, free
