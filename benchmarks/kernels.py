"""`certify` on the two-state problems with other kernels, beside the squared exponential.

Times are wall seconds from the data to the proof, on all cores. The Matern hyperparameters are
fitted to each problem's data, outside the timing. The composite kernels reuse the problem's own.
"""

import time

import numpy as np

import gpverify as gv
from benchmarks import harness
from benchmarks.models import TWO_STATES, Problem
from gpverify import kernels

_ROWS_FITTED = 400


def each_kind(problem):
    fields = problem.fields
    plain = [output.kernel for output in problem.system().gp.outputs]
    rows = np.array(fields["X"])[:_ROWS_FITTED], np.array(fields["Y"])[:_ROWS_FITTED]
    kinds = {"se": plain}
    for name in ("matern52", "matern32"):
        fitted = gv.fit(*rows, kernel=name, noise_std=fields["noise_std"], prior_mean=0, restarts=2)
        kinds[name] = [output.kernel for output in fitted.outputs]
    kinds["se + linear"] = [kernel + kernels.Linear(1) for kernel in plain]
    kinds["rq * periodic"] = [
        kernels.RationalQuadratic(k.variance, k.lengthscales, alpha=5) * kernels.Periodic(1, 5, 20)
        for k in plain
    ]
    return kinds


def measure(problem, kinds, band):
    fields, rows = problem.fields, []
    for kind, chosen in kinds.items():
        start = time.perf_counter()
        gp = gv.GP(fields["X"], fields["Y"], chosen, fields["noise_std"])
        result = gv.certify(
            gv.System(gp, targets="derivative", domain=fields["domain"]),
            lyapunov="linearisation",
            error=band,
            progress=False,
        )
        seconds = time.perf_counter() - start
        rows.append(
            {
                "problem": problem.path.stem,
                "claim": "band" if band else "mean",
                "kernel": kind,
                "verdict": result.verdict,
                "volume": result.certificate and result.certificate.region.volume,
                "boxes": result.boxes,
                "seconds": seconds,
                "allowed": 30.0
                if kind == "matern32"
                else max(1.0, 10 * (rows[0]["seconds"] if rows else seconds)),
            }
        )
    return rows


def main():
    options = harness.parser(__doc__).parse_args()
    rows = []
    Problem.read(TWO_STATES[0]).verify("robust")  # loads the code
    for name in TWO_STATES[: 3 if options.quick else None]:
        problem = Problem.read(name)
        kinds = each_kind(problem)
        for band in [None] if options.quick else [None, gv.bounds.Band(3)]:
            rows += measure(problem, kinds, band)
    results = {
        "runs": rows,
        "all_proved": all(row["verdict"] == "proved" for row in rows),
        "over_allowed": [
            f"{r['problem']} {r['claim']} {r['kernel']}"
            for r in rows
            if r["seconds"] > r["allowed"]
        ],
    }
    harness.show(results, options.json)


if __name__ == "__main__":
    main()
