"""Tasks in other processes. Each worker is sent a model once, and keeps the sums that it takes."""

from __future__ import annotations

import ctypes
import io
import logging
import pickle
import platform
import time
import uuid
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, Executor, Future, wait
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import cloudpickle

from gpverify import files
from gpverify.gp import Posterior
from gpverify.memory import LARGEST_REUSED
from gpverify.threads import Answer, Task, at_most

PATIENCE_SECONDS = 120.0
_MOST_HELD = 32
_held: dict[str, Posterior] = {}  # in a worker, by token, the oldest first
_log = logging.getLogger("gpverify")


class Processes:
    """An executor that is given up once it has failed for a whole round."""

    def __init__(self, executor: Executor) -> None:
        self._executor: Executor | None = executor

    def answers(
        self, function: Callable[[Task], Answer], tasks: Sequence[Task], count: int
    ) -> dict[int, Answer]:
        """By position, for the tasks whose answers arrive."""
        if (executor := self._executor) is None:
            return {}
        packer = _Packer(stream := io.BytesIO())
        answers: dict[int, Answer] = {}
        running: dict[Future[Any], range] = {}

        def submit(share: range, models: dict[str, Posterior]) -> None:
            own = [tasks[index] for index in share]
            running[executor.submit(_run, _source(), stream.getvalue(), models, own)] = share

        try:
            packer.dump(function)
            for first in range(min(count, len(tasks))):
                submit(range(first, len(tasks), count), {})
            deadline = time.monotonic() + PATIENCE_SECONDS
            while running:
                if not (done := wait(running, deadline - time.monotonic(), FIRST_COMPLETED).done):
                    raise TimeoutError(f"no answer came in {PATIENCE_SECONDS:g} s")
                for future in done:
                    share, found = running.pop(future), future.result()
                    if found is None:
                        submit(share, packer.models)
                    else:
                        answers.update(zip(share, found, strict=True))
        except Exception as error:
            _log.warning(f"A worker failed, so its boxes are bounded here: {error!r}")
            self._executor = executor if answers else None
        finally:
            for future in running:
                future.cancel()
        return answers


class _Packer(cloudpickle.Pickler):  # type: ignore[misc]
    """Leaves each posterior out, for a token."""

    def __init__(self, stream: io.BytesIO) -> None:
        super().__init__(stream)
        self.models: dict[str, Posterior] = {}

    def persistent_id(self, value: object) -> str | None:
        if not isinstance(value, Posterior):
            return None
        token: str = value.derived.setdefault("token", uuid.uuid4().hex)
        self.models[token] = value
        return token


class _NotHeld(Exception):
    """This worker has not been sent the model."""


class _Unpacker(pickle.Unpickler):
    def persistent_load(self, token: str) -> Posterior:
        if (model := _held.get(token)) is None:
            raise _NotHeld
        return model


@lru_cache(maxsize=2)
def _unpacked(function: bytes) -> Any:
    return _Unpacker(io.BytesIO(function)).load()


@cache
def _source() -> str:
    """A digest of the package's code, since a task names its classes and does not hold them."""
    paths = sorted(Path(__file__).parents[1].rglob("*.py"), key=Path.as_posix)
    return files.digest([path.read_text("utf-8") for path in paths])


@cache
def _reuse_freed_arrays() -> None:
    """Dask starts its workers with a setting that keeps glibc from that."""
    if platform.libc_ver()[0] == "glibc":
        mallopt, trim_threshold, mmap_threshold = ctypes.CDLL(None).mallopt, -1, -3
        mallopt(trim_threshold, 8 * LARGEST_REUSED)
        mallopt(mmap_threshold, LARGEST_REUSED)


def _run(
    source: str, function: bytes, models: dict[str, Posterior], tasks: list[Any]
) -> list[Any] | None:
    """In a worker. None asks for the models."""
    if source != _source():
        raise RuntimeError("the worker runs another version of gpverify")
    _reuse_freed_arrays()
    for token, model in models.items():
        _held[token] = _held.pop(token, model)
    for token in list(_held)[: -max(_MOST_HELD, len(models))]:
        _held.pop(token, None)
    with at_most(1):
        try:
            return list(map(_unpacked(function), tasks))
        except _NotHeld:
            if models:
                raise
            return None
