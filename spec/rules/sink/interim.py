"""The states that a file passes through within one request, in a memory that does not grow with its calls.

`sink.atomic` allows two contents, the old and the new, but the new is known only when the request ends.
It is enough to keep the first two contents that differ from the old and from each other: at most one
of them is the new. Once there are two, later calls cost nothing.

A state is read only when the next replaces it, so a request with one write reads nothing here. Of a
file that only grew, just the added bytes are read.
"""

from collections.abc import Container
from dataclasses import dataclass

from tailproof.spec.history import File, Json
from tailproof.spec.lines import split
from tailproof.spec.rules.sink.content import Content, read, read_line


@dataclass(frozen=True, slots=True)
class State:
    size: int
    cause: str  # the call that left it, such as "the write of a.ndjson"
    whole: list[Json]  # its whole lines, without the request's own event


class Interim:
    def __init__(self, before: Content, event_number: int | None, doubtful: Container[int | None]) -> None:
        self._before = before
        self._doubtful = doubtful
        self._event_number = event_number
        self._unread: tuple[File, str] | None = None
        self._read_up_to = None if before.torn else before.file.data  # whole lines of the last state read
        self._changed: list[State] = []

    def note(self, file: File, cause: str) -> None:
        self._read_the_unread()
        self._unread = file, cause

    def changed_states(self) -> list[State]:
        """If any state was neither the old content nor the last, one of these is such a state."""
        self._read_the_unread()
        return self._changed

    def _read_the_unread(self) -> None:
        if not self._unread or len(self._changed) == 2:
            return
        (file, cause), self._unread = self._unread, None
        ended = file.data[: file.data.rfind(b"\n") + 1]
        if not self._adds_only_the_event(ended):
            whole = read(file, self._before, self._doubtful).whole(without=self._event_number)
            known = [self._before.whole(without=self._event_number), *(each.whole for each in self._changed)]
            if whole not in known:
                self._changed.append(State(file.size, cause, whole))
        self._read_up_to = ended

    def _adds_only_the_event(self, ended: bytes) -> bool:
        if self._read_up_to is None or not ended.startswith(self._read_up_to):
            return False
        added = map(read_line, split(ended[len(self._read_up_to) :]))
        return all(line.kind == "fragment" or line.is_event(self._event_number) for line in added)
