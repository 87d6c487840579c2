"""What a span may say. The schema is closed, which keeps content out (daemon.content-free)."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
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
ANY_COUNT = COUNTS[0]  # all are judged alike
MAX_COUNT = 2**53 - 1

SAMPLE_KEYS = {"name", "metadata", "durationMs", "status"}
MAX_SAMPLE_MS = 86_400_000

NOT_A_LIST = "names and counts are lists of strings, not one string"


def is_valid_entry(key: str, value: object) -> bool:
    if key in TEXTS:
        return isinstance(value, str) and bool(TEXTS[key].fullmatch(value))
    return key in COUNTS and type(value) is int and 0 <= value <= MAX_COUNT


def _matches(pattern: str | re.Pattern[str], value: object) -> bool:
    return isinstance(value, str) and value.isprintable() and bool(re.fullmatch(pattern, value))


@dataclass(frozen=True)
class Schema:
    """What a host's spans may say, beside all of the above."""

    names: Collection[str] = ()  # recorded while either switch is on
    texts: Mapping[str, str | re.Pattern[str]] = field(default_factory=dict)  # a pattern for each key
    counts: Collection[str] = ()  # keys of whole numbers

    def __post_init__(self) -> None:
        if isinstance(self.names, str) or isinstance(self.counts, str):
            raise TypeError(NOT_A_LIST)
        for pattern in self.texts.values():
            re.compile(pattern)  # so that a bad one raises here, and not in the middle of a span

    def allows(self, key: str, value: object) -> bool:
        if key in self.texts:
            return _matches(self.texts[key], value)
        return is_valid_entry(ANY_COUNT if key in self.counts else key, value)

    def refused_part(self, span: Mapping[str, Any]) -> str | None:
        """The part of the span that is outside the schema, if any."""
        if span["name"] not in (*NAMES, *self.names):
            return "name"
        if span["status"] not in STATUSES:
            return "status"
        if "operation" in span and not _matches(OPERATION, span["operation"]):
            return "operation"
        if not all(self.allows(key, value) for key, value in span["metadata"].items()):
            return "metadata"
        return None


def is_valid_span(span: Mapping[str, Any]) -> bool:
    return Schema().refused_part(span) is None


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
