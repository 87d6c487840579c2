"""The rules about a trim."""

from tailproof.spec.lines import excerpt
from tailproof.spec.rules.checks import HELD, Check, Checkers, Checks, Hidden
from tailproof.spec.rules.sink.content import MARKER_BYTES
from tailproof.spec.rules.sink.line_rules import never_decreasing
from tailproof.spec.rules.sink.moments import LargeFileEmitted, Rewritten, TrimBrokeOff
from tailproof.spec.rules.sink.trim import Trim, TrimUndisturbed, TrimWatched

checkers = Checkers()


@checkers.rule("sink.trim", Trim)
def a_trim_happens_only_when_needed(trim: Trim) -> Checks:
    size, incoming = trim.before.mended_size, trim.exchange.size
    yield Check(
        size + max(incoming, 1) > trim.cap and size > trim.cap // 2,
        f"a trim only if the append would cross the {trim.cap}-byte cap, and the file is above half of it",
        f"a trim of a {size}-byte file for a {incoming}-byte event",
    )


@checkers.rule("sink.tail", Trim)
def events_leave_only_from_the_head(trim: Trim) -> Checks:
    yield Check(
        trim.from_the_head,
        "a trim to cut only the oldest events, and keep the rest in order",
        f"the events {trim.new_numbers} in place of {trim.old_numbers}, by their field n",
    )


@checkers.rule("sink.trim", Trim)
def a_trim_leaves_at_most_half_but_not_much_less(trim: Trim) -> Checks:
    if not trim.from_the_head:
        yield Hidden("sink.tail")
    elif trim.before.is_roomy(trim.cap):
        half, left = trim.cap // 2, trim.bytes_left
        yield Check(left <= half, f"at most {half} bytes after the trim", f"{left} bytes")
        yield Check(
            not trim.cut_from_tail,
            f"the newest events within {trim.budget} bytes to be kept",
            f"a trim that cut {len(trim.cut_from_tail)} of them, and kept {trim.kept}",
        )


@checkers.rule("sink.trim", LargeFileEmitted)
def a_trim_of_a_large_file_keeps_a_tail(large: LargeFileEmitted) -> Checks:
    """The lines that the history has of the old file are far within what a trim must keep."""
    known = len(large.before.data.partition(b"\n")[2].rpartition(b"\n")[0])
    if large.probes_default and large.after.size < large.before.size:
        yield Check(
            large.after.size >= known,
            f"a trim of the {large.before.size}-byte file to keep nearly half of the cap",
            f"{large.after.size} bytes",
            unless="common.defaults",
        )


@checkers.rule("sink.header", Trim)
def the_header_stays_on_the_first_line(trim: Trim) -> Checks:
    if trim.before.has_certain_header:
        first = trim.after.lines[0] if trim.after.lines else None
        yield Check(
            first is not None and first.value == trim.before.lines[0].value,
            "the header on line 1 after the trim",
            f"the line {excerpt(first.raw)}" if first else "an empty file",
        )


@checkers.rule("sink.legacy", Trim)
def a_legacy_marker_is_removed_and_not_counted(trim: Trim) -> Checks:
    legacy = [line.value for line in trim.before.of_kind("legacy")]
    if not legacy:
        return
    for line in trim.after.of_kind("legacy"):
        if line.value in legacy:
            seen = f"a legacy marker beside the seam marker: {excerpt(line.raw)}"
            yield Check(False, "the trim to remove the legacy marker", seen)
    yield _check_counts(trim) if _counts_legacy_markers(trim) else HELD


@checkers.rule("sink.one-marker", Trim)
def there_is_one_marker_and_it_comes_first(trim: Trim) -> Checks:
    if len(trim.markers) != 1:
        yield Check(False, "one seam marker after a trim", f"{len(trim.markers)} seam markers")
    elif not trim.marker_leads:
        seen = f"the seam marker on line {trim.marker_index + 1}"
        yield Check(False, "the seam marker first, or right behind the header", seen)
    else:
        yield Check(
            trim.marker_is_well_formed,
            f"a seam marker of at most {MARKER_BYTES} bytes, with seq, ts, a reason and the session's id",
            f"the {trim.markers[0].size}-byte marker {excerpt(trim.markers[0].raw, 200)}",
        )


