"""The rules of the `mirror` profile, as `mirror.md` states them.

What a single call or line can show is judged here, at once. `mirror_account.py` judges the rest at each rest.
"""

from dataclasses import dataclass

from tailproof.spec.history import (
    TAIL_BYTES,
    Call,
    Died,
    File,
    Files,
    Held,
    Hindered,
    Killed,
    Placed,
    Quiet,
    Reply,
    Request,
    Rest,
    Setting,
    Waiting,
)
from tailproof.spec.lines import encode, excerpt, is_count, parse
from tailproof.spec.rules.mirror_account import LARGEST_MARKER, Account
from tailproof.spec.rules.mirror_files import (
    CURRENT,
    DROPPED,
    OLD,
    ROTATED,
    Event,
    Gap,
    Generation,
    Line,
    Trail,
)
from tailproof.spec.rules.old_judge import Judge

# After a rotated-out file has failed, breaking one of these is a failure to isolate it.
_ISOLATED = ("mirror.accepts", "mirror.order", "mirror.queue")


@dataclass
class _Moment:
    """When a write was held. What was accepted before it and is written after it was queued then."""

    emitted: int
    queued: int = 0


class MirrorJudge(Judge):
    def __init__(self, setting: Setting) -> None:
        super().__init__(setting)
        self._events: list[Event] = []
        self._files: Files = {}
        self._begin()
        self._live = False  # there is an instance, open or closed, to account for

    def _begin(self) -> None:
        self._trail = Trail(self._files, len(self._events))
        self._account = Account(self, self._trail, self._events, self._charge)
        self._first = self._returned = self._flushed = self._after_stored = len(self._events)
        self._began_empty = not self._files
        self._held: list[Call] = []
        self._moments: list[_Moment] = []
        self._pieces: dict[Generation, list[tuple[int, int]]] = {}  # of a write: moments before it, and size
        self._failing: dict[str, str] = {}  # by kind of call: a failure that no success has followed
        self._off_because = ""
        self._isolating = self._closed = self._close_judged = False
        self._live = True

    def _charge(self, rule: str, *keys: str) -> tuple[str, str | None]:
        if self._isolating and rule in _ISOLATED:
            return "mirror.isolation", rule
        if any(key not in self.config for key in keys):
            return "common.defaults", None
        return rule, "mirror.flush" if rule == "mirror.order" else None

    # Requests.

    def on_request(self, request: Request) -> None:
        super().on_request(request)
        if request.op == "open":
            self._begin()
            if self.instance_faulted:
                self._trail.current.unjudged.append(Gap(True))
        for value in request.fields.get("events", ()):
            self._events.append(Event(len(self._events), value, len(encode(value)), self._closed))

    def on_reply(self, reply: Reply) -> None:
        super().on_reply(reply)
        if not reply.ok and reply.op in ("open", "emit"):  # who knows what became of the events
            self._trail.current.unjudged.append(Gap(True))
        if reply.op == "emit":
            for event in self._events[self._returned :]:
                event.before_any_fault = reply.ok and not self.instance_faulted
            self._returned = len(self._events)
            self.checks["mirror.async"] += bool(self._held)
            if self._held or self.setting.in_process:
                self._moments.append(_Moment(self._returned))
        elif reply.op in ("flush", "close") and reply.ok:
            if not self.setting.sees_calls:  # or lines written in time would be first seen after the reply
                self._look(reply.files)
            self._flushed = len(self._events)
            held = [call for call in self._held if call.data.strip() and not self._has_failed(call)]
            seen = f"its reply while a write to {held[0].name or 'a replaced file'} was held" if held else ""
            self.check("mirror.flush", not held, f"{reply.op} to wait for every accepted line", seen)
        self._closed |= reply.op == "close"

    def _has_failed(self, call: Call) -> bool:
        generation = self._trail.by_inode.get(call.inode)
        return not generation or generation.failed

    def on_waiting(self, waiting: Waiting) -> None:
        if waiting.op == "emit":
            self.fail("mirror.async", "emit to return while a write is held", "it wait", timing=True)

    # File calls.

    def on_placed(self, placed: Placed) -> None:
        self._files, self._live = placed.files, False

    def on_held(self, held: Held) -> None:
        self._held.append(held.call)
        self._check_one_call(held.call)

    def on_hindered(self, record: Hindered) -> None:
        super().on_hindered(record)
        for generation in self._trail.generations[-2:]:
            generation.failed = generation.shortened = True
            generation.unjudged.append(Gap(True))

    def on_call(self, call: Call) -> None:
        super().on_call(call)
        self._held = [each for each in self._held if each is not call]
        generation = self._trail.by_inode.get(call.inode)
        if call.kind == "write" and generation:
            self._check_one_call(call)
            self._note_write(generation, call)
        elif call.injected:
            self._note_failure(generation, call)
        elif not call.errno and (call.kind == "rename" or call.creates):
            self._failing.clear()
        if call.files is not self._files or call.stored:
            self._files = call.files
            self._trail.follow_inodes(call.files, len(self._events))
            self._read_files(generation if call.stored else None, call.data[: call.stored])

    def _check_one_call(self, call: Call) -> None:
        size, bound = len(call.data.removeprefix(b"\n")), self._account.bound
        self._check_queue(size <= bound, f"{size} bytes passed to one write")

    def _check_queue(self, holds: bool, seen: str) -> None:
        rule, cause = self._charge("mirror.queue", "maxQueuedBytes")
        self.check(rule, holds, f"at most {self._account.bound} unwritten bytes", seen, unless=cause)

    def _note_write(self, generation: Generation, call: Call) -> None:
        remainder = generation.remainder
        if remainder and remainder[: len(call.data)] != call.data[: len(remainder)]:
            generation.abandon_line()
        elif remainder and call.stored:
            generation.remainder = remainder[call.stored :]
            if not generation.remainder and self._off_because == "writing":
                self._account.off_from, self._off_because = None, ""
            if not generation.remainder:
                self._failing.pop("write", None)
        if call.injected:
            generation.failed = True
            generation.shortened |= call.short
            generation.remainder = max(call.data[call.stored :], generation.remainder, key=len)
            if call.name == CURRENT:
                generation.failed_as_current = self._account.may_go_off = True
                self._failing["write"] = "writing"
            elif not generation.failed_as_current:
                self._isolating = True

    def _note_failure(self, generation: Generation | None, call: Call) -> None:
        for each in {generation or self._trail.current, self._trail.current}:
            each.failed = True
            each.unjudged.append(Gap(True))
        if call.name == CURRENT and (call.kind == "rename" or call.creates):
            self._failing[call.kind] = "renaming" if call.kind == "rename" else "opening"

    # Lines.

    def _read_files(self, written_to: Generation | None = None, written: bytes = b"") -> None:
        named = {self._trail.by_inode.get(file.inode): file for file in self._files.values()}
        for generation in sorted(filter(None, {*named, written_to}), key=lambda each: each.number):
            self._read_file(generation, named.get(generation), written if generation is written_to else b"")

    def _read_file(self, generation: Generation, file: File | None, written: bytes) -> None:
        before = generation.size
        data = generation.growth(file, written)
        if data is None:
            seen = f"a file of {before} bytes overwritten or cut to {file.size if file else 0}"
            self.check(
                "mirror.order", self.faulted, "stored lines to stay until their file is replaced", seen
            )
            self.lost = True
        elif data:
            size, cap = file.size if file else before + len(data), self._account.cap
            rule = self._charge("mirror.cap", "maxFileBytes")[0]
            self.check(
                rule, size <= cap, f"at most {cap} bytes", f"a file grow from {before} to {size} bytes"
            )
            if not written and len(data) == TAIL_BYTES:
                self.lost = True  # a history keeps too little of so large a file
                return
            pieces = self._pieces.setdefault(generation, [])
            counted = len(generation.partial)
            for line in generation.append(data):
                pieces.append((len(self._moments), len(line.data) - counted))
                counted = 0
                self._see_line(generation, line)
            pieces.append((len(self._moments), len(generation.partial) - counted))

    def _see_line(self, generation: Generation, line: Line) -> None:
        if line.data.startswith(b"\0") and (rest := line.data.lstrip(b"\0")):
            # A write at an offset beyond the end leaves a hole. The line behind it was written all the same.
            seen = f"a hole of {len(line.data) - len(rest)} bytes before {excerpt(rest)}"
            self.check("common.whole-lines", line.glued, "events as handed in, once each", seen)
            line.data = rest
        text = excerpt(line.data)
        if line.after_fragment:
            self.check("common.torn-tail", not line.glued, "a line of its own", f"{text} glued to a fragment")
        value = parse(line.data) or {}
        number = value.get("n")
        event = self._events[number - 1] if is_count(number) and 0 < number <= len(self._events) else None
        if value.get("kind") in (ROTATED, DROPPED):
            intact, event = len(line.data) == len(encode(value)), None
            if self._closed and not self.instance_faulted:
                self.fail("mirror.flush", "every marker written before close returned", f"{text} afterwards")
        else:
            intact = bool(
                event and not event.stored and event.value == value and event.size == len(line.data)
            )
        if not intact and line.data == b"\n" and self.faulted:
            return
        seen = f"event {number} a second time" if event and event.stored else text or "an empty line"
        if not self.check("common.whole-lines", intact or line.glued, "events as handed in, once each", seen):
            self.lost = not (event and event.stored) and bool(line.data.strip())
        if intact:
            line.value, line.event = value, event
            if not event or self._see_event(generation, line, event):
                generation.unjudged.append(line)

    def _see_event(self, generation: Generation, line: Line, event: Event) -> bool:
        """False if the account has closed on this event."""
        event.stored, self._after_stored = True, event.index + 1
        generation.doubtful_events += line.glued
        generation.whole_events += not line.glued
        name = f"event {event.index + 1}"
        if event.index < generation.newest_event:
            seen = f"{name} behind event {generation.newest_event + 1}"
            self.check("mirror.order", self.faulted, "events in the order emitted", seen)
            self.lost = True
        generation.newest_event = event.index
        if event.late:
            self.fail("mirror.flush", "nothing written that was emitted after close", f"{name} written")
            return False
        if event.index < self._flushed and not generation.failed:
            self.fail(
                "mirror.flush", f"{name} written before flush or close returned", "it written afterwards"
            )
        off_from = self._account.off_from
        if off_from is not None and event.index >= off_from:
            expected = f"no later event written, after {self._off_because} the current file had failed"
            self.fail("mirror.stays-off", expected, f"{name} written")
            self._account.off_from = None
        self._count_as_queued(event, self._pieces[generation])
        self.checks["mirror.isolation"] += self._isolating and not generation.failed
        self.lost |= event.index < self._account.cursor and "mirror.flush" in self.failures
        return event.index >= self._account.cursor

    def _count_as_queued(self, event: Event, pieces: list[tuple[int, int]]) -> None:
        for serial in reversed(range(len(self._moments))):
            moment = self._moments[serial]
            if moment.emitted <= event.index:
                break
            moment.queued += sum(size for moments_before, size in pieces if moments_before > serial)
            seen = f"at least {moment.queued} once event {moment.emitted} had been emitted"
            self._check_queue(moment.queued <= self._account.bound, seen)
        pieces.clear()

    # Quiet and rest.

    def _look(self, files: Files) -> None:
        self._files = files
        if self._live and not self.setting.sees_calls:
            self._trail.follow_content(files, len(self._events))
            self._read_files()

    def on_quiet(self, quiet: Quiet) -> None:
        self._look(quiet.files)
        if self._held:
            self._moments.append(_Moment(self._returned))
        busy = {self._trail.by_inode.get(call.inode) for call in self._held}
        for generation in self._pieces.keys() | self._trail.generations[-3:] if self._isolating else ():
            if generation.remainder and generation.given_up_at is None and generation not in busy:
                generation.given_up_at = len(self._events)
        if self._failing and self._trail.current not in busy:
            if self._failing.keys() == {"write"} and self._rotation_was_due():
                self._failing.clear()
            elif not self._off_because:
                self._account.off_from = len(self._events)
                self._off_because = min(self._failing.values())

    def _rotation_was_due(self) -> bool:
        current = self._trail.current
        unwritten = self._events[self._after_stored :]
        most = sum(event.size + LARGEST_MARKER for event in unwritten if event.size <= self._account.cap)
        return not current.failed_as_current or current.size + most > self._account.cap

    def on_rest(self, rest: Rest) -> None:
        self._look(rest.files)
        super().on_rest(rest)
        if self.lost or not self._live:
            return
        strays = sorted(rest.files.keys() - {CURRENT, OLD})
        self.check("mirror.two-files", not strays, f"only {CURRENT} and {OLD}", ", ".join(strays[:5]))
        unseen_faults = self.faulted and not self.setting.sees_calls
        for generation in self._pieces:
            holds = not generation.partial or generation.shortened or unseen_faults
            seen = f"the fragment {excerpt(generation.partial)}, with no short write"
            self.check("common.whole-lines", holds, "whole lines", seen)
        self._pieces = {each: pieces for each, pieces in self._pieces.items() if each is self._trail.current}
        if not self.instance_faulted and self.setting.sees_calls:
            self._check_old_file(rest.files)
        off_from = self._account.off_from
        self.checks["mirror.stays-off"] += off_from is not None and off_from < len(self._events)
        self._account.settle(rest.stats, closing=rest.closed and not self._close_judged)
        self.checks["mirror.order"] += not self.faulted and self._after_stored > self._first
        self._close_judged, self._moments = rest.closed, []
        self._pieces = {each: [] for each in self._pieces}
        if self._began_empty and rest.stats is not None:
            self._check_the_ledger(rest.stats)

    def _check_old_file(self, files: Files) -> None:
        trail = self._trail
        expected = trail.generations[-2].inode if trail.generations[1:] else trail.old and trail.old.inode
        if expected and (OLD not in files or files[OLD].inode != expected):
            seen = "another file there" if OLD in files else "no such file"
            self.check(
                "mirror.order", False, f"the file before this one in {OLD}", seen, unless="mirror.two-files"
            )

    def _check_the_ledger(self, stats: dict[str, object]) -> None:
        kept = [each for file in self._files.values() if (each := self._trail.by_inode.get(file.inode))]
        handed_in = sum(not event.late for event in self._events[self._first :])
        doubtful = sum(each.doubtful_events + (parse(each.partial) is not None) for each in kept)
        self.check_ledger(stats, handed_in, sum(each.whole_events for each in kept), doubtful)

    def on_killed(self, record: Killed) -> None:
        self._end(record.files)
        super().on_killed(record)

    def on_died(self, record: Died) -> None:
        super().on_died(record)
        self._end(record.files)

    def _end(self, files: Files) -> None:
        self.faulted = True
        self._look(files)
        if self._live and not self.lost:
            self._account.settle(None, killed=True)
        self._live, self._held = False, []
