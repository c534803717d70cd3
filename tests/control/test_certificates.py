import html
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import gpverify as gv
from tests.control.loops import F, assert_keeps_its_claim, fixed_model, proved
from tests.helpers import setting, times

FROZEN = Path(__file__).parents[1] / "frozen"


def online_certificate():
    return proved(error=gv.bounds.RKHS(3, 0.01, 0.01), g="2 + sin(x1)", forgetting="entropy")


def fixed_certificate():
    return proved(fixed_model(0.01), dead_band=None, error=gv.bounds.BoundedNoise(3, 0.01))


@pytest.fixture(scope="module")
def certificates():
    return {"online": online_certificate(), "fixed": fixed_certificate()}


def stage(name, new, index=0):
    return setting("evidence", "stages", index, name, new)


def learning(name, new):
    return setting("controller", "learning", name, new)


BOTH = {
    "smaller bound": (setting("claim", "bound", times(0.01)), "bound"),
    "smaller input": (setting("claim", "largest_input", times(0.05)), "input"),
    "start outside": (setting("claim", "start", [3.1, 0]), "domain"),
    "vague start": (setting("claim", "start_error", [3, 0]), "domain"),
    "poor actuator": (setting("claim", "input_error", [2]), "slack"),
    "small domain": (setting("model", "domain", times(0.3)), "domain"),
    "long period": (setting("controller", "period", 1), "slack"),
    "other plant": (setting("model", "structure", "known", 0, "index", 0), "controller"),
    "less slack": (stage("slack", times(0.9)), "slack"),
    "less slack at last": (stage("slack", times(0.9), -1), "slack"),
    "smaller model error": (stage("error", times(0.5)), "model"),
    "smaller mean": (stage("size", times(0.5)), "model"),
}
ONLINE = {
    "longer dwell": (setting("claim", "dwell", 1), "dwell"),
    "larger norm": (setting("assumptions", "plant", "norm", [30]), "controller"),
    "more noise": (setting("assumptions", "plant", "noise_std", [1]), "controller"),
    "more certain": (setting("assumptions", "plant", "delta", 1e-9), "controller"),
    "more readings": (learning("most_readings", 10**12), "controller"),
    "trusting controller": (learning("norm", [0.1]), "controller"),
    "no margin": (learning("margin", 1), "controller"),
    "wider dead band": (learning("dead_band", [0.2]), "slack"),
    "no assumption": (setting("assumptions", "plant", None), "controller"),
}
FIXED = {
    "larger norm": (setting("assumptions", "plant", "norm", [30]), None),
    "narrower band": (setting("claim", "band", "beta", times(0.1)), None),
    "smaller box": (stage("box", times(0.5)), "model"),
    "no tree": (stage("splits", "."), "model"),
    "a dwell": (setting("claim", "dwell", 1), "dwell"),
}


@pytest.mark.parametrize(
    ("kind", "change", "condition"),
    [
        pytest.param(kind, *edit, id=f"{kind}: {name}")
        for kind, edits in [("online", BOTH | ONLINE), ("fixed", BOTH | FIXED)]
        for name, edit in edits.items()
    ],
)
def test_an_edit_fails_the_check(certificates, edited, kind, change, condition):
    result = gv.check(edited(certificates[kind], change))
    assert result.verdict == "unknown"
    assert condition in (None, result.condition)


@pytest.mark.parametrize("kind", ["online", "fixed"])
def test_a_weaker_claim_passes_but_a_false_one_does_not_load(certificates, edited, kind):
    weaker = gv.load(edited(certificates[kind], setting("claim", "bound", times(2))))
    assert weaker.tracking_bound == pytest.approx(2 * certificates[kind].tracking_bound)
    with pytest.raises(gv.errors.NotProvedError, match="not shown to be that small"):
        gv.load(edited(certificates[kind], BOTH["smaller bound"][0]))


@pytest.mark.parametrize("kind", ["online", "fixed"])
def test_a_run_leaves_no_trace_in_the_file(certificates, kind, tmp_path):
    certificates[kind].save(tmp_path / "a.cert")
    loaded = gv.load(tmp_path / "a.cert")
    gv.control.simulate(loaded.controller, F, [0.5, 0], 0.05)
    loaded.save(tmp_path / "b.cert")
    assert (tmp_path / "a.cert").read_bytes() == (tmp_path / "b.cert").read_bytes()


def test_the_frozen_controllers_still_keep_their_claims():
    online, fixed = (gv.load(FROZEN / f"v1-{name}.cert") for name in ("tracking", "tracking-fixed"))
    assert len(assert_keeps_its_claim(online, duration=0.5, g=lambda x: 2 + np.sin(x[0])).events)
    assert not len(assert_keeps_its_claim(fixed, duration=0.5).events)


def test_running_a_saved_controller_imports_no_heavy_package():
    script = (
        "import sys, gpverify as gv\n"
        "for path in sys.argv[1:]: gv.load(path).controller([0.5, 0], 0)\n"
        "print(*sys.modules)"
    )
    command = [sys.executable, "-W", "ignore", "-c", script, *FROZEN.glob("v1-tracking*.cert")]
    loaded = set(subprocess.check_output(command, text=True).split())
    assert "gpverify.runtime.tracker" in loaded
    assert not {"torch", "cvxpy", "sympy", "control", "matplotlib"} & loaded


def test_the_statement_gives_the_numbers_and_the_assumptions(certificates):
    certificate = certificates["online"]
    for words in (
        f"at most {certificate.tracking_bound[0]:g} in x1",
        f"No input exceeds {certificate.largest_input[0]:g}",
        f"less than {certificate.min_inter_event_time:g} apart",
        "probability at least 0.99",
        "RKHS norm of at most 3",
        "at least every 0.005",
        "ends after 10000000 readings",
    ):
        assert words in str(certificate)
    assert "ideal continuous feedback" in str(proved(period=None))
    assert "not a probability" in str(proved(error=gv.bounds.Band(3)))


def test_the_figure_draws_the_tube_and_the_bounds(certificates):
    certificate = certificates["online"]
    (axes,) = certificate.plot().axes
    low, high = certificate.tube(np.r_[0, np.geomspace(1e-3, 100, 2000)])
    for axis, bound in enumerate(certificate.tracking_bound):
        tube, lines = axes.collections[2 * axis : 2 * axis + 2]
        heights = tube.get_paths()[0].vertices[:, 1]
        assert (heights.min(), heights.max()) == (low[:, axis].min(), high[:, axis].max())
        assert [each[0, 1] for each in lines.get_segments()] == [-bound, bound]


def test_the_report_holds_the_statement_and_a_picture(tmp_path):
    certificate = proved(states=["<script>$a_b%^$", "ω"], horizon=2)
    certificate.report(tmp_path / "a.html")
    page = (tmp_path / "a.html").read_text(encoding="utf-8")
    assert "<script" not in page
    assert "data:image/png;base64," in page
    for sentences in certificate.statement.sections().values():
        assert all(sentence in html.unescape(page) for sentence in sentences)
