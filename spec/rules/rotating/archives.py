"""Tells whether a compressed file is valid and complete."""

import bz2
import gzip
import io
import lzma
import zipfile
import zlib
from collections.abc import Callable
from functools import partial
from typing import Any

from tailproof.spec.history import WHOLE_FILE_BYTES

MOST_MEMBERS = 8  # of a zip file that are read


def _read(opener: Callable[[Any], Any], source: object) -> None:
    with opener(source) as stream:
        stream.read(WHOLE_FILE_BYTES + 1)  # a checksum is verified at the end of its data


def _read_zip(packed: io.BytesIO) -> None:
    with zipfile.ZipFile(packed) as archive:
        for member in archive.infolist()[:MOST_MEMBERS]:
            _read(archive.open, member)


# By suffix: how the data begins, and what reads it to its end. Not every Python can unpack Zstandard.
FORMATS: dict[str, tuple[bytes, Callable[[io.BytesIO], None]]] = {
    ".gz": (b"\x1f\x8b", partial(_read, gzip.open)),
    ".bz2": (b"BZh", partial(_read, bz2.open)),
    ".xz": (b"\xfd7zXZ", partial(_read, lzma.open)),
    ".zip": (b"PK\x03\x04", _read_zip),
    ".zst": (b"\x28\xb5\x2f\xfd", lambda packed: None),
}
_UNREADABLE = (OSError, ValueError, RuntimeError, zlib.error, lzma.LZMAError, zipfile.BadZipFile)


def format_by_name(name: str) -> str | None:
    return next((suffix for suffix in FORMATS if name.endswith(suffix)), None)


def format_by_content(data: bytes) -> str | None:
    return next((suffix for suffix, (magic, _) in FORMATS.items() if data.startswith(magic)), None)


def flaw_of(data: bytes, suffix: str) -> str | None:
    magic, read = FORMATS[suffix]
    if not data:
        return "empty"
    if not data.startswith(magic):
        return "cut off" if magic.startswith(data) else f"not in the {suffix} format"
    try:
        read(io.BytesIO(data))
    except EOFError:
        return "cut off"
    except _UNREADABLE:
        return "damaged"
    return None
