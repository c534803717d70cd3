"""One call for the five ways to read a GP as a dynamical system."""

from dataclasses import dataclass
from functools import partial
from typing import Literal, get_args

import numpy as np
from numpy.typing import ArrayLike

from gpverify.api.calls import reach, require_system
from gpverify.api.tube_certificate import TubeCertificate
from gpverify.arrays import Array, finite_vector, whole_number
from gpverify.bounds import AnyPlantBound, Band
from gpverify.errors import InputError, NotProvedError
from gpverify.extensions.moments import covariance_matrix, matched_moments
from gpverify.simulation.draws import Draws, Scenario
from gpverify.simulation.rollouts import MOST_STATES, rollouts
from gpverify.systems import System

Reading = Literal["deterministic", "robust", "belief", "stochastic", "scenario"]


@dataclass(frozen=True, eq=False, repr=False)
class Simulation:
    """Only the robust reading is checked, and has a `certificate`.

    `centres` is the mean path, or the tube's middle, as (1 + steps, states). `covariances` has a
    matrix for each step, and `runs` is (runs, 1 + steps, states), where the reading gives them.
    """

    reading: Reading
    centres: Array
    covariances: Array | None = None
    runs: Array | None = None
    certificate: TubeCertificate | None = None

    def __repr__(self) -> str:
        said = "Nothing was checked." if self.certificate is None else self.certificate.headline
        return f"<Simulation, {self.reading}: {said}>"


def simulate(
    system: System,
    start: ArrayLike,
    steps: int,
    reading: Reading = "deterministic",
    *,
    error: Band | AnyPlantBound | None = None,
    covariance: ArrayLike | None = None,
    runs: int = 100,
    seed: int = 0,
) -> Simulation:
    """Step a discrete-time system forward.

    - "deterministic" follows the mean.
    - "robust" proves a tube for all systems within `error`, as `reach` does, also from a box.
    - "belief" takes each state for Gaussian, with the exact moments of one step.
    - "stochastic" adds independent noise of the posterior's variance at each step of each run.
    - "scenario" draws one function for each run, so a run that returns to a state repeats its step.

    For the last three, the start is Gaussian with this `covariance`, if there is one.
    """
    require_system(system)
    if reading not in get_args(Reading):
        raise InputError(f"reading must be one of {list(get_args(Reading))}, not {reading!r}")
    if not system.is_discrete:
        raise InputError('these readings need discrete time: the targets "next" or "delta"')
    if (reading == "robust") != (error is not None):
        raise InputError('the reading "robust" needs error=, and no other takes it')
    if covariance is not None and reading in ("deterministic", "robust"):
        raise InputError(f'the reading "{reading}" takes no covariance')
    if reading == "robust":
        result = reach(system, start, steps, error=error)
        if (certificate := result.certificate) is None:
            raise NotProvedError(result.reason)
        return Simulation(reading, certificate.bounds.mean(2), certificate=certificate)
    first, count = (
        finite_vector(start, "the start", system.dimension),
        whole_number(steps, "steps", 10**6),
    )
    spread = covariance_matrix(0 if covariance is None else covariance, system.dimension)
    if reading == "deterministic":
        paths = rollouts(system, first[None], count)
        return Simulation(reading, paths[0], runs=paths)
    if reading == "belief":
        beliefs = [(first, spread)]
        for _ in range(count):
            beliefs.append(matched_moments(system, *beliefs[-1]))
        means, covariances = map(np.array, zip(*beliefs, strict=True))
        return Simulation(reading, means, covariances)
    random = np.random.default_rng(whole_number(seed, "seed", 2**53, least=0))
    total = whole_number(runs, "runs", MOST_STATES // count)
    starts = random.multivariate_normal(first, spread, total, check_valid="ignore")
    draws = partial(Scenario if reading == "scenario" else Draws, system.gp, random)
    paths = rollouts(system, starts, count, draws)
    offsets = paths - paths.mean(0)
    covariances = np.einsum("rti,rtj->tij", offsets, offsets) / max(total - 1, 1)
    return Simulation(reading, paths.mean(0), covariances, paths)
