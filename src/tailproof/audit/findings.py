"""What the audits of all profiles share: the walk over lines, the cap, and the findings."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import ClassVar, Self, TypeGuard

from tailproof.audit.reader import Line, Reading, Unreadable
from tailproof.audit.subject import Skipped, Subject
from tailproof.spec.history import Json
from tailproof.spec.lines import excerpt, is_count, parse

# Of each kind of finding, so many are listed and the rest only counted.
LISTED = 10

# What can be wrong with any log, whether or not a rule forbids it.
DAMAGE = {
    "nul-run": "Runs of NUL bytes, as copytruncate or a loss of power leaves them.",
    "torn-line": "JSON lines that are not whole.",
    "glued-line": "JSON records that share a line.",
    "bad-archive": "Archives that are empty, cut off or corrupt.",
    "missing-backup": "Holes in the numbers of the backups.",
    "missing-period": "Periods without a file, in a series that has one for most.",
    "seq-gap": "Records that are missing, going by seq.",
    "seq-overlap": "Records that are stored twice, going by seq.",
}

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

    def extend(self, other: "Findings") -> None:
        self.count += other.count
        self.listed = (self.listed + other.listed)[:LISTED]


def is_plausible_count(value: object) -> TypeGuard[int]:
    """No writer counts beyond 64 bits, and Python refuses to print a number of thousands of digits."""
    return is_count(value) and value < 2**64


def whole_object_at_end(data: bytes) -> Json | None:
    """The record that was appended to a fragment, if there is one."""
    start = len(data)
    for _ in range(64):
        start = data.rfind(b'{"', 1, start)
        if start < 0:
            break
        # Behind one of these, an object may be a value inside the fragment.
        if data[start - 1] not in b":,[ " and (value := parse(data[start:])) is not None:
            return value
    return None


class Audit:
    profile: ClassVar[str]
    default_cap: ClassVar[int | None] = None
    assumes_milliseconds: ClassVar[bool] = True
    rules: ClassVar[tuple[str, ...]]  # those that files can show

    def __init__(self, paths: tuple[Path, ...], cap: int | None) -> None:
        self.paths = paths  # oldest first
        self.cap = cap
        self.subject = Subject(self.profile, paths)
        self.path = paths[0]  # being read
        self.sizes: dict[Path, int] = {}
        self.recognised = 0  # lines: events and markers
        self.events = 0
        self.dropped_events = 0  # by the markers' account
        self.dropped_bytes = 0
        self.rotations = 0
        self.missing_records = 0  # by the gaps in seq
        self.legacy_line: int | None = None  # of the first marker that admits a loss without counting it
        self.times: tuple[float, float] | None = None  # epoch milliseconds
        self.checks: Counter[str] = Counter()
        self.broken: dict[str, Findings] = {}
        self.damage: dict[str, Findings] = {}  # by the keys of DAMAGE
        self.unparsable = Findings()
        self.notes = Findings()

    @classmethod
    def of(cls, subject: Subject, cap: int | None) -> Self:
        """The finished audit."""
        audit = cls(subject.paths, cap)
        audit.subject = subject
        audit.run()
        return audit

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
            try:
                self.read(self.subject.opened or Reading(path))
            except Unreadable as error:
                unread = (*self.subject.unread, Skipped(path, str(error), denies_verdict=True))
                self.subject = replace(self.subject, unread=unread, after_unread=frozenset(self.paths))
                self.sizes.setdefault(path, 0)
        self.finish()
        if self.assumes_milliseconds and self.times and self.times[1] < _YEAR_1973_MS:
            self.note(None, "times are read as milliseconds since 1970, but these look like another unit")

    def holds(self, rule: str, condition: bool) -> bool:
        """Count a check. If it fails, the caller words the failure, so passing lines cost no formatting."""
        self.checks[rule] += 1
        return condition

    def fail(self, rule: str, line: int | None, message: str, file: Path | None = None) -> None:
        self.broken.setdefault(rule, Findings()).add(Finding(file or self.path, line, message))

    def damaged(self, kind: str, line: int | None, message: str, file: Path | None = None) -> None:
        self.damage.setdefault(kind, Findings()).add(Finding(file or self.path, line, message))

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

    def lines_of(self, reading: Reading) -> Iterator[Line]:
        """The lines, noting the damage that a file of any profile can have."""
        for line in reading:
            if line.nuls:
                self.damaged("nul-run", line.number, f"{line.nuls:,} NUL bytes")
            yield line
        if reading.bad_archive:
            self.damaged("bad-archive", None, reading.bad_archive)
        elif reading.packed and not reading.size:
            self.note(None, "a sound archive of an empty file: nothing was logged, or its content was lost")

    def read(self, reading: Reading) -> None:
        size = 0
        first_over = None
        for line in self.lines_of(reading):
            size += line.size
            if first_over is None and self.cap is not None and size > self.cap:
                first_over = line.number
            if line.value is not None and self.recognises(line.value):
                self.recognised += 1
                self.see(line.number, line.value)
            else:
                self._pass_over(line)
        self.sizes[self.path] = size
        self.judge_size(size, first_over)

    def judge_size(self, size: int, first_over: int | None) -> None:
        rule = f"{self.profile}.cap"
        if self.cap is None:
            if self.default_cap is not None and size > self.default_cap:
                self.note(None, f"larger than the default cap of {self.default_cap:,}; judge it with --cap")
        elif not self.holds(rule, size <= self.cap):
            what = "over" if first_over is None else "this line crosses"
            self.fail(rule, first_over, f"{what} the cap of {self.cap:,}; the file has {size:,} bytes")

    def _pass_over(self, line: Line) -> None:
        what = "not a JSON object" if line.value is None else f"not a {self.profile} line"
        shown = "NUL bytes" if line.nuls else excerpt(line.data, 72)
        self.unparsable.add(Finding(self.path, line.number, f"{what}: {shown}"))
        if line.value is None and line.data.startswith(b"{"):
            glued = whole_object_at_end(line.data)
            if not self.holds("common.torn-tail", glued is None or not self.recognises(glued)):
                self.fail("common.torn-tail", line.number, "a whole line is glued to a fragment")
