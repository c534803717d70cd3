"""Whoever bounds the batches of boxes: threads, or the processes of any executor."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Protocol

from gpverify.errors import InputError
from gpverify.memory import reuse_freed_arrays
from gpverify.threads import Answer, Task, at_most, cores, pool_of


class Remote(Protocol):
    def answers(
        self, function: Callable[[Task], Answer], tasks: Sequence[Task], count: int
    ) -> dict[int, Answer]:
        """By position, for the tasks whose answers arrive from `count` other processes."""


@dataclass(frozen=True)
class Workers:
    count: int
    threads: Executor | None
    remote: Remote | None = None

    def map(self, function: Callable[[Task], Answer], tasks: Sequence[Task]) -> list[Answer]:
        """Whatever the remote workers leave unanswered is done here."""
        answers = {}
        if self.remote is not None and len(tasks) > 1:
            answers = self.remote.answers(function, tasks, self.count)
        left = [index for index in range(len(tasks)) if index not in answers]
        apply = self.threads.map if self.threads and len(left) > 1 else map
        answers.update(zip(left, apply(function, [tasks[index] for index in left]), strict=True))
        return [answers[index] for index in range(len(tasks))]


@contextmanager
def started(count: int | None) -> Iterator[Workers]:
    """`count` threads, or one for each core. Meanwhile BLAS starts none of its own."""
    count = worker_count(count)
    reuse_freed_arrays()
    with at_most(count), pool_of(count) as pool:
        yield Workers(count, pool if count > 1 else None)


def worker_count(count: int | None) -> int:
    count = cores() if count is None else count
    if not isinstance(count, int) or count < 1:
        raise InputError(f"workers must be a positive whole number, not {count!r}")
    return count
