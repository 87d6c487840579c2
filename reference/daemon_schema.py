"""What a span may say. The schema is closed, which keeps content out (daemon.content-free)."""

import re
from collections.abc import Mapping
from typing import Any

Json = dict[str, Any]

TURN = "session.turn"
SESSION_NAMES = (TURN, "session.llm")
SAMPLE_NAMES = ("client.command", "client.event", "tui.frame")
NAMES = ("daemon.command", "daemon.event", *SESSION_NAMES, *SAMPLE_NAMES)
STATUSES = ("ok", "error", "cancelled")
OPERATION = re.compile("[a-z][a-z0-9.-]{0,63}")

_ID = "_[0-9A-HJKMNP-TV-Z]{26}"
TEXTS = {
    "sessionId": re.compile("ses" + _ID),
    "turnId": re.compile("trn" + _ID),
    "commandId": re.compile("cmd" + _ID),
    "role": re.compile(
        "main|plan|subagent|compaction|dream|aside|small|permissionReviewer"
        "|memoryExtractor|memoryAssistant|memoryConsolidator|title|summary|workflow"
    ),
}
COUNTS = (
    *("seq", "attempt", "firstTokenMs", "cols", "rows", "backlog"),
    *("inputTokens", "outputTokens", "cacheReadTokens", "cacheWriteTokens"),
)
MAX_COUNT = 2**53 - 1

SAMPLE_KEYS = {"name", "metadata", "durationMs", "status"}
MAX_SAMPLE_MS = 86_400_000


def is_valid_entry(key: str, value: object) -> bool:
    if key in TEXTS:
        return isinstance(value, str) and bool(TEXTS[key].fullmatch(value))
    return key in COUNTS and type(value) is int and 0 <= value <= MAX_COUNT


def is_valid_span(span: Mapping[str, Any]) -> bool:
    return (
        span["name"] in NAMES
        and span["status"] in STATUSES
        and ("operation" not in span or bool(OPERATION.fullmatch(span["operation"])))
        and all(is_valid_entry(key, value) for key, value in span["metadata"].items())
    )


def is_valid_sample(sample: object) -> bool:
    return (
        isinstance(sample, dict)
        and sample.keys() == SAMPLE_KEYS
        and sample["name"] in SAMPLE_NAMES
        and type(sample["durationMs"]) in (int, float)
        and 0 <= sample["durationMs"] <= MAX_SAMPLE_MS
        and isinstance(sample["metadata"], dict)
        and is_valid_span(sample)
    )
