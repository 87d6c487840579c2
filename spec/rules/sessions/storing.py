"""The rules on what reaches a session's file: `rotating.closed`, `.cap`, `.reported` and `.recovers`."""

from itertools import pairwise

from tailproof.spec.rules.checks import Check, Checkers, Checks
from tailproof.spec.rules.rotating.log import repeated
from tailproof.spec.rules.rotating.loss import ALL_ON_DISK, GRACE_RECORDS, last_excused
from tailproof.spec.rules.rotating.moments import AtRest, CloseReplied, Finished
from tailproof.spec.rules.rotating.records import LogRecord, listed, named
from tailproof.spec.rules.sessions.log import SessionLog, log_of
from tailproof.spec.rules.sessions.session import Session

checkers = Checkers()


def by_session(log: SessionLog, records: list[LogRecord]) -> dict[Session, list[LogRecord]]:
    groups: dict[Session, list[LogRecord]] = {}
    for record in records:
        groups.setdefault(log.session_of(record), []).append(record)
    return groups


def named_with_sessions(log: SessionLog, records: list[LogRecord]) -> str:
    """Such as `records 3-5 of session "a", record 9 of session "b"`."""
    return listed([f"{named(own)} of {session}" for session, own in by_session(log, records).items()])


@checkers.rule("rotating.closed", CloseReplied)
def every_record_has_been_written(closing: CloseReplied) -> Checks:
    log = log_of(closing)
    if closing.faulted or not log.owed():
        return
    missing = log.unwritten()
    seen = f"{named_with_sessions(log, missing)} not written{log.elsewhere(missing)}"
    may_have_stopped = any(log.outgrew(session, log.instance.cap) for session in by_session(log, missing))
    if may_have_stopped and log.declared.cuts_sessions and not log.declared.trims:
        seen += ' (if a full session takes no more records, declare "full": "stop")'
    cause = "common.whole-lines" if any(record.home for record in missing) else None
    cause = "rotating.confined" if log.escaped else "rotating.apart" if log.mixed else cause
    yield Check(not missing, ALL_ON_DISK, seen, unless=cause)


@checkers.rule("rotating.closed", CloseReplied)
def each_session_is_in_order(closing: CloseReplied) -> Checks:
    log = log_of(closing)
    for session in () if closing.faulted else log.sessions.values():
        files = [[r.number for r in each.whole if r in session.present] for each in session.logs.values()]
        numbers = [
            number for file in sorted(files) for number in file if number > log.instance.earlier_records
        ]
        swap = next((pair for pair in pairwise(numbers) if pair[0] > pair[1]), None)
        if swap and not repeated(session.logs, across_files=True):  # a repeat is `common.whole-lines`
            yield Check(False, ALL_ON_DISK, f"record {swap[1]} behind record {swap[0]} in {session}")


@checkers.rule("rotating.cap", AtRest)
def a_second_file_does_not_evade_the_cap(rest: AtRest) -> Checks:
    log, declared = log_of(rest), rest.log.declared
    if rest.faulted or not (declared.stops_when_full or declared.trims) or declared.cap == "one-write":
        return
    cap = log.instance.cap + declared.slack_bytes
    for session in log.sessions.values():
        if len(session.logs) > 1 and session.present:
            sizes = [len(record.text) + 1 for record in session.present]
            names = listed(sorted(each.name for each in session.logs.values()))
            seen = f"{sum(sizes)} bytes of records in {names}"
            yield Check(sum(sizes) - max(sizes) <= cap, f"at most {cap} bytes of {session}", seen)


@checkers.rule("rotating.reported", Finished)
def a_full_session_is_reported(finished: Finished) -> Checks:
    log = log_of(finished)
    if not log.declared.stops_when_full or log.instance.outage:  # a fault may have cost the notice
        return
    unseen = [record for record in log.handed_in() if not record.seen and not log.may_be_split(record)]
    refused = [each for each in unseen if log.may_be_refused(each) and not log.may_be_dropped(each)]
    for session, own in by_session(log, refused).items():
        is_reported = session.has_notice or log.reported_after >= own[0].number
        seen = f"{named(own)} of {session} dropped, with no error, no notice and nothing on stderr"
        if is_reported or not all(map(log.would_be_gone, own)):
            yield Check(is_reported, "a report that the session is full", seen)


@checkers.rule("rotating.recovers", Finished)
def each_session_resumes(finished: Finished) -> Checks:
    log, outage = log_of(finished), finished.log.instance.outage
    if not finished.faulted or last_excused(log.instance) is None:
        return
    healed_after = outage.cleared_after or 0 if outage else 0
    unwritten = set(log.unwritten())
    for session, due in by_session(log, [each for each in log.owed() if each.number > healed_after]).items():
        if outage:
            first_burst = log.receipts[due[0]].burst
            due = [record for record in due[GRACE_RECORDS:] if log.receipts[record].burst != first_burst]
        if due:
            lost = [record for record in due if record in unwritten]
            yield Check(
                due[-1] not in unwritten,
                "recording to resume",
                f"{named(lost)} of {session} lost on a healthy disk{log.elsewhere(lost)}",
                unless="rotating.closed",
                awaits_timers=outage is not None,  # a new instance has nothing to wait for
            )
