"""The rule on records that follow a change from outside: `outside.recovers`."""

from dataclasses import dataclass, field

from tailproof.spec.rules.checks import Check, Checkers, Checks
from tailproof.spec.rules.rotating.log import Log
from tailproof.spec.rules.rotating.loss import last_excused
from tailproof.spec.rules.rotating.records import LogRecord, named


@dataclass
class Disturbance:
    """What changes from outside mean for one instance."""

    due: list[LogRecord] = field(default_factory=list)  # emitted after the latest grace period
    grace_records: int = 0  # how many more records it may lose in the grace period
    grace_burst: bool = False  # it may lose the whole of its next burst
    awaits_reopen: bool = False  # its file is gone, and it has the feature `reopen` but no such request yet
    complained: bool = False  # it has reported an error, by any means, since the change or the last `reopen`


@dataclass(slots=True)
class ClosedAfterChange:
    """An instance is at rest after `close`, and its directory has been changed from outside."""

    log: Log
    disturbance: Disturbance
    change: str  # the latest, in words


checkers = Checkers()


@checkers.rule("outside.recovers", ClosedAfterChange)
def new_records_reach_a_log_file(closed: ClosedAfterChange) -> Checks:
    log, disturbance = closed.log, closed.disturbance
    has_stopped = disturbance.complained and "stop" in log.declared.on_fault.values()
    excused_by_faults = last_excused(log.instance)
    if disturbance.awaits_reopen or has_stopped or excused_by_faults is None:
        return
    owed = set(log.owed())
    due = [record for record in disturbance.due if record in owed and record.number > excused_by_faults]
    if log.interruptions:  # after a failed call or a kill, `rotating.recovers` asks only for the last
        due = due[-1:]
    if due:
        lost = list(set(due).intersection(log.unwritten()))
        yield Check(
            not lost,
            f"new records to reach a log file after {closed.change}",
            f"{named(lost)} in no log file{log.elsewhere(lost)}",
            unless="rotating.recovers" if log.interruptions else "rotating.closed",
        )
