"""`threads` for mirrors.

The profile's own observer works out from the order of the events which must be accepted and where each goes.
Several threads give no such order, so this one keeps a ledger of the lines that have reached each file.
"""

from collections import Counter
from dataclasses import dataclass, field

from tailproof.hazards.peers.rules.observer import FileChange, first_swap
from tailproof.hazards.peers.rules.sink import Event, named_events
from tailproof.hazards.threads.rules import observer
from tailproof.hazards.threads.rules.observer import COMMON_RENAMED, ThreadsObserver
from tailproof.spec.history import Call, Files, Json, Request, Rest
from tailproof.spec.lines import encode, excerpt, parse, split
from tailproof.spec.rules.checks import Check, Checkers, Checks
from tailproof.spec.rules.mirror.terms import (
    CURRENT,
    DROPPED,
    LARGEST_MARKER,
    OLD,
    ROTATED,
    Conditions,
    Drops,
    drops_in,
)
from tailproof.spec.rules.observer import Observer
from tailproof.spec.rules.rotating.records import listed


@dataclass
class Written:
    """What one instance has written to one file. It is kept when the file has lost its name."""

    start: int  # the size at which the instance found it
    data: bytes = b""

    def values(self) -> list[Json]:
        return [value for value in map(parse, split(self.data)) if value]

    def numbers(self) -> list[int]:
        return [value["n"] for value in self.values() if type(value.get("n")) is int]


@dataclass
class Ledger:
    """Of one instance."""

    limits: Conditions
    events: dict[int, Event] = field(default_factory=dict)  # by number
    files: dict[int, Written] = field(default_factory=dict)  # by inode, which rises from file to file
    renames: int = 0

    def in_order(self) -> list[Written]:
        return [file for _, file in sorted(self.files.items())]

    def stored(self) -> list[int]:
        return [number for file in self.in_order() for number in file.numbers() if number in self.events]

    def missing(self) -> list[int]:
        return sorted(self.events.keys() - self.stored())

    def drops(self, numbers: list[int]) -> Drops:
        return Drops(len(numbers), sum(self.events[number].size for number in numbers))


@dataclass(slots=True)
class Grew:
    size: int
    cap: int


@dataclass(slots=True)
class AtRest:
    ledger: Ledger
    files: Files
    stats: Json | None
    excused: set[int]


checkers = Checkers()


@checkers.rule("threads.cap", Grew)
def no_write_passes_the_cap(grew: Grew) -> Checks:
    seen = f"a file of {grew.size} bytes"
    yield Check(grew.size <= grew.cap, f"at most {grew.cap} bytes", seen, unless="mirror.cap")


@checkers.rule("threads.keep", AtRest)
def there_are_two_files(rest: AtRest) -> Checks:
    strays = sorted(name for name in rest.files if name not in (CURRENT, OLD) and not name.startswith("../"))
    yield Check(not strays, f"only {CURRENT} and {OLD}", f"also {listed(strays)}", unless="mirror.two-files")


@checkers.rule("threads.whole-lines", AtRest)
def each_event_is_whole_and_there_once(rest: AtRest) -> Checks:
    ledger, expected = rest.ledger, "each event whole, once, on a line of its own"
    for file in ledger.files.values():
        for line in split(file.data.removeprefix(b"\n") if file.start else file.data):
            value = parse(line) or {}
            event = ledger.events.get(value["n"]) if type(value.get("n")) is int else None
            is_known = value.get("kind") in (ROTATED, DROPPED) or (event and event.value == value)
            if not (is_known and line.endswith(b"\n")):
                yield Check(False, expected, f"the line {excerpt(line)}", unless="common.whole-lines")
    twice = [number for number, times in Counter(ledger.stored()).items() if times > 1]
    yield Check(not twice, expected, f"{named_events(twice)} stored twice", unless="common.whole-lines")


@checkers.rule("threads.order", AtRest)
def each_thread_keeps_its_order(rest: AtRest) -> Checks:
    events, stored = rest.ledger.events, dict.fromkeys(rest.ledger.stored())
    for author in {event.author for event in events.values()}:
        swap = first_swap(number for number in stored if events[number].author == author)
        seen = f"event n={swap[1]} behind event n={swap[0]} of the same thread" if swap else ""
        yield Check(not swap, "each thread's events in its order", seen, unless="mirror.order")


@checkers.rule("threads.no-loss", AtRest)
def every_event_that_fits_has_been_written(rest: AtRest) -> Checks:
    ledger = rest.ledger
    lost = [
        number for number in ledger.missing() if ledger.events[number].owed and number not in rest.excused
    ]
    seen = f"{named_events(lost)} never reached a file"
    yield Check(not lost, "every event that fits to be written", seen, unless="mirror.accepts")


