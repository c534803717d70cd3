"""A progress bar that appears on a terminal once a search has run for a moment."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TimeElapsedColumn

from gpverify.search import branching

_QUIET_SECONDS = 0.5


@contextmanager
def progress_bar(wanted: bool) -> Iterator[branching.Progress]:
    console, start = Console(stderr=True), time.monotonic()
    columns = BarColumn(), TaskProgressColumn(), "{task.fields[boxes]:,} boxes", TimeElapsedColumn()
    is_shown = wanted and console.is_terminal
    bar = Progress("Proving", *columns, console=console, transient=True, disable=not is_shown)
    task = bar.add_task("", total=1, boxes=0)

    def update(share: float, boxes: int) -> None:
        if time.monotonic() - start > _QUIET_SECONDS:
            bar.start()
            bar.update(task, completed=share, boxes=boxes)

    try:
        yield update
    finally:
        if bar.live.is_started:
            bar.stop()
