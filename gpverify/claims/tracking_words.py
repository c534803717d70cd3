"""The sentences of a tracking claim."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from gpverify.arithmetic import FloatBall
from gpverify.bounds.norm_bound import NormBound
from gpverify.bounds.readings import online_premises
from gpverify.digits import each, full, listed, rounded_up
from gpverify.runtime.tracking_law import Learning

if TYPE_CHECKING:
    from gpverify.claims.tracking import TrackingCase, TrackingClaim


def sentences_of(claim: TrackingClaim, case: TrackingCase) -> list[str]:
    law, system, assumptions = case.controller, case.system, case.assumptions
    about = "For the model's mean"
    if assumptions.plant:
        about = f"For the plant, {assumptions.condition()}"
    elif claim.band:
        about = f"For every system within {claim.band.formula()} of the model's mean"
        about += ", under the listed assumptions" * bool(law.learning)
    joints, bounds = (
        ", ".join(system.states[: law.joints]),
        zip(claim.bound, system.states, strict=True),
    )
    wanted = ", ".join(reference.text(["t"]) for reference in law.references)
    errors = ", ".join(f"{full(bound)} in {state}" for bound, state in bounds)
    fate = f"with an error that is ultimately at most {errors}"
    if claim.has_end(law):
        ends = [f"until time {full(claim.horizon)}"] if claim.horizon else []
        if law.learning and law.learning.most_readings:
            ends.append(f"for its first {law.learning.most_readings} readings")
        fate = (
            f"{' and '.join(ends)}, with an error of at most {errors}, plus a transient "
            "that dies away"
        )
    near = f"within {each(claim.start_error)} of " if any(claim.start_error) else "at "
    sentences = [
        f"{about}, the controller makes {joints} follow {wanted}, {fate}.",
        f"From a start {near}({listed(claim.start)}) at time 0, the state keeps to the "
        f"certificate's tube, inside the domain. No input exceeds {each(claim.largest_input)}.",
    ]
    if claim.has_end(law):
        sentences.append(_transient(claim, case))
    if claim.dwell:
        sentences.append(f"No two measurements are triggered less than {full(claim.dwell)} apart.")
    if law.input_matrix is None:
        sentences.append(
            f"In the tube, the model's estimate of g is above {full(law.least_slope or 0)}."
        )
    rows = "; ".join(
        ", ".join(entry.text(system.states) for entry in row) for row in law.input_matrix or ()
    )
    return [
        *sentences,
        f"The derivative of order {law.order} of {joints} is f(x) + g(x) u, with g "
        f"{f'= [{rows}]' if rows else 'learned'}. The law has the gain {each(law.gains)} and "
        f"the pole {each(law.poles)}. {_updates(law.learning)}",
    ]


def assumed_by(claim: TrackingClaim, case: TrackingCase) -> list[str]:
    law, plant = case.controller, case.assumptions.plant
    sentences = ["The plant has exactly the stated form."] * bool(plant)
    if plant and law.input_matrix is None:
        sentences.append(
            "In the other assumptions, f stands for f(x) + g(x) u, a function of x and u."
        )
    if law.learning is None:
        sentences += (
            plant.premises(case.system.gp)
            if plant
            else ["Nothing about a plant. The claim is about the model, as stored."]
        )
    elif isinstance(plant, NormBound):
        sentences += online_premises(plant, law.learning.most_readings)
    elif claim.band:
        sentences.append(
            "Nothing about a plant: beta gives a band, not a probability. f must stay within the "
            "controller's own bound for a norm of beta, and change between states no faster than a "
            "function of that norm can. The readings have no noise."
        )
    timing = "This is ideal continuous feedback, with no sampling."
    if law.period:
        timing = (
            f"The controller runs at time 0 and then at least every {full(law.period)}, and its "
            "input is held in between."
        )
    reads = (
        " A measurement that is due is made at that state before the input is computed, and its "
        "error includes any in the input that it was taken under." * bool(law.learning)
    )
    return [
        *sentences,
        f"{timing} It sees the exact state, and acts without delay.{reads}",
        "Rounding in the law and the actuator's error change an input by at most "
        f"{each(claim.input_error)}.",
    ]


def _updates(learning: Learning | None) -> str:
    if learning is None:
        return "Its model is fixed."
    kernels = "; ".join(map(str, learning.kernels))
    threshold = (
        f"gain * max({full(learning.margin)} |r|, {each(learning.dead_band)}), "
        "for the filtered error r"
    )
    when = {
        "event": f"when its bound on the model's error reaches {threshold}",
        "measured": f"when the measured error reaches {threshold}",
        "time": f"at the first sample after each {full(learning.interval or 0)}",
    }[learning.trigger]
    adapts = learning.adapts_gain * (
        f" Its gain rises to its bound on the model's error over {each(learning.dead_band)}, as "
        "far as that adds no more than the bound to the feedback."
    )
    return f"It learns f with the kernel {kernels}, and measures {when}.{adapts}"


def _transient(claim: TrackingClaim, case: TrackingCase) -> str:
    """What is left of it at the horizon, or else once it is about a tenth of the bounds."""
    with FloatBall.active():
        tube = claim.tube(case, FloatBall)
    if claim.horizon:
        low, high = tube.at(claim.horizon)
        sizes, when = np.maximum(-low, high), "at the end"
    else:
        each_piece = np.maximum(-tube.low, tube.high)
        is_wide = (each_piece[:-1] > 1.1 * np.array(claim.bound)).any(1)
        first = np.flatnonzero(is_wide).max(initial=-1) + 1
        sizes, when = (
            each_piece[first:].max(0),
            f"from time {full(rounded_up(tube.times[first], 3))} on",
        )
    bounds = listed(rounded_up(size, 3) for size in sizes)
    return f"With that transient, the errors {when} are at most ({bounds})."
