"""`daemon.correlation`: ids and times."""

from tailproof.spec.rules.checks import HELD, Check, Checkers, Checks
from tailproof.spec.rules.daemon.model import Interval
from tailproof.spec.rules.daemon.moments.spans import Identified, RootIdentified, Timed, TurnIdentified

ROUNDING_MS = 2  # a time and a duration may each be rounded
# A runtime may work out the time from a monotonic clock, or read it once per turn of its event loop.
SAMPLE_CLOCK_MS, SPAN_CLOCK_MS = 10, 100
LONGEST_REQUEST_SECONDS = 60  # for one whose reply has not come yet

checkers = Checkers()


@checkers.rule("daemon.correlation", Identified)
def each_span_has_an_id_of_its_own(seen: Identified) -> Checks:
    if seen.first_with_id is seen.span:
        yield HELD
    else:
        yield Check(
            False,
            "a new span id",
            f"the id {seen.span_id} for {seen.first_with_id.label} and {seen.span.label}",
        )


@checkers.rule("daemon.correlation", Identified)
def exactly_the_spans_in_an_open_turn_have_a_parent(seen: Identified) -> Checks:
    span = seen.span
    if span.free_ids:
        return
    if span.turn:
        yield Check(bool(seen.parent), f"a child of {span.turn.label}", f"{span.label} without a parent")
    else:
        yield Check(
            not seen.parent, "no parent, outside any open turn", f"{span.label} with the parent {seen.parent}"
        )


@checkers.rule("daemon.correlation", TurnIdentified)
def a_child_has_the_ids_of_its_turn(seen: TurnIdentified) -> Checks:
    yield Check(
        seen.ids == seen.earlier_ids,
        f"{seen.turn.label} and its children to agree on its trace and span id, {'/'.join(seen.earlier_ids)}",
        f"the ids {'/'.join(seen.ids)} in {seen.witness.label}",
    )


@checkers.rule("daemon.correlation", RootIdentified)
def a_session_has_one_trace_id_to_itself(root: RootIdentified) -> Checks:
    seen = f"{root.span.label} with the trace {root.trace}"
    owner = f"the session {root.first_session}" if root.first_session else "a span without a session"
    yield Check(root.first_session == root.session, f"a trace id other than that of {owner}", seen)
    if root.session:
        yield Check(
            root.first_trace == root.trace,
            f"the trace {root.first_trace}, which {root.session} had before",
            seen,
        )


@checkers.rule("daemon.correlation", Timed)
def a_span_runs_from_its_start_to_its_end(timed: Timed) -> Checks:
    if "durationMs" not in timed.span.given:
        yield _within(timed, "startedAt", timed.started_at, timed.span.started, SPAN_CLOCK_MS)
        yield _within(
            timed,
            "startedAt + durationMs",
            timed.started_at + timed.duration,
            timed.span.ended,
            SPAN_CLOCK_MS,
        )


@checkers.rule("daemon.correlation", Timed)
def a_sample_keeps_its_duration_and_ends_on_receipt(timed: Timed) -> Checks:
    if (given := timed.span.given.get("durationMs")) is not None:
        yield Check(timed.duration == given, f"the sample's own durationMs, {given}", _times(timed))
        yield _within(
            timed,
            "startedAt + durationMs",
            timed.started_at + timed.duration,
            timed.span.ended,
            SAMPLE_CLOCK_MS,
        )


def _within(timed: Timed, what: str, time: float, request: Interval, clock_ms: int) -> Check:
    slack = ROUNDING_MS + (0 if timed.exact_clock else clock_ms)
    low = request.earliest * 1000 - slack
    high = min(request.latest, request.earliest + LONGEST_REQUEST_SECONDS) * 1000 + slack
    if low <= time <= high:
        return HELD
    return Check(False, f"{what} between {low:.0f} and {high:.0f}", _times(timed), timing=True)


def _times(timed: Timed) -> str:
    return f"{timed.span.label} with startedAt {timed.started_at} and durationMs {timed.duration}"
