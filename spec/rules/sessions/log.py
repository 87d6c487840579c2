"""All the sessions of a logger, and the questions that rules ask about them. Asking changes nothing."""

import json
from collections.abc import Iterable
from itertools import takewhile

from tailproof.spec.history import Files, Setting
from tailproof.spec.rules.rotating.contents import Contents, Logs
from tailproof.spec.rules.rotating.log import LEAST_TAIL, MARKER_BYTES, Log
from tailproof.spec.rules.rotating.moments import Moment
from tailproof.spec.rules.rotating.periods import DAY
from tailproof.spec.rules.rotating.records import LogRecord, named
from tailproof.spec.rules.sessions.session import Receipt, Session

AGE_GRACE_SECONDS = DAY  # for a logger that prunes by the date, or by a timer


class SessionLog(Log):
    def __init__(self, setting: Setting) -> None:
        super().__init__(setting)
        self.sessions: dict[str, Session] = {}  # by id
        self.receipts: dict[LogRecord, Receipt] = {}
        self.owners: dict[int, set[Session]] = {}  # by inode: whose records a log file holds, or last held
        self.now = 0.0
        self.max_age = 0.0  # seconds, under retention by age
        self.smallest_cap = 0  # of any instance
        self.begun = 0  # how often a session without a file has got one
        self.power_was_lost = False
        self.mixed: str | None = None  # the first file that held two sessions, in words
        self.escaped: str | None = None  # the first file outside the directory that held a record, in words
        self.outlived: dict[
            Session, tuple[Session, float]
        ] = {}  # a newer one that went, and its own `latest`
        self.last_harmed = 0  # the number of the last record before the latest fault or kill
        self.harmed: set[Session] | None = set()  # by failed writes; None once any other call has failed
        # Of the newest instance:
        self.found: set[Session] = set()  # that had a file when it was opened
        self.count_found = 0
        self.last_begun_at: float | None = None  # when it was last handed a record that began a session
        self.hit: set[Session] | None = set()  # whose records a fault may cost; None for all
        self.reported_after = 0  # how many records had been handed in at its latest report

    def session_of(self, record: LogRecord) -> Session:
        return self.receipts[record].session

    def sessions_in(self, contents: Contents) -> set[Session]:
        return set(map(self.session_of, contents.whole + contents.fragments))

    def streams(self) -> list[Logs]:
        return [session.logs for session in self.sessions.values() if session.logs]

    @property
    def rotations(self) -> int:
        """A new session takes the place of a rotation."""
        return self.begun

    @property
    def has_rotated(self) -> bool:
        """Whether a session has been removed, or has been handed more than fits."""
        return any(each.removals or self.outgrew(each, self.instance.cap) for each in self.sessions.values())

    # Which records have to be written.

    def longest(self, record: LogRecord) -> int:
        """A logger that wraps its records may name the session in each."""
        id_bytes = len(json.dumps(self.session_of(record).id)) if self.directory.wrapping != 0 else 0
        return super().longest(record) + id_bytes

    def outgrew(self, session: Session, size: float) -> bool:
        """Whether all the session's records may take more than this size."""
        return session.largest > size or _exceeds(map(self.longest, session.records), size)

    def may_be_refused(self, record: LogRecord) -> bool:
        """Whether its session may have been full. One refusal may make it full for all that follow."""
        if not self.declared.stops_when_full:
            return False
        receipt = self.receipts[record]

        def may_count(other: LogRecord) -> bool:
            theirs = self.receipts[other]
            if other.seen:  # and not yet a part of the size
                return theirs.stored_after >= record.number
            return theirs.removals == receipt.removals

        ahead: Iterable[LogRecord] = receipt.session.records
        if not self.author:  # another writer's later record may overtake this one
            ahead = takewhile(lambda other: other.number <= record.number, ahead)
        room = self.smallest_cap - MARKER_BYTES - len(json.dumps(receipt.session.id)) - receipt.size
        return _exceeds(map(self.longest, filter(may_count, ahead)), room)

    def owed(self) -> list[LogRecord]:
        return [record for record in super().owed() if record.seen or not self.may_be_refused(record)]

    def unwritten(self) -> list[LogRecord]:
        return [record for record in self.owed() if not record.seen and not self.would_be_gone(record)]

    def would_be_gone(self, record: LogRecord) -> bool:
        """A logger need not write a record only to remove it, with its session or by a cut."""
        session, time = self.session_of(record), self.receipts[record].time
        if not self.author and any(each.number < record.number for each in session.present):
            return False
        if self.declared.cuts_sessions and session.present and self.outgrew(session, self.instance.cap / 2):
            return True
        return not self.why_kept(session, time)

    # Which sessions may go.

    def newer_than(self, session: Session, time: float) -> list[Session]:
        """The others that a logger may take to be written since this time, and to need a file."""
        return [
            other
            for other in self.sessions.values()
            if other is not session
            and other.may_be_written_since(time)
            and (other.logs or other.unseen or not self.sees_calls)
        ]

    def why_kept(self, session: Session, written: float) -> str | None:
        """Why a session that was last written then may not be removed now, in words. None if it may."""
        declared, keep = self.declared, self.instance.keep
        if declared.retention == "none":
            return "although it declares that it removes none"
        if declared.retention == "age":
            age = self.now - written
            return f"after {age:,.0f} of {self.max_age:,.0f} s" if age < self.max_age - 1 else None
        if declared.retention == "instance" and session in self.found:
            return None
        newer = self.newer_than(session, written)
        # A loss of power may leave files with no trace of whose they are.
        count = len(newer) + self.power_was_lost * sum(not owners for owners in self.owners.values())
        if count >= keep:
            return None
        if not declared.total:
            return f"with only {count} newer" if count else "although none was newer"
        size = sum(each.largest + sum(map(self.longest, each.unseen)) for each in [session, *newer])
        is_far_below = size <= (self.instance.cap * (keep - 1) if newer else self.total)
        return f"although it and all newer ones had only {size} bytes" if is_far_below else None

    def wrong_loss(self, session: Session) -> str | None:
        """What the session has lost that neither its removal nor a cut explains, in words."""
        if not session.lost:
            return None
        if session.removed_early:
            return f"{session} removed {session.removed_early}{self.elsewhere(list(session.lost))}"
        lost = f"{named(session.lost)} of {session} deleted"
        if not (self.declared.cuts_sessions and self.outgrew(session, self.smallest_cap / 2)):
            return lost + " although its file was not full" * self.declared.cuts_sessions
        if self.author:  # with several writers the numbers do not give the order in the file
            return None
        newest_lost = max(record.number for record in session.lost)
        has_gap = not session.cuts.met_damage and any(each.number < newest_lost for each in session.present)
        since = (self.longest(record) for record in session.records if record.number >= newest_lost)
        cut_too_much = self.declared.trims and not _exceeds(since, self.smallest_cap * LEAST_TAIL - 1)
        is_torn = any(session.lost.intersection(each.fragments) for each in session.logs.values())
        return f"{lost}, and {named(session.present)} kept" if has_gap or cut_too_much or is_torn else None

    # Which sessions must go. These take the files, so that they can be asked of a `peek` too.

    def count_in(self, logs: Logs) -> int:
        """How many sessions these files stand for. One that has never held a record counts as a session."""
        owners = [self.sessions_in(each) or self.owners.get(inode, set()) for inode, each in logs.items()]
        sessions, unowned = set[Session]().union(*owners), owners.count(set())
        if self.declared.cuts_sessions and not self.declared.trims:  # each may have begun a further file
            unowned = max(0, unowned - len(sessions))
        return len(sessions) + unowned

    def surplus(self, logs: Logs) -> list[str]:
        if not self.declared.counts_files or self.unseen_interruptions:
            return []
        most = self.most_files
        if self.declared.retention == "instance":
            most += self.count_found
        elif self.interruptions or self.last_begun_at is None:
            most = max(most, self.count_found)
        too_many = self.count_in(logs) > most + self.interruptions
        return sorted(each.name for each in logs.values()) if too_many else []

    def had_to_prune(self) -> bool:
        can_tell = self.declared.counts_files and not self.unseen_interruptions
        return can_tell and self.begun > self.most_files + self.interruptions

    def expired(self) -> list[Session]:
        """Under retention by age: those that were long overdue when the newest instance began a session."""
        if self.declared.retention != "age" or self.last_begun_at is None:
            return []
        limit = self.last_begun_at - self.max_age - AGE_GRACE_SECONDS
        return [each for each in self.sessions.values() if each.latest < limit]

    def overdue(self, logs: Logs) -> list[Session]:
        """The expired sessions that still have a file, if they are more than faults and slack excuse."""
        overdue = [each for each in self.expired() if each.logs.keys() & logs.keys()]
        excused = self.unseen_interruptions or len(overdue) <= self.interruptions + self.declared.slack_files
        return [] if excused else overdue

    def leftovers(self, logs: Logs, files: Files) -> list[str] | None:
        """The names of what a kill has left of old sessions. None while it is too early to tell."""
        if not self.declared.counts_files or self.declared.retention == "instance":
            return None
        if self.strays.healthy_rotations(self.begun) <= self.most_files or self.unseen_interruptions:
            return None
        return sorted(
            contents.name
            for contents in [*logs.values(), *self.directory.undeclared(files)]
            if self.strays.is_as_a_kill_left_it(contents.file)
            and any(each.records[-1].number <= self.last_harmed for each in self.sessions_in(contents))
        )


def log_of(moment: Moment) -> SessionLog:
    assert isinstance(moment.log, SessionLog)
    return moment.log


def _exceeds(sizes: Iterable[int], limit: float) -> bool:
    """Whether their sum does. It stops early, since a long run has thousands of records."""
    total = 0
    for size in sizes:
        total += size
        if total > limit:
            return True
    return False
