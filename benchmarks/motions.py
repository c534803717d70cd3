"""Stable motions from demonstrations, bounds on a model's own noise, and plans for more data."""

import tempfile
import time
from pathlib import Path

import numpy as np

import gpverify as gv
from benchmarks import harness
from benchmarks.motion_parts import noise, recordings, table

FAR = np.array([[10, 7], [-10, 7], [-7, -10], [7, -10], [1000, -3000]])  # in extents
ARRIVED, MOST_STEPS = 1e-3, 100_000


def converging(name, demonstrations, folder, is_quick):
    """The loaded motion's runs, from each demonstration's start and from far outside."""
    started = time.perf_counter()
    gv.stabilize(demonstrations).certificate.save(folder / "motion.cert")
    seconds, motion = time.perf_counter() - started, gv.load(folder / "motion.cert").controller
    extent, (goal,) = np.ptp(np.vstack(demonstrations), axis=0).max(), motion.goals
    starts = [*(each[0] for each in demonstrations), *(goal + extent * FAR)]
    durations, arrivals = [], []
    for state in starts[:: 4 if is_quick else 1]:
        for _ in range(MOST_STEPS):
            started = time.perf_counter()
            state = motion.step(state)
            durations.append(time.perf_counter() - started)
            if has_arrived := np.linalg.norm(state - goal) <= ARRIVED * extent:
                break
        arrivals.append(bool(has_arrived))
    row = {"motion": name, "seconds": seconds, "runs": len(arrivals), "converged": sum(arrivals)}
    return row | {"step_ms_p99": 1e3 * np.percentile(durations, 99)}, durations


def convergence(motions, is_quick):
    with tempfile.TemporaryDirectory() as folder:
        pairs = [converging(*each, Path(folder), is_quick) for each in motions.items()]
    rows, durations = zip(*pairs, strict=True)
    return {
        "motions": list(rows),
        "all_converge": all(row["runs"] == row["converged"] for row in rows),
        "median_seconds": float(np.median([row["seconds"] for row in rows])),
        "step_ms_p99": 1e3 * np.percentile(np.concatenate(durations), 99),
    }


def goal_errors(demonstrations):
    """As shares of the extent: from whole demonstrations, and from those that lack their ends."""
    extent, errors = np.ptp(np.vstack(demonstrations), axis=0).max(), {}
    for percent in (0, 5, 10):
        cut = [each[: len(each) * (100 - percent) // 100] for each in demonstrations]
        goals = gv.stabilize(cut, "quadratic").goals
        errors[f"last {percent}% cut"] = np.linalg.norm(goals, axis=1).max() / extent
    return errors


def main():
    flags = harness.parser(__doc__)
    letters = Path(__file__).parents[2] / "shared" / "data" / "franka_letters"
    flags.add_argument("--letters", type=Path, default=letters, help="a folder of .npy letters")
    flags.add_argument("--seds", type=Path, help="the folder of the thesis's 24 .mat motions")
    options = flags.parse_args()
    lasa, seds = recordings.lasa(), recordings.seds(options.seds)
    sets = {"LASA": lasa, "letters": recordings.letters(options.letters), "SEDS": seds}
    results = noise.figures() | noise.monte_carlo(40 if options.quick else 1000)
    results["missing_data"] = [name for name, motions in sets.items() if not motions]
    if motions := list((lasa | sets["letters"]).items())[:: 10 if options.quick else 1]:
        results |= convergence(dict(motions), options.quick)
    if seds:
        results |= table.table(
            dict(list(seds.items())[:: 24 if options.quick else 1]), 1 if options.quick else 3
        )
    for name in ("LASA", "SEDS"):
        if "Multi_Models_1" in sets[name]:
            results[f"goal_error_{name.lower()}"] = goal_errors(sets[name]["Multi_Models_1"])
    harness.show(results, options.json)


if __name__ == "__main__":
    main()
