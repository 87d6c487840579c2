"""`daemon.otlp`."""

from urllib.parse import urlsplit

from tailproof.spec.history import Json
from tailproof.spec.rules.checks import HELD, Check, Checkers, Checks
from tailproof.spec.rules.daemon.model import Span
from tailproof.spec.rules.daemon.moments.export import NeverSent, RequestArrived, SentOutOfOrder
from tailproof.spec.rules.daemon.moments.spans import BothCopiesSeen, Exported, ExportedUnknown
from tailproof.spec.rules.daemon.terms import TOKEN, show

KINDS = {"session.llm": 3, "client.command": 3, "daemon.command": 2}
INTERNAL = 1
CODES = {"cancelled": 0, "ok": 1, "error": 2}
WITHIN_MS = 1.01

checkers = Checkers()


def was_sound(span: Span) -> bool:
    """False if it was already wrong in the ring or the file, so that export is not to blame."""
    return not span.seen or all(span.seen.get(key) == value for key, value in span.given.items())


def wanted_attributes(exported: Exported) -> Json:
    given = exported.span.given
    wanted = dict(given["metadata"])
    if "operation" in given:
        wanted["operation"] = given["operation"]
    if "cancelled" in exported.attributes:
        wanted["cancelled"] = given["status"] == "cancelled"
    return wanted


def has_attributes(exported: Exported, wanted: Json) -> bool:
    sent = exported.attributes
    return all(sent.get(key) == value and type(sent[key]) is type(value) for key, value in wanted.items())


def sign_of_loss(lost: NeverSent) -> str:
    return (
        "a request with a later span, and none with it"
        if lost.passed_over
        else "no request with it in five deadlines"
    )


@checkers.rule("daemon.otlp", RequestArrived)
def a_request_is_a_valid_post_to_the_endpoint(request: RequestArrived) -> Checks:
    post, path = request.post, urlsplit(request.endpoint).path or "/"
    if post.flaw:
        yield Check(False, "valid OTLP/HTTP JSON", post.flaw)
    elif TOKEN not in post.target:  # that is daemon.token's
        yield Check(
            (post.method, post.target) == ("POST", path), f"POST {path}", f"{post.method} {post.target}"
        )


@checkers.rule("daemon.otlp", ExportedUnknown)
def a_request_carries_recorded_spans(unknown: ExportedUnknown) -> Checks:
    wire = unknown.wire
    seen = f"a span {show(wire.name)} with the attributes {show(wire.attributes)}"
    yield Check(False, "a recorded span, with its attributes", seen)


@checkers.rule("daemon.otlp", Exported)
def a_span_has_its_name_kind_and_status(exported: Exported) -> Checks:
    span, wire = exported.span, exported.wire
    if was_sound(span):
        name = span.given["name"]
        wanted = {"name": name, "kind": KINDS.get(name, INTERNAL), "code": CODES[span.given["status"]]}
        sent = {"name": wire.name, "kind": wire.kind, "code": wire.code}
        yield HELD if sent == wanted else Check(False, show(wanted), f"{show(sent)} for {span.label}")


@checkers.rule("daemon.otlp", Exported)
def a_span_has_its_attributes(exported: Exported) -> Checks:
    span, wanted = exported.span, wanted_attributes(exported)
    if was_sound(span) and not has_attributes(exported, wanted):
        yield Check(
            False, f"attributes for {show(wanted)}", f"{show(exported.wire.attributes)} for {span.label}"
        )


@checkers.rule("daemon.otlp", BothCopiesSeen)
def a_span_has_its_ids_and_times(both: BothCopiesSeen) -> Checks:
    label, copy, wire = both.span.label, both.copy, both.wire
    ids = [copy.get(key, "").lower() for key in ("traceId", "spanId", "parentSpanId")]
    sent = [wire.trace_id, wire.span_id, wire.parent_id]
    yield HELD if ids == sent else Check(False, f"the ids {ids} for {label}", f"the ids {sent}")
    start, end = copy["startedAt"], copy["startedAt"] + copy["durationMs"]
    yield Check(
        abs(wire.start_ns / 1e6 - start) <= WITHIN_MS and abs(wire.end_ns / 1e6 - end) <= WITHIN_MS,
        f"{label} to run from {start} to {end} ms",
        f"a span from {wire.start_ns} to {wire.end_ns} ns",
    )


@checkers.rule("daemon.otlp", SentOutOfOrder)
def spans_are_sent_in_order_and_once(sent: SentOutOfOrder) -> Checks:
    yield Check(
        False, "spans in the order of recording, each once", f"{sent.span.label} after {sent.previous.label}"
    )


@checkers.rule("daemon.otlp", NeverSent)
def a_queued_span_arrives_promptly(lost: NeverSent) -> Checks:
    if not (lost.counted_as_evicted or lost.after_failure):
        yield Check(False, f"{lost.span.label} to reach a healthy collector", sign_of_loss(lost), timing=True)
