"""The part of the observer that follows the sessions' files, one request at a time.

A request takes a file from one content to the next. `follow` works out what kind of change that was,
accounts for each new line, and then for the request's event. What became of the event moves the
session to its next `Standing`, and says how many warnings are due.
"""

import re

from tailproof.spec.history import Files
from tailproof.spec.lines import parse
from tailproof.spec.rules.observer import Observer
from tailproof.spec.rules.sink.content import SUFFIX, Content, Counts, Line, fresh_lines, is_trim
from tailproof.spec.rules.sink.moments import (
    AfterFailedTrim,
    Appended,
    Change,
    Circumstance,
    EventAppeared,
    FragmentAppeared,
    Origin,
    OversizeEmitted,
    Rewritten,
    StoreDue,
    TrimBrokeOff,
    TrimFailed,
)
from tailproof.spec.rules.sink.session import Exchange, LeftBy, Session, Standing, WarningCause, WarningsDue
from tailproof.spec.rules.sink.trim import Trim, TrimUndisturbed, TrimWatched

RETRY_SECONDS = 60  # from a failed trim to the next try

_NEVER_IN_JSON = re.compile(rb"[\x00-\x09\x0b-\x1f]")


class Follower:
    def __init__(self, observer: Observer) -> None:
        self._observer = observer
        self._tell = observer.tell
        self._seen_to_trim = False  # or to try, by any instance
        self.begin_instance()

    def begin_instance(self) -> None:
        self.warnings = WarningsDue()
        self.all_faulted = False  # a fault outside any session's emit, so that each may stop or go on

    def follow(self, session: Session, exchange: Exchange, after: Content, cap: int, files: Files) -> None:
        before = session.content
        appended = before.is_start_of(after.file)
        fresh = after.lines[len(before.lines) :] if appended else fresh_lines(before, after)
        trimmed = (not appended or any(line.kind == "seam" for line in fresh)) and is_trim(before, after)
        change = Change(session, exchange, before, after, cap, fresh, trimmed)
        self._seen_to_trim |= trimmed or exchange.began_trim

        if trimmed and (exchange.killed or exchange.faulted) and Trim(change).unfinished:
            self._tell(TrimBrokeOff(change))
            self._observer.gave_up = f"a trim left {session.id}{SUFFIX} half written"
            return
        if not all(self._follow_line(change, line) for line in fresh):
            self._observer.gave_up = f"{session.id}{SUFFIX} has a line that cannot be accounted for"
            return

        if exchange.event and not change.stored and (exchange.size > cap // 2 or not before.is_roomy(cap)):
            session.slack += Counts(1, exchange.size)
        if max(exchange.began, exchange.ended) >= session.stopped_at + RETRY_SECONDS and session.is_stopped:
            session.standing = Standing.FAULTED
        if session.is_stopped:
            self._tell(AfterFailedTrim(change, exchange.threw or session.standing is not Standing.STOPPED))
        if exchange.size > cap:
            self._tell(OversizeEmitted(change))
        if trimmed:
            self._follow_trim(change, files)
        elif fresh:
            self._tell(Appended(change, self._observer.faulted))
        self._follow_cost(change)
        if exchange.event and not exchange.killed:
            self._follow_event(change)

    # New lines.

    def _follow_line(self, change: Change, line: Line) -> bool:
        """False if the file can no longer be followed."""
        session, before = change.session, change.before
        if line.kind == "event":
            again = line.number in session.stored
            appeared = EventAppeared(line, session.handed.get(line.number), again, before.torn)
            self._tell(appeared)
            session.stored.add(line.number)
            return appeared.is_as_handed_in and not again
        if line.kind != "fragment" or (before.torn and line.raw == before.lines[-1].raw + b"\n"):
            return True
        origin = self._origin(change, line)
        self._tell(FragmentAppeared(line, origin))
        if origin is Origin.GLUED and _ends_in_the_event(line, change.exchange):
            session.doubtful.add(change.exchange.number)
        note_fragment(session, line)
        return origin in (Origin.TORN, Origin.GLUED)

    def _origin(self, change: Change, line: Line) -> Origin:
        session, exchange, before = change.session, change.exchange, change.before
        torn = before.lines[-1].raw if before.torn else None
        # A trim that was cut short in place may leave the end of a line, and `sink.atomic` speaks of that.
        if _NEVER_IN_JSON.search(line.raw) or not (change.trimmed or line.raw.startswith((b"{", b"\n"))):
            return Origin.FOREIGN
        if _ends_in_the_event(line, exchange) and (exchange.tore or line.raw[: -exchange.size] == torn):
            return Origin.GLUED
        if torn and line.raw.startswith(torn) and _is_marker(line.raw[len(torn) :]):
            return Origin.GLUED
        # A sink that cannot tell whether a failed write left a fragment may end one that is not there.
        needless_newline = line.raw == b"\n" and (self._observer.faulted or session.slack.events)
        if exchange.tore or exchange.killed or needless_newline or line.number in session.doubtful:
            return Origin.TORN
        return Origin.UNEXPLAINED

    # Trims.

    def _follow_trim(self, change: Change, files: Files) -> None:
        session, exchange, trim = change.session, change.exchange, Trim(change)
        self._tell(trim)
        # A marker that does not add up is taken at its word from here on.
        session.cut = trim.all_cut if trim.counts_add_up() else change.after.dropped
        session.slack = trim.slack
        if self._observer.setting.sees_calls:
            interim = exchange.interims.get(session.id + SUFFIX)
            self._tell(TrimWatched(trim, interim.changed_states() if interim else []))
        if not (exchange.faulted or exchange.killed or self._is_excused(session)):
            left = [name for name, by in session.leftovers.items() if by is LeftBy.KILL and name in files]
            self._tell(TrimUndisturbed(trim, left))

    def _follow_cost(self, change: Change) -> None:
        session, exchange, old, new = change.session, change.exchange, change.before.file, change.after.file
        replaced = old.size and old.inode != new.inode and not change.before.of_kind("fragment")
        if (change.trimmed or replaced) and not self._observer.faulted:
            own_bytes = exchange.size if exchange.number in session.stored else 0
            session.trim_bytes += max(new.size, exchange.written) - own_bytes
            self._tell(Rewritten(session.trim_bytes, session.handed_bytes, change.cap))

    # What became of the event.

    def _is_excused(self, session: Session) -> bool:
        return self.all_faulted or session.standing is not Standing.RECORDING

    def _follow_event(self, change: Change) -> None:
        session, exchange, due = change.session, change.exchange, self.warnings
        due.most += change.trimmed or change.before.torn  # a sink may mention a trim or a repair

        if session.standing is Standing.STOPPED:
            due.most += not change.promised and not session.refused
            due.cause = due.cause or WarningCause.STOPPED
        elif exchange.faulted and exchange.began_trim and _trim_is_missing(change):
            self._follow_failed_trim(change)
        elif exchange.faulted or exchange.threw or self._is_excused(session):
            due.allow_any_more()
            if exchange.faulted and session.standing is Standing.RECORDING:
                session.standing = Standing.FAULTED
        elif change.promised:
            self._tell(StoreDue(change, self._circumstance(change), self._observer.faulted))
            session.found_full &= change.before.file.size >= change.cap
            if not change.stored:
                session.standing = Standing.UNRELIABLE
                due.allow_any_more()
        elif not change.stored:
            due.least += not session.refused
            due.most += not session.refused
            due.cause, session.refused = WarningCause.REFUSAL, True

        session.last_was_oversize = exchange.size > change.cap
        if exchange.threw:
            session.standing = Standing.STOPPED_AND_THREW if session.is_stopped else Standing.UNRELIABLE

    def _follow_failed_trim(self, change: Change) -> None:
        session, due = change.session, self.warnings
        self._tell(TrimFailed(change))
        due.cause = WarningCause.FAILED_TRIM
        if session.standing is Standing.RECORDING:
            due.least += 1
            due.most += 1 + (not change.promised)
        else:  # it may have spent its one warning on the earlier trouble
            due.allow_any_more()
        if session.standing in (Standing.RECORDING, Standing.FAULTED):
            session.standing, session.stopped_at = Standing.STOPPED, change.exchange.began

    def _circumstance(self, change: Change) -> Circumstance:
        session, exchange = change.session, change.exchange
        # A sink that went to work on the event has not stopped. If it then does not trim, and never has,
        # it is one that falls silent at the cap, and an earlier fault plays no part.
        never_trims = exchange.made_calls and not (self._seen_to_trim or change.stored or change.fits)
        if self._observer.instance_faulted and not never_trims:
            return Circumstance.OTHER_SESSION_FAULTED
        if session.leftovers and not change.stored:
            return Circumstance.TEMP_FILE_LEFT
        if session.last_was_oversize and change.before.file.size + exchange.size < change.cap:
            return Circumstance.AFTER_OVERSIZE
        if session.found_full or (self._observer.faulted and not never_trims):
            return Circumstance.RESUMED
        return Circumstance.ORDINARY


def note_fragment(session: Session, line: Line) -> None:
    session.slack += Counts(1, line.size + (not line.raw.endswith(b"\n")))
    if line.number is not None:
        session.doubtful.add(line.number)


def _trim_is_missing(change: Change) -> bool:
    """Behind a fragment, the new file may have been meant to remove just that."""
    return not (change.fits or change.trimmed or change.before.torn)


def _ends_in_the_event(line: Line, exchange: Exchange) -> bool:
    longer = exchange.event is not None and line.size > exchange.size
    return longer and parse(line.raw[-exchange.size :]) == exchange.event


def _is_marker(raw: bytes) -> bool:
    return (parse(raw) or {}).get("type") == "trace_truncated"
