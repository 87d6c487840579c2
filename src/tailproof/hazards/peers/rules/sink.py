"""`peers` for sinks.

The profile's own observer ties each change of a file to the one `emit` that is running. Here several
run at once, so this one keeps a ledger instead: for each session, the events in the order in which they
reached its file. Sizes are judged after every call, and the rest when all writers are at rest.
"""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import ClassVar

from tailproof.hazards.peers.rules.observer import COMMON_RENAMED, FileChange, PeersObserver, first_swap
from tailproof.spec.history import WHOLE_FILE_BYTES, Json, Placed, Request, Rest
from tailproof.spec.lines import encode, excerpt
from tailproof.spec.rules.checks import Check, Checker, Checkers, Checks
from tailproof.spec.rules.observer import Observer
from tailproof.spec.rules.rotating.records import listed
from tailproof.spec.rules.sink import DEFAULT_CAP
from tailproof.spec.rules.sink.content import EMPTY, NO_FILE, SUFFIX, Content, Counts, read

_NUMBER = re.compile(rb'"n":(\d+)[,}]')


@dataclass(slots=True)
class Event:
    value: Json
    size: int
    author: int | None  # the instance that emitted it, or None if it was in the file from the start
    owed: bool  # `sink.tail` leaves the sink no choice but to store it


@dataclass
class Ledger:
    name: str
    content: Content = EMPTY
    events: dict[int, Event] = field(default_factory=dict)  # by number
    arrived: dict[int, None] = field(default_factory=dict)  # the numbers that have been in the file, in order
    glued: set[int] = field(default_factory=set)  # appended to a torn line, so either stored or lost
    placed: Content = EMPTY

    def present(self) -> list[int]:
        return [line.number for line in self.content.of_kind("event") if line.number in self.events]

    def gone(self) -> list[int]:
        present = set(self.present())
        return [number for number in self.arrived if number not in present]

    def lost(self) -> list[int]:
        """The events that are owed, and have never been in the file."""
        return [
            n for n, event in self.events.items() if event.owed and not (n in self.arrived or n in self.glued)
        ]

    def counts(self, numbers: list[int]) -> Counts:
        return Counts(len(numbers), sum(self.events[number].size for number in numbers))


@dataclass(slots=True)
class Grew:
    ledger: Ledger
    cap: int


@dataclass(slots=True)
class FileAtRest:
    ledger: Ledger
    killed: set[int]  # authors
    actor_noun: str

    @property
    def may_be_torn(self) -> bool:
        return bool(self.killed or self.ledger.placed.of_kind("fragment"))


@dataclass(slots=True)
class DirectoryAtRest:
    """All writers are at rest, and none has been killed."""

    strays: list[str]  # the names of files that belong to no session


def named_events(numbers: list[int]) -> str:
    return ("event " if len(numbers) == 1 else "events ") + listed([f"n={number}" for number in numbers])


checkers = Checkers()


@checkers.rule("peers.cap", Grew)
def no_call_passes_the_cap(grew: Grew) -> Checks:
    size = grew.ledger.content.file.size
    seen = f"{size} bytes in {grew.ledger.name}"
    yield Check(size <= grew.cap, f"at most {grew.cap} bytes", seen, unless="sink.cap")


@checkers.rule("peers.keep", DirectoryAtRest)
def one_file_for_each_session(rest: DirectoryAtRest) -> Checks:
    seen = f"also {listed(rest.strays)}"
    yield Check(not rest.strays, "one file for each session, and nothing else", seen, unless="sink.one-file")


@checkers.rule("peers.whole-lines", FileAtRest)
def each_event_is_whole_and_there_once(rest: FileAtRest) -> Checks:
    ledger, expected = rest.ledger, "each event whole, once, on a line of its own"
    for line in ledger.content.lines:
        event = ledger.events.get(line.number or 0)
        if line.kind == "fragment":
            fine = rest.may_be_torn and b"\0" not in line.raw
        else:
            fine = line.kind != "event" or (event is not None and event.value == line.value)
        if not fine:
            seen = f"in {ledger.name}, the line {excerpt(line.raw)}"
            yield Check(False, expected, seen, unless="common.whole-lines")
    twice = [number for number, times in Counter(ledger.present()).items() if times > 1]
    yield Check(not twice, expected, f"{named_events(twice)} stored twice", unless="common.whole-lines")


@checkers.rule("peers.order", FileAtRest)
def each_writer_keeps_its_order(rest: FileAtRest) -> Checks:
    events, present = rest.ledger.events, dict.fromkeys(rest.ledger.present())
    for author in {events[number].author for number in present} - {None}:
        swap = first_swap(number for number in present if events[number].author == author)
        seen = f"event n={swap[1]} behind event n={swap[0]} of the same {rest.actor_noun}" if swap else ""
        yield Check(not swap, f"each {rest.actor_noun}'s events in its order", seen, unless="sink.order")


