import json

import numpy as np
import pytest
from scipy.io import savemat
from typer.testing import CliRunner

import gpverify as gv
from gpverify.cli.commands import app
from gpverify.data import read_samples
from tests.helpers import LINEARISATION

STATES = ["angle", "rate"]


def swing(times, start=1.0):
    return start * np.exp(-0.3 * times)[:, None] * np.c_[np.cos(times), -np.sin(times)]


TIMES = np.arange(20) * 0.25
ROWS = np.round(np.vstack([np.c_[[run] * 20, TIMES, swing(TIMES, run)] for run in (1, 2)]), 5)
CLEAN = "run,time,angle,rate\n" + "".join(f"{r:.0f},{t},{a},{w}\n" for r, t, a, w in ROWS)


@pytest.fixture
def read(tmp_path):
    def from_content(content, states=STATES, **options):
        path = tmp_path / "log.csv"
        if isinstance(content, np.ndarray):
            np.savetxt(
                path,
                content,
                delimiter=",",
                header=",".join(["time", *STATES, "push"][: content.shape[1]]),
            )
            options = {"run": None} | options
        else:
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_samples([path], states, **{"time": "time", "run": "run"} | options)

    return from_content


def assert_clean(samples):
    starts = np.delete(ROWS[:, 2:], [19, 39], 0)
    np.testing.assert_array_equal(samples.states, starts)
    np.testing.assert_array_equal(samples.changes, np.delete(ROWS[:, 2:], [0, 20], 0) - starts)
    assert (samples.time_step, samples.is_resampled) == (0.25, False)


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", "\t").encode("utf-16"),
        CLEAN.replace(",", ", ").replace("\n", "\r\n"),
        CLEAN.encode("utf-8-sig"),
        "Pendulum, second try\n\n" + CLEAN,
        CLEAN.replace("\n", "\n\n") + ",,,\n",
        CLEAN.upper(),
        CLEAN.replace("angle", "Angle [rad]").replace("rate", "rate (rad/s)"),
        CLEAN.replace("\n2,0.0", "\nrun,time,angle,rate\n2,0.0"),
        "\n".join(
            [
                CLEAN.splitlines()[0],
                *sorted(CLEAN.splitlines()[1:], key=lambda row: float(row.split(",")[1])),
            ]
        ),
    ],
)
def test_a_table_as_people_save_it_gives_the_same_samples(read, content):
    assert_clean(read(content))


def test_array_files_give_the_same_samples(tmp_path):
    named = dict(zip(["run", "time", *STATES], ROWS.T, strict=True))
    np.savez(tmp_path / "a.npz", **named)
    savemat(tmp_path / "a.mat", named)
    np.save(tmp_path / "a.npy", np.rec.fromarrays(ROWS.T, names=list(named)))
    for name in ("a.npz", "a.mat", "a.npy"):
        assert_clean(read_samples([tmp_path / name], STATES, time="time", run="run"))
    np.save(tmp_path / "b.npy", ROWS)
    assert_clean(read_samples([tmp_path / "b.npy"], ["2", "3"], time="1", run="0"))
    savemat(tmp_path / "b.mat", {"t": ROWS[:, 1], "x": ROWS[:, 2:]})
    assert_clean(read_samples([tmp_path / "b.mat"], ["x.0", "x.1"], time="t"))
    np.save(tmp_path / "c.npy", np.array([{}]), allow_pickle=True)
    with pytest.raises(gv.errors.FileFormatError, match="pickle"):
        read_samples([tmp_path / "c.npy"], ["0"], step=1)


def test_no_sample_spans_a_gap(read):
    times = np.delete(TIMES, [7, 12, 13])
    samples = read(np.c_[times, swing(times)])
    starts = np.delete(TIMES, [6, 7, 11, 12, 13, 19])
    np.testing.assert_allclose(samples.changes, swing(starts + 0.25) - swing(starts))


def test_uneven_steps_are_resampled_and_inputs_averaged(read):
    times = np.r_[0, np.cumsum(np.random.default_rng(0).uniform(0.04, 0.06, 200))]
    samples = read(np.c_[times, swing(times), times >= times[3]], inputs=["push"], step=0.2)
    assert samples.is_resampled
    np.testing.assert_allclose(
        samples.states, swing(0.2 * np.arange(len(samples.states))), atol=1e-4
    )
    assert samples.inputs[:3, 0] == pytest.approx([1 - times[3] / 0.2, 1, 1])


def test_thinning_keeps_measured_rows(read):
    samples = read(CLEAN, thin=4)
    assert (samples.time_step, samples.is_resampled) == (1, False)
    np.testing.assert_array_equal(samples.states[:4], ROWS[:16:4, 2:])


@pytest.mark.parametrize("turn", [2 * np.pi, 360])
def test_a_wrapped_angle_is_named_or_unwrapped(read, turn):
    states = swing(TIMES) * turn / 7 + [turn / 2, 0]
    wrapped = np.c_[TIMES, (states[:, 0] + turn / 2) % turn - turn / 2, states[:, 1]]
    with pytest.raises(ValueError, match="line 9: angle jumps by a full turn"):
        read(wrapped)
    np.testing.assert_allclose(
        read(wrapped, unwrap=["Angle"]).changes, np.diff(states, axis=0), atol=1e-12
    )


