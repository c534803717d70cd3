"""How much demonstrations differ along their way, and a stiffness to suit."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.distance import cdist

from gpverify.arrays import Array, finite_number, finite_vector
from gpverify.errors import InputError
from gpverify.extensions.latent import LatentFunctions
from gpverify.kernels import SquaredExponential
from gpverify.motion.demonstrations import Demonstrations

_PHASES = np.linspace(0, 1, 100)
_SAMPLES, _WINDOW = 4000, 0.1
_FLOOR = 1e-3  # of the average variance, so that a shared start or end has a finite likelihood


class Variability:
    """A Wishart process over the phase, at its most probable path. Nothing is checked.

    The phase runs from 0 to 1, along the average demonstration, and each counts with its nearest
    point. The covariance there is
    U(phase) U(phase)', where each entry of U is a GP of this `lengthscale`. The states must share
    one unit.
    """

    def __init__(self, demonstrations: Any, lengthscale: float = 0.15) -> None:
        paths = _aligned(Demonstrations.read(demonstrations).paths)
        if not finite_number(lengthscale, "lengthscale") > 0:
            raise InputError("lengthscale must be positive")
        self._means, freedom, count = paths.mean(0), len(paths) - 1, paths.shape[2]
        offsets = paths - self._means
        if freedom < 2 or count < 2 or not abs(offsets).max() > 1e-9 * np.ptp(paths, axis=1).max():
            raise InputError(
                "variability needs three demonstrations that differ, in two states or more"
            )
        self._scale, self._count = float((offsets**2).sum(0).mean() / freedom), count
        scatters = np.einsum("dpi,dpj->pij", offsets, offsets) / self._scale

        def loss(values: Array) -> tuple[float, Array]:
            factors, covariances = self._factors(values)
            inverses = np.linalg.inv(covariances)
            value = freedom * np.linalg.slogdet(covariances)[1].sum() + (inverses * scatters).sum()
            slopes = (freedom * inverses - inverses @ scatters @ inverses) @ factors
            return float(value / 2), slopes.reshape(values.shape)

        kernel = SquaredExponential(1, lengthscale)
        self._entries = LatentFunctions(kernel, _PHASES[:, None], np.eye(count).ravel(), loss)

    def mean(self, phases: ArrayLike) -> Array:
        """The average demonstration, as (phases, states)."""
        return np.transpose([np.interp(_phases(phases), _PHASES, each) for each in self._means.T])

    def covariance(self, phases: ArrayLike) -> Array:
        """As (phases, states, states)."""
        return self._scale * self._factors(self._entries(_phases(phases)[:, None]))[1]

    def stiffness(self, phases: ArrayLike, least: float, most: float) -> Array:
        """Matrices with the covariance's axes, and with eigenvalues from `least` to `most`.

        Each is inversely proportional to its axis's spread, so the same force leaves the
        demonstrations everywhere. `most` is reached where even the widest axis is narrowest. Along
        the way, where nothing was measured, the widest axis's stiffness is used.
        """
        if not 0 < finite_number(least, "least") <= finite_number(most, "most"):
            raise InputError("the stiffness limits must satisfy 0 < least <= most")
        narrowest = np.linalg.eigvalsh(self.covariance(_PHASES))[:, -1].min()
        covariances, at = self.covariance(phases), _phases(phases)
        ways = self.mean(np.minimum(at + 0.01, 1)) - self.mean(np.maximum(at - 0.01, 0))
        ways /= np.linalg.norm(ways, axis=1, keepdims=True) + 1e-300
        along = ways[:, None] * ways[..., None]
        across = (np.eye(self._count) - along) @ covariances @ (np.eye(self._count) - along)
        widest = np.linalg.eigvalsh(covariances)[:, -1:, None]
        variances, axes = np.linalg.eigh(across + widest * along)
        sizes = np.clip(most * np.sqrt(narrowest / variances), least, most)
        return np.asarray(axes * sizes[:, None] @ axes.swapaxes(1, 2))

    def __repr__(self) -> str:
        return f"<Variability of {self._count} states: Nothing was checked.>"

    def _factors(self, values: Array) -> tuple[Array, Array]:
        factors = values.reshape(-1, self._count, self._count)
        return factors, factors @ factors.swapaxes(1, 2) + _FLOOR * np.eye(self._count)


def _aligned(paths: list[Array]) -> Array:
    """As (demonstrations, phases, states). A point is sought near the same share of the length."""
    shares = np.linspace(0, 1, _SAMPLES)
    fine = np.array([_by_length(path, shares) for path in paths])
    middle = _by_length(fine.mean(0), _PHASES)
    is_near = abs(_PHASES[:, None] - shares) < _WINDOW
    return np.array(
        [each[np.where(is_near, cdist(middle, each), np.inf).argmin(1)] for each in fine]
    )


def _by_length(path: Array, shares: Array) -> Array:
    way = np.r_[0, np.cumsum(np.linalg.norm(np.diff(path, axis=0), axis=1))]
    return np.transpose([np.interp(shares * way[-1], way, each) for each in path.T])


def _phases(given: ArrayLike) -> Array:
    if not (abs((phases := finite_vector(given, "phases")) - 0.5) <= 0.5).all():
        raise InputError("phases must lie between 0 and 1")
    return phases
