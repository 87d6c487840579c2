"""`daemon.ring`."""

from tailproof.spec.rules.checks import HELD, Check, Checks
from tailproof.spec.rules.daemon.checkers.commands import right_answer, turns_on_form
from tailproof.spec.rules.daemon.checkers.defaults import LimitCheckers
from tailproof.spec.rules.daemon.model import Fate, Span
from tailproof.spec.rules.daemon.moments.replies import (
    CommandAnswered,
    QueryAnswered,
    RingReported,
    RingUnreadable,
)
from tailproof.spec.rules.daemon.moments.spans import Stray
from tailproof.spec.rules.daemon.terms import show

checkers = LimitCheckers()


def _listed(spans: list[Span]) -> str:
    numbers = [str(span.number) for span in spans]
    listed = " ".join(numbers if len(numbers) <= 8 else [*numbers[:3], "...", *numbers[-3:]])
    return f"{len(spans)} {'span' if len(spans) == 1 else 'spans'} [{listed}]"


def _holds_the_newest(ring: RingReported) -> Check:
    newest = ring.recorded[-ring.limit.value :]
    if ring.shown == newest:
        return HELD
    return Check(False, f"a ring of {_listed(newest)}", f"a ring of {_listed(ring.shown)}")


def _has_filled(ring: RingReported) -> bool:
    return len(ring.recorded) >= ring.limit.value or len(ring.recorded) > len(ring.shown)


@checkers.rule("daemon.ring", RingReported)
def a_ring_with_room_holds_every_span_in_order(ring: RingReported) -> Checks:
    if ring.recorded and not _has_filled(ring):
        yield _holds_the_newest(ring)


@checkers.rule_or_default("daemon.ring", RingReported)
def a_full_ring_holds_the_newest_spans(ring: RingReported) -> Checks:
    if _has_filled(ring):
        yield _holds_the_newest(ring)


@checkers.rule("daemon.ring", RingUnreadable)
def a_report_has_a_list_of_spans(ring: RingUnreadable) -> Checks:
    yield Check(False, "a list of spans in the report", f"spans {show(ring.shown)}")


@checkers.rule("daemon.ring", Stray)
def the_ring_starts_empty(stray: Stray) -> Checks:
    if stray.of_fate(Fate.RECORDED):
        yield Check(False, "no span of an earlier instance", f"{show(stray.copy)} in {stray.where}")


@checkers.rule("daemon.ring", QueryAnswered)
def a_query_filters_and_then_takes_the_newest(answered: QueryAnswered) -> Checks:
    query, wanted = answered.query, answered.ring
    if "sessionId" in query:
        wanted = [span for span in wanted if span.given["metadata"].get("sessionId") == query["sessionId"]]
    if "limit" in query:
        wanted = wanted[-query["limit"] :]
    yield Check(answered.shown == wanted, f"{_listed(wanted)} for {show(query)}", _listed(answered.shown))


@checkers.rule("daemon.ring", CommandAnswered)
def a_limit_is_from_1_to_512(answered: CommandAnswered) -> Checks:
    if turns_on_form(answered, "trace.query"):
        yield right_answer(answered)
