"""Plays the steps of `rotating` for a logger with sessions: each record goes with the id of its session."""

import zlib
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import cycle

from tailproof.profiles.rotating.run import RotatingRun
from tailproof.spec.history import Descriptors, Json, Reply
from tailproof.spec.rules.sessions import RULES
from tailproof.spec.rules.sessions.observer import SessionObserver
from tailproof.spec.rules.sessions.separation import MOST_DESCRIPTORS
from tailproof.spec.rules.sessions.session import TICK_SECONDS, Session
from tailproof.spec.steps.common import Fault
from tailproof.spec.steps.rotating import NEW_SESSION, CountDescriptors, Emit, FailSession
from tailproof.spec.steps.step import Step

LONG_ID = "x" * 300  # longer than a file name can be
GAP_SECONDS = 1.5 * TICK_SECONDS  # between the records of two sessions, so that their files' times differ
IDLE_SECONDS = 600  # given to a logger that closes the files of idle sessions


class SessionRun(RotatingRun):
    rules = RULES
    observer: SessionObserver

    _ids: Iterator[str]  # for the records of the step that is being played
    _new_ids = 0
    _last_id = "a"

    # What the engine and the hazards ask.

    @property
    def current_session(self) -> Session | None:
        """The one that was handed the last record."""
        return self.observer.log.sessions.get(self._last_id)

    def sized_emit(self, size: int, count: int, text: str) -> Emit:
        """A few records go to the first session that has room. Among many, every third begins a new one."""
        log = self.observer.log
        ids = (id for id in "abcdef" if id not in log.sessions or not self._is_full(log.sessions[id]))
        id = next(ids, NEW_SESSION)
        return replace(super().sized_emit(size, count, text), session=(id, id, NEW_SESSION))

    def _is_full(self, session: Session) -> bool:
        return self._declared.stops_when_full and bool(session.unseen)

    def rotations(self) -> int:
        """Sessions that were removed, and cuts."""
        return sum(each.removals + each.cuts.count for each in self.observer.log.sessions.values())

    def room(self) -> int:
        active = self.current_session and self.current_session.logs.newest()
        wrapping = self.observer.log.directory.wrapping or 0
        return int(self.config["maxBytes"]) - wrapping - (len(active.data) if active else 0)

    def event_makers(self, emit: Step) -> Iterator[Callable[[], object]]:
        assert isinstance(emit, Emit)
        sizes = self._sizes_of(emit)
        return iter([partial(self._event, size, emit, next(self._ids)) for size in sizes])

    # Records.

    def _sizes_of(self, step: Emit) -> list[int]:
        self._ids = map(self._spelt_out, cycle(step.sessions))
        return super()._sizes_of(step)

    def _spelt_out(self, id: str) -> str:
        if id == NEW_SESSION:  # a hash, so that the order of the names says nothing of their age
            self._new_ids += 1
            return f"{zlib.crc32(b'%d' % self._new_ids):08x}"
        return id.replace("{long}", LONG_ID).replace("{root}", self.disk.root)

    def _record(self, size: int, step: Emit) -> object:
        return self._event(size, step, next(self._ids))

    def _event(self, size: int, step: Emit, id: str) -> Json:
        return {"session": id, "record": super()._record(size, step)}

    def request(self, op: str, fields: Json | None = None) -> Reply | None:
        if op == "emit" and fields:
            ids = [event["session"] for event in fields["events"]]
            if self.observer.log.sessions.keys() - ids[:1]:
                self._let_a_tick_pass(ids)
            self._last_id = ids[-1]
        return super().request(op, fields)

    def _let_a_tick_pass(self, ids: list[str]) -> None:
        """Unless the same session is written again, or the time has passed anyway."""
        others = (each for each in self.observer.log.sessions.values() if {each.id} != set(ids))
        latest = min(max(each.latest for each in others), self.simulation.now())
        if (seconds := latest + GAP_SECONDS - self.simulation.now()) > 0:
            self.pause(seconds)

    # Steps.

    def perform(self, step: Step) -> None:
        match step:
            case FailSession():
                self.fail_session(step)
            case CountDescriptors():
                self.count_descriptors()
            case _:
                super().perform(step)

    def fail_session(self, step: FailSession) -> None:
        session = self.observer.log.sessions.get(self._spelt_out(step.session))
        if session and session.logs and self.simulation.setting.sees_calls:
            names = {contents.name for contents in session.logs.values()}
            self.gate.arm_for(names, Fault(call=step.call, errno=step.errno, lasting=True))

    def count_descriptors(self) -> None:
        self.flush()
        self.drain()
        self.come_to_rest()
        if len(self.simulation.descriptors()) > MOST_DESCRIPTORS:
            self.wait(IDLE_SECONDS)
            self.emit(Emit(session=NEW_SESSION))  # the logger may look for idle files only now
            self.flush()
            self.come_to_rest()
        log = self.observer.log
        self.record(
            Descriptors(self.simulation.descriptors(), len(set(map(log.session_of, log.handed_in()))))
        )
