"""A search for an experiment in which a claimed error bound fails too often."""

from __future__ import annotations

import math
import random as stdlib_random
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

import hypothesis
import numpy as np
from hypothesis import strategies as st
from hypothesis.errors import NoSuchExample
from numpy.typing import ArrayLike
from scipy.stats import binom

from gpverify.arrays import Array, finite_number, whole_number
from gpverify.errors import ContradictionError, InputError
from gpverify.gp import GP
from gpverify.kernels import AnyKernel
from gpverify.testing import strategies
from gpverify.testing.experiments import Design, Noise, RKHSFunction
from gpverify.threads import one_blas_thread

Width = Callable[[GP, Array], ArrayLike]
_JITTER = 1e-4  # the model's noise level, over the signal's, where the data have no noise


def check_bound(
    width: Width,
    *,
    norm: float | None,
    noise_std: float,
    delta: float,
    noise: str = "gaussian",
    adaptive: bool = True,
    domain: ArrayLike | None = None,
    examples: int = 100,
    false_alarm: float = 1e-6,
    seed: int = 0,
) -> None:
    """Raise `AssertionError`, with a small counterexample, if this claim is found to be false:

    With probability at least 1 - delta, |f(x) - mean(x)| <= width(gp, x) at all x at once.

    f has the RKHS norm `norm`, or is a draw from the prior if that is None. `gp` has one output,
    f's own kernel, and `noise_std` as its noise level. `noise` is "gaussian", "sub-gaussian" or
    "bounded", with `noise_std` as its constant or bound. Without `adaptive`, the inputs do not
    depend on the noise. The domain is [-1, 1] or its square unless one is given.

    An experiment that looks bad is run again on fresh seeds, and a binomial test decides. A true
    claim is rejected with a chance of at most `false_alarm`. Passing is evidence, not proof.
    """
    if (
        not 0 <= finite_number(delta, "delta") < 1
        or not 0 < finite_number(false_alarm, "false_alarm") < 1
    ):
        raise InputError("delta must lie in [0, 1), and false_alarm in (0, 1)")
    if min(finite_number(noise_std, "noise_std"), finite_number(norm or 0, "norm")) < 0:
        raise InputError("norm and noise_std must not be negative")
    judge = _Judge(width, delta, false_alarm / 2, np.random.default_rng(seed))
    settings = hypothesis.settings(
        max_examples=whole_number(examples, "examples", 10**6),
        database=None,
        deadline=None,
        suppress_health_check=list(hypothesis.HealthCheck),
        phases=[hypothesis.Phase.generate, hypothesis.Phase.shrink],
    )
    experiments = _experiments(norm, strategies.noises(noise_std, noise), adaptive, domain)
    try:
        with one_blas_thread():
            found = hypothesis.find(
                experiments, judge.rejects, settings=settings, random=stdlib_random.Random(seed)
            )
    except NoSuchExample:
        # A true bound may refuse with the chance delta, and this test gets half the false alarms.
        if judge.refusals > max(binom.isf(false_alarm / 2, judge.runs, delta), judge.runs / 2):
            raise AssertionError(
                "The bound refused most data, although they met its premises."
            ) from None
        return
    raise AssertionError(f"The bound is false. {judge.verdicts[found]}\n{found}")


@dataclass(frozen=True)
class _Experiment:
    kernel: AnyKernel
    design: Design
    noise: Noise
    function: RKHSFunction | None

    def __str__(self) -> str:
        truth = "a draw from the prior"
        if self.function is not None:
            truth = f"weights {self.function.weights} at {self.function.centres}"
        return f"  kernel: {self.kernel}\n  f: {truth}\n  {self.design}\n  {self.noise}"

    def fails(self, width: Width, random: np.random.Generator) -> bool:
        """Collect data once, and compare the error with the width at every site."""
        sites, noise = self.design.sites, self.noise.draw(random, self.design.count)
        truth: Array
        expected: Array
        if self.function is None:
            truth, expected = (
                self._prior_root @ random.normal(size=len(sites)),
                np.zeros(len(sites)),
            )
        else:
            truth = expected = self.function(sites)
        visits = self.design.visits(truth, noise, expected)
        signal = math.sqrt(self.kernel.diagonal(sites).max())
        gp = GP(
            sites[visits], truth[visits] + noise, self.kernel, self.noise.size or _JITTER * signal
        )
        widths = np.asarray(width(gp, sites), dtype=float).ravel()
        if len(widths) not in (1, len(sites)):
            raise InputError(f"width(gp, x) gave {len(widths)} numbers for {len(sites)} points")
        slack = 1e-7 * (signal + abs(truth).max())  # for the rounding of bounds that are attained
        return not (abs(truth - gp.mean(sites)[:, 0]) <= widths + slack).all()

    @cached_property
    def _prior_root(self) -> Array:
        values, vectors = np.linalg.eigh(self.kernel(self.design.sites, self.design.sites))
        return np.asarray(vectors * np.sqrt(np.maximum(values, 0)))


@st.composite
def _experiments(
    draw: st.DrawFn,
    norm: float | None,
    noises: st.SearchStrategy[Noise],
    adaptive: bool,
    domain: ArrayLike | None,
) -> _Experiment:
    box = [(-1.0, 1.0)] * draw(st.integers(1, 2)) if domain is None else domain
    noise = draw(noises)
    kernel = draw(strategies.kernels(box, unit=noise.size or 1.0))
    function = None if norm is None else draw(strategies.rkhs_functions(kernel, norm, box))
    return _Experiment(kernel, draw(strategies.designs(box, adaptive)), noise, function)


@dataclass
class _Judge:
    """Confirmation j has the level 6 false_alarm / (pi j)^2, and those sum to `false_alarm`."""

    width: Width
    delta: float
    false_alarm: float
    random: np.random.Generator
    verdicts: dict[_Experiment, str | None] = field(default_factory=dict)
    confirmations: int = 0
    runs: int = 0
    refusals: int = 0

    def rejects(self, experiment: _Experiment) -> bool:
        if experiment not in self.verdicts:
            self.verdicts[experiment] = self._verdict(experiment)
        return self.verdicts[experiment] is not None

    def _verdict(self, experiment: _Experiment) -> str | None:
        if not self.delta:
            found = self._failures(experiment, 5, enough=1)
            return (
                found and f"It claims certainty, but failed in run {found[1]} of this experiment:"
            )
        if self._failures(experiment, 30, enough=int(binom.isf(0.1, 30, self.delta)) + 1) is None:
            return None
        self.confirmations += 1
        level = 6 * self.false_alarm / (math.pi * self.confirmations) ** 2
        runs = int(np.clip(5 / self.delta, 200, 2000))
        found = self._failures(experiment, runs, enough=int(binom.isf(level, runs, self.delta)) + 1)
        return found and (
            f"It failed {found[0]} times in {found[1]} fresh runs of this experiment, where delta "
            f"is {self.delta:g} (chance of a false alarm: at most {2 * self.false_alarm:g}):"
        )

    def _failures(self, experiment: _Experiment, runs: int, enough: int) -> tuple[int, int] | None:
        """The failures and the runs that they took, as soon as there are enough."""
        failures = 0
        for run in range(1, runs + 1):
            self.runs += 1
            try:
                failures += experiment.fails(self.width, self.random)
            except ContradictionError:  # a refusal claims nothing
                self.refusals += 1
            if failures >= enough:
                return failures, run
        return None
