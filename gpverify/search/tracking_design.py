"""Searches over a tracking law: for the gain that an accuracy needs, or a period that will do."""

from dataclasses import replace
from typing import Any

import numpy as np
from msgspec import structs

from gpverify.arrays import Array
from gpverify.claims.case import Case
from gpverify.claims.outcome import Failure
from gpverify.claims.tracking import TrackingClaim
from gpverify.digits import each, rounded_down, rounded_up
from gpverify.runtime.tracking_law import TrackingLaw
from gpverify.search.tracking import Draft

LawCase = Case[None, Any]


def with_advice(failure: Failure, claim: TrackingClaim, case: LawCase) -> Failure:
    """For a loop that is too fast for its period: a period that would do."""
    law: TrackingLaw = case.controller
    if failure.condition != "period" or not law.period:
        return failure
    for period in law.period * 0.5 ** np.array([1, 2, 3, 4, 6, 8, 12, 20]):
        faster = structs.replace(law, period=rounded_down(period, 2))
        outcome = Draft(claim, replace(case, controller=faster)).outcome
        if not (isinstance(outcome, Failure) and outcome.condition == "period"):
            advice = f"A period of {faster.period:g} would do, and a lower gain or pole may."
            return replace(failure, reason=f"{failure.reason} {advice}")
    return replace(
        failure, reason=f"{failure.reason} No period helps: raise the gain, or add data."
    )


def for_accuracy(
    claim: TrackingClaim, case: LawCase, accuracy: Array, varies: str
) -> TrackingLaw | Failure:
    """About the least gains, or the widest dead bands, with which each joint's bound is met.

    A bound is about inversely proportional to the gain, and proportional to the dead band.
    """
    law: TrackingLaw = case.controller
    best, reached = None, np.inf * accuracy
    for attempt in range(18):
        outcome = Draft(claim, replace(case, controller=law)).outcome
        if isinstance(outcome, Failure):
            may_help = varies == "gain" and max(law.gains) * (law.period or 0) < 0.1
            is_too_narrow = outcome.condition == "dwell"
            if best is not None or not (may_help or is_too_narrow):
                break
            factors = np.full(law.joints, 0.8 if is_too_narrow else 3.0)
        else:
            reached = np.minimum(reached, outcome.bound[: law.joints])
            factors = outcome.bound[: law.joints] / (0.995 * accuracy)
            if (factors <= 1 / 0.995).all():
                best = law
                if (factors > 0.97).all():
                    break
            elif attempt > 3:  # a part of the bound does not scale
                factors = factors ** (attempt - 2)
        law = _stiffened(law, np.clip(factors, 0.1, 30), varies)
    if best is not None:
        return best
    found = f"The least bound that was found is {each(reached.tolist())}. " * bool(
        np.isfinite(reached).all()
    )
    cause = (
        outcome.reason if isinstance(outcome, Failure) else "Shorten the period, or raise the pole."
    )
    return Failure("accuracy", f"No {varies} gives that accuracy. {found}{cause}")


def _stiffened(law: TrackingLaw, factors: Array, varies: str) -> TrackingLaw:
    if varies == "gain":
        return structs.replace(
            law, gains=[rounded_up(gain, 4) for gain in np.clip(law.gains * factors, 1e-6, 1e8)]
        )
    assert law.learning is not None
    bands = [rounded_down(band, 4) for band in law.learning.dead_band / factors]
    return structs.replace(law, learning=structs.replace(law.learning, dead_band=bands))
