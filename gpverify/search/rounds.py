"""Ever better candidates, from the linearisation's quadratic up, and the best proof of them."""

import time
from dataclasses import replace

from gpverify.claims.checker import Proof
from gpverify.claims.outcome import Failure
from gpverify.claims.workers import Workers
from gpverify.lyapunov import Quadratic
from gpverify.search.branching import Resources
from gpverify.search.chaining import chained
from gpverify.search.estimates import Estimator
from gpverify.search.finding import Finding
from gpverify.search.landscape import Landscape
from gpverify.search.levels import sampled_gap
from gpverify.search.proving import NO_CONTRACTION, no_level, prove
from gpverify.search.regions import holds, volume_of
from gpverify.search.sampled_programs import improved
from gpverify.search.task import Candidate, Task
from gpverify.systems import SystemEnclosure

_DEGREES = {1: (4, 8), 2: (8, 12), 3: (4, 6, 8), 4: (4, 6)}  # above four states, (4,) on request
_LEAST_GAIN = 1.005
_BASIN_LOST_TO_A_BAND = 1.02  # the sampled basin is the mean's, and a band's is smaller
NO_BASIN = Failure(
    "decrease",
    "No sampled start converges. Try lyapunov='linearisation', or a domain closer around the "
    "equilibrium.",
)


def in_rounds(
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
            return first or Finding(NO_BASIN)
        best, guide = replace(best, basin_volume=landscape.basin_volume), start.lyapunov
        score = _score(task, best)
        within_reach = landscape.basin_volume / (_BASIN_LOST_TO_A_BAND if task.band else 1)
        for degree in (*degrees, degrees[-1]):
            now = time.monotonic()
            if now > resources.deadline or (score[0] and _LEAST_GAIN * score[1] > within_reach):
                break
            enough = now + (resources.deadline - now) / 3
            candidate = (
                best_quadratic(landscape, start, enough)
                if degree == 2
                else improved(landscape, guide, degree, enough)
            )
            if candidate is None or (score[0] and candidate.volume < _LEAST_GAIN * score[1]):
                break
            finding = replace(
                prove(task, candidate, resources), basin_volume=landscape.basin_volume
            )
            landscape.add(finding.violations)
            new_score = _score(task, finding)
            gains_little = score[0] and score[1] < new_score[1] < _LEAST_GAIN * score[1]
            if new_score > score:
                best, guide, score = finding, candidate.lyapunov, new_score
            if finding.is_interrupted or gains_little:
                break
    except KeyboardInterrupt:
        return replace(best, note="The region may be larger: the search was interrupted.")
    return _continued(best, first, resources.workers)


def best_quadratic(landscape: Landscape, start: Candidate, deadline: float) -> Candidate:
    found = improved(landscape, start.lyapunov, 2, deadline)
    if found is None or not isinstance(found.lyapunov, Quadratic):
        return start
    own = most_promising(landscape.task, [found.lyapunov]) or start
    wanted = landscape.task.constraints.must_contain

    def merit(candidate: Candidate) -> tuple[bool, float]:
        if (judged := landscape.judged(candidate.lyapunov)) is None:
            return False, 0.0
        return bool((candidate.lyapunov(wanted) < judged[0].gap.outer).all()), judged[0].volume

    return max(start, own, key=merit)


def most_promising(task: Task, quadratics: list[Quadratic]) -> Candidate | None:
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


def _score(task: Task, finding: Finding) -> tuple[bool, float]:
    """Whether the region holds the wanted starts, and its volume."""
    if not isinstance(finding.outcome, Proof):
        return False, 0.0
    claim = finding.outcome.regions[0]
    return bool(holds(claim, claim.outer, task.constraints.must_contain).all()), volume_of(
        claim, claim.outer
    )
