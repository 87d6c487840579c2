"""The rules on each request that reaches the collector."""

from collections import Counter
from itertools import pairwise

from tailproof.spec.rules.checks import Check, Checkers, Checks
from tailproof.spec.rules.exporter.observer import Arrived, Holding
from tailproof.spec.rules.exporter.spans import PATH, named

LEAST_FIRST_PAUSES = 0.025  # seconds, of two together
LEAST_GROWTH = 1.2
EARLY_SECONDS = 0.05  # by which a runtime's timer may fire early

checkers = Checkers()


@checkers.rule("exporter.request", Arrived)
def a_request_is_valid(arrived: Arrived) -> Checks:
    posted = arrived.export.posted
    yield Check(not posted.flaw, "a valid OTLP request", str(posted.flaw))
    if not posted.flaw:
        line = f"{posted.method} {posted.target}"
        yield Check(line == f"POST {PATH}", f"POST {PATH}", line)
        unknown = [span.name for span in posted.spans if span.name not in arrived.instance.spans]
        yield Check(not unknown, "only spans that were handed in", f"the span {unknown[:1]!s:.100}")


@checkers.rule("exporter.batch", Arrived)
def a_batch_is_bounded(arrived: Arrived) -> Checks:
    count, most = len(arrived.export.posted.spans), arrived.instance.config["maxBatch"]
    yield Check(count <= most, f"at most {most} spans in a request", f"one with {count}")


@checkers.rule("exporter.no-empty", Arrived)
def a_request_has_spans(arrived: Arrived) -> Checks:
    if not (posted := arrived.export.posted).flaw:
        yield Check(bool(posted.spans), "a span in each request", "a request without any")


@checkers.rule("exporter.queue", Holding)
def the_queue_is_bounded(holding: Holding) -> Checks:
    queue, batch = holding.instance.config["maxQueue"], holding.instance.config["maxBatch"]
    if len(holding.handed_in) > queue:
        queued = sum(not span.met_refusal for span in holding.queued)
        expected = f"at most {queue} spans in the queue, and two batches beside it"
        yield Check(
            queued <= queue + 2 * batch, expected, f"over {queue + 2 * batch} that had all waited at once"
        )
        expected = f"at most {4 * queue} spans in the queue, in open requests and awaiting a retry"
        yield Check(len(holding.held) <= 4 * queue, expected, f"{len(holding.held)} at once")


@checkers.rule("exporter.once", Arrived)
def no_span_is_doubled(arrived: Arrived) -> Checks:
    twice = [
        span
        for span, count in Counter(arrived.spans).items()
        if count > 1 or any(each.outcome == "accepted" and not each.was_stalled for each in span.exports)
    ]
    yield Check(not twice, "each span to arrive once", f"{named(twice)} again")


@checkers.rule("exporter.after-close", Arrived)
def nothing_is_taken_after_close(arrived: Arrived) -> Checks:
    if late := [span for span in arrived.spans if span.is_late]:
        yield Check(False, "spans to be ignored after close", f"{named(late)} sent")


@checkers.rule("exporter.no-retry", Arrived)
def a_final_answer_is_final(arrived: Arrived) -> Checks:
    for span in arrived.spans:
        for earlier in span.exports:
            if earlier.outcome in ("partial", "refused"):
                answer = earlier.answer.replace("-", " ").replace("partial", "partial success")
                yield Check(False, f"no retry after a {answer}", f"{span.name} sent again")


@checkers.rule("exporter.retry-after", Arrived)
def a_retry_waits_as_told(arrived: Arrived) -> Checks:
    for span in arrived.spans:
        last = span.exports[-1] if span.exports else None
        if last and last.not_before is not None and last.answer in ("status-429", "status-503"):
            now = arrived.export.posted.time
            yield Check(
                now >= last.not_before - EARLY_SECONDS,
                f"no retry for {last.not_before - last.ended:.1f} s, as Retry-After says",
                f"{span.name} again after {now - last.ended:.1f} s",
            )


@checkers.rule("exporter.backoff", Arrived)
def pauses_grow(arrived: Arrived) -> Checks:
    for span in () if arrived.export.while_closing else arrived.spans[:1]:
        if any(each.outcome != "retryable" or each.not_before is not None for each in span.exports):
            continue
        pauses = [later.posted.time - each.ended for each, later in pairwise([*span.exports, arrived.export])]
        seen = f"{span.name} again after {', '.join(f'{pause:.3f}' for pause in pauses)} s"
        if len(pauses) == 2:
            yield Check(sum(pauses) >= LEAST_FIRST_PAUSES, "a pause before a retry", seen, timing=True)
        elif len(pauses) == 4 and not span.met_refusal:
            yield Check(max(pauses[1:]) >= LEAST_GROWTH * pauses[0], "pauses that grow", seen, timing=True)
