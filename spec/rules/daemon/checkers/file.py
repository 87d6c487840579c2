"""The file: `daemon.cap`, `daemon.private`, `daemon.special-files`, and the common rules on lines."""

from tailproof.spec.lines import encode, excerpt
from tailproof.spec.rules.checks import HELD, Check, Checks
from tailproof.spec.rules.daemon.checkers.defaults import LimitCheckers
from tailproof.spec.rules.daemon.moments.file import (
    Emptied,
    EndsInFragment,
    Grown,
    LineAfterFragment,
    LineGarbled,
    LineGlued,
    ModeSeen,
    NeverWritten,
    Planted,
    RestedBesidePlanted,
    SpanStored,
    SpanStoredAgain,
    TailKept,
    UpsetByPlanted,
)
from tailproof.spec.rules.daemon.moments.replies import WriteErrorsReported
from tailproof.spec.rules.daemon.moments.spans import Copied, Recopied, Stray
from tailproof.spec.rules.daemon.terms import SPELLING, TRACE, show

PRIVATE_MODE = 0o600

checkers = LimitCheckers()


@checkers.rule("daemon.cap", Grown)
def growth_within_the_cap_is_right(grown: Grown) -> Checks:
    if grown.size <= grown.limit.value:
        yield HELD


@checkers.rule_or_default("daemon.cap", Grown)
def the_file_never_grows_past_its_cap(grown: Grown) -> Checks:
    if grown.size > grown.limit.value:
        seen = f"{grown.size} bytes, up from {grown.before}"
        yield Check(False, f"at most {grown.limit.value} bytes in {TRACE}", seen)


@checkers.rule_or_default("daemon.cap", Emptied)
def the_file_is_emptied_only_for_a_line_that_would_not_fit(emptied: Emptied) -> Checks:
    cap = emptied.limit.value
    yield Check(
        emptied.size + emptied.incoming > cap,
        f"the file to be emptied only for a line that fits the cap of {cap} bytes and not the file",
        f"a reset at {emptied.size} bytes"
        + (f", for {emptied.incoming} bytes more" if emptied.incoming else ""),
    )


@checkers.rule("daemon.cap", TailKept)
def a_reset_keeps_no_tail(kept: TailKept) -> Checks:
    yield Check(False, "the file to be emptied", f"its last {kept.size} bytes still there")


@checkers.rule("daemon.cap", SpanStoredAgain)
def a_reset_keeps_no_line(again: SpanStoredAgain) -> Checks:
    if again.span.ends == 1 and again.across_reset:
        yield Check(False, "the file to be emptied", f"an old line still there: {excerpt(again.line)}")


@checkers.rule("daemon.cap", NeverWritten)
def the_emptied_file_holds_the_line(missing: NeverWritten) -> Checks:
    if missing.near_cap:
        expected = f"{missing.span.label} in the file, emptied first if need be"
        yield Check(False, expected, f"a file of {missing.file_size} bytes without it")


@checkers.rule("daemon.cap", WriteErrorsReported)
def a_line_larger_than_the_cap_is_a_write_error(count: WriteErrorsReported) -> Checks:
    if count.only_oversize and count.errors < count.least:
        yield Check(
            False, f"writeErrors {count.least}, the spans not wholly written", f"writeErrors {count.errors}"
        )


@checkers.rule("daemon.private", ModeSeen)
def the_file_has_mode_600(file: ModeSeen) -> Checks:
    yield Check(file.mode == PRIVATE_MODE, "mode 600", f"mode {file.mode:o}")


def _no_more_than_an_error(planted: Planted) -> str:
    return f"a {planted.kind} at {TRACE} to be a write error, no more"


def _refuses_each_span(rest: RestedBesidePlanted) -> Checks:
    for name in rest.changed:
        what = "a change to" if name in rest.planted.files else "a new file"
        yield Check(False, _no_more_than_an_error(rest.planted), f"{what} {name}, where the link leads")
    if rest.refused:
        errors = rest.write_errors
        yield Check(errors == rest.refused, f"writeErrors {rest.refused}", f"writeErrors {errors}")


@checkers.rule("daemon.private", RestedBesidePlanted)
def a_symlink_is_never_followed(rest: RestedBesidePlanted) -> Checks:
    if rest.planted.is_symlink:
        yield from _refuses_each_span(rest)


@checkers.rule("daemon.special-files", RestedBesidePlanted)
def a_fifo_or_hard_link_is_a_write_error(rest: RestedBesidePlanted) -> Checks:
    if not rest.planted.is_symlink:
        yield from _refuses_each_span(rest)


@checkers.rule("daemon.special-files", UpsetByPlanted)
def a_fifo_or_hard_link_stops_nothing(upset: UpsetByPlanted) -> Checks:
    yield Check(False, _no_more_than_an_error(upset.planted), upset.how, timing=upset.timing)


def _quoted(data: bytes) -> str:
    return excerpt(data, 240).replace("\0", "\\0")


@checkers.rule("common.whole-lines", LineGarbled)
def each_line_is_an_object(garbled: LineGarbled) -> Checks:
    line = garbled.line
    yield Check(False, "a whole line", "an empty line" if line == b"\n" else f"the line {_quoted(line)}")


@checkers.rule("common.whole-lines", EndsInFragment)
def only_a_fault_leaves_a_fragment(end: EndsInFragment) -> Checks:
    seen = f"{len(end.fragment)} bytes without a newline: {_quoted(end.fragment)}"
    yield Check(end.fragment == end.torn, "a whole line", seen)


@checkers.rule("common.whole-lines", SpanStored)
def a_line_is_compact(stored: SpanStored) -> Checks:
    line = stored.line
    if line != line.translate(None, b" \t\r") and len(line) > len(encode(stored.span.seen)) + SPELLING:
        yield Check(False, "no space between tokens", f"the line {excerpt(line)}")


@checkers.rule("common.whole-lines", SpanStoredAgain)
def a_span_is_stored_once(again: SpanStoredAgain) -> Checks:
    if again.span.ends == 1 and not again.across_reset:
        yield Check(False, f"{again.span.label} to be stored once", "a second line for it")


@checkers.rule("common.whole-lines", Copied)
def a_span_is_as_it_was_handed_in(copied: Copied) -> Checks:
    if copied.foreign:  # daemon.content-free says what is wrong with it
        return
    yield (
        HELD
        if copied.as_given
        else Check(False, show(copied.span.given), f"{show(copied.copy)} in {copied.where}")
    )


@checkers.rule("common.whole-lines", Recopied)
def all_copies_of_a_span_are_alike(again: Recopied) -> Checks:
    yield Check(False, f"the same span as before, {show(again.span.seen)}", show(again.copy))


@checkers.rule("common.whole-lines", Stray)
def each_span_was_handed_in(stray: Stray) -> Checks:
    if not stray.span and not stray.any_invalid:
        yield Check(False, "only spans that were handed in", f"{show(stray.copy)} in {stray.where}")


@checkers.rule("common.torn-tail", LineAfterFragment)
def a_line_of_its_own_is_right(_: LineAfterFragment) -> Checks:
    yield HELD


@checkers.rule("common.torn-tail", LineGlued)
def no_span_is_glued_to_a_fragment(glued: LineGlued) -> Checks:
    yield Check(False, "a line of its own after a fragment", f"the line {_quoted(glued.line)}")
