"""Keeps the sessions up to date with the files, and notes what each has lost.

A file belongs to the sessions whose records it holds. While it holds none, it stays with those of the file
that had its inode or its name just before, so that a cut which keeps only a marker is not a removal.

Whether a session may be removed depends on how things stand at that moment: by the next rest it may have
been written again. So that is worked out as the session goes, and the rules read the result at rest.
"""

import math
import re

from tailproof.spec.history import File
from tailproof.spec.rules.rotating.contents import Contents, Logs
from tailproof.spec.rules.rotating.cuts import Cuts
from tailproof.spec.rules.rotating.instance import Health
from tailproof.spec.rules.rotating.markers import MarkersSeen
from tailproof.spec.rules.rotating.records import LogRecord, named
from tailproof.spec.rules.sessions.log import SessionLog
from tailproof.spec.rules.sessions.session import Receipt, Session, Trouble

# Of a full session, in its own file.
NOTICE = re.compile(rb"lost|drop|error|fail|full|trunc|limit|cap|stop|exceed", re.IGNORECASE)


class Follower:
    def __init__(self, log: SessionLog) -> None:
        self._log = log
        self._known: dict[int, tuple[str, File | None]] = {}  # by inode: its name and state at the last look
        self._changed: set[Session] = set()  # whose files have changed since the time was last read

    def note_time(self, time: float) -> None:
        """Calls have no time of their own, so a change gets that of the next request, reply or quiet."""
        self._log.now = time
        while self._changed:
            self._changed.pop().latest = time

    def hand_in(self, records: list[LogRecord], ids: list[str]) -> None:
        log = self._log
        for record, id in zip(records, ids, strict=True):
            session = log.sessions.get(id) or log.sessions.setdefault(id, Session(id))
            session.records.append(record)
            session.unseen.add(record)
            session.latest = log.now
            log.receipts[record] = Receipt(
                session, log.now, records[0].number, session.size, session.removals
            )

    def look(self, *, faulted: bool, by_harness: bool = False) -> None:
        """Take the log's files as the new truth. What the harness has destroyed is no loss."""
        log, changed = self._log, self._assign_files()
        for session in changed:
            had_files = bool(session.logs)
            session.logs = Logs({n: log.logs[n] for n, owners in log.owners.items() if session in owners})
            session.largest = max(session.largest, sum(each.bulk for each in session.logs.values()))
            if session.logs:
                session.latest = math.inf
                self._changed.add(session)
                if not had_files and not by_harness:
                    self._note_beginning(session)
        for session in changed:  # only now, as whether one may go depends on the files of the others
            present = {each for each in session.logs.present() if log.session_of(each) is session}
            if by_harness:
                session.cuts.excuse(session.logs)
            else:
                self._follow_cuts(session, faulted)
                self._note_losses(session, present)
            self._note_arrivals(session, present)
        self._credit_lone_notices()
        self._look_outside()

    def _credit_lone_notices(self) -> None:
        """A file with a notice and no record may be that of any session that has never stored one."""
        log = self._log
        lone = (contents for inode, contents in log.logs.items() if not log.owners[inode])
        if log.declared.stops_when_full and any(map(self._has_notice, lone)):
            for session in log.sessions.values():
                session.has_notice |= not session.logs

    def _assign_files(self) -> list[Session]:
        """Update `owners`, and return the sessions whose files have changed."""
        log, before, changed = self._log, self._log.owners, set[Session]()
        known = {inode: (each.name, each.file) for inode, each in log.logs.items()}
        inode_named = {name: inode for inode, (name, _) in self._known.items()}
        log.owners = {}
        for inode, contents in log.logs.items():
            if known[inode] == self._known.get(inode):
                log.owners[inode] = before[inode]
                continue
            earlier = before.get(inode, set())
            owners = (
                log.sessions_in(contents) or earlier or before.get(inode_named.get(contents.name, 0), set())
            )
            log.owners[inode] = owners
            changed |= owners | earlier
            if len(owners) > 1 and not log.mixed:
                first, second, *_ = sorted(owners, key=_first_number)
                log.mixed = f"records of {first} and of {second} in {contents.name}"
        self._known = known
        changed = changed.union(*(before[inode] for inode in before.keys() - known.keys()))
        return sorted(changed, key=_first_number)

    def _note_beginning(self, session: Session) -> None:
        log = self._log
        log.begun += 1
        first = min((record.number for record in session.logs.present() & session.unseen), default=None)
        record = log.records[first - 1] if first else session.records[-1]
        if log.instance.owns(record):
            log.last_begun_at = log.receipts[record].time

    def _follow_cuts(self, session: Session, faulted: bool) -> None:
        declared = self._log.declared
        if declared.trims:
            session.cuts.look(session.logs, faulted=faulted)
        if declared.marker and declared.marker.counts == "each" and not faulted:
            session.markers.look(session.logs, declared.marker)
        if declared.stops_when_full and not session.has_notice:
            session.has_notice = any(map(self._has_notice, session.logs.values()))

    def _has_notice(self, contents: Contents) -> bool:
        marker, text = self._log.declared.marker, contents.text
        if marker and marker.counts_in(Logs({0: contents})):
            return True
        last_record = text.rfind(b")%dR" % contents.whole[-1].number) if contents.whole else 0
        return bool(NOTICE.search(text[last_record:].partition(b"\n")[2] if contents.whole else text))

    def _note_losses(self, session: Session, present: set[LogRecord]) -> None:
        log, gone = self._log, session.present - present
        if session.lost & present:  # they were only on their way through a file that is no log
            session.lost, session.removed_early = session.lost - present, None
        if session.logs and not gone:
            return
        # Where calls are not seen, a session may be removed and begun again between two looks.
        all_went = gone == session.present and not (present and log.sees_calls)
        why_kept = log.why_kept(session, session.earliest) if all_went else None
        if all_went and not why_kept and not self._is_pushed_out_by_failures(session):
            self._note_removal(session)
            return
        session.trouble = self._trouble_for(session) if why_kept or not all_went else Trouble.ANY
        session.lost |= {record for record in gone if not self._may_be_taken_back(record)}
        if not session.logs:
            session.removed_early = why_kept or "for sessions that could store nothing"
            session.removals += 1

    def _is_pushed_out_by_failures(self, session: Session) -> bool:
        """Of the new sessions whose every record has failed, only one may take the place of an old one."""
        log = self._log
        if not (log.calls_failed and log.sees_calls and log.declared.counts_files) or log.power_was_lost:
            return False
        newer = log.newer_than(session, session.earliest)
        failed = [each for each in newer if not each.size and (log.hit is None or each in log.hit)]
        return len(failed) > 1 and len(newer) - len(failed) < log.instance.keep - 1

    def _note_removal(self, session: Session) -> None:
        log = self._log
        if log.declared.retention == "directory":
            for other in log.sessions.values():
                if other.logs and not other.may_be_written_since(session.earliest):
                    log.outlived[other] = session, other.latest
        session.removals += 1
        session.lost, session.removed_early, session.largest = set(), None, session.size
        session.cuts, session.markers = Cuts(), MarkersSeen(session.records)

    def _trouble_for(self, session: Session) -> Trouble:
        log = self._log
        if not log.calls_failed:
            return Trouble.NONE
        return Trouble.ANY if log.harmed is None or session in log.harmed else Trouble.OTHER_SESSIONS

    def _may_be_taken_back(self, record: LogRecord) -> bool:
        """A logger that meets a fault may undo the request that it is working on."""
        log = self._log
        if log.declared.retention == "instance" and not log.instance.owns(record):
            return True
        is_in_hand = log.receipts[record].burst == log.receipts[log.records[-1]].burst
        return record.provisional or (is_in_hand and log.instance.health is Health.FAILING)

    def _note_arrivals(self, session: Session, present: set[LogRecord]) -> None:
        log, session.present = self._log, present
        for record in present & session.unseen:
            session.unseen.remove(record)
            receipt = log.receipts[record]
            receipt.stored_after = len(log.records)
            if record.number > log.last_harmed and log.instance.health is not Health.FAILING:
                session.earliest = max(session.earliest, receipt.time)

    def _look_outside(self) -> None:
        log = self._log
        outside = {name: file for name, file in log.directory.files.items() if name.startswith("../")}
        for contents in log.directory.undeclared(outside):
            if contents.whole and not log.escaped:
                log.escaped = (
                    f"{named(contents.whole)} of {log.session_of(contents.whole[0])} in {contents.name}"
                )


def _first_number(session: Session) -> int:
    return session.records[0].number
