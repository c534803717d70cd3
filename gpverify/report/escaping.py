"""Any text as Markdown or LaTeX that shows just that text."""

import re

from pylatexenc.latexencode import unicode_to_latex

_ACTIVE_IN_MARKDOWN = re.compile(r"[\\`*_\[\]|&$~#]|:(?=//)|^[-+>=]|<(?=[^ =]|=\S)")
# pdfLaTeX's own fonts have most Latin letters, plain Greek, and a few signs.
_FOREIGN_TO_LATEX = re.compile(
    "[^ -~\xc0-\xff\u0100-\u0125\u0139-\u013e\u0141-\u0148\u014c-\u0165\u0168-\u017e"
    "\u0391-\u03a1\u03a3-\u03a9\u03b1-\u03c9\xb0-\xb3\xb5\xb7\xb9\u2013\u2264\u2265]"
)
_LIGATURES = re.compile(r"([-,'])(?=\1)")


def markdown(text: object) -> str:
    line = " ".join(str(text).split())
    return _ACTIVE_IN_MARKDOWN.sub(lambda mark: "&lt;" if mark[0] == "<" else f"\\{mark[0]}", line)


def latex(text: object) -> str:
    line = _FOREIGN_TO_LATEX.sub(
        lambda sign: f"<U+{ord(sign[0]):04X}>", " ".join(str(text).split())
    )
    parts = (unicode_to_latex(part, unknown_char_policy="unihex") for part in line.split('"'))
    escaped = _LIGATURES.sub(r"\1{}", r"\textquotedbl{}".join(parts))
    return re.sub(r"(?<!\\)`", r"\\textasciigrave{}", escaped)
