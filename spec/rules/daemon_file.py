"""Follows `trace.jsonl` from one look to the next: its cap, its resets, and the lines that reach it.

A span's size depends on the ids and times that the implementation gave it, so it is learnt from
the file or from a report. Looks may be far apart, and a writer may skip lines that a reset is about
to wipe. So a reset is judged by all the spans since the last line that was seen.
"""

from contextlib import suppress
from dataclasses import dataclass
from json import JSONDecoder

from tailproof.spec.history import Call, File, Files
from tailproof.spec.lines import encode, excerpt, parse, split
from tailproof.spec.rules.daemon_model import Entry, Model
from tailproof.spec.rules.daemon_spans import Spans
from tailproof.spec.rules.daemon_terms import TRACE

# What ids, times and their keys can add to the fields that were handed in.
LEAST_OVERHEAD, MOST_OVERHEAD = 100, 200
SPELLING = 6  # how much longer or shorter another encoder may spell a duration


@dataclass
class Reset:
    size: int  # of the file before it, with the newline that a fragment lacked
    after: int  # the spans from this index on had not been seen in the file
    observed: bool  # False if the file was empty anyway, so that a reset would not show
    first: Entry | None = None  # the first line seen since
    line: int = 0  # its size


class Lines:
    """The file's content, which outlives an instance."""

    def __init__(self) -> None:
        self.file: File | None = None
        self.data = b""
        self.solid = 0  # where the last whole line ends. What follows may be repaired.
        self.tears: dict[int, bytes] = {}  # fragments that a fault left, by where they start
        self.after_fragment = False  # the next line follows a fragment, or takes its place
        self.unseen_tears = False  # the portable injector may have cut any line
        self.spelt_alike: dict[bool, bool] = {}  # do file and reports agree, for whole and other durations?

    @property
    def tail(self) -> int:
        """Where the line that has no newline yet starts."""
        return self.data.rfind(b"\n") + 1

    def inherit(self, file: File | None) -> None:
        self.file, self.data, self.tears = file, file.data if file else b"", {}
        self.solid, self.after_fragment = self.tail, False
        self.tear()

    def tear(self) -> None:
        if self.tail < len(self.data):
            self.tears[self.tail] = self.data[self.tail :]
            self.after_fragment = True


