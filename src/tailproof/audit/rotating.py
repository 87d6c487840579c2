"""What the files of any other log show: plain text or JSON lines, rotated or not.

Text may be anything, tracebacks included, so only a line that looks like part of a JSON record can be torn.
Even that counts only in a file of JSON lines, which is known at its end: a text log may quote JSON.
"""

import json
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from tailproof.audit.counters import Counters
from tailproof.audit.findings import Audit, Finding, Findings, whole_object_at_end
from tailproof.audit.periods import Gap
from tailproof.audit.reader import Line, Reading
from tailproof.audit.times import last_written, time_of, time_of_object
from tailproof.spec.history import Json
from tailproof.spec.lines import excerpt

_LENIENT = json.JSONDecoder(strict=False)
SHORTEST_PERIOD = 0.93  # of the usual: February, or the day on which daylight saving begins
_MOST_GLUED = 1000  # records that are taken from one line


@dataclass
class _File:
    lines: int = 0
    objects: int = 0
    dated_texts: int = 0
    begins_as_json: bool = False
    torn: Findings = field(default_factory=Findings)
    glued: Findings = field(default_factory=Findings)

    @property
    def is_json(self) -> bool:
        records = self.objects + self.torn.count + self.glued.count
        return (self.begins_as_json or 10 * self.objects >= self.lines) and records > self.dated_texts


class RotatingAudit(Audit):
    profile = "rotating"
    rules = ("rotating.cap",)
    assumes_milliseconds = False

    def __init__(self, paths: tuple[Path, ...], cap: int | None) -> None:
        super().__init__(paths, cap)
        self.counters = Counters(self)
        self.file = _File()
        self.unended: Finding | None = None  # the last line of the file before, and its bytes
        self.unended_data = b""
        self.headless: Finding | None = None  # the very first line, if its start is gone
        self.gap: Gap | None = None  # in the dates, before the file that is being read
        self.latest_time: float | None = None
        self.splits_lines = False  # the writer goes on in the next file in the middle of a line

    def read(self, reading: Reading) -> None:
        self.file = _File()
        self.written = last_written(self.path)
        if self.path in self.subject.after_unread:
            self.counters.interrupt()
        self.gap = None if self.path in self.subject.after_unread else self.subject.gaps.get(self.path)
        text_size = 0
        for line in self.lines_of(reading):
            if not line.nuls:
                text_size += line.size
                self._see_line(line)
        self._judge_file_end()
        self._judge_gap(None)
        self.sizes[self.path] = reading.size
        if self.cap is not None and text_size > self.cap and self.file.lines == 1:
            self.note(None, f"one line of {text_size:,} bytes: a record over the cap may stand alone")
        else:
            self.judge_size(reading.size, None)

    def finish(self) -> None:
        self._give_up_unended()
        if self.headless and not self.splits_lines:
            self.damage.setdefault("torn-line", Findings()).add(self.headless)
        self.counters.finish()
        for path, message in self.subject.holes:
            self.damaged("missing-backup", None, message, path)

    def _see_line(self, line: Line) -> None:
        if self.unended and self.unended.file != self.path and self._completes_unended(line):
            return
        if not self.file.lines:
            self.file.begins_as_json = line.data.startswith(b'{"')
            if line.ended and line.data in (b"[", b"{"):
                self.note(
                    line.number, "JSON that is spread over lines is read as text: its records are not judged"
                )
        self.file.lines += 1
        self.recognised += 1
        if line.value is not None:
            self._see_record(line, line.value)
        elif _looks_like_json(line):
            self._see_broken_json(line)
        else:
            time = time_of(line, self.written)
            self.file.dated_texts += time is not None
            self._see_time(time)
            self.count_event(time)
            if not line.ended:
                self.note(line.number, "this line has no newline, so it may be cut short")

    def _see_record(self, line: Line, value: Json) -> None:
        time = time_of_object(value, self.written)
        if self.gap and self.counters.continues_with(value):
            self.gap = None
        self._see_time(time)
        self.file.objects += 1
        self.count_event(time)
        self.counters.see(line.number, value, time, hash(line.data))

    def _see_time(self, time: float | None) -> None:
        if time is not None:
            self._judge_gap(time)
            self.latest_time = time

    def _judge_gap(self, first_time: float | None) -> None:
        """The names may skip a period although the records do not, as when only a size rotates the log."""
        gap, self.gap = self.gap, None
        if not gap:
            return
        count = gap.missing
        if first_time is not None and self.latest_time is not None:
            period = gap.seconds * 1000
            if first_time - self.latest_time < period * SHORTEST_PERIOD:
                return
            count = count or int(first_time // period - self.latest_time // period) - 1
        if count:
            self.damaged("missing-period", None, gap.describe(count))

    def _see_broken_json(self, line: Line) -> None:
        records, rest = _leading_objects(line.data)
        if rest and (last := whole_object_at_end(line.data)) is not None:
            records.append(last)
        for record in records:
            self._see_record(line, record)
        finding = Finding(self.path, line.number, excerpt(line.data, 72))
        if len(records) > 1 or (records and rest):
            self.file.glued.add(finding)
        elif not records and not line.ended and self.path != self.paths[-1]:
            self._give_up_unended()
            self.unended, self.unended_data = finding, line.data
        elif not records and self.recognised == 1 and not line.data.startswith(b"{"):
            self.headless = finding  # its start may have been in a backup that is pruned
        elif not records:
            self.file.torn.add(finding)

    def _completes_unended(self, line: Line) -> bool:
        """rotatelogs and others cut the stream where a read ends, which may be within a line."""
        records, rest = _leading_objects(self.unended_data + line.data)
        if rest or len(records) != 1:
            self._give_up_unended()
            return False
        self.unended, self.splits_lines = None, True
        self.note(line.number, "this line began in the file before")
        self._see_record(line, records[0])
        return True

    def _give_up_unended(self) -> None:
        if self.unended:
            self.damage.setdefault("torn-line", Findings()).add(self.unended)
        self.unended = None

    def _judge_file_end(self) -> None:
        if self.file.is_json:
            for kind, findings in ("torn-line", self.file.torn), ("glued-line", self.file.glued):
                if findings.count:
                    self.damage.setdefault(kind, Findings()).extend(findings)
            return
        if self.unended and self.unended.file == self.path:
            self.unended = None
        if self.headless and self.headless.file == self.path:
            self.headless = None


def _looks_like_json(line: Line) -> bool:
    data = line.data
    if data.startswith((b'{"', b'{ "', b'{{"')) or (data == b"{" and not line.ended):
        return True
    # The end of a record whose start is gone.
    return (
        data.endswith(b"}")
        and (b'":' in data or data.endswith(b'"}'))
        and data.count(b"}") > data.count(b"{")
    )


def _leading_objects(data: bytes) -> tuple[list[Json], str]:
    """The whole objects that the line begins with, and the rest. Another encoding or a raw tab is no tear."""
    text = data.decode(errors="replace")
    objects: list[Json] = []
    place = 0
    with suppress(ValueError, RecursionError):
        while text.startswith("{", place) and len(objects) < _MOST_GLUED:
            value, place = _LENIENT.raw_decode(text, place)
            objects.append(value)
    return objects, text[place:].strip(", ")
