"""The rules on lost records: `rotating.closed`, `.reported`, `.recovers` and `.keeps-data`."""

from itertools import pairwise

from tailproof.spec.rules.checks import HELD, Check, Checkers, Checks
from tailproof.spec.rules.rotating.ages import too_young
from tailproof.spec.rules.rotating.instance import Instance, Outage
from tailproof.spec.rules.rotating.log import LEAST_TAIL, Log, repeated
from tailproof.spec.rules.rotating.moments import AtRest, CloseReplied, Finished
from tailproof.spec.rules.rotating.records import LogRecord, named

GRACE_RECORDS = 2  # after a fault has cleared
ALL_ON_DISK = "every record on disk, in order, when close replies"

checkers = Checkers()


@checkers.rule("rotating.closed", CloseReplied)
def every_record_has_been_written(closing: CloseReplied) -> Checks:
    log = closing.log
    if closing.faulted or not log.owed():
        return
    missing = log.unwritten()
    if (last := _last_to_be_kept(log)) and not last.seen:
        missing.append(last)
    cause = "common.whole-lines" if any(record.home for record in missing) else None
    yield Check(
        not missing, ALL_ON_DISK, f"{named(missing)} not written{log.elsewhere(missing)}", unless=cause
    )


@checkers.rule("rotating.closed", CloseReplied)
def the_records_are_in_order(closing: CloseReplied) -> Checks:
    log = closing.log
    if closing.faulted or not (owed := log.owed()):
        return
    files = [[r.number for r in each.whole if r.number >= owed[0].number] for each in log.logs.values()]
    if not log.timeline.went_back:  # which may take a logger back to an earlier file
        files = [[number for file in sorted(files) for number in file]]
    swap = next((pair for file in files for pair in pairwise(file) if pair[0] > pair[1]), None)
    if swap and not repeated(log.logs, across_files=True):  # a repeat is `common.whole-lines`
        yield Check(False, ALL_ON_DISK, f"record {swap[1]} behind record {swap[0]}")


@checkers.rule("rotating.closed", CloseReplied)
def the_last_record_is_still_there(closing: CloseReplied) -> Checks:
    log = closing.log
    if not closing.faulted and (last := _last_to_be_kept(log)) and last.seen:
        gone = [] if last in log.logs.present() else [last]
        seen = f"record {last.number} written, but gone{log.elsewhere(gone)}"
        yield Check(not gone, ALL_ON_DISK, seen, unless="rotating.newest")


def _last_to_be_kept(log: Log) -> LogRecord | None:
    """The last record, if it is owed. With one file, a rotation may have just removed it."""
    owed = log.owed()
    if not owed or owed[-1] is not log.records[-1]:
        return None
    cap, keep, size = log.instance.cap, log.instance.keep, log.longest(owed[-1])
    if log.declared.trims:
        is_safe = size < cap * LEAST_TAIL
    elif log.declared.total:  # its file may be too large to stay as a backup
        is_safe = max(size + cap, log.directory.largest_file) <= cap * (keep - 1)
    else:
        is_safe = keep > 1 or not log.declared.counts_files
    return owed[-1] if is_safe and not _may_have_aged_out(log, owed[-1]) else None


def _may_have_aged_out(log: Log, record: LogRecord) -> bool:
    """Whether it has expired, or a timer may have pushed it out with the empty files of later periods."""
    period, timeline = log.declared.period, log.timeline
    if not period or not log.declared.counts_files:
        return not too_young(log, [record])
    return period.ends_between(timeline.handed_at[record], timeline.now, timeline.zone) >= log.instance.keep


@checkers.rule("rotating.reported", Finished)
def a_loss_to_a_fault_is_reported(finished: Finished) -> Checks:
    log = finished.log
    if log.instance.outage and (lost := log.unwritten()):
        seen = f"{named(lost)} lost, with no error, no exception and nothing on stderr{log.elsewhere(lost)}"
        yield Check(log.instance.reported, "a report of the loss", seen, unless="rotating.closed")


