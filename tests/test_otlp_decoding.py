"""The collector takes exactly the request bodies that OTLP/HTTP with JSON allows."""

import gzip
import json

import pytest

from tailproof.faults.collector.otlp import MAX_BODY_BYTES, decode, inflate

START_NS = 1_700_000_000_123_456_789


def request(raw="", **fields):
    """One span. `raw` is JSON text that takes the place of the string "RAW"."""
    span = {"traceId": "ab" * 16, "spanId": "cd" * 8, "name": "tui.frame", **fields}
    return json.dumps({"resourceSpans": [{"scopeSpans": [{"spans": [span]}]}]}).replace('"RAW"', raw).encode()


def with_value(raw):
    return request(raw, attributes=[{"key": "k", "value": "RAW"}])


def received(body, encoding="identity"):
    headers = {"content-type": "application/json", "content-encoding": encoding}
    (span,) = decode(headers, inflate(headers, body))
    return span


@pytest.mark.parametrize(
    "raw", [str(START_NS), f'"{START_NS}"', "1.700000000123456789e18", f'"{START_NS}.0"']
)
def test_a_time_keeps_every_digit_in_any_notation(raw):
    assert received(request(raw, startTimeUnixNano="RAW")).start_ns == START_NS


@pytest.mark.parametrize(
    ("raw", "value"),
    [
        ('{"intValue":7.0}', 7),
        ('{"intValue":"7e2"}', 700),
        (f'{{"intValue":"{-(2**63)}"}}', -(2**63)),
        ('{"intValue":"0","stringValue":null}', 0),
        ('{"boolValue":false,"newValue":1}', False),
        ('{"doubleValue":0.5}', None),
        ('{"doubleValue":"NaN"}', None),
        ('{"arrayValue":{"values":[{"intValue":1}]}}', None),
    ],
)
def test_a_legal_value(raw, value):
    assert repr(received(with_value(raw)).attributes["k"]) == repr(value)


@pytest.mark.parametrize(
    "fields",
    [
        {"our_own": True},
        {"later": {"kind": "text", "traceId": 5, "span_id": []}},
        {"flags": "769", "droppedLinksCount": 2.0},
        {"parentSpanId": "", "links": None, "status": None},
        {"events": [{"timeUnixNano": 5, "name": "e"}], "links": [{"traceId": "EF" * 16, "spanId": "01" * 8}]},
    ],
)
def test_legal_fields_change_nothing(fields):
    assert received(request(**fields)) == received(request())


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        (with_value('{"boolValue":true,"intValue":1}'), "both boolValue and intValue"),
        (with_value(f'{{"intValue":{2**63}}}'), "not an integer from"),
        (with_value('{"intValue":1.5}'), "not an integer from"),
        (with_value('{"intValue":"1_0"}'), "not an integer from"),
        (with_value('{"intValue":1e999999999}'), "not an integer from"),
        (with_value('{"doubleValue":Infinity}'), "not JSON"),
        (with_value('{"doubleValue":true}'), "wrong type"),
        (with_value('"text"'), "in place of an object"),
        (request("NaN", later="RAW"), "not JSON"),
        (request(flags=False), "not an integer from"),
        (request(droppedEventsCount=2**32), "not an integer from"),
        (request(endTimeUnixNano="-1"), "not an integer from"),
        (request(kind="SPAN_KIND_SERVER"), "not an integer"),
        (request(status={"code": True}), "not an integer"),
        (request(trace_state=""), "lowerCamelCase"),
        (request(spanId="0" * 16), "is zero"),
        (request(parentSpanId=0), "hex digits"),
        (request(events={}), "not a list"),
        (request()[:-1], "not JSON"),
        (gzip.compress(request(), mtime=0), "not JSON"),
    ],
    ids=lambda value: value if isinstance(value, str) else "body",
)
def test_an_illegal_body_is_refused_with_its_reason(body, reason):
    with pytest.raises(ValueError, match=reason):
        received(body)


def test_gzip_may_have_several_members():
    body = request()
    assert received(gzip.compress(body[:9]) + gzip.compress(body[9:]), "GZIP") == received(body)


@pytest.mark.parametrize(
    ("damage", "encoding", "reason"),
    [
        (lambda packed: packed[:-1], "gzip", "not valid gzip"),
        (lambda packed: packed + b"more", "gzip", "not valid gzip"),
        (lambda packed: packed, "br", "Content-Encoding"),
        (lambda packed: packed + gzip.compress(b" " * MAX_BODY_BYTES), "gzip", "more than"),
    ],
)
def test_flawed_compression_is_refused(damage, encoding, reason):
    with pytest.raises(ValueError, match=reason):
        received(damage(gzip.compress(request())), encoding)
