from pathlib import Path

import numpy as np
import pytest

import gpverify as gv
from gpverify.cli.demands import unmet
from tests.cli.test_control_commands import answer
from tests.helpers import learned

LINE = '[system]\ntargets = "derivative"\nknown = ["-x1"]\ndomain = [[-1, 1]]\n'
PUSHED = LINE.replace("-x1", "x1 + u") + 'inputs = ["u"]\n'
DRIFT = '[system]\nmodel = "drift.json"\n'
STABLE = '[system]\nmodel = "stable.json"\n'
PLANE = '[system]\nmodel = "plane.json"\n'
NORM = '[error]\nkind = "RKHS"\nnorm = 3\nnoise_std = 0.02\ndelta = 0.01\n'
STEPS = '[system]\nmodel = "steps.json"\n'
BAND = '[error]\nkind = "Band"\nbeta = 2\n'
CERTIFY = '[certify]\nlyapunov = "linearisation"\n'
VERIFY = "[verify]\nlyapunov = [[1]]\ninner = 0.1\nouter = 0.5\n"
TRACK = '[track]\nreference = "sin(t)"\norder = 1\nstart = [0]\ngain = 5\n'
KERNEL = "[kernel]\nvariance = 1\nlengthscales = 1\n"


@pytest.fixture(autouse=True)
def models(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    learned(lambda x: 0.5 * np.sin(x), rows=5, noise=0.02).save("drift.json")
    learned(lambda x: -np.sin(x), rows=7, noise=0.02).save("stable.json")
    learned(lambda x: np.c_[x[:, 1], -0.2 * x[:, 0]], 2, rows=6, noise=0.02).save("plane.json")
    gp = gv.GP([[0]], [[0]], gv.kernels.SquaredExponential(1, 1), noise_std=0)
    gv.System(gp, targets="next", domain=[(-5, 5)]).save("steps.json")


def solved(text, options="", status=0):
    Path("a.toml").write_text(text, encoding="utf-8")
    return answer(f"run a.toml {options}", status)


TASKS = {
    "default": (LINE, "RegionClaim"),
    "certify": (f'{PUSHED}[controller]\nlaw = ["-2 * x1"]\n{CERTIFY}', "RegionClaim"),
    "verify": (LINE + VERIFY, "RegionClaim"),
    "reach": (f"{STEPS}[reach]\nstart = [[-1, 1]]\nsteps = 2", "TubeClaim"),
    "synthesize": (f"{PUSHED}[synthesize]\ninput_limits = 2\nimprove = false", "HeldClaim"),
    "plan": (f'{STEPS}[plan]\nmethod = "covering"', "CoveringClaim"),
    "bound": (f"{STEPS}[bound]", "UltimateBoundClaim"),
    "follow_data": (f"{DRIFT}{BAND}[follow_data]\ninput_limit = 3", "HeldClaim"),
    "stabilize_chain": (f"{DRIFT}{BAND}[stabilize_chain]\ninput_limit = 3", "HeldClaim"),
    "track": (DRIFT + BAND + TRACK, "TrackingClaim"),
    "formula": (LINE + VERIFY.replace("[[1]]", '"x1^2 + x1^4"'), "RegionClaim"),
    "point": (f"{STEPS}[reach]\nstart = 0.5\nsteps = 2.0", "TubeClaim"),
    "chain": (
        f'{PLANE}{BAND}[stabilize_chain]\ninput_limit = 3\ng = "2 + cos(x1)"',
        "HeldClaim",
    ),
    "joints": (
        f'{PLANE}{BAND}[track]\nreference = ["0.5 * sin(t)", 0]\norder = 1\nstart = [0, 0]\n'
        'accuracy = [0.1, 0.2]\nstart_error = 0.01\ng = [[2, 0], ["0.1 * x1", 1]]',
        "TrackingClaim",
    ),
}


@pytest.mark.parametrize("task", TASKS)
def test_each_task_gives_a_certificate_about_its_problem(task):
    text, kind = TASKS[task]
    found = solved(text, "-o a.cert")
    assert (found["subject"] == "band") == (BAND in text)
    assert type(gv.load("a.cert").claim).__name__ == kind
    answer("check a.cert --model a.toml")


SAMPLED = "period = 0.01\ninput_error = 0.01\n"
DEMANDS = {  # each change asks for more, but the last one asks for less
    LINE + CERTIFY: [(f"[-1, 1]]\n{CERTIFY}", "[-0.5, 1]]"), (CERTIFY, "")],
    f'{LINE}{CERTIFY}avoid = ["x1 >= 0.8"]\nmust_contain = [[0.1]]': [
        ("0.8", "0.5"),
        ("0.1", "0.9"),
        ("[-1, 1]", "[-0.5, 1]"),
        ('["x1 >= 0.8"]', "[]"),
    ],
    f'{PUSHED}[controller]\nlaw = ["-2 * x1"]\n{CERTIFY}input_limits = 1.5': [
        ("1.5", "1"),
        ("input_limits = 1.5", "timeout = 5"),
    ],
    LINE + VERIFY: [("0.1", "0.01"), ("0.5", "0.6"), ("[[1]]", "[[2]]"), ("0.5", "0.4")],
    f"{STEPS}[reach]\nstart = [[-1, 1]]\nsteps = 2": [("-1", "-2"), ("= 2", "= 3"), ("= 2", "= 1")],
    f"{STEPS}[bound]\ncentre = [0.5]": [("centre = [0.5]", ""), ("[0.5]", "0.5")],
    f"{STEPS}[plan]\nwithin = 0.5\nnear = [0.5]": [
        ("near = [0.5]", "near = [0.4]"),
        ("near = [0.5]", ""),
        ("within = 0.5", ""),
        ("near = [0.5]", "near = [0.5]\nmost_points = 900"),
    ],
    f'{STEPS}[plan]\nmethod = "covering"': [
        ('method = "covering"', "noise_std = 0.1"),
        ('method = "covering"', "near = [1]"),
        ('method = "covering"', "within = 1"),
    ],
    f"{STABLE}{NORM}[plan]\nwithin = 0.4": [
        ("norm = 3", "norm = 4"),
        (NORM, ""),
        ("within = 0.4", "within = 0.2"),
        ("within = 0.4", "within = 0.4\nnoise_std = 0.1"),
        ("within = 0.4", "within = [0.5]"),
    ],
    DRIFT + BAND + TRACK.replace("[0]\ngain = 5", "[0.9]\naccuracy = 0.3\nhorizon = 9"): [
        ("horizon = 9", "horizon = 0.01"),
        ("horizon = 9", ""),
        ("0.3\nhorizon = 9", "0.4\nhorizon = 8"),
    ],
    f"{STEPS}[bound]\ncentre = [0]": [
        ("[0]", "[1]"),
        ("bound]\ncentre", "plan]\nnear"),
        ("centre = [0]", ""),
    ],
    f"{STEPS}[plan]\nwithin = 0.5\nnoise_std = 0.1": [
        ("0.5", "0.4"),
        ("0.1", "0.2"),
        ("0.5", "0.6"),
    ],
    f"{PUSHED}[synthesize]\n{SAMPLED}input_limits = 2\nimprove = false": [
        ("limits = 2", "limits = 1"),
        ("period = 0.01", "period = 0.1"),
        ("error = 0.01", "error = 0.1"),
        ("improve = false", "goal = [0.1]"),
        ("limits = 2", "limits = 3"),
    ],
    f"{DRIFT}{BAND}[stabilize_chain]\ninput_limit = 3\ng = 1.5": [
        ("limit = 3", "limit = 2"),
        ("g = 1.5", ""),
        ("limit = 3", "limit = 4"),
    ],
    f"{DRIFT}{BAND}{TRACK}{SAMPLED}horizon = 9": [
        ("sin", "cos"),
        ("[0]", "[0.1]"),
        ("gain = 5", "accuracy = 1e-6"),
        ("gain = 5", "gain = 5\nstart_error = 0.1"),
        ("gain = 5", "gain = 5\ng = 2"),
        ("= 9", "= 10"),
        ("gain = 5", "accuracy = 9"),
    ],
}


@pytest.mark.parametrize("text", DEMANDS, ids=range(len(DEMANDS)))
def test_a_task_that_demands_more_fails_the_old_certificate(text):
    solved(text, "-o a.cert")
    for change in DEMANDS[text]:
        Path("b.toml").write_text(text.replace(*change))
        status = int(change != DEMANDS[text][-1])
        reason = answer("check a.cert --model b.toml", status)["reason"]
        assert ("does not have" in reason) == status


@pytest.mark.parametrize(
    ("task", "change"),
    [
        ("track", ("[0]", "[]")),
        ("track", ("[0]", '"a"')),
        ("track", ("gain = 5", "accuracy = []")),
        ("track", ("gain = 5", "horizon = [1, 2]")),
        ("reach", ("[[-1, 1]]", "[]")),
        ("verify", ("0.1", "[]")),
        ("bound", ("[bound]", "[bound]\ncentre = []")),
        ("synthesize", ("improve = false", "goal = []")),
    ],
)
def test_a_bad_demand_is_an_error(task, change):
    solved(text := TASKS[task][0], "-o a.cert")
    Path("b.toml").write_text(text.replace(*change))
    answer("check a.cert --model b.toml", 2)


def test_a_chain_does_not_pass_for_a_law_on_every_state():
    solved(text := f"{PLANE}{BAND}[stabilize_chain]\ninput_limit = 3", "-o a.cert")
    Path("b.toml").write_text(text.replace("stabilize_chain", "follow_data"))
    assert "the g of" in answer("check a.cert --model b.toml", 1)["reason"]


def test_a_kernel_stands_in_for_a_model():
    error = '[error]\nkind = "NoiseFree"\nnorm = 3\n'
    found = solved(f"{KERNEL}{error}{TRACK}dead_band = 0.1\ndomain = [[-3, 3]]")
    assert found["subject"] == "plant"


def test_logs_are_found_from_the_problems_folder():
    Path("sub").mkdir()
    states = np.linspace(-1, 1, 15)
    np.savetxt(
        "sub/a.csv", np.c_[states, -np.sin(states)], delimiter=",", header="x,v", comments=""
    )
    logs = '[logs]\nfiles = ["a.csv"]\nstates = ["x"]\nderivatives = ["v"]\nknown = ["-x"]\n'
    Path("sub/a.toml").write_text(logs + VERIFY)
    answer("run sub/a.toml")
    assert "overwrite" in answer("run sub/a.toml -o sub/a.csv", 2)["error"]


def test_the_error_bound_reaches_the_claim_and_a_refutation_gets_its_report():
    error = '[error]\nkind = "Band"\nbeta = 0\ndisturbance = 0.6\n'
    found = solved(LINE + error + VERIFY, "-o a.cert --report a.html", status=1)
    assert (found["verdict"], found["written"]) == ("refuted", ["a.html"])
    assert not Path("a.cert").exists()


FAULTS = {
    "a [system] or [logs]": "",
    "not valid TOML": "[system",
    "must stand in a table": "beta = 2\n" + LINE,
    "did you mean 'error'": LINE + "[eror]",
    "did you mean 'avoid'": LINE + "[certify]\navoids = 1",
    "has one task": LINE + CERTIFY + VERIFY,
    "[verify] needs inner": LINE + "[verify]\nlyapunov = [[1]]\nouter = 1",
    "[error] needs kind": LINE + "[error]\nbeta = 1",
    "no error bound 'eval'": LINE + '[error]\nkind = "eval"',
    "as a table [error]": LINE + "[certify]\nerror = 2",
    "[bound] takes no 'error'": STEPS + BAND + "[bound]",
    "must be true or false": PUSHED + '[synthesize]\ninput_limits = 1\nimprove = "false"',
    "more than true or false": LINE + "[certify]\ntimeout = true",
    "[controller] needs law": PUSHED + "[controller]",
    "[kernel] is for [track]": LINE + KERNEL,
    "takes only equilibrium": LINE + "[logs]",
    "must name a file": "[system]\nmodel = 3",
    "absent.json": '[system]\nmodel = "absent.json"',
    "1 MiB": "#" * 2**20 + "\n",
}


@pytest.mark.parametrize("message", FAULTS)
def test_a_fault_is_named(message):
    assert message in solved(FAULTS[message], status=2)["error"]


def test_a_formula_is_never_run():
    solved(LINE.replace("-x1", "open('ran', 'w')"), status=2)
    assert not Path("ran").exists()


@pytest.mark.parametrize(
    "options", ["-o a.toml", "-o steps.json", "--report steps.json", "-o b.json --report b.json"]
)
def test_no_input_is_overwritten(options):
    text, model = f"{STEPS}[bound]", Path("steps.json").read_bytes()
    solved(text, options, status=2)
    assert (Path("a.toml").read_text(), Path("steps.json").read_bytes()) == (text, model)


def test_limits_on_each_of_two_inputs_are_no_limit_on_their_norm():
    parts = {"inputs": ["u1", "u2"], "known": ["u1", "u2"], "domain": [(-1, 1)] * 2}
    system = gv.System(targets="derivative", **parts)
    certificate = gv.control.synthesize(system, input_limits=1, improve=False).certificate
    assert unmet(certificate, "synthesize", {"input_limits": 1}) is None
    assert "input_limit" in unmet(certificate, "follow_data", {"input_limit": 1.4})
