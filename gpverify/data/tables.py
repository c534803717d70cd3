"""Named columns from a text table or an array file."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import clevercsv
import numpy as np
from scipy.io import loadmat

from gpverify.arrays import Array, finite_array
from gpverify.errors import FileFormatError, InputError

_HEADING = re.compile(r"(?:#\s*)?(.*?)\s*(?:\[(.*)\]|\((.*)\))?", re.DOTALL)
_NUMBER = re.compile(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?")
_GROUPED = re.compile(r"[-+]?[1-9][0-9]{0,2},[0-9]{3}")
_DETECTION_CHARACTERS = 20_000


class Table(NamedTuple):
    """Each entry of `cells` is a column, in numbers or in text, keyed by its name in lower case."""

    path: Path
    cells: dict[str, Any]
    units: dict[str, str]
    lines: Sequence[int]  # of each row, for messages

    def column(self, name: str) -> Any:
        if (cells := self.cells.get(key(name))) is None:
            raise InputError(f"{self.path} has no column {name!r}; it has {list(self.cells)}")
        if len(cells) != len(self.lines):
            raise InputError(
                f"the column {name!r} of {self.path} has another length than the others"
            )
        return cells

    def numbers(self, names: Sequence[str]) -> Array:
        """As (rows, names). A decimal comma is accepted where it can mean nothing else."""
        columns = [self.column(name) for name in names]
        texts = [column for column in columns if isinstance(column, list)]
        with_comma = [cell for column in texts for cell in column if "," in cell]
        if with_comma and any("." in cell for column in texts for cell in column):
            raise FileFormatError(
                f"{self.path} has numbers with points and others with commas, such as "
                f"{with_comma[0]!r}; save it with one decimal mark and no thousands separator"
            )
        if with_comma and all(map(_GROUPED.fullmatch, with_comma)):
            raise FileFormatError(
                f"in {self.path}, the comma in {with_comma[0]!r} may mark decimals or thousands; "
                "save it with decimal points and no thousands separator"
            )
        parsed = [self._parsed(name, column) for name, column in zip(names, columns, strict=True)]
        return np.reshape(parsed, (len(names), len(self.lines))).T

    def _parsed(self, name: str, cells: Any) -> Array:
        if isinstance(cells, list):
            texts = [cell.replace(",", ".").replace("\N{MINUS SIGN}", "-") for cell in cells]
            for line, cell, text in zip(self.lines, cells, texts, strict=True):
                if not _NUMBER.fullmatch(text):
                    fault = f"is {cell!r}, which is no number" if cell else "is empty"
                    raise FileFormatError(
                        f"{self.path}, line {line}: {name} {fault}. Mend the row or delete it"
                    )
            cells = list(map(float, texts))
        return finite_array(cells, f"{self.path}: {name}")


def key(name: str) -> str:
    return name.strip().casefold()


def read_table(path: str | Path, wanted: Sequence[str]) -> Table:
    """The file's table. In text, the header is the first row that has all the wanted names."""
    path = Path(path)
    with path.open("rb"):  # so that a missing file is reported as that
        pass
    try:
        match path.suffix.lower():
            case ".npy" | ".npz":
                loaded = np.load(path, allow_pickle=False)
                if isinstance(loaded, np.ndarray):
                    fields = loaded.dtype.names
                    return _from_arrays(
                        path, {f: loaded[f] for f in fields} if fields else {"": loaded}, wanted
                    )
                with loaded:
                    return _from_arrays(path, dict(loaded), wanted)
            case ".mat":
                return _from_arrays(path, loadmat(path), wanted)
        rows = clevercsv.read_table(str(path), num_chars=_DETECTION_CHARACTERS)
    except InputError:
        raise
    except Exception as error:  # each library has its own errors for a damaged file
        raise FileFormatError(
            f"cannot read {path} as a table: {error or type(error).__name__}"
        ) from None
    return _from_text(path, rows, wanted)


def _from_arrays(path: Path, arrays: Mapping[str, Any], wanted: Sequence[str]) -> Table:
    """A vector is a column. A matrix x gives the columns x.0, x.1, ..., or 0, 1, ... if unnamed."""
    cells = {}
    for name, values in arrays.items():
        array = np.squeeze(values)
        columns = {name or "0": array} if array.ndim == 1 else {}
        if array.ndim == 2:
            tall = array if len(array) >= array.shape[1] else array.T
            columns = {f"{name}.{index}".lstrip("."): column for index, column in enumerate(tall.T)}
        for label, column in columns.items():
            if key(label) in cells and key(label) in map(key, wanted):
                raise FileFormatError(f"{path} has two columns named {label!r}, but for their case")
            cells[key(label)] = column
    return Table(path, cells, {}, range(1, 1 + len(cells.get(key(wanted[0]), ()))))


def _from_text(path: Path, rows: list[list[str]], wanted: Sequence[str]) -> Table:
    numbered = [(line, [cell.strip() for cell in row]) for line, row in enumerate(rows, 1)]
    numbered = [(line, row) for line, row in numbered if any(row)]
    keys, best = set(map(key, wanted)), dict[str, tuple[int, str]]()
    for position, (_, header) in enumerate(numbered[:100]):
        headings = _headings(path, header, keys)
        if keys <= headings.keys():
            body = [(line, row) for line, row in numbered[position + 1 :] if row != header]
            break
        best = max(best, headings, key=lambda found: len(keys & found.keys()))
    else:
        found = list(best) or [cell for _, row in numbered[:1] for cell in row]
        raise FileFormatError(
            f"{path} has no header with the columns {sorted(keys - best.keys())}; it has {found}"
        )
    width = max(index for index, cell in enumerate(header) if cell) + 1
    for line, row in body:
        if any(row[width:]):
            raise FileFormatError(f"{path}, line {line}: there are more cells than columns")
    cells = {
        name: [row[index] if index < len(row) else "" for _, row in body]
        for name, (index, _) in headings.items()
    }
    units = {name: unit for name, (_, unit) in headings.items()}
    return Table(path, cells, units, [line for line, _ in body])


def name_and_unit(heading: str) -> tuple[str, str]:
    parts = _HEADING.fullmatch(heading)
    return (parts[1], parts[2] or parts[3] or "") if parts else (heading, "")


def _headings(path: Path, row: list[str], wanted: set[str]) -> dict[str, tuple[int, str]]:
    """Each name's position and unit. "angle [rad]" is the column "angle"."""
    headings: dict[str, tuple[int, str]] = {}
    for index, cell in enumerate(row):
        name, unit = (cell, "") if key(cell) in wanted else name_and_unit(cell)
        name = key(name)
        if name in headings and name in wanted:
            raise FileFormatError(f"{path} has two columns named {name!r}")
        headings[name] = index, unit
    return headings