@pytest.mark.parametrize(
    ("content", "options", "cause"),
    [
        (
            CLEAN,
            {"states": ["angle", "speed"]},
            r"\['speed'\]; it has \['run', 'time', 'angle', 'rate'\]",
        ),
        (CLEAN, {"run": None}, "column 'run'"),
        (CLEAN, {"time": None}, "time column"),
        (CLEAN, {"step": 0.1}, "finer"),
        (CLEAN, {"states": ["angle", "Angle"]}, "twice"),
        (CLEAN.replace("0.25,0.8989", "0.25,"), {}, "line 3: angle is empty"),
        (CLEAN.replace("0.25,0.8989", "0.25,n/a"), {}, "line 3: angle is 'n/a'"),
        (CLEAN.replace("0.25,0.8989", "0.25,0,8989"), {}, "line 3: there are more cells"),
        (CLEAN.replace("1,0.25", "1,0.0"), {}, "line 3: the time repeats"),
        (CLEAN.replace("rate", "ANGLE"), {}, "two columns"),
        ("\n".join(CLEAN.splitlines()[:1] + CLEAN.splitlines()[:0:-1]), {}, "out of order"),
        ("run;time;angle;rate\n1;0;1,234;5\n1;1;2,345;6\n", {}, "decimals or thousands"),
        ("run;time;angle;rate\n1;0;1.234,5;5\n1;1;2,3;6\n", {}, "one decimal mark"),
        ("run,time,angle,rate\n", {}, "nothing to fit"),
        ("", {}, "log.csv"),
        (np.c_[np.cumsum([0.1] * 12 + [0.3] * 8), swing(TIMES)], {}, "too uneven"),
    ],
)
def test_a_faulty_log_names_its_cause(read, content, options, cause):
    with pytest.raises(gv.errors.InputError, match=cause):
        read(content, **options)


def run(*arguments):
    outcome = CliRunner().invoke(app, [*map(str, arguments), "--json"], catch_exceptions=False)
    return outcome.exit_code, json.loads(outcome.stdout)


def test_from_a_log_to_a_certificate_with_nothing_else(tmp_path):
    log, model, saved = (tmp_path / name for name in ("log.csv", "model.json", "a.cert"))
    log.write_text(CLEAN.replace("angle", "angle [rad]"))
    status, fitted = run(
        "fit", log, "--states", "angle,rate", "--time", "time", "--run", "run", "-o", model
    )
    assert (status, fitted["time_step"], fitted["targets"]) == (0, 0.25, "delta")
    assert fitted["domain"] == np.c_[ROWS[:, 2:].min(0), ROWS[:, 2:].max(0)].tolist()
    assert "stable at" in run("inspect", model)[1]["description"]["Equilibria"]
    assert run("certify", model, *LINEARISATION, "-o", saved)[1]["equilibrium"] == pytest.approx(
        [0, 0], abs=1e-3
    )
    assert "angle [rad]" in run("inspect", saved)[1]["description"]["State 1"]
    assert (
        "state_error"
        in run("certify", model, "--norm", 9, "--noise-std", 0.01, "--delta", 0.01)[1]["error"]
    )
    assert run("fit", log, "--states", "angle", "--time", "time", "-o", log)[0] == 2


def test_derivatives_inputs_and_angles_on_the_command_line(tmp_path):
    angle, push = np.random.default_rng(0).uniform([-7, -2], [7, 2], (80, 2)).T
    np.savez(tmp_path / "log.npz", angle=angle, push=push, rate=np.sin(angle) + push)
    model, columns = (
        tmp_path / "model.json",
        ["--states", "angle", "--inputs", "push", "--angles", "angle"],
    )
    assert run("fit", tmp_path / "log.npz", *columns, "--derivatives", "rate", "-o", model)[0] == 0
    assert "--control" in run("certify", model)[1]["error"]
    assert run("certify", model, *LINEARISATION, "--control", "clip(-3*angle, -0.5, 0.5)")[1][
        "volume"
    ] == pytest.approx(np.pi / 3, rel=0.01)


def test_resampled_data_allow_only_the_deterministic_bounds(tmp_path):
    (tmp_path / "log.csv").write_text(CLEAN)
    system = gv.fit_logs(tmp_path / "log.csv", STATES, time="time", run="run", step=0.3)
    assert gv.import_model([system.gp]).origin == system.gp.origin
    with pytest.raises(ValueError, match="BoundedNoise"):
        gv.certify(
            system,
            lyapunov="linearisation",
            error=gv.bounds.RKHS(9, 0.01, 0.01, state_error=0.01, disturbance=0),
        )


def test_five_real_logs_predict_the_sixth(shared_data):
    *logs, sixth = sorted(
        (shared_data / "pendulum_torque").glob("*.csv"), key=lambda p: p.stem == "sac"
    )
    columns = ["position", "velocity"], ["torque"]
    system = gv.fit_logs(logs, *columns, time="time", angles=["position"], most_rows=250)
    held_out = read_samples([sixth], *columns, time="time", step=system.time_step)
    errors = system.motion(held_out.states, held_out.inputs) - held_out.changes
    assert np.sqrt(np.mean(errors[:, 1] ** 2)) < 0.95 * np.sqrt(
        np.mean(held_out.changes[:, 1] ** 2)
    )
