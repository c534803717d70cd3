"""The flags and the output that all benchmarks share."""

import argparse
import json
from typing import Any

from rich.console import Console
from rich.table import Table


def parser(description: str | None) -> argparse.ArgumentParser:
    flags = argparse.ArgumentParser(description=description)
    flags.add_argument("--quick", action="store_true", help="a smaller run, under 50 s")
    flags.add_argument("--json", action="store_true", help="print one JSON object")
    return flags


def show(results: dict[str, Any], as_json: bool) -> None:
    """Print lists of rows as tables, and everything else as one line each."""
    if as_json:
        print(json.dumps(results))
        return
    console = Console(width=150, markup=False, highlight=False)
    for name, value in results.items():
        if isinstance(value, list) and value and isinstance(value[0], dict):
            columns = list(dict.fromkeys(key for row in value for key in row))
            table = Table(*columns, title=name, box=None)
            for row in value:
                table.add_row(*(_cell(row.get(column)) for column in columns))
            console.print(table)
        else:
            console.print(f"{name}: {_cell(value)}")


def _cell(value: Any) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{key} {_cell(entry)}" for key, entry in value.items())
    if isinstance(value, list):
        return " / ".join(map(_cell, value))
    return "-" if value is None else f"{value:.4g}" if isinstance(value, float) else str(value)
