"""Learning a V for each goal, under which the model needs little correction.

A step that lacks the decrease d is corrected by about d / |grad V|. With the gradients of the last
round held fixed, the sum of those corrections is convex in V.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from gpverify.arithmetic import Monomials
from gpverify.arrays import Array
from gpverify.lyapunov import Quadratic, SquareSum
from gpverify.search.solvers import solved

_ROUNDS = 3
_MARGIN = 0.1  # a step should cross V's level sets by this share of its length
_SIZE = 1e-7  # the price of large coefficients
_LEAD = 1.5  # at a goal's own samples, the others' V should be this many times higher


@dataclass(frozen=True)
class Steps:
    """Those that should lead to one goal, in the scaled coordinates z of its V."""

    goal: Array
    scales: Array
    starts: Array
    ends: Array
    weights: Array  # 1 on the demonstrations and their runs, and less elsewhere
    decay: float

    @property
    def lengths(self) -> Array:
        return np.asarray(np.linalg.norm((self.ends - self.starts) * self.scales, axis=1))

    def scaled(self, points: Array) -> Array:
        return (points - self.goal) / self.scales

    def unscaled(self, points: Array) -> Array:
        return self.goal + points * self.scales

    def steepness(self, well: SquareSum) -> Array:
        """|grad V| at the ends."""
        nudges, ends = 1e-6 * np.diag(self.scales), self.unscaled(self.ends)
        slopes = [(well(ends + h) - well(ends - h)) / (2 * h.sum()) for h in nudges]
        return np.asarray(np.linalg.norm(slopes, axis=0) + 1e-9 / self.scales.max())

    def effort(self, well: SquareSum) -> float:
        before, after = (well(self.unscaled(each)) for each in (self.starts, self.ends))
        lack = (after - (1 - self.decay) * before) / self.steepness(well)
        return float(self.weights @ np.maximum(lack + _MARGIN * self.lengths, 0))

    def plain(self) -> SquareSum:
        """|z|^2."""
        return SquareSum(Quadratic(np.diag(self.scales**-2.0), self.goal), self.scales)


def learned_wells(
    all_steps: list[Steps], half_degree: int, ramps: list[Array], are_rivals: bool
) -> list[SquareSum]:
    """Sums of squares of that degree, plus multiples of the squared ramps, by one SDP a round.

    If they are rivals, each V is also asked to be the least on its own demonstrations.
    """
    import cvxpy  # slow to import

    unknowns = [_Unknown(*each, half_degree) for each in zip(all_steps, ramps, strict=True)]
    wells = [steps.plain() for steps in all_steps]
    rounds = [wells]
    for _ in range(_ROUNDS):
        cost = sum(each.cost(well) for each, well in zip(unknowns, wells, strict=True))
        if are_rivals:
            cost += sum(
                own.lead_lacking(well, rival)
                for own, well in zip(unknowns, wells, strict=True)
                for rival in unknowns
                if rival is not own
            )
        if not solved(cvxpy.Problem(cvxpy.Minimize(cost), [each.link for each in unknowns])):
            break
        rounds.append(wells := [each.found() for each in unknowns])
    return min(rounds[1:] or rounds, key=lambda each: sum(map(Steps.effort, all_steps, each)))


class _Unknown:
    """V = |z|^2 + m' G m + sum_i w_i max(0, ramps_i . m)^2, with G and w not negative."""

    def __init__(self, steps: Steps, ramps: Array, half_degree: int) -> None:
        import cvxpy

        self._steps, self._ramps, count = steps, ramps, len(steps.goal)
        self._basis = Monomials.up_to(count, 2 * half_degree)
        self._degree = 2 if len(ramps) else half_degree
        powers = Monomials.up_to(count, half_degree).exponents[1:]
        places = self._basis.find((powers[:, None] + powers).reshape(-1, count))
        collect = sparse.csr_matrix((np.ones(len(places)), (places, np.arange(len(places)))))
        self._gram = cvxpy.Variable((len(powers),) * 2, PSD=True)
        self._shares = cvxpy.Variable(len(ramps) + 1, nonneg=True)  # CVXPY has no empty variable
        self._terms = cvxpy.Variable(len(self._basis) - 1 - count)
        self.link = self._terms == collect[1 + count :] @ cvxpy.vec(self._gram, order="C")

    def values(self, factors: list[Array], points: list[Array]) -> Any:
        """sum_i factors_i V(points_i), with a row for each point."""
        count = len(self._steps.goal)
        fixed, terms, ramps = (
            sum(parts)
            for parts in zip(
                *(
                    (
                        factor * (z**2).sum(1),
                        factor * self._basis.evaluate(z.T)[1 + count :],
                        factor * np.maximum(self._ramp_values(z), 0) ** 2,
                    )
                    for factor, z in zip(factors, points, strict=True)
                ),
                strict=True,
            )
        )
        return fixed + self._terms @ terms + self._shares @ ramps

    def cost(self, last: SquareSum) -> Any:
        import cvxpy

        steps, usual = self._steps, self._steps.lengths.mean()
        rates = 1 / (steps.steepness(last) * usual)
        lack = self.values([rates, (steps.decay - 1) * rates], [steps.ends, steps.starts])
        effort = steps.weights @ cvxpy.pos(lack + _MARGIN * steps.lengths / usual)
        size = cvxpy.trace(self._gram) + cvxpy.sum(self._shares)
        return effort / steps.weights.sum() + _SIZE * size

    def lead_lacking(self, last: SquareSum, rival: "_Unknown") -> Any:
        import cvxpy

        own = self._steps.starts[self._steps.weights == 1][::3]
        points = self._steps.unscaled(own)
        rates = 1 / (last(points) + 0.1)
        lack = self.values([_LEAD * rates], [own]) - rival.values(
            [rates], [rival._steps.scaled(points)]
        )
        return 10 * cvxpy.sum(cvxpy.pos(lack)) / len(own)

    def found(self) -> SquareSum:
        """A triangular factor that ends in the z_j leaves the largest quadratic below V."""
        steps, count = self._steps, len(self._steps.goal)
        sizes, directions = np.linalg.eigh(self._gram.value)
        factor = (directions * np.sqrt(np.maximum(sizes, 0))).T
        factor = np.linalg.qr(factor[:, ::-1]).R[:, ::-1]
        linear = factor[-count:, :count]
        matrix = (np.eye(count) + linear.T @ linear) / np.outer(steps.scales, steps.scales)
        ramps = self._ramps * np.sqrt(np.maximum(self._shares.value[1:], 0))[:, None]
        base = Quadratic(matrix, steps.goal)
        return SquareSum(base, steps.scales, self._degree, tuple(factor[:-count]), tuple(ramps))

    def _ramp_values(self, points: Array) -> Array:
        monomials = Monomials.up_to(points.shape[1], 2).evaluate(points.T)[1:]
        return np.vstack([np.zeros(len(points)), self._ramps @ monomials])
