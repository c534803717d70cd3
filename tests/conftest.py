import os

os.environ.setdefault("OMP_NUM_THREADS", "1")  # the tests run side by side

import json
from pathlib import Path

import pytest
from hypothesis import Phase, settings

import gpverify as gv
from benchmarks.models import Problem

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")
settings.register_profile("unshrunk", settings.default, phases=[Phase.generate])  # for mutants


@pytest.fixture(scope="session")
def shared_data():
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("needs the measurements in ../shared/data")
    return folder


@pytest.fixture(scope="session")
def vanderpol():
    return Problem.read("vanderpol-200").system()


@pytest.fixture(scope="session")
def mean_certificate(vanderpol):
    return gv.certify(vanderpol, lyapunov="linearisation").certificate


@pytest.fixture(scope="session")
def band_certificate(vanderpol):
    return gv.certify(vanderpol, lyapunov="linearisation", error=gv.bounds.Band(3)).certificate


@pytest.fixture
def edited(tmp_path):
    """Save a certificate, let a function change its JSON, and return the file's path."""

    def write(certificate, change):
        path = tmp_path / "edited.cert"
        certificate.save(path)
        document = json.loads(path.read_text())
        change(document)
        path.write_text(json.dumps(document))
        return path

    return write
