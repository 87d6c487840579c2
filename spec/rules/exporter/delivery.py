"""The rules on spans that should have arrived, on losses, and on the time that requests take."""

from tailproof.spec.rules.checks import HELD, Check, Checkers, Checks
from tailproof.spec.rules.exporter.observer import Arrived, Closed, Returned, TimePassed
from tailproof.spec.rules.exporter.spans import RECOVERY_SECONDS, SLACK_SECONDS, Instance, Span, named

checkers = Checkers()


def _in_time(returned: Returned, limit: float) -> Check:
    seconds = returned.reply.time - returned.request.time
    expected = f"{returned.reply.op} to return within {limit:.0f} s"
    return Check(seconds <= limit, expected, f"it return after {seconds:.0f} s", timing=True)


@checkers.rule("exporter.no-block", Returned)
def emit_returns_at_once(returned: Returned) -> Checks:
    if returned.reply.op == "emit":
        yield _in_time(returned, SLACK_SECONDS)


@checkers.rule("exporter.flush-timeout", Returned)
def flush_keeps_its_timeout(returned: Returned) -> Checks:
    if returned.reply.op == "flush":
        yield _in_time(returned, returned.instance.time_limit)


@checkers.rule("exporter.close-timeout", Returned)
def close_keeps_its_timeout(returned: Returned) -> Checks:
    if returned.reply.op == "close":
        yield _in_time(returned, returned.instance.time_limit)


@checkers.rule("exporter.flush", Returned)
def flush_tells_the_truth(returned: Returned) -> Checks:
    instance, reply = returned.instance, returned.reply
    if reply.op != "flush" or not reply.ok:
        return
    if reply.body["succeeded"]:
        left = [each for each in returned.owed if not each.had("accepted", "partial", "unknown")]
        left = [each for each in left if not each.is_crowded]
        seen = f"success, although the collector had not accepted {named(left)}"
        yield Check(not left, "flush to succeed only if its spans were accepted", seen, timing=True)
    elif instance.last_trouble < 0 and not any(each.is_crowded for each in instance.spans.values()):
        yield Check(False, "flush to succeed with a healthy collector", "it fail", timing=True)


@checkers.rule("exporter.close", Returned)
def close_sends_what_is_left(returned: Returned) -> Checks:
    instance = returned.instance
    if returned.reply.op == "close" and returned.owed and instance.is_calm_since(returned.request.time):
        left = [span for span in returned.owed if span.is_unsent]
        yield Check(not left, "each span to arrive before close replies", f"{named(left)} not sent")


def _waited_in_calm(instance: Instance, spans: list[Span], now: float) -> Checks:
    if calm := [span for span in spans if span.is_unsent and instance.is_calm_since(span.handed_in)]:
        late = [span for span in calm if now - span.handed_in > instance.delay + SLACK_SECONDS]
        seen = f"{named(late)} not sent after {now - calm[0].handed_in:.0f} s"
        yield Check(not late, f"each span to be sent within {instance.delay:.0f} s", seen, timing=True)


@checkers.rule("exporter.timely", Arrived)
def a_span_arrives_in_time(arrived: Arrived) -> Checks:
    yield from _waited_in_calm(arrived.instance, arrived.spans, arrived.export.posted.time)


@checkers.rule("exporter.timely", TimePassed)
def no_span_is_overdue(passed: TimePassed) -> Checks:
    yield from _waited_in_calm(passed.instance, passed.instance.unsent(), passed.now)


def _blocked(instance: Instance, now: float, exports: int) -> Checks:
    """`exports` is how many requests had come before `now`."""
    last = list(instance.exports.values())[exports - 1] if exports else None
    if not last or not last.was_stalled:
        return
    end = min(now, last.ended)
    if waiting := [
        span for span in instance.unsent() if span.handed_in + instance.delay + SLACK_SECONDS < end
    ]:
        seconds = end - last.posted.time
        expected = f"an export to end within {instance.time_limit:.0f} s"
        seen = f"one still open after {seconds:.0f} s, while {named(waiting)} waited"
        yield Check(seconds <= instance.time_limit, expected, seen, timing=True)


@checkers.rule("exporter.export-timeout", Arrived)
def the_last_export_ended_in_time(arrived: Arrived) -> Checks:
    yield from _blocked(arrived.instance, arrived.export.posted.time, len(arrived.instance.exports) - 1)


@checkers.rule("exporter.export-timeout", TimePassed)
def no_export_goes_on_for_ever(passed: TimePassed) -> Checks:
    yield from _blocked(passed.instance, passed.now, len(passed.instance.exports))


@checkers.rule("exporter.resumes", TimePassed)
def export_resumes(passed: TimePassed) -> Checks:
    instance = passed.instance
    spans = [each for each in instance.spans.values() if each.handed_in >= instance.recovered]
    due = [each for each in spans if passed.now - each.handed_in > RECOVERY_SECONDS]
    if due and instance.last_trouble > 0:
        left = [span for span in due if span.is_unsent]
        seen = f"{named(left)} not sent in five minutes"
        yield Check(not left, "export to resume once the collector is well", seen, unless="exporter.timely")


def _is_owed_a_retry(instance: Instance, span: Span, now: float) -> bool:
    if span.is_crowded or span.may_be_given_up or span.refused_for > instance.timeout / 10:
        return False
    if span.met_refusal:  # so the first request that the collector saw may have been a retry
        since = max(instance.recovered, span.handed_in)
        return now - since > RECOVERY_SECONDS and not span.had("retryable", "unanswered")
    first = span.exports[0] if span.exports else None
    if not first or first.outcome != "retryable" or now - first.ended <= RECOVERY_SECONDS:
        return False
    return (first.not_before or 0) - first.ended <= instance.timeout / 2


@checkers.rule("exporter.retries", TimePassed)
def a_first_failure_is_retried(passed: TimePassed) -> Checks:
    for span in passed.instance.spans.values() if passed.retries else ():
        if _is_owed_a_retry(passed.instance, span, passed.now):
            cause = (
                "refused connection" if span.met_refusal else span.exports[0].answer.replace("status-", "")
            )
            is_retried = len(span.exports) > (not span.met_refusal)
            yield Check(is_retried, f"a retry after a {cause}", f"{span.name} given up")


@checkers.rule("exporter.reported", Closed)
def a_loss_is_reported(closed: Closed) -> Checks:
    spans = [span for span in closed.instance.spans.values() if not span.is_late]
    if lost := [span for span in spans if not span.had("accepted", "unknown", "open")]:
        how = "in a batch that was partly rejected" if lost[0].had("partial") else "lost"
        seen = f"{named(lost)} {how}, with no error, no failed flush and nothing on stderr"
        is_stuck = all(span.is_unsent for span in lost)
        unless = "exporter.close" if is_stuck else None
        # It must recur in a new process, as a warning may be given only once in each.
        yield Check(closed.instance.has_reported, "a report of the loss", seen, timing=True, unless=unless)


@checkers.rule("exporter.no-retry", Closed)
def a_final_answer_was_left_alone(closed: Closed) -> Checks:
    """A retry is caught as it arrives. This counts the occasions."""
    if any(span.had("partial", "refused") for span in closed.instance.spans.values()):
        yield HELD


@checkers.rule("exporter.after-close", Closed)
def a_late_span_was_ignored(closed: Closed) -> Checks:
    """Likewise."""
    if any(span.is_late for span in closed.instance.spans.values()):
        yield HELD
