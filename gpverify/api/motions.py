"""stabilize: from demonstrations to a motion that is proved to converge."""

import logging
import sys
from collections.abc import Sequence
from typing import Any, get_args

import numpy as np
from numpy.typing import ArrayLike

from gpverify.api.motion_certificate import Motion
from gpverify.api.result import Result
from gpverify.arithmetic import Boxes, FloatBall
from gpverify.arrays import Array, points_in, whole_number
from gpverify.claims.assumptions import Assumptions
from gpverify.claims.case import Case
from gpverify.claims.checker import check
from gpverify.claims.motion import MotionClaim
from gpverify.claims.noise_bound import noisy_model
from gpverify.claims.workers import started
from gpverify.digits import rounded_down, vector
from gpverify.errors import InputError, NotProvedError
from gpverify.motion.demonstrations import Demonstrations
from gpverify.motion.flow import learned_flow
from gpverify.motion.goals import estimated_goals
from gpverify.motion.learning import Candidate, half_degree, wells_for
from gpverify.runtime.motion_law import MOST_GOALS, Form, MotionLaw, require_decay
from gpverify.search.finding import Finding
from gpverify.search.noise import prove_noisy_motion
from gpverify.systems import System

_log = logging.getLogger("gpverify")


def stabilize(
    demonstrations: Any,
    lyapunov: Candidate = "sos",
    *,
    goal: ArrayLike | None = None,
    goal_count: int | None = None,
    regions: Sequence[ArrayLike] | None = None,
    degree: int | None = None,
    decay: float | None = None,
    form: Form = "deterministic",
    kernel: str = "matern32",
    model: System | None = None,
    states: Sequence[str] | None = None,
    units: Any = (),
    time_step: float | None = None,
) -> Motion:
    """Learn a motion from a list of (samples, states) arrays. One step is one sample.

    It follows a GP's mean, with the least correction that makes V fall by the share `decay`.
    `lyapunov` is "sos" of some `degree`, "quadratic" or "wsaqf". `goal` is a point, or several as
    rows, and then `regions` may give a box for each. Without it, the goals are estimated: as many
    as `goal_count`, or as the demonstrations' ends call for.

    With the `form` "stochastic" or "scenario", each step adds the GP's own noise. `model` is your
    own discrete-time system, in place of a GP with the given `kernel`, `states` and `units`.
    """
    shown = Demonstrations.read(demonstrations)
    count = shown.states.shape[1]
    for name, value, kinds in [("lyapunov", lyapunov, Candidate), ("form", form, Form)]:
        if not isinstance(value, str) or value not in get_args(kinds):
            raise InputError(f"{name} must be one of {list(get_args(kinds))}, not {value!r}")
    half = half_degree(lyapunov, degree, count)
    rate = require_decay(rounded_down(min(2 / shown.length, 0.1), 2) if decay is None else decay)
    goals, boxes = (
        goals_of(shown, goal, goal_count),
        [_region(each, count) for each in (() if regions is None else regions)],
    )
    if boxes and (goal is None or len(boxes) != len(goals)):
        raise InputError("regions needs the goals as well, and one box for each")
    if form != "deterministic" and (lyapunov == "wsaqf" or len(goals) > 1):
        raise InputError('a motion with noise needs one goal, and V as "sos" or "quadratic"')
    if model is not None:
        _require_model(model, count, form)
        if (kernel, states, time_step) != ("matern32", None, None) or units:
            raise InputError("a model brings its own kernel, states, units and time_step")
    with FloatBall.active(), started(None) as workers:
        system = model or System(
            learned_flow(shown, goals, kernel),
            targets="delta",
            domain=shown.domain(goals).intervals(),
            states=states,
            units=units,
            time_step=time_step,
        )
        wells = wells_for(system, shown, goals, boxes, rate, lyapunov, half)
        law = MotionLaw(tuple(wells), rate, tuple(box.intervals() for box in boxes), form)
        if form == "deterministic":
            claim = MotionClaim(tuple(map(tuple, goals.tolist())), rate)
            outcome = check(claim, Case(system, Assumptions(), None, law), FloatBall, workers)
        else:
            outcome = prove_noisy_motion(system, law, workers)
    result: Result[Any] = Result.of(Finding(outcome))
    if result.certificate is None:
        raise NotProvedError(result.reason)
    motion: Motion = result.certificate.controller
    for index, path in enumerate(shown.paths):
        if (motion.goal_of(path[0]) != goals[shown.goal_numbers(goals)[index]]).any():
            _log.warning(
                f"Demonstration {index} starts where another goal's V is less. Give regions, or a "
                "higher degree."
            )
    return motion


def goals_of(shown: Demonstrations, given: ArrayLike | None, count: int | None) -> Array:
    if given is None:
        goals = estimated_goals(
            shown, count if count is None else whole_number(count, "goal_count", MOST_GOALS)
        )
        _log.info(f"Estimated the goal at {' and one at '.join(map(vector, goals))}.")
        return goals
    goals = points_in(given, shown.states.shape[1])
    if (
        count not in (None, len(goals))
        or not 1 <= len(np.unique(goals, axis=0)) == len(goals) <= MOST_GOALS
    ):
        raise InputError(f"give 1 to {MOST_GOALS} different goals, or goal_count, but not both")
    return goals


def _region(given: ArrayLike, dimension: int) -> Boxes:
    """A file holds no infinity, and no state lies beyond the largest float."""
    try:
        ends = np.clip(np.asarray(given, dtype=float), -sys.float_info.max, sys.float_info.max)
    except (TypeError, ValueError):
        raise InputError("a region must be a (low, high) pair for each state") from None
    return Boxes.from_intervals(ends, "a region", dimension)


def _require_model(model: System, dimension: int, form: Form) -> None:
    if not (isinstance(model, System) and model.is_discrete and model.dimension == dimension):
        raise InputError(
            f'model must be a System of {dimension} states, with the targets "next" or "delta"'
        )
    if form != "deterministic":
        noisy_model(model)
