"""A seeded campaign of claims that are pushed just past the truth. None may be proved."""

import itertools
import sys
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np

from benchmarks import harness
from benchmarks.falsehoods import (
    held,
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
KINDS = [*QUADRATIC * 2, shapes, *SMALL, *QUADRATIC * 2, held, squares, *SMALL, large, tubes]


def campaign(false_claims, seed, kinds=KINDS):
    """Run until that many false claims have been tried."""
    tried, wrongly_proved = [], []
    with tempfile.TemporaryDirectory() as folder:
        for index in itertools.count():
            kind = kinds[index % len(kinds)]
            for trial in kind.trials(np.random.default_rng([seed, index]), Path(folder)):
                tried.append(trial)
                if not trial.is_true and trial.verdict == "proved":
                    wrongly_proved.append(f"{trial.kind}, case {index}")
            if sum(not trial.is_true for trial in tried) >= false_claims:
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
        "false_claims": len(tried) - len(true),
        "false_proofs": len(wrongly_proved),
        "wrongly_proved": wrongly_proved,
        "false_refutations": sum(trial.verdict == "wrongly refuted" for trial in tried),
        "true_claims": len(true),
        "true_proved_share": float(np.mean(true)),
    }


def main():
    flags = harness.parser(__doc__)
    flags.add_argument("--seed", type=int, default=0)
    options = flags.parse_args()
    results = campaign(300 if options.quick else 3000, options.seed)
    harness.show(results, options.json)
    sys.exit(results["false_proofs"] + results["false_refutations"] > 0)


if __name__ == "__main__":
    main()
