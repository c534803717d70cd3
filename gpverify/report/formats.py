"""A report as a file: HTML, Markdown, LaTeX or JSON, by its suffix."""

import base64
import hashlib
from collections.abc import Callable
from pathlib import Path

import jinja2
import markupsafe
import msgspec

from gpverify import files
from gpverify.errors import InputError
from gpverify.report.document import Document, Picture
from gpverify.report.escaping import latex, markdown

PICTURES = "gpverify-pictures"  # beside a Markdown or LaTeX report

_TEMPLATES: dict[str, tuple[str, Callable[[object], str]]] = {
    ".html": ("page.html", markupsafe.escape),
    ".htm": ("page.html", markupsafe.escape),
    ".md": ("page.md", markdown),
    ".tex": ("page.tex", latex),
}


def suffix_of(path: str | Path) -> str:
    if (suffix := Path(path).suffix.lower()) not in (*_TEMPLATES, ".json"):
        raise InputError(
            f"a report's name ends in .html, .md, .tex or .json, unlike {path}. "
            "For a PDF, print the HTML page"
        )
    return suffix


def write_report(path: str | Path, document: Document) -> None:
    suffix = suffix_of(path)
    if suffix == ".json":
        if files.record_at(path):
            raise InputError(f"{path} is a model or a certificate; choose another name")
        files.write_whole(path, msgspec.json.format(msgspec.json.encode(document)) + b"\n")
        return

    def beside(picture: Picture) -> str:
        """Named by its content, so it never replaces another report's picture."""
        name = f"{PICTURES}/{hashlib.sha256(picture.png).hexdigest()[:16]}.png"
        (Path(path).parent / PICTURES).mkdir(exist_ok=True)
        files.write_whole(Path(path).parent / name, picture.png)
        return name

    template, escape = _TEMPLATES[suffix]
    source = _embedded if escape is markupsafe.escape else beside
    files.write_whole(path, _rendered(template, escape, source, document).encode())


def notebook_html(document: Document) -> str:
    return _rendered("notebook.html", markupsafe.escape, _embedded, document)


def _embedded(picture: Picture) -> str:
    return f"data:image/png;base64,{base64.b64encode(picture.png).decode()}"


def _rendered(
    template: str,
    escape: Callable[[object], str],
    source: Callable[[Picture], str],
    document: Document,
) -> str:
    """Every value that a template prints is escaped, unless it is marked as safe."""
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("gpverify.report"),
        finalize=lambda value: value if isinstance(value, markupsafe.Markup) else escape(value),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    return templates.get_template(template).render(report=document, source=source)