class FileRules:
    """For one instance."""

    def __init__(self, model: Model, spans: Spans, lines: Lines) -> None:
        self.model, self.spans, self.lines, self.judge = model, spans, lines, model.judge
        self.cap = model.limit("maxBytes")
        self.sizes: dict[Entry, int] = {}  # of the lines that have been seen whole
        self.in_file: list[tuple[int, Entry]] = []  # with where each ends
        self.doubtful: set[Entry] = set()  # may count as written or not
        self.excused: set[Entry] = set()  # a fault may have hit them
        self.errors = [0, 0]  # the least and most write errors, among the spans that have been settled
        self.unreported: set[Entry] = set()  # written, but a later call on the file failed
        self.unwritable = False  # something other than a plain file is at the path
        self._settled = self._next = 0
        self._resets = [] if lines.solid else [Reset(len(lines.data), 0, observed=False)]
        self._rollback: int | None = None  # the size before a short write, to which a writer may go back

    def on_call(self, call: Call, files: Files) -> None:
        before = len(self.lines.data)
        self.look(files)
        if call.short and call.name == TRACE:
            self.lines.tear()
            self._rollback = before if self._rollback is None else self._rollback
        elif call.stored and call.name == TRACE:
            self._rollback = None
        if call.injected:
            self.excuse()
            if call.kind in ("fsync", "chmod", "stat"):
                self.unreported.update(self.model.recorded[self._settled :])

    def path_changed(self, *, unwritable: bool) -> None:
        """A link has come or gone under the instance. If it has gone, it had refused every span."""
        self.unwritable = unwritable
        self._settled = self._next = refused = len(self.model.recorded)
        self.errors = [refused, refused]
        self._resets = [Reset(0, refused, observed=False)]

    def excuse(self) -> None:
        self.excused.update(self.model.recorded[self._settled :])

    def look(self, files: Files) -> None:
        lines, file = self.lines, files.get(TRACE)
        if file is lines.file:
            return
        old, new = lines.data, file.data if file else b""
        lines.file = file
        if file and (file.size > len(old) or not old.startswith(new)):
            self.model.judge.checks["daemon.cap"] += 1
            if file.size > self.cap:
                seen = f"{TRACE} go from {len(old)} to {file.size} bytes"
                self.model.check_limit("daemon.cap", "maxBytes", False, f"at most {self.cap} bytes", seen)
                self.judge.lost |= not file.whole
        start = lines.tail if new.startswith(old) else self._cut(new)
        lines.data = new
        for line in split(new[start:]) if len(new) > start and not self.judge.lost else ():
            if line.endswith(b"\n"):
                self._judge_line(line, start)
            start += len(line)

    def _cut(self, new: bytes) -> int:
        """Something has left the file. Returns the length of what has stayed."""
        lines = self.lines
        keep = lines.solid
        if not new.startswith(lines.data[:keep]) and self._rollback is not None:
            keep = lines.data.rfind(b"\n", 0, min(self._rollback, keep)) + 1
        if new.startswith(lines.data[:keep]):
            while self.in_file and self.in_file[-1][0] > keep:
                entry = self.in_file.pop()[1]
                self.doubtful.add(entry)
                del self.sizes[entry]
            if not keep:
                self._resets.append(Reset(len(lines.data) + 1, self._next, observed=False))
        else:
            size = len(lines.data) + (lines.tail < len(lines.data))
            self._resets.append(Reset(size, self._next, observed=True))
            keep, self.in_file, lines.after_fragment = 0, [], False
            if new and lines.data.endswith(new[: len(lines.data)]) and b"\n" in new:
                self.judge.fail("daemon.cap", "the file to be emptied", f"its last {len(new)} bytes kept")
                self.judge.lost = True
        self._doubt_fragment(lines.data[lines.tail :])
        lines.tears = {at: tear for at, tear in lines.tears.items() if keep and at >= keep}
        lines.solid, self._rollback = keep, None
        return keep

    def _judge_line(self, line: bytes, at: int) -> None:
        lines, span = self.lines, parse(line)
        tear = lines.tears.get(at)
        if span is not None and not (tear == line[:-1] and not self._is_own(line)):
            self.judge.checks["common.torn-tail"] += lines.after_fragment and not tear
            self._store(line, at + len(line), doubtful=bool(tear))
        elif tear == line[:-1] or (line == b"\n" and self.judge.faulted):
            pass
        elif (tear or lines.unseen_tears) and (glued := self._glued(line)):
            self.judge.fail("common.torn-tail", "a line of its own after a fragment", excerpt(line, 240))
            self._doubt_fragment(line)
            self._store(glued, at + len(line), doubtful=True)
        elif lines.unseen_tears:
            lines.tears[at] = line[:-1]
        else:
            self.judge.fail("common.whole-lines", "a whole line", excerpt(line, 240))
            self.judge.lost = True

    def _is_own(self, line: bytes) -> bool:
        entry = self.spans.find(parse(line) or {})
        return entry is not None and self.model.recorded[entry.index : entry.index + 1] == [entry]

    def _glued(self, line: bytes) -> bytes | None:
        starts = (at for at in range(1, len(line)) if line.startswith(b'{"', at))
        return next(
            (line[at:] for at in starts if parse(line[at:]) and self.spans.find(parse(line[at:]) or {})), None
        )

    def _doubt_fragment(self, data: bytes) -> None:
        """If it starts with a span that lacks only its newline, that may count as written."""
        with suppress(ValueError, RecursionError):
            span = JSONDecoder().raw_decode(data.decode())[0]
            if isinstance(span, dict) and (entry := self.spans.find(span)):
                self.doubtful.add(entry)

    def _store(self, line: bytes, end: int, *, doubtful: bool) -> None:
        self.lines.solid, self.lines.after_fragment = end, False
        number_seen = self.spans.find(parse(line) or {})
        if (
            number_seen
            and number_seen.fate == "recorded"
            and (number_seen in self.sizes or not self._is_own(line))
        ):
            self._stored_again(number_seen, line)
            return
        entry = self.spans.sighted(parse(line) or {}, "the file")
        if not entry:
            self.in_file += [(end, number_seen)] if number_seen else []
            return
        if line != line.translate(None, b" \t\r") and len(line) > len(encode(entry.seen)) + SPELLING:
            self.judge.fail("common.whole-lines", "no space between tokens", excerpt(line))
        self.sizes[entry] = len(line)
        self.in_file.append((end, entry))
        self._next = max(self._next, entry.index + 1)
        if doubtful or (self.lines.unseen_tears and entry in self.excused):
            self.doubtful.add(entry)
        for reset in reversed(self._resets):
            if reset.first:
                break
            reset.first, reset.line = entry, len(line)

    def _stored_again(self, entry: Entry, line: bytes) -> None:
        if entry.ends > 1:
            self.judge.fail(
                "daemon.gating", f"{entry.label} to be recorded by its first end only", "it twice"
            )
        elif any(entry is other for _, other in self.in_file) or not self._resets:
            self.judge.fail("common.whole-lines", f"{entry.label} to be stored once", "it twice")
        else:
            self.judge.fail("daemon.cap", "the file to be emptied", f"an old line kept: {excerpt(line)}")
        self.judge.lost = True

    # At rest.

    def calibrate(self, entry: Entry, reported: dict[str, object]) -> None:
        """Learn whether a span's size can be told from a report."""
        if entry in self.sizes and (spelling := _spelling(reported)) is not None:
            alike = self.lines.spelt_alike
            alike[spelling] = alike.get(spelling, True) and self.sizes[entry] == len(encode(reported))

    def size_range(self, entry: Entry) -> tuple[int, int]:
        if entry in self.sizes:
            return self.sizes[entry], self.sizes[entry]
        if entry.seen:
            spelling = _spelling(entry.seen)
            slack = 0 if spelling is not None and self.lines.spelt_alike.get(spelling) else SPELLING
            return len(encode(entry.seen)) - slack, len(encode(entry.seen)) + slack
        size = len(encode({**entry.given, "durationMs": 0}))
        return size + LEAST_OVERHEAD - len('"durationMs":0,'), size + MOST_OVERHEAD

    def may_fail(self, entry: Entry) -> bool:
        return entry in self.excused or self.size_range(entry)[1] > self.cap

    def settle(self) -> None:
        """Everything that was going to be written has been."""
        lines, recorded = self.lines, self.model.recorded
        fragment = lines.data[lines.tail :]
        if fragment and not lines.unseen_tears:
            torn = lines.tears.get(lines.tail) == fragment
            self.judge.lost |= not self.judge.check(
                "common.whole-lines", torn, "a whole line", excerpt(fragment)
            )
        elif fragment:
            lines.tear()
        self._doubt_fragment(fragment)
        wiped = {entry for reset in self._resets for entry in self._judge_reset(reset)}
        for entry in recorded[self._settled :] if not self.judge.lost else ():
            least, most = self._errors_for(entry, wiped=entry in wiped)
            self.errors = [self.errors[0] + least, self.errors[1] + most]
        self._settled = self._next = len(recorded)
        self._resets = [] if lines.solid else [Reset(len(lines.data) + 1, self._next, observed=False)]

    def _judge_reset(self, reset: Reset) -> list[Entry]:
        """Returns the spans that it may have wiped before they were seen."""
        first, line, cap = reset.first, reset.line, self.cap
        unseen = self.model.recorded[reset.after : first.index if first else None]
        unseen = [entry for entry in unseen if self.size_range(entry)[0] <= cap]
        least, most = (sum(self.size_range(entry)[end] for entry in unseen) for end in (0, 1))
        due = reset.size + most + line > cap
        if reset.observed:
            expected = f"the file to be emptied only for a line that fits the cap of {cap} and not the file"
            seen = f"it emptied at {reset.size} bytes" + (f", for {most + line} more" if most + line else "")
            self.model.check_limit("daemon.cap", "maxBytes", due, expected, seen)
        if first and due and (reset.size + least <= cap or most + line > cap):
            return unseen
        # A line that called for a reset, and then failed, may have taken others with it.
        faulty = [entry.index for entry in unseen if entry in self.excused]
        return [entry for entry in unseen if due and faulty and entry.index <= faulty[-1]]

    def _errors_for(self, entry: Entry, *, wiped: bool) -> tuple[int, int]:
        least, most = self.size_range(entry)
        if entry in self.doubtful or (entry in self.sizes and entry in self.unreported):
            return 0, 1
        if entry in self.sizes:
            if self.judge.instance_faulted and entry not in self.excused:
                self.judge.checks["daemon.counters"] += 1
            return 0, 0
        if least > self.cap:
            return 1, 1
        if wiped:
            return 0, int(self.may_fail(entry))
        if self.may_fail(entry):
            return 1, 1
        self._missing(entry, most)
        return 0, 1

    def _missing(self, entry: Entry, size: int) -> None:
        expected, have = f"{entry.label} in the file", len(self.lines.data)
        if any(reset.observed for reset in self._resets) or have + size >= self.cap:
            self.judge.fail("daemon.cap", expected + ", emptied first if need be", f"{have} bytes without it")
        elif self.judge.instance_faulted or self.errors[0]:
            self.judge.fail(
                "daemon.counters", expected + ", since the last failure came before it", "no line"
            )
        else:
            self.judge.fail(self.spans.gating_rule, expected, "no line for it")


def _spelling(span: dict[str, object]) -> bool | None:
    """Whether the duration is whole. None if it is so small that encoders differ on an exponent."""
    duration = span.get("durationMs")
    if not isinstance(duration, int | float) or 0 < duration < 0.001:
        return None
    return duration % 1 == 0
