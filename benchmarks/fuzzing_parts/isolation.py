"""One case in a forked child, under a cap on memory and time."""

import json
import os
import resource
import signal
import tempfile
import time
import traceback
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from gpverify import errors

MEMORY = 2 * 2**30  # bytes of address space, beyond what the parent has mapped
FAULTS = ("crash", "hang", "memory", "false claim", "code run")


class Outcome(NamedTuple):
    verdict: str  # "passed", "failed", "refused", or one of FAULTS
    detail: str
    seconds: float
    megabytes: int


def isolated(case: Callable[[], tuple[str, str]], seconds: float) -> Outcome:
    """`case` gives its verdict and a detail."""
    began = time.monotonic()
    with tempfile.TemporaryFile("w+") as answer:
        if not (child := os.fork()):
            try:
                mapped = int(Path("/proc/self/statm").read_text().split()[0])
                cap = mapped * resource.getpagesize() + MEMORY
                resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
                resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
                signal.signal(signal.SIGPROF, signal.SIG_DFL)
                signal.setitimer(signal.ITIMER_PROF, seconds)  # of processor time
                signal.alarm(int(10 * seconds))
                json.dump(_judged(case), answer)
                answer.flush()
            finally:
                os._exit(0)
        _, status, usage = os.wait4(child, 0)
        answer.seek(0)
        if text := answer.read():
            verdict, detail = json.loads(text)
        else:
            code = -os.waitstatus_to_exitcode(status)
            verdict = "hang" if code in (signal.SIGPROF, signal.SIGALRM) else "crash"
            detail = f"signal {code}"
    return Outcome(verdict, detail, time.monotonic() - began, usage.ru_maxrss // 1024)


def _judged(case: Callable[[], tuple[str, str]]) -> tuple[str, str]:
    warnings.simplefilter("ignore")
    warnings.simplefilter("error", RuntimeWarning)
    try:
        return case()
    except Exception as error:
        if type(error).__module__ == errors.__name__ or isinstance(error, OSError):
            return "refused", str(error)[:200]
        frames = traceback.extract_tb(error.__traceback__)
        own = [each for each in frames if "/gpverify/" in each.filename] or frames
        places = [f"{each.filename.split('/gpverify/')[-1]}:{each.lineno}" for each in own[-3:]]
        detail = f"{type(error).__name__} at {' < '.join(places[::-1])}: {str(error)[:100]}"
        return "memory" if isinstance(error, MemoryError) else "crash", detail
