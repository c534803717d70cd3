"""Comparing an import with its library's own predictions. This is sampling, not proof."""

from collections.abc import Sequence

import numpy as np

from gpverify.arrays import Array
from gpverify.errors import UnsupportedModelError
from gpverify.gp import Posterior

_PROBES = 64  # at each of four distances from the data; the gap leaves out the furthest
_AGREEMENT = 1e-7  # of the targets' spread, or of the prior variance
_ROUNDING = 64 * np.finfo(float).eps
_LARGEST_GAP = 0.25  # of the targets' spread


def probe_points(inputs: Array) -> Array:
    """Points near the data, between them, around them and far outside."""
    random = np.random.default_rng(0)
    centre, spread = (inputs.max(0) + inputs.min(0)) / 2, np.ptp(inputs, axis=0) / 2
    spread = np.where(spread > 0, spread, 1.0)
    offsets = random.uniform(-1, 1, (4, _PROBES, len(centre))) * spread
    beside = random.choice(inputs, _PROBES) + offsets[0] / 50
    return np.vstack(
        [beside, centre + offsets[1], centre + 3 * offsets[2], centre + 30 * offsets[3]]
    )


def require_same_posterior(
    outputs: Sequence[Posterior], points: Array, means: Array, variances: Array | None
) -> None:
    """The library's exact float64 predictions must match, up to what conditioning explains."""
    if means.shape != (len(points), len(outputs)):
        raise UnsupportedModelError(
            f"the model's predictions have the unexpected shape {means.shape}"
        )
    for index, (output, mean) in enumerate(zip(outputs, means.T, strict=True)):
        prior = output.kernel.diagonal(points)
        leverage = 1 + abs(output.solve(output.kernel(output.inputs, points))).sum(0)
        rounding = (
            _ROUNDING * np.maximum(prior, output.kernel.diagonal(output.inputs).max()) * leverage
        )
        mean_slack = (
            _AGREEMENT * (_spread(output) + 1e-3 * abs(mean)) + rounding * abs(output.weights).sum()
        )
        require_close("mean", output.mean(points), mean, mean_slack)
        variance_slack = _AGREEMENT * prior + rounding * leverage + 1e-10  # libraries clamp there
        if variances is not None:
            require_close("variance", output.std(points) ** 2, variances[:, index], variance_slack)


def require_close(name: str, ours: Array, theirs: Array, slack: Array | float) -> None:
    if ours.shape != theirs.shape or not (abs(ours - theirs) <= slack).all():
        size = f" by up to {abs(ours - theirs).max():.3g}" if ours.shape == theirs.shape else ""
        raise UnsupportedModelError(
            f"the model computes another function than its parts describe: its {name} differs"
            f"{size}. Does its forward() transform the inputs or add a term? Was it changed after "
            "fitting, or fitted by scikit-learn on float32?"
        )


def deployed_gap(
    outputs: Sequence[Posterior], points: Array, means: Array, remedy: str
) -> tuple[float, ...]:
    """For each output, how far the mean that the user's own calls give is from the import."""
    gaps = []
    for output, mean in zip(outputs, means.T, strict=True):
        gaps.append(float(abs(output.mean(points) - mean)[:-_PROBES].max()))
        if not gaps[-1] <= _LARGEST_GAP * _spread(output):
            raise UnsupportedModelError(
                f"the model's own predictions are up to {gaps[-1]:.3g} away from its exact "
                f"posterior, so a certificate would say little about them. {remedy}"
            )
    return tuple(gaps)


def _spread(output: Posterior) -> float:
    return float(output.targets.std() or np.sqrt(output.kernel.diagonal(output.inputs).max()))
