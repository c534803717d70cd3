"""A proved claim, as users handle it."""

from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gpverify.claims.assumptions import Subject
from gpverify.claims.checker import Claim, Proof
from gpverify.report.statement import Statement, statement_of
from gpverify.systems import System

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Certificate:
    """What all kinds of certificate share. Each kind adds the numbers of its own claim."""

    def __init__(self, proof: Proof) -> None:
        self.proof = proof

    @property
    def system(self) -> System:
        return self.proof.system

    @property
    def claim(self) -> Claim:
        return self.proof.claim

    @property
    def subject(self) -> Subject:
        """What the claim holds for."""
        return self.proof.subject

    @property
    def headline(self) -> str:
        """What is proved, in one sentence."""
        return self.proof.statement()[0]

    @cached_property
    def statement(self) -> Statement:
        """What is proved, assumed and merely sampled. It prints as text."""
        return statement_of(self.proof, self._remarks())

    def numbers(self) -> dict[str, Any]:
        """The claim's main figures, as plain values for JSON."""
        raise NotImplementedError

    def save(self, path: str | Path) -> None:
        self.proof.save(path)

    def plot(self) -> "Figure":
        """A picture of the claim."""
        from gpverify.report.figures import figure_of  # Matplotlib is slow to import

        return figure_of(self.proof)

    def report(self, path: str | Path) -> None:
        """Write one self-contained HTML page."""
        from gpverify.report.page import write_page

        write_page(path, self.proof, self.statement)

    def _remarks(self) -> list[str]:
        """What a search has sampled."""
        return []

    def __str__(self) -> str:
        return str(self.statement)

    def __repr__(self) -> str:
        return f"<Certificate: {self.headline}>"
