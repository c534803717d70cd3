"""Reading and writing versioned JSON files. Floats survive bit for bit, and no code is run."""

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
        text = content.decode("utf-8-sig")
        header = msgspec.json.decode(text, type=_Header)
        if header.format != expected:
            raise FileFormatError(f"{path} is a {header.format!r} file, not a {expected!r} file")
        if header.version != VERSION:
            raise FileFormatError(
                f"{path} has format version {header.version}, and this gpverify reads {VERSION}"
            )
        return msgspec.json.decode(text, type=kind)
    except msgspec.ValidationError as error:
        raise FileFormatError(f"{path} is not a valid {expected}: {error}") from None
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise FileFormatError(f"{path} is not complete, plain JSON in UTF-8: {error}") from None
