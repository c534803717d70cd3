"""Other libraries can leave the processor in a mode that the bounds on rounding do not cover."""

import ctypes
import ctypes.util
import importlib.util
import platform
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest

import gpverify as gv
from gpverify.arithmetic import ArbBall, FloatBall
from gpverify.errors import RoundingModeError
from tests.helpers import learned

pytestmark = pytest.mark.skipif(
    (platform.machine(), platform.libc_ver()[0]) != ("x86_64", "glibc"), reason="sets MXCSR"
)

FROZEN = Path(__file__).parents[1] / "frozen"
MODES = {
    "downward": 0x2000,
    "upward": 0x4000,
    "toward zero": 0x6000,
    "results flushed": 0x8000,
    "operands flushed": 0x40,
}


def switch(bits):
    """Flip bits of this thread's MXCSR, which is the last word of its environment."""
    library, environment = ctypes.CDLL(ctypes.util.find_library("m")), (ctypes.c_uint32 * 8)()
    library.fegetenv(environment)
    environment[-1] ^= bits
    library.fesetenv(environment)


@contextmanager
def refused_in(mode):
    switch(MODES[mode])
    try:
        with pytest.raises(RoundingModeError):
            yield
    finally:
        switch(MODES[mode])


@pytest.mark.parametrize("arithmetic", [FloatBall, ArbBall])
@pytest.mark.parametrize("mode", MODES)
def test_no_arithmetic_runs_in_another_mode(arithmetic, mode):
    with refused_in(mode), arithmetic.active():
        pass


@pytest.mark.parametrize("exact", [False, True])
@pytest.mark.parametrize("mode", ["upward", "results flushed"])
def test_no_certificate_passes(mode, exact):
    for path in FROZEN.glob("*.cert"):
        with refused_in(mode):
            gv.check(path, exact)


@pytest.mark.parametrize("mode", ["upward", "results flushed"])
def test_nothing_is_proved_or_bounded(mode):
    system, steps = learned(lambda x: -x), learned(lambda x: x / 2, targets="next")
    kernel, error = system.gp.outputs[0].kernel, gv.bounds.RKHS(50, 1e-3, 0.01)
    path = np.linspace(1, 0, 30)[:, None] ** [1, 2]
    for call in [
        lambda: gv.certify(system),
        lambda: gv.verify(system, "x1^2", inner=0.1, outer=1),
        lambda: gv.reach(steps, [0.5], 2),
        lambda: gv.equilibria(system),
        lambda: gv.stabilize([path]),
        lambda: gv.ultimate_bound(steps, [0]),
        lambda: gv.plan_measurements(system, error=gv.bounds.Band(2), within=0.1),
        lambda: error.beta(system.gp),
        lambda: gv.bounds.Band(2).width(system.gp, [0.0]),
        lambda: gv.bounds.information_gain(kernel, [(-1, 1)], 5, 0.1),
        lambda: gv.bounds.lambert_radius(2, 3, 1),
        lambda: gv.bounds.covering_requirement(2, 3, 1).count,
        lambda: gv.control.track(
            kernel, reference="0", order=1, gain=1, dead_band=0.1, start=[0],
            error=gv.bounds.NoiseFree(1), domain=[(-9, 9)],
        ),
    ]:  # fmt: skip
        with refused_in(mode):
            call()


def test_a_worker_thread_in_another_mode_is_noticed(monkeypatch):
    monkeypatch.setattr("gpverify.claims.cover._BATCH", 4)
    with (
        ThreadPoolExecutor(2, initializer=switch, initargs=(MODES["upward"],)) as threads,
        pytest.raises(RoundingModeError),
    ):
        gv.check(FROZEN / "v1-mean.cert", executor=threads)


@pytest.mark.skipif(importlib.util.find_spec("codac") is None, reason="needs Codac")
def test_after_importing_codac_the_checker_refuses():
    script = f"import codac, gpverify; gpverify.check({str(FROZEN / 'v1-mean.cert')!r}, True)"
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert "RoundingModeError" in done.stderr
