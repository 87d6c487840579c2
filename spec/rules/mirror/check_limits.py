"""The rules about space: on disk, in the queue, and what may be dropped for want of it."""

from tailproof.spec.rules.checks import HELD, Check, Checks, Hidden
from tailproof.spec.rules.mirror.charging import ChargingCheckers
from tailproof.spec.rules.mirror.moments import (
    Accepted,
    DroppedInPlace,
    Grew,
    Missing,
    Queued,
    Rested,
    Rotated,
)
from tailproof.spec.rules.mirror.terms import BOUND, CAP, CURRENT, OLD

checkers = ChargingCheckers()


@checkers.rule_or_special_case("mirror.cap", Grew, CAP)
def no_write_takes_a_file_over_the_cap(grew: Grew) -> Checks:
    cap = grew.conditions.cap
    if grew.size <= cap:
        yield HELD
    else:
        yield Check(
            False, f"at most {cap} bytes", f"a file that grew from {grew.before} to {grew.size} bytes"
        )


@checkers.rule("mirror.two-files", Rested)
def the_directory_holds_nothing_else(rested: Rested) -> Checks:
    strays = sorted(rested.files.keys() - {CURRENT, OLD})
    yield Check(not strays, f"only {CURRENT} and {OLD}", ", ".join(strays[:5]) + " as well")


@checkers.rule_or_special_case("mirror.queue", Queued, BOUND)
def unwritten_bytes_never_exceed_the_bound(queued: Queued) -> Checks:
    bound = queued.conditions.bound
    if queued.size <= bound:
        yield HELD
        return
    if queued.after_event is None:
        seen = f"{queued.size} bytes passed to one write"
    else:
        seen = f"at least {queued.size} unwritten bytes once event {queued.after_event} had been emitted"
    yield Check(False, f"at most {bound} unwritten bytes", seen)


@checkers.rule_or_special_case("mirror.accepts", Missing, CAP, BOUND)
def a_line_is_dropped_only_if_it_does_not_fit(missing: Missing) -> Checks:
    if not missing.fits:
        yield HELD
    elif not missing.vanished:  # that would be a gap, for `mirror.order`
        event = missing.event
        expected = (
            f"event {event.number}, of {event.size} bytes, to be accepted: its write of {missing.write} "
            f"bytes fits the cap, and the bound with at most {missing.queued} bytes queued"
        )
        yield Check(False, expected, f"a drop of event {event.number}")


@checkers.rule_or_special_case("mirror.accepts", Accepted)
def a_line_is_accepted(accepted: Accepted) -> Checks:
    yield HELD


@checkers.rule("mirror.fit-first", Rotated)
def a_dropped_line_causes_no_rename(rotated: Rotated) -> Checks:
    if rotated.for_a_drop:
        expected = f"no rename for event {rotated.dropped[-1].number}, which was dropped"
        yield Check(False, expected, _needless(rotated), unless="mirror.rotation")
    elif rotated.dropped:
        yield HELD if rotated.needed else Hidden("mirror.rotation")


@checkers.rule("mirror.fit-first", DroppedInPlace)
def a_dropped_line_leaves_the_files_alone(moment: DroppedInPlace) -> Checks:
    yield HELD


@checkers.rule_or_special_case("mirror.rotation", Rotated, CAP)
def it_rotates_only_when_a_write_would_not_fit(rotated: Rotated) -> Checks:
    if rotated.needed:
        yield HELD
    elif not rotated.for_a_drop:
        yield Check(False, "no rotation until a write does not fit", _needless(rotated))


def _needless(rotated: Rotated) -> str:
    seen = f"a rotation at {rotated.old_size} bytes"
    if rotated.write is None:
        return f"{seen}, with no line to write"
    return f"{seen}, although a write of {rotated.write} bytes would have fitted"
