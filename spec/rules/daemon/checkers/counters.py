"""`daemon.counters`. What it says of `exportErrors` is in `export`, beside `daemon.export-failure`."""

from tailproof.spec.lines import is_count
from tailproof.spec.rules.checks import HELD, Check, Checkers, Checks
from tailproof.spec.rules.daemon.moments.file import NeverWritten, WrittenAfterFault
from tailproof.spec.rules.daemon.moments.replies import (
    CountersReported,
    DroppedReported,
    SeenNowhere,
    WriteErrorsReported,
)
from tailproof.spec.rules.daemon.terms import show

checkers = Checkers()


@checkers.rule("daemon.counters", CountersReported)
def a_report_has_three_counts(report: CountersReported) -> Checks:
    counts = all(map(is_count, report.counters.values()))
    yield HELD if counts else Check(False, "three counters that are whole numbers", show(report.counters))


@checkers.rule("daemon.counters", DroppedReported)
def dropped_is_exact(count: DroppedReported) -> Checks:
    known = count.from_ring + count.invalid
    from_queue = min(max(count.dropped - known, count.least_from_queue), count.most_from_queue)
    holds = count.dropped == known + from_queue
    if known or count.least_from_queue or not holds:
        parts = f"{count.from_ring} from the ring, {from_queue} from the queue, {count.invalid} invalid"
        yield Check(
            holds, f"dropped {known + from_queue}: {parts}", f"dropped {count.dropped}", count.exporting
        )


@checkers.rule("daemon.counters", WriteErrorsReported)
def write_errors_is_exact(count: WriteErrorsReported) -> Checks:
    if count.only_oversize and count.errors < count.least:  # daemon.cap says that such a line is an error
        return
    nearest = min(max(count.errors, count.least), count.most)
    expected = f"writeErrors {nearest}, the spans not wholly written"
    yield Check(count.errors == nearest, expected, f"writeErrors {count.errors}")


@checkers.rule("daemon.counters", SeenNowhere)
def a_span_that_was_not_written_is_still_in_the_ring(missing: SeenNowhere) -> Checks:
    if missing.write_failed:
        yield Check(False, f"{missing.span.label} in the ring, written or not", "a ring without it")


@checkers.rule("daemon.counters", WrittenAfterFault)
def writing_again_is_right(_: WrittenAfterFault) -> Checks:
    yield HELD


@checkers.rule("daemon.counters", NeverWritten)
def the_next_span_tries_the_file_again(missing: NeverWritten) -> Checks:
    if missing.after_failure and not missing.near_cap:
        expected = f"{missing.span.label} in the file, since the last failure came before it"
        yield Check(False, expected, "no line for it")
