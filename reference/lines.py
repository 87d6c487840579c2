"""Lines, and the file calls that all three writers need."""

import json
import os
from collections.abc import Mapping

_ENCODER = json.JSONEncoder(ensure_ascii=False, allow_nan=False, separators=(",", ":"))


def encode(event: Mapping[str, object]) -> bytes:
    """One compact UTF-8 JSON line. Every size in the rule book is the length of such a line."""
    return _ENCODER.encode(event).encode() + b"\n"


def encode_if_json(event: Mapping[str, object]) -> bytes:
    """The event's line, or nothing if JSON cannot hold it: a datetime, bytes, NaN, a lone surrogate."""
    try:
        return encode({**event})
    except Exception:  # the host's own objects may raise anything
        return b""


def write_all(fd: int, data: bytes) -> None:
    """Write everything or raise: a short write is no error until the rest fails."""
    while data:
        data = data[os.write(fd, data) :]


def ends_in_fragment(fd: int, size: int) -> bool:
    """Whether the last line of a file of `size` bytes was cut short. `fd` must be readable."""
    return size > 0 and os.pread(fd, 1, size - 1) != b"\n"
