"""From what users give as `executor` to workers."""

from collections.abc import Iterator
from concurrent.futures import Executor
from contextlib import ExitStack, contextmanager
from typing import Any

from gpverify.errors import InputError

_SECONDS_TO_CONNECT = 10


@contextmanager
def connected(executor: Any, workers: int | None) -> Iterator[tuple[int | None, Executor | None]]:
    """How many workers to keep busy, and on which executor."""
    with ExitStack() as stack:
        if isinstance(executor, str):
            executor = stack.enter_context(_client_at(executor))
        if hasattr(executor, "get_executor"):
            if not (threads := sum(executor.nthreads().values()) or workers):
                raise InputError("the cluster has no workers yet; start some, or give their number")
            yield workers or threads, executor.get_executor(pure=False)
        elif isinstance(executor, Executor | None):
            yield workers or getattr(executor, "_max_workers", workers), executor
        else:
            raise InputError(
                "executor must be a concurrent.futures.Executor, a Dask client or a scheduler's "
                f"address, not a {type(executor).__name__}"
            )


def _client_at(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise ModuleNotFoundError("a scheduler needs Dask: pip install distributed") from None
    try:
        return Client(address, timeout=_SECONDS_TO_CONNECT, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"no Dask scheduler answers at {address!r}: {error}") from None
