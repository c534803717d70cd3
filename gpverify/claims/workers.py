"""Threads that bound batches of boxes. NumPy and BLAS release the interpreter lock."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TypeVar

from gpverify.errors import InputError
from gpverify.threads import one_blas_thread

Task = TypeVar("Task")
Answer = TypeVar("Answer")


@dataclass(frozen=True)
class Workers:
    count: int
    executor: Executor

    def map(self, function: Callable[[Task], Answer], tasks: Sequence[Task]) -> list[Answer]:
        if self.count == 1 or len(tasks) == 1:
            return [function(task) for task in tasks]
        return list(self.executor.map(function, tasks))


@contextmanager
def started(count: int | None) -> Iterator[Workers]:
    """`count` workers, or one for each core. Meanwhile BLAS starts no threads of its own."""
    if count is None:
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
        count = cores or 1
    if not isinstance(count, int) or count < 1:
        raise InputError(f"workers must be a positive whole number, not {count!r}")
    with one_blas_thread(), ThreadPoolExecutor(count) as executor:
        yield Workers(count, executor)
