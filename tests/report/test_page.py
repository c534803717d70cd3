import html

import pytest

import gpverify as gv
from tests.helpers import learned


@pytest.mark.parametrize("error", [None, gv.bounds.Band(2)])
@pytest.mark.parametrize(
    ("states", "targets"), [(1, "derivative"), (2, "delta"), (3, "derivative")]
)
def test_the_page_holds_the_statement_and_a_picture(tmp_path, states, targets, error):
    plain = learned(lambda x: -0.5 * x, states, targets)
    names = ["<script>$a_b%^$", "θ", "=1+1"][:states]
    system = gv.System(plain.gp, targets=targets, domain=plain.domain.intervals(), states=names)
    certificate = gv.certify(system, lyapunov="linearisation", error=error).certificate
    certificate.report(tmp_path / "a.html")
    page = (tmp_path / "a.html").read_text(encoding="utf-8")
    assert "<script" not in page
    assert "http" not in page.split("base64")[0]
    assert "data:image/png;base64," in page
    for sentences in certificate.statement.sections().values():
        assert all(sentence in html.unescape(page) for sentence in sentences)
    assert certificate.plot().axes[0].get_xlabel() == names[0]
