"""Whole proofs (factorisation, search and check) beside other verifiers, on one thread.

Times are CPU seconds without imports. A speed-up is the geometric mean over the claims that the
peer ran, with its time-outs counted as the limit, so it is a lower bound.
"""

import tempfile
import time
from pathlib import Path
from statistics import geometric_mean
from typing import Any

from threadpoolctl import threadpool_limits

from benchmarks import harness
from benchmarks.models import CLAIMS, NAMES, Problem, fresh_problem
from benchmarks.peers import Peer

RUNNERS = {
    "sketch": "float_taylor.py",
    "codac": "codac_bb.py",
    "maingo": "maingo.py",
    "lipschitz": "lipschitz_adaptive.py",
    "crown": "crown.py",
    "dreal": "dreal_smt.py",
    "pyinterval": "pyinterval.py",
}
LIPSCHITZ_PROBLEMS = ["vanderpol-200", "vanderpol-1000", "cubic3-400"]
FRESH_SIZES = [(2, 150), (2, 700), (3, 500), (4, 600)]


def measure(problem: Problem, claim: str, peers: dict[str, Peer]) -> dict[str, Any]:
    with threadpool_limits(1):
        start = time.process_time()
        result = problem.verify(claim, workers=1, timeout=None, progress=False)
        seconds = time.process_time() - start
    row = {"problem": problem.path.stem, "claim": claim, "verdict": result.verdict}
    row |= {"boxes": result.boxes, "gpverify": seconds}
    row |= {name: peer.seconds(problem.path, claim) for name, peer in peers.items()}
    if (problem.path.stem, claim) == ("pendula6-1500", "robust"):
        row["allowed"] = 30.0
    else:
        row["allowed"] = max(0.25, 3 * (row.get("sketch") or 0))
    return row


def speedup(rows: list[dict[str, Any]], peer: str) -> float | None:
    ratios = [row[peer] / row["gpverify"] for row in rows if row.get(peer)]
    return geometric_mean(ratios) if ratios else None


def main() -> None:
    flags = harness.parser(__doc__)
    default = Path(__file__).parents[2] / "shared" / "baselines"
    flags.add_argument("--baselines", type=Path, default=default, help="the folder of runners")
    flags.add_argument("--seed", type=int, default=0, help="for the fresh problems")
    options = flags.parse_args()
    timeout = 3.0 if options.quick else 60.0

    def started(*names: str) -> dict[str, Peer]:
        limits = dict.fromkeys(RUNNERS, timeout) | {"sketch": 10 * timeout}
        return {name: Peer(options.baselines / RUNNERS[name], limits[name]) for name in names}

    peers = started(*list(RUNNERS)[: 4 if options.quick else None])
    # By growing difficulty, so that a peer is dropped only once the rest is beyond it.
    names = sorted(NAMES, key=lambda name: (name.startswith("pendula"), name == "cogging-1500"))
    problems = [Problem.read(name) for name in names[: -1 if options.quick else None]]
    problems[0].verify("robust", workers=1)  # loads the code
    rows = [measure(problem, claim, peers) for problem in problems for claim in CLAIMS]
    fresh = []
    if not options.quick:
        with tempfile.TemporaryDirectory() as folder:
            for index, size in enumerate(FRESH_SIZES):
                problem = fresh_problem(100 * options.seed + index, *size, Path(folder))
                fresh += [measure(problem, claim, started("sketch")) for claim in CLAIMS]
    lipschitz_rows = [row for row in rows if row["problem"] in LIPSCHITZ_PROBLEMS]
    results = {
        "claims": rows,
        "fresh_claims": fresh,
        "all_proved": all(row["verdict"] == "proved" for row in rows + fresh),
        "all_within_allowed": all(row["gpverify"] <= row["allowed"] for row in rows + fresh),
        "peer_timeout": timeout,
        "peers": {name: peer.status for name, peer in peers.items()},
        "speedup_over_codac": speedup(rows, "codac"),
        "speedup_over_maingo": speedup(rows, "maingo"),
        "speedup_over_lipschitz": speedup(lipschitz_rows, "lipschitz"),
        "speedups_over_sketch": {
            f"{row['problem']} {row['claim']}": speedup([row], "sketch")
            for row in rows
            if row["problem"].startswith("pendula")
        },
    }
    harness.show(results, options.json)


if __name__ == "__main__":
    main()
