"""Bounds for a kernel that was fixed beforehand. Each input may depend on all earlier rows.

Below, R is `noise_std` over the model's own, D = ln det(I + K / noise variance) and
L = ln(1 / delta). The noise need only be conditionally sub-Gaussian.
"""

from flint import arb

from gpverify.bounds.energy import StatedNoise
from gpverify.bounds.information import closed_form_gain
from gpverify.bounds.plant import FIXED_BEFOREHAND, Output, require_fixed_kernel
from gpverify.bounds.scalars import root, subgaussian_energy
from gpverify.digits import each
from gpverify.gp import GP, Posterior


class _FixedKernel(StatedNoise, frozen=True):
    def _noise_term(self, output: Output) -> arb:
        """R sqrt(D + 2 L). Its square plus Q bounds the noise's energy, for all N at once."""
        require_fixed_kernel(output.gp)
        ratio = output.per_noise(output.pick(self.noise_std, "noise_std"))
        return ratio * root(output.sums.information - 2 * output.share(self.delta).log())

    def _plausible_noise(self, output: Output, rows: int) -> arb:
        energy = subgaussian_energy(rows, output.share(self.delta))
        return output.pick(self.noise_std, "noise_std") * root(energy)

    def _noise_premises(self, gp: GP) -> list[str]:
        return [
            "Given its input and all earlier rows, the noise on each target has mean zero and is "
            f"sub-Gaussian with the constant {each(self.noise_std)}.",
            *FIXED_BEFOREHAND,
            *["The number of rows was fixed beforehand."] * any(map(_has_uneven_noise, gp.outputs)),
        ]


class Mixture(_FixedKernel, frozen=True, tag="mixture"):
    """beta = sqrt(norm^2 + R^2 (D + 2 L)), the sharpest of these."""

    def _multiplier(self, output: Output, norm: arb, bias: arb) -> arb:
        noise = self._noise_term(output)
        return root(norm * norm + noise * noise) + bias


class AbbasiYadkori(_FixedKernel, frozen=True, tag="Abbasi-Yadkori"):
    """beta = norm + R sqrt(D + 2 L), which is never below the mixture bound's."""

    def _multiplier(self, output: Output, norm: arb, bias: arb) -> arb:
        return norm + self._noise_term(output) + bias


class Srinivas(_FixedKernel, frozen=True, tag="Srinivas"):
    """beta = sqrt(2 norm^2 + 300 gain ln^3((N + 1) / delta)), which is in the thousands.

    The gain is a closed-form bound on the most that N + 1 points in the data's box could tell.
    The published formula does not cover all noise levels, so beta is raised to Abbasi-Yadkori's
    where that is larger.
    """

    def _multiplier(self, output: Output, norm: arb, bias: arb) -> arb:
        posterior, count = output.sums.posterior, output.rows + 1
        valid = norm + self._noise_term(output) + bias
        if not output.sums.is_noisy.any():
            return valid
        noise_variance = arb(posterior.noise_variances[output.sums.is_noisy].min().item())
        gain = closed_form_gain(posterior.kernel, posterior.data_box, count, noise_variance)
        printed = root(2 * norm * norm + 300 * gain * (count / output.share(self.delta)).log() ** 3)
        return valid.max(printed + bias)


def _has_uneven_noise(posterior: Posterior) -> bool:
    """R then changes as rows arrive, so the bound does not hold for all N at once."""
    return len(set(posterior.noise_variances[posterior.known_rows :].tolist())) > 1
