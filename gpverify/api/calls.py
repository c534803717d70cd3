"""certify, verify, reach, check and load."""

import math
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any, get_args

import numpy as np
from numpy.typing import ArrayLike

from gpverify.api.certificate import Certificate, SavedFile
from gpverify.api.clusters import connected
from gpverify.api.identity import other_model
from gpverify.api.progress import progress_bar
from gpverify.api.region_certificate import RegionCertificate
from gpverify.api.result import Result
from gpverify.api.tube_certificate import TubeCertificate
from gpverify.arithmetic import ArbBall, Boxes, FloatBall
from gpverify.arrays import finite_array, finite_number, finite_vector, points_in, whole_number
from gpverify.bounds import AnyPlantBound, Band
from gpverify.claims.assumptions import Rank
from gpverify.claims.checker import Proof, check_file
from gpverify.claims.outcome import Failure
from gpverify.claims.region import RegionClaim, require_dimension, require_levels
from gpverify.claims.tube import MOST_STEPS, start_box
from gpverify.claims.workers import started
from gpverify.errors import InputError, NotProvedError
from gpverify.lyapunov import AnyLyapunov, Expression
from gpverify.notation.constraints import safe_formulas
from gpverify.search.branching import Resources
from gpverify.search.census import Equilibria, census
from gpverify.search.certification import METHODS, certify_region
from gpverify.search.chaining import chained
from gpverify.search.finding import Finding
from gpverify.search.levels import Gap
from gpverify.search.plants import Uncertainty
from gpverify.search.solvers import solving_until
from gpverify.search.task import Constraints
from gpverify.search.tubes import prove_tube
from gpverify.search.verification import verify_region
from gpverify.systems import System


def certify(
    system: System,
    *,
    near: ArrayLike | None = None,
    lyapunov: Any = "auto",
    error: Band | AnyPlantBound | None = None,
    avoid: Any = (),
    input_limits: ArrayLike | None = None,
    must_contain: ArrayLike | None = None,
    timeout: float | None = 30.0,
    memory_mb: float = 1024,
    workers: int | None = None,
    executor: Any = None,
    progress: bool = True,
) -> Result[RegionCertificate]:
    """Find an equilibrium, a Lyapunov function V and the largest region of attraction for that V.

    `lyapunov` is "auto", "linearisation", "quadratic", "polynomial", "sos" or "bellman", or your
    own function or formula. Without `error`, the claim is that the model's mean converges to the
    equilibrium. With a `Band`, every system in it enters the smallest target set that V allows.
    With any other of `gpverify.bounds`, the plant does. `near` picks the equilibrium; by default
    it is the stable one nearest to the domain's centre.

    The region keeps off the sets in `avoid`, which are inequalities, keeps the controller within
    `input_limits`, and holds the points `must_contain`. At `timeout` seconds, at `memory_mb` of
    pending boxes or on Ctrl-C, the region proved so far is returned.

    `workers` threads bound the boxes, by default one for each core. An `executor` takes their
    place: any `concurrent.futures.Executor`, a Dask client, or a Dask scheduler's address.
    """
    require_system(system)
    if not (isinstance(lyapunov, str) and lyapunov in METHODS):
        function = given_function(system, lyapunov)
        if isinstance(function, Expression) and function is not lyapunov:
            lyapunov = function.expression  # its centre will be the equilibrium
    start = None if near is None else finite_vector(near, "near", system.dimension)
    wanted = points_in(
        np.zeros((0, system.dimension)) if must_contain is None else must_contain, system.dimension
    )
    constraints = Constraints(safe_formulas(system.structure, avoid, input_limits), wanted)
    is_mean = isinstance(error, Band) and not any(error.beta + error.disturbance)

    def search(resources: Resources) -> Finding:
        uncertainty, resources = _bounded(system, None if is_mean else error, resources)
        with solving_until(resources.deadline):
            return certify_region(system, start, lyapunov, uncertainty, constraints, resources)

    return searched(system, search, timeout, memory_mb, workers, progress, executor)


def verify(
    system: System,
    lyapunov: Any,
    *,
    inner: float,
    outer: float,
    error: Band | AnyPlantBound | None = None,
    avoid: Any = (),
    input_limits: ArrayLike | None = None,
    timeout: float | None = 60.0,
    memory_mb: float = 1024,
    workers: int | None = None,
    executor: Any = None,
    progress: bool = True,
) -> Result[RegionCertificate]:
    """Decide whether every trajectory from {V <= outer} enters {V <= inner} and stays.

    The conditions are that V decreases between the levels, that the region lies in the domain,
    and in discrete time that the target maps into itself. Of a sublevel set with several parts,
    that around V's centre is meant. The other arguments are `certify`'s.
    """
    require_system(system)
    function, safe = (
        given_function(system, lyapunov),
        safe_formulas(system.structure, avoid, input_limits),
    )
    levels = Gap(finite_number(inner, "inner"), finite_number(outer, "outer"))
    require_levels(*levels)

    def search(resources: Resources) -> Finding:
        uncertainty, resources = _bounded(system, error, resources)
        return verify_region(system, function, levels, uncertainty, safe, resources)

    return searched(system, search, timeout, memory_mb, workers, progress, executor)


