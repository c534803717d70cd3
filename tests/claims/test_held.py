import subprocess
import sys
from pathlib import Path

import pytest

import gpverify as gv
from tests.control import test_cancelling as cancelling
from tests.control.test_synthesis import assert_holds, design
from tests.helpers import setting, times

FROZEN = Path(__file__).parents[1] / "frozen" / "v1-held.cert"


def larger_region(document):
    """The input can hold only |x| < 1."""
    region = document["claim"]["region"]
    region["outer"] *= 1.5
    region["box"] = times(1.23)(region["box"])
    document["controller"]["level"] = document["evidence"]["reach"] = region["outer"]


FALSE = {
    "outer level": larger_region,
    "inner level": setting("claim", "region", "inner", times(1e-4)),
    "band": setting("claim", "region", "band", "beta", times(300)),
    "disturbance": setting("claim", "region", "band", "disturbance", [0.2]),
    "input error": setting("claim", "input_error", [0.3]),
    "limits": setting("controller", "limits", times(0.8)),
    "norm": setting("controller", "largest_norm", 0.8),
    "filter margin": setting("controller", "filter_margin", times(0.01)),
    "filter's level": setting("controller", "level", times(1.5)),
    "period": setting("controller", "period", 5.0),
}


@pytest.mark.parametrize("name", ["band", "next"])
@pytest.mark.parametrize("edit", FALSE)
def test_an_edit_that_makes_the_claim_false_fails(name, edit, edited):
    result = gv.check(edited(design(name), FALSE[edit]))
    assert result.verdict == "unknown"
    assert result.reason.startswith(("The evidence does not", "The safety", "The controller is"))


@pytest.mark.parametrize(
    "edit",
    [
        setting("controller", "gain", times(0.01)),
        setting("controller", "gain", times(100)),
        setting("controller", "largest_norm", times(0.05)),
        setting("evidence", "splits", ""),
        setting("evidence", "fence", ""),
    ],
)
def test_a_law_that_follows_the_data_fails_after_an_edit(edit, edited):
    assert gv.check(edited(cancelling.design("two states"), edit)).verdict == "unknown"


def test_a_filter_needs_its_period(edited):
    result = gv.check(edited(design("band"), setting("controller", "period", None)))
    assert (result.verdict, result.reason) == ("unknown", "A safety filter needs a period.")


def test_a_plant_claim_needs_the_band_that_its_bound_gives(edited):
    for edit in (
        setting("claim", "region", "band", "beta", times(0.9)),
        setting("assumptions", "plant", "norm", times(1.1)),
    ):
        assert gv.check(edited(design("plant"), edit)).verdict == "unknown"


@pytest.mark.parametrize("name", ["mean", "plant", "next"])
def test_exact_arithmetic_agrees(name, edited):
    path = edited(design(name), lambda _: None)
    assert gv.check(path, exact=True).verdict == "proved"
    assert gv.check(edited(design(name), larger_region), exact=True).verdict == "unknown"


def test_the_frozen_controller_keeps_its_claim_and_its_bytes(tmp_path):
    certificate = gv.load(FROZEN)
    assert certificate.numbers()["has_filter"]
    assert_holds(certificate)
    certificate.save(tmp_path / "a.cert")
    assert (tmp_path / "a.cert").read_bytes() == FROZEN.read_bytes()


def test_running_a_saved_controller_imports_no_heavy_package():
    script = (
        "import sys, gpverify as gv\n"
        "controller = gv.load(sys.argv[1]).controller\n"
        "controller.filter([0.1, 0], controller([0.1, 0]))\n"
        "print(*sys.modules)"
    )
    modules = set(
        subprocess.check_output([sys.executable, "-c", script, FROZEN], text=True).split()
    )
    assert "gpverify.runtime.regulator" in modules
    assert not modules & {"torch", "cvxpy", "control", "matplotlib"}
