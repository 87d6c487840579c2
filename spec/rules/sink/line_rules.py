"""The rules about each line that is new in a file."""

from itertools import pairwise

from tailproof.spec.lines import encode, excerpt
from tailproof.spec.rules.checks import HELD, Check, Checkers, Checks
from tailproof.spec.rules.sink.content import Line
from tailproof.spec.rules.sink.moments import Appended, EventAppeared, FragmentAppeared, Origin

checkers = Checkers()

_NUMBER = (int, float)


@checkers.rule("common.whole-lines", EventAppeared)
def an_event_is_as_handed_in_and_stored_once(appeared: EventAppeared) -> Checks:
    line = appeared.line
    if not appeared.is_as_handed_in:
        expected = "an event of this session"
        if appeared.handed:
            event, size = appeared.handed
            expected = f"the {size}-byte line {excerpt(encode(event))}"
        yield Check(False, expected, f"the {line.size}-byte line {excerpt(line.raw)}")
    elif appeared.again:
        yield Check(False, "no event stored twice", f"a second copy of event n={line.number}")
    else:
        yield HELD


@checkers.rule("common.whole-lines", FragmentAppeared)
def only_a_short_write_or_a_kill_leaves_a_fragment(appeared: FragmentAppeared) -> Checks:
    seen = f"the {appeared.line.size} bytes {excerpt(appeared.line.raw)!r}"
    if appeared.origin is Origin.UNEXPLAINED:
        yield Check(False, "whole lines, as no write was cut short", seen)
    elif appeared.origin is Origin.FOREIGN:
        yield Check(False, "only events, markers and their fragments", seen)


@checkers.rule("common.torn-tail", EventAppeared)
def an_event_behind_a_fragment_has_its_own_line(appeared: EventAppeared) -> Checks:
    if appeared.behind_fragment and appeared.is_as_handed_in:
        yield HELD


@checkers.rule("common.torn-tail", FragmentAppeared)
def nothing_is_glued_to_a_fragment(appeared: FragmentAppeared) -> Checks:
    if appeared.origin is Origin.GLUED:
        seen = f"a line glued to the fragment: {excerpt(appeared.line.raw)}"
        yield Check(False, "a line of its own for what follows a fragment", seen)


@checkers.rule("sink.tail", Appended)
def an_emit_adds_nothing_but_its_event(appended: Appended) -> Checks:
    for line in appended.change.fresh:
        if line.kind == "legacy" and not appended.faulted:
            yield Check(False, "an emit to add nothing but its event", f"a new marker: {excerpt(line.raw)}")


@checkers.rule("sink.one-marker", Appended)
def only_a_trim_adds_a_seam_marker(appended: Appended) -> Checks:
    for line in appended.change.fresh:
        if line.kind == "seam":
            yield Check(False, "a seam marker only from a trim", f"an appended one: {excerpt(line.raw)}")
    yield HELD


@checkers.rule("sink.order", Appended)
def appended_lines_keep_the_order(appended: Appended) -> Checks:
    change = appended.change
    return never_decreasing(change.after.lines[-len(change.fresh) - 2 :])


def never_decreasing(lines: list[Line]) -> Checks:
    ordered = [line for line in lines if line.kind in ("event", "seam")]
    for first, second in pairwise(ordered):
        for key in "seq", "ts":
            earlier, later = first.value.get(key), second.value.get(key)
            if isinstance(earlier, _NUMBER) and isinstance(later, _NUMBER) and later < earlier:
                yield Check(False, f"{key} never to decrease", f"{key} {later} after {key} {earlier}")
    if len(ordered) > 1:
        yield HELD
