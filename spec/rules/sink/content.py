"""A session's file as lines. Reading changes nothing, and knows of no writer and no request."""

from collections.abc import Container
from dataclasses import dataclass, field
from typing import Literal

from tailproof.spec.history import File, Json
from tailproof.spec.lines import parse, split

MARKER_BYTES = 512
SUFFIX = ".ndjson"
NO_FILE = File(0, "file", 0, 0, b"")

LineKind = Literal["event", "seam", "legacy", "fragment"]


@dataclass(slots=True)  # never changed, but a frozen one is slower to make
class Line:
    """An event that once lacked only its newline stays a fragment, but has a `value`."""

    kind: LineKind
    raw: bytes
    value: Json
    number: int | None  # the harness numbers its events, as `seq` may repeat

    @property
    def size(self) -> int:
        return len(self.raw)

    def is_event(self, number: int | None) -> bool:
        return number is not None and self.number == number


@dataclass(frozen=True, slots=True)
class Counts:
    """Of lines, as a seam marker keeps them."""

    events: int = 0
    bytes: int = 0

    @classmethod
    def of(cls, lines: list[Line]) -> "Counts":
        return cls(len(lines), sum(line.size for line in lines))

    def __add__(self, other: "Counts") -> "Counts":
        return Counts(self.events + other.events, self.bytes + other.bytes)


@dataclass(frozen=True, slots=True)
class Content:
    """A file that is too large for the history to keep whole has no `lines`."""

    file: File = NO_FILE
    lines: list[Line] = field(default_factory=list)

    def of_kind(self, kind: LineKind) -> list[Line]:
        return [line for line in self.lines if line.kind == kind]

    def whole(self, without: int | None = None) -> list[Json]:
        """All but the fragments, and but the event with that number."""
        return [line.value for line in self.lines if line.kind != "fragment" and not line.is_event(without)]

    @property
    def torn(self) -> bool:
        return self.file.data[-1:] not in (b"", b"\n")

    @property
    def mended_size(self) -> int:
        """With the newline that would end a fragment."""
        return self.file.size + self.torn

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

    @property
    def dropped(self) -> Counts:
        """What the seam marker says."""
        markers = self.of_kind("seam")
        counts = [markers[0].value.get(key) for key in ("droppedEvents", "droppedBytes")] if markers else []
        return Counts(*(count if isinstance(count, int) else 0 for count in counts))

    def tail_budget(self, cap: int) -> int:
        """Negative if the file is not roomy."""
        header = self.header
        header_size = len(header.raw.rstrip(b"\n")) + 1 if header else 0
        return cap // 2 - header_size - MARKER_BYTES

    def is_roomy(self, cap: int) -> bool:
        return self.tail_budget(cap) >= 0

    def is_start_of(self, file: File) -> bool:
        """Whether the file has all these lines as they are, and perhaps more behind them."""
        return self.file.whole and not self.torn and file.data.startswith(self.file.data)


EMPTY = Content()


def read(file: File, earlier: Content = EMPTY, doubtful: Container[int | None] = ()) -> Content:
    """Lines that `earlier` has are not parsed again. Events numbered in `doubtful` are fragments."""
    if not file.whole:
        return Content(file)
    if earlier.is_start_of(file):
        added = split(file.data[earlier.file.size :])
        return Content(file, earlier.lines + [read_line(raw, doubtful) for raw in added])
    known = {line.raw: line for line in earlier.lines}
    return Content(file, [known.get(raw) or read_line(raw, doubtful) for raw in split(file.data)])


def read_line(raw: bytes, doubtful: Container[int | None] = ()) -> Line:
    value = parse(raw) or {}
    number = value["n"] if isinstance(value.get("n"), int) else None
    kind: LineKind = "event"
    if not value or not raw.endswith(b"\n") or number in doubtful:
        kind = "fragment"
    elif value.get("type") == "trace_truncated":
        kind = "seam" if "droppedEvents" in value or "droppedBytes" in value else "legacy"
    return Line(kind, raw, value, number)


def fresh_lines(before: Content, after: Content) -> list[Line]:
    """The lines of `after` that `before` does not account for. A rewrite may reorder an event's keys."""

    def key(line: Line) -> object:
        return (line.number, line.size) if line.kind == "event" else line.raw

    old: dict[object, list[Line]] = {}
    for line in before.lines:
        old.setdefault(key(line), []).append(line)
    return [
        line for line in after.lines if not (old.get(key(line)) and old[key(line)].pop().value == line.value)
    ]


def is_trim(before: Content, after: Content) -> bool:
    """Anything but appending lines and mending fragments."""
    old, new = before.whole(), after.whole()
    if new[: len(old)] != old:
        return True
    # With nothing to cut but fragments, a trim only adds its marker.
    return not before.events and len(after.of_kind("seam")) > len(before.of_kind("seam"))
