"""A search that ends early returns what it has proved, and that part checks."""

import itertools
import os
import pty
import subprocess
import sys

import pytest

import gpverify as gv
from benchmarks.models import Problem
from gpverify.claims.cover import Cover
from gpverify.search import branching

PROBLEM = Problem.read("pendula4-800")


def midway(monkeypatch, action):
    """Act once, inside the first round that starts with part of the region proved."""
    refine, calls = Cover.refine, itertools.count()

    def watched(cover, *arguments):
        if cover.lowest_rank > 3 * cover.condition.inner and next(calls) == 0:
            action()
        return refine(cover, *arguments)

    monkeypatch.setattr(Cover, "refine", watched)
    monkeypatch.setattr(Cover, "share_of", lambda *_: 128)
    monkeypatch.setattr("gpverify.claims.cover._BATCH", 32)


def interrupt():
    raise KeyboardInterrupt


@pytest.mark.parametrize("cause", ["interrupted", "time limit"])
@pytest.mark.parametrize("call", ["certify", "verify"])
def test_an_early_stop_keeps_a_smaller_region(monkeypatch, tmp_path, call, cause):
    def expire():
        monkeypatch.setattr(branching.time, "monotonic", lambda: float("inf"))

    midway(monkeypatch, interrupt if cause == "interrupted" else expire)
    if call == "certify":
        result = gv.certify(
            PROBLEM.system(), lyapunov=PROBLEM.lyapunov(), workers=1, progress=False
        )
    else:
        result = gv.verify(
            PROBLEM.system(), PROBLEM.lyapunov(), inner=0.1, outer=6.8, workers=1, progress=False
        )
    monkeypatch.undo()
    assert result.verdict == {"certify": "proved", "verify": "unknown"}[call]
    assert cause in result.reason
    certificate = result.certificate or result.partial
    assert 0 < certificate.claim.outer < 6.8
    certificate.save(tmp_path / "a.cert")
    assert gv.check(tmp_path / "a.cert").verdict == "proved"


@pytest.mark.parametrize(
    ("limit", "cause"), [({"timeout": 0}, "time"), ({"memory_mb": 0.01}, "memory")]
)
def test_a_limit_that_leaves_nothing_is_named(limit, cause):
    result = PROBLEM.verify("mean", **limit)
    assert (result.verdict, result.partial) == ("unknown", None)
    assert f"{cause} limit" in result.reason


@pytest.mark.parametrize("workers", [1, 3])
def test_any_number_of_workers_gives_a_proof_that_checks(workers, tmp_path):
    PROBLEM.verify("mean", workers=workers).certificate.save(tmp_path / "a.cert")
    assert gv.check(tmp_path / "a.cert", workers=4 - workers).verdict == "proved"


def test_the_progress_bar_appears_on_a_terminal_only():
    script = (
        "from gpverify.api import progress; progress._QUIET_SECONDS = 0\n"
        "from benchmarks.models import Problem; Problem.read('pendulum-30').verify('mean')"
    )
    command, environment = [sys.executable, "-c", script], os.environ | {"TERM": "xterm"}
    assert subprocess.run(command, capture_output=True, check=True).stderr == b""
    screen, terminal = pty.openpty()
    subprocess.run(command, stderr=terminal, env=environment, check=True)
    os.close(terminal)
    with open(screen, "rb", buffering=0) as output:
        assert b"Proving" in output.read(4096)
