import contextlib
import json
import subprocess
import sys
import tracemalloc

import msgspec
import numpy as np
import pytest
from msgspec.structs import replace

import gpverify as gv
from benchmarks.fuzzing_parts import costly, seeds
from benchmarks.fuzzing_parts.sampling import falsehood
from gpverify.arithmetic import Boxes
from gpverify.claims import split_tree
from gpverify.cli.problem import Problem
from gpverify.errors import InputError
from gpverify.expressions.algebras import values_at
from gpverify.notation.formulas import read_formula


@pytest.fixture
def saved(tmp_path):
    def write(content):
        path = tmp_path / "case"
        path.write_bytes(content if isinstance(content, bytes) else json.dumps(content).encode())
        return path

    return write


def reason_for(path):
    try:
        result = gv.check(path)
    except InputError as error:
        return str(error)
    assert result.certificate is None
    return result.reason


@pytest.mark.skipif(sys.platform != "linux", reason="the memory cap needs /proc")
def test_edited_files_are_refused_or_true():
    code = "from benchmarks.fuzzing import *; print(json.dumps(fuzz(range(250), 0, 0)))"
    run = subprocess.run([sys.executable, "-c", code], cwd=seeds.ROOT, capture_output=True)
    results = json.loads(run.stdout)
    assert results["faults"] == []
    assert min(results["cases"][0][verdict] for verdict in ("passed", "failed", "refused")) > 10


def test_sampling_notices_a_false_claim():
    proof = gv.load(seeds.ROOT / "certificates" / "region-mean.cert").proof
    assert falsehood(proof) is None
    false = type(proof)(**vars(proof) | {"claim": replace(proof.claim, decay=100.0)})
    assert falsehood(false) == "V does not decrease"


LIMITS = {
    "a spread of 300,000 rows": "no more rows than columns",
    "a sum of 5,000 powers": "10000 nodes",
    "16 sums of 10,000 terms": "30000 nodes in all",
    "V of 10,000 factors": "derivative is limited",
    "V of 100,000 states": "limited to 16 states",
    "300,000 constraints": "10000 nodes in all",
    "300,000 rest points": "100 known equilibria",
    "a power of 16 variables": "too many terms or digits",
    "V after a step": "too many terms or digits",
    "powers of a long rational": "too many terms or digits",
    "a Gram matrix of long rationals": "do not show the claim",
    "cells on 3,000,000 axes": "a grid needs",
}


@pytest.mark.parametrize("name", LIMITS)
def test_a_costly_file_meets_a_limit(saved, name):
    assert LIMITS[name] in reason_for(saved(costly.content_of(name)))


@pytest.mark.parametrize(("item", "count"), [(b"[],", 1_000_001), (b"0,", 16_000_001)])
def test_values_are_counted_before_they_are_parsed(saved, item, count):
    assert "16,000,000 values" in reason_for(saved(b"[" + item * count))


@pytest.mark.parametrize(("name", "path"), [("tube", "claim.sets"), ("motion", "controller.wells")])
def test_quadratics_are_counted_before_they_are_read(saved, name, path):
    assert "length <=" in reason_for(saved(costly.edited(name, path, lambda _: [{}] * 1001)))


def test_leaves_come_in_portions_that_tile_the_root(monkeypatch):
    monkeypatch.setattr(split_tree, "_PORTION", 1000)
    root = Boxes(np.zeros((1, 2)), np.full((1, 2), 64.0))
    portions = list(split_tree.leaves_of(costly.full_tree(12, 2), root))
    leaves = Boxes.join(portions)
    assert max(map(len, portions)) < 1000
    assert sorted(map(tuple, leaves.low)) == list(np.ndindex(64, 64))
    assert (leaves.high == leaves.low + 1).all()


def test_a_fault_in_the_last_portion_fails_the_check(saved, monkeypatch):
    monkeypatch.setattr(split_tree, "_PORTION", 500)
    document = costly.region(splits=costly.full_tree(12, 2))
    assert gv.check(saved(document)).certificate
    bump = read_formula("-x + 50 * max(0, min(x, y) - 0.6)", ["x", "y"])
    document["model"]["structure"]["known"][0] = json.loads(msgspec.json.encode(bump))
    assert "decrease" in reason_for(saved(document))


def test_a_long_sum_holds_one_term_at_a_time():
    formula, points = read_formula("+".join(["sin(x)"] * 200), ["x"]), np.zeros((10_000, 1))
    tracemalloc.start()
    values_at([formula], points)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20 * points.nbytes


def test_overflow_in_a_model_gives_no_warning(saved):
    document = seeds.model_of(seeds.records()["region-band.cert"])
    document["model"]["gp"]["outputs"][0]["prior_slopes"][1] = -1e308
    with contextlib.suppress(InputError):
        gv.equilibria(gv.System.load(saved(document)), timeout=1)


def test_ragged_planned_points_are_refused(saved):
    document = seeds.records()["planned.cert"]
    document["claim"]["points"][3].append(0.0)
    assert "rectangular" in reason_for(saved(document))


def test_overflow_in_a_picture_gives_no_warning(saved, tmp_path):
    document = seeds.records()["v1-motion.cert"]
    document["model"]["domain"][1][1] = 1e100
    gv.load(saved(document)).report(tmp_path / "report.html")
    document["model"]["domain"][1][1] = 1e308
    assert "within 1e+100" in reason_for(saved(document))


LINE = '[system]\ntargets = "derivative"\ndomain = [[-1, 1]]\nknown = ["-x1"]\n'
PROBLEMS = {
    "dotted key": "a" + ". 'a'.\"b\".c" * 9000 + " = 1",
    "16 deep": "a = " + "[" * 300 + "]" * 300,
    "not valid TOML": "a = " + "9" * 9000,
    "must name a file": '[system]\nmodel = "\\u0000"',
    "takes no executor": LINE + "[certify]\nexecutor = 1",
    "too deeply": LINE.replace("-x1", "x1" + "()" * 700),
    "real numbers": LINE.replace("-x1", "0x" + "f" * 9000),
}


@pytest.mark.parametrize("message", PROBLEMS)
def test_a_hostile_problem_is_refused(saved, message):
    with pytest.raises(InputError, match=message):
        Problem(saved(PROBLEMS[message].encode())).solve()
