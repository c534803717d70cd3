"""How wide a band a certified region could bear. Sampled, to show where the model extrapolates."""

from typing import NamedTuple

import numpy as np

from gpverify.claims.region import RegionClaim
from gpverify.search.estimates import Estimator
from gpverify.search.levels import ray_count
from gpverify.systems import System


class BetaMargins(NamedTuple):
    whole_region: float  # the largest beta at which V still decreases on the region's edge
    any_region: float  # the same for the best level inside it


def beta_margins(system: System, claim: RegionClaim) -> BetaMargins:
    estimator = Estimator(system, claim.lyapunov)
    levels = claim.outer * np.linspace(1, 0.1, 16) ** 2
    samples = estimator.steepest(levels, 4 * ray_count(system), kept=64)
    points, motions = (each.reshape(-1, system.dimension) for each in samples[:2])
    stds = system.gp.std(points)
    low, high = np.full(len(levels), 1e-6), np.full(len(levels), 1e12)
    for _ in range(20):
        beta = np.sqrt(low * high)
        widths = beta.repeat(len(points) // len(levels))[:, None] * stds
        holds = estimator.change_for(points, motions, widths).reshape(len(levels), -1).max(1) < 0
        low, high = np.where(holds, beta, low), np.where(holds, high, beta)
    return BetaMargins(float(low[0]), float(low.max()))
