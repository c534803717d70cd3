"""Many rows, many states and many workers. Times are wall seconds, from the data on."""

import multiprocessing
import resource
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
from scipy.linalg import cho_factor, cho_solve

import gpverify as gv
from benchmarks import harness
from benchmarks.models import Problem, coupled_pendula
from benchmarks.scale_parts.workers import speedups, task_sizes
from gpverify.kernels import Matern, SquaredExponential

NOISE, DOMAIN = 0.02, [(-2.5, 2.5), (-3, 3)]
SPAWN = multiprocessing.get_context("spawn")


def vanderpol(states: np.ndarray) -> np.ndarray:
    first, second = states.T
    return np.c_[-second, first + (first**2 - 1) * second]


def cogging(states: np.ndarray) -> np.ndarray:
    angle, rate = states.T
    return np.c_[rate, -2 * np.sin(angle) - 1.5 * rate + 0.06 * np.sin(7 * angle)]


MODELS = {
    "smooth": (
        vanderpol,
        [SquaredExponential(25.6, [100, 7.28]), SquaredExponential(1e4, [3.95, 9.98])],
        gv.bounds.RKHS([6, 15], NOISE, 0.01, allowance=3e-4, kernel_fixed=True),
    ),
    "short lengthscale": (
        cogging,
        [SquaredExponential(4, [1, 0.4]), SquaredExponential(9, [0.25, 0.5])],
        gv.bounds.RKHS([10, 15], NOISE, 0.01, allowance=1e-4),
    ),
    "Matern": (
        vanderpol,
        [Matern(100, [40, 20]), Matern(400, [5, 10])],
        gv.bounds.RKHS([10, 30], NOISE, 0.01),
    ),
}


def samples(name: str, rows: int) -> tuple[np.ndarray, np.ndarray]:
    random = np.random.default_rng(rows)
    inputs = random.uniform(*np.transpose(DOMAIN), (rows, 2))
    return inputs, MODELS[name][0](inputs) + random.normal(0, NOISE, inputs.shape)


def plant_certificate(name: str, rows: int, lyapunov: str, check: bool) -> dict[str, Any]:
    (inputs, targets), (_, kernels, error) = samples(name, rows), MODELS[name]
    start = time.perf_counter()
    gp = gv.GP(inputs, targets, kernels, NOISE)
    system = gv.System(gp, targets="derivative", domain=DOMAIN)
    result = gv.certify(system, lyapunov=lyapunov, error=error, timeout=60, progress=False)
    row = {"model": name, "rows": len(gp.outputs[0].inputs), "lyapunov": lyapunov}
    row |= {"verdict": result.verdict, "seconds": time.perf_counter() - start}
    row["megabytes"] = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**10
    row["functions"] = [len(output.weights) for output in gp.outputs]
    if (certificate := result.certificate) is not None:
        row["beta"] = list(certificate.claim.band.beta)
        row |= {"region": certificate.region.volume, "target": certificate.target.volume}
        if check:
            with tempfile.TemporaryDirectory() as folder:
                certificate.save(path := Path(folder, "large.cert"))
                start = time.perf_counter()
                row["check"] = gv.check(path).verdict
                row |= {
                    "check_seconds": time.perf_counter() - start,
                    "file_mb": path.stat().st_size / 2**20,
                }
    return row


def accuracy(name: str, rows: int) -> dict[str, Any]:
    """Of the second output, against a dense solve, in units of its standard deviation."""
    (inputs, targets), kernel = samples(name, rows), MODELS[name][1][1]
    points = samples(name, 500)[0]
    mean, std = (each[:, 0] for each in gv.GP(inputs, targets[:, 1], kernel, NOISE).predict(points))
    matrix, sections = kernel(inputs, inputs), kernel(points, inputs)
    matrix[np.diag_indices(rows)] += NOISE**2
    solved = cho_solve(cho_factor(matrix.T, overwrite_a=True, check_finite=False), sections.T).T
    exact_std = np.sqrt(kernel.variance - (solved * sections).sum(1))
    gaps, ratios = abs(mean - solved @ targets[:, 1]) / exact_std, std / exact_std
    return {
        "model": name,
        "rows": rows,
        "median_mean_gap": float(np.median(gaps)),
        "largest_mean_gap": float(gaps.max()),
        "median_std_ratio": float(np.median(ratios)),
        "largest_std_ratio": float(ratios.max()),
    }


def alone(function: Callable[..., dict[str, Any]], *arguments: Any) -> dict[str, Any]:
    """In a fresh process, so that its memory is its own."""
    with ProcessPoolExecutor(1, SPAWN) as process:
        return process.submit(function, *arguments).result()


def many_states(problem: Problem) -> dict[str, Any]:
    start = time.perf_counter()
    result = problem.verify("mean", timeout=600, progress=False)
    seconds = time.perf_counter() - start
    return {
        "problem": problem.path.stem,
        "verdict": result.verdict,
        "boxes": result.boxes,
        "seconds": seconds,
    }


def main() -> None:
    options = harness.parser(__doc__).parse_args()
    is_full = not options.quick
    sizes = [100_000, 300_000, 1_000_000] if is_full else [30_000, 100_000]
    growth = [alone(plant_certificate, "smooth", rows, "linearisation", is_full) for rows in sizes]
    results: dict[str, Any] = {
        "growth": growth,
        "target_shrinks": bool((np.diff([row["target"] for row in growth]) < 0).all()),
        "time_exponent": np.polyfit(np.log(sizes), np.log([row["seconds"] for row in growth]), 1)[
            0
        ],
    }
    rough = list(MODELS)[1:]
    cases = [("smooth", sizes[-1], "auto")] + [(name, 50_000, "linearisation") for name in rough]
    results["certificates"] = [
        alone(plant_certificate, *case, False)
        for case in (cases if is_full else [(rough[0], 12_000, "linearisation")])
    ]
    with tempfile.TemporaryDirectory() as folder:
        if is_full:
            results["accuracy"] = [alone(accuracy, name, 20_000) for name in MODELS]
            eight, long = (coupled_pendula(count, 2000, Path(folder)) for count in (4, 5))
        else:
            eight = long = Problem.read("pendula6-1500")
        results["many_states"] = [many_states(eight)]
        results |= speedups(long) | task_sizes(long)
    harness.show(results, options.json)


if __name__ == "__main__":
    main()