@checkers.rule("rotating.recovers", Finished)
def recording_resumes(finished: Finished) -> Checks:
    log = finished.log
    excused = last_excused(log.instance)
    if not finished.faulted or excused is None or not (owed := log.owed()) or owed[-1].number <= excused:
        return
    lost = [record for record in log.unwritten() if record.number > excused]
    seen = f"{named(lost)} lost on a healthy disk{log.elsewhere(lost)}"
    awaits_timers = log.instance.outage is not None  # a new instance has nothing to wait for
    yield Check(
        owed[-1] not in lost,
        "recording to resume",
        seen,
        unless="rotating.closed",
        awaits_timers=awaits_timers,
    )


def last_excused(instance: Instance) -> int | None:
    """The number of the last record that faults may cost. None if they may cost all."""
    outage = instance.outage
    if outage is None:
        return instance.earlier_records
    if outage.cleared_after is None or outage.next_burst_end is None or "stop" in instance.policies:
        return None
    return max(outage.cleared_after + GRACE_RECORDS, outage.next_burst_end)


@checkers.rule("rotating.keeps-data", AtRest)
def faults_destroy_no_more_than_one_rotation(rest: AtRest) -> Checks:
    log, outage, keep = rest.log, rest.log.instance.outage, rest.log.instance.keep
    if outage is None or not log.sees_calls or log.keep_changed:
        return
    if any(map(log.may_be_split, log.handed_in())):
        return  # it fills files with no whole record
    if log.timeline.had_idle_period and log.declared.counts_files:
        return  # the empty files of such periods may have pushed out any number
    destroyed = [record for record in _destroyed(log, outage) if not _may_have_aged_out(log, record)]
    if not outage.at_risk and not destroyed:
        return  # there was nothing to destroy
    if log.declared.trims:
        overcut = log.overcut()
        yield Check(
            not overcut, "at most the loss of a successful cut", overcut or "", unless="rotating.newest"
        )
        return
    if not destroyed:
        yield HELD
        return
    seen = f"{named(destroyed)} destroyed, and {named(log.logs.present())} kept{log.elsewhere(destroyed)}"
    if log.declared.retention == "none":
        yield Check(False, "no stored record to be lost", seen, unless="rotating.newest")
        return
    if log.declared.retention == "age" and not log.declared.total:
        yield Check(False, "no stored record to be lost before its age", seen, unless="rotating.age")
        return
    emptied = {record.generation for record in destroyed}
    newest_is_spared = keep == 1 or log.directory.generations not in emptied or _may_be_pushed_out(log)
    is_within_count = len(emptied) <= _files_that_may_go(log, outage) and log.directory.most_files >= keep
    yield Check(
        not log.is_far_below_total(spare_files=1)
        if log.declared.total
        else is_within_count and newest_is_spared,
        "at most the loss of one successful rotation",
        seen,
        unless="rotating.newest",
    )


def _destroyed(log: Log, outage: Outage) -> list[LogRecord]:
    """The records that were stored for good, before the outage or since, and are gone."""
    since = {record for record in log.handed_in() if (record.generation or 0) > outage.generations_before}
    gone = (outage.at_risk | since) - log.logs.present()
    if log.declared.retention == "instance":
        gone = set(filter(log.instance.owns, gone))
    return [record for record in gone if record.generation and not record.provisional]


def _files_that_may_go(log: Log, outage: Outage) -> int:
    begun = log.directory.generations - outage.generations_before
    # A file may have yet to get a record. What is left of a failed copy or archive is no new file.
    empty = sum(not each.whole and inode not in log.directory.copies for inode, each in log.logs.items())
    begun += empty if log.declared.period else min(empty, 1)  # each period may have its file
    older = {r.generation for r in outage.at_risk if (r.generation or 0) <= outage.generations_before}
    overdue = max(0, len(older) - log.instance.keep)  # any rotation, or a timer, would have removed them
    return begun + 1 + overdue


def _may_be_pushed_out(log: Log) -> bool:
    """With two files, one that got only a fragment and a fresh one leave no room for a whole record."""
    return log.instance.keep == 2 and len(log.logs) == 2 and not log.logs.present()
