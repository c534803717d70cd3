"""What the data rule out. These only ever refuse a claim, so plain floats are enough."""

import numpy as np
from scipy.spatial import KDTree

from gpverify.arrays import Array
from gpverify.gp import GP, Posterior


def smallest_norm(posterior: Posterior, noise_length: float, enough: float = 0.0) -> float:
    """The least RKHS norm of a function whose residuals have at most this Euclidean length.

    By duality its square is the largest y' (K + t I)^-1 y - length^2 / t over t > 0. If the
    model's own mean fits with a norm below `enough`, that norm is returned in its place.
    """
    weights = posterior.row_weights
    residuals = posterior.noise_variances * weights
    own_norm = np.sqrt(max(float(weights @ (posterior.centred_targets - residuals)), 0))
    if np.linalg.norm(residuals) <= noise_length and own_norm <= enough:
        return float(own_norm)
    if "fits" not in posterior.derived:
        posterior.derived["fits"] = posterior.fits()
    ridges, fits = posterior.derived["fits"]
    return float(np.sqrt(max((fits - noise_length**2 / ridges).max(), 0)) * (1 - 1e-6))


def logged_rows(gp: GP, targets: str | None) -> int:
    """How many rows end in a logged state: all in a log, and none in independent trials."""
    first = gp.outputs[0]
    if targets not in ("next", "delta"):
        return 0
    rows = min(len(output.inputs) - output.known_rows for output in gp.outputs)
    if gp.origin.log is not None:
        return rows
    is_shared = all(np.array_equal(output.inputs, first.inputs) for output in gp.outputs)
    if not is_shared or gp.input_count < len(gp.outputs):
        return 0
    starts = first.inputs[first.known_rows :, : len(gp.outputs)]
    ends = np.column_stack([output.targets[first.known_rows :] for output in gp.outputs])
    return rows * is_chained(starts, ends + starts * (targets == "delta"))


def is_chained(starts: Array, ends: Array) -> bool:
    """Whether most rows end in the very state from which another row starts."""
    if len(starts) < 2 or not np.isfinite(ends).all():
        return False
    scales = np.where(np.ptp(starts, axis=0) > 0, np.ptp(starts, axis=0), 1)
    distances, nearest = KDTree(starts / scales).query(ends / scales, p=np.inf)
    return bool(
        np.mean((distances < 1e-3 / len(starts)) & (nearest != np.arange(len(starts)))) > 0.5
    )
