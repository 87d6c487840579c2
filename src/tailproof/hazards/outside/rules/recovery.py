"""The rule on records that follow a change from outside: `outside.recovers`."""

from dataclasses import dataclass, field

from tailproof.hazards.outside.rules.rotated import RotatedFiles
from tailproof.spec.rules.checks import Check, Checkers, Checks
from tailproof.spec.rules.rotating.log import Log
from tailproof.spec.rules.rotating.loss import last_excused
from tailproof.spec.rules.rotating.records import LogRecord, named


@dataclass
class Disturbance:
    """What changes from outside mean for one instance."""

    due: list[LogRecord] = field(default_factory=list)  # emitted after the latest grace period
    astray: list[LogRecord] = field(default_factory=list)  # due after an earlier one, but in a rotated file
    grace_records: int = 0  # how many more records it may lose in the grace period
    grace_burst: bool = False  # it may lose the whole of its next burst
    awaits_reopen: bool = False  # its file is gone, and it has the feature `reopen` but no such request yet
    reopened: bool = False  # it has got `reopen` since the latest change
    complained: bool = False  # it has reported an error, by any means, since the first change
    lacked_directory: bool = False


@dataclass(slots=True)
class ClosedAfterChange:
    """An instance is at rest after `close`, and its directory has been changed from outside."""

    log: Log
    rotated: RotatedFiles
    disturbance: Disturbance
    change: str  # the latest, in words
    lacks_directory: bool
    wiped: set[LogRecord]  # see `OutsideObserver.on_call`


checkers = Checkers()


@checkers.rule("outside.recovers", ClosedAfterChange)
def new_records_reach_a_log_file(closed: ClosedAfterChange) -> Checks:
    log = closed.log
    if due := _due(closed):
        lost = sorted(set(due).intersection(log.unwritten()), key=lambda record: record.number)
        place = closed.rotated.received.get(lost[0]) if lost else None
        yield Check(
            not lost,
            f"new records to reach a log file after {closed.change}",
            f"{named(lost)} in no log file" + (f", but written to {place}" if place else log.elsewhere(lost)),
            unless="rotating.recovers" if log.interruptions else "rotating.closed",
        )


def _due(closed: ClosedAfterChange) -> list[LogRecord]:
    log, disturbance = closed.log, closed.disturbance
    may_stop = "stop" in log.declared.on_fault.values() and not disturbance.reopened
    excused_by_faults = last_excused(log.instance)
    if excused_by_faults is None:
        return []
    owed = set(log.owed())
    due = [record for record in disturbance.due if record in owed and record.number > excused_by_faults]
    if disturbance.complained and (may_stop or closed.lacks_directory):
        due = []
    if log.interruptions:  # after a failed call or a kill, `rotating.recovers` asks only for the last
        return due[-1:]
    return due + [record for record in disturbance.astray if record in owed]
