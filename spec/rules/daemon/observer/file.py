"""Follows `trace.jsonl` from one look to the next: what is cut from it, and the lines that reach it.

Each look is compared with the one before. If bytes have gone, that is either a repair, which takes
away no more than a short write left, or a reset. New lines are then matched with their spans, and
`Writes` is told of both.
"""

from contextlib import suppress
from json import JSONDecoder

from tailproof.spec.history import Call, Files, Json
from tailproof.spec.lines import parse, split
from tailproof.spec.rules.daemon.model import Fate, Model, Span
from tailproof.spec.rules.daemon.moments.file import (
    EndsInFragment,
    Grown,
    LineAfterFragment,
    LineGarbled,
    LineGlued,
    SpanStored,
    SpanStoredAgain,
    TailKept,
)
from tailproof.spec.rules.daemon.observer.content import Content, may_be_fragment
from tailproof.spec.rules.daemon.observer.copies import Copies
from tailproof.spec.rules.daemon.observer.writes import Writes
from tailproof.spec.rules.daemon.terms import TRACE
from tailproof.spec.rules.observer import Observer


class TraceFile:
    """For one instance."""

    def __init__(self, observer: Observer, model: Model, copies: Copies, content: Content) -> None:
        self._observer, self._tell, self._model, self._copies = observer, observer.tell, model, copies
        self.content = content
        self.writes = Writes(observer, model, content)
        self.present: list[tuple[int, Span]] = []  # the spans in the file, with where each ends
        self._rollback: int | None = None  # the size before a short write, to which a writer may go back

    def on_call(self, call: Call) -> None:
        before = len(self.content.data)
        self.look(call.files)
        if call.short and call.name == TRACE:
            self.content.tear()
            self._rollback = before if self._rollback is None else self._rollback
        elif call.stored and call.name == TRACE:
            self._rollback = None
        if call.injected:
            self.writes.excuse_unsettled(even_if_whole=call.kind in ("fsync", "chmod", "stat"))

    def look(self, files: Files) -> None:
        content, file = self.content, files.get(TRACE)
        if file is content.file:
            return
        old, new = content.data, file.data if file else b""
        content.file = file
        if file and (file.size > len(old) or not old.startswith(new)):
            self._tell(Grown(len(old), file.size, self.writes.cap))
            if not file.whole:
                self._observer.gave_up = "the file grew too large to be read"
        start = content.tail if new.startswith(old) else self._cut(new)
        content.data = new
        for line in split(new[start:]) if not self._observer.gave_up else ():
            if line.endswith(b"\n"):
                self._read_line(line, start)
            start += len(line)

    def settle(self) -> None:
        """Everything that was going to be written has been."""
        content, fragment = self.content, self.content.fragment
        if fragment and content.unseen_tears and may_be_fragment(fragment):
            content.tear()
        elif fragment:
            torn = content.tears.get(content.tail)
            self._tell(EndsInFragment(fragment, torn))
            if torn != fragment:
                self._observer.gave_up = "the file ends in bytes that nothing explains"
        self._doubt_fragment(fragment)
        self.writes.settle()

    def _cut(self, new: bytes) -> int:
        """Something has left the file. Returns the length of what has stayed."""
        content, old = self.content, self.content.data
        keep = content.solid
        if not new.startswith(old[:keep]) and self._rollback is not None:
            keep = old.rfind(b"\n", 0, min(self._rollback, keep)) + 1
        if new.startswith(old[:keep]):
            while self.present and self.present[-1][0] > keep:
                self.writes.note_rollback(self.present.pop()[1])
            if not keep:
                self.writes.note_reset(len(old) + 1, observed=False)
        else:
            self.writes.note_reset(len(old) + bool(content.fragment), observed=True)
            keep, self.present, content.after_fragment = 0, [], False
            if new and old.endswith(new[: len(old)]) and b"\n" in new:
                self._tell(TailKept(len(new)))
                self._observer.gave_up = "the file was trimmed and not emptied"
        self._doubt_fragment(content.fragment)
        content.tears = {at: tear for at, tear in content.tears.items() if keep and at >= keep}
        content.solid, self._rollback = keep, None
        return keep

    def _read_line(self, line: bytes, at: int) -> None:
        content, copy = self.content, parse(line)
        tear = content.tears.get(at)
        is_tear = tear == line[:-1]  # a fragment that has got its newline
        if copy is not None and (not is_tear or self._model.has_recorded(self._model.find(copy))):
            if content.after_fragment and not tear:
                self._tell(LineAfterFragment())
            self._store(copy, line, at + len(line), doubtful=bool(tear))
        elif is_tear or (line == b"\n" and self._observer.faulted):
            pass
        elif not may_be_fragment(line[:-1]):
            self._give_up_on(line)
        elif (tear or content.unseen_tears) and (glued := self._glued(line)):
            self._tell(LineGlued(line))
            self._doubt_fragment(line)
            self._store(*glued, at + len(line), doubtful=True)
        elif content.unseen_tears:
            content.tears[at] = line[:-1]
        else:
            self._give_up_on(line)

    def _give_up_on(self, line: bytes) -> None:
        self._tell(LineGarbled(line))
        self._observer.gave_up = "a line of the file could not be read"

    def _glued(self, line: bytes) -> tuple[Json, bytes] | None:
        """The span that the line ends with, and its bytes."""
        for at in range(1, len(line)):
            if line.startswith(b'{"', at) and (copy := parse(line[at:])) and self._model.find(copy):
                return copy, line[at:]
        return None

    def _doubt_fragment(self, data: bytes) -> None:
        """If it starts with a span that lacks only its newline, that may count as written."""
        with suppress(ValueError, RecursionError):
            copy = JSONDecoder().raw_decode(data.decode())[0]
            if isinstance(copy, dict) and (span := self._model.find(copy)):
                self.writes.doubtful.add(span)

    def _store(self, copy: Json, line: bytes, end: int, *, doubtful: bool) -> None:
        self.content.solid, self.content.after_fragment = end, False
        span = self._model.find(copy)
        if (
            span
            and span.fate is Fate.RECORDED
            and (span in self.writes.sizes or not self._model.has_recorded(span))
        ):
            present = any(span is other for _, other in self.present)
            self._tell(SpanStoredAgain(span, line, across_reset=bool(self.writes.resets) and not present))
            self._observer.gave_up = "a span was stored twice"
            return
        if span:
            self.present.append((end, span))
        if span := self._copies.sighted(copy, "the file"):
            self._tell(SpanStored(span, line))
            self.writes.note_line(span, len(line), doubtful=doubtful)
