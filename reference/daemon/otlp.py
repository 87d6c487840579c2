"""Spans as an OTLP/HTTP JSON request (daemon.otlp)."""

from ..daemon_schema import Json
from ..lines import encode

NS_PER_MS = 1_000_000

RESOURCE = {"attributes": [{"key": "service.name", "value": {"stringValue": "tailproof"}}]}
SCOPE = {"name": "tailproof.reference"}
INTERNAL = 1
KINDS = {"daemon.command": 2, "session.llm": 3, "client.command": 3}
STATUS_CODES = {"cancelled": 0, "ok": 1, "error": 2}
CANCELLED = {"key": "tailproof.cancelled", "value": {"boolValue": True}}
ATTRIBUTES = {
    "sessionId": "session.id",
    "turnId": "tailproof.turn.id",
    "commandId": "tailproof.command.id",
    "role": "tailproof.role",
    "seq": "tailproof.event.seq",
    "attempt": "tailproof.attempt",
    "inputTokens": "gen_ai.usage.input_tokens",
    "outputTokens": "gen_ai.usage.output_tokens",
    "cacheReadTokens": "tailproof.usage.cache_read_tokens",
    "cacheWriteTokens": "tailproof.usage.cache_write_tokens",
    "firstTokenMs": "tailproof.first_token_ms",
    "cols": "tailproof.tui.cols",
    "rows": "tailproof.tui.rows",
    "backlog": "tailproof.queue.backlog",
    "operation": "tailproof.operation",
}
COPIED = ("traceId", "spanId", "parentSpanId", "name")


def encode_request(spans: list[Json]) -> bytes:
    scope_spans = {"scope": SCOPE, "spans": [_convert(span) for span in spans]}
    return encode({"resourceSpans": [{"resource": RESOURCE, "scopeSpans": [scope_spans]}]})


def _convert(span: Json) -> Json:
    operation = {"operation": span["operation"]} if "operation" in span else {}
    attributes = [_attribute(key, value) for key, value in (span["metadata"] | operation).items()]
    start = span["startedAt"] * NS_PER_MS
    return {
        **{key: span[key] for key in COPIED if key in span},
        "kind": KINDS.get(span["name"], INTERNAL),
        "startTimeUnixNano": str(start),
        "endTimeUnixNano": str(start + round(span["durationMs"] * NS_PER_MS)),
        "attributes": [*attributes, CANCELLED] if span["status"] == "cancelled" else attributes,
        "status": {"code": STATUS_CODES[span["status"]]},
    }


def _attribute(key: str, value: object) -> Json:
    """A key of the host's own schema keeps its name."""
    kind = "intValue" if type(value) is int else "stringValue"
    return {"key": ATTRIBUTES.get(key, key), "value": {kind: str(value)}}
