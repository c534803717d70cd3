"""The everyday bound on the plant."""

import msgspec
from flint import arb

from gpverify.bounds.energy import NoiseEnergy, StatedNoise
from gpverify.bounds.martingale import Mixture
from gpverify.bounds.plant import Output
from gpverify.errors import InputError
from gpverify.gp import GP


class RKHS(StatedNoise, frozen=True, tag="RKHS"):
    """For a plant of known RKHS norm, measured with Gaussian noise.

    It is `NoiseEnergy`, which holds although the kernel was fitted to the same data. It is
    `Mixture` if the kernel came from held-out rows, or if `kernel_fixed` states that it was
    chosen beforehand. The choice does not look at the data, so it costs no probability.
    """

    kernel_fixed: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        if not isinstance(self.kernel_fixed, bool):
            raise InputError(f"kernel_fixed must be True or False, not {self.kernel_fixed!r}")

    def chosen(self, gp: GP) -> Mixture | NoiseEnergy:
        """The bound that this stands for, on the given model."""
        fields = msgspec.structs.asdict(self)
        is_fixed = fields.pop("kernel_fixed") or gp.origin.tuned_on_data is False
        return (Mixture if is_fixed else NoiseEnergy)(**fields)

    def _bound(self, output: Output) -> tuple[arb, arb]:
        return self.chosen(output.gp)._bound(output)

    def _premises(self, gp: GP) -> list[str]:
        return self.chosen(gp)._premises(gp)
