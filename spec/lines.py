"""Lines as the rule book defines them, and events of an exact size."""

import json
from typing import TypeGuard

from tailproof.spec.history import Json

# Filler for an event's text. Each is spelt alike by every JSON encoder.
FILLERS = {
    "ascii": "x",
    "multibyte": "é€😀",
    "escapes": '"\\\n\u0085}',
}

_ENCODER = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"))


def encode(value: object) -> bytes:
    """The line for a value, newline included."""
    return _ENCODER.encode(value).encode() + b"\n"


def parse(line: bytes) -> Json | None:
    """The object on a line, or None if the line is anything else."""
    try:
        value = json.loads(line.decode())
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) else None


def split(data: bytes) -> list[bytes]:
    """Lines with their newlines. The last has none if the data ends in a fragment."""
    *ended, rest = data.split(b"\n")
    return [line + b"\n" for line in ended] + ([rest] if rest else [])


def padded(event: Json, size: int, filler: str = "ascii") -> Json:
    """The event with a `text` that makes its line `size` bytes long, or as short as it can be."""
    room = max(0, size - len(encode({**event, "text": ""})))
    unit = FILLERS[filler]
    repeats, rest = divmod(room, len(encode(unit)) - len(encode("")))
    return {**event, "text": unit * repeats + "x" * rest}


def is_count(value: object) -> TypeGuard[int]:
    return type(value) is int and value >= 0


def excerpt(line: bytes, limit: int = 120) -> str:
    """A line shortened for a message."""
    if len(line) > limit:
        line = line[: limit * 2 // 3] + b"..." + line[-limit // 3 :]
    return line.rstrip(b"\n").decode(errors="replace")
