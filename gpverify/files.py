"""Reading and writing versioned JSON files. Floats survive bit for bit, and no code is run."""

import json
import os
import uuid
from pathlib import Path
from typing import TypeVar

import msgspec

from gpverify.errors import FileFormatError
from gpverify.records import Record

VERSION = 1
LARGEST_FILE = 256 * 2**20

Stored = TypeVar("Stored", bound=Record)


class _Header(msgspec.Struct):
    format: str
    version: int


def write_whole(path: str | Path, content: bytes) -> None:
    """Write all of `content`, or leave what was at `path` untouched."""
    target = Path(path).resolve()
    draft = target.with_name(f".gpverify-{uuid.uuid4().hex}")
    try:
        draft.write_bytes(content)
        os.replace(draft, target)
    except OSError as error:
        raise type(error)(error.errno, error.strerror, str(path)) from None
    finally:
        if draft.exists():
            draft.unlink()


def write_record(path: str | Path, record: Record) -> None:
    write_whole(path, msgspec.json.encode(record) + b"\n")


def read_record(path: str | Path, kind: type[Stored]) -> Stored:
    """Read a file of the format that `kind` is tagged with."""
    with open(path, "rb") as file:
        content = file.read(LARGEST_FILE + 1)
    if len(content) > LARGEST_FILE:
        raise FileFormatError(f"{path} is past the limit of {LARGEST_FILE // 2**20} MiB")
    expected = kind.__struct_config__.tag
    try:
        document = json.loads(content, object_pairs_hook=_without_repeats)
        header = msgspec.convert(document, _Header)
        if header.format != expected:
            raise FileFormatError(f"{path} is a {header.format!r} file, not a {expected!r} file")
        if header.version != VERSION:
            raise FileFormatError(
                f"{path} has format version {header.version}, and this gpverify reads {VERSION}"
            )
        return msgspec.convert(document, kind)
    except (json.JSONDecodeError, UnicodeDecodeError, RecursionError) as error:
        raise FileFormatError(f"{path} is truncated, or is not plain JSON: {error}") from None
    except FileFormatError:
        raise
    except ValueError as error:
        raise FileFormatError(f"{path} is not a valid {expected}: {error}") from None


def _without_repeats(pairs: list[tuple[str, object]]) -> dict[str, object]:
    """A repeated key could show a reader one claim and the checker another."""
    if len(fields := dict(pairs)) < len(pairs):
        raise ValueError("a key appears twice in one object")
    return fields
