"""`rotating.atomic` and `rotating.marker`, for each session by itself."""

from tailproof.spec.rules.checks import Check, Checkers, Checks
from tailproof.spec.rules.rotating.markers import MarkerFormat
from tailproof.spec.rules.rotating.moments import AtRest
from tailproof.spec.rules.rotating.trimming import count_is_within
from tailproof.spec.rules.sessions.log import SessionLog, log_of
from tailproof.spec.rules.sessions.session import Session, Trouble

checkers = Checkers()


@checkers.rule("rotating.atomic", AtRest)
def a_cut_leaves_the_old_content_or_the_new(rest: AtRest) -> Checks:
    log = log_of(rest)
    for session in log.sessions.values() if log.sees_calls else ():
        if session.cuts.count:
            flaw = session.cuts.halfway
            was_killed = rest.faulted and session.trouble is Trouble.NONE
            if not flaw and was_killed and not session.removed_early:
                flaw = log.wrong_loss(session)
            expected = "the old content or the new at each moment of a cut"
            yield Check(
                not flaw, expected, flaw or "", unless=None if session.cuts.halfway else "rotating.newest"
            )


@checkers.rule("rotating.marker", AtRest)
def each_session_counts_what_it_has_dropped(rest: AtRest) -> Checks:
    log, marker = log_of(rest), rest.log.declared.marker
    if marker and rest.closed and not rest.faulted:
        for session in log.sessions.values():
            if session.logs and not any(map(log.may_be_split, session.records)):
                yield from _counts_add_up(log, session, marker)


def _counts_add_up(log: SessionLog, session: Session, marker: MarkerFormat) -> Checks:
    counts = marker.counts_in(session.logs)
    missing = [record for record in session.records if record not in session.present]
    if log.declared.trims and marker.counts == "total" and (session.cuts.count or counts):
        seen = f"{len(counts)} lines that match the marker's pattern"
        yield Check(len(counts) == 1, f"exactly one marker in {session}", seen, unless=_cause(log, session))
    # What went with an earlier file of the session may be counted or not, and so may what is oversize.
    since = [record for record in missing if log.receipts[record].removals == session.removals]
    uncertain = [
        record
        for record in since
        if not record.seen
        and (log.may_be_dropped(record) or not log.why_kept(session, log.receipts[record].time))
    ]
    fewest, most = len(since) - len(uncertain), len(missing)
    if not fewest and not counts:
        return
    tally = f" in {session}: {len(session.records)} emitted, {len(session.present)} on disk"
    yield from count_is_within(
        log, counts, (fewest, most), session.markers.events, tally, _cause(log, session)
    )


def _cause(log: SessionLog, session: Session) -> str | None:
    """A broken rule that would explain a wrong count."""
    if log.mixed:
        return "rotating.apart"
    return "rotating.newest" if session.removed_early else "rotating.closed" if log.unwritten() else None
