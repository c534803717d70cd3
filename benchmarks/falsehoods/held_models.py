"""Held loops around random models. A claim is false if V can already rise at a sample."""

import numpy as np

import gpverify as gv
from benchmarks import oracle
from benchmarks.falsehoods import Trial, past, spirals
from benchmarks.falsehoods.frames import Frame, exact
from benchmarks.falsehoods.held import offered
from gpverify.claims.held import HeldClaim
from gpverify.claims.region import RegionClaim
from gpverify.notation.formulas import read_formula
from gpverify.runtime import FeedbackLaw
from gpverify.testing.stable_systems import random_system

_ROUNDS = 8


def trials(random, folder):
    """Each state has an input, which pulls it back within a limit and is off by some error."""
    model = random_system(random, states=int(random.choice([1, 2, 3], p=[0.5, 0.45, 0.05])))
    frame, inputs = Frame.of(model), [f"u{axis}" for axis in range(model.dimension)]
    speeds = abs(model.motion(frame.at(0.5 * np.eye(frame.states)))).diagonal()
    pushes, errors = 0.3 * speeds, 0.01 * speeds
    system = gv.System(
        model.gp,
        targets=model.targets,
        domain=model.domain.intervals(),
        inputs=inputs,
        known=inputs,
        features=list(model.states),
    )
    laws = [f"-{exact(push)} * {z}" for push, z in zip(pushes, frame.names, strict=True)]
    limits = tuple((-each, each) for each in (0.7 * pushes).tolist())
    closed = system.with_controller(laws, input_limits=limits)
    square = gv.lyapunov.Quadratic(np.diag(frame.scales**-2), frame.centre)
    beta = float(random.choice([0, 0.5]))
    limit = spirals.first_violation(closed, frame, square, gv.bounds.Band(beta, errors))
    if limit is None:
        return
    period = None if system.is_discrete else 1e-3 * float((frame.scales / speeds).min())

    def judged(inner, outer, errors=errors):
        band, box = gv.bounds.Band(beta) if beta else None, system.domain.intervals()
        formulas = tuple(read_formula(each, system.states) for each in laws)
        law = FeedbackLaw(formulas, square, outer, limits, period)
        claim = HeldClaim(RegionClaim(band, square, inner, outer, 0.0, box), errors)
        return offered(system, claim, law, _ROUNDS).verdict

    yield Trial("held model: outer level", True, judged(limit / 3, 0.9 * limit))
    yield Trial("held model: outer level", False, judged(limit / 3, limit * past(random)))

    # The error at which the actuator alone stops V's fall, somewhere between the levels.
    point, truth = (
        frame.at((0.6 * limit) ** 0.5 * np.eye(frame.states)[0]),
        oracle.ExactSystem(closed),
    )
    low, high = 0.0, 400.0
    for _ in range(12):
        middle = (low + high) / 2
        low, high = (
            (low, middle)
            if truth.change(square, point, beta, middle * errors) > 0
            else (middle, high)
        )
    if high < 400:
        yield Trial("held model: input error", False, judged(limit / 3, 0.9 * limit, high * errors))
