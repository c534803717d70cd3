"""Certificates of regions of attraction."""

from functools import cached_property
from typing import Any

from gpverify.api.certificate import Certificate
from gpverify.api.sets import Box, SublevelSet
from gpverify.arithmetic import Boxes
from gpverify.arrays import Array, one_each
from gpverify.bounds import Band
from gpverify.bounds.norm_bound import NormBound
from gpverify.claims.checker import Proof
from gpverify.claims.everywhere import GlobalClaim
from gpverify.claims.region import RegionClaim
from gpverify.errors import InputError
from gpverify.search.plants import largest_norm


class RegionCertificate(Certificate):
    """Every trajectory from `region` enters `target` and stays.

    Get one from `certify`, `verify` or `load`.
    """

    def __init__(self, proof: Proof, basin_volume: float | None = None) -> None:
        super().__init__(proof)
        self.basin_volume = basin_volume
        """The volume of the states that converge in simulation, if the search has measured it."""

    @cached_property
    def region(self) -> SublevelSet | Box:
        for first in self.proof.regions:
            return SublevelSet(first, first.outer)
        return Box.everything(self.system.dimension)

    @cached_property
    def target(self) -> SublevelSet | Box:
        """A point where convergence is proved, and otherwise a sublevel set."""
        if isinstance(self.claim, GlobalClaim):
            centre = self.claim.lyapunov.minimum[None]
            return Box(
                Boxes(
                    *(
                        centre + sign * 1e-12 * (self.system.domain.radii + abs(centre))
                        for sign in (-1, 1)
                    )
                )
            )
        last = self.proof.regions[-1]
        return (
            SublevelSet(last, last.inner)
            if last.convergence is None
            else Box(last.equilibrium_box())
        )

    @property
    def equilibrium(self) -> Array | None:
        """The point of convergence, or else the mean's equilibrium, if one was enclosed."""
        if isinstance(self.claim, GlobalClaim):
            return self.claim.lyapunov.minimum
        last = self.proof.regions[-1]
        return None if last.equilibrium is None else last.equilibrium_box().centres[0]

    @property
    def decay_rate(self) -> float:
        """Above the inner level, dV/dt or V(x+) - V(x) is below -decay_rate * V."""
        return self.proof.regions[0].decay if self.proof.regions else 0.0

    @property
    def local_decay_rate(self) -> float | None:
        """The same near the exact equilibrium, for a quadratic, if a rate is proved there."""
        convergence = self.proof.regions[-1].convergence if self.proof.regions else None
        return convergence.rate if convergence else None

    def numbers(self) -> dict[str, Any]:
        regions = self.proof.regions
        return {
            "inner": regions[-1].inner if regions else None,
            "outer": regions[0].outer if regions else None,
            "volume": self.region.volume if regions else None,
            "basin_volume": self.basin_volume,
            "equilibrium": None if self.equilibrium is None else self.equilibrium.tolist(),
            "decay_rate": self.decay_rate,
            "local_decay_rate": self.local_decay_rate,
        }

    def largest_norm(self, timeout: float = 60.0) -> Array:
        """The largest multiple of the assumed RKHS norms for which this region and `claim.inner`
        are still proved. Each of its dozen proofs gets `timeout` seconds."""
        from gpverify.api.calls import verify  # that module needs this one

        plant, claim = self.proof.assumptions.plant, self.claim
        if not isinstance(plant, NormBound) or not isinstance(claim, RegionClaim):
            raise InputError("this needs the certificate of one region, under an RKHS norm")

        def bears(band: Band) -> bool:
            return (
                verify(
                    self.system,
                    claim.lyapunov,
                    inner=claim.inner,
                    outer=claim.outer,
                    error=band,
                    timeout=timeout,
                ).verdict
                == "proved"
            )

        found = largest_norm(self.system, plant, bears, steps=10)
        return (
            one_each(plant.norm, "norm", len(self.system.gp.outputs), "output")
            if found is None
            else found
        )

    def _remarks(self) -> list[str]:
        if not self.basin_volume:
            return []
        return [
            f"The region's volume is about {self.region.volume:.4g}. The states from which the "
            f"mean converges in simulation, without leaving the domain, have about "
            f"{self.basin_volume:.4g}."
        ]