@checkers.rule("threads.newest", AtRest)
def the_two_newest_files_are_kept(rest: AtRest) -> Checks:
    ledger = rest.ledger
    newest = [file for file in ledger.in_order() if file.data][-2:]
    on_disk = b"".join(rest.files[name].data for name in (OLD, CURRENT) if name in rest.files)
    present = set(Written(0, on_disk).numbers())
    gone = [number for file in newest for number in file.numbers() if number not in present]
    seen = f"{named_events(gone)} gone"
    yield Check(not gone, "the events of the last two files to be kept", seen, unless="mirror.order")


@checkers.rule("threads.counts", AtRest)
def the_stats_add_up(rest: AtRest) -> Checks:
    ledger, missing = rest.ledger, rest.ledger.missing()
    if rest.stats is None or not (said := drops_in(rest.stats)):
        return
    # An event that is missing although it had to be accepted is `threads.no-loss`.
    dropped = [number for number in missing if not ledger.events[number].owed and number not in rest.excused]
    least, most = ledger.drops(dropped), ledger.drops(missing)
    holds = least.events <= said.events <= most.events and least.size <= said.size <= most.size
    yield Check(holds, f"stats that count {least}", f"stats that count {said}", unless="mirror.counts")
    rotations = rest.stats.get("rotations")
    expected, seen = f"stats that count {ledger.renames} rotations", f"rotations {rotations}"
    yield Check(rotations == ledger.renames, expected, seen, unless="mirror.counts")


@checkers.rule("threads.counts", AtRest)
def the_markers_add_up(rest: AtRest) -> Checks:
    ledger = rest.ledger
    markers = [value for file in ledger.in_order() for value in file.values() if "kind" in value]
    rotations = [marker.get("rotations") for marker in markers if marker["kind"] == ROTATED]
    due = list(range(1, ledger.renames + 1))
    expected, seen = f"a marker for each of {ledger.renames} rotations", f"markers that count {rotations}"
    yield Check(rotations == due, expected, seen, unless="mirror.rotation")
    counts = [drops.events for drops in map(drops_in, markers) if drops]
    most = len(ledger.missing())
    holds = counts == sorted(counts) and max(counts, default=0) <= most
    seen = f"markers that count {listed(list(map(str, counts)))}"
    yield Check(holds, f"counts of drops that rise to {most} at most", seen, unless="mirror.drop-marker")


class MirrorThreadsObserver(ThreadsObserver[Observer]):
    checkers = (*observer.checkers, *checkers)
    renamed = COMMON_RENAMED
    rule_on_writing = "mirror.flush"
    may_refuse_late_requests = False  # a closed mirror ignores events

    def begin(self) -> None:
        super().begin()
        self._files: Files = {}
        self._since_rest: list[Event] = []  # any of which may still be queued

    def opened(self, request: Request) -> None:
        self._ledger = Ledger(Conditions.of(request.fields["config"]))
        self._ledger.files = {file.inode: Written(file.size) for file in self._files.values()}

    def handed_in(self, request: Request, author: int) -> None:
        limits = self._ledger.limits
        for value in request.fields["events"]:
            size = len(encode(value))
            event = Event(value, size, author, owed=size + LARGEST_MARKER <= limits.cap)
            self._ledger.events[value["n"]] = event
            self._since_rest.append(event)
        # Any of them may be the last to reach the queue, and each may have a marker before it.
        if sum(event.size + LARGEST_MARKER for event in self._since_rest) > limits.bound:
            for event in self._since_rest:
                event.owed = False

    def files_changed(self, record: FileChange) -> None:
        self.observer.see_without_files(record)
        self._files = record.files
        if not isinstance(record, Call) or record.errno:
            return
        self._ledger.renames += record.kind == "rename" and record.name == CURRENT
        if record.stored and record.inode is not None and not (record.name or "").startswith("../"):
            file = self._ledger.files.setdefault(record.inode, Written(0))
            at = len(file.data) if record.offset is None else max(0, record.offset - file.start)
            file.data = (
                file.data[:at].ljust(at, b"\0")
                + record.data[: record.stored]
                + file.data[at + record.stored :]
            )
            if self.has_struck:
                self.tell(Grew(file.start + len(file.data), self._ledger.limits.cap))

    def unwritten(self, numbers: set[int]) -> str:
        ledger = self._ledger
        missing = [number for number in ledger.missing() if number in numbers and ledger.events[number].owed]
        return named_events(missing) if missing else ""

    def on_rest(self, rest: Rest) -> None:
        self._since_rest = []
        if self.has_struck:
            self.tell(AtRest(self._ledger, rest.files, rest.stats, self.excused))
