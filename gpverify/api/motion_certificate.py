"""Stabilised motions, each with the certificate that holds it."""

from __future__ import annotations

from functools import cached_property
from typing import Any

import numpy as np

from gpverify.api.certificate import Certificate
from gpverify.api.noise_certificate import NoiseCertificate
from gpverify.api.sets import Box
from gpverify.arrays import Array
from gpverify.claims.motion import MotionClaim
from gpverify.claims.noisy_motion import NoisyMotionClaim
from gpverify.motion.stepping import StableMotion


class Motion(StableMotion):
    """A function from a state to the next. Get one from `stabilize`, or as a `controller`."""

    def __init__(self, certificate: MotionCertificate) -> None:
        super().__init__(certificate.system, certificate.proof.controller)
        self.certificate = certificate

    def __repr__(self) -> str:
        return f"<Motion: {self.certificate.headline}>"


class MotionCertificate(Certificate):
    """From every state, `controller` converges to one of `goals`."""

    @cached_property
    def controller(self) -> Motion:
        return Motion(self)

    @property
    def goals(self) -> Array:
        return self.controller.goals

    @property
    def equilibrium(self) -> Array:
        """The first goal."""
        return self.goals[:1].ravel()

    @property
    def region(self) -> Box:
        return Box.everything(self.system.dimension)

    @property
    def decay_rate(self) -> float:
        """The share by which V falls at each step. With noise: in the mean, up to the offset."""
        assert isinstance(self.claim, MotionClaim | NoisyMotionClaim)
        return self.claim.decay

    def numbers(self) -> dict[str, Any]:
        return {"goals": self.goals.tolist(), "decay_rate": self.decay_rate}

    def _remarks(self) -> list[str]:
        rows = self.system.logged_states()[:2000]
        if not len(rows):
            return []
        wells, ends = self.proof.controller.wells, rows + self.system.motion(rows)
        before, after = (np.min([well(each) for well in wells], 0) for each in (rows, ends))
        share = np.mean((after > (1 - self.decay_rate) * before) & (before > 0))
        return [
            f"The model's mean needs a correction at {share:.0%} of its rows. Where that is high, "
            "the runs depart from the demonstrations, as they must if those loop."
        ]


class NoisyMotionCertificate(MotionCertificate, NoiseCertificate):
    """`controller` adds the model's own noise, so the bounds are on means and chances."""

    def numbers(self) -> dict[str, Any]:
        return MotionCertificate.numbers(self) | NoiseCertificate.numbers(self)
