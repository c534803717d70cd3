"""Whoever bounds the batches of boxes: threads, or the processes of any executor."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass

from gpverify.claims.remote import Remote
from gpverify.errors import InputError
from gpverify.memory import reuse_freed_arrays
from gpverify.threads import Answer, Task, at_most, cores, pool_of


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
def started(
    count: int | None, executor: Executor | None = None, may_thread: bool = True
) -> Iterator[Workers]:
    """`count` workers, or one for each core. Meanwhile BLAS starts no threads of its own."""
    count = cores() if count is None else count
    if not isinstance(count, int) or count < 1:
        raise InputError(f"workers must be a positive whole number, not {count!r}")
    reuse_freed_arrays()
    own = 1 if not may_thread else count if executor is None else min(count, cores())
    with at_most(own), pool_of(own) as pool:
        threads = pool if own > 1 else None
        if executor is None:
            yield Workers(own, threads)
        elif isinstance(executor, ThreadPoolExecutor):
            yield Workers(count, executor) if may_thread else Workers(1, None)
        else:
            yield Workers(count, threads, Remote(executor))
