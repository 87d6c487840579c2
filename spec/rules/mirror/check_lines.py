"""The rules about the lines in the files: whole, in order and without a gap."""

from tailproof.spec.lines import excerpt
from tailproof.spec.rules.checks import HELD, Check, Checks
from tailproof.spec.rules.mirror.charging import ChargingCheckers
from tailproof.spec.rules.mirror.moments import (
    Content,
    EventWritten,
    FileRested,
    FreshFileLeftEmpty,
    GrewOutOfSight,
    LineEnded,
    LinesDestroyed,
    Missing,
    Rested,
    StoredOutOfTurn,
)
from tailproof.spec.rules.mirror.terms import OLD

checkers = ChargingCheckers()

AS_HANDED_IN = "events as handed in, once each"


@checkers.rule("common.whole-lines", LineEnded)
def each_line_is_a_marker_or_an_event_handed_in(ended: LineEnded) -> Checks:
    line = ended.line
    if ended.hole:
        yield Check(False, AS_HANDED_IN, f"a hole of {ended.hole} bytes before {excerpt(line.data)}")
    if ended.content in (Content.EVENT, Content.MARKER):
        yield HELD
    elif _nobody_handed_in(line.data):
        yield _foreign(line.data)
    elif line.glued:  # that is for `common.torn-tail`
        yield HELD
    elif ended.content is Content.REPEATED_EVENT:
        yield Check(False, AS_HANDED_IN, f"a second copy of {excerpt(line.data)}")
    elif ended.content is Content.UNKNOWN:
        yield Check(False, AS_HANDED_IN, f"the line {excerpt(line.data)}")
    elif not ended.faulted:
        yield Check(False, AS_HANDED_IN, "an empty line")


@checkers.rule("common.whole-lines", FileRested)
def only_a_short_write_leaves_a_fragment(file: FileRested) -> Checks:
    if _nobody_handed_in(file.unended):
        yield _foreign(file.unended)
    elif not file.unended or file.may_be_torn:
        yield HELD
    else:
        yield Check(False, "whole lines", f"the fragment {excerpt(file.unended)}, with no short write")


@checkers.rule("common.whole-lines", GrewOutOfSight)
def a_large_file_gains_no_hole(grew: GrewOutOfSight) -> Checks:
    if b"\0" in grew.tail:
        yield _foreign(grew.tail)


def _nobody_handed_in(data: bytes) -> bool:
    """No line has a NUL byte. A piece of one, as a fault leaves it, has the line's start or its end."""
    return b"\0" in data or not (data in (b"", b"\n") or data.startswith(b"{") or data.endswith(b"}\n"))


def _foreign(data: bytes) -> Check:
    zeros = data.count(0)
    seen = f"{zeros} NUL bytes" if zeros else f"the text {excerpt(data)}"
    return Check(False, AS_HANDED_IN, f"{seen}, which nobody handed in")


@checkers.rule("common.torn-tail", LineEnded)
def a_line_after_a_fragment_stands_alone(ended: LineEnded) -> Checks:
    line = ended.line
    if line.after_fragment:
        yield Check(not line.glued, "a line of its own", f"{excerpt(line.data)} glued to a fragment")


@checkers.rule("mirror.order", EventWritten)
def a_file_holds_events_in_order(written: EventWritten) -> Checks:
    if written.event.number < written.follows and not written.faulted:
        yield _out_of_order(written.event.number, written.follows)


@checkers.rule("mirror.order", StoredOutOfTurn)
def the_two_files_hold_events_in_order(stored: StoredOutOfTurn) -> Checks:
    if not stored.faulted:
        yield _out_of_order(stored.event.number, stored.follows)


def _out_of_order(number: int, follows: int) -> Check:
    return Check(False, "events in the order emitted", f"event {number} behind event {follows}")


@checkers.rule_or_special_case("mirror.order", Missing)
def no_accepted_event_is_left_out(missing: Missing) -> Checks:
    if missing.vanished:
        event = missing.event
        expected = (
            f"event {event.number}, of {event.size} bytes, on disk: its write of {missing.write} bytes "
            f"fits the cap, and the bound with at most {missing.queued} bytes queued"
        )
        seen = f"no line for event {event.number}, and no drop counted for it"
        yield Check(False, expected, seen, unless="mirror.flush")


@checkers.rule_or_special_case("mirror.order", FreshFileLeftEmpty)
def the_line_that_rotated_is_not_left_out(moment: FreshFileLeftEmpty) -> Checks:
    yield Check(False, "the line that the last rotation was made for", "an empty file", unless="mirror.flush")


@checkers.rule("mirror.order", LinesDestroyed)
def stored_lines_stay(destroyed: LinesDestroyed) -> Checks:
    if not destroyed.faulted:
        seen = f"a file of {destroyed.before} bytes overwritten or cut to {destroyed.size} bytes"
        yield Check(False, "stored lines to stay until their file is replaced", seen)


@checkers.rule("mirror.order", Rested)
def the_old_file_is_the_one_before_the_current(rested: Rested) -> Checks:
    old = rested.files.get(OLD)
    if rested.old_inode and (not old or old.inode != rested.old_inode):
        seen = "another file there" if old else "no such file"
        yield Check(False, f"the file before this one in {OLD}", seen, unless="mirror.two-files")
    elif rested.stored_without_fault:
        yield HELD
