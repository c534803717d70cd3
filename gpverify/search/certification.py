"""Finding an equilibrium, and then the Lyapunov function with the largest proved region."""

import time
from dataclasses import replace
from typing import Any, Literal, get_args

from gpverify.arithmetic import Boxes, FloatBall
from gpverify.arrays import Array
from gpverify.claims.checker import Proof
from gpverify.claims.outcome import Failure
from gpverify.claims.workers import Workers
from gpverify.digits import vector
from gpverify.lyapunov import AnyLyapunov, Expression, LyapunovFunction, Quadratic
from gpverify.search.bellman import bellman_candidate
from gpverify.search.branching import Resources
from gpverify.search.chaining import chained
from gpverify.search.equilibria import equilibria, linearisation
from gpverify.search.estimates import Estimator
from gpverify.search.finding import Finding
from gpverify.search.landscape import Landscape
from gpverify.search.levels import sampled_gap
from gpverify.search.linear import is_stable, poles, quadratic_candidates
from gpverify.search.plants import Uncertainty
from gpverify.search.proving import NO_CONTRACTION, no_level, prove
from gpverify.search.regions import holds, volume_of
from gpverify.search.sampled_programs import improved
from gpverify.search.sos import prove_by_squares, prove_globally
from gpverify.search.task import Candidate, Constraints, Task
from gpverify.systems import System, SystemEnclosure

Method = Literal["auto", "linearisation", "quadratic", "polynomial", "sos", "bellman"]
METHODS = get_args(Method)

_DEGREES = {1: (4, 8), 2: (8, 12), 3: (4, 6, 8), 4: (4, 6)}  # above four states, (4,) on request
_LEAST_GAIN = 1.005
_NO_BASIN = Failure(
    "decrease",
    "No sampled start converges. Try lyapunov='linearisation', or a domain closer around the "
    "equilibrium.",
)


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
        start := _most_promising(task, [wanted] if isinstance(wanted, Quadratic) else quadratics)
    ) is None:
        return Finding(no_level(task))
    if isinstance(wanted, Quadratic) or wanted == "linearisation":
        return _containing(task, prove(task, start, resources))
    if wanted == "auto":
        return _containing(
            task, _in_rounds(task, dynamics, start, prove(task, start, resources), resources)
        )
    if wanted == "polynomial":
        return _containing(task, _in_rounds(task, dynamics, start, None, resources))

    landscape = Landscape(task, dynamics, start)
    if not landscape.basin_volume:
        return Finding(_NO_BASIN)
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
        return _best_quadratic(landscape, start, deadline)
    if not isinstance(wanted, AnyLyapunov):
        wanted = Expression.of(wanted, task.system.states, landscape.home.minimum)
    judged = landscape.judged(wanted)
    return judged and judged[0]


def _in_rounds(
    task: Task,
    dynamics: SystemEnclosure,
    start: Candidate,
    first: Finding | None,
    resources: Resources,
) -> Finding:
    """Raise the degree until a round gains too little. Each round learns from the last's faults."""
    best, count = first or Finding(no_level(task)), task.system.dimension
    if best.is_interrupted or time.monotonic() > resources.deadline:
        return best
    degrees = _DEGREES.get(count, (2,) if first else (4,))
    try:
        landscape = Landscape(task, dynamics, start)
        if not landscape.basin_volume:
            return first or Finding(_NO_BASIN)
        best, guide = replace(best, basin_volume=landscape.basin_volume), start.lyapunov
        for degree in (*degrees, degrees[-1]):
            now, score = time.monotonic(), _score(task, best)
            if now > resources.deadline or (
                score[0] and _LEAST_GAIN * score[1] > landscape.basin_volume
            ):
                break
            enough = now + (resources.deadline - now) / 3
            candidate = (
                _best_quadratic(landscape, start, enough)
                if degree == 2
                else improved(landscape, guide, degree, enough)
            )
            if candidate is None or (score[0] and candidate.volume < _LEAST_GAIN * score[1]):
                break
            finding = replace(
                prove(task, candidate, resources), basin_volume=landscape.basin_volume
            )
            landscape.add(finding.violations)
            if _score(task, finding) > score:
                best, guide = finding, candidate.lyapunov
            if finding.is_interrupted or (
                score[0] and score[1] < _score(task, finding)[1] < _LEAST_GAIN * score[1]
            ):
                break
    except KeyboardInterrupt:
        return replace(best, note="The region may be larger: the search was interrupted.")
    return _continued(best, first, resources.workers)


def _continued(large: Finding, local: Finding | None, workers: Workers) -> Finding:
    """Chain the two, if only the local one shows convergence."""
    one, other = large.outcome, local.outcome if local else None
    if (
        isinstance(one, Proof)
        and isinstance(other, Proof)
        and other.regions[0].convergence
        and not one.regions[0].convergence
        and isinstance(joined := chained(one, other, workers), Proof)
    ):
        return replace(large, outcome=joined, note=large.note.replace(NO_CONTRACTION, "").strip())
    return large


def _best_quadratic(landscape: Landscape, start: Candidate, deadline: float) -> Candidate:
    found = improved(landscape, start.lyapunov, 2, deadline)
    if found is None or not isinstance(found.lyapunov, Quadratic):
        return start
    own = _most_promising(landscape.task, [found.lyapunov]) or start
    wanted = landscape.task.constraints.must_contain

    def merit(candidate: Candidate) -> tuple[bool, float]:
        if (judged := landscape.judged(candidate.lyapunov)) is None:
            return False, 0.0
        return bool((candidate.lyapunov(wanted) < judged[0].gap.outer).all()), judged[0].volume

    return max(start, own, key=merit)


def _score(task: Task, finding: Finding) -> tuple[bool, float]:
    """Whether the region holds the wanted starts, and its volume."""
    if not isinstance(finding.outcome, Proof):
        return False, 0.0
    claim = finding.outcome.regions[0]
    return bool(holds(claim, claim.outer, task.constraints.must_contain).all()), volume_of(
        claim, claim.outer
    )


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
            hint = f" There is a stable one at {vector(box.centres[0])}; give that as `near`."
            return Failure("equilibrium", unstable + hint)
    found = f"{unstable} No stable one was" if unstable else "No isolated equilibrium was"
    advice = "Check `targets` and the domain, or say where to look with `near`."
    return Failure("equilibrium", f"{found} found in the domain. {advice}")


def _most_promising(task: Task, quadratics: list[Quadratic]) -> Candidate | None:
    """The one whose sampled region is the largest."""
    for fineness in (1, 5):
        gaps = [
            (each, sampled_gap(Estimator(task.system, each, task.band), each, fineness))
            for each in quadratics
        ]
        found = [
            Candidate(v, v.extent(gap.outer), None, gap, v.volume(gap.outer))
            for v, gap in gaps
            if gap
        ]
        if found:
            return max(found, key=lambda candidate: candidate.volume)
    return None
