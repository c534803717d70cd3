"""Bounds from the total energy of the noise. They hold however the kernel was chosen."""

from flint import arb

from gpverify.bounds.norm_bound import NormBound
from gpverify.bounds.plant import Output, require_chance
from gpverify.bounds.scalars import gaussian_energy, root
from gpverify.digits import each
from gpverify.errors import ContradictionError
from gpverify.gp import GP
from gpverify.records import Numbers


def energy_multiplier(output: Output, norm: arb, energy_root: arb) -> arb:
    """sqrt(norm^2 + energy - Q), where the energy bounds sum_i error_i^2 / noise_variance_i."""
    radicand = norm * norm + energy_root * energy_root - output.sums.data_fit.lower().item()
    if radicand < 0:
        least = float(root(norm * norm - radicand))
        raise ContradictionError(
            f"the data of output {output.index} contradict the assumptions: with this much noise, "
            f"they need a norm of at least {least:.7g}",
            least,
        )
    return root(radicand)


class StatedNoise(NormBound, frozen=True):
    """A bound for random noise. `delta` is the total chance of failure over all outputs."""

    noise_std: Numbers
    delta: float

    def __post_init__(self) -> None:
        super().__post_init__()
        self._store_sizes("noise_std")
        self._store("delta", require_chance(self.delta))

    @property
    def failure_chance(self) -> float:
        return self.delta


class NoiseEnergy(StatedNoise, frozen=True, tag="noise energy"):
    """beta = sqrt(norm^2 + noise_std^2 q / noise_variance - Q), q a quantile of chi-squared(N).

    For independent Gaussian noise. It survives fitting the kernel to the same data, but grows
    quickly if `noise_std` is overstated: each 1% adds N / 50 to beta^2.
    """

    def _multiplier(self, output: Output, norm: arb, bias: arb) -> arb:
        noise = output.per_noise(self._plausible_noise(output, output.rows))
        return energy_multiplier(output, norm, noise + bias)

    def _plausible_noise(self, output: Output, rows: int) -> arb:
        energy = gaussian_energy(rows, output.share(self.delta))
        return output.pick(self.noise_std, "noise_std") * root(energy)

    def _noise_premises(self, gp: GP) -> list[str]:
        return [
            "The noise on the targets is independent and Gaussian, with mean zero and a standard "
            f"deviation of at most {each(self.noise_std)}.",
            "Neither the number of rows nor which were kept depended on the noise.",
        ]


class BoundedNoise(NormBound, frozen=True, tag="bounded noise"):
    """beta = sqrt(norm^2 + sum_i noise_bound^2 / noise_variance_i - Q), with certainty.

    The noise may be biased or correlated, as it is in filtered, differenced or resampled data.
    """

    noise_bound: Numbers

    def __post_init__(self) -> None:
        super().__post_init__()
        self._store_sizes("noise_bound")

    def _multiplier(self, output: Output, norm: arb, bias: arb) -> arb:
        noise = output.weighted(output.pick(self.noise_bound, "noise_bound"))
        return energy_multiplier(output, norm, noise + bias)

    def _plausible_noise(self, output: Output, rows: int) -> arb:
        return output.pick(self.noise_bound, "noise_bound") * root(arb(rows))

    def _noise_premises(self, gp: GP) -> list[str]:
        return [f"No target is off by more than {each(self.noise_bound)}."]


class NoiseFree(NormBound, frozen=True, tag="noise free"):
    """beta = sqrt(norm^2 - Q) for exact targets, with certainty. The model may have jitter."""

    def _multiplier(self, output: Output, norm: arb, bias: arb) -> arb:
        return energy_multiplier(output, norm, bias)

    def _plausible_noise(self, output: Output, rows: int) -> arb:
        return arb(0)

    def _noise_premises(self, gp: GP) -> list[str]:
        return ["The targets have no noise."]
