"""The common rules on the lines of a file: `common.whole-lines` and `common.torn-tail`."""

from tailproof.spec.rules.checks import HELD, Check, Checkers, Checks
from tailproof.spec.rules.rotating.contents import count_junk
from tailproof.spec.rules.rotating.log import repeated
from tailproof.spec.rules.rotating.moments import AtRest, Grew
from tailproof.spec.rules.rotating.records import named

WHOLE_LINES = "each record whole, once, on a line of its own"

checkers = Checkers()


@checkers.rule("common.whole-lines", AtRest)
def no_record_is_stored_twice(rest: AtRest) -> Checks:
    if rest.closed:
        # A fault between a copy and its truncation leaves records in two files.
        twice = repeated(rest.log.logs, across_files=not rest.faulted)
        yield Check(not twice, WHOLE_LINES, f"{named(twice)} stored twice", awaits_timers=not rest.faulted)


@checkers.rule("common.whole-lines", AtRest)
def no_record_is_torn_without_a_fault(rest: AtRest) -> Checks:
    if rest.closed and not rest.faulted:
        for contents in rest.log.logs.values():
            damaged = contents.fragments + contents.glued + contents.unended
            torn = [record for record in damaged if not rest.log.may_be_split(record)]
            yield Check(not torn, WHOLE_LINES, f"{named(torn)} torn in {contents.name}")
        if torn := [record for record in rest.log.unwritten() if record.home]:
            yield Check(False, WHOLE_LINES, f"only a part of {named(torn)}, in a file that has since gone")


@checkers.rule("common.whole-lines", AtRest)
def the_files_hold_only_text(rest: AtRest) -> Checks:
    """No fault makes junk, so none excuses it."""
    for contents in rest.log.logs.values():
        # Until it closes, a logger may keep room ahead of its records, as one that maps its file does.
        text = contents.text if rest.closed else contents.text.rstrip(b"\0")
        if junk := count_junk(text):
            kind = "NUL" if junk == text.count(0) else "binary"
            amount = f"1 {kind} byte" if junk == 1 else f"{junk} {kind} bytes"
            yield Check(False, "only records and the logger's own text", f"{amount} in {contents.name}")
        elif rest.closed and text:
            yield HELD


@checkers.rule("common.torn-tail", Grew)
def a_record_after_a_fragment_starts_a_line(grew: Grew) -> Checks:
    if grew.faulted and any(contents.fragments for contents in grew.log.logs.values()):
        glued = [record for record in grew.contents.glued if not grew.log.may_be_split(record)]
        seen = f"{named(glued)} glued to a fragment in {grew.contents.name}"
        yield Check(not glued, "each record on a line of its own", seen)
