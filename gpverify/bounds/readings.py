"""What a bound on the plant says of single readings, for a model that learns online.

Random noise is bounded by a union over a stated number of readings. Unlike a bound on all of them
together, that survives any rule for choosing and forgetting rows.
"""

from typing import NamedTuple

import numpy as np
from flint import arb

from gpverify.arrays import Array, one_each
from gpverify.bounds.band import Band
from gpverify.bounds.energy import BoundedNoise, StatedNoise
from gpverify.bounds.norm_bound import NormBound
from gpverify.bounds.plant import PlantBound
from gpverify.bounds.scalars import above
from gpverify.digits import each
from gpverify.errors import InputError


class OnlineTerms(NamedTuple):
    """f is within `lasting` of a function of this norm, and a reading within `reading_error`."""

    norm: Array
    lasting: Array
    reading_error: Array


def online_terms(
    error: PlantBound | Band | None, outputs: int, most_readings: int | None
) -> OnlineTerms:
    """The chance that one of M sub-Gaussian numbers exceeds t is at most 2 M exp(-t^2 / 2)."""

    def sizes(values: object, name: str) -> list[arb]:
        return list(map(arb, one_each(np.array(values), name, outputs, "joint").tolist()))

    noise = allowance = sizes(0, "noise")
    if isinstance(error, Band):
        norm = sizes(error.beta, "beta")
    elif isinstance(error, NormBound) and not any(error.state_error or ()):
        norm, allowance = sizes(error.norm, "norm"), sizes(error.allowance, "allowance")
    else:
        raise InputError(
            "learning online needs exact states, and a bound on f's RKHS norm or a Band. The "
            "Bayesian bound does not survive forgetting; it serves a fixed model"
        )
    if isinstance(error, BoundedNoise):
        noise = sizes(error.noise_bound, "noise_bound")
    elif isinstance(error, StatedNoise):
        if most_readings is None:
            raise InputError("random noise has no bound for all time; give most_readings")
        reach = (2 * (2 * outputs * arb(most_readings) / error.delta).log()).sqrt()
        noise = [reach * std for std in sizes(error.noise_std, "noise_std")]
    lasting = list(map(arb.__add__, allowance, sizes(error.disturbance or 0, "disturbance")))
    return OnlineTerms(
        np.array(list(map(float, norm))),
        np.array(list(map(above, lasting))),
        np.array(list(map(above, map(arb.__add__, noise, lasting)))),
    )


def online_premises(error: NormBound, most_readings: int | None) -> list[str]:
    noise = "The readings of f have no noise."
    if isinstance(error, BoundedNoise):
        noise = f"No reading of f is off by more than {each(error.noise_bound)}."
    elif isinstance(error, StatedNoise):
        noise = (
            "Given the past, the noise on each reading has mean zero and is sub-Gaussian with the "
            f"constant {each(error.noise_std)}. The claim ends after {most_readings} readings."
        )
    within = f"is within {each(error.allowance)} of a function that " * any(error.allowance)
    return [
        f"f does not change with time, and {within}has an RKHS norm of at most {each(error.norm)} "
        "in the controller's kernel. Data cannot confirm this.",
        noise,
        f"A disturbance of at most {each(error.disturbance)} adds to f, and to its readings."
        if error.disturbance and any(error.disturbance)
        else "No disturbance acts on the plant.",
    ]
