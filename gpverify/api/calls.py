"""certify, verify, check and load."""

import math
import time
from collections.abc import Callable
from pathlib import Path
from typing import get_args

from numpy.typing import ArrayLike

from gpverify.api.certificate import Certificate
from gpverify.api.progress import progress_bar
from gpverify.api.result import Result
from gpverify.arithmetic import Boxes, FloatBall
from gpverify.arrays import finite_number, finite_vector
from gpverify.bounds import AnyPlantBound, Band
from gpverify.claims.assumptions import Subject
from gpverify.claims.checker import Proof, check_file
from gpverify.claims.outcome import Failure
from gpverify.claims.region import require_dimension, require_levels
from gpverify.claims.workers import started
from gpverify.errors import InputError, NotProvedError
from gpverify.lyapunov import Quadratic
from gpverify.search.branching import Resources
from gpverify.search.census import Equilibria, census
from gpverify.search.certification import certify_region
from gpverify.search.finding import Finding
from gpverify.search.levels import Gap
from gpverify.search.plants import Uncertainty
from gpverify.search.verification import verify_region
from gpverify.systems import System


def certify(
    system: System,
    *,
    near: ArrayLike | None = None,
    lyapunov: Quadratic | str = "auto",
    error: Band | AnyPlantBound | None = None,
    timeout: float | None = 60.0,
    memory_mb: float = 1024,
    workers: int | None = None,
    progress: bool = True,
) -> Result:
    """Find an equilibrium, a Lyapunov function V and the largest region of attraction for that V.

    Without `error`, the claim is that the model's mean converges to the equilibrium. With a
    `Band`, every system in it enters the smallest target set that V allows. With any other of
    `gpverify.bounds`, the plant does. `near` picks the equilibrium; by default it is the stable
    one nearest to the domain's centre. At `timeout` seconds, at `memory_mb` of pending boxes or
    on Ctrl-C, the region proved so far is returned.
    """
    _require_system(system)
    if isinstance(lyapunov, str):
        if lyapunov != "auto":
            raise InputError(f"lyapunov must be 'auto' or a function, not {lyapunov!r}")
        given = None
    else:
        require_dimension(system, given := lyapunov)
    start = None if near is None else finite_vector(near, "near", system.dimension)
    is_mean = isinstance(error, Band) and not any(error.beta + error.disturbance)
    return _search(
        lambda resources: certify_region(
            system, start, given, Uncertainty.of(system, None if is_mean else error), resources
        ),
        timeout,
        memory_mb,
        workers,
        progress,
    )


def verify(
    system: System,
    lyapunov: Quadratic,
    *,
    inner: float,
    outer: float,
    error: Band | AnyPlantBound | None = None,
    timeout: float | None = 60.0,
    memory_mb: float = 1024,
    workers: int | None = None,
    progress: bool = True,
) -> Result:
    """Decide whether every trajectory from {V <= outer} enters {V <= inner} and stays.

    The conditions are that V decreases between the levels, that the region lies in the domain,
    and in discrete time that the target maps into itself. The other arguments are `certify`'s.
    """
    _require_system(system)
    require_dimension(system, lyapunov)
    levels = Gap(finite_number(inner, "inner"), finite_number(outer, "outer"))
    require_levels(*levels)
    return _search(
        lambda resources: verify_region(
            system, lyapunov, levels, Uncertainty.of(system, error), resources
        ),
        timeout,
        memory_mb,
        workers,
        progress,
    )


def equilibria(
    system: System, box: ArrayLike | None = None, *, timeout: float = 20.0
) -> Equilibria:
    """All equilibria of the mean in a box, or in the domain, each enclosed and classified."""
    _require_system(system)
    within = (
        system.domain if box is None else Boxes.from_intervals(box, "the box", system.dimension)
    )
    with FloatBall.active():
        return census(system, within, time.monotonic() + finite_number(timeout, "timeout"))


def check(
    path: str | Path,
    exact: bool = False,
    *,
    require: Subject | None = None,
    workers: int | None = None,
) -> Result:
    """Recompute a saved certificate's proof from its data. `exact` uses Arb in place of float64.

    With `require`, a certificate about a lesser subject fails: "plant" is above "band", and that
    is above "mean".
    """
    subjects = get_args(Subject)
    if require not in (None, *subjects):
        raise InputError(f"require must be one of {list(subjects)}, not {require!r}")
    outcome = check_file(path, exact, workers)
    if (
        require
        and isinstance(outcome, Proof)
        and subjects.index(outcome.subject) < subjects.index(require)
    ):
        reason = f"The certificate is about the model's {outcome.subject}, not about the {require}."
        outcome = Failure("subject", reason)
    return Result.of(Finding(outcome))


def load(path: str | Path) -> Certificate:
    """Check a saved certificate and return it. Raises `NotProvedError` if it does not pass."""
    result = check(path)
    if result.certificate is None:
        raise NotProvedError(f"{path} does not prove its claim. {result.reason}")
    return result.certificate


def _require_system(system: System) -> None:
    if not isinstance(system, System):
        raise InputError(
            f"expected a gpverify.System, not a {type(system).__name__}; "
            "wrap a model as System(gp, targets=..., domain=...)"
        )


def _search(
    search: Callable[[Resources], Finding],
    timeout: float | None,
    memory_mb: float,
    workers: int | None,
    progress: bool,
) -> Result:
    seconds = math.inf if timeout in (None, math.inf) else finite_number(timeout, "timeout")
    if min(seconds, finite_number(memory_mb, "memory_mb")) < 0:
        raise InputError("timeout and memory_mb must not be negative")
    deadline = time.monotonic() + seconds
    with FloatBall.active(), started(workers) as pool, progress_bar(progress) as update:
        try:
            finding = search(Resources(pool, deadline, int(memory_mb * 2**20), update))
        except KeyboardInterrupt:
            finding = Finding(Failure("decrease", "Interrupted before anything was proved."))
    return Result.of(finding)
