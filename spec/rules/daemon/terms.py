"""What the daemon's rules, run and collector share: limits, the span's schema, and how spans are numbered."""

import json
import re
from pathlib import Path
from typing import Any, Literal

from tailproof.spec.history import Json

TRACE = "trace.jsonl"
VICTIM, NOWHERE = "../victim", "../nowhere"  # where planted links lead
LIMITS = {"ringSpans": 512, "maxBytes": 1_048_576, "queueSpans": 256, "batchSpans": 64, "deadlineMs": 1000}
MAX_QUERY_LIMIT = 512
COUNTERS = ("dropped", "exportErrors", "writeErrors")
PROMPT_DEADLINES = 5  # within which a queued span arrives
SHUTDOWN_DEADLINES = 6  # within which `close` returns
SPELLING = 6  # how many bytes longer or shorter another encoder may spell a duration

# Texts that are handed to the implementation, and must not turn up again.
TOKEN = "tok-7Qx2.not_a_real~token"
SECRET = "private-words"

_SCHEMA = json.loads((Path(__file__).parents[2] / "schemas" / "lines-daemon.json").read_bytes())["$defs"]
NAMES: list[str] = _SCHEMA["name"]["enum"]
STATUSES: list[str] = _SCHEMA["status"]["enum"]
METADATA: Json = _SCHEMA["metadata"]["properties"]
SPAN_FIELDS: Json = _SCHEMA["span"]["properties"]
SAMPLE_NAMES: list[str] = _SCHEMA["sample"]["properties"]["name"]["enum"]
SESSION_NAMES = ("session.turn", "session.llm")


def limit_in_force(key: str, config: Json, features: frozenset[str]) -> int:
    """Of a scenario's config. An adapter without the feature `limits` is not told of it."""
    return int(config.get(key, LIMITS[key]) if "limits" in features else LIMITS[key])


def is_number(value: object) -> bool:
    return type(value) in (int, float) and abs(value) < 1e30  # type: ignore[arg-type]


def _fits(value: Any, schema: Json) -> bool:
    """The few keywords that lines-daemon.json uses. A general validator is too slow for bursts."""
    if "$ref" in schema:
        schema = _SCHEMA[schema["$ref"].rpartition("/")[2]]
    if "enum" in schema:
        return value in schema["enum"]
    if schema["type"] == "string":
        return isinstance(value, str) and bool(re.fullmatch(schema["pattern"], value))
    if schema["type"] == "object":
        fields = schema["properties"]
        return (
            isinstance(value, dict)
            and all(key in value for key in schema.get("required", ()))
            and all(key in fields and _fits(item, fields[key]) for key, item in value.items())
        )
    return (
        is_number(value)
        and (schema["type"] == "number" or value == int(value))
        and bool(schema.get("minimum", value) <= value <= schema.get("maximum", value))
    )


def is_valid(value: object, what: Literal["span", "sample", "metadata"]) -> bool:
    return _fits(value, _SCHEMA[what])


# The runner numbers each span. The number is its `seq`, or else is spelt in its operation or duration.
NUMBERED_OPERATION = "n.{:06d}"
NUMBERED_DURATIONS = range(80_000_000, 81_000_000)


def number_of(span: Json) -> int | None:
    operation, duration, metadata = span.get("operation"), span.get("durationMs", 0), span.get("metadata")
    if isinstance(operation, str) and re.fullmatch(r"n\.[0-9]{6}", operation):
        return int(operation[2:])
    if is_number(duration) and round(duration) in NUMBERED_DURATIONS:
        return int(round(duration) - NUMBERED_DURATIONS.start)
    seq = metadata.get("seq", "") if isinstance(metadata, dict) else ""
    return int(seq) if is_number(seq) else None


def show(value: object) -> str:
    return f"{json.dumps(value, separators=(',', ':')):.400}"