@checkers.rule("peers.no-loss", FileAtRest)
def every_event_has_been_stored(rest: FileAtRest) -> Checks:
    ledger = rest.ledger
    lost = [number for number in ledger.lost() if ledger.events[number].author not in rest.killed]
    seen = f"{named_events(lost)} never reached {ledger.name}"
    yield Check(not lost, "every event that fits to be stored", seen, unless="sink.tail")


@checkers.rule("peers.newest", FileAtRest)
def events_leave_only_from_the_head(rest: FileAtRest) -> Checks:
    ledger, header = rest.ledger, rest.ledger.content.header
    if gone := set(ledger.gone()) - ledger.glued:
        order = [number for number in ledger.arrived if not (header and header.is_event(number))]
        oldest = next((n for n in order if n not in gone and n not in ledger.glued), None)
        gaps = [number for number in order[order.index(oldest) :] if number in gone] if oldest else []
        seen = f"{named_events(gaps)} gone from {ledger.name}, and the older event n={oldest} kept"
        yield Check(not gaps, "the oldest events to go first", seen, unless="sink.tail")


@checkers.rule("peers.counts", FileAtRest)
def the_marker_adds_up(rest: FileAtRest) -> Checks:
    ledger = rest.ledger
    gone, markers = ledger.gone(), len(ledger.content.of_kind("seam"))
    if not gone and not markers:
        return
    if markers > 1:
        yield Check(False, "one seam marker", f"{markers} in {ledger.name}", unless="sink.one-marker")
        return
    # As in `sink.counts`, it may also count what was refused or torn.
    doubtful = [n for n in ledger.events if n not in ledger.arrived or n in ledger.glued]
    least = ledger.placed.dropped + ledger.counts([number for number in gone if number not in ledger.glued])
    torn = Counts.of(ledger.placed.of_kind("fragment")) + Counts(len(rest.killed), 0)
    most = least + ledger.counts(doubtful) + torn + Counts(0, torn.events)  # a newline may end each
    said = ledger.content.dropped
    yield Check(
        least.events <= said.events <= most.events and least.bytes <= said.bytes <= most.bytes,
        f"a marker that counts the {least.events} events and {least.bytes} bytes that are gone",
        f"droppedEvents {said.events} and droppedBytes {said.bytes}" if markers else "no marker",
        unless="sink.counts" if markers else "sink.one-marker",
    )


class SinkPeersObserver(PeersObserver[Observer]):
    checkers: ClassVar[Sequence[Checker]] = checkers
    renamed = COMMON_RENAMED

    def begin(self) -> None:
        super().begin()
        self.ledgers: dict[str, Ledger] = {}  # by file name

    @property
    def cap(self) -> int:
        return int(self.observer.config.get("maxBytes", DEFAULT_CAP))

    def handed_in(self, request: Request, author: int) -> None:
        for value in request.fields["events"]:
            name, size = value["sessionId"] + SUFFIX, len(encode(value))
            ledger = self.ledgers.setdefault(name, Ledger(name))
            owed = size <= self.cap // 2 and ledger.content.is_roomy(self.cap)
            ledger.events[value["n"]] = Event(value, size, author, owed)

    def files_changed(self, record: FileChange) -> None:
        self.observer.see_without_files(record)
        if isinstance(record, Placed):
            self._begin_ledger(record)
        for ledger in self.ledgers.values():
            before, file = ledger.content.file, record.files.get(ledger.name, NO_FILE)
            if file is before:
                continue
            ledger.content = read(file, ledger.content)
            ledger.arrived |= dict.fromkeys(ledger.present())
            for fragment in ledger.content.of_kind("fragment") if self.killed or ledger.placed.lines else ():
                ledger.glued.update(map(int, _NUMBER.findall(fragment.raw)))
            if self.has_struck and file.size > before.size and not isinstance(record, Placed):
                self.tell(Grew(ledger, self.cap))
            if not file.whole:
                self.observer.gave_up = (
                    f"{ledger.name} holds more than the {WHOLE_FILE_BYTES:,} bytes that can be judged"
                )

    def _begin_ledger(self, placed: Placed) -> None:
        content = read(placed.files[placed.name])
        ledger = self.ledgers[placed.name] = Ledger(placed.name, placed=content)
        for line in content.lines:
            if line.number is not None:
                ledger.events[line.number] = Event(line.value, len(encode(line.value)), None, owed=False)

    def on_rest(self, rest: Rest) -> None:
        if not self.has_struck:
            return
        for ledger in self.ledgers.values():
            self.tell(FileAtRest(ledger, self.killed, self.actor_noun))
        if not self.observer.faulted:
            inside = (name for name in rest.files if not name.startswith("../"))
            self.tell(DirectoryAtRest([name for name in inside if name not in self.ledgers]))
