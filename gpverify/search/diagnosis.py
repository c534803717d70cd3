"""Why a region claim fails at a point: V, the band or the system. This is sampled, not proved."""

from typing import Literal, NamedTuple

import numpy as np

from gpverify.arithmetic import FloatBall
from gpverify.arrays import Array
from gpverify.claims.region import RegionClaim
from gpverify.search.equilibria import equilibria, linearisation
from gpverify.search.estimates import Estimator
from gpverify.search.linear import is_stable
from gpverify.systems import System, SystemEnclosure

_STEPS = 3000
_STRIDE = 0.01  # of the domain's half-widths


class Diagnosis(NamedTuple):
    cause: Literal["function", "band", "basin", "unsettled", "unstable"]
    run: Array  # of the mean, from the point


def diagnosed(system: System, claim: RegionClaim, point: Array) -> Diagnosis:
    lyapunov, rests, pace = claim.lyapunov, [], 0.0
    with FloatBall.active():
        dynamics = SystemEnclosure(system, None, FloatBall, system.domain)
        for box in equilibria(dynamics, lyapunov.minimum):
            jacobian = linearisation(dynamics, box.centres)[0]
            pace = max(pace, abs(np.linalg.eigvals(jacobian)).max())
            if is_stable(system, jacobian) and lyapunov(box.centres)[0] <= claim.outer:
                rests.append(box.centres[0])
                break
    run = _run(system, point, pace)
    values, change = lyapunov(run), Estimator(system, lyapunov, None).change(point[None])[0]
    if claim.band is not None and change < max(claim.inner - values[0], 0):
        return Diagnosis("band", run)
    is_near = any((abs(run[-1] - rest) < 0.02 * system.domain.radii).all() for rest in rests)
    is_held = (
        system.domain.contains(run[-1:])[0] and values[len(run) * 3 // 4 :].max() <= claim.inner
    )
    if is_near or is_held:
        return Diagnosis("function", run)
    if len(run) == _STEPS:
        return Diagnosis("unsettled", run)
    return Diagnosis("basin" if rests else "unstable", run)


def _run(system: System, start: Array, pace: float) -> Array:
    """Until it rests or leaves the domain. A flow takes midpoint steps of a bounded length."""
    run, scales = [start[None]], system.domain.radii
    while len(run) < _STEPS and system.domain.contains(run[-1])[0]:
        step = system.motion(run[-1])
        if not system.is_discrete:
            span = 1 / (abs(step / scales).max() / _STRIDE + pace + 1e-300)
            step = span * system.motion(run[-1] + np.nan_to_num(span / 2 * step))
        if not 1e-7 < abs(step / scales).max() < np.inf:
            break
        run.append(run[-1] + step)
    return np.vstack(run)
