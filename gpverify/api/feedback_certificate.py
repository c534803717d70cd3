"""Stabilising controllers as users run them, and their certificates."""

from __future__ import annotations

from functools import cached_property
from typing import Any

from gpverify.api.certificate import Certificate
from gpverify.api.sets import SublevelSet
from gpverify.claims.held import HeldClaim
from gpverify.claims.region import RegionClaim
from gpverify.runtime.regulator import Regulator


class Feedback(Regulator):
    """A `Regulator` that can join a python-control loop."""

    def to_control(self, name: str = "controller") -> Any:
        """A static python-control system from the states to the inputs, at the law's period."""
        import control

        structure = self.system.structure
        step = (self.system.time_step or True) if self.system.is_discrete else self.law.period or 0
        return control.nlsys(
            None,
            lambda _, __, state, ___: self.input_for(state),
            inputs=list(structure.states),
            outputs=list(structure.inputs),
            dt=step,
            name=name,
        )


class FeedbackCertificate(Certificate):
    """Under `controller`, every trajectory from `region` enters `target` and stays."""

    @cached_property
    def controller(self) -> Feedback:
        misses = None if self._region.is_confined else self._region.support.misses
        return Feedback(self.proof.controller, self.system, misses)

    @cached_property
    def region(self) -> SublevelSet:
        return SublevelSet(self._region, self._region.outer)

    @cached_property
    def target(self) -> SublevelSet:
        return SublevelSet(self._region, self._region.inner)

    @property
    def reliability(self) -> float | None:
        """1 - delta, for a claim about the plant."""
        plant = self.proof.assumptions.plant
        return None if plant is None else 1 - plant.failure_chance

    def numbers(self) -> dict[str, Any]:
        has_filter = self.proof.controller.filter_margin is not None
        return {
            "inner": self._region.inner,
            "outer": self._region.outer,
            "volume": self.region.volume,
            "has_filter": has_filter,
        }

    @property
    def _region(self) -> RegionClaim:
        assert isinstance(self.claim, HeldClaim)
        return self.claim.region
