"""The report of a claim that was refuted or left undecided."""

from functools import partial

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from gpverify.claims.outcome import Failure
from gpverify.digits import counted, full, listed
from gpverify.report.canvas import DATA, TARGET, UNSAFE, corners, drawn, flat, frame, outline_boxes
from gpverify.report.description import description_of
from gpverify.report.document import Document, Picture
from gpverify.report.region_figure import draw_motion_with
from gpverify.report.statement import FLOATS
from gpverify.report.summary import named
from gpverify.search.diagnosis import Diagnosis, diagnosed
from gpverify.search.finding import Finding
from gpverify.systems import System

_TITLES = {"refuted": "Refuted for this V", "unknown": "Not proved, and not refuted"}
_CAUSES = {
    "function": (
        "In simulation the mean settles from this point. So it seems to be V that fails, and not "
        "the system.",
        "Let certify choose V and the levels, or lower the outer level below V at this point.",
    ),
    "band": (
        "The mean itself meets the condition at this point. It is the band that is too wide for "
        "this V and these levels.",
        "Raise the inner level or lower the outer one past this point, or add data near it. "
        "plan_measurements says where.",
    ),
    "basin": (
        "The equilibrium looks stable, but in simulation the mean does not get there from this "
        "point. The point seems to lie outside the basin, where no V can help.",
        "Lower the outer level below V at this point, or let certify find the largest region.",
    ),
    "unsettled": (
        "In simulation the mean neither settles from this point nor leaves the domain in the time "
        "allowed. It may be slow, or it may circle for ever.",
        "Let certify choose V and the levels, and simulate from this point for longer.",
    ),
    "unstable": (
        "The mean seems to have no stable equilibrium in the claimed region, and its run from "
        "this point does not settle in the target. It seems to be the system that fails.",
        "Check targets and the signs of the data, or add a controller. No V is likely to help.",
    ),
}


def failure_document(system: System | None, finding: Finding) -> Document:
    failure, claim, boxes = finding.outcome, finding.attempt, finding.undecided
    assert isinstance(failure, Failure)
    document = Document(
        verdict=failure.verdict, title=_TITLES[failure.verdict], summary=failure.reason
    )
    if (part := finding.partial) is not None:
        document.proved, document.assumed = part.statement(), [*part.claim.assumed(part), FLOATS]
    if system is None:
        return document
    document.model = description_of(system)
    if claim is not None:
        document.numbers = {"inner": claim.inner, "outer": claim.outer}
    if (point := failure.counterexample) is not None:
        document.summary = (
            f"This claim is false for this V, as the state {named(system, point)} shows."
        )
        document.proved = [failure.reason, f"In full, the point is ({listed(point)})."]
        document.assumed = ["Nothing about a plant, for which the claim may yet hold.", FLOATS]
        document.numbers["counterexample"] = point.tolist()
        if failure.condition == "domain":
            document.advice = ["Lower the outer level, or widen the domain."]
        else:
            document.command = f"system.motion([[{listed(point)}]])"
    elif ". " in failure.reason:
        cause, _, remedy = failure.reason.rpartition(". ")
        document.summary, document.advice = f"{cause}.", [remedy]
    if claim is not None:
        document.theorem = [
            f"The claim was that V decreases between the levels {full(claim.inner)} and "
            f"{full(claim.outer)}, for V(x) = {claim.lyapunov.formula(system.states)}."
        ]
        if claim.safe:
            conditions = " and ".join(f"{each.text(system.states)} > 0" for each in claim.safe)
            document.theorem.append(f"Also, that {conditions} throughout the region.")
    if boxes is not None:
        hull = boxes.hull()
        document.numbers["undecided_boxes"] = len(boxes)
        document.sampled.append(
            f"The search left {counted(len(boxes), 'box', 'boxes')} undecided, between the states "
            f"{named(system, hull.low[0])}, and {named(system, hull.high[0])}."
        )
    if (diagnosis := _diagnosis(system, finding)) is not None:
        remark, advice = _CAUSES[diagnosis.cause]
        document.sampled.append(remark)
        document.advice.append(advice)
    document.pictures = [Picture.of(drawn(partial(_draw, system, finding, diagnosis)))]
    return document


def failure_figure(system: System, finding: Finding) -> Figure:
    return drawn(partial(_draw, system, finding, _diagnosis(system, finding)))


def _diagnosis(system: System, finding: Finding) -> Diagnosis | None:
    failure = finding.outcome
    if not isinstance(failure, Failure) or failure.counterexample is None or not finding.attempt:
        return None
    return diagnosed(system, finding.attempt, failure.counterexample)


def _draw(system: System, finding: Finding, diagnosis: Diagnosis | None, axes: Axes) -> str:
    assert isinstance(finding.outcome, Failure)
    view, point = system.domain, finding.outcome.counterexample
    claims = [finding.attempt] if finding.attempt else getattr(finding.partial, "regions", [])
    centre = claims[0].lyapunov.minimum if claims else view.centres[0]
    is_open = bool(system.structure.inputs) and system.structure.controller is None
    draw_motion_with(axes, system, claims, view, centre if point is None else point, is_open)
    caption = "The model's mean, with its inputs at zero" if is_open else "The model's mean"
    if claims:
        caption += ", with the sets that were " + ("claimed" if finding.attempt else "proved")
    if finding.undecided is not None:
        outline_boxes(axes, corners(finding.undecided), UNSAFE, "undecided")
    if diagnosis is not None:
        axes.plot(*flat(diagnosis.run), color=DATA, linewidth=1.2, label="run of the mean")
    if point is not None:
        axes.plot(*flat(point[None]), "X", color=TARGET, markersize=9, label="counterexample")
    for artist in axes.patches if finding.attempt else ():
        if artist.get_label() in ("region", "target"):
            artist.set_label(f"{artist.get_label()}, not proved")
    frame(axes, system, view)
    if system.dimension > 2 and point is not None:
        axes.set_title("A slice through the counterexample", fontsize=10)
    return f"{caption}."
