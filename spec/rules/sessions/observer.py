"""Follows a logger with sessions through a history.

The observer of `rotating` finds the records in the files, and follows instances and faults. This one adds
whose each record is, when each session was written, and which sessions a failed call concerns.
"""

import math
import os
from dataclasses import replace

from tailproof.spec.history import (
    Call,
    Descriptors,
    Files,
    Hindered,
    Placed,
    PowerLost,
    Quiet,
    Reply,
    Request,
    Rest,
    Setting,
)
from tailproof.spec.rules.observer import Tell
from tailproof.spec.rules.rotating.declared import is_log
from tailproof.spec.rules.rotating.observer import RotatingObserver
from tailproof.spec.rules.rotating.tidiness import archives
from tailproof.spec.rules.sessions.follower import Follower
from tailproof.spec.rules.sessions.log import SessionLog
from tailproof.spec.rules.sessions.session import Session


class SessionObserver(RotatingObserver):
    log: SessionLog

    def __init__(self, setting: Setting, tell: Tell) -> None:
        super().__init__(setting, tell)
        self.log = SessionLog(setting)
        self._follower = Follower(self.log)

    def is_tidy(self, files: Files) -> bool:
        log = self.log
        logs = log.directory.peek(files)
        if log.surplus(logs) or log.exceeds_total(logs) or log.overdue(logs) or log.leftovers(logs, files):
            return False
        flaws = (flaw for _, flaw in archives(logs, faulted=self.faulted))
        return not (log.instance.close_replied and any(flaws))

    # Requests.

    def on_request(self, request: Request) -> None:
        self._follower.note_time(request.time)
        if request.op != "emit":
            super().on_request(request)
            return
        events, known = request.fields["events"], len(self.log.records)
        super().on_request(replace(request, fields={"events": [event["record"] for event in events]}))
        self._follower.hand_in(self.log.records[known:], [event["session"] for event in events])

    def _begin_instance(self) -> None:
        super()._begin_instance()
        log = self.log
        log.smallest_cap = min(log.smallest_cap or log.instance.cap, log.instance.cap)
        log.max_age = self.config.get("maxAgeMs", 0) / 1000
        log.found = {session for session in log.sessions.values() if session.logs}
        log.count_found, log.last_begun_at, log.reported_after = log.count_in(log.logs), None, 0
        log.hit = None if self.obstacle_set else set()

    def on_reply(self, reply: Reply) -> None:
        self._follower.note_time(reply.time)
        super().on_reply(reply)

    def _note_report(self) -> None:
        super()._note_report()
        self.log.reported_after = len(self.log.records)

    # Faults.

    def on_call(self, call: Call) -> None:
        if call.injected:
            self._note_whom_it_hits(call)
        super().on_call(call)

    def _note_whom_it_hits(self, call: Call) -> None:
        """A failed write concerns the session that it is for, and any other call all that are waiting."""
        log = self.log
        own = log.owners.get(call.inode or 0, set()) | set(map(log.session_of, self._offered_by(call)))
        waiting = {session for session in log.sessions.values() if session.unseen}
        on_a_log = any(name and is_log(name, log.declared.files) for name in (call.name, call.target))
        writes = call.kind == "write" or (call.kind == "open" and call.flags & os.O_ACCMODE != os.O_RDONLY)
        if not (own or on_a_log):  # the directory, or a file that serves all sessions, such as an index
            log.hit = log.harmed = None
        elif writes:
            log.hit, log.harmed = _joined(log.hit, own or waiting), _joined(log.harmed, own or waiting)
        else:
            log.hit, log.harmed = _joined(log.hit, own | waiting), None

    def on_hindered(self, record: Hindered) -> None:
        super().on_hindered(record)
        self.log.hit = self.log.harmed = None

    def _note_interruption(self) -> None:
        super()._note_interruption()
        self.log.last_harmed = len(self.log.records)
        for session in self.log.sessions.values():
            session.earliest = session.earliest_at_rest

    def on_power_lost(self, lost: PowerLost) -> None:
        super().on_power_lost(lost)
        self.log.power_was_lost = True
        for session in self.log.sessions.values():  # neither the times of files nor an index need survive
            session.earliest = session.earliest_at_rest = -math.inf

    # Files.

    def _look(self, files: Files, *, short: bool = False) -> None:
        if files is not self.log.directory.files:
            super()._look(files, short=short)
            self._follower.look(faulted=self.faulted)

    def on_placed(self, placed: Placed) -> None:
        super().on_placed(placed)
        self._follower.look(faulted=True, by_harness=True)

    def on_quiet(self, quiet: Quiet) -> None:
        self.log.now = quiet.time  # what it finds gone, if calls are not seen, may have gone only just now
        super().on_quiet(quiet)
        self._follower.note_time(quiet.time)
        if self.log.declared.trims and not quiet.held:
            for session in self.log.sessions.values():
                session.cuts.settle(session.logs)

    def on_rest(self, rest: Rest) -> None:
        super().on_rest(rest)
        for session in self.log.sessions.values():
            session.earliest_at_rest = session.earliest

    def on_descriptors(self, record: Descriptors) -> None:
        self.tell(record)


def _joined(sessions: set[Session] | None, more: set[Session]) -> set[Session] | None:
    return None if sessions is None else sessions | more
