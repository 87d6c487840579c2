"""The observer of the `sink` profile.

The harness emits one event a request, and a sink has done its work when it replies. So the observer
sums up the calls of a request in an `Exchange`, looking only at sizes meanwhile, and when the request
ends it hands each session's file that may have changed to the `Follower`.
"""

import re
from dataclasses import replace

from tailproof.spec import history
from tailproof.spec.history import WHOLE_FILE_BYTES, Call, File, Files, Json, Request, Rest, Setting
from tailproof.spec.lines import encode, is_count
from tailproof.spec.rules.observer import Observer, Tell
from tailproof.spec.rules.sink.content import NO_FILE, SUFFIX, read
from tailproof.spec.rules.sink.follower import Follower, note_fragment
from tailproof.spec.rules.sink.interim import Interim
from tailproof.spec.rules.sink.moments import (
    LargeFileEmitted,
    Listed,
    MadeOutside,
    Resized,
    UnsafeEmitEnded,
    WarningsRead,
)
from tailproof.spec.rules.sink.session import Exchange, LeftBy, Session, WarningsDue

DEFAULT_CAP = 10_485_760
SAFE_SESSION = re.compile(r"[A-Za-z0-9_-]{1,32}")


class SinkObserver(Observer):
    def __init__(self, setting: Setting, tell: Tell) -> None:
        super().__init__(setting, tell)
        self.sessions: dict[str, Session] = {}  # by file name
        self.files: Files = {}
        self.cap = DEFAULT_CAP
        self._follower = Follower(self)
        self._exchange = Exchange()
        self._files_at_request: Files = {}
        self._unsafe_seen = False
        self._begin_instance()

    def _begin_instance(self) -> None:
        self._follower.begin_instance()
        self._warnings_so_far = 0
        self._handed_in = 0
        self._ledger_applies = not self.files
        for session in self.sessions.values():
            session.begin_instance(self.cap)

    def on_placed(self, placed: history.Placed) -> None:
        name, self.files = placed.name, placed.files
        content = read(placed.files[name])
        session = self.sessions[name] = Session(name.removesuffix(SUFFIX), content, cut=content.dropped)
        for line in content.lines:
            if line.number is not None:
                session.handed[line.number] = line.value, len(encode(line.value))
                session.stored.add(line.number)
            if line.kind == "fragment":
                note_fragment(session, line)

    def on_request(self, request: Request) -> None:
        super().on_request(request)
        self._exchange = Exchange(began=request.time, faulted=self.obstacle_set, tore=self.obstacle_set)
        self._files_at_request = self.files
        if request.op == "open":
            cap = self.config.get("maxBytes", DEFAULT_CAP)
            if cap != self.cap:
                for session in self.sessions.values():
                    session.handed_bytes = session.trim_bytes = 0
            self.cap = cap
            self._begin_instance()
        elif request.op == "emit":
            (event,) = request.fields["events"]
            self._on_emit(event)

    def on_reply(self, reply: history.Reply) -> None:
        if not self._exchange.unsafe:  # only `sink.confined` speaks of an unsafe id
            super().on_reply(reply)
        self._exchange.threw, self._exchange.ended = not reply.ok, reply.time
        self._end_exchange(reply.files)

    def on_killed(self, record: history.Killed) -> None:
        super().on_killed(record)
        self._exchange.killed = True
        self._end_exchange(record.files)

    def on_died(self, record: history.Died) -> None:
        if not self._exchange.unsafe:
            super().on_died(record)
        self.faulted = self._exchange.killed = True
        self._end_exchange(record.files, death=record.how)

    def _on_emit(self, event: Json) -> None:
        exchange, name = self._exchange, event["sessionId"] + SUFFIX
        if not SAFE_SESSION.fullmatch(event["sessionId"]):
            exchange.unsafe = self._unsafe_seen = True
            self._lose_count()
            return
        exchange.event, exchange.number, exchange.size = event, event["n"], len(encode(event))
        if name not in self.sessions:
            self.sessions[name] = Session(event["sessionId"])
        self.sessions[name].handed[exchange.number] = event, exchange.size
        self.sessions[name].handed_bytes += exchange.size
        self._handed_in += 1

    def _lose_count(self) -> None:
        """An event's fate is unknown, and so are the stats that go with it."""
        self._ledger_applies = False
        self._follower.warnings.allow_any_more()

    def on_call(self, call: Call) -> None:
        super().on_call(call)
        exchange = self._exchange
        exchange.made_calls = True
        exchange.faulted |= call.injected
        exchange.tore |= call.short
        exchange.began_trim |= call.creates and call.name not in self.sessions
        exchange.written += call.stored
        if call.files is not self.files:
            self._see_files(call.files, f"the {call.kind} of {call.name or 'a removed file'}")

    def _see_files(self, files: Files, cause: str) -> None:
        exchange = self._exchange
        for name, session in self.sessions.items():
            old, new = self.files.get(name, NO_FILE), files.get(name, NO_FILE)
            if new is old or new == old:
                continue
            if name not in exchange.interims:
                exchange.interims[name] = Interim(session.content, exchange.number, session.doubtful)
            exchange.interims[name].note(new, cause)
            if new.size != old.size and not self._probes_default(old):
                self.tell(Resized(name, old.size, new.size, self.cap, cause))
        if exchange.unsafe:
            for name in files:
                if name.startswith("../") and name not in self.files:
                    self.tell(MadeOutside(name))
        self.files = files

    def _probes_default(self, file: File) -> bool:
        """Whether a wrong size would be a matter for `common.defaults`."""
        return "maxBytes" not in self.config and self._nears_the_default(file)

    def _nears_the_default(self, file: File) -> bool:
        """Also where the config spells the default out, to tell a wrong default from a cap that is missed."""
        is_near = self.cap == DEFAULT_CAP and file.size > DEFAULT_CAP // 2
        return is_near and self._exchange.event is not None and not self.faulted

    def _end_exchange(self, files: Files, death: str | None = None) -> None:
        if files is not self.files:
            self._see_files(files, "the request")
        exchange = self._exchange
        if exchange.unsafe:
            self.tell(UnsafeEmitEnded(death))
        self._follower.all_faulted |= exchange.faulted and not exchange.event
        for name, session in self.sessions.items():
            file = files.get(name, NO_FILE)
            if exchange.event and exchange.event["sessionId"] == session.id:
                self._follow(session, exchange, file)
                self._note_leftovers(session, exchange)
            elif file != session.content.file:
                self._follow(session, replace(exchange, event=None, number=None, size=0), file)
        if exchange.threw:
            self._follower.warnings = WarningsDue()
            self._follower.warnings.allow_any_more()
        if exchange.event and not self.faulted and not self._unsafe_seen:
            others = [name for name in files if name not in self.sessions and not name.startswith("../")]
            self.tell(Listed(others))
        self._exchange = Exchange()

    def _follow(self, session: Session, exchange: Exchange, file: File) -> None:
        old, after = session.content.file, read(file, session.content, session.doubtful)
        if old.whole and file.whole:
            self._follower.follow(session, exchange, after, self.cap, self.files)
        else:
            self._follow_sizes(session, exchange, old, file)
        session.content = after

    def _follow_sizes(self, session: Session, exchange: Exchange, old: File, new: File) -> None:
        """Of a file too large for the history to keep. Sizes are all that the test of the default needs."""
        probes_default = exchange.event is not None and self._probes_default(old)
        self._lose_count()
        if exchange.event and not self.faulted:
            self.tell(LargeFileEmitted(old, new, exchange, self.cap, probes_default))
        if exchange.event is None or not self._nears_the_default(old):
            self.gave_up = (
                f"{session.id}{SUFFIX} has {max(old.size, new.size)} bytes, "
                f"and the lines of a file above {WHOLE_FILE_BYTES} bytes cannot be judged"
            )

    def _note_leftovers(self, session: Session, exchange: Exchange) -> None:
        session.leftovers = {name: by for name, by in session.leftovers.items() if name in self.files}
        if exchange.killed or exchange.faulted:
            for name in self.files.keys() - self._files_at_request.keys() - self.sessions.keys():
                session.leftovers[name] = LeftBy.KILL if exchange.killed else LeftBy.FAULT

    def on_rest(self, rest: Rest) -> None:
        super().on_rest(rest)
        due, self._follower.warnings = self._follower.warnings, WarningsDue()
        if rest.stats is None:
            self._follower.warnings.allow_any_more()
            return
        warnings = rest.stats.get("warnings", "absent")
        self.tell(WarningsRead(due, self._warnings_so_far, warnings))
        if is_count(warnings):
            self._warnings_so_far = warnings
        if self._ledger_applies and not rest.closed:
            whole = sum(len(session.content.of_kind("event")) for session in self.sessions.values())
            doubtful = sum(len(session.doubtful) for session in self.sessions.values())
            self.tell_count(rest.stats, self._handed_in, whole, doubtful)
