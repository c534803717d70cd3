from pathlib import Path

import numpy as np
import pytest

import gpverify as gv
from gpverify.errors import InputError
from tests.cli.test_control_commands import answer

STATES = ["angle", "rate"]
POINTS = np.random.default_rng(1).uniform(-0.7, 0.7, (10, 2))


def swing(states):
    return np.c_[states[:, 1], -np.sin(states[:, 0]) - 0.5 * np.tanh(states[:, 1])]


@pytest.fixture(autouse=True)
def logs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    states = np.random.default_rng(0).uniform(-1, 1, (30, 2))
    rows = np.c_[states, swing(states)]
    np.savetxt("a.csv", rows, delimiter=",", header="angle,rate,da,dr", comments="")


def fitted(**options):
    return gv.fit_logs("a.csv", STATES, derivatives=["da", "dr"], **options)


@pytest.mark.parametrize(("learned", "outputs"), [(["rate"], 1), (None, 2), (STATES[::-1], 2)])
def test_the_model_learns_only_what_is_not_known(learned, outputs):
    system = fitted(known=["rate", "-sin(angle)"], learned=learned)
    assert len(system.gp.outputs) == outputs
    assert system.motion(POINTS) == pytest.approx(swing(POINTS), abs=0.01)


def test_a_model_of_steps_takes_the_known_rate_times_its_step():
    times = 0.1 * np.arange(30)
    rows = np.c_[times, 0.9 ** np.arange(30), 0.8 ** np.arange(30)]
    np.savetxt("b.csv", rows, delimiter=",", header="t,x,y", comments="")
    system = gv.fit_logs("b.csv", ["x", "y"], time="t", known=["-x", "-y"], learned=["y"])
    assert system.motion(rows[5:8, 1:]) == pytest.approx(np.diff(rows[5:9, 1:], axis=0), abs=2e-3)


def test_the_command_fits_the_same_model():
    columns = "--states angle,rate --derivatives da,dr"
    answer(f"fit a.csv {columns} --known rate --known -sin(angle) --learned rate -o m.json")
    system = fitted(known=["rate", "-sin(angle)"], learned=["rate"])
    assert gv.System.load(Path("m.json")).digest() == system.digest()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"known": ["rate"]}, "each of the 2 states"),
        ({"known": ["rate", "speed"]}, "speed"),
        ({"learned": ["rate"]}, "learned goes with known"),
        ({"known": [0, 0], "learned": []}, "learned goes with known"),
        ({"known": [0, 0], "learned": ["speed"]}, "learned goes with known"),
    ],
)
def test_bad_input_is_named(options, message):
    with pytest.raises(InputError, match=message):
        fitted(**options)
