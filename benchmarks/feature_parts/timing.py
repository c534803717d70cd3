"""Run one feature twice in a new process, and print when each run ended."""

import contextlib
import io
import json
import resource
import sys
import time

from benchmarks.feature_parts.catalogue import FEATURES, arguments

_MEMORY = 12 * 2**30


def call(feature, size):
    if getattr(answer := feature.call(size), "verdict", "proved") != "proved":
        sys.exit(answer.reason)


def command(feature, size):
    from gpverify.cli.commands import app

    with contextlib.redirect_stdout(printed := io.StringIO()):
        status = app(arguments(feature, size), standalone_mode=False)
    if status:
        sys.exit(printed.getvalue() or status)


if __name__ == "__main__":
    name, size, route = sys.argv[1:]
    resource.setrlimit(resource.RLIMIT_AS, (_MEMORY, _MEMORY))
    ends = []
    for _ in range(2):
        {"call": call, "command": command}[route](FEATURES[name], int(size))
        ends.append(time.time())
    with open("/proc/self/status") as status:
        peak = next(int(line.split()[1]) for line in status if line.startswith("VmHWM"))
    print(json.dumps([*ends, peak / 1024]))
