"""Finds records in a rotating logger's files, by the numbers at their ends. It judges nothing."""

import json
import re
import zlib
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from fnmatch import fnmatchcase

from tailproof.spec.history import WHOLE_FILE_BYTES, File, Files

# Only letters, digits and parentheses, which no log format escapes.
START = re.compile(rb"R(\d{1,9})\(")
_PIECE = re.compile(rb"R(\d{1,9})\(([^()\n]*)\)\1R|R(\d{1,9})\(|\)(\d{1,9})R")
_GZIP = b"\x1f\x8b"


def record_text(number: int, size: int, multibyte: bool = False) -> str:
    """A record that has `size` bytes with its newline, or as few as it can."""
    start, end = f"R{number}(", f"){number}R"
    room = max(0, size - len(start) - len(end) - 1)
    return start + ("€" * (room // 3) + "x" * (room % 3) if multibyte else "x" * room) + end


def is_log(name: str, globs: Iterable[str]) -> bool:
    hidden = name.rpartition("/")[2].startswith(".")
    return not name.startswith("../") and any(
        fnmatchcase(name, glob.removeprefix("./")) and (not hidden or glob.rpartition("/")[2].startswith("."))
        for glob in globs
    )


@dataclass(slots=True, eq=False)
class Record:
    number: int
    text: bytes
    seen: bool = False  # whole, in a log file, if only without its newline
    home: int | None = None  # the inode in which its start first showed
    generation: int | None = None  # which filling of a file took it
    provisional: bool = False  # a short write stored it, or it lacks its newline, so it may be taken back

    @property
    def escaped_size(self) -> int:
        return len(json.dumps(self.text.decode())) - 1


@dataclass(eq=False)
class Contents:
    """What one file holds."""

    name: str
    file: File | None = None
    data: bytes = b""
    ended: list[Record] = field(default_factory=list)  # whole, on lines that have their newline
    unended: list[Record] = field(default_factory=list)
    fragments: list[Record] = field(default_factory=list)
    glued: list[Record] = field(default_factory=list)  # behind something else on their line
    wrapping: int = 0  # the most that a line has had beside its record and newline
    _scanned: int = 0  # up to the end of a line
    _ended_fragments: int = 0

    @property
    def whole(self) -> list[Record]:
        return self.ended + self.unended

    def read(self, file: File, records: Sequence[Record]) -> tuple[list[Record], bool]:
        """Returns the records that may be new here, in whole or part, and whether any bytes were lost."""
        data = file.data
        if data.startswith(_GZIP):
            with suppress(zlib.error):
                data = zlib.decompressobj(31).decompress(data, WHOLE_FILE_BYTES)
        shrunk = not data.startswith(self.data)
        if shrunk:
            self.ended, self.glued, self._scanned, self._ended_fragments = [], [], 0, 0
        self.file, self.data, self.unended = file, data, []
        del self.fragments[self._ended_fragments :]
        found: list[Record] = []
        *lines, rest = data[self._scanned :].split(b"\n")
        for line in lines:
            found += self._read_line(line, self.ended, records)
        self._scanned, self._ended_fragments = len(data) - len(rest), len(self.fragments)
        return found + self._read_line(rest, self.unended, records), shrunk

    def _read_line(self, line: bytes, whole: list[Record], records: Sequence[Record]) -> list[Record]:
        found: list[Record] = []
        for match in _PIECE.finditer(line):
            number = int(match[1] or match[3] or match[4])
            if not 0 < number <= len(records):
                continue
            record = records[number - 1]
            escaped = match[1] and b"\\" in match[2] and not record.text.isascii()
            if match[0] == record.text or escaped:
                whole.append(record)
                record.seen = True
                if found:
                    self.glued.append(record)
                else:
                    self.wrapping = max(self.wrapping, len(line) - len(record.text))
            else:
                self.fragments.append(record)
            found.append(record)
        return found

    def before_last_record(self) -> int:
        """The file's size before its last record was begun, at least."""
        starts = [match.start() for match in START.finditer(self.data)][-2:]
        if len(starts) < 2:
            return self.data.rfind(b"\n", 0, starts[0] if starts else 0) + 1
        return self.data.find(b"\n", *starts) + 1 or starts[0]


class Directory:
    """The log files, by inode, and the history of their records."""

    def __init__(self, globs: list[str], records: list[Record]) -> None:
        self.logs: dict[int, Contents] = {}
        self.generations = 0
        self.most_files = 0
        self.wrapping: int | None = None  # unknown until a record has been seen
        self.stored_since_deletion = False
        self._globs, self._records = globs, records
        self._files: Files = {}
        self._is_log: dict[str, bool] = {}

    def look(self, files: Files, *, short: bool = False) -> list[tuple[Contents, Record]]:
        """Returns each file that has grown by a record of its own, rather than a copy, with that record."""
        if files is self._files:
            return []
        self._files, before, self.logs = files, self.logs, {}
        grown = []
        for name, file in files.items():
            if name not in self._is_log:
                self._is_log[name] = is_log(name, self._globs)
            if file.kind == "file" and self._is_log[name]:
                known = before.pop(file.inode) if file.inode in before else self.logs.get(file.inode)
                contents = self.logs[file.inode] = known or Contents(name)
                contents.name = name
                if file != contents.file and (newest := self._read(contents, file, short)):
                    grown.append((contents, newest))
        if any(contents.data for contents in before.values()):
            self.stored_since_deletion = False
        self.most_files = max(self.most_files, len(self.logs))
        return grown

    def _read(self, contents: Contents, file: File, short: bool) -> Record | None:
        size, already_ended = len(contents.data), len(contents.ended)
        found, shrunk = contents.read(file, self._records)
        self.stored_since_deletion &= not shrunk
        for record in found:
            record.home = record.home or file.inode
        for record in contents.ended[0 if shrunk else already_ended :] + contents.unended:
            if record.home == file.inode:
                record.provisional = short or record in contents.unended
                if record.generation is None:
                    self._assign_generation(contents, record)
        if contents.ended:
            self.wrapping = max(self.wrapping or 0, contents.wrapping)
        if not (shrunk or len(contents.data) > size) or not self._records:
            return None
        newest = (found or contents.ended or self._records)[-1]
        return newest if newest.home == file.inode or not found else None

    def _assign_generation(self, contents: Contents, record: Record) -> None:
        first = (contents.ended or contents.unended)[0].generation
        self.generations += first is None
        record.generation, self.stored_since_deletion = first or self.generations, True

    def present(self) -> set[Record]:
        return {record for contents in self.logs.values() for record in contents.whole}
