"""Reads compressed files, for the rules and for the audit. fsspec does the unpacking."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import IO, NamedTuple

from tailproof.spec.history import WHOLE_FILE_BYTES


class Format(NamedTuple):
    magic: bytes  # how its data begins
    codec: str  # fsspec's name for it


FORMATS = {
    ".gz": Format(b"\x1f\x8b", "gzip"),
    ".bz2": Format(b"BZh", "bz2"),
    ".xz": Format(b"\xfd7zXZ", "xz"),
    ".zst": Format(b"\x28\xb5\x2f\xfd", "zstd"),
    ".zip": Format(b"PK\x03\x04", "zip"),
}
MOST_MEMBERS = 100  # of a zip file that are read


class Damaged(Exception):
    """The data is not what its format demands. Data that merely ends early raises EOFError."""


class Unsupported(Exception):
    """A zip file is encrypted, or packed by an unknown method."""


class Unpacked(NamedTuple):
    data: bytes  # as much as could be read, and at most one byte more than WHOLE_FILE_BYTES
    flaw: str | None = None


def format_by_name(name: str) -> str | None:
    return next((suffix for suffix in FORMATS if name.endswith(suffix)), None)


def format_by_content(data: bytes) -> str | None:
    return next((suffix for suffix, format in FORMATS.items() if data.startswith(format.magic)), None)


@contextmanager
def _errors_of_any_codec() -> Iterator[None]:
    """Each codec has exceptions of its own, with no common base."""
    try:
        yield
    except EOFError:
        raise
    except RuntimeError as error:
        raise Unsupported(error) from None
    except Exception as error:
        if isinstance(error, OSError) and error.errno:  # from the system
            raise
        raise Damaged(error) from None


class Member(io.RawIOBase):
    """One packed file as a stream. It yields all that precedes a flaw before it raises."""

    def __init__(self, stream: io.BufferedIOBase, owner: object = None) -> None:
        self._stream, self._owner = stream, owner  # a zip file closes once nothing refers to it

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: memoryview) -> int:  # type: ignore[override]
        with _errors_of_any_codec():
            data = self._stream.read1(len(buffer))
        buffer[: len(data)] = data
        return len(data)


def members(file: IO[bytes], suffix: str) -> list[Member]:
    """The files in an archive. Only a zip file can have more than one, or none."""
    # Imported late, as it is slow to load and most logs have no archive.
    from fsspec.compression import compr
    from fsspec.implementations.zip import ZipFileSystem

    with _errors_of_any_codec():
        if suffix != ".zip":
            return [Member(compr[FORMATS[suffix].codec](file, mode="rb"))]
        archive = ZipFileSystem(file)
        return [Member(archive.open(name), archive) for name in archive.find("")[:MOST_MEMBERS]]


@lru_cache(maxsize=32)
def unpack(data: bytes, suffix: str) -> Unpacked:
    magic, text = FORMATS[suffix].magic, bytearray()
    if not data.startswith(magic):
        wrong_start = "cut off" if magic.startswith(data) else f"not in the {suffix} format"
        return Unpacked(b"", wrong_start if data else "empty")
    try:
        for member in members(io.BytesIO(data), suffix):
            while chunk := member.read(min(io.DEFAULT_BUFFER_SIZE, WHOLE_FILE_BYTES + 1 - len(text))):
                text += chunk
    except EOFError:
        return Unpacked(bytes(text), "cut off")
    except (Damaged, Unsupported, OSError):
        return Unpacked(bytes(text), "damaged")
    return Unpacked(bytes(text))


def content_of(data: bytes) -> Unpacked:
    """What a file holds, whether it is an archive or not."""
    suffix = format_by_content(data)
    return unpack(data, suffix) if suffix else Unpacked(data)
