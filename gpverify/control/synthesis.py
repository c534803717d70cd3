"""synthesize: from a model with inputs to a saturated feedback with a large proved region."""

import time

import numpy as np
from numpy.typing import ArrayLike

from gpverify.api.calls import require_system, searched
from gpverify.api.feedback_certificate import FeedbackCertificate
from gpverify.api.result import Result
from gpverify.arithmetic import Boxes, Monomials
from gpverify.arrays import Array, finite_array, one_each, whole_number
from gpverify.bounds import AnyPlantBound, Band
from gpverify.control.plants import goal_in, plant_for, sample_period
from gpverify.errors import InputError
from gpverify.notation.feedback import limit_pairs
from gpverify.runtime.feedback_law import FeedbackLaw
from gpverify.search.branching import Resources
from gpverify.search.finding import Finding
from gpverify.search.holding import prove_held, sampled_region
from gpverify.search.levels import domain_level
from gpverify.search.regions import volume_of
from gpverify.search.synthesis import Design, Setting, enlarged, lqr, resting_input
from gpverify.systems import System

_WORTHWHILE = 1.05  # a larger region costs LQR's speed and small target, so it must gain this much


def synthesize(
    system: System,
    *,
    input_limits: ArrayLike,
    error: Band | AnyPlantBound | None = None,
    period: float | None = None,
    input_error: ArrayLike | None = None,
    goal: ArrayLike | None = None,
    degree: int = 1,
    state_cost: ArrayLike = 1.0,
    input_cost: ArrayLike = 1.0,
    improve: bool = True,
    timeout: float | None = 100.0,
    workers: int | None = None,
) -> Result[FeedbackCertificate]:
    """Design a controller for a system with inputs, and prove its region of attraction.

    It starts from LQR at `goal`, which is the origin by default, with Q and R each as a number,
    a diagonal or a matrix. Unless `improve` is false, it then enlarges an ellipsoid together with a
    polynomial law of that `degree`, clipped to `input_limits`. The claim is for samples at most
    `period` apart, and for inputs that are off by `input_error`; by default, by rounding alone.
    """
    require_system(system)
    if not system.structure.inputs or system.structure.controller:
        raise InputError("synthesize needs a system with inputs=, and without a controller")
    count, point, held = (
        len(system.structure.inputs),
        goal_in(system, goal),
        sample_period(system, period),
    )
    limits = Boxes.from_intervals(limit_pairs(input_limits, count), "input_limits", count)
    plant = plant_for(system, error, limits, input_error)
    basis = Monomials.up_to(system.dimension, whole_number(degree, "degree", 3))
    costs = (
        _cost(state_cost, "state_cost", system.dimension),
        _cost(input_cost, "input_cost", count),
    )

    def search(resources: Resources) -> Finding:
        setting = Setting(
            system,
            plant.uncertainty.band,
            point,
            resting_input(system, point, limits),
            limits,
            held,
            basis,
        )

        def law_of(design: Design) -> FeedbackLaw:
            return FeedbackLaw(
                setting.formulas(design), setting.lyapunov(design), 1.0, limits.intervals(), held
            )

        design, pace = lqr(setting, *costs)
        region = sampled_region(plant, law := law_of(design))
        if improve:
            level = (
                0.1 * domain_level(system, setting.lyapunov(design))
                if region is None
                else region.outer
            )
            start = Design(design.frame * level**0.5, design.gains * level**0.5)
            enough = time.monotonic() + 0.35 * (resources.deadline - time.monotonic())
            if (better := enlarged(setting, start, pace, enough)) is not None:
                larger = sampled_region(plant, other := law_of(better))
                if larger and (
                    region is None
                    or volume_of(larger, larger.outer)
                    > _WORTHWHILE * volume_of(region, region.outer)
                ):
                    law, region = other, larger
        return prove_held(plant, law, region, resources)

    return searched(system, search, timeout, workers=workers, progress=False)


def _cost(given: ArrayLike, name: str, count: int) -> Array:
    matrix = finite_array(given, name)
    matrix = matrix if matrix.ndim == 2 else np.diag(one_each(matrix, name, count, "row"))
    if (
        matrix.shape != (count, count)
        or (matrix != matrix.T).any()
        or np.linalg.eigvalsh(matrix)[0] <= 0
    ):
        raise InputError(f"{name} must be symmetric and positive definite, with {count} rows")
    return matrix
