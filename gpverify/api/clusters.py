"""From what users give as `executor` to workers."""

from collections.abc import Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from typing import Any

from gpverify.api.remote import Processes
from gpverify.claims.workers import Workers, started, worker_count
from gpverify.errors import InputError
from gpverify.threads import cores

_SECONDS_TO_CONNECT = 10


@contextmanager
def connected(executor: Any, workers: int | None, may_thread: bool = True) -> Iterator[Workers]:
    """Our own threads, or the executor's workers with those threads to fall back on."""
    with ExitStack() as stack:
        if isinstance(executor, str):
            executor = stack.enter_context(_client_at(executor))
        if hasattr(executor, "get_executor"):
            if not (workers := workers or sum(executor.nthreads().values())):
                raise InputError("the cluster has no workers yet; start some, or give their number")
            executor = executor.get_executor(pure=False)
        if not isinstance(executor, Executor | None):
            raise InputError(
                "executor must be a concurrent.futures.Executor, a Dask client or a scheduler's "
                f"address, not a {type(executor).__name__}"
            )
        count = worker_count(workers or getattr(executor, "_max_workers", workers))
        threads = count if executor is None else min(count, cores())
        own = stack.enter_context(started(threads if may_thread else 1))
        if executor is None:
            yield own
        elif isinstance(executor, ThreadPoolExecutor):
            yield Workers(count, executor) if may_thread else own
        else:
            yield Workers(count, own.threads, Processes(executor))


def _client_at(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise ModuleNotFoundError("a scheduler needs Dask: pip install distributed") from None
    try:
        return Client(address, timeout=_SECONDS_TO_CONNECT, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"no Dask scheduler answers at {address!r}: {error}") from None
