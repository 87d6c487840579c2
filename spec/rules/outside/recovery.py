"""The rule on records that follow a change from outside: `outside.recovers`."""

from tailproof.spec.rules.checks import Check, Checkers, Checks
from tailproof.spec.rules.outside.observer import ClosedAfterChange
from tailproof.spec.rules.rotating.loss import last_excused
from tailproof.spec.rules.rotating.records import named

checkers = Checkers()


@checkers.rule("outside.recovers", ClosedAfterChange)
def new_records_reach_a_log_file(closed: ClosedAfterChange) -> Checks:
    log, disturbance = closed.log, closed.disturbance
    has_stopped = disturbance.complained and "stop" in log.declared.on_fault.values()
    excused_by_faults = last_excused(log.instance)
    if disturbance.awaits_reopen or has_stopped or excused_by_faults is None:
        return
    excused = max(disturbance.last_excused, excused_by_faults)
    due = [record for record in log.owed() if record.number > excused]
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
