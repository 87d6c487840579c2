"""The rules on what the logger itself does to records around a change: `outside.no-loss`, `.whole-lines`.

What the outsider erases is excused here, and so is a record that the logger wrote to a rotated file. These
rules are judged only where nothing else can explain a loss: with one writer, and no failed call or kill.
"""

from tailproof.hazards.outside.rules.recovery import ClosedAfterChange
from tailproof.spec.rules.checks import Check, Checkers, Checks
from tailproof.spec.rules.rotating.lines import WHOLE_LINES
from tailproof.spec.rules.rotating.log import Log
from tailproof.spec.rules.rotating.records import named

checkers = Checkers()


def is_undisturbed(log: Log) -> bool:
    """Whether the outsider is all that the logger has had to deal with."""
    return not log.interruptions and not log.author


@checkers.rule("outside.no-loss", ClosedAfterChange)
def no_record_is_dropped_in_silence(closed: ClosedAfterChange) -> Checks:
    log = closed.log
    if is_undisturbed(log) and log.sees_calls and log.owed():
        dropped = [each for each in log.unwritten() if not each.home and each not in closed.rotated.received]
        yield Check(
            not dropped or closed.disturbance.complained,
            "each record to be written to some file, or its loss to be reported",
            f"{named(dropped)} never written, with no error and nothing on stderr{log.elsewhere(dropped)}",
            unless="rotating.closed",
        )


@checkers.rule("outside.no-loss", ClosedAfterChange)
def the_logger_destroys_no_record(closed: ClosedAfterChange) -> Checks:
    log, rotated = closed.log, closed.rotated
    if not is_undisturbed(log):
        return
    gone = closed.wiped
    if log.declared.retention == "none":
        gone = {record for record in log.records if record.seen} - rotated.present()
    if gone := gone - rotated.erased:
        seen = f"{named(gone)} destroyed by the logger itself"
        yield Check(False, "stored records to survive the change", seen, unless="rotating.newest")


@checkers.rule("outside.whole-lines", ClosedAfterChange)
def no_record_is_split_between_the_old_file_and_the_new(closed: ClosedAfterChange) -> Checks:
    log, rotated = closed.log, closed.rotated
    if is_undisturbed(log) and log.sees_calls:
        parts = {record for contents in log.logs.values() for record in contents.fragments} - rotated.erased
        if torn := [each for each in parts if each in rotated.received and not log.may_be_split(each)]:
            seen = f"{named(torn)} begun in the old file and ended in the new one"
            yield Check(False, WHOLE_LINES, seen, unless="common.whole-lines")


@checkers.rule("outside.whole-lines", ClosedAfterChange)
def no_rotated_record_is_written_again(closed: ClosedAfterChange) -> Checks:
    log = closed.log
    # A logger that rotates by itself may copy the file that it has open, wherever that now is.
    is_judged = is_undisturbed(log) and not log.declared.rotates_itself
    if is_judged and (twice := closed.rotated.moved_away & log.logs.present()):
        seen = f"{named(twice)} stored in the old file, and again in the new one"
        yield Check(False, WHOLE_LINES, seen, unless="common.whole-lines")