def reach(
    system: System,
    start: ArrayLike,
    steps: int,
    *,
    error: Band | AnyPlantBound | None = None,
    timeout: float | None = 60.0,
    workers: int | None = None,
    progress: bool = True,
) -> Result[TubeCertificate]:
    """Prove an ellipsoid for each of so many steps, which holds every run from `start`.

    The system is in discrete time. `start` is a state, or a (low, high) pair for each state. The
    other arguments are `certify`'s.
    """
    require_system(system)
    if not system.is_discrete:
        raise InputError('a tube needs discrete time: the targets "next" or "delta"')
    box = given_start(system, start)
    if not system.domain.encloses(box)[0]:
        raise InputError("the start must lie in the domain")
    count = whole_number(steps, "steps", MOST_STEPS)

    def search(resources: Resources) -> Finding:
        return prove_tube(system, box, count, *_bounded(system, error, resources))

    return searched(system, search, timeout, workers=workers, progress=progress)


def chain(
    first: Certificate, second: Certificate, *, workers: int | None = None
) -> Result[RegionCertificate]:
    """Join two certificates of one system and subject: from the first region to the second target.

    The first one's target must lie in the second one's region. Their assumptions are joined.
    """
    if not all(isinstance(getattr(each, "claim", None), RegionClaim) for each in (first, second)):
        raise InputError("only two certificates of one region each can be chained")
    if first.system.stored() != second.system.stored() or first.subject != second.subject:
        raise InputError("the certificates must be about the same system and the same subject")
    with FloatBall.active(), started(workers) as pool:
        return Result.of(Finding(chained(first.proof, second.proof, pool)))


def equilibria(
    system: System, box: ArrayLike | None = None, *, timeout: float = 20.0
) -> Equilibria:
    """All equilibria of the mean in a box, or in the domain, each enclosed and classified."""
    require_system(system)
    within = (
        system.domain if box is None else Boxes.from_intervals(box, "the box", system.dimension)
    )
    with FloatBall.active():
        return census(system, within, time.monotonic() + finite_number(timeout, "timeout"))


def check(
    path: str | Path,
    exact: bool = False,
    *,
    require: Rank | None = None,
    model: System | str | Path | None = None,
    workers: int | None = None,
    executor: Any = None,
) -> Result[Any]:
    """Recompute a saved certificate's proof from its data. `exact` uses Arb in place of float64.

    With `require`, a certificate about a lesser subject fails: "plant" is above "band", and that
    is above "mean". Motions, stochastic models and plans are none of these. With `model`, a
    system or its file, a certificate about any other dynamics fails. `workers` and `executor` are
    as for `certify`.
    """
    subjects = get_args(Rank)
    if require not in (None, *subjects):
        raise InputError(f"require must be one of {list(subjects)}, not {require!r}")
    if model is not None:
        model = System.load(model) if isinstance(model, str | Path) else model
        require_system(model)
    # Arb holds the interpreter lock, and its precision is global.
    with connected(executor, workers, may_thread=not exact) as pool:
        outcome = check_file(path, ArbBall if exact else FloatBall, pool)
    if model is not None and isinstance(outcome, Proof):
        outcome = other_model(outcome, model) or outcome
    if (
        require
        and isinstance(outcome, Proof)
        and outcome.subject not in subjects[subjects.index(require) :]
    ):
        whose = "the model's" if outcome.subject in subjects else "a"
        reason = f"The certificate is about {whose} {outcome.subject}, not about the {require}."
        outcome = Failure("subject", reason)
    result = Result.of(Finding(outcome))
    if result.certificate is not None:
        result.certificate.file = SavedFile.at(path)
    return result


def load(path: str | Path) -> Any:
    """Check a saved certificate and return it as its own kind, or raise `NotProvedError`."""
    result = check(path)
    if result.certificate is None:
        raise NotProvedError(f"{path} does not prove its claim. {result.reason}")
    return result.certificate


def _bounded(
    system: System, error: Band | AnyPlantBound | None, resources: Resources
) -> tuple[Uncertainty, Resources]:
    """A bound's sums over many rows cannot be cut short, so they take no time from the search."""
    began, uncertainty = time.monotonic(), Uncertainty.of(system, error)
    return uncertainty, replace(resources, deadline=resources.deadline + time.monotonic() - began)


def given_start(system: System, start: ArrayLike) -> Boxes:
    """From a state, or a (low, high) pair for each state."""
    ends = np.atleast_1d(finite_array(start, "the start"))
    return start_box(np.column_stack([ends, ends]) if ends.ndim == 1 else ends, system.dimension)


def given_function(system: System, given: Any) -> AnyLyapunov:
    if isinstance(given, AnyLyapunov):
        require_dimension(system, given)
        return given
    try:
        return Expression.of(given, system.states)
    except InputError as error:
        raise InputError(
            f"V must come from gpverify.lyapunov or be a formula, and certify also takes one of "
            f"{list(METHODS)}. As a formula: {error}"
        ) from None


def require_system(system: System) -> None:
    if not isinstance(system, System):
        raise InputError(
            f"expected a gpverify.System, not a {type(system).__name__}; "
            "wrap a model as System(gp, targets=..., domain=...)"
        )


def searched(
    system: System,
    search: Callable[[Resources], Finding],
    timeout: float | None,
    memory_mb: float = 1024,
    workers: int | None = None,
    progress: bool = True,
    executor: Any = None,
) -> Result[Any]:
    """Run a search within its limits."""
    seconds = math.inf if timeout in (None, math.inf) else finite_number(timeout, "timeout")
    if min(seconds, finite_number(memory_mb, "memory_mb")) < 0:
        raise InputError("timeout and memory_mb must not be negative")
    deadline = time.monotonic() + seconds
    with (
        FloatBall.active(),
        connected(executor, workers) as pool,
        progress_bar(progress) as update,
    ):
        try:
            finding = search(Resources(pool, deadline, int(memory_mb * 2**20), update))
        except KeyboardInterrupt:
            finding = Finding(Failure("decrease", "Interrupted before anything was proved."))
    return Result.of(finding, system)
