"""Time every public feature, by call and by command, at a usual size and at ten times that."""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks import harness
from benchmarks.feature_parts.catalogue import FEATURES, arguments
from benchmarks.feature_parts.inputs import FILES

QUICK = ["GP", "certify, linearisation", "verify", "chain", "every beta", "track"]


def timed(name, size, route, folder):
    """Cold is a new process, with its imports. Warm is the same work again, from the data."""
    began, root = time.time(), str(Path(__file__).parents[1])
    done = subprocess.run(
        [sys.executable, "-m", "benchmarks.feature_parts.timing", name, str(size), route],
        cwd=folder,
        env=os.environ | {"PYTHONPATH": root},
        capture_output=True,
        text=True,
    )
    if done.returncode:
        return {"failure": done.stderr.strip()[-300:]}
    first, second, megabytes = json.loads(done.stdout)
    return {
        f"{route}_cold": first - began,
        f"{route}_warm": second - first,
        f"{route}_mb": round(megabytes),
    }


def measured(name, size, routes, folder):
    feature, row = FEATURES[name], {"feature": name, "size": size}
    for file in FILES.keys() & {*feature.files, *arguments(feature, size)}:
        if not (folder / file).exists():
            FILES[file](size, folder / file)
    for route in routes:
        row |= timed(name, size, route, folder) if getattr(feature, route) else {}
    return row | {"grows": feature.grows}


def main():
    flags = harness.parser(__doc__)
    flags.add_argument("--only", nargs="+", choices=FEATURES, metavar="FEATURE")
    flags.add_argument(
        "--routes", nargs="+", choices=["call", "command"], default=["call", "command"]
    )
    options, rows = flags.parse_args(), []
    with tempfile.TemporaryDirectory() as usual, tempfile.TemporaryDirectory() as large:
        for name in options.only or (QUICK if options.quick else FEATURES):
            for size, folder in [(1, usual), (10, large)][: 2 if FEATURES[name].grows else 1]:
                rows.append(measured(name, size, options.routes, Path(folder)))
                print(json.dumps(rows[-1]), file=sys.stderr)
    failures = sum("failure" in row for row in rows)
    harness.show({"features": rows, "failures": failures}, options.json)
    sys.exit(failures > 0)


if __name__ == "__main__":
    main()
