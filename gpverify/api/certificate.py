"""A proved claim, as users handle it."""

from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from gpverify.api.sets import Point, SublevelSet
from gpverify.arrays import Array, one_each
from gpverify.bounds import Band
from gpverify.bounds.norm_bound import NormBound
from gpverify.claims.assumptions import Subject
from gpverify.claims.checker import Proof
from gpverify.claims.region import RegionClaim
from gpverify.errors import InputError
from gpverify.report.statement import Statement, statement_of
from gpverify.search.plants import largest_norm
from gpverify.systems import System

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Certificate:
    """Every trajectory from `region` enters `target` and stays.

    Get one from `certify`, `verify` or `load`.
    """

    def __init__(self, proof: Proof) -> None:
        self._proof = proof

    @property
    def system(self) -> System:
        return self._proof.system

    @property
    def claim(self) -> RegionClaim:
        return self._proof.claim

    @property
    def subject(self) -> Subject:
        """What the claim holds for."""
        return self._proof.subject

    @property
    def region(self) -> SublevelSet:
        return SublevelSet(self.claim.lyapunov, self.claim.outer)

    @property
    def target(self) -> SublevelSet | Point:
        """A point where convergence is proved, and otherwise a sublevel set."""
        if self.claim.convergence is not None:
            return Point(self.claim.equilibrium_box())
        return SublevelSet(self.claim.lyapunov, self.claim.inner)

    @property
    def equilibrium(self) -> Array | None:
        """The point of convergence, or else the mean's equilibrium, if one was enclosed."""
        return None if self.claim.equilibrium is None else self.claim.equilibrium_box().centres[0]

    @property
    def decay_rate(self) -> float:
        """Above the inner level, dV/dt or V(x+) - V(x) is below -decay_rate * V."""
        return self.claim.decay

    @property
    def local_decay_rate(self) -> float | None:
        """The same below the inner level, about the exact equilibrium, if convergence is proved."""
        return None if self.claim.convergence is None else self.claim.convergence.rate

    @property
    def headline(self) -> str:
        """What is proved, in one sentence."""
        return self.claim.statement(self.system, self._proof.assumptions)[0]

    @cached_property
    def statement(self) -> Statement:
        """What is proved, assumed and merely sampled. It prints as text."""
        return statement_of(self._proof)

    def largest_norm(self, timeout: float = 60.0) -> Array:
        """The largest multiple of the assumed RKHS norms for which this region and `claim.inner`
        are still proved. Each of its dozen proofs gets `timeout` seconds."""
        from gpverify.api.calls import verify  # that module needs this one

        plant, claim = self._proof.assumptions.plant, self.claim
        if not isinstance(plant, NormBound):
            raise InputError("this certificate assumes no RKHS norm")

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

    def save(self, path: str | Path) -> None:
        self._proof.save(path)

    def plot(self) -> "Figure":
        """The region and the target, over the mean's flow and the data."""
        from gpverify.report.figures import region_figure  # Matplotlib is slow to import

        return region_figure(self._proof)

    def report(self, path: str | Path) -> None:
        """Write one self-contained HTML page."""
        from gpverify.report.page import write_page

        write_page(path, self._proof, self.statement)

    def __str__(self) -> str:
        return str(self.statement)

    def __repr__(self) -> str:
        return f"<Certificate: {self.headline}>"
