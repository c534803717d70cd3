"""The HTML report: one file, with no script and no outside request."""

import base64
import io
from pathlib import Path

import jinja2

from gpverify import files
from gpverify.claims.checker import Proof
from gpverify.report.description import description_of
from gpverify.report.figures import figure_of
from gpverify.report.statement import Statement


def write_page(path: str | Path, proof: Proof, statement: Statement) -> None:
    picture, figure = io.BytesIO(), figure_of(proof)
    figure.savefig(picture, format="png", dpi=150)
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("gpverify.report", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
    )
    page = templates.get_template("page.html").render(
        statement=statement,
        model=description_of(proof.system),
        caption=figure.get_label(),
        subject=proof.subject,
        picture=base64.b64encode(picture.getvalue()).decode(),
    )
    files.write_whole(path, page.encode())
