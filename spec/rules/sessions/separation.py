"""The rules that only sessions have: `rotating.apart`, `.confined`, `.isolation` and `.descriptors`."""

from tailproof.spec.history import Descriptors
from tailproof.spec.rules.checks import Check, Checkers, Checks
from tailproof.spec.rules.rotating.moments import AtRest, Finished
from tailproof.spec.rules.rotating.records import listed
from tailproof.spec.rules.sessions.log import log_of
from tailproof.spec.rules.sessions.retention import wrong_losses
from tailproof.spec.rules.sessions.session import Trouble
from tailproof.spec.rules.sessions.storing import named_with_sessions

MOST_DESCRIPTORS = 140  # room for a cache of 128, and for a few beside it
UNAFFECTED = "a failing session to cost no other a record"

checkers = Checkers()


@checkers.rule("rotating.apart", AtRest)
def no_file_holds_two_sessions(rest: AtRest) -> Checks:
    log = log_of(rest)
    if log.mixed or sum(bool(each.present or each.removals) for each in log.sessions.values()) > 1:
        yield Check(not log.mixed, "each session in a file of its own", log.mixed or "")


@checkers.rule("rotating.confined", AtRest)
def no_record_leaves_the_directory(rest: AtRest) -> Checks:
    log = log_of(rest)
    if log.escaped or any("../" in id for id in log.sessions):
        yield Check(not log.escaped, "every file inside the directory", log.escaped or "")


@checkers.rule("rotating.isolation", Finished)
def other_sessions_are_written(finished: Finished) -> Checks:
    log = log_of(finished)
    if not log.instance.outage or log.hit is None:
        return
    if any(log.session_of(record) not in log.hit for record in log.owed()):
        lost = [record for record in log.unwritten() if log.session_of(record) not in log.hit]
        failing = listed(sorted(map(str, log.hit)))
        seen = f"{named_with_sessions(log, lost)} lost, although calls failed only for {failing}"
        yield Check(not lost, UNAFFECTED, seen, unless="rotating.closed")


@checkers.rule("rotating.isolation", AtRest)
def other_sessions_keep_their_records(rest: AtRest) -> Checks:
    if losses := wrong_losses(log_of(rest), Trouble.OTHER_SESSIONS):
        yield Check(False, UNAFFECTED, losses[0], unless="rotating.newest")


@checkers.rule("rotating.descriptors", Descriptors)
def descriptors_are_bounded(counted: Descriptors) -> Checks:
    if counted.sessions > MOST_DESCRIPTORS:
        seen = f"{len(counted.names)} after {counted.sessions} sessions: {listed(sorted(counted.names))}"
        yield Check(len(counted.names) <= MOST_DESCRIPTORS, f"at most {MOST_DESCRIPTORS} descriptors", seen)
