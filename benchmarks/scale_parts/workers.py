"""One proof on one thread, two threads, two processes and a local cluster of two."""

import multiprocessing
import pickle
import time
from concurrent.futures import Executor, Future, ProcessPoolExecutor
from typing import Any

import numpy as np
from distributed import LocalCluster

from benchmarks.models import Problem


def speedups(problem: Problem) -> dict[str, Any]:
    def timed(name: str, **options: Any) -> dict[str, Any]:
        start, own = time.perf_counter(), time.process_time()
        result = problem.verify("mean", timeout=None, progress=False, **options)
        row = {"problem": problem.path.stem, "on": name, "verdict": result.verdict}
        row |= {"boxes": result.boxes, "seconds": time.perf_counter() - start}
        return row | {"caller_cpu_seconds": time.process_time() - own}

    rows = [timed("one thread", workers=1), timed("two threads", workers=2)]
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
        rows.append(timed("two processes", executor=pool))
    loopback = {"host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(n_workers=2, threads_per_worker=1, **loopback) as cluster:
        rows.append(timed("a cluster of two", executor=cluster.scheduler_address))
    names = "two_threads_speedup", "two_processes_speedup", "cluster_speedup"
    ratios = [rows[0]["seconds"] / row["seconds"] for row in rows[1:]]
    return {"workers": rows} | dict(zip(names, ratios, strict=True))


class _Measuring(Executor):
    """Runs each task at once, on a copy of its arguments, and records its sizes."""

    def __init__(self) -> None:
        self.tasks: list[tuple[int, int, int, float]] = []
        self.largest_message, self.seconds = 0, 0.0

    def submit(self, function, /, *arguments):
        start = time.perf_counter()
        sent, future = pickle.dumps(arguments), Future()
        future.set_result(answer := function(*pickle.loads(sent)))
        seconds, boxes = time.perf_counter() - start, sum(map(len, arguments[-1]))
        if answer is not None and not arguments[2]:
            self.tasks.append((boxes, len(sent), len(pickle.dumps(answer)), seconds))
        self.largest_message = max(self.largest_message, len(sent) * bool(arguments[2]))
        self.seconds += seconds
        return future


def task_sizes(problem: Problem) -> dict[str, Any]:
    """What travels, and what is left to the caller however many workers there are."""
    executor, start = _Measuring(), time.perf_counter()
    result = problem.verify("mean", timeout=None, progress=False, executor=executor, workers=2)
    boxes, sent, answered, seconds = np.sum(executor.tasks, 0)
    sizes = {
        "tasks": len(executor.tasks),
        "median_boxes": float(np.median(executor.tasks, 0)[0]),
        "worker_microseconds_per_box": 1e6 * seconds / boxes,
        "bytes_sent_per_box": sent / boxes,
        "bytes_answered_per_box": answered / boxes,
        "model_megabytes": executor.largest_message / 2**20,
        "caller_seconds": time.perf_counter() - start - executor.seconds,
        "boxes": result.boxes,
    }
    return {"task_sizes": sizes}
