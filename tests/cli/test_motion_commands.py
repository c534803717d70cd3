import json
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

import gpverify as gv
from gpverify.cli.commands import app
from tests.helpers import learned
from tests.motion.examples import assert_converges, bare, curves, departure, forks

FROZEN = Path(__file__).parents[1] / "frozen"
QUADRATIC = ("--lyapunov", "quadratic")


def run(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


def answer(*arguments, status=0):
    outcome = run(*arguments, "--json")
    assert outcome.exit_code == status, outcome.output
    return json.loads(outcome.stdout)


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = [
        [number, 0.05 * step, *state]
        for number, path in enumerate(curves())
        for step, state in enumerate(path)
    ]
    np.savetxt("shown.csv", rows, delimiter=",", header="take,t [s],x [mm],y [mm]", comments="")
    np.save("shown.npy", curves())
    np.save("forks.npy", forks())
    Path("broken.npy").write_text("no array")
    bare().save("bare.json")
    learned(lambda x: -0.5 * x, rows=4, noise=0.02).save("line.json")


def assert_retraces(path):
    motion = gv.load(path).controller
    for shown in curves():
        assert departure(assert_converges(motion, shown[0]), shown) < 0.08
    return motion


def test_from_a_table_to_a_motion_and_its_report():
    columns = "--states", "x,y", "--time", "t", "--run", "take"
    found = answer("stabilize", "shown.csv", *columns, "--degree", 4, "-o", "a.cert")
    assert (found["verdict"], found["subject"], found["written"]) == (
        "proved",
        "motion",
        ["a.cert"],
    )
    assert found["goals"] == pytest.approx(np.zeros((1, 2)), abs=1e-3)
    system = assert_retraces("a.cert").system
    assert (system.states, system.time_step) == (("x", "y"), pytest.approx(0.05))
    assert "mm" in system.structure.label(0)
    assert answer("check", "a.cert", "--exact")["goals"] == found["goals"]
    assert answer("report", "a.cert")["written"] == ["a.html"]


def test_without_a_time_each_row_is_a_step():
    answer("stabilize", "shown.csv", "--states", "x,y", "--run", "take", *QUADRATIC, "-o", "a.cert")
    assert assert_retraces("a.cert").system.time_step is None


def test_one_array_is_as_good_as_a_file_for_each_demonstration():
    for number, path in enumerate(curves()):
        np.save(f"{number}.npy", path)
    answer("stabilize", "shown.npy", *QUADRATIC, "-o", "a.cert")
    outcome = run("stabilize", "0.npy", "1.npy", "2.npy", *QUADRATIC, "-o", "b.cert")
    assert "Estimated the goal" in outcome.stderr
    assert "converges to the goal" in outcome.stdout
    assert Path("a.cert").read_bytes() == Path("b.cert").read_bytes()
    assert_retraces("a.cert")


def test_goals_with_regions():
    goals = "--goal", "-1,0", "--goal", "1,0"
    regions = "--region", "-inf,0,-inf,inf", "--region", "0,inf,-inf,inf"
    options = *goals, *regions, *QUADRATIC, "--decay", 0.01
    found = answer("stabilize", "forks.npy", *options, "-o", "a.cert")
    assert (found["goals"], found["decay_rate"]) == ([[-1, 0], [1, 0]], 0.01)
    assert gv.load("a.cert").controller.goal_of([1e-9, 100]).tolist() == [1, 0]


def test_a_motion_with_noise():
    found = answer("stabilize", "shown.npy", *QUADRATIC, "--form", "scenario", "-o", "a.cert")
    assert found["subject"] == "stochastic model"
    loaded = gv.load("a.cert")
    assert (loaded.radius, loaded.controller.law.form) == (found["radius"], "scenario")


def test_the_bound_on_a_models_noise():
    found = answer("bound", "bare.json", "--method", "lambert", "-o", "a.cert")
    assert (found["radius"], found["converges"]) == (pytest.approx(1.26239, abs=1e-5), False)
    assert answer("check", "a.cert")["radius"] == found["radius"]
    beside = "bound", "bare.json", "--centre", "-1,0"
    assert answer(*beside)["equilibrium"] == [-1, 0]
    assert answer(*beside, "--method", "lambert", "-o", "b.cert", status=3)["verdict"] == "unknown"
    assert not Path("b.cert").exists()


@pytest.mark.parametrize(
    "arguments",
    [
        ("bare.json",),
        ("bare.json", "--method", "covering"),
        ("line.json", "--beta", 4, "--within", 0.3),
        ("line.json", "--norm", 3, "--noise-std", 0.02, "--delta", 0.01, "--within", 0.4),
        ("line.json", "--norm", 3, "--noise-bound", 0.06, "--noise-std", 0.005, "--within", 0.4),
    ],
)
def test_a_plan_prints_the_points_that_it_saves(arguments):
    outcome = run("plan", *arguments, "-o", "a.cert")
    assert outcome.exit_code == 0, outcome.output
    printed = [
        list(map(float, line.removeprefix("Measure at").split(",")))
        for line in outcome.stdout.splitlines()
        if line.startswith("Measure at")
    ]
    assert printed
    assert printed == answer("check", "a.cert")["points"]


def test_too_few_points_exit_with_3():
    assert "not be enough" in answer("plan", "bare.json", "--most-points", 1, status=3)["reason"]


@pytest.mark.parametrize("name", ["motion", "noisy-motion", "lambert", "covering", "planned"])
def test_require_refuses_these_subjects(name):
    found = answer("check", FROZEN / f"v1-{name}.cert", "--require", "mean", status=1)
    assert found["condition"] == "subject"


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("stabilize shown.csv", "name the columns"),
        ("stabilize shown.csv --states x,depth --run take", "depth"),
        ("stabilize shown.csv --states x,y", "jumps at sample 30"),
        ("stabilize missing.npy", "missing.npy"),
        ("stabilize broken.npy", "cannot read broken.npy"),
        ("stabilize shown.npy --goal a,b", "--goal takes numbers"),
        ("stabilize shown.npy --goal 0,0 --region 0,1,2", "pair for each state"),
        ("stabilize shown.npy --degree 5", "even degree"),
        ("stabilize shown.npy -o shown.npy", "overwrite"),
        ("stabilize shown.npy -o nowhere/a.cert", "folder that exists"),
        ("bound line.json", "takes steps"),
        ("bound bare.json --centre 0,0,0", "the centre"),
        ("plan line.json --beta 2", "positive within"),
        ("plan line.json --norm 2 --within 1", "--delta"),
        ("plan line.json --norm 2 --noise-bound 1 --kernel-fixed", "is for random noise"),
        ("plan bare.json --method covering --within 1", "exact measurements"),
    ],
)
def test_bad_input_exits_with_2(line, cause):
    assert cause in answer(*line.split(), status=2)["error"]
