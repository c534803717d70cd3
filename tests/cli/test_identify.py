import numpy as np
from typer.testing import CliRunner

import gpverify as gv
from gpverify.cli.commands import app

PROBLEM = """
[identify]
file = "rows.csv"
states = ["level"]
input = "valve"
measured = "inflow"
prior_g = 1.4
noise_std = 0.01

[track]
reference = "sin(t)"
order = 1
domain = [[-3, 3]]
start = [0.2]
gain = 5
period = 0.001
"""


def test_a_problem_file_learns_f_and_g_from_a_table(tmp_path):
    level, valve = np.random.default_rng(0).uniform(-3, 3, (2, 40))
    rows = np.c_[level, valve, np.sin(level) + 2 * valve]
    np.savetxt(tmp_path / "rows.csv", rows, delimiter=",", header="level,valve,inflow", comments="")
    (problem := tmp_path / "a.toml").write_text(PROBLEM)
    saved, page = tmp_path / "a.cert", tmp_path / "a.html"
    line = ["run", problem, "-o", saved, "--report", page]
    result = CliRunner().invoke(app, list(map(str, line)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    assert "makes level follow sin(t)" in page.read_text(encoding="utf-8")
    means = gv.load(saved).system.gp.mean([[0.5, 0], [0.5, 1]]).ravel()
    assert np.allclose(means, np.sin(0.5) + np.array([0, 2]), atol=0.03)
