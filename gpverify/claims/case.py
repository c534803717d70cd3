"""What every kind of claim is given, and what it must supply."""

from __future__ import annotations

from dataclasses import dataclass
from types import NoneType, UnionType
from typing import TYPE_CHECKING, Any, ClassVar, Generic, TypeVar

from gpverify.arithmetic import Arithmetic
from gpverify.bounds import Band
from gpverify.claims.assumptions import Assumptions, Subject
from gpverify.claims.outcome import Failure
from gpverify.claims.workers import Workers
from gpverify.records import Record
from gpverify.systems import System

Shown = TypeVar("Shown")
Run = TypeVar("Run")


@dataclass(frozen=True)
class Case(Generic[Shown, Run]):
    """All that a certificate holds beside its claim."""

    system: System
    assumptions: Assumptions
    evidence: Shown
    controller: Run


class BaseClaim(Record, frozen=True, tag_field="kind"):
    """The class variables say which parts of a certificate belong to this kind of claim."""

    evidence_kind: ClassVar[type | UnionType] = NoneType
    controller_kind: ClassVar[type] = NoneType
    plant_bounds: ClassVar[int] = 0

    def failure(
        self, case: Case[Any, Any], arithmetic: Arithmetic, workers: Workers
    ) -> Failure | None:
        """None if the claim is proved."""
        unused = (case.assumptions.plant, case.assumptions.second_plant)[self.plant_bounds :]
        if (
            any(each is not None for each in unused)
            or not isinstance(case.evidence, self.evidence_kind)
            or not isinstance(case.controller, self.controller_kind)
        ):
            kind = self.__struct_config__.tag
            return Failure("evidence", f"The certificate's parts are not those of a {kind} claim.")
        return self.check(case, arithmetic, workers)

    def check(
        self, case: Case[Any, Any], arithmetic: Arithmetic, workers: Workers
    ) -> Failure | None:
        """The same, for a case whose parts are of the right kinds."""
        raise NotImplementedError

    def subject(self, case: Case[Any, Any]) -> Subject:
        raise NotImplementedError

    def statement(self, case: Case[Any, Any]) -> list[str]:
        """What is proved. The first sentence can stand alone."""
        raise NotImplementedError

    def assumed(self, case: Case[Any, Any]) -> list[str]:
        """What a reader must accept, or must not conclude."""
        raise NotImplementedError


class BandClaim(BaseClaim, frozen=True):
    """A claim about the mean, about every system in `band`, or about a plant within it."""

    if TYPE_CHECKING:

        @property
        def band(self) -> Band | None: ...  # a field or a property of each subclass

    def subject(self, case: Case[Any, Any]) -> Subject:
        return case.assumptions.subject(self.band)

    def assumed(self, case: Case[Any, Any]) -> list[str]:
        return case.assumptions.listed(case.system, self.band)
