"""Bounds for a plant whose RKHS norm is known.

With Q = y' K_noisy^-1 y, completing the square gives, for any g that meets the exact rows,

    |g|^2 + sum_i (y_i - g(x_i))^2 / noise_variance_i = Q + |g - mean|^2 in the posterior's norm.

That norm times sigma(x) bounds the error at x, and likewise for derivatives. Each bound here
differs only in how it limits the sum.
"""

from flint import arb

from gpverify.bounds.contradiction import logged_rows, smallest_norm
from gpverify.bounds.plant import Output, PlantBound
from gpverify.bounds.scalars import root
from gpverify.digits import each, rounded_down
from gpverify.errors import ContradictionError
from gpverify.gp import GP
from gpverify.records import Numbers


class NormBound(PlantBound, frozen=True):
    """`norm` bounds the RKHS norm itself, not its square, of the plant minus the prior mean."""

    norm: Numbers

    def __post_init__(self) -> None:
        super().__post_init__()
        self._store_sizes("norm")

    def _bound(self, output: Output) -> tuple[arb, arb]:
        norm = output.pick(self.norm, "norm")
        bias = output.bias + norm * output.input_shift
        weighted_bias = output.weighted(bias)
        self._refuse_contradiction(output, norm, bias)
        return self._multiplier(output, norm, weighted_bias), arb(0)

    def _multiplier(self, output: Output, norm: arb, bias: arb) -> arb:
        """beta, where `bias` bounds sqrt(sum u_i^2 / noise_variance_i)."""
        raise NotImplementedError

    def _plausible_noise(self, output: Output, rows: int) -> arb:
        """The Euclidean length that the noise on this many rows is assumed not to exceed."""
        raise NotImplementedError

    def _noise_premises(self, gp: GP) -> list[str]:
        raise NotImplementedError

    def _premises(self, gp: GP) -> list[str]:
        return [
            f"f minus the prior mean has an RKHS norm of at most {each(self.norm)}, in the model's "
            "kernel. Data cannot confirm this.",
            *self._noise_premises(gp),
        ]

    def _refuse_contradiction(self, output: Output, norm: arb, bias: arb) -> None:
        """A target that the log also gives as a state has no noise beyond the state's error."""
        logged = logged_rows(output.gp, output.targets)
        length = self._plausible_noise(output, output.rows - logged) + bias * root(arb(output.rows))
        least = smallest_norm(output.sums.posterior, float(length), enough=float(norm))
        if least > float(norm):
            cause = "Either the norm or the noise is larger than assumed"
            if logged:
                cause = (
                    "The targets are logged states, so all of their noise must be covered by "
                    "state_error or disturbance. Either those or the norm are larger than assumed"
                )
            raise ContradictionError(
                f"the data of output {output.index} contradict the assumptions: with this much "
                f"noise, the smallest norm that they allow is {rounded_down(least, 4):g}, not "
                f"{float(norm):g}. {cause}",
                least,
            )
