"""How far the gain and the error bound of a proved law can move, for the same region."""

from collections.abc import Callable
from typing import Any

import numpy as np
from msgspec.structs import replace

from gpverify.api.calls import searched
from gpverify.api.feedback_certificate import FeedbackCertificate
from gpverify.api.result import Result
from gpverify.bounds import AnyPlantBound, Band
from gpverify.claims.held import HeldClaim
from gpverify.control.plants import plant_for
from gpverify.digits import rounded_down, rounded_up
from gpverify.errors import InputError
from gpverify.search.held_samples import HeldSamples
from gpverify.search.holding import Plant, prove_held
from gpverify.search.regions import samples_in

_TARGET = 0.01  # the target may grow to this share of the region's level
_CAUTION = (0.9, 0.6, 0.3)  # the shares of the sampled room that are tried, in turn


def admissible_gains(certificate: FeedbackCertificate) -> tuple[float, float]:
    """A low and a high gain for which a `follow_data` region is proved.

    They keep a little inside what samples allow: the band limits the first, and the input's limit
    the second. The gains between are not proved. The target may grow to 1% of the region's level.
    """
    variations = _Variations(certificate)
    return variations.proved_gain(1e-3), variations.proved_gain(1e3)


def largest_reliability(certificate: FeedbackCertificate) -> Result[FeedbackCertificate]:
    """The same region at the high gain, for nearly the least `delta` that the input's limit allows.

    For a band, or a bound without a `delta`, it widens the band instead.
    """
    variations = _Variations(certificate)
    gain, plant, band = (
        variations.proved_gain(1e3),
        certificate.proof.assumptions.plant,
        variations.region.band,
    )
    assert band is not None

    def widened(size: float) -> Band | AnyPlantBound:
        if plant is not None and plant.failure_chance:
            return replace(plant, delta=rounded_up(max(plant.failure_chance**size, 1e-15), 2))
        return Band([rounded_down(size * each, 4) for each in band.beta], band.disturbance)

    most = variations.edge(lambda size: (gain, widened(size)), 100)
    for share in (*_CAUTION, 0):
        if (result := variations.proved(gain, widened(most**share), with_filter=True)) is not None:
            return result
    return Result("proved", certificate.headline, certificate)


class _Variations:
    def __init__(self, certificate: FeedbackCertificate) -> None:
        if (
            not isinstance(certificate, FeedbackCertificate)
            or not certificate.proof.controller.uses[0]
        ):
            raise InputError("this needs a certificate from follow_data")
        self._certificate, self._law, own = (
            certificate,
            certificate.proof.controller,
            certificate.region.claim,
        )
        self.region = replace(own, inner=max(own.inner, rounded_up(_TARGET * own.outer, 3)))
        self._error = certificate.proof.assumptions.plant or own.band
        points = np.random.default_rng(0).permutation(samples_in(own, own.outer)[0])[:8000]
        self._points = points[own.lyapunov(points) >= self.region.inner]

    def edge(self, varied: Callable[[float], tuple[float, Any]], farthest: float) -> float:
        """The factor nearest to `farthest` whose gain and bound show no fault, by bisection from 1.

        Samples that pass at one factor are taken to pass at the nearer ones.
        """
        near, points = 1.0, self._points
        for _ in range(12):
            gain, error = varied(middle := (near * farthest) ** 0.5)
            band, law = self._plant(error).uncertainty.band, replace(self._law, gain=gain)
            passes = HeldSamples(self._certificate.system, band, law).faults(points) < 0
            if passes.all():
                near = middle
            else:
                farthest, points = middle, points[~passes]
        return near

    def proved(
        self, gain: float, error: Band | AnyPlantBound | None, with_filter: bool = False
    ) -> Result[FeedbackCertificate] | None:
        plant, law = self._plant(error), replace(self._law, gain=gain)
        region = replace(self.region, band=plant.uncertainty.band)
        result: Result[FeedbackCertificate] = searched(
            self._certificate.system,
            lambda resources: prove_held(plant, law, region, resources, with_filter),
            60,
            progress=False,
        )
        return result if result.certificate and result.certificate.region.claim == region else None

    def proved_gain(self, farthest: float) -> float:
        own: float = self._law.gain
        most = self.edge(lambda factor: (own * factor, self._error), farthest)
        gains = (float(f"{own * most**share:.4g}") for share in _CAUTION)
        return next((gain for gain in gains if self.proved(gain, self._error) is not None), own)

    def _plant(self, error: Band | AnyPlantBound | None) -> Plant:
        claim = self._certificate.claim
        assert isinstance(claim, HeldClaim)
        return plant_for(self._certificate.system, error, self._law.input_box, claim.input_error)
