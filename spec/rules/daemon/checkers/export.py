"""The queue and its failures: `daemon.export-bounds`, `-failure` and `-discard`, and `daemon.shutdown`."""

from functools import partial

from tailproof.spec.history import Hung, PostAnswered
from tailproof.spec.rules.checks import HELD, Check, Checks
from tailproof.spec.rules.daemon.checkers.defaults import LimitCheckers
from tailproof.spec.rules.daemon.checkers.otlp import sign_of_loss
from tailproof.spec.rules.daemon.moments.export import (
    BatchArrived,
    ClosedBesideStall,
    CloseHung,
    Discarded,
    Evicted,
    FailuresCounted,
    FailuresMiscounted,
    GivenUp,
    Miscount,
    NeverSent,
    RecordedBesideStall,
    RecordingHung,
    RequestsOpen,
    SentAfterDiscard,
    SentAfterFailing,
    SentFromBeyondQueue,
)
from tailproof.spec.rules.daemon.terms import SHUTDOWN_DEADLINES

NO_WAIT = "recording not to wait for the collector"

checkers = LimitCheckers()


def _no_reply(hung: Hung) -> str:
    return f"no reply to {hung.op} after {hung.seconds:.1f} s"


@checkers.rule("daemon.export-bounds", RequestsOpen)
def one_request_at_a_time(requests: RequestsOpen) -> Checks:
    yield Check(
        requests.count == 1, "one request at a time", f"{requests.count} requests open at once", timing=True
    )


@checkers.rule_or_default("daemon.export-bounds", BatchArrived)
def a_batch_is_bounded(batch: BatchArrived) -> Checks:
    most = batch.limit.value
    if batch.spans >= most:
        yield Check(
            batch.spans == most, f"a batch of at most {most} spans", f"a batch of {batch.spans} spans"
        )


@checkers.rule_or_default("daemon.export-bounds", SentFromBeyondQueue)
def the_queue_is_bounded(sent: SentFromBeyondQueue) -> Checks:
    expected = f"only the newest {sent.limit.value} spans to wait behind a request"
    yield Check(False, expected, f"a later request with the older {sent.span.label}", timing=True)


@checkers.rule_or_default("daemon.export-bounds", Evicted)
def evicting_the_oldest_from_a_full_queue_is_right(_: Evicted) -> Checks:
    yield HELD


@checkers.rule_or_default("daemon.export-bounds", NeverSent)
def nothing_else_is_evicted(lost: NeverSent) -> Checks:
    if lost.counted_as_evicted:
        expected = f"room for {lost.limit.value} spans, and the oldest to go first"
        yield Check(False, expected, f"the eviction of {lost.span.label}", timing=True)


@checkers.rule("daemon.export-bounds", RecordedBesideStall)
def recording_does_not_wait_for_a_deadline(request: RecordedBesideStall) -> Checks:
    waited = request.outlasted_export and request.seconds > request.deadline / 2
    seen = f"a reply to {request.op} only after {request.seconds * 1000:.0f} ms, at the export's deadline"
    yield Check(not waited, NO_WAIT, seen, timing=True)


@checkers.rule("daemon.export-bounds", RecordingHung)
def recording_does_not_wait_for_ever(recording: RecordingHung) -> Checks:
    yield Check(False, NO_WAIT, _no_reply(recording.hung), timing=True)


@checkers.rule("daemon.counters", FailuresCounted)
@checkers.rule("daemon.export-failure", FailuresCounted)
def counting_failed_batches_whole_is_right(_: FailuresCounted) -> Checks:
    yield HELD


def export_errors_is_exact(kind: Miscount, count: FailuresMiscounted, *, overdue: bool) -> Checks:
    if count.kind is kind and count.overdue == overdue:
        answers = ", ".join(f"{spans} got {answer}" for spans, answer in count.batches)
        expected = f"exportErrors {count.nearest} (of the latest spans sent, {answers})"
        yield Check(False, expected, f"exportErrors {count.errors}", timing=True)


# If a request is open past its deadline, the deadline's value may be what is wrong.
for _rule, _kind in ("daemon.export-failure", Miscount.MISJUDGED), ("daemon.counters", Miscount.ARITHMETIC):
    checkers.rule(_rule, FailuresMiscounted)(partial(export_errors_is_exact, _kind, overdue=False))
    checkers.rule_or_default(_rule, FailuresMiscounted)(partial(export_errors_is_exact, _kind, overdue=True))


@checkers.rule_or_default("daemon.export-failure", GivenUp)
def a_request_gets_its_whole_deadline(request: GivenUp) -> Checks:
    seen = f"its connection closed after {(request.time - request.arrived) * 1000:.0f} ms"
    yield Check(
        request.time >= request.sure_until,
        f"a request to be given {request.limit.value} ms",
        seen,
        timing=True,
    )


@checkers.rule("daemon.export-failure", SentAfterFailing)
def a_failed_batch_is_never_sent_again(sent: SentAfterFailing) -> Checks:
    seen = f"a second request with {sent.span.label}, after {sent.answer}"
    yield Check(False, "a batch that has failed never to be sent again", seen)


@checkers.rule("daemon.export-failure", NeverSent)
def later_batches_are_still_sent(lost: NeverSent) -> Checks:
    if lost.after_failure and not lost.counted_as_evicted:
        yield Check(False, f"{lost.span.label} to be sent after a failure", sign_of_loss(lost), timing=True)


@checkers.rule("common.no-throw", PostAnswered)
def a_bad_answer_is_a_fault_to_survive(answered: PostAnswered) -> Checks:
    if not answered.succeeds:
        yield HELD


@checkers.rule("daemon.export-discard", Discarded)
def there_was_a_queue_to_discard(_: Discarded) -> Checks:
    yield HELD


@checkers.rule("daemon.export-discard", SentAfterDiscard)
def the_discarded_queue_is_never_sent(sent: SentAfterDiscard) -> Checks:
    seen = f"a request with {sent.span.label}, which was queued when the setting went off"
    yield Check(False, "the queue to be discarded", seen, timing=True)


@checkers.rule("daemon.shutdown", ClosedBesideStall)
def close_returns_within_six_deadlines(close: ClosedBesideStall) -> Checks:
    most = SHUTDOWN_DEADLINES * close.deadline
    expected, seen = f"close to return within {most:.2f} s", f"a reply after {close.seconds:.2f} s"
    yield Check(close.seconds <= most + close.grace, expected, seen, timing=True)


@checkers.rule("daemon.shutdown", CloseHung)
def close_returns_at_all(close: CloseHung) -> Checks:
    yield Check(
        False, f"close to return within {SHUTDOWN_DEADLINES} deadlines", _no_reply(close.hung), timing=True
    )
