"""Decodes an OTLP/JSON export request with OpenTelemetry's own library, and adds the checks that it lacks.

The library accepts ids of any length, integers of any size and several values in a oneof, and refuses some
notations of a number that protobuf's JSON allows. So each message is first validated and normalised here,
guided by the fields of the library's class for it. Unknown fields are ignored, as OTLP demands.

The text of each ValueError names what the request had, such as "no resourceSpans".
"""

import gzip
import io
import json
import re
import zlib
from decimal import Decimal
from enum import IntEnum
from functools import cache
from typing import Any, NoReturn, get_args, get_origin, get_type_hints

from opentelemetry.proto_json.collector.trace.v1.trace_service import ExportTraceServiceRequest
from opentelemetry.proto_json.common.v1.common import AnyValue

from tailproof.spec.history import Json, WireSpan

MAX_BODY_BYTES = 8 * 1024 * 1024
PROTOBUF = "application/x-protobuf"

_ID_DIGITS = {"traceId": 32, "spanId": 16, "parentSpanId": 16}
_NUMBER = re.compile(r"-?[0-9]+(\.[0-9]+)?([eE][+-]?[0-9]+)?")


def _media_type(headers: dict[str, str]) -> str:
    return headers.get("content-type", "").partition(";")[0].strip().lower()


def is_protobuf(headers: dict[str, str]) -> bool:
    return _media_type(headers) == PROTOBUF


def inflate(headers: dict[str, str], body: bytes) -> bytes:
    """Decompress the body if it is gzipped. Raises ValueError for another encoding, or damaged data."""
    encoding = headers.get("content-encoding", "identity").lower()
    if encoding == "identity":
        return body
    if encoding not in ("gzip", "x-gzip"):
        raise ValueError(f"the Content-Encoding {encoding!r}")
    try:
        inflated = gzip.GzipFile(fileobj=io.BytesIO(body)).read(MAX_BODY_BYTES + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise ValueError(f"a body that is not valid gzip ({error})") from None
    if len(inflated) > MAX_BODY_BYTES:
        raise ValueError(f"a body that inflates to more than {MAX_BODY_BYTES:,} bytes")
    return inflated


def decode(headers: dict[str, str], body: bytes) -> list[WireSpan]:
    """The request's spans, in order. Raises ValueError, with the reason, if it is not valid."""
    if _media_type(headers) != "application/json":
        raise ValueError(f"the Content-Type {headers.get('content-type', '')!r}")
    try:
        # A float has too few digits for a time in nanoseconds.
        document = json.loads(body.decode(), parse_float=Decimal, parse_constant=_refuse_constant)
        request = ExportTraceServiceRequest.from_dict(_message(document, ExportTraceServiceRequest))
    except (json.JSONDecodeError, UnicodeDecodeError) as error:
        raise ValueError(f"a body that is not JSON ({error})") from None
    except (TypeError, RecursionError, ArithmeticError) as error:
        raise ValueError(f"a body that OTLP cannot read ({error})") from None
    if document and "resourceSpans" not in document:
        raise ValueError("no resourceSpans")
    return [
        _wire_span(span)
        for resource in request.resource_spans
        for scope in resource.scope_spans
        for span in scope.spans
    ]


def _refuse_constant(word: str) -> NoReturn:
    raise ValueError(f"the bare word {word}, which is not JSON")


@cache
def _fields(message_class: Any) -> dict[str, tuple[str, Any, bool]]:
    """Maps both spellings of each field to its JSON key, the class of its values, and whether it repeats."""
    fields = {}
    for name, hint in get_type_hints(message_class).items():
        key = re.sub("_(.)", lambda match: match[1].upper(), name)
        fields[key] = fields[name] = (key, (*get_args(hint), hint)[0], get_origin(hint) is list)
    return fields


def _message(written: object, message_class: Any) -> Json:
    """Validate one message, and return its known fields in the form that the library accepts."""
    if not isinstance(written, dict):
        raise ValueError(f"{written!r:.80} in place of an object for {message_class.__name__}")
    fields, message = _fields(message_class), {}
    for key, value in written.items():
        if key not in fields:
            continue
        proper_key, value_class, repeated = fields[key]
        if key != proper_key:
            raise ValueError(f"the key {key!r}, which is not in lowerCamelCase")
        if value is None:
            continue
        if repeated and not isinstance(value, list):
            raise ValueError(f"the {key} {value!r:.80}, which is not a list")
        message[key] = (
            [_field(key, item, value_class) for item in value]
            if repeated
            else _field(key, value, value_class)
        )
    if message_class is AnyValue and len(message) > 1:
        raise ValueError(f"a value that is both {' and '.join(message)}")
    return message


def _field(key: str, value: Any, value_class: Any) -> Any:
    if key in _ID_DIGITS:
        digits = _ID_DIGITS[key]
        if value != "" and not (
            isinstance(value, str) and re.fullmatch(f"(?!0+$)[0-9a-fA-F]{{{digits}}}", value)
        ):
            raise ValueError(f"the {key} {value!r:.80}, which is not {digits} hex digits, or is zero")
    elif value_class is int:
        return _integer(key, value)
    elif value_class is float and type(value) in (int, Decimal):
        return float(value)
    elif value_class in (float, bytes, str, bool):
        if type(value) is not (bool if value_class is bool else str):
            raise ValueError(f"the {key} {value!r:.80}, which is of the wrong type")
    elif issubclass(value_class, IntEnum):
        if type(value) is not int:
            raise ValueError(f"the {key} {value!r:.80}, which is not an integer")
    else:
        return _message(value, value_class)
    return value


def _integer(key: str, value: object) -> int:
    """Protobuf's JSON takes a number or a string, in any notation, if it is whole and fits the field."""
    if key == "intValue":
        least, beyond = -(2**63), 2**63
    else:
        least, beyond = 0, 2**64 if key.endswith("UnixNano") else 2**32
    if (
        _NUMBER.fullmatch(str(value))
        and least <= (number := Decimal(str(value))) < beyond
        and number == int(number)
    ):
        return int(number)
    raise ValueError(f"the {key} {value!s:.80}, which is not an integer from {least} to {beyond - 1}")


def _wire_span(span: Any) -> WireSpan:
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
