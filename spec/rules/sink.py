"""The judge of the `sink` profile.

The harness emits one event a request. So each request is a turn that takes a session's file from
one content to the next, and the rules ask whether that change was allowed.
"""

import math
import re
from dataclasses import dataclass

from tailproof.spec.history import Call, Died, Files, Killed, Placed, Reply, Request, Rest, Setting
from tailproof.spec.lines import encode, excerpt, is_count, parse
from tailproof.spec.rules.old_judge import Judge
from tailproof.spec.rules.sink_file import NO_FILE, SUFFIX, Content, Line, Session, Turn
from tailproof.spec.rules.sink_trim import Trim, check_order, counts_of, is_trim

DEFAULT_CAP = 10_485_760
SAFE_SESSION = re.compile(r"[A-Za-z0-9_-]{1,32}")


@dataclass
class Warnings:
    """How many warnings the turns since the last rest should have logged, and which rule says so."""

    least: int = 0
    most: float = 0
    rule: str | None = None
    cause: str = ""


class SinkJudge(Judge):
    def __init__(self, setting: Setting) -> None:
        super().__init__(setting)
        self.sessions: dict[str, Session] = {}  # by file name
        self.files: Files = {}
        self.cap = DEFAULT_CAP
        self._turn = Turn()
        self._files_before_turn: Files = {}
        self._unsafe_turn = False
        self._unsafe_seen = False
        self._begin_instance()

    def _begin_instance(self) -> None:
        self._warnings = Warnings()
        self._warnings_so_far = 0
        self._handed_in = 0
        self._ledger_applies = not self.files
        self._all_faulted = False  # a fault outside any session's emit
        for session in self.sessions.values():
            session.begin_instance(self.cap)

    # Following the history.

    def on_placed(self, placed: Placed) -> None:
        self.files = placed.files
        session = self.sessions[placed.name] = Session(placed.name.removesuffix(SUFFIX))
        content = session.content = session.read(placed.files[placed.name])
        session.cut = counts_of(content)
        for line in content.lines:
            if line.number is not None:
                session.handed[line.number] = line.value, len(encode(line.value))
                session.stored.add(line.number)
            if line.kind == "fragment":
                self._note_fragment(session, line)

    def on_request(self, request: Request) -> None:
        super().on_request(request)
        self._turn = Turn(faulted=self._obstacle_set, tore=self._obstacle_set)
        self._files_before_turn, self._unsafe_turn = self.files, False
        if request.op == "open":
            cap = self.config.get("maxBytes", DEFAULT_CAP)
            for session in self.sessions.values() if cap != self.cap else ():
                session.handed_bytes = session.trim_bytes = 0
            self.cap = cap
            self._begin_instance()
        elif request.op == "emit":
            (event,) = request.fields["events"]
            if not SAFE_SESSION.fullmatch(event["sessionId"]):
                self._unsafe_turn = self._unsafe_seen = True
                self._ledger_applies, self._warnings.most = False, math.inf
                return
            self._turn.event, self._turn.size = event, len(encode(event))
            name = event["sessionId"] + SUFFIX
            session = self.sessions.get(name) or self.sessions.setdefault(name, Session(event["sessionId"]))
            session.handed[event["n"]] = event, self._turn.size
            session.handed_bytes += self._turn.size
            self._handed_in += 1

    def on_call(self, call: Call) -> None:
        super().on_call(call)
        self._turn.calls.append(call)
        self._turn.faulted |= call.injected
        self._turn.tore |= call.short
        self._see_files(call.files, f"a {call.kind}")

    def on_reply(self, reply: Reply) -> None:
        if not self._unsafe_turn:
            super().on_reply(reply)
        self._end_turn(reply.files, threw=not reply.ok)

    def on_killed(self, record: Killed) -> None:
        super().on_killed(record)
        self._turn.killed = True
        self._end_turn(record.files)

    def on_died(self, record: Died) -> None:
        if self._unsafe_turn:
            self.faulted = True
            self.fail("sink.confined", "an unsafe session id to do no harm", record.how)
        else:
            super().on_died(record)
        self._turn.killed = True
        self._end_turn(record.files)

    def on_rest(self, rest: Rest) -> None:
        super().on_rest(rest)
        due, self._warnings = self._warnings, Warnings()
        if rest.stats is None:
            self._warnings.most = math.inf
            return
        total = rest.stats.get("warnings", "absent")
        logged = total - self._warnings_so_far if is_count(total) else None
        if due.rule:
            holds = logged is not None and due.least <= logged <= due.most
            expected = f"{'one' if due.least else 'no further'} warning for {due.cause}"
            self.check(
                due.rule, holds, expected, f"stats.warnings go from {self._warnings_so_far} to {total}"
            )
        self._warnings_so_far += logged or 0
        if self._ledger_applies and not rest.closed:
            sessions = self.sessions.values()
            whole = sum(len(session.content.of_kind("event")) for session in sessions)
            self.check_ledger(
                rest.stats, self._handed_in, whole, sum(len(each.doubtful) for each in sessions)
            )

    def _see_files(self, files: Files, cause: str) -> None:
        if files is self.files:
            return
        for name, file in files.items():
            old = self.files.get(name, NO_FILE)
            if name in self.sessions and file.size != old.size:
                if file.size > max(self.cap, old.size) and not self._probes_default(old.size):
                    seen = f"{name} grow from {old.size} to {file.size} bytes by {cause}"
                    self.fail("sink.cap", f"at most {self.cap} bytes", seen)
                self.checks["sink.cap"] += 1
            elif self._unsafe_turn and name.startswith("../") and name not in self.files:
                self.fail("sink.confined", "nothing outside the directory to be touched", f"{name} made")
        self.files = files

    def _probes_default(self, size: int) -> bool:
        return "maxBytes" not in self.config and size > DEFAULT_CAP // 2

    def _end_turn(self, files: Files, *, threw: bool = False) -> None:
        self._see_files(files, "the request")
        turn, self._turn = self._turn, Turn()
        if self._unsafe_turn:
            self.checks["sink.confined"] += 1
        self._all_faulted |= turn.faulted and not turn.event
        for name, session in self.sessions.items():
            file = files.get(name, NO_FILE)
            own = turn.event is not None and turn.event["sessionId"] == session.id
            if own or file != session.content.file:
                before, after = session.content, session.read(file)
                its_turn = turn if own else Turn(None, 0, turn.calls, turn.faulted, turn.tore, turn.killed)
                session.mute |= own and threw  # common.no-throw has been charged
                if before.file.whole and after.file.whole:
                    self._judge_change(session, its_turn, before, after)
                else:
                    self._judge_sizes(its_turn, before.file.size, file.size)
                session.content = after
                if own:
                    self._note_litter(session, turn)
        if threw:
            self._warnings = Warnings(most=math.inf)
        if turn.event and not self.faulted and not self._unsafe_seen:
            others = [name for name in files if name not in self.sessions and not name.startswith("../")]
            self.check("sink.one-file", not others, "one file per session", "also " + ", ".join(others))

    def _note_litter(self, session: Session, turn: Turn) -> None:
        session.litter = {name: by_kill for name, by_kill in session.litter.items() if name in self.files}
        if turn.killed or turn.faulted:
            for name in self.files.keys() - self._files_before_turn.keys() - self.sessions.keys():
                session.litter[name] = turn.killed

    # One change of one file.

    def _judge_sizes(self, turn: Turn, before: int, after: int) -> None:
        """A file too large for the history to keep, so that only its size can be judged."""
        self._ledger_applies, self._warnings.most = False, math.inf
        fits = before + turn.size <= self.cap
        by_default = self._probes_default(before)
        if turn.event and not self.faulted and (fits or by_default):
            self.check(
                "common.defaults" if by_default else "sink.tail",
                after == before + turn.size if fits else after <= max(self.cap, before),
                f"a cap of {self.cap} bytes, and so " + ("an append" if fits else "no append"),
                f"a {turn.size}-byte event take the file from {before} to {after} bytes",
            )

    def _judge_change(self, session: Session, turn: Turn, before: Content, after: Content) -> None:
        appended = not before.torn and after.file.data.startswith(before.file.data)
        fresh = after.lines[len(before.lines) :] if appended else _fresh_lines(before, after)
        changed = not appended or any(line.kind == "seam" for line in fresh)
        trim = (
            Trim(self, session, turn, before, after, self.cap) if changed and is_trim(before, after) else None
        )

        if trim and (turn.killed or turn.faulted) and trim.unfinished:
            rule, what = ("sink.atomic", "a kill") if turn.killed else ("sink.degrade", "a fault")
            expected = f"the old content ({before.file.size} bytes) or all of the new after {what} in a trim"
            self.fail(rule, expected, f"{after.file.size} bytes that are neither")
            self.lost = True
            return
        if not self._check_lines(session, turn, before, fresh, trimmed=bool(trim)):
            self.lost = True
            return

        stored = turn.number in session.stored or turn.number in session.doubtful
        touched = stored or bool(trim)
        if turn.event and not stored and (turn.size > self.cap // 2 or before.tail_budget(self.cap) < 0):
            session.slack.add(turn.size)
        if session.stopped and not session.mute:
            self.check("sink.degrade", not touched, "no more writes after a failed trim", "the file change")
        if turn.size > self.cap:
            seen = f"a {turn.size}-byte event take it from {before.file.size} to {after.file.size} bytes"
            self.check(
                "sink.oversize",
                not touched and all(line.kind == "fragment" for line in fresh),
                "the file untouched",
                seen,
            )
        if trim:
            trim.check()
            self._check_tidy(session, turn, before, after)
        elif fresh:
            markers = [line for line in fresh if line.kind == "seam"]
            seen = f"one appended: {excerpt(markers[0].raw)}" if markers else ""
            self.check("sink.one-marker", not markers, "a seam marker only from a trim", seen)
            check_order(self, after.lines[-len(fresh) - 2 :])
        self._check_cost(session, turn, before, after, trimmed=bool(trim))
        if turn.event and not turn.killed:
            self._judge_event(session, turn, before, stored=stored, trimmed=bool(trim))

    def _check_lines(
        self, session: Session, turn: Turn, before: Content, fresh: list[Line], *, trimmed: bool
    ) -> bool:
        """`common.whole-lines` and `common.torn-tail`. False if the file can no longer be followed."""
        for line in fresh:
            if line.kind == "fragment":
                if not self._check_fragment(session, turn, before, line):
                    return False
            elif line.kind == "event":
                event, size = session.handed.get(line.number, (None, 0))
                if event != line.value or line.size != size:
                    expected = (
                        f"the {size}-byte line {excerpt(encode(event))}"
                        if event
                        else "an event of this session"
                    )
                    self.fail(
                        "common.whole-lines", expected, f"the {line.size}-byte line {excerpt(line.raw)}"
                    )
                    return False
                twice = line.number in session.stored
                if not self.check(
                    "common.whole-lines", not twice, "no event stored twice", f"n={line.number} again"
                ):
                    return False
                session.stored.add(line.number)
                self.checks["common.torn-tail"] += before.torn
            elif line.kind == "legacy" and not trimmed and not self.faulted:
                self.fail("sink.tail", "an emit to add nothing but its event", f"it add {excerpt(line.raw)}")
        return True

    def _check_fragment(self, session: Session, turn: Turn, before: Content, line: Line) -> bool:
        torn = before.lines[-1].raw if before.torn else None
        if torn and line.raw == torn + b"\n":
            return True
        glued = turn.event and line.size > turn.size and parse(line.raw[-turn.size :]) == turn.event
        # A sink that cannot tell whether a failed write left a fragment may end one that is not there.
        needless_newline = line.raw == b"\n" and (self.faulted or session.slack.events)
        if glued and (turn.tore or line.raw[: -turn.size] == torn):
            self.fail(
                "common.torn-tail", "the event on a line of its own", f"it glued on: {excerpt(line.raw)}"
            )
            session.doubtful.add(turn.number)
        elif not (turn.tore or turn.killed or needless_newline or line.number in session.doubtful):
            self.fail("common.whole-lines", "whole lines, as no write was cut short", repr(excerpt(line.raw)))
            return False
        self._note_fragment(session, line)
        return True

    def _note_fragment(self, session: Session, line: Line) -> None:
        session.slack.add(line.size + (not line.raw.endswith(b"\n")))
        if line.number is not None:
            session.doubtful.add(line.number)

    def _check_tidy(self, session: Session, turn: Turn, before: Content, after: Content) -> None:
        if turn.faulted or turn.killed or session.faulted or self._all_faulted:
            return
        old, new = before.file.mode, after.file.mode
        self.check("sink.tidy", old == new, f"mode {old:04o} after the trim", f"mode {new:04o}")
        if left := [name for name, by_kill in session.litter.items() if by_kill and name in self.files]:
            self.fail(
                "sink.tidy", "the next trim to remove the temp file that a kill left", f"{left[0]} remain"
            )

    def _check_cost(
        self, session: Session, turn: Turn, before: Content, after: Content, *, trimmed: bool
    ) -> None:
        replaced = (
            before.file.size and before.file.inode != after.file.inode and not before.of_kind("fragment")
        )
        if self.faulted or not (trimmed or replaced):
            return
        written = max(after.file.size, sum(call.stored for call in turn.calls))
        session.trim_bytes += written - (turn.size if turn.number in session.stored else 0)
        allowance = 2 * session.handed_bytes + self.cap
        self.check(
            "sink.amortised",
            session.trim_bytes <= allowance,
            f"trims to write at most {allowance} bytes for the {session.handed_bytes} handed in",
            f"{session.trim_bytes}",
        )

    # What became of the event.

    def _judge_event(
        self, session: Session, turn: Turn, before: Content, *, stored: bool, trimmed: bool
    ) -> None:
        size = before.file.size + before.torn
        fits = size + turn.size <= self.cap
        promised = fits or (
            turn.size <= self.cap // 2 < before.file.size and before.tail_budget(self.cap) >= 0
        )
        due = self._warnings
        due.most += trimmed or before.torn  # a sink may mention a trim or a repair

        if session.stopped and not session.mute:
            due.most += not promised and not session.refused
            due.rule, due.cause = due.rule or "sink.degrade", due.cause or "a session that has stopped"
        elif turn.faulted and not fits and not trimmed and not before.torn and self._began_trim(turn):
            self.check(
                "sink.degrade", not stored, "the file as it was after a failed trim", "the event added"
            )
            due.least += not session.faulted
            due.most += math.inf if session.faulted else 1 + (not promised)
            due.rule, due.cause = "sink.degrade", "the failed trim"
            session.stopped = True
        elif turn.faulted or session.faulted or session.mute or self._all_faulted:
            session.faulted |= turn.faulted
            due.most = math.inf
        elif promised:
            self._check_stored(session, turn, before, stored=stored)
            if fits and trimmed and not self.faulted:
                self.fail(
                    "sink.tail", "an event that fits to be appended, and nothing else", "a trim as well"
                )
        elif not stored:
            due.least += not session.refused
            due.most += not session.refused
            due.rule, due.cause = "sink.oversize", "the session's refusals for size"
            session.refused = True
        session.just_refused = turn.size > self.cap

    def _began_trim(self, turn: Turn) -> bool:
        return any(call.creates and call.name not in self.sessions for call in turn.calls)

    def _check_stored(self, session: Session, turn: Turn, before: Content, *, stored: bool) -> None:
        """The event had to be stored. Which rule says so depends on what came before."""
        if self.instance_faulted:
            rule = "sink.degrade"  # the fault was another session's
        elif session.litter and not stored:
            rule = "sink.tidy"
        elif session.just_refused and before.file.size + turn.size < self.cap:
            rule = "sink.oversize"
        elif session.found_full or self.faulted:
            rule = "sink.resume"
        else:
            rule = "sink.tail"
        expected = f"the {turn.size}-byte event in the {before.file.size}-byte file of session {session.id}"
        if rule != "sink.degrade" or not stored:  # going on is not enough to show that a sink degrades
            unless = None if rule == "sink.tail" or before.file.size > self.cap else "sink.tail"
            self.check(rule, stored, expected, "it missing", unless=unless)
        session.found_full &= before.file.size >= self.cap
        if not stored:
            session.mute, self._warnings.most = True, math.inf


def _fresh_lines(before: Content, after: Content) -> list[Line]:
    """The lines of `after` that `before` does not account for. A rewrite may reorder an event's keys."""

    def key(line: Line) -> object:
        return (line.number, line.size) if line.kind == "event" else line.raw

    old: dict[object, list[Line]] = {}
    for line in before.lines:
        old.setdefault(key(line), []).append(line)
    return [
        line for line in after.lines if not (old.get(key(line)) and old[key(line)].pop().value == line.value)
    ]
