from pathlib import Path

import numpy as np
import pytest

import gpverify as gv
from gpverify.kernels import SquaredExponential

GALLERY = Path(__file__).parents[2] / "certificates"
ROWS = np.linspace(-1, 1, 5)[:, None]


def model(targets=0.1 * ROWS, lengthscale=1, noise=0.01, **changes):
    gp = gv.GP(ROWS, targets, SquaredExponential(1, lengthscale), noise)
    parts = {"domain": [(-1, 1)], "inputs": ["u"], "known": ["u"], "features": ["x1"]}
    return gv.System(gp, targets="derivative", **parts | changes)


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("identity") / "a.cert"
    closed = model().with_controller(["-x1"])
    gv.verify(closed, gv.lyapunov.Quadratic([[1]]), inner=0.1, outer=0.5).certificate.save(path)
    return path


@pytest.mark.parametrize(
    "system",
    [model(), model().with_controller(["-x1"]), model(domain=[(-2, 2)]), model(units={"x1": "m"})],
    ids=["open", "closed", "domain", "units"],
)
def test_the_same_dynamics_pass_from_memory_and_from_a_file(tmp_path, saved, system):
    system.save(tmp_path / "model.json")
    assert gv.check(saved, model=system).verdict == "proved"
    assert gv.check(saved, model=tmp_path / "model.json").verdict == "proved"


OTHERS = {
    "data": model(0.1 * ROWS + 1e-12),
    "kernel": model(lengthscale=1.001),
    "noise": model(noise=0.02),
    "known": model(known=["2 * u"]),
    "features": model(features=["-x1"]),
    "names": model(states=["y"], features=["y"]),
    "controller": model().with_controller(["-2 * x1"]),
    "time step": model(time_step=0.1),
    "plain": gv.System(model().gp, targets="derivative", domain=[(-1, 1)]),
}


@pytest.mark.parametrize("change", OTHERS)
def test_any_other_model_fails(saved, change):
    result = gv.check(saved, model=OTHERS[change])
    assert (result.condition, result.certificate) == ("model", None)
    assert result.verdict != "proved"


@pytest.mark.parametrize("name", ["held", "planned", "tracking", "motion", "covering"])
def test_each_kind_is_about_its_own_saved_system(tmp_path, name):
    path = GALLERY / f"{name}.cert"
    gv.load(path).system.save(tmp_path / "model.json")
    assert gv.check(path, model=tmp_path / "model.json").verdict == "proved"


def test_a_cancelling_law_is_about_the_model_of_its_drift(tmp_path):
    gp, domain, path = model().gp, [(-1, 1)], tmp_path / "a.cert"
    gv.control.stabilize_chain(gp, domain=domain, error=None, input_limit=3).certificate.save(path)

    def passes(gp, targets="derivative", **parts):
        system = gv.System(gp, targets=targets, domain=domain, **parts)
        return gv.check(path, model=system).verdict == "proved"

    assert passes(gp)
    assert not passes(OTHERS["data"].gp)
    assert not passes(gp, "next")
    assert not passes(gp, known=["x1"])
