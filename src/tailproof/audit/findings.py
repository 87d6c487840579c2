"""What the audits of all profiles share: the walk over lines, the cap, and the findings."""

from collections import Counter
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import ClassVar

from tailproof.audit.reader import Line, read_lines
from tailproof.spec.history import Json
from tailproof.spec.lines import excerpt, parse

# Of each kind of finding, so many are listed and the rest only counted.
LISTED = 10

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_YEAR_1973_MS = 10**11  # no clock that counts seconds gets this far
_YEAR_10000_MS = 253_402_300_800_000


@dataclass(frozen=True)
class Finding:
    file: Path
    line: int | None
    message: str


class Findings:
    def __init__(self) -> None:
        self.count = 0
        self.listed: list[Finding] = []

    def add(self, finding: Finding) -> None:
        self.count += 1
        if len(self.listed) < LISTED:
            self.listed.append(finding)


class Audit:
    profile: ClassVar[str]
    default_cap: ClassVar[int]
    rules: ClassVar[tuple[str, ...]]  # those that files can show

    def __init__(self, paths: tuple[Path, ...], cap: int | None) -> None:
        self.paths = paths  # oldest first
        self.cap = cap
        self.path = paths[0]  # being read
        self.sizes: dict[Path, int] = {}
        self.recognised = 0  # lines: events and markers
        self.events = 0
        self.dropped_events = 0  # by the markers' account
        self.dropped_bytes = 0
        self.rotations = 0
        self.legacy_line: int | None = None  # of the first marker that admits a loss without counting it
        self.times: tuple[float, float] | None = None  # epoch milliseconds
        self.checks: Counter[str] = Counter()
        self.broken: dict[str, Findings] = {}
        self.unparsable = Findings()
        self.notes = Findings()

    @staticmethod
    def recognises(value: Json) -> bool:
        """Whether this object could be one of the profile's lines."""
        raise NotImplementedError

    def see(self, number: int, value: Json) -> None:
        raise NotImplementedError

    def finish(self) -> None:
        """Judge what shows only once every line is read."""

    def run(self) -> None:
        for path in self.paths:
            self.path = path
            self._read_file()
        self.finish()
        if self.times and self.times[1] < _YEAR_1973_MS:
            self.note(None, "times are read as milliseconds since 1970, but these look like another unit")

    def holds(self, rule: str, condition: bool) -> bool:
        """Count a check. If it fails, the caller words the failure, so passing lines cost no formatting."""
        self.checks[rule] += 1
        return condition

    def fail(self, rule: str, line: int | None, message: str, file: Path | None = None) -> None:
        self.broken.setdefault(rule, Findings()).add(Finding(file or self.path, line, message))

    def note(self, line: int | None, message: str, file: Path | None = None) -> None:
        self.notes.add(Finding(file or self.path, line, message))

    def count_event(self, time: object) -> None:
        self.events += 1
        if isinstance(time, int | float) and 0 <= time < _YEAR_10000_MS:
            first, last = self.times or (time, time)
            self.times = min(first, time), max(last, time)

    @property
    def span(self) -> tuple[datetime, datetime] | None:
        if self.times is None:
            return None
        first, last = (_EPOCH + timedelta(milliseconds=int(time)) for time in self.times)
        return first, last

    def _read_file(self) -> None:
        size = 0
        first_over = None
        for line in read_lines(self.path):
            size += line.size
            if first_over is None and self.cap is not None and size > self.cap:
                first_over = line.number
            if line.value is not None and self.recognises(line.value):
                self.recognised += 1
                self.see(line.number, line.value)
            else:
                self._pass_over(line)
        self.sizes[self.path] = size
        rule = f"{self.profile}.cap"
        if self.cap is None:
            if size > self.default_cap:
                self.note(None, f"larger than the default cap of {self.default_cap:,}; judge it with --cap")
        elif not self.holds(rule, first_over is None):
            self.fail(
                rule, first_over, f"this line crosses the cap of {self.cap:,}; the file has {size:,} bytes"
            )

    def _pass_over(self, line: Line) -> None:
        what = "not a JSON object" if line.value is None else f"not a {self.profile} line"
        self.unparsable.add(Finding(self.path, line.number, f"{what}: {excerpt(line.data, 72)}"))
        is_fragment = line.value is None and line.data.startswith(b"{")
        if is_fragment and not self.holds("common.torn-tail", not self._ends_in_whole_line(line.data)):
            self.fail("common.torn-tail", line.number, "a whole line is glued to a fragment")

    def _ends_in_whole_line(self, data: bytes) -> bool:
        start = len(data)
        for _ in range(16):
            start = data.rfind(b'{"', 1, start)
            if start < 0:
                break
            # Behind one of these, an object may be a value inside the fragment.
            if data[start - 1] not in b":,[ ":
                value = parse(data[start:])
                if value is not None and self.recognises(value):
                    return True
        return False
