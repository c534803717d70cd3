"""The one source of a report, in all its formats."""

import shlex
from collections.abc import Mapping
from importlib.metadata import version
from typing import Any

import msgspec
import numpy as np
from matplotlib.figure import Figure

from gpverify.claims.checker import Proof
from gpverify.claims.outcome import Verdict
from gpverify.report.canvas import png_of
from gpverify.report.description import description_of
from gpverify.report.statement import Statement
from gpverify.report.summary import summary_of
from gpverify.report.theorems import theorem_for

_SUBJECTS = {
    "mean": "the model's mean",
    "band": "a band around the model",
    "plant": "the plant, under assumptions",
}
_LABELS = {
    "inner": "Inner level of V",
    "outer": "Outer level of V",
    "volume": "Region's volume",
    "basin_volume": "Simulated basin's volume (sampled)",
    "decay_rate": "Rate of decay of V",
    "local_decay_rate": "Rate of decay near the equilibrium",
    "radius": "Root-mean-square radius",
    "converges": "Converges almost surely",
    "count": "Number of measurements",
    "points": "Where to measure",
    "has_filter": "Has a safety filter",
    "min_inter_event_time": "Least time between events",
}


class Picture(msgspec.Struct):
    caption: str
    png: bytes

    @classmethod
    def of(cls, figure: Figure) -> "Picture":
        """The figure's label is its caption."""
        return cls(str(figure.get_label()), png_of(figure, 130))


class Document(msgspec.Struct, kw_only=True):
    """All strings are plain text. A format escapes them, and leaves out what is empty."""

    verdict: Verdict
    title: str
    summary: str
    subject: str | None = None
    proved: list[str] = []
    assumed: list[str] = []
    sampled: list[str] = []
    advice: list[str] = []
    theorem: list[str] = []
    numbers: dict[str, Any] = {}
    pictures: list[Picture] = []
    model: dict[str, str] = {}
    certificate_sha256: str | None = None
    command: str | None = None
    writer: str = f"gpverify {version('gpverify')}"

    @property
    def lists(self) -> dict[str, list[str]]:
        """The three lists stand even if they are empty, since that is worth knowing."""
        three = {"Proved": self.proved, "Assumed": self.assumed, "Merely sampled": self.sampled}
        lists = {title: sentences or ["Nothing."] for title, sentences in three.items()}
        return lists | ({"What to change": self.advice} if self.advice else {})

    @property
    def table(self) -> dict[str, str]:
        return {
            _LABELS.get(name, name.replace("_", " ").capitalize()): _shown(value)
            for name, value in self.numbers.items()
            if value is not None and not (name == "decay_rate" and value == 0)
        }


def document_of(
    proof: Proof,
    statement: Statement,
    numbers: Mapping[str, Any],
    figures: list[Figure],
    file_name: str,
    file_sha256: str,
) -> Document:
    return Document(
        verdict="proved",
        title=f"Proved for {_subject(proof)}",
        summary=summary_of(proof),
        subject=proof.subject,
        proved=statement.proved,
        assumed=statement.assumed,
        sampled=statement.sampled,
        theorem=theorem_for(proof),
        numbers=dict(numbers),
        pictures=list(map(Picture.of, figures)),
        model=description_of(proof.system, proof.controller),
        certificate_sha256=file_sha256,
        command=shlex.join(
            ["gpverify", "check", "--exact", "./" * file_name.startswith("-") + file_name]
        ),
    )


def _subject(proof: Proof) -> str:
    if proof.subject in ("mean", "band") and proof.system.model is None:
        return "the given formulas" if proof.controller is None else "the controlled system"
    return _SUBJECTS.get(proof.subject, f"a {proof.subject}")


def _shown(value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    is_short = all(float(f"{each:.7g}") == each for each in np.ravel(value))
    return _nested(value, 7) if is_short else f"about {_nested(value, 5)}"


def _nested(value: Any, digits: int) -> str:
    if not np.ndim(value):
        return f"{value:.{digits}g}"
    parts = [_nested(each, digits) for each in value]
    return parts[0] if len(parts) == 1 else f"({', '.join(parts)})"
