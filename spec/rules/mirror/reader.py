"""Reads what an instance's files have gained, and finds the event or marker that each line is."""

from tailproof.spec.history import TAIL_BYTES, WHOLE_FILE_BYTES, File, Files
from tailproof.spec.lines import encode, is_count, parse, split
from tailproof.spec.rules.mirror.account import Account
from tailproof.spec.rules.mirror.backlog import Backlog
from tailproof.spec.rules.mirror.files import Event, Generation, Line
from tailproof.spec.rules.mirror.instance import Instance
from tailproof.spec.rules.mirror.moments import (
    Content,
    EmittedWhileOff,
    EventWritten,
    Grew,
    GrewOutOfSight,
    LineEnded,
    LinesDestroyed,
    MarkerAfterClose,
)
from tailproof.spec.rules.mirror.terms import DROPPED, ROTATED
from tailproof.spec.rules.observer import Observer


class Reader:
    def __init__(self, observer: Observer, instance: Instance, account: Account, backlog: Backlog) -> None:
        self._observer, self._tell = observer, observer.tell
        self._instance, self._account, self._backlog = instance, account, backlog

    def read(self, files: Files, written_to: Generation | None = None, written: bytes = b"") -> None:
        """`written` is all that can be known of a file that has lost its name."""
        named = {self._instance.trail.by_inode.get(file.inode): file for file in files.values()}
        for generation in sorted(filter(None, {*named, written_to}), key=lambda each: each.number):
            self._read_file(generation, named.get(generation), written if generation is written_to else b"")

    def note_offered(self, data: bytes) -> None:
        """The events in the data of a write were accepted, even if it failed."""
        for piece in split(data):
            line = Line(piece, end=0, after_fragment=False, glued=False)
            self._identify(line)
            if line.event:
                line.event.offered = True

    def _read_file(self, generation: Generation, file: File | None, written: bytes) -> None:
        before = generation.size
        data = generation.growth(file, written)
        if data is None:
            self._tell(LinesDestroyed(before, file.size if file else 0, self._observer.faulted))
            if not (self._observer.faulted and file and file.whole and before <= WHOLE_FILE_BYTES):
                self._observer.gave_up = "stored lines were destroyed"
                return
            # After a fault that breaks no rule: a mirror may take back a batch that was cut short.
            data = generation.roll_back(file)
            before = generation.size
            self._backlog.clear()
        if data:
            self._tell(Grew(self._instance.conditions, before, file.size if file else before + len(data)))
            if not written and len(data) == TAIL_BYTES and not (file and file.whole):
                self._tell(GrewOutOfSight(data))
                self._observer.gave_up = "a large file grew by more than a history keeps of it"
                return
            self._instance.touched[generation] = None
            counted = len(generation.partial)
            for line in generation.append(data):
                self._backlog.add_piece(generation, len(line.data) - counted)
                counted = 0
                self._read_line(generation, line)
            self._backlog.add_piece(generation, len(generation.partial) - counted)

    def _read_line(self, generation: Generation, line: Line) -> None:
        size = len(line.data)
        line.data = line.data.lstrip(b"\0")  # the line behind a hole was written all the same
        content = self._identify(line)
        self._tell(LineEnded(line, content, size - len(line.data), self._observer.faulted))
        if content is Content.MARKER:
            if self._instance.closed:
                self._tell(MarkerAfterClose(line, self._observer.instance_faulted))
            generation.unjudged.append(line)
        elif line.event:
            self._read_event(generation, line, line.event)
        elif content is Content.UNKNOWN and not line.glued and line.data.strip():
            self._observer.gave_up = "a line is neither an event nor a marker"

    def _identify(self, line: Line) -> Content:
        """Also notes the event or the marker in the line."""
        value = parse(line.data) or {}
        if value.get("kind") in (ROTATED, DROPPED):
            if len(line.data) != len(encode(value)):
                return Content.UNKNOWN
            line.marker = value
            return Content.MARKER
        number, events = value.get("n"), self._instance.events
        if not (is_count(number) and 0 < number <= len(events)):
            return Content.EMPTY if line.data == b"\n" else Content.UNKNOWN
        event = events[number - 1]
        if event.stored:
            return Content.REPEATED_EVENT
        if event.value != value or event.size != len(line.data):
            return Content.UNKNOWN
        line.event = event
        return Content.EVENT

    def _read_event(self, generation: Generation, line: Line, event: Event) -> None:
        instance, outage = self._instance, self._instance.outage
        event.stored, instance.newest_stored = True, event.number
        generation.doubtful_events += line.glued
        generation.whole_events += not line.glued
        follows, generation.newest_event = generation.newest_event, event.number
        self._tell(
            EventWritten(
                event,
                follows,
                was_flushed=event.index < instance.flushed,
                file_failed=generation.failed,
                old_file_failed=instance.conditions.old_file_failed,
                faulted=self._observer.faulted,
            )
        )
        if event.number < follows and not self._observer.faulted:
            self._observer.gave_up = "events were stored out of order"
        if event.late:
            return
        if outage.cause and outage.ignores(event.index):
            self._tell(EmittedWhileOff(event, outage.cause))
            outage.off_from = None
        self._backlog.complete(generation, event)
        if event.index >= self._account.cursor:
            generation.unjudged.append(line)
        elif not generation.failed:
            self._observer.gave_up = "an event was written after the rest at which it was missing"
