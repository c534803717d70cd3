"""Saving, checking and drawing the certificates of motions, noise and plans."""

import html
import json
import subprocess
import sys
from functools import cache
from pathlib import Path

import numpy as np
import pytest

import gpverify as gv
from gpverify.errors import InputError, NotProvedError
from tests.helpers import learned, setting, times
from tests.motion.examples import bare, curves, forked, hooked, noisy

FROZEN = Path(__file__).parents[1] / "frozen"
SUBJECTS = {
    "motion": "motion",
    "noisy-motion": "stochastic model",
    "lambert": "stochastic model",
    "ultimate-bound": "stochastic model",
    "covering": "planned model",
    "planned": "planned model",
}


@pytest.mark.parametrize(
    "make",
    [
        lambda: hooked("sos"),
        lambda: hooked("wsaqf"),
        lambda: forked(True),
        lambda: noisy("stochastic", 1.0, 2),
        lambda: noisy("scenario", 0.2, 2),
    ],
    ids=["sos", "wsaqf", "regions", "stochastic", "scenario"],
)
def test_a_loaded_motion_takes_the_same_steps(tmp_path, make):
    motion = make()
    motion.certificate.save(tmp_path / "a.cert")
    loaded = gv.load(tmp_path / "a.cert")
    assert loaded.numbers() == motion.certificate.numbers()
    for start in [2, -1], [-30, 4]:
        run = motion.simulate(start, 20, seed=1)
        assert (loaded.controller.simulate(start, 20, seed=1) == run).all()


def test_running_a_saved_motion_loads_no_solver():
    script = (
        "import sys, gpverify as gv\n"
        "for path in sys.argv[1:]:\n"
        "    print(len(gv.load(path).controller.simulate([1, 1], 3)))\n"
        "print(sorted({'torch', 'cvxpy', 'clarabel', 'matplotlib'} & set(sys.modules)))"
    )
    files = [FROZEN / f"v1-{name}.cert" for name in ("motion", "noisy-motion")]
    done = subprocess.run([sys.executable, "-c", script, *files], capture_output=True, text=True)
    assert done.stdout.split() == ["4", "4", "[]"], done.stderr


@pytest.mark.parametrize(("name", "subject"), SUBJECTS.items())
def test_frozen_certificates_hold_in_arb_and_meet_no_required_rank(name, subject):
    path = FROZEN / f"v1-{name}.cert"
    assert gv.check(path, exact=True).certificate.subject == subject
    for rank in ("mean", "band", "plant"):
        result = gv.check(path, require=rank)
        assert (result.certificate, result.condition) == (None, "subject")
        assert subject in result.reason


def both(*edits):
    return lambda document: [edit(document) for edit in edits]


def noise_at_the_centre(document):
    for output in document["model"]["gp"]["outputs"]:
        output["noise_variance"] = 1e-12