@checkers.rule("sink.counts", Trim)
def the_marker_counts_all_that_was_ever_cut(trim: Trim) -> Checks:
    if not trim.marker:
        yield Hidden("sink.one-marker")
    elif _counts_legacy_markers(trim):
        yield Hidden("sink.legacy")
    else:
        yield _check_counts(trim)


def _counts_legacy_markers(trim: Trim) -> bool:
    return not trim.counts_add_up() and trim.counts_add_up(with_legacy=True)


def _check_counts(trim: Trim) -> Check:
    expected = f"{trim.all_cut.events} events and {trim.all_cut.bytes} bytes in the seam marker"
    if trim.slack.events:
        expected += f", or up to {trim.slack.events} and {trim.slack.bytes} more for refusals and fragments"
    value = trim.markers[0].value
    seen = f"droppedEvents {value.get('droppedEvents')} and droppedBytes {value.get('droppedBytes')}"
    return Check(trim.counts_add_up(), expected, seen)


@checkers.rule("sink.order", Trim)
def the_marker_takes_the_place_of_the_last_event_cut(trim: Trim) -> Checks:
    if not trim.marker or not trim.from_the_head:
        yield Hidden("sink.tail" if trim.marker else "sink.one-marker")
        return
    if trim.cut:
        places, seq, ts = trim.places_of_the_last_cut(), trim.marker.value["seq"], trim.marker.value["ts"]
        yield Check(
            (seq, ts) in places,
            f"seq {places[0][0]} and ts {places[0][1]} in the seam marker, as in the last event cut",
            f"seq {seq} and ts {ts}",
        )
    yield from never_decreasing(trim.after.lines)


@checkers.rule("sink.atomic", TrimWatched)
def every_call_leaves_the_old_content_or_the_new(watched: TrimWatched) -> Checks:
    new = watched.trim.after.whole(without=watched.trim.exchange.number)
    for state in watched.states:
        if state.whole != new:
            seen = f"{state.size} bytes after {state.cause}, which a kill there would leave"
            yield Check(False, "the old content or the new after every call of a trim", seen)
    yield HELD


@checkers.rule("sink.atomic", TrimBrokeOff)
def a_kill_leaves_no_half_of_a_trim(broke_off: TrimBrokeOff) -> Checks:
    if broke_off.change.exchange.killed:
        yield _neither_old_nor_new(broke_off, "a kill")


@checkers.rule("sink.degrade", TrimBrokeOff)
def a_fault_leaves_no_half_of_a_trim(broke_off: TrimBrokeOff) -> Checks:
    if not broke_off.change.exchange.killed:
        yield _neither_old_nor_new(broke_off, "a fault")


def _neither_old_nor_new(broke_off: TrimBrokeOff, cause: str) -> Check:
    old, new = broke_off.change.before.file.size, broke_off.change.after.file.size
    expected = f"the old content ({old} bytes) or all of the new after {cause} in a trim"
    return Check(False, expected, f"{new} bytes that are neither")


@checkers.rule("sink.tidy", TrimUndisturbed)
def a_trim_keeps_the_mode_and_leaves_no_earlier_temp_file(undisturbed: TrimUndisturbed) -> Checks:
    old, new = undisturbed.trim.before.file.mode, undisturbed.trim.after.file.mode
    yield Check(old == new, f"mode {old:04o} after the trim", f"mode {new:04o}")
    for name in undisturbed.left_by_kills:
        yield Check(False, "the next trim to remove the temp file that a kill left", f"the leftover {name}")


@checkers.rule("sink.amortised", Rewritten)
def trims_write_at_most_twice_the_input_plus_one_cap(rewritten: Rewritten) -> Checks:
    allowance = 2 * rewritten.handed_bytes + rewritten.cap
    yield Check(
        rewritten.trim_bytes <= allowance,
        f"trims to write at most {allowance} bytes for the {rewritten.handed_bytes} handed in",
        f"{rewritten.trim_bytes} bytes written by trims",
    )
