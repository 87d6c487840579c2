"""The rules about what becomes of an event: stored, refused, or lost to a failed trim."""

from tailproof.spec.history import TAIL_BYTES
from tailproof.spec.lines import excerpt, is_count, parse, split
from tailproof.spec.rules.checks import HELD, Check, Checkers, Checks, Hidden
from tailproof.spec.rules.sink.moments import (
    AfterFailedTrim,
    Change,
    Circumstance,
    LargeFileEmitted,
    OversizeEmitted,
    StoreDue,
    TrimFailed,
    WarningsRead,
)
from tailproof.spec.rules.sink.session import WarningCause

checkers = Checkers()


@checkers.rule("sink.tail", StoreDue)
def the_newest_event_is_kept(due: StoreDue) -> Checks:
    if due.circumstance is Circumstance.ORDINARY:
        yield _check_stored(due)
    if due.change.trimmed and due.change.fits and not due.faulted:
        yield Check(False, "an event that fits to be appended, and nothing else", "a trim as well")


@checkers.rule("sink.tail", LargeFileEmitted)
def a_large_file_gets_the_newest_event(large: LargeFileEmitted) -> Checks:
    if not large.before.data.endswith(b"\n"):
        return  # a fragment may be ended or removed, which sizes cannot show
    if large.fits and not large.probes_default:
        yield Check(large.appended, "an event that fits to be appended, and nothing else", large.describe())
    if large.probes_default and large.exchange.size <= TAIL_BYTES:
        last = b"".join(split(large.after.data)[-1:])
        yield Check(
            parse(last) == large.exchange.event,
            f"the {large.exchange.size}-byte event at the end of the file",
            f"the last line {excerpt(last)}" if last else "an empty file",
            unless="common.defaults",
        )


@checkers.rule("sink.resume", StoreDue)
def a_new_instance_goes_on_recording(due: StoreDue) -> Checks:
    if due.circumstance is Circumstance.RESUMED:
        yield _check_stored(due)


@checkers.rule("sink.tidy", StoreDue)
def a_leftover_does_not_block_the_trim(due: StoreDue) -> Checks:
    if due.circumstance is Circumstance.TEMP_FILE_LEFT:
        yield _check_stored(due)


@checkers.rule("sink.oversize", OversizeEmitted)
def an_oversize_event_leaves_the_file_untouched(emitted: OversizeEmitted) -> Checks:
    change = emitted.change
    untouched = not change.touched and all(line.kind == "fragment" for line in change.fresh)
    yield Check(untouched, "the file untouched", _resized(change))


@checkers.rule("sink.oversize", StoreDue)
def recording_goes_on_after_a_refusal(due: StoreDue) -> Checks:
    if due.circumstance is Circumstance.AFTER_OVERSIZE:
        yield _check_stored(due)


@checkers.rule("sink.oversize", WarningsRead)
def refusals_get_one_warning_per_session(read: WarningsRead) -> Checks:
    if read.due.cause is WarningCause.REFUSAL:
        yield _check_warnings(read, read.due.cause)


@checkers.rule("sink.degrade", TrimFailed)
def a_failed_trim_leaves_the_file_as_it_was(failed: TrimFailed) -> Checks:
    yield Check(not failed.change.stored, "the file as it was after a failed trim", _resized(failed.change))


@checkers.rule("sink.degrade", WarningsRead)
def a_failed_trim_gets_one_warning(read: WarningsRead) -> Checks:
    if read.due.cause in (WarningCause.FAILED_TRIM, WarningCause.STOPPED):
        yield _check_warnings(read, read.due.cause)


@checkers.rule("sink.degrade", AfterFailedTrim)
def nothing_is_tried_for_a_minute_after_a_failed_trim(after: AfterFailedTrim) -> Checks:
    if after.threw:
        yield Hidden("common.no-throw")
    elif after.change.exchange.began_trim and not after.change.touched:
        yield Check(False, "no further trim for a minute after a failed one", "another attempt")
    else:
        yield Check(
            not after.change.touched, "no write for a minute after a failed trim", _resized(after.change)
        )


@checkers.rule("sink.degrade", StoreDue)
def other_sessions_are_not_affected(due: StoreDue) -> Checks:
    # Going on is not enough to show that a sink degrades, so only a loss counts.
    if due.circumstance is Circumstance.OTHER_SESSION_FAULTED and not due.change.stored:
        yield _check_stored(due)


def _check_stored(due: StoreDue) -> Check:
    change = due.change
    if change.stored:
        return HELD
    size = change.before.file.size
    may_be_ordinary = due.circumstance is not Circumstance.ORDINARY and size <= change.cap
    return Check(
        False,
        f"the {change.exchange.size}-byte event in the {size}-byte file of session {change.session.id}",
        f"a file of {change.after.file.size} bytes without it",
        unless="sink.tail" if may_be_ordinary else None,
    )


def _check_warnings(read: WarningsRead, cause: WarningCause) -> Check:
    return Check(
        is_count(read.now) and read.due.least <= read.now - read.earlier <= read.due.most,
        f"{'one' if read.due.least else 'no further'} warning for {cause.value}",
        f"stats.warnings {read.now}, where it was {read.earlier}",
    )


def _resized(change: Change) -> str:
    old, new = change.before.file.size, change.after.file.size
    return f"a file of {new} bytes, where it had {old} before the {change.exchange.size}-byte event"
