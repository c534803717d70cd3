import json

import numpy as np
import pytest

import gpverify as gv
from gpverify.lyapunov import Quadratic
from tests.helpers import learned


def known(*formulas, targets="derivative"):
    return gv.System(known=formulas, targets=targets, domain=[(-2, 2)] * len(formulas))


def report_of(result, folder):
    result.report(folder / "a.json")
    return json.loads((folder / "a.json").read_text(encoding="utf-8"))


@pytest.mark.parametrize(
    ("system", "error", "diagnosis"),
    [
        (known("-x1 + 6 * x2", "-x2"), None, "V that fails"),
        (
            learned(lambda x: -0.5 * x, rows=4, noise=0.1),
            gv.bounds.Band(50),
            "band that is too wide",
        ),
        (known("-x1 + x1^3"), None, "outside the basin"),
        (known("x1"), None, "the system that fails"),
        (known("1.5 * x1", targets="next"), None, "the system that fails"),
    ],
    ids=["function", "band", "basin", "unstable", "unstable map"],
)
def test_a_refutation_is_diagnosed_but_only_as_sampled(tmp_path, system, error, diagnosis):
    lyapunov = Quadratic(np.eye(system.dimension))
    result = gv.verify(system, lyapunov, inner=0.01, outer=2, error=error)
    report = report_of(result, tmp_path)
    assert (report["verdict"], report["title"]) == ("refuted", "Refuted for this V")
    assert diagnosis in " ".join(report["sampled"])
    assert diagnosis not in " ".join([report["summary"], *report["proved"]])
    assert report["numbers"]["counterexample"] == result.counterexample.tolist()
    point = json.loads(report["command"].removeprefix("system.motion(").removesuffix(")"))
    assert point == [result.counterexample.tolist()]
    assert report["advice"]
    assert report["certificate_sha256"] is None
    assert result.undecided is None


def test_an_unknown_result_proves_nothing_and_shows_its_open_boxes(tmp_path):
    system = known("-x1 + x2", "-x1 - x2^3")
    result = gv.verify(system, Quadratic(np.eye(2)), inner=0.01, outer=2, timeout=1e-9)
    report = report_of(result, tmp_path)
    assert (report["verdict"], report["title"]) == ("unknown", "Not proved, and not refuted")
    assert (report["proved"], report["command"], report["certificate_sha256"]) == ([], None, None)
    assert result.undecided.shape == (report["numbers"]["undecided_boxes"], 2, 2)
    assert (result.undecided[..., 0] < result.undecided[..., 1]).all()
    assert "undecided" in result.plot().axes[0].get_legend_handles_labels()[1]


def test_a_search_that_finds_nothing_has_a_report(tmp_path):
    report = report_of(gv.certify(known("x1"), lyapunov="linearisation"), tmp_path)
    assert (report["verdict"], report["proved"]) == ("unknown", [])
