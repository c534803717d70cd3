"""A proved claim, as users handle it."""

import hashlib
import tempfile
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from gpverify import files
from gpverify.arithmetic import FloatBall
from gpverify.claims.assumptions import Subject
from gpverify.claims.checker import Claim, Proof, check_file
from gpverify.claims.outcome import Failure
from gpverify.claims.workers import started
from gpverify.errors import NotProvedError
from gpverify.report.statement import Statement, statement_of
from gpverify.systems import System

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from gpverify.report.document import Document


class SavedFile(NamedTuple):
    name: str
    sha256: str

    @classmethod
    def at(cls, path: str | Path) -> "SavedFile":
        return cls(Path(path).name, hashlib.sha256(Path(path).read_bytes()).hexdigest())


class Certificate:
    """What all kinds of certificate share. Each kind adds the numbers of its own claim."""

    def __init__(self, proof: Proof) -> None:
        self.proof = proof
        self.file: SavedFile | None = None
        """Where it was last saved to, or checked from."""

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
        self.file = SavedFile.at(path)

    def plot(self) -> "Figure":
        """A picture of the claim."""
        from gpverify.report.figures import figure_of  # Matplotlib is slow to import

        return figure_of(self.proof)

    def report(self, path: str | Path) -> None:
        """Check the certificate as a file again, and write it up as .html, .md, .tex or .json."""
        from gpverify.report.formats import suffix_of

        suffix_of(path)
        with tempfile.TemporaryDirectory() as folder, started(None) as workers:
            self.proof.save(copy := Path(folder, "copy.cert"))
            if isinstance(failure := check_file(copy, FloatBall, workers), Failure):
                raise NotProvedError(f"The certificate fails its check. {failure.reason}")
        write_checked(self, path)

    def _repr_html_(self) -> str:
        from gpverify.report.formats import notebook_html

        return notebook_html(self._document([self.plot()]))

    def _figures(self) -> "list[Figure]":
        from gpverify.report.figures import further_figures

        return [self.plot(), *further_figures(self.proof)]

    def _document(self, figures: "list[Figure]") -> "Document":
        from gpverify.report.document import document_of

        name, digest = self.file or ("FILE.cert", files.digest(self.proof.stored()))
        return document_of(self.proof, self.statement, self.numbers(), figures, name, digest)

    def _remarks(self) -> list[str]:
        """What a search has sampled."""
        return []

    def __str__(self) -> str:
        return str(self.statement)

    def __repr__(self) -> str:
        return f"<Certificate: {self.headline}>"


def write_checked(certificate: Certificate, path: str | Path) -> None:
    """The report of a certificate whose file has just passed its check."""
    from gpverify.report.formats import write_report

    write_report(path, certificate._document(certificate._figures()))
