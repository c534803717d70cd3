"""A seeded campaign of claims that are pushed just past the truth. None may be proved."""

import importlib
import multiprocessing
import sys
import tempfile
from collections import Counter
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks import harness
from benchmarks.falsehoods import (
    held,
    held_models,
    large,
    motions,
    noise,
    plants,
    regions,
    shapes,
    squares,
    tracking,
    tubes,
)

QUADRATIC = [regions, regions, plants]
SMALL = [noise, motions, tracking]
KINDS = [
    *QUADRATIC * 2,
    shapes,
    *SMALL,
    *QUADRATIC * 2,
    held,
    held_models,
    squares,
    *SMALL,
    large,
    tubes,
]


def case(seed, kinds, index):
    kind = importlib.import_module(kinds[index % len(kinds)])
    with tempfile.TemporaryDirectory() as folder:
        return list(kind.trials(np.random.default_rng([seed, index]), Path(folder)))


def campaign(false_claims, seed, kinds=KINDS, apply=map):
    """Run until that many false claims have been tried. `apply` maps lazily, and in order."""
    tried, wrong, count = [], [], 0
    run = partial(case, seed, [kind.__name__ for kind in kinds])
    for index, trials in enumerate(apply(run, range(false_claims * len(kinds)))):
        tried += trials
        wrong += [
            f"{t.kind}, case {index}" for t in trials if not t.is_true and t.verdict == "proved"
        ]
        if (count := count + sum(not trial.is_true for trial in trials)) >= false_claims:
            break
    true = [trial.verdict == "proved" for trial in tried if trial.is_true]
    counts = Counter(tried)
    rows = [
        {"kind": kind, "true": is_true}
        | {verdict: counts[kind, is_true, verdict] for verdict in ("proved", "refuted", "unknown")}
        for kind, is_true in sorted({trial[:2] for trial in tried})
    ]
    return {
        "kinds": rows,
        "false_claims": count,
        "false_proofs": len(wrong),
        "wrongly_proved": wrong,
        "false_refutations": sum(trial.verdict == "wrongly refuted" for trial in tried),
        "true_claims": len(true),
        "true_proved_share": float(np.mean(true)),
    }


def main():
    flags = harness.parser(__doc__)
    flags.add_argument("--seed", type=int, default=0)
    flags.add_argument("--workers", type=int, help="processes; by default one for each core")
    options = flags.parse_args()
    with multiprocessing.get_context("spawn").Pool(options.workers) as pool:
        results = campaign(300 if options.quick else 10_000, options.seed, apply=pool.imap)
    harness.show(results, options.json)
    sys.exit(results["false_proofs"] + results["false_refutations"] > 0)


if __name__ == "__main__":
    main()
