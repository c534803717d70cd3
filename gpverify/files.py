"""Reading and writing versioned JSON files. Floats survive bit for bit, and no code is run."""

import hashlib
import json
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeVar

import msgspec

from gpverify.errors import FileFormatError

VERSION = 1
LARGEST_FILE = 256 * 2**20
MOST_VALUES, MOST_PARTS = 16_000_000, 1_000_000

Stored = TypeVar("Stored", bound=msgspec.Struct)


class _Header(msgspec.Struct):
    format: str
    version: int


def write_whole(path: str | Path, content: bytes) -> None:
    """Write all of `content`, or leave what was at `path` untouched.

    A link is followed, and a file keeps its permissions. A device or a pipe is written in place.
    """
    given = Path(path).absolute()
    if given.exists() and (not given.is_file() or str(given.parent) in ("/dev", "/dev/fd")):
        with open(path, "ab") as stream:
            stream.write(content)
        return
    target = Path(os.path.realpath(path))
    draft = target.with_name(f".gpverify-{uuid.uuid4().hex}")
    try:
        with open(draft, "xb") as file:
            with suppress(FileNotFoundError):
                shutil.copymode(target, draft)
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        os.replace(draft, target)
    except OSError as error:
        raise type(error)(error.errno, error.strerror, str(path)) from None
    finally:
        if draft.exists():
            draft.unlink()


def write_record(path: str | Path, record: msgspec.Struct) -> None:
    _require_size(path, content := _encoded(record))
    write_whole(path, content)


def digest(record: object) -> str:
    """The SHA-256 of the file that holds the record."""
    return hashlib.sha256(_encoded(record)).hexdigest()


def _encoded(record: object) -> bytes:
    return msgspec.json.encode(record) + b"\n"


def record_at(path: str | Path) -> str | None:
    """The format of the model or the certificate that is there, if one is."""
    try:
        kind = format_of(path) if Path(path).is_file() else ""
    except FileFormatError:
        return None
    return kind if kind.startswith("gpverify") else None


def format_of(path: str | Path) -> str:
    with _reading(path, "gpverify file") as document:
        return msgspec.convert(document, _Header).format


def read_record(path: str | Path, kind: type[Stored]) -> Stored:
    """Read a file of the format that `kind` is tagged with."""
    expected = str(kind.__struct_config__.tag)
    with _reading(path, expected) as document:
        header = msgspec.convert(document, _Header)
        if header.format != expected:
            raise ValueError(f"it is a {header.format!r} file")
        if header.version != VERSION:
            raise ValueError(f"it has format version {header.version}, and this reads {VERSION}")
        return msgspec.convert(document, kind)


@contextmanager
def _reading(path: str | Path, expected: str) -> Iterator[object]:
    with open(path, "rb") as file:
        content = file.read(LARGEST_FILE + 1)
    _require_size(path, content)
    try:
        yield json.loads(content, object_pairs_hook=_without_repeats)
    except (json.JSONDecodeError, UnicodeDecodeError, RecursionError) as error:
        raise FileFormatError(f"{path} is truncated, or is not plain JSON: {error}") from None
    except MemoryError:
        raise FileFormatError(f"{path} does not fit in memory") from None
    except ValueError as error:
        raise FileFormatError(f"{path} is not a valid {expected}: {error}") from None


def _require_size(path: str | Path, content: bytes) -> None:
    """Parsed, a short value or an empty list takes over twenty times the room of its text."""
    if len(content) > LARGEST_FILE:
        raise FileFormatError(f"{path} is past the limit of {LARGEST_FILE // 2**20} MiB")
    if content.count(b",") > MOST_VALUES or sum(map(content.count, b"[{:")) > MOST_PARTS:
        raise FileFormatError(
            f"{path} is past the limit of {MOST_VALUES:,} values, or of {MOST_PARTS:,} lists, "
            "objects and fields"
        )


def _without_repeats(pairs: list[tuple[str, object]]) -> dict[str, object]:
    """A repeated key could show a reader one claim and the checker another."""
    if len(fields := dict(pairs)) < len(pairs):
        raise ValueError("a key appears twice in one object")
    return fields
