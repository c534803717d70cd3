"""Damaged, edited and costly files must not crash a reader, hang it, or pass with a false claim."""

import contextlib
import json
import sys
import tempfile
from collections import Counter
from functools import partial
from pathlib import Path
from random import Random
from typing import Any

from threadpoolctl import threadpool_limits

from benchmarks import harness
from benchmarks.fuzzing_parts import readers, seeds
from benchmarks.fuzzing_parts.costly import COSTLY, UNBOUNDED, content_of
from benchmarks.fuzzing_parts.edits import CANARY, Editor, damaged
from benchmarks.fuzzing_parts.isolation import FAULTS, isolated

_SECONDS = 10  # of processor time for each case
_READERS = {
    "certificate": (readers.read_certificate, "case.cert"),
    "model": (readers.read_model, "case.json"),
    "problem": (readers.read_problem, "case.toml"),
}


def fuzz(cases: range, problems: float = 0.1, in_full: float = 0.1) -> dict[str, Any]:
    """Each case depends on its number alone. The other arguments are shares of the cases."""
    records = seeds.records()
    of_records, of_problems = Editor(list(records.values())), Editor(list(seeds.PROBLEMS.values()))
    counts: dict[str, Counter[str]] = {kind: Counter() for kind in _READERS}
    faults = []
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder), threadpool_limits(1):
        seeds.write_models(Path(folder))
        readers.warm_up(bool(problems or in_full))
        for number in cases:
            random = Random(number)
            if random.random() < problems:
                name, seed = random.choice(list(seeds.PROBLEMS.items()))
                kind, editor, text_of = "problem", of_problems, seeds.toml_of
            else:
                name, seed = random.choice(list(records.items()))
                kind, editor, text_of = "certificate", of_records, json.dumps
                if "claim" not in seed or random.random() < 0.1:
                    kind, seed = "model", seeds.model_of(seed)
            if random.random() < 0.08:
                content, edit = damaged(text_of(seed).encode(), random)
            else:
                document, edit = editor.edited(seed, random)
                content = text_of(seeds.in_time(document)).encode()
            read, file = _READERS[kind]
            Path(file).write_bytes(content)
            outcome = isolated(partial(read, Path(file), random.random() < in_full), _SECONDS)
            verdict = "code run" if Path(CANARY).exists() else outcome.verdict
            counts[kind][verdict] += 1
            if verdict in FAULTS:
                faults.append({"case": number, "seed": name, "edit": edit})
                faults[-1] |= {"verdict": verdict, "detail": outcome.detail}
                print(json.dumps(faults[-1]), file=sys.stderr, flush=True)
    rows = [{"file": kind, "cases": count.total(), **count} for kind, count in counts.items()]
    return {"cases": rows, "faults": faults}


def costly(names: list[str]) -> list[dict[str, Any]]:
    rows = []
    with tempfile.TemporaryDirectory() as folder, threadpool_limits(1):
        path = Path(folder, "case.cert")
        for name in names:
            size = path.write_bytes(content_of(name))
            outcome = isolated(partial(readers.read_certificate, path, False), 3 * _SECONDS)
            detail = outcome.detail.replace(str(path), "it")[:90]
            rows.append({"file": name, "bytes": size} | outcome._replace(detail=detail)._asdict())
            print(json.dumps(rows[-1]), file=sys.stderr, flush=True)
    return rows


def main() -> None:
    flags = harness.parser(__doc__)
    flags.add_argument("--first", type=int, default=0, help="the number of the first case")
    flags.add_argument("--cases", type=int, help="run so many cases, and no costly files")
    options = flags.parse_args()
    count = options.cases or (400 if options.quick else 10_000)
    results = fuzz(range(options.first, options.first + count))
    if not (options.quick or options.cases):
        results["costly"] = costly(list(COSTLY))
    harness.show(results, options.json)
    bounded = [row for row in results.get("costly", []) if row["file"] not in UNBOUNDED]
    sys.exit(any(row["verdict"] in FAULTS for row in results["faults"] + bounded))


if __name__ == "__main__":
    main()
