import shutil
from pathlib import Path

import pytest

import gpverify as gv

GALLERY = Path(__file__).parents[2] / "certificates"
QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
]


@pytest.fixture(scope="module")
def browser():
    if (chromium := shutil.which("chromium")) is None:
        pytest.skip("needs chromium")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        launched = playwright.chromium.launch(executable_path=chromium, args=QUIET)
        yield launched
        launched.close()


def refuted():
    system = gv.System(
        known=["x1"], targets="derivative", domain=[(-1, 1)], units=["<img src=x>" + "m" * 80]
    )
    return gv.verify(system, gv.lyapunov.Quadratic([[1]]), inner=0.1, outer=0.5)


@pytest.mark.parametrize("name", ["region-band", "refuted"])
def test_a_report_stands_alone_fits_a_phone_and_prints(tmp_path, browser, name):
    path = tmp_path / "a.html"
    (refuted() if name == "refuted" else gv.load(GALLERY / f"{name}.cert")).report(path)
    page = browser.new_page(viewport={"width": 320, "height": 640})
    errors, requests = [], []
    page.on("console", lambda message: message.type == "error" and errors.append(message.text))
    page.on("pageerror", lambda error: errors.append(str(error)))
    page.on("request", lambda request: requests.append(request.url))
    page.goto(path.as_uri())
    assert page.evaluate("document.documentElement.scrollWidth") <= 320
    widths = page.evaluate("[...document.images].map(each => each.naturalWidth)")
    assert min(widths) > 0
    assert page.pdf().startswith(b"%PDF")
    assert [url for url in requests if not url.startswith("data:")] == [path.as_uri()]
    assert not errors
