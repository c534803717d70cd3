"""Leave out each term, remainder, rounding and condition of the trusted code. A test must fail."""

import os

os.environ["OMP_NUM_THREADS"] = "1"  # forked children have no BLAS threads

import contextlib
import sys
from collections import Counter

import pytest

from benchmarks import harness
from benchmarks.mutant_parts import records
from benchmarks.mutant_parts.edits import PACKAGE, TRUSTED, mutants_of
from benchmarks.mutant_parts.hunt import Hunt

_QUICK_TESTS = ["tests/lyapunov", "tests/arithmetic/test_midpoints.py"]
_MORE_TESTS = ["api/test_plants.py", "api/test_verify.py", "benchmarks", "control", "motion"]


def main():
    flags = harness.parser(__doc__)
    flags.add_argument("--only", nargs="+", default=[""], help="what mutants' names begin with")
    flags.add_argument("--tests", nargs="+", help="the test files or folders to use")
    flags.add_argument("--seconds", type=float, default=15, help="of tests, for each mutant")
    flags.add_argument("--survivors", action="store_true", help="skip those killed last time")
    options = flags.parse_args()
    if options.quick:
        options.only, options.tests = ["lyapunov"], _QUICK_TESTS
    paths = [f"{name}/{p.name}" for name in TRUSTED for p in sorted(PACKAGE.glob(f"{name}/*.py"))]
    mutants = [m for p in paths for m in mutants_of(p) if m.name.startswith(tuple(options.only))]
    spared, fates = records.spared(), {}
    killed = {
        name for p in paths for name, test in records.remembered("killers", p).items() if test
    }
    for mutant in mutants:
        reasons = spared.get(mutant.function, {})
        if reason := reasons.get(mutant.change, reasons.get("*")):
            fates[mutant] = reason.partition(":")[0]
        elif options.survivors and mutant.name in killed:
            fates[mutant] = "killed"
    hunt = Hunt([each for each in mutants if each not in fates], options.seconds)
    folders = [PACKAGE.parent / "tests" / name for name in TRUSTED + _MORE_TESTS]
    tests = options.tests or [str(each) for each in folders if each.exists()]
    quiet = ["-qq", "--tb=no", "--capture=sys", "--hypothesis-profile=unshrunk"]
    with contextlib.redirect_stdout(sys.stderr):
        pytest.main([*quiet, *tests], plugins=[hunt])
    if len(hunt.killers) < len(hunt.mutants):
        sys.exit("The tests could not be run. Try them with pytest.")
    fates |= {each: "killed" if hunt.killers[each] else "survived" for each in hunt.mutants}
    counts, columns = (
        Counter((m.kind, fate) for m, fate in fates.items()),
        ["killed", *records.REASONS, "survived"],
    )
    survivors = [each.name for each in mutants if fates[each] == "survived"]
    results = {
        "kinds": [
            {"kind": kind} | {fate: counts[kind, fate] for fate in columns}
            for kind in sorted({each.kind for each in mutants})
        ],
        "mutants": len(mutants),
        "survivors": survivors if options.json else len(survivors),
    }
    harness.show(results, options.json)
    sys.exit(bool(survivors))


if __name__ == "__main__":
    main()
