"""A session's file as the sink's rules read it, and what is known of a session."""

from dataclasses import dataclass, field
from typing import Literal

from tailproof.spec.history import Call, File, Json
from tailproof.spec.lines import parse, split

MARKER_BYTES = 512
SUFFIX = ".ndjson"
NO_FILE = File(0, "file", 0, 0, b"")


@dataclass(frozen=True, slots=True)
class Line:
    """An event that once lacked only its newline stays a fragment, but has a `value`."""

    kind: Literal["event", "seam", "legacy", "fragment"]
    raw: bytes
    value: Json

    @property
    def size(self) -> int:
        return len(self.raw)

    @property
    def number(self) -> object:
        """The harness numbers its events, as `seq` may repeat."""
        number = self.value.get("n")
        return number if isinstance(number, int) else None


@dataclass(frozen=True, slots=True)
class Content:
    file: File = NO_FILE
    lines: list[Line] = field(default_factory=list)

    def of_kind(self, kind: str) -> list[Line]:
        return [line for line in self.lines if line.kind == kind]

    def whole(self, without: object = "none") -> list[Json]:
        """All but the fragments, and but the event with that number."""
        return [line.value for line in self.lines if line.kind != "fragment" and line.number != without]

    @property
    def torn(self) -> bool:
        return bool(self.file.data) and not self.file.data.endswith(b"\n")

    @property
    def header(self) -> Line | None:
        """What a sink may take for the header: only fragments come before it."""
        first = next((line for line in self.lines if line.value), None)
        return first if first and first.value.get("type") == "session_started" else None

    @property
    def has_certain_header(self) -> bool:
        return bool(self.lines) and self.lines[0] is self.header and self.lines[0].kind == "event"

    @property
    def events(self) -> list[Line]:
        """The header aside."""
        header = self.header
        return [line for line in self.lines if line.kind == "event" and line is not header]

    def tail_budget(self, cap: int) -> int:
        """Negative if the file is not roomy."""
        header = self.header
        header_size = len(header.raw.rstrip(b"\n")) + 1 if header else 0
        return cap // 2 - header_size - MARKER_BYTES


@dataclass(slots=True)
class Tally:
    events: int = 0
    bytes: int = 0

    def add(self, size: int, events: int = 1) -> None:
        self.events += events
        self.bytes += size


@dataclass
class Session:
    """Lasts as long as the session's file. `begin_instance` resets what lasts for one instance."""

    id: str
    content: Content = field(default_factory=Content)
    handed: dict[object, tuple[Json, int]] = field(default_factory=dict)  # event and size, by number
    stored: set[object] = field(default_factory=set)  # ever
    doubtful: set[object] = field(default_factory=set)  # may count as stored or as lost
    cut: Tally = field(default_factory=Tally)  # what the seam marker must count
    slack: Tally = field(default_factory=Tally)  # what it may count as well
    handed_bytes: int = 0
    trim_bytes: int = 0
    litter: dict[str, bool] = field(default_factory=dict)  # temp files left; True if by a kill
    _lines: dict[bytes, Line] = field(default_factory=dict)

    faulted: bool = False  # so it may stop or go on
    stopped: bool = False  # by a failed trim, so it must write no more
    mute: bool = False  # it was charged with losing an event; the next ones have the same cause
    refused: bool = False  # an event, for its size
    just_refused: bool = False
    found_full: bool = False  # and not yet seen to go on recording

    def begin_instance(self, cap: int) -> None:
        self.faulted = self.stopped = self.mute = self.refused = self.just_refused = False
        self.found_full = self.content.file.size >= cap

    def read(self, file: File) -> Content:
        if not file.whole:
            return Content(file)
        old = self.content
        if old.file.whole and not old.torn and file.data.startswith(old.file.data):
            return Content(file, old.lines + [self._line(raw) for raw in split(file.data[old.file.size :])])
        self._lines = {line.raw: line for line in old.lines}
        return Content(file, [self._lines.get(raw) or self._line(raw) for raw in split(file.data)])

    def _line(self, raw: bytes) -> Line:
        value = parse(raw) or {}
        line = Line("event", raw, value)
        if not value or not raw.endswith(b"\n") or (line.number is not None and line.number in self.doubtful):
            return Line("fragment", raw, value)
        if value.get("type") == "trace_truncated":
            return Line(
                "seam" if "droppedEvents" in value or "droppedBytes" in value else "legacy", raw, value
            )
        return line


@dataclass
class Turn:
    """One request, from its sending to its reply or the death of the process."""

    event: Json | None = None
    size: int = 0  # of the event's line
    calls: list[Call] = field(default_factory=list)
    faulted: bool = False
    tore: bool = False  # a write was short, or may have been
    killed: bool = False

    @property
    def number(self) -> object:
        return self.event["n"] if self.event else "none"
