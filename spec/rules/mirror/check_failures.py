"""The rules about a disk that stalls or fails: who waits for it, and what a failure costs."""

from tailproof.spec.lines import excerpt
from tailproof.spec.rules.checks import HELD, Check, Checkers, Checks
from tailproof.spec.rules.mirror.moments import (
    Abandoned,
    EmittedDuringHold,
    EmittedWhileOff,
    EventWritten,
    Flushed,
    MarkerAfterClose,
)

checkers = Checkers()


@checkers.rule("mirror.async", EmittedDuringHold)
def emit_returns_while_a_write_is_held(emitted: EmittedDuringHold) -> Checks:
    seen = "an emit that waited for the write"
    yield Check(emitted.returned, "emit to return while a write is held", seen, timing=True)


@checkers.rule("mirror.flush", Flushed)
def flush_and_close_wait_for_a_held_line(flushed: Flushed) -> Checks:
    if flushed.held:
        seen = f"its reply while a write to {flushed.held[0] or 'a replaced file'} was held"
        yield Check(False, f"{flushed.op} to wait for every accepted line", seen)
    else:
        yield HELD


@checkers.rule("mirror.flush", EventWritten)
def no_event_is_written_after_they_return(written: EventWritten) -> Checks:
    number = written.event.number
    if written.event.late:
        yield Check(False, "nothing written that was emitted after close", f"a line for event {number}")
    elif written.was_flushed and not written.file_failed:
        expected = f"event {number} written before flush or close returned"
        yield Check(False, expected, f"a write of event {number} after the reply")


@checkers.rule("mirror.flush", MarkerAfterClose)
def close_waits_for_its_own_marker(marker: MarkerAfterClose) -> Checks:
    if not marker.instance_faulted:
        seen = f"a write of {excerpt(marker.line.data)} after the reply"
        yield Check(False, "every marker written before close returned", seen)


@checkers.rule("mirror.flush", Abandoned)
def they_wait_for_a_rotated_out_file_when_a_later_one_fails(abandoned: Abandoned) -> Checks:
    number = abandoned.event.number
    expected = f"event {number} written, since its own file has not failed"
    yield Check(not abandoned.had_room, expected, f"no line for event {number}", unless="mirror.order")


@checkers.rule("mirror.isolation", EventWritten)
def the_mirror_stays_on_when_a_rotated_out_file_fails(written: EventWritten) -> Checks:
    """The ways to break this rule are those of three others: see `charging.py`."""
    if written.old_file_failed and not written.file_failed and not written.event.late:
        yield HELD


@checkers.rule("mirror.stays-off", EmittedWhileOff)
def no_later_event_is_written(emitted: EmittedWhileOff) -> Checks:
    expected = f"no later event written, after {emitted.failure} the current file had failed"
    yield Check(not emitted.event.stored, expected, f"a line for event {emitted.event.number}")
