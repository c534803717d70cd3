"""Our own threads, and keeping BLAS to one where its threads would compete with them or stall."""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from functools import cache
from typing import TypeVar

import scipy.linalg  # noqa: F401  (its BLAS must be loaded before the libraries are listed)
from threadpoolctl import ThreadpoolController

Task = TypeVar("Task")
Answer = TypeVar("Answer")

_allowed: ContextVar[int | None] = ContextVar("threads", default=None)


def cores() -> int:
    count = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return count or 1


def one_blas_thread() -> AbstractContextManager[object]:
    context: AbstractContextManager[object] = _libraries().limit(limits=1)
    return context


@contextmanager
def at_most(count: int) -> Iterator[None]:
    """Meanwhile `spread` uses this many threads, and BLAS none of its own."""
    token = _allowed.set(count)
    try:
        with one_blas_thread():
            yield
    finally:
        _allowed.reset(token)


def spread(function: Callable[[Task], Answer], tasks: Iterable[Task]) -> Iterator[Answer]:
    """`map` on threads. NumPy and BLAS release the interpreter lock."""
    if (count := _allowed.get() or cores()) == 1:
        yield from map(function, tasks)
        return
    with one_blas_thread(), pool_of(count) as pool:
        yield from pool.map(function, tasks)


def pool_of(count: int) -> ThreadPoolExecutor:
    """Its threads keep to the same limit."""
    return ThreadPoolExecutor(count, initializer=_allowed.set, initargs=(count,))


@cache
def _libraries() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")
