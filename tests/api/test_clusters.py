"""Proofs on other processes. The cluster is a local one, on loopback."""

import json
import multiprocessing
import os
import signal
from concurrent.futures import Future, ProcessPoolExecutor, ThreadPoolExecutor

import pytest
from distributed import Client, LocalCluster
from typer.testing import CliRunner

import gpverify as gv
from benchmarks.models import Problem
from gpverify.api import remote
from gpverify.api.clusters import connected
from gpverify.cli.commands import app

PROBLEM = Problem.read("pendula4-800")


@pytest.fixture(scope="module")
def client():
    options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(n_workers=2, **options) as cluster, Client(cluster) as connection:
        yield connection


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("workers") / "a.cert"
    PROBLEM.verify("robust", workers=1).certificate.save(path)
    return path


def models_held():
    return len(remote._held)


def test_a_cluster_proves_refutes_and_checks(client, saved, tmp_path, caplog):
    PROBLEM.verify("robust", executor=client).certificate.save(tmp_path / "b.cert")
    assert sum(client.run(models_held).values()) >= 4
    assert gv.check(tmp_path / "b.cert", workers=1).verdict == "proved"

    document = json.loads(saved.read_text())
    document["claim"]["band"]["beta"] = [30]
    (tmp_path / "false.cert").write_text(json.dumps(document))
    for path, status in [(saved, 0), (tmp_path / "false.cert", 1)]:
        command = ["check", str(path), "--scheduler", client.scheduler.address]
        assert CliRunner().invoke(app, command).exit_code == status
    assert "worker failed" not in caplog.text


class Killing:
    """Has one worker killed once some tasks are under way."""

    def __init__(self, executor, victim):
        self.submitted, self._submit, self._victim = 0, executor.submit, victim
        executor.submit = self.submit

    def submit(self, *arguments):
        future = self._submit(*arguments)
        self.submitted += 1
        if self.submitted == 6:
            os.kill(self._victim, signal.SIGKILL)
        return future


@pytest.mark.parametrize("kind", ["cluster", "processes"])
def test_a_killed_worker_loses_nothing(client, kind, tmp_path):
    spawn = multiprocessing.get_context("spawn")
    with (
        client.get_executor(pure=False)
        if kind == "cluster"
        else ProcessPoolExecutor(2, spawn) as pool
    ):
        killing = Killing(pool, pool.submit(os.getpid).result())
        result = PROBLEM.verify("robust", executor=pool, workers=2)
    assert killing.submitted >= 6
    result.certificate.save(tmp_path / "a.cert")
    assert gv.check(tmp_path / "a.cert", workers=1).verdict == "proved"


def test_an_executor_that_never_answers_is_given_up(saved, monkeypatch, caplog):
    class Silent(ProcessPoolExecutor):
        def submit(self, *arguments):
            return Future()

    monkeypatch.setattr(remote, "PATIENCE_SECONDS", 0.1)
    assert gv.check(saved, executor=Silent(2)).verdict == "proved"
    assert caplog.text.count("no answer came") == 1


def test_answers_keep_their_order(client):
    with ThreadPoolExecutor(3) as threads:
        for executor in (None, threads, client.get_executor(pure=False)):
            with connected(executor, 3) as workers:
                assert workers.map(lambda task: -task, range(10)) == [-n for n in range(10)]


def test_every_kind_of_condition_travels(client, caplog, monkeypatch):
    monkeypatch.setattr("gpverify.claims.cover._BATCH", 4)
    for path in sorted(PROBLEM.path.parents[2].glob("tests/frozen/*.cert")):
        assert gv.check(path, executor=client).verdict == "proved"
    assert "worker failed" not in caplog.text


def test_what_is_no_executor_is_refused(saved):
    with pytest.raises(gv.errors.InputError, match="executor must be"):
        gv.check(saved, executor=4)


def test_a_worker_with_other_code_is_not_believed(client, saved, monkeypatch, caplog):
    monkeypatch.setattr(remote, "_source", lambda: "another")
    assert gv.check(saved, executor=client).verdict == "proved"
    assert "another version" in caplog.text
