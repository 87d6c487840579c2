"""Streams the lines of a file, an archive or standard input, in bounded memory."""

import io
import os
import re
import sys
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import chain
from pathlib import Path
from typing import IO, Any, NamedTuple, cast

from tailproof.spec import archives
from tailproof.spec.errors import NoVerdict
from tailproof.spec.history import Json
from tailproof.spec.lines import parse

STDIN = Path("(standard input)")  # known by identity, as a file may have any name
ARCHIVE_SUFFIXES = tuple(archives.FORMATS)

# A small archive can unpack to terabytes. One that passes both of these limits is not read further.
MOST_UNPACKED_BYTES = 1024**3
MOST_EXPANSION = 2000

# These bound memory. No profile's defaults let a longer line through, and each value costs about 100 bytes.
LONGEST_LINE = 16 * 1024 * 1024
MOST_VALUES = 200_000  # in a line of JSON
_HEAD_LINES = 200
_HEAD_BYTES = 1024 * 1024

# Fewer may be part of a message, or of UTF-16 or UTF-32 text.
_NUL_RUN_OR_TEXT = re.compile(rb"\0{4,}+|(?:[^\0]++|\0{1,3}+(?!\0))++")


class Line(NamedTuple):
    """A line as its writer wrote it: a BOM, CRs and surrounding spaces count for nothing."""

    number: int
    size: int  # with one byte for its newline, if it has one
    data: bytes  # without the newline
    value: Json | None  # None if it is not a JSON object
    nuls: int = 0  # a run of NULs is a Line of its own, without data

    @property
    def ended(self) -> bool:
        return self.size > len(self.data)


class Reading:
    """One pass over the lines that are not blank. The attributes are final once they are used up."""

    def __init__(self, path: Path, last_bytes: int = 0) -> None:
        """With `last_bytes`, a plain file is read only that far back."""
        self.path, self._last_bytes = path, last_bytes
        self.size = 0  # every byte so far, after unpacking
        self.packed = False
        self.bad_archive: str | None = None
        self._most_bytes: int | None = None
        self._head: list[Line] = []
        self._lines = self._read()

    def head(self) -> list[Line]:
        """The first lines. They are not used up, as standard input cannot be read twice."""
        if not self._head:
            size = 0
            for line in self._lines:
                self._head.append(line)
                size += len(line.data)
                if len(self._head) == _HEAD_LINES or size > _HEAD_BYTES:
                    break
        return self._head

    def __iter__(self) -> Iterator[Line]:
        return chain(self._head, self._lines)

    def _read(self) -> Iterator[Line]:
        try:
            with ExitStack() as stack:
                file = io.TextIOWrapper(self._open(stack), "utf-8-sig", "surrogateescape", newline="")
                stack.callback(file.detach)
                yield from self._split(file)
        except EOFError:
            self.bad_archive = f"the archive is cut off after {self.size:,} bytes of content"
        except archives.Damaged as error:
            self.bad_archive = f"the archive is corrupt after {self.size:,} bytes of content: {error}"
        except archives.Unsupported:
            raise Unreadable(
                "a zip archive that is encrypted, or packed by an unknown method; unpack it first"
            ) from None
        except OSError as error:
            raise OSError(error.errno, error.strerror, str(self.path)) from None

    def _open(self, stack: ExitStack) -> IO[bytes] | Any:
        """Goes by the first bytes, as svlogd's archives and standard input have no telling name."""
        if self.path is STDIN:
            file: io.BufferedReader[Any] = io.BufferedReader(cast(io.RawIOBase, sys.stdin.buffer))
            stack.callback(file.detach)
        else:
            file = stack.enter_context(self.path.open("rb"))
        start = file.peek(6)
        suffix = archives.format_by_content(start)
        if suffix and (suffix != ".zip" or self.path.suffix.lower() == ".zip"):  # not a .jar or a .docx
            self.packed = True
            if self.path is not STDIN:
                self._most_bytes = max(MOST_UNPACKED_BYTES, MOST_EXPANSION * os.fstat(file.fileno()).st_size)
            members = archives.members(file, suffix)
            if len(members) != 1:
                raise Unreadable("a zip archive of several files, or none; unpack it first")
            return io.BufferedReader(members[0])
        if self.path.suffix.lower() in ARCHIVE_SUFFIXES:
            self.bad_archive = "named as an archive, but not one" if start else "the archive has 0 bytes"
        if self._last_bytes:
            file.seek(max(os.fstat(file.fileno()).st_size - self._last_bytes, 0))
        return file

    def _split(self, file: IO[str]) -> Iterator[Line]:
        number = 0
        while text := file.readline(LONGEST_LINE):
            number += 1
            data = self._count(text)
            if len(text) < LONGEST_LINE and b"\0" not in data:
                if stripped := data.strip():
                    yield _line(number, stripped, len(stripped) + text.endswith(("\n", "\r")))
            else:
                yield from _around_nuls(number, chain([data], self._rest_of_line(file, text)))

    def _rest_of_line(self, file: IO[str], text: str) -> Iterator[bytes]:
        while len(text) == LONGEST_LINE and not text.endswith(("\n", "\r")):
            text = file.readline(LONGEST_LINE)
            yield self._count(text)

    def _count(self, text: str) -> bytes:
        data = text.encode(errors="surrogateescape")
        self.size += len(data)
        if self._most_bytes and self.size > self._most_bytes:
            raise NoVerdict(f"{self.path} unpacks to more than {self._most_bytes:,} bytes; unpack it first")
        return data


class Unreadable(Exception):
    """The file may be sound, but is of a kind that is not read."""


def _line(number: int, data: bytes, size: int) -> Line:
    is_json = data.startswith(b"{")
    if is_json and size > MOST_VALUES and sum(map(data.count, b",[{")) > MOST_VALUES:
        raise Unreadable(f"line {number:,} has over {MOST_VALUES:,} commas and brackets, which is the limit")
    return Line(number, size, data, parse(data) if is_json else None)


def _around_nuls(number: int, chunks: Iterator[bytes]) -> Iterator[Line]:
    """One line's runs of NULs and the text between them. Either may go on through many chunks."""
    start, size, nuls = b"", 0, 0
    for chunk in chunks:
        rest = chunk.lstrip(b"\0") if nuls else chunk
        nuls += len(chunk) - len(rest)
        for piece in (found[0] for found in _NUL_RUN_OR_TEXT.finditer(rest)):
            if piece.startswith(b"\0\0\0\0"):
                if start:
                    yield _line(number, start, size)
                start, size, nuls = b"", 0, nuls + len(piece)
                continue
            if nuls:
                yield Line(number, nuls, b"", None, nuls)
                nuls = 0
            start = start or piece.strip()
            size += len(piece.strip()) + piece.endswith((b"\n", b"\r"))
            if size > len(start) + 1 or size >= LONGEST_LINE:
                raise Unreadable(f"line {number:,} is longer than {LONGEST_LINE:,} bytes, which is the limit")
    if nuls:
        yield Line(number, nuls, b"", None, nuls)
    elif start:
        yield _line(number, start, size)
