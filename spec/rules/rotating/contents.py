"""Finds the records in one file, by the numbers at their ends.

A file that has only grown is read on from the end of its last whole line. Any other change makes
it be read afresh. Reading changes nothing outside the `Contents` that reads.

Any text around the records is the logger's own: a prefix, JSON, a banner, a notice. *Junk* is what
cannot be text, such as the NULs of a hole.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

from tailproof.spec.archives import content_of, format_by_content
from tailproof.spec.history import WHOLE_FILE_BYTES, File
from tailproof.spec.rules.rotating.records import PIECE, START, LogRecord

# Control codes, and the two bytes that no UTF-8 has. Logs do use those from bell to carriage return,
# escape for colours, and the separators from 0x1c on.
_JUNK = bytes([*range(0x07), *range(0x0E, 0x1B), 0xFE, 0xFF])


def count_junk(data: bytes) -> int:
    return len(data) - len(data.translate(None, _JUNK))


@dataclass(slots=True)
class Change:
    """How a file differs from what it was at the last reading."""

    found: list[LogRecord]  # those that may be new here, whole or in part
    whole: list[LogRecord]  # of these
    rewritten: bool  # bytes that it had are gone
    longer: bool


@dataclass(eq=False)
class Contents:
    """What one file holds."""

    name: str
    file: File | None = None
    data: bytes = b""  # unpacked
    flaw: str | None = None  # of an archive that could not be unpacked to its end
    ended: list[LogRecord] = field(default_factory=list)  # whole, on lines that have their newline
    unended: list[LogRecord] = field(default_factory=list)  # whole, on a last line that lacks it
    fragments: list[LogRecord] = field(default_factory=list)
    glued: list[LogRecord] = field(default_factory=list)  # behind another record or fragment on their line
    wrapping: int = 0  # the most that a line has had beside its record and newline
    least_wrapping: int | None = None  # beside the record as it stands there, escapes and all
    last_wrapping: int = 0  # the same, of the last record, if it has its line to itself
    complete: bool = True  # False if `data` is only a part, as the file is too large
    before_last_write: int = 0  # its size then, where calls are seen; a write that is resumed is one write
    _scanned: int = 0  # up to the end of a line
    _ended_fragments: int = 0

    @property
    def whole(self) -> list[LogRecord]:
        return self.ended + self.unended

    @property
    def has_records(self) -> bool:
        return bool(self.whole or self.fragments)

    @property
    def size(self) -> int:
        """On disk."""
        return self.file.size if self.file else 0

    @property
    def bulk(self) -> int:
        """The most that a logger may take its size to be."""
        return max(self.size, len(self.data))

    def read(self, file: File, records: Sequence[LogRecord]) -> Change:
        data, self.flaw = content_of(file.data)
        self.complete = file.whole and len(data) <= WHOLE_FILE_BYTES
        rewritten, longer = not data.startswith(self.data), len(data) > len(self.data)
        if rewritten:
            self.ended, self.glued, self._scanned, self._ended_fragments = [], [], 0, 0
        self.file, self.data, self.unended = file, data, []
        del self.fragments[self._ended_fragments :]
        already_ended = len(self.ended)
        found: list[LogRecord] = []
        *lines, rest = data[self._scanned :].split(b"\n")
        for line in lines:
            found += self._read_line(line, self.ended, records)
        self._scanned, self._ended_fragments = len(data) - len(rest), len(self.fragments)
        if rest:
            found += self._read_line(rest, self.unended, records)
        return Change(found, self.ended[already_ended:] + self.unended, rewritten, longer)

    def _read_line(
        self, line: bytes, whole: list[LogRecord], records: Sequence[LogRecord]
    ) -> list[LogRecord]:
        found: list[LogRecord] = []
        for match in PIECE.finditer(line):
            number = int(match[1] or match[3] or match[4])
            if not 0 < number <= len(records):
                continue
            record = records[number - 1]
            if match[0] == record.text or (match[1] and b"\\" in match[2] and not record.text.isascii()):
                whole.append(record)
                if found:
                    self.glued.append(record)
                    self.last_wrapping = 0
                else:
                    self._measure_wrapping(line, match[0], record)
            else:
                self.fragments.append(record)
            found.append(record)
        return found

    def _measure_wrapping(self, line: bytes, as_stored: bytes, record: LogRecord) -> None:
        if len(line) == len(record.text) == len(as_stored):
            self.last_wrapping = self.least_wrapping = 0
            return
        text = len(line) - count_junk(line)
        self.wrapping = max(self.wrapping, text - len(record.text))
        self.last_wrapping = text - len(as_stored)
        if self.least_wrapping is None or self.last_wrapping < self.least_wrapping:
            self.least_wrapping = self.last_wrapping

    @property
    def text(self) -> bytes:
        """Nothing, for an archive within an archive."""
        return b"" if format_by_content(self.data) else self.data

    def _last_record_start(self) -> int:
        """Where in `data` the last record was begun, at the earliest."""
        starts = [match.start() for match in START.finditer(self.data)][-2:]
        if len(starts) < 2:
            return self.data.rfind(b"\n", 0, starts[0] if starts else 0) + 1
        return self.data.find(b"\n", *starts) + 1 or starts[0]

    def before_last_record(self) -> int:
        """The file's size before its last record was begun, at least. Junk is no part of a record."""
        start = self._last_record_start()
        unread = self.size - len(self.file.data) if self.file and start else 0
        return unread + start + count_junk(self.text[start:])


class Logs(dict[int, Contents]):
    """The log files at one time, by inode."""

    def present(self) -> set[LogRecord]:
        return {record for contents in self.values() for record in contents.whole}

    def newest(self) -> Contents | None:
        """The file with the newest record that has its newline."""
        filled = (contents for contents in self.values() if contents.ended)
        return max(filled, key=lambda contents: contents.ended[-1].number, default=None)
