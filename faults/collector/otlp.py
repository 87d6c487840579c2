"""Decodes an export request with OpenTelemetry's own library, and adds the checks that it leaves out."""

import json
import re
import zlib
from typing import Any

from opentelemetry.proto_json.collector.trace.v1.trace_service import ExportTraceServiceRequest

from tailproof.spec.history import Json, WireSpan

MAX_BODY_BYTES = 8 * 1024 * 1024

_ID_DIGITS = {"traceId": 32, "spanId": 16, "parentSpanId": 16}
_INT64_KEYS = ("startTimeUnixNano", "endTimeUnixNano", "intValue")


def inflate(headers: dict[str, str], body: bytes) -> bytes:
    """OTLP lets a client compress with gzip. Raises ValueError if that went wrong."""
    encoding = headers.get("content-encoding", "identity").lower()
    if encoding == "identity":
        return body
    try:
        return zlib.decompressobj(16 + zlib.MAX_WBITS).decompress(body, MAX_BODY_BYTES)
    except zlib.error:
        raise ValueError(f"a body in the encoding {encoding!r} that is not valid gzip") from None


def decode(headers: dict[str, str], body: bytes) -> list[WireSpan]:
    """The request's spans, in order. Raises ValueError, with the reason, if it is not valid."""
    content_type = headers.get("content-type", "")
    if content_type.partition(";")[0].strip().lower() != "application/json":
        raise ValueError(f"the Content-Type {content_type!r}")
    try:
        document = json.loads(body.decode(), object_hook=_checked)
        request = ExportTraceServiceRequest.from_dict(document)
    except (TypeError, RecursionError, OverflowError) as error:
        raise ValueError(str(error)) from None
    if document and "resourceSpans" not in document:
        raise ValueError("no resourceSpans")
    return [
        _plain(span)
        for resource in request.resource_spans
        for scope in resource.scope_spans
        for span in scope.spans
    ]


def _checked(message: Json) -> Json:
    """The library ignores unknown keys, and takes any length of id and any spelling of a number."""
    for key, value in message.items():
        if "_" in key:
            raise ValueError(f"the key {key!r}, which is not in lowerCamelCase")
        if key in _ID_DIGITS and value:
            if not re.fullmatch(f"[0-9a-fA-F]{{{_ID_DIGITS[key]}}}", str(value)) or not str(value).strip("0"):
                raise ValueError(
                    f"the {key} {value!r}, which is not {_ID_DIGITS[key]} hex digits, or is zero"
                )
        elif key in _INT64_KEYS and value is not None and not re.fullmatch("-?[0-9]{1,20}", str(value)):
            raise ValueError(f"the {key} {value!r}, which is not a decimal integer")
        elif key in ("kind", "code") and value is not None and type(value) is not int:
            raise ValueError(f"the {key} {value!r}, which is not an integer")
    return message


def _plain(span: Any) -> WireSpan:
    if not (span.trace_id and span.span_id):
        raise ValueError("a span without its traceId or spanId")
    attributes = {pair.key: _value(pair.value) for pair in span.attributes}
    if len(attributes) < len(span.attributes):
        raise ValueError("a span with the same attribute twice")
    return WireSpan(
        span.name,
        span.trace_id.hex(),
        span.span_id.hex(),
        span.parent_span_id.hex(),
        int(span.kind),
        span.start_time_unix_nano,
        span.end_time_unix_nano,
        int(span.status.code) if span.status else 0,
        attributes,
    )


def _value(value: Any) -> object:
    choices = (value.string_value, value.int_value, value.bool_value) if value else ()
    return next((choice for choice in choices if choice is not None), None)
