"""The rules on which sessions stay: `rotating.keep`, `.newest`, `.keeps-data` and `.leftovers`."""

from tailproof.spec.rules.checks import HELD, Check, Checkers, Checks
from tailproof.spec.rules.rotating.moments import AtRest
from tailproof.spec.rules.rotating.records import listed
from tailproof.spec.rules.sessions.log import SessionLog, log_of
from tailproof.spec.rules.sessions.session import Trouble

LAST_WRITTEN_STAY = "the sessions that were written last to keep their records"

checkers = Checkers()


def wrong_losses(log: SessionLog, trouble: Trouble) -> list[str]:
    losses = (log.wrong_loss(each) for each in log.sessions.values() if each.trouble is trouble)
    return [loss for loss in losses if loss]


@checkers.rule("rotating.keep", AtRest)
def at_most_keep_sessions(rest: AtRest) -> Checks:
    log = log_of(rest)
    if (names := log.surplus(log.logs)) or log.had_to_prune():
        expected = "at most 1 session" if log.most_files == 1 else f"at most {log.most_files} sessions"
        yield Check(not names, expected, f"{log.count_in(log.logs)}: {listed(names)}", awaits_timers=True)


@checkers.rule("rotating.keep", AtRest)
def no_session_outlives_its_age(rest: AtRest) -> Checks:
    log = log_of(rest)
    if log.expired():
        overdue = log.overdue(log.logs)
        seen = listed([f"{each} after {log.now - each.latest:,.0f} s" for each in overdue])
        yield Check(not overdue, f"a session to go after {log.max_age:,.0f} s", seen, awaits_timers=True)


@checkers.rule("rotating.newest", AtRest)
def the_sessions_written_last_stay(rest: AtRest) -> Checks:
    log = log_of(rest)
    if losses := wrong_losses(log, Trouble.NONE):
        cause = "rotating.apart" if log.mixed else "rotating.atomic" if rest.faulted else None
        yield Check(False, LAST_WRITTEN_STAY, losses[0], unless=cause)
    elif not log.calls_failed and any(each.removals or each.lost for each in log.sessions.values()):
        yield HELD


@checkers.rule("rotating.newest", AtRest)
def the_oldest_session_goes_first(rest: AtRest) -> Checks:
    log = log_of(rest)
    for older, (removed, written) in () if rest.faulted else log.outlived.items():
        if older.logs and older.latest == written:
            seen = f"{removed} removed, and the older {older} kept"
            cause = "rotating.keep" if log.surplus(log.logs) else None
            yield Check(False, LAST_WRITTEN_STAY, seen, unless=cause, awaits_timers=True)


@checkers.rule("rotating.keeps-data", AtRest)
def faults_destroy_no_record(rest: AtRest) -> Checks:
    log = log_of(rest)
    losses = wrong_losses(log, Trouble.ANY)
    if log.sees_calls and (losses or (log.instance.outage and log.instance.outage.at_risk)):
        yield Check(
            not losses, "a fault to destroy no stored record", listed(losses), unless="rotating.newest"
        )


@checkers.rule("rotating.leftovers", AtRest)
def what_a_kill_left_goes_with_its_session(rest: AtRest) -> Checks:
    log = log_of(rest)
    if (names := log.leftovers(log.logs, log.directory.files)) is not None:
        seen = f"{listed(names)} still there after {log.strays.healthy_rotations(log.begun)} new sessions"
        yield Check(not names, "what a kill left to be removed", seen, awaits_timers=True)