@pytest.mark.parametrize(
    ("name", "edit", "condition"),
    [
        ("motion", setting("claim", "decay", times(1 + 1e-12)), "decay"),
        ("motion", setting("controller", "decay", times(1 - 1e-12)), "decay"),
        ("motion", setting("claim", "goals", 0, 1, 1e-300), "goal"),
        ("motion", setting("claim", "goals", lambda goals: goals[:1]), "goal"),
        ("motion", setting("controller", "regions", lambda boxes: boxes[::-1]), "goal"),
        ("motion", setting("controller", "form", "stochastic"), "controller"),
        ("motion", setting("model", "targets", "derivative"), "controller"),
        ("motion", setting("controller", None), "evidence"),
        ("noisy-motion", setting("claim", "offset", times(0.8)), "noise"),
        ("noisy-motion", setting("claim", "offset", 0), "noise"),
        ("noisy-motion", setting("claim", "decay", times(1.01)), "decay"),
        ("noisy-motion", setting("claim", "goal", 0, 1e-9), "goal"),
        ("noisy-motion", setting("controller", "form", "deterministic"), "controller"),
        ("noisy-motion", setting("evidence", None), "evidence"),
        (
            "noisy-motion",
            both(setting("claim", "decay", 0.9), setting("controller", "decay", 0.9)),
            "noise",
        ),
        ("lambert", setting("claim", "radius", times(1 - 1e-12)), "noise"),
        ("lambert", setting("claim", "share", times(0.99)), "noise"),
        ("lambert", setting("claim", "centre", 0, 1e-9), "noise"),
        ("lambert", noise_at_the_centre, "noise"),
        ("ultimate-bound", setting("claim", "radius", times(0.98)), "noise"),
        ("ultimate-bound", setting("claim", "centre", 0, 0.5), "noise"),
        ("ultimate-bound", setting("claim", "share", 1), "noise"),
        ("ultimate-bound", setting("evidence", None), "noise"),
        ("ultimate-bound", setting("evidence", "hole", [[-9, 9], [-9, 9]]), "noise"),
        ("covering", setting("claim", "points", []), "cover"),
        ("covering", setting("claim", "points", lambda points: points[:2]), "cover"),
        ("covering", setting("claim", "points", times(10)), "cover"),
        ("covering", noise_at_the_centre, "noise"),
        ("planned", setting("claim", "points", []), "decrease"),
        ("planned", setting("claim", "noise_std", times(100)), "decrease"),
        ("planned", setting("claim", "then", "inner", times(0.1)), "decrease"),
        ("planned", setting("claim", "then", "band", "beta", times(3)), "decrease"),
    ],
)
def test_an_edited_claim_fails_its_check(tmp_path, name, edit, condition):
    document, path = json.loads((FROZEN / f"v1-{name}.cert").read_text()), tmp_path / "a.cert"
    edit(document)
    path.write_text(json.dumps(document))
    result = gv.check(path)
    assert (result.certificate, result.condition) == (None, condition)
    with pytest.raises(NotProvedError):
        gv.load(path)


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (setting("controller", "wells", 0, "base", "matrix", [[1, 1], [1, 1]]), "definite"),
        (setting("controller", "wells", 0, "scales", [1, 0]), "scales"),
        (setting("controller", "wells", 0, "degree", 10**6), "degree"),
        (setting("controller", "wells", []), "goals"),
        (setting("controller", "decay", 1), "decay"),
    ],
)
def test_a_malformed_law_is_refused(edited, edit, cause):
    with pytest.raises(InputError, match=cause):
        gv.check(edited(hooked("quadratic").certificate, edit))


@cache
def certificate_of(kind, states):
    model = bare(states, 1.2 / states)
    if kind == "motion":
        return gv.stabilize(curves(states), "quadratic", model=model, decay=0.3).certificate
    if kind == "noisy motion":
        return noisy("stochastic", 0.02, states).certificate
    if kind == "bound":
        return gv.ultimate_bound(model, method="lambert").certificate
    if kind == "region":
        model = learned(lambda x: -0.5 * x, states, rows=4, noise=0.05)
        return gv.plan_measurements(model, within=0.3, error=gv.bounds.Band(2)).certificate
    return gv.plan_measurements(model, method=kind).certificate


KINDS = ["motion", "noisy motion", "bound", "greedy", "covering", "region"]


@pytest.mark.parametrize(
    ("kind", "states"),
    [(kind, states) for kind in KINDS for states in (1, 2, 3) if (kind, states) != ("region", 3)],
)
def test_the_figure_shows_the_claims_own_numbers(kind, states):
    certificate = certificate_of(kind, states)
    figure = certificate.plot()
    lines = {line.get_label(): line.get_xydata() for line in figure.axes[0].lines}
    if kind == "bound":
        assert lines["ultimate bound"] == pytest.approx(np.full((1, 2), certificate.radius**2))
    else:
        label, points = ("goal", "goals") if "motion" in kind else ("measure here", "points")
        assert lines[label].size
        assert (lines[label][:, :states] == getattr(certificate, points)[:, :2]).all()


@pytest.mark.parametrize(("kind", "states"), list(zip(KINDS, [2, 1, 3, 2, 3, 1], strict=True)))
def test_the_page_holds_the_statement_and_a_picture(tmp_path, kind, states):
    certificate = certificate_of(kind, states)
    certificate.report(tmp_path / "a.html")
    page = html.unescape((tmp_path / "a.html").read_text(encoding="utf-8"))
    assert "data:image/png;base64," in page
    assert certificate.statement.assumed
    for sentences in certificate.statement.sections().values():
        assert all(sentence in page for sentence in sentences)
