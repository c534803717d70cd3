"""Finding an equilibrium, and then the Lyapunov function with the largest proved region."""

import time
from dataclasses import replace
from typing import Any, Literal, get_args

from gpverify.arithmetic import Boxes, FloatBall
from gpverify.arrays import Array
from gpverify.claims.checker import Proof
from gpverify.claims.outcome import Failure
from gpverify.digits import vector
from gpverify.lyapunov import AnyLyapunov, Expression, LyapunovFunction, Quadratic
from gpverify.search.bellman import bellman_candidate
from gpverify.search.branching import Resources
from gpverify.search.equilibria import equilibria, linearisation
from gpverify.search.finding import Finding
from gpverify.search.landscape import Landscape
from gpverify.search.linear import is_stable, poles, quadratic_candidates
from gpverify.search.plants import Uncertainty
from gpverify.search.proving import no_level, prove
from gpverify.search.regions import holds
from gpverify.search.rounds import NO_BASIN, best_quadratic, in_rounds, most_promising
from gpverify.search.sos import prove_by_squares, prove_globally
from gpverify.search.task import Candidate, Constraints, Task
from gpverify.systems import System, SystemEnclosure

Method = Literal["auto", "linearisation", "quadratic", "polynomial", "sos", "bellman"]
METHODS = get_args(Method)


def certify_region(
    system: System,
    near: Array | None,
    wanted: Any,
    uncertainty: Uncertainty,
    constraints: Constraints,
    resources: Resources,
) -> Finding:
    """`wanted` is a method, a Lyapunov function, or the formula of one."""
    dynamics = SystemEnclosure(system, uncertainty.band, FloatBall, system.domain)
    if near is None and isinstance(wanted, LyapunovFunction):
        near = wanted.minimum
    if isinstance(equilibrium := _stable_equilibrium(dynamics, near), Failure):
        return Finding(equilibrium)
    if not constraints.allow(rest := equilibrium.centres)[0]:
        reason = f"The equilibrium at {vector(rest[0])} is unsafe, or needs an input past a limit."
        return Finding(Failure("fence", reason))
    if not ((system.domain.low < rest) & (rest < system.domain.high)).all():
        reason = f"The equilibrium at {vector(rest[0])} is on the domain's edge. Widen the domain."
        return Finding(Failure("domain", reason))
    task = Task(system, uncertainty.band, uncertainty.assumptions, constraints, equilibrium)
    if wanted == "sos" and (everywhere := prove_globally(task, resources.workers)):
        return Finding(everywhere)
    quadratics = quadratic_candidates(
        system, linearisation(dynamics, equilibrium.centres)[0], equilibrium.centres[0]
    )
    if (
        start := most_promising(task, [wanted] if isinstance(wanted, Quadratic) else quadratics)
    ) is None:
        return Finding(no_level(task))
    if isinstance(wanted, Quadratic) or wanted == "linearisation":
        return _containing(task, prove(task, start, resources))
    if wanted == "auto":
        return _containing(
            task, in_rounds(task, dynamics, start, prove(task, start, resources), resources)
        )
    if wanted == "polynomial":
        return _containing(task, in_rounds(task, dynamics, start, None, resources))

    landscape = Landscape(task, dynamics, start)
    if not landscape.basin_volume:
        return Finding(NO_BASIN)
    halfway = (time.monotonic() + resources.deadline) / 2
    if wanted == "sos":
        finding = prove_by_squares(landscape, resources, halfway)
    else:
        candidate = _proposed(landscape, start, wanted, halfway)
        finding = (
            Finding(no_level(task)) if candidate is None else prove(task, candidate, resources)
        )
    return _containing(task, replace(finding, basin_volume=landscape.basin_volume))


def _proposed(
    landscape: Landscape, start: Candidate, wanted: Any, deadline: float
) -> Candidate | None:
    task = landscape.task
    if wanted == "bellman":
        return bellman_candidate(landscape, deadline)
    if wanted == "quadratic":
        return best_quadratic(landscape, start, deadline)
    if not isinstance(wanted, AnyLyapunov):
        wanted = Expression.of(wanted, task.system.states, landscape.home.minimum)
    judged = landscape.judged(wanted)
    return judged and judged[0]


def _containing(task: Task, finding: Finding) -> Finding:
    if not isinstance(proof := finding.outcome, Proof):
        return finding
    wanted, claim = task.constraints.must_contain, proof.regions[0]
    for point in wanted[~holds(claim, claim.outer, wanted)]:
        reason = (
            f"The largest region that was proved does not hold {vector(point)}. That start may "
            "not converge; otherwise raise the timeout, or try another kind of V."
        )
        return replace(finding, outcome=Failure("must_contain", reason), partial=proof)
    return finding


def _stable_equilibrium(dynamics: SystemEnclosure, near: Array | None) -> Boxes | Failure:
    """The one nearest to `near`, or else the stable one nearest to the domain's centre."""
    system = dynamics.system
    unstable = ""
    for box in equilibria(dynamics, system.domain.centres[0] if near is None else near):
        jacobian = linearisation(dynamics, box.centres)[0]
        if not is_stable(system, jacobian):
            unstable = unstable or (
                f"The equilibrium at {vector(box.centres[0])} looks unstable: its linearisation "
                f"has the eigenvalues {vector(poles(system, jacobian), 4)}."
            )
        elif near is None or not unstable:
            return box
        else:
            hint = f" There is a stable one at {vector(box.centres[0])}; give that as near."
            return Failure("equilibrium", unstable + hint)
    found = f"{unstable} No stable one was" if unstable else "No isolated equilibrium was"
    suspects = "the controller, " * bool(system.structure.controller)
    advice = f"Check {suspects}the model's targets and its domain, or say where to look with near."
    return Failure("equilibrium", f"{found} found in the domain. {advice}")
