"""Makes each profile's events for a flood: the large input that the hazard `memory` sends."""

import json
from collections.abc import Callable

from tailproof.spec.rules.rotating.records import record_text

SESSIONS = 3  # that a flood goes to in turn

_COUNTS = (
    *("seq", "attempt", "inputTokens", "outputTokens", "cacheReadTokens", "cacheWriteTokens"),
    *("firstTokenMs", "cols", "rows", "backlog"),
)
_IDS = {"sessionId": "ses", "turnId": "trn", "commandId": "cmd"}

# The largest span that is valid and recorded under either switch, with gaps for what differs.
_METADATA = {
    **{key: f"{prefix}_<id>" for key, prefix in _IDS.items()},
    "role": "memoryConsolidator",
    **dict.fromkeys(_COUNTS, "<count>"),
}
_SPAN = json.dumps(
    {"name": "session.llm", "operation": "o" + "0" * 37 + "<id>", "metadata": _METADATA, "status": "ok"},
    separators=(",", ":"),
)


def _span(number: int, size: int) -> str:
    """A span has a fixed size, so `size` is ignored."""
    return _SPAN.replace("<id>", f"{number:026}").replace('"<count>"', str(2**52 + number))


def _record_of_a_session(number: int, size: int) -> str:
    return f'{{"session":"s{number % SESSIONS}","record":"{record_text(number, size)}"}}'


# Each makes an event as JSON text from its number and size. No two are alike, so none can share memory.
EVENT_MAKERS: dict[str, Callable[[int, int], str]] = {
    "rotating": lambda number, size: f'"{record_text(number, size)}"',
    "sessions": _record_of_a_session,
    "mirror": lambda number, size: f'{{"n":{number},"text":"{number:x<{size}}"}}',
    "daemon": _span,
}
