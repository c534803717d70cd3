"""track: from a kernel or a model, and a reference, to a controller with its proof."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, get_args

import numpy as np
from numpy.typing import ArrayLike

from gpverify.api.calls import searched
from gpverify.api.result import Result
from gpverify.api.tracking_certificate import Controller, TrackingCertificate
from gpverify.arithmetic import Boxes, FloatBall
from gpverify.arrays import Array, finite_number, finite_vector, one_each, whole_number
from gpverify.bounds import AnyPlantBound, Band
from gpverify.bounds.energy import StatedNoise
from gpverify.bounds.readings import online_terms
from gpverify.claims.assumptions import Assumptions
from gpverify.claims.case import Case
from gpverify.claims.outcome import Failure
from gpverify.claims.tracking import TrackingClaim
from gpverify.control.identification import AffineModel
from gpverify.control.plants import input_matrix, input_names, listed, state_names
from gpverify.digits import rounded_up
from gpverify.errors import InputError
from gpverify.expressions import Formula
from gpverify.expressions.ranges import Range, Ranges
from gpverify.expressions.series import derivatives_of
from gpverify.gp import GP
from gpverify.notation.formulas import read_formula
from gpverify.runtime.tracking_law import HIGHEST_ORDER, Forgetting, Learning, TrackingLaw, Trigger
from gpverify.search.branching import Resources
from gpverify.search.finding import Finding
from gpverify.search.plants import band_over
from gpverify.search.tracking import prove_tracking
from gpverify.search.tracking_design import for_accuracy, with_advice
from gpverify.systems import System


def track(
    model: Any,
    *,
    reference: Any,
    order: int,
    domain: ArrayLike,
    start: ArrayLike,
    error: Band | AnyPlantBound | None = None,
    gain: ArrayLike | None = None,
    pole: ArrayLike = 1.0,
    dead_band: ArrayLike | None = None,
    accuracy: ArrayLike | None = None,
    period: float | None = None,
    input_error: ArrayLike | None = None,
    start_error: ArrayLike = 0.0,
    horizon: float | None = None,
    timeout: float | None = 60.0,
    **law_options: Any,
) -> Result[TrackingCertificate]:
    """Prove that a feedback-linearising controller makes each joint follow its reference.

    The plant is q^(order) = f(x) + g(x) u, with x = (q, q', ...). Given a kernel for each joint,
    the controller learns f as it runs. Given a GP of f, or an `AffineModel` of f and g, it keeps
    that. `reference` is a formula of the time for each joint. `accuracy` is a wanted ultimate
    bound on the joints' errors, and sets `gain` or `dead_band`, whichever is left out.

    The claim is for samples at most `period` apart, for inputs that are off by `input_error`, and
    for a start within `start_error`. By default the input error only allows for rounding. The other
    options are those of `unproved_tracker`.
    """
    is_online = not isinstance(model, GP | AffineModel)
    varies = None if accuracy is None else "gain" if gain is None else "dead band"
    if (accuracy is None and gain is None) or (
        varies == "dead band" and (dead_band is not None or not is_online)
    ):
        raise InputError("give a gain, or an accuracy in place of the gain or of the dead band")
    if varies == "gain" and dead_band is not None:
        raise InputError(
            "a dead band alone sets the accuracy; give the gain, and leave the dead band out"
        )
    if accuracy is not None and not (finite_vector(accuracy, "accuracy") > 0).all():
        raise InputError("accuracy must be positive")
    draft = unproved_tracker(
        model,
        reference=reference,
        order=order,
        domain=domain,
        error=error,
        gain=1.0 if gain is None else gain,
        pole=pole,
        dead_band=accuracy if varies == "dead band" else dead_band,
        period=period,
        **law_options,
    )
    law, system = draft.law, draft.system
    if law.margin >= 1:
        raise InputError(
            "without a margin below 1, the error can near the trigger for ever and never fall"
        )
    plant = None if error is None or isinstance(error, Band) else error
    band = error if isinstance(error, Band) else None
    if plant and not is_online:
        band = band_over(system.gp, plant, _model_inputs(system, plant))
    size = system.dimension
    claim = TrackingClaim(
        band,
        finite_vector(start, "start", size),
        one_each(start_error, "start_error", size, "state"),
        _rounding(draft, start, horizon)
        if input_error is None
        else one_each(input_error, "input_error", law.joints, "input"),
        None if horizon is None else finite_number(horizon, "horizon"),
        0,
        0,
        None,
    )
    wanted = None if accuracy is None else one_each(accuracy, "accuracy", law.joints, "joint")

    def search(resources: Resources) -> Finding:
        case: Case[None, Any] = Case(system, Assumptions(plant), None, law)
        if wanted is not None and varies:
            if isinstance(chosen := for_accuracy(claim, case, wanted, varies), Failure):
                return Finding(chosen)
            case = replace(case, controller=chosen)
        outcome = prove_tracking(claim, case, resources)
        return Finding(
            with_advice(outcome, claim, case) if isinstance(outcome, Failure) else outcome
        )

    return searched(system, search, timeout, progress=False)


def unproved_tracker(
    model: Any,
    *,
    reference: Any,
    order: int,
    domain: ArrayLike,
    gain: ArrayLike,
    error: Band | AnyPlantBound | None = None,
    pole: ArrayLike = 1.0,
    dead_band: ArrayLike | None = None,
    period: float | None = None,
    g: Any = None,
    trigger: Trigger | None = None,
    margin: float | None = None,
    interval: float | None = None,
    budget: int = 800,
    forgetting: Forgetting = "oldest",
    lookahead: float = math.pi,
    most_readings: int = 10**7,
    states: Sequence[Any] | None = None,
    units: Any = (),
) -> Controller:
    """The same controller with no claim about it, for experiments.

    `g` is a formula of the states, or a matrix of them, and by default the identity. `trigger` is
    "event", "measured" or "time", and follows from `interval` if it is left out. `margin` is 0.5
    by default. Beyond `budget` rows, a model drops the "oldest", or chooses among all its past
    ones at "random" or by "entropy" for the next `lookahead` seconds of the reference. Random
    noise is bounded for `most_readings` readings.
    """
    references = tuple(map(reference_formula, listed(reference)))
    joints = whole_number(len(references), "the number of references", 16)
    size = joints * whole_number(order, "order", HIGHEST_ORDER)
    names = state_names(states, size)
    box = Boxes.from_intervals(domain, "the domain", size)
    gp, learning, matrix, slope = None, None, None, None
    if isinstance(model, GP | AffineModel):
        if any(each is not None for each in (dead_band, trigger, margin, interval)):
            raise InputError("a fixed model has no trigger; give a kernel to learn online")
        gp = model if isinstance(model, GP) else model.gp
        if (gp.input_count - (gp is not model), len(gp.outputs)) != (size, joints):
            raise InputError(f"the model must be of {size} states, with an output for each joint")
    else:
        kind = trigger or ("event" if interval is None else "time")
        for name, value, kinds in [
            ("trigger", kind, Trigger),
            ("forgetting", forgetting, Forgetting),
        ]:
            if not isinstance(value, str) or value not in get_args(kinds):
                raise InputError(f"{name} must be one of {list(get_args(kinds))}, not {value!r}")
        readings = (
            whole_number(most_readings, "most_readings", 2**53)
            if isinstance(error, StatedNoise)
            else None
        )
        terms, kernels = online_terms(error, joints, readings), listed(model)
        learning = Learning(
            tuple(kernels * joints if len(kernels) == 1 else kernels),
            terms.norm,
            [rounded_up(each * (1 + 1e-9)) for each in terms.reading_error],
            kind,
            one_each(0 if dead_band is None else dead_band, "dead_band", joints, "joint"),
            0.5 * (kind != "time") if margin is None else finite_number(margin, "margin"),
            None if interval is None else finite_number(interval, "interval"),
            readings,
            whole_number(budget, "budget", 10**9),
            forgetting,
            finite_number(lookahead, "lookahead"),
        )
    if isinstance(model, AffineModel):
        if g is not None:
            raise InputError("an AffineModel brings its own g")
        slope = model.floor
    else:
        matrix = input_matrix(g, names, joints)
    gains, poles = (
        one_each(each, name, joints, "joint") for each, name in [(gain, "gain"), (pole, "pole")]
    )
    held = None if period is None else finite_number(period, "period")
    law = TrackingLaw(references, int(order), gains, poles, held, matrix, slope, learning)
    inputs = input_names(joints)
    system = System(
        gp,
        targets="derivative",
        domain=box.intervals(),
        states=names,
        inputs=inputs,
        units=units,
        known=law.known_dynamics(),
        features=() if gp is None else names + inputs * (matrix is None),
        learned=() if gp is None else names[-joints:],
    )
    return Controller(law, system)


def reference_formula(reference: Any) -> Formula:
    """A SymPy expression may name its one symbol as it likes."""
    symbols = sorted(map(str, getattr(reference, "free_symbols", ())))
    if len(symbols) > 1:
        raise InputError(f"a reference may only depend on the time, but has the symbols {symbols}")
    return read_formula(reference, symbols or ["t"])


def _model_inputs(system: System, plant: AnyPlantBound) -> Boxes:
    """For a learned g, with the inputs that the bound is for, or else a generous range."""
    gp, domain = system.gp, system.domain
    if gp.input_count == system.dimension:
        return domain
    if own := getattr(plant, "domain", None):
        return Boxes.from_intervals(own, "the bound's domain", gp.input_count)
    most = 100 * abs(gp.outputs[0].inputs[:, -1]).max()
    return Boxes(np.c_[domain.low, -most], np.c_[domain.high, most])


def _rounding(controller: Controller, start: ArrayLike, horizon: float | None) -> list[float]:
    """An estimate, with room to spare, of how far floats can change an input."""
    law, system = controller.law, controller.system
    reach = np.maximum(abs(system.domain.low), abs(system.domain.high)).reshape(law.order, -1)
    demand = 1e-10 * (law.coefficients[1] * reach).sum(0)
    with FloatBall.active():
        late = Range(*[np.array(1e4 if horizon is None else finite_number(horizon, "horizon"))] * 2)
        for joint, reference in enumerate(law.references):
            low, high = np.transpose(derivatives_of(reference, late, law.order, Ranges(FloatBall)))
            demand[joint] += (
                np.nan_to_num(high - low, posinf=0) @ np.r_[law.coefficients[1][:, joint], 1]
            )
    for joint, output in enumerate(system.model.outputs if system.model else ()):
        terms = output.largest_term * abs(output.weights).sum()
        demand[joint] += (
            1e-14 * terms * (reach.size + np.ptp(output.inputs, axis=0) @ output.roughness)
        )
    if law.input_matrix is None:
        return [rounded_up(10 * demand[0] / (law.least_slope or 1), 1)]
    matrix: Array = np.nan_to_num(
        controller.input_matrix(finite_vector(start, "start", reach.size))
    )
    return [rounded_up(each, 1) for each in 10 * abs(np.linalg.pinv(matrix)) @ demand]
