"""The claim that a model's own noise keeps it near a point, if its mean is cancelled."""

import numpy as np
from flint import arb, fmpq

from gpverify.arithmetic import Arithmetic
from gpverify.arithmetic.matrices import rational
from gpverify.arrays import Array, finite_number, finite_vector
from gpverify.bounds.lambert import Envelope, precisely
from gpverify.bounds.scalars import below
from gpverify.claims.assumptions import Subject
from gpverify.claims.case import BaseClaim, Case
from gpverify.claims.drift import NOISE_ASSUMED, Drift
from gpverify.claims.noise_bound import Cost, NoiseBound, NoiseEvidence, is_exact_row, noisy_model
from gpverify.claims.outcome import Failure
from gpverify.claims.workers import Workers
from gpverify.digits import listed
from gpverify.errors import InputError
from gpverify.lyapunov import Quadratic
from gpverify.records import Numbers
from gpverify.systems import System

BoundCase = Case[NoiseEvidence | None, None]
CANCELLED = "the model with its mean cancelled, x+ = c + sigma(x) w with standard normal w"


class UltimateBoundClaim(BaseClaim, frozen=True, tag="ultimate bound"):
    """The variances sum to at most share |x - centre|^2 + (1 - share) radius^2, for all x.

    So limsup E |x - centre|^2 <= radius^2. Without evidence, that follows from an exact row at the
    centre by `Envelope`. Its tangent at its fixed point gives Lambert's radius.
    """

    centre: Numbers
    radius: float
    share: float

    evidence_kind = NoiseEvidence | None

    def __post_init__(self) -> None:
        self._store("centre", tuple(finite_vector(self.centre, "the centre").tolist()))
        if finite_number(self.radius, "the radius") < 0 or not 0 < self.share <= 1:
            raise InputError("the radius must not be negative, and the share must lie in (0, 1]")

    @property
    def offset(self) -> fmpq:
        return (1 - rational(self.share)) * rational(self.radius) ** 2

    def condition(self, system: System, arithmetic: Arithmetic) -> NoiseBound:
        gp, count = noisy_model(system), len(self.centre)
        distance, offset = Quadratic(np.eye(count), self.centre), below(arb(self.offset))
        return NoiseBound(gp, Cost.total(count), distance, self.share, offset, arithmetic)

    def check(self, case: BoundCase, arithmetic: Arithmetic, workers: Workers) -> Failure | None:
        gp = noisy_model(case.system)
        centre = finite_vector(self.centre, "the centre", case.system.dimension)
        if case.evidence is not None:
            if self.share == 1:
                return Failure("noise", "Only the closed form can do without a rate of decay.")
            return self.condition(case.system, arithmetic).failure(case.evidence, workers)
        if not is_exact_row(gp, centre):
            return Failure("noise", "The closed form needs a row without noise at the centre.")
        with precisely():
            if Envelope.of(gp).excess(rational(self.share)) <= arb(self.offset):
                return None
        return Failure("noise", "The kernels' closed form does not give so small a radius.")

    def drift(self, case: BoundCase) -> Drift:
        return Drift(
            np.array(self.centre),
            self._squared_distance,
            1 - rational(self.share),
            self.offset,
            fmpq(1),
        )

    def subject(self, case: BoundCase) -> Subject:
        return "stochastic model"

    def statement(self, case: BoundCase) -> list[str]:
        drift = self.drift(case)
        source = "the posterior variance itself, bounded at every state"
        if case.evidence is None:
            source = (
                "the kernels' variances and lengthscales and the exact row at c, by Lambert's W"
            )
        return [
            f"For {CANCELLED}, a trajectory from anywhere "
            f"{drift.fate(f'c = ({listed(self.centre)})')}.",
            f"This follows from {source}, with V(x) = |x - c|^2. It also holds if each step's "
            "noise is conditioned on the earlier ones.",
            *drift.sentences(),
        ]

    def assumed(self, case: BoundCase) -> list[str]:
        return [NOISE_ASSUMED, "The whole mean is cancelled. A smaller correction is not covered."]

    def _squared_distance(self, point: Array) -> fmpq:
        pairs = zip(point, self.centre, strict=True)
        return sum(((rational(x) - rational(c)) ** 2 for x, c in pairs), fmpq(0))
